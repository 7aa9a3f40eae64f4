// The released Rust worker and the released commands, with today's hub.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { outputOf, startChild } from '../support/child.js';
import { event, typesOf } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { startPostgres } from '../support/postgres.js';
import { startRabbitMq } from '../support/rabbitmq.js';
import { startRedis } from '../support/redis.js';
import { createRepository } from '../support/repository.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';
import { RELEASED_HUB, RELEASED_WORKER } from './release.js';

const postgres = await startPostgres({ after });
const SIGNING_KEY = 'a key that signs all that is on the bus';

/** For each kind of worker, the hub's settings and the worker's. */
const KINDS = {
  "a hub's URL": () => [{}, {}],
  async Redis(t) {
    const { url } = await startRedis(t);
    return [{ 'bus.redis': url }, { redis: url }];
  },
  async RabbitMQ(t) {
    const { url } = await startRabbitMq(t);
    return [
      { 'bus.amqp': url, 'bus.signing_key': SIGNING_KEY },
      { amqp: url, signingKey: SIGNING_KEY },
    ];
  },
  async 'Redis and the database'(t) {
    const [{ url: redis }, database] = [await startRedis(t), await postgres.newDatabase()];
    return [
      { 'bus.redis': redis, 'record.database': database },
      { redis, database },
    ];
  },
};

for (const [kind, prepare] of Object.entries(KINDS)) {
  test(`a released worker that has ${kind}`, async (t) => {
    const [forHub, forWorker] = await prepare(t);
    const hub = await startHub(t, { ...forHub, 'runs.lease': '2s' });
    const live = await subscribe(t, 'websocket', hub);
    const settings = { ...forWorker, hub: hub.url, leaseMs: 2000, manifests: [{ trainName: 'Import' }] };
    const worker = await startWorker(t, settings, RELEASED_WORKER);

    await t.test('has its steps, its retry, its child and its output seen and recorded', async () => {
      const steps = [{ failUntilAttempt: 2 }, { junction: 'load', steps: [{ log: 'a line' }] }, { child: { id: 'child' } }];
      const fields = { tags: { tenant: 'acme' }, output: { rows: 3 } };
      await worker.run({ id: 'whole', train: 'Import', retries: 1, steps, ...fields });
      assertFields(await hub.runInState('whole', 'Completed'), { attempt: 2, ...fields });
      assertFields(await hub.runInState('child', 'Completed'), { parentId: 'whole' });
      await live.outcome('whole');
      const course = ['Started', 'Retrying', 'Started', 'JunctionStarted', 'JunctionCompleted', 'Completed'];
      assert.deepEqual(typesOf(live.eventsOf('whole')), course);
      assert.deepEqual(typesOf(await hub.recorded({ run: 'whole' })), course);
    });

    if (forWorker.database) {
      await t.test('says that it is too old for the database', () => worker.child.printed(/needs a newer Trackside/));
    } else {
      await t.test('has its log line and its manifest recorded', () =>
        until('the line and the manifest', async () => {
          assert.equal((await hub.read('/v1/runs/whole/logs')).logs[0].message, 'a line');
          return (await hub.read('/v1/manifests')).manifests[0].trainName === 'Import';
        }),
      );
    }

    await t.test('attaches a file', async () => {
      const [repo, file] = [await createRepository(hub), join(tempDir(t), 'rows.csv')];
      writeFileSync(file, 'id,total');
      await worker.run({ id: 'attaching', steps: [{ attach: { file, repo: repo.key, path: 'rows.csv' } }] });
      await hub.runInState('attaching', 'Completed');
      assert.equal(await hub.read('/v1/runs/attaching/files/rows.csv'), 'id,total');
    });

    await t.test('keeps a run alive past its lease, and is cancelled', async () => {
      worker.start({ id: 'long', steps: [{ sleepMs: 5000 }, { junction: 'late' }, { wait: true }] });
      await live.event({ externalId: 'long', eventType: 'JunctionCompleted' });
      assert.equal((await hub.post('/v1/runs/long/cancel')).status, 202);
      assertFields(await live.outcome('long'), { eventType: 'Cancelled', presumed: undefined });
    });

    await t.test('is seen to die', async () => {
      worker.start({ id: 'lost', steps: [{ wait: true }] });
      await hub.runInState('lost', 'InProgress');
      await worker.kill();
      assertFields(await live.outcome('lost'), { failureException: 'WorkerLost' });
    });
  });
}

describe('the released command', () => {
  const args = (hub, command, ...rest) => [command, '--hub', hub.url, ...rest];

  test('`run` reports a command and its output', async (t) => {
    const hub = await startHub(t);
    await outputOf(RELEASED_HUB.binary, args(hub, 'run', '--train', 'Echo', '--id', 'echo', '--', 'echo', 'hello'));
    await hub.runInState('echo', 'Completed');
    assert.equal((await hub.read('/v1/runs/echo/logs')).logs[0].message, 'hello');
  });

  test('`tail --run` follows a run through types of event that it does not know', async (t) => {
    const hub = await startHub(t);
    await hub.publish(event('Queued', 'r'));
    const tail = startChild(t, RELEASED_HUB.binary, args(hub, 'tail', '--run', 'r'));
    await tail.until('its subscription', () => hub.metric('subscriptions'));
    await hub.publish(['Started', 'Waiting', 'Resumed'].map((type) => event(type, 'r')));
    await hub.publish(event('Completed', 'r', { output: 'the end' }));
    const { code, stdout, stderr } = await tail.ended();
    assert.equal(code, 0, stderr);
    assert.match(stdout, /the end/);
  });
});
