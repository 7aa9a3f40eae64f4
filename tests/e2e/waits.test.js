// Silence that is expected, and runs that come back after the hub gave them up.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { assertFields, assertProblem } from '../support/assertions.js';
import { startChild } from '../support/child.js';
import { onBothDatabases } from '../support/databases.js';
import { event, isOutcome, step, typesOf, uniqueName } from '../support/events.js';
import { keepDoing } from '../support/load.js';
import { leaseLapsed, wentStale } from '../support/markers.js';
import { TRACKSIDE_BIN } from '../support/programs.js';
import { defer } from '../support/scope.js';
import { standing } from '../support/standing.js';
import { watchedSite } from '../support/watched-site.js';
import { startWorker } from '../support/worker.js';

const LOST = { failureException: 'WorkerLost', presumed: true };
const SIGNS_OF_LIFE = {
  progress: (id, done) => event('Progress', id, { progress: { done } }),
  'a step': (id, position) => step('JunctionStarted', id, position),
  'a log line': (id, n) => event('Log', id, { message: `line ${n}` }),
  'a heartbeat': (id) => ({ eventType: 'Heartbeat', runs: [id] }),
};

await onBothDatabases(defineTests, { concurrency: 6 });

function defineTests(database) {
  const site = watchedSite(database, { 'runs.stale_after': '3s' });
  const outcomesOf = async (id) => (await site.hub.recorded({ run: id })).filter(isOutcome);

  function keepSending(t, send) {
    const sender = keepDoing((round) => send(round + 1).then(() => pause(200)));
    defer(t, sender.stop);
  }

  async function startTail(t, id, ...flags) {
    const tail = startChild(t, TRACKSIDE_BIN, ['tail', '--hub', site.hubs[1].url, '--run', id, ...flags]);
    await tail.printed(/subscribed/i);
    return tail;
  }

  for (const [sign, make] of Object.entries(SIGNS_OF_LIFE)) {
    test(`${sign} resumes a run that was presumed lost`, async (t) => {
      const id = uniqueName('run');
      await site.hub.publish(event('Started', id, { leaseSeconds: 2, tags: { tenant: 'acme' } }));
      assertFields(await site.agreeOn(id, standing('Failed')), LOST);

      keepSending(t, (n) => site.hubs[1].publish(make(id, n)));
      const run = await site.agreeOn(id, standing('Running'));
      assertFields(run, { presumed: undefined, failureException: undefined, endedAt: undefined });
      for (const subscriber of [...site.live, ...site.record]) {
        const resumed = await subscriber.event({ externalId: id, eventType: 'Resumed' });
        assertFields(resumed, { trainState: 'InProgress', attempt: 1, tags: { tenant: 'acme' } });
      }
    });

    test(`${sign} does not revive a run that has its true outcome`, async () => {
      const id = uniqueName('run');
      await site.hub.publish(event('Started', id), event('Failed', id));
      await site.hub.publish(make(id, 1));
      await site.agreeOn(id, standing('Failed'));
      assert.ok(!typesOf(await site.hub.recorded({ run: id })).includes('Resumed'));
    });
  }

  test('a run that came back is lost again when it falls silent again', async () => {
    const id = uniqueName('run');
    await site.hub.publish(event('Started', id, { leaseSeconds: 1 }));
    await site.hub.runInState(id, 'Failed');
    await site.hub.publish(SIGNS_OF_LIFE.progress(id, 1));
    for (const subscriber of [...site.live, ...site.record])
      await subscriber.until('two verdicts', () => subscriber.eventsOf(id).filter(isOutcome).length === 2);
    assertFields(await site.agreeOn(id, standing('Failed')), LOST);
  });

  for (const [given, links] of Object.entries({
    'Redis and a database': () => ({ redis: site.redis.url, database: site.url }),
    'Redis alone': () => ({ redis: site.redis.url }),
    "a hub's URL": () => ({ hub: site.hub.url }),
  })) {
    test(`a worker with ${given} that was paused past its lease goes on, and can be cancelled`, async (t) => {
      const id = uniqueName('run');
      const worker = await startWorker(t, { ...links(), leaseMs: 2000 });
      worker.start({ id, steps: [{ wait: true }, { progress: [7, 10] }, { wait: true }] });
      await site.hub.runInState(id, 'InProgress');
      worker.child.signal('SIGSTOP');
      assertFields(await site.agreeOn(id, standing('Failed')), LOST);

      worker.child.signal('SIGCONT');
      worker.release(id);
      for (const subscriber of [...site.live, ...site.record]) {
        await subscriber.event({ externalId: id, eventType: 'Resumed' });
        await subscriber.event({ externalId: id, eventType: 'Progress' });
      }
      assert.deepEqual((await site.agreeOn(id, standing('Running'))).progress, { done: 7, total: 10 });
      assert.equal((await site.hub.post(`/v1/runs/${id}/cancel`)).status, 202);
      await site.agreeOn(id, standing('Cancelled'));
    });
  }

  test('a run with no lease that sends only log lines does not go stale', async (t) => {
    const [posted, broadcast] = [uniqueName('posted'), uniqueName('bus')];
    await site.hub.publish(event('Started', posted), event('Started', broadcast));
    keepSending(t, (n) => site.hub.publish(SIGNS_OF_LIFE['a log line'](posted, n)));
    keepSending(t, (n) => site.redis.publish(SIGNS_OF_LIFE['a log line'](broadcast, n)));
    await wentStale(site.hub);
    for (const id of [posted, broadcast]) {
      await site.agreeOn(id, standing('Running'));
      assert.deepEqual(typesOf(await site.hub.recorded({ run: id })), ['Started']);
    }
  });

  for (const phase of ['Queued', 'Waiting', 'Retrying']) {
    const enter = (id, fields) =>
      site.hub.publish(phase === 'Queued' ? [] : event('Started', id, { leaseSeconds: 1 }), event(phase, id, fields));

    test(`${phase} outlasts the lease and \`runs.stale_after\` for \`waitSeconds\`, and no longer`, async () => {
      const [long, short, unsaid] = ['long', 'short', 'unsaid'].map(uniqueName);
      await enter(long, { waitSeconds: 600 });
      await enter(short, { waitSeconds: 1 });
      await enter(unsaid);
      assertFields(await site.agreeOn(short, standing('Failed')), { failureException: 'Stale', presumed: true });
      assertFields(await site.agreeOn(long, standing(phase)), { waitSeconds: 600 });
      assert.deepEqual(await outcomesOf(long), []);
      await site.agreeOn(unsaid, standing(phase === 'Retrying' ? 'Failed' : phase));
    });
  }

  test('a parent that waits for its children holds no worker, and its lease is back when it resumes', async () => {
    const id = uniqueName('parent');
    await site.hub.publish(event('Started', id, { leaseSeconds: 1 }), event('Waiting', id, { reason: 'children' }));
    await site.hub.publish(SIGNS_OF_LIFE['a heartbeat'](id), step('JunctionCompleted', id, 0));
    await leaseLapsed(site.hub, 2);
    assertFields(await site.agreeOn(id, standing('Waiting')), { waitReason: 'children' });
    assert.deepEqual(await outcomesOf(id), []);

    await site.hub.publish(event('Resumed', id));
    assertFields(await site.agreeOn(id, standing('Failed')), { ...LOST, waitReason: undefined });
  });

  test('`tail --run` waits for the redelivery of a job whose worker was killed', async (t) => {
    const id = uniqueName('run');
    const tail = await startTail(t, id, '--json');
    const worker = await startWorker(t, { redis: site.redis.url, leaseMs: 2000 });
    worker.start({ id, redeliverSeconds: 600, steps: [{ wait: true }] });
    await site.hub.runInState(id, 'InProgress');
    await worker.kill();
    await site.agreeOn(id, standing('Retrying'));
    for (const subscriber of [...site.live, ...site.record])
      assertFields(await subscriber.event({ externalId: id, eventType: 'Retrying' }), LOST);
    await wentStale(site.hub);
    assert.equal(tail.exit, undefined);

    await (await startWorker(t, { redis: site.redis.url })).run({ id });
    const { attempts } = await site.agreeOn(id, standing('Completed', 2));
    assertFields(attempts[0], { ending: 'Retrying', ...LOST });
    assert.equal((await tail.ended()).code, 0);
    assert.deepEqual(typesOf(tail.jsonLines()), ['Started', 'Retrying', 'Started', 'Completed']);
  });

  test('a job that is not redelivered in time fails', async (t) => {
    const id = uniqueName('run');
    const tail = await startTail(t, id);
    await site.hub.publish(event('Started', id, { leaseSeconds: 1, redeliverSeconds: 1 }));
    assertFields(await site.agreeOn(id, standing('Failed')), LOST);
    assert.deepEqual(typesOf(await site.hub.recorded({ run: id })), ['Started', 'Retrying', 'Failed']);
    assert.equal((await tail.ended()).code, 1);
  });

  test('a worker that returns before the redelivery goes on with its own attempt', async (t) => {
    const id = uniqueName('run');
    await site.hub.publish(event('Started', id, { leaseSeconds: 2, redeliverSeconds: 600 }));
    await site.agreeOn(id, standing('Retrying'));
    keepSending(t, () => site.hub.publish(SIGNS_OF_LIFE['a heartbeat'](id)));
    await site.agreeOn(id, standing('Running'));
    await site.hub.publish(event('Completed', id));
    assert.equal((await site.agreeOn(id, standing('Completed'))).attempts.length, 1);
  });

  test('the events of a wait have their fields on every protocol, and do not end `tail --run`', async (t) => {
    const id = uniqueName('run');
    const tail = await startTail(t, id);
    const tags = { tenant: 'acme' };
    const course = [
      ['Queued', { waitSeconds: 60, tags }, { trainState: 'Pending', phase: undefined }],
      ['Started', { redeliverSeconds: 90 }, { trainState: 'InProgress', phase: undefined }],
      ['Waiting', { reason: 'an approval', waitSeconds: 1.5 }, { trainState: 'InProgress', phase: 'Waiting' }],
      ['Resumed', {}, { trainState: 'InProgress', phase: undefined }],
      ['Completed', {}, { trainState: 'Completed', phase: undefined }],
    ];
    await site.hub.publish(
      course.map(([type, given]) => event(type, id, { ...given, input: type === 'Queued' ? 7 : undefined })),
    );
    const run = await site.agreeOn(id, standing('Completed'));
    assertFields(run, { tags, input: 7 });
    assert.ok(Date.parse(run.queuedAt) <= Date.parse(run.startedAt));
    for (const subscriber of [...site.live, ...site.record]) {
      const events = subscriber.eventsOf(id);
      assert.deepEqual(
        typesOf(events),
        course.map(([type]) => type),
      );
      for (const [n, [, given, added]] of course.entries())
        assertFields(events[n], { ...given, ...added, tags, attempt: 1, input: undefined });
    }
    const { code, stdout } = await tail.ended();
    assert.equal(code, 0);
    assert.match(stdout, /Queued.*\n.*Started.*\n.*Waiting.*an approval.*\n.*Resumed.*\n.*Completed/);
  });

  test('the Rust worker reports a queue and a wait', async (t) => {
    const id = uniqueName('run');
    const worker = await startWorker(t, { redis: site.redis.url });
    await worker.run({ id, queued: true, steps: [{ wait: { reason: 'a timer', seconds: 60, millis: 50 } }] });
    await site.agreeOn(id, standing('Completed'));
    const events = await site.hub.recorded({ run: id });
    assert.deepEqual(typesOf(events), ['Queued', 'Started', 'Waiting', 'Resumed', 'Completed']);
    assertFields(events[2], { reason: 'a timer', waitSeconds: 60 });
  });

  test('a time to wait that is negative, or no number, is refused', async () => {
    for (const [type, field] of [
      ['Queued', 'waitSeconds'],
      ['Retrying', 'waitSeconds'],
      ['Started', 'redeliverSeconds'],
    ]) {
      for (const value of [-1, 'soon'])
        assertProblem(
          await site.hub.post('/v1/events', event(type, 'refused', { [field]: value })),
          400,
          new RegExp(field),
        );
    }
  });
}
