// The adapter, on stock Celery with Redis.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { queuedFirst, typesOf, uniqueName } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startRedis } from '../support/redis.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { until } from '../support/until.js';
import { startCeleryWorker, startPublisher } from './celery.js';

const file = { after };
const hub = await startHub(file, { 'auth.secret': SECRET, 'runs.lease': '2s' }, { token: mintToken({ scope: 'admin' }) });

async function startSite(pool) {
  const redis = await startRedis(file);
  const env = { REDIS_URL: redis.url, TRACKSIDE_HUB: hub.url, TRACKSIDE_TOKEN: mintToken({ scope: 'publish' }), LEASE: '3' };
  return { pool, redis, env, python: startPublisher(file, env), worker: await startCeleryWorker(file, env, pool, 2) };
}
const sites = await Promise.all(['prefork', 'threads'].map(startSite));

const ended = (id, state) => hub.runInState(id, state);

/** Waits until the run has had exactly these events, but for its steps and progress, and gives it. */
async function hasCourse(id, course) {
  const recorded = async () => typesOf(queuedFirst(await hub.recorded({ run: id }))).filter((type) => !/Progress|Junction/.test(type));
  await until(`${id} to have its course`, async () => (assert.equal((await recorded()).join(' '), course), true));
  return ended(id, course.split(' ').at(-1));
}
const inPhase = (id, phase) => until(`${id} to be ${phase}`, async () => (await hub.read(`/v1/runs/${id}`)).phase === phase);
const childrenOf = async (parent) => (await hub.read('/v1/runs', { parent })).runs;
const cancel = async (id, query = '') => assert.equal((await hub.post(`/v1/runs/${id}/cancel${query}`)).status, 202);

describe('Celery', { concurrency: true }, () => {
  for (const { pool, redis, env, python, worker } of sites) {
    describe(`with ${pool}`, { concurrency: false }, () => {
      const send = (signature, options = '') => python(`${signature}.apply_async(${options}).id`);
      const inCelery = (id, state) => until(`Celery's ${state}`, async () => (await python(`app.AsyncResult("${id}").state`)) === state);
      const open = (gate) => redis.command('SET', gate, '1');
      const entered = async (gate) => Number(await redis.command('GET', `${gate}:entered`));

      test('a task is queued, started and completed under its own id, with its tags', async () => {
        const id = await send('add.s(1, 2, tenant="acme")');
        assertFields(await hasCourse(id, 'Queued Started Completed'), {
          trainName: 'add',
          attempt: 1,
          tags: { tenant: 'acme' },
          input: { args: [1, 2], kwargs: { tenant: 'acme' } },
          output: 3,
        });
      });

      test("a task's steps, progress and log are reported, and its secrets are not", async () => {
        const id = await send('report.s(password="hunter2")');
        const run = await ended(id, 'Completed');
        assertFields(run, { progress: { done: 1, total: 2 }, output: { password: { _redacted: true } } });
        assert.ok(!JSON.stringify(run).includes('hunter2'));
        assert.equal((await hub.read(`/v1/runs/${id}/junctions`)).junctions[0].name, 'Read');
        assert.deepEqual((await hub.read(`/v1/runs/${id}/logs`)).logs.map(({ message }) => message), ['reading 2 orders']);
      });

      test("a task's stream is whole when it completes, and goes on after a redelivery", async () => {
        const dies = pool === 'prefork';
        const id = await send(`answer.s(${dies ? 'True' : 'False'})`);
        await ended(id, 'Completed');
        assert.equal(await hub.read(`/v1/runs/${id}/streams/answer`), dies ? 'delivery 1;delivery 2;' : 'delivery 1;');
      });

      test('a task that raises fails', async () => {
        const expected = { failureException: 'ValueError', failureReason: 'no orders' };
        assertFields(await hasCourse(await send('fail.s()'), 'Queued Started Failed'), expected);
      });

      test('retries are attempts of one run', async () => {
        const [recovers, givesUp] = [await send('flaky.s(2)'), await send('flaky.s(9)')];
        assertFields(await ended(recovers, 'Completed'), { attempt: 3, output: 2 });
        const run = await ended(givesUp, 'Failed');
        assert.deepEqual(run.attempts.map(({ ending }) => ending), ['Retrying', 'Retrying', 'Failed']);
        assert.equal(run.failureException, 'OSError');
      });

      test('a task that is revoked, or has expired, is cancelled', async () => {
        const id = await send('add.s(1, 2)', 'countdown=2');
        await python(`app.control.revoke("${id}")`);
        await hasCourse(id, 'Queued Cancelled');
        await hasCourse(await send('add.s(1, 2)', 'expires=0.0001'), 'Queued Cancelled');
      });

      test('a cancellation from the hub stops a task that knows nothing of it', async () => {
        const gate = uniqueName('gate');
        const id = await send(`gated.s("${gate}")`);
        await until('the task', () => entered(gate));
        await inPhase(id, 'Running');
        await cancel(id);
        await hasCourse(id, 'Queued Started Cancelled');
        await inCelery(id, 'REVOKED');
      });

      test('a task that is cancelled while it waits for its turn never runs', async () => {
        const [gate, never] = [uniqueName('gate'), uniqueName('gate')];
        const busy = [await send(`gated.s("${gate}")`), await send(`gated.s("${gate}")`)];
        await until('a full pool', async () => (await entered(gate)) === 2);
        const waiting = [await send(`gated.s("${never}")`), await send(`gated.s("${never}")`, 'countdown=600')];
        try {
          for (const id of waiting) await inPhase(id, 'Queued').then(() => cancel(id));
          for (const id of waiting) await hasCourse(id, 'Queued Cancelled');
        } finally {
          await open(gate);
        }
        for (const id of [...busy, await send('add.s(1, 2)')]) await ended(id, 'Completed');
        await inCelery(waiting[0], 'REVOKED');
        assert.equal(await entered(never), 0);
      });

      test('a task is cancelled between two attempts', async () => {
        const id = await send('postpone.s()');
        await until('a second retry', async () => (await hub.recorded({ run: id, type: 'Retrying' })).length === 2);
        await cancel(id);
        await ended(id, 'Cancelled');
        await inCelery(id, 'REVOKED');
      });

      test('a task that another publishes is its child, and has its tags', async () => {
        const child = uniqueName('child');
        const parentId = await send(`spawn.s("${child}", tenant="acme")`);
        assertFields(await ended(child, 'Completed'), { parentId, tags: { tenant: 'acme' } });
      });

      test("a chain's tasks hand on their tags", async () => {
        const id = await send('(add.s(1, 2, tenant="acme") | add.s(4))');
        assertFields(await ended(id, 'Completed'), { output: 7, tags: { tenant: 'acme' }, parentId: undefined });
      });

      test("a chain that breaks off ends the run that its publisher holds, even as a chord's body", async () => {
        const expected = { failureException: 'ChainBroken', tags: { tenant: 'acme' } };
        assertFields(await ended(await send('(fail.s(tenant="acme") | add.s(1) | add.s(2))'), 'Failed'), expected);
        const chord = 'celery.chord([add.s(1, 1, tenant="acme")], fail.s(tenant="globex") | add.s(1))';
        const id = await send(chord);
        // Its tags are the publisher's to send, and may come after the worker's outcome.
        await until("the chord's tags", async () => (await hub.read(`/v1/runs/${id}`)).tags);
        assertFields(await ended(id, 'Failed'), expected);
      });

      test('a task that no worker knows fails, and so does its group', async () => {
        const id = await send('celery.group(add.s(1, 2), app.signature("unknown"))');
        await ended(id, 'Failed');
        assert.equal((await childrenOf(id)).find(({ trainName }) => trainName === 'unknown').failureException, 'NotRegistered');
      });

      test('a chord waits for its members, and is then its body', async () => {
        const gate = uniqueName('gate');
        const id = await send(`celery.chord([add.s(1, 2, tenant="acme"), gated.s("${gate}", tenant="acme")], total.s())`);
        await inPhase(id, 'Waiting');
        await open(gate);
        assertFields(await ended(id, 'Completed'), { output: 4, attempt: 1, tags: { tenant: 'acme' } });
        assert.equal((await childrenOf(id)).length, 2);
      });

      test('a chord fails with a member', async () => {
        const id = await send('celery.chord([add.s(1, 2), fail.s()], total.s())');
        assert.equal((await ended(id, 'Failed')).failureException, 'ChordError');
      });

      test('a group ends with its last member, and has only the tags that all share', async () => {
        const gate = uniqueName('gate');
        const id = await send(`celery.group(add.s(1, 2, tenant="acme"), gated.s("${gate}", tenant="globex"))`);
        await until('one member', async () => (await hub.read(`/v1/runs/${id}`)).progress.done === 1);
        await inPhase(id, 'Waiting');
        await open(gate);
        assert.deepEqual((await ended(id, 'Completed')).tags ?? {}, {});
        assert.equal((await childrenOf(id)).length, 2);
      });

      test('a group fails when a chain in it breaks off', async () => {
        const id = await send('celery.group(add.s(1, 2), fail.s() | add.s(1))');
        assert.equal((await ended(id, 'Failed')).failureException, 'ChildFailed');
      });

      for (const [kind, body] of [['group', ''], ['chord', ', total.s()']]) {
        test(`a ${kind} is cancelled with its children`, async () => {
          const gate = uniqueName('gate');
          const id = await send(`celery.${kind}([gated.s("${gate}"), gated.s("${gate}")]${body})`);
          await until('both members', async () => (await entered(gate)) === 2 && (await childrenOf(id)).length === 2);
          await inPhase(id, 'Waiting');
          await cancel(id, '?children=true');
          for (const { externalId } of await childrenOf(id)) await ended(externalId, 'Cancelled');
          await ended(id, 'Cancelled');
        });
      }

      test("a task that is replaced ends with its replacement's result", async () => {
        const id = await send('replace.s()');
        await inCelery(id, 'SUCCESS');
        assert.equal((await ended(id, 'Completed')).output, 6);
      });

      test('a task that holds the interpreter for longer than the lease is not lost', async () => {
        await hasCourse(await send('hold.s(5)'), 'Queued Started Completed');
      });

      if (pool === 'prefork') {
        test("a task whose process is killed fails by its worker's own report", async () => {
          const id = await send('die.s()');
          // Celery may take longer than this short lease to notice, and the hub then presumes first.
          await until('the report', async () => !(await ended(id, 'Failed')).presumed);
          assertFields(await ended(id, 'Failed'), { failureException: 'WorkerLost' });
        });

        test('a task that is redelivered, and then retried, has three attempts', async () => {
          const id = await send('die_once.s()');
          await ended(id, 'Completed');
          await until('three attempts', async () => (await hub.read(`/v1/runs/${id}`)).attempt === 3);
        });

        test('a task that Celery terminates is cancelled, and one past its time limit fails', async () => {
          const gate = uniqueName('gate');
          const id = await send(`gated.s("${gate}")`);
          await inPhase(id, 'Running');
          await python(`app.control.revoke("${id}", terminate=True)`);
          await ended(id, 'Cancelled');
          const late = await ended(await send(`gated.s("${gate}")`, 'time_limit=0.5'), 'Failed');
          assertFields(late, { failureException: 'TimeLimitExceeded', presumed: undefined });
        });
      } else {
        test('a task from a publisher without the adapter is still reported', async (t) => {
          const id = await startPublisher(t, { ...env, PLAIN: '1' })('add.delay(1, 2, tenant="acme").id');
          assertFields(await hasCourse(id, 'Queued Started Completed'), { tags: { tenant: 'acme' } });
        });

        test('an eager task is a run', async () => {
          assertFields(await ended(await python('add.apply((1, 2)).id'), 'Completed'), { output: 3 });
          assertFields(await ended(await python('flaky.apply((1,)).id'), 'Completed'), { attempt: 2 });
        });
      }

      test('the adapter has logged no fault of its own', () => assert.doesNotMatch(worker.stderr, /cannot report|refused messages/));
    });
  }
});
