import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertFields, assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, idsOf, runsOf, step, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { repaired } from '../support/markers.js';
import { startRedis } from '../support/redis.js';
import { subscribe } from '../support/subscriber.js';

const at = (seconds) => ({ timestamp: new Date(Date.UTC(2026, 2, 1, 9, 30, seconds)).toISOString() });

function permutations(items) {
  if (items.length <= 1) return [items];
  return items.flatMap((first, n) => permutations(items.toSpliced(n, 1)).map((rest) => [first, ...rest]));
}

await onBothDatabases((database) => {
  const start = async (t) => startHub(t, { 'record.database': await database.create(t) });

  test('a run is read back with all that it was given', async (t) => {
    const hub = await start(t);
    const id = 'acme/order 1042?é';
    const path = `/v1/runs/${encodeURIComponent(id)}`;
    const given = { tags: { tenant: 'acme' }, parentId: 'nightly', input: { text: 'nul \u0000' }, hostName: 'box' };
    const failure = { failureJunction: 'step 1', failureException: 'IoError', failureReason: 'disk full' };
    await hub.publish(
      event('Started', id, { ...given, ...at(0) }),
      step('JunctionStarted', id, 0, at(1)),
      step('JunctionCompleted', id, 0, at(2)),
      step('JunctionStarted', id, 1, at(2)),
      step('JunctionFailed', id, 1, at(3)),
      event('Failed', id, { ...failure, ...at(4) }),
    );
    assertFields(await hub.read(path), {
      externalId: id,
      trainState: 'Failed',
      durationMs: 4000,
      ...given,
      ...failure,
    });
    const first = await hub.read(`${path}/junctions`, { limit: 1 });
    const second = await hub.read(`${path}/junctions`, { after: first.next });
    assert.deepEqual(
      [...first.junctions, ...second.junctions].map(({ name, state }) => `${name} ${state}`),
      ['step 0 Completed', 'step 1 Failed'],
    );
    assertProblem(await hub.get('/v1/runs/unknown'), 404, /no such run/);
  });

  test('what was acknowledged survives kill -9, and a resend afterwards adds nothing', async (t) => {
    const hub = await start(t);
    const sent = wholeRun('a');
    const { accepted, cursor } = await hub.publish(sent);
    assert.equal(accepted, 2);
    await hub.kill();
    await hub.start();
    assert.deepEqual(idsOf(await hub.recorded()), idsOf(sent));
    await hub.publish(sent);
    assert.deepEqual(await hub.recorded({ after: cursor }), []);
  });

  test("a run's events give the same state in whatever order they come", async (t) => {
    const hub = await start(t);
    const makers = [
      (id) => event('Started', id, at(0)),
      (id) => step('JunctionStarted', id, 0, at(1)),
      (id) => step('JunctionCompleted', id, 0, at(2)),
      (id) => event('Completed', id, { output: 1, ...at(3) }),
    ];
    for (const [n, order] of permutations(makers).entries()) {
      for (const make of order) await hub.publish(make(`run-${n}`));
      assertFields(await hub.read(`/v1/runs/run-${n}`), {
        trainState: 'Completed',
        attempt: 1,
        output: 1,
        durationMs: 3000,
      });
      const { junctions } = await hub.read(`/v1/runs/run-${n}/junctions`);
      assert.deepEqual(
        junctions.map(({ state }) => state),
        ['Completed'],
      );
    }
  });

  test("a second outcome is on the record feed with the run's real state", async (t) => {
    const hub = await start(t);
    await hub.publish(wholeRun('a'), event('Failed', 'a'));
    assertFields((await hub.recorded()).at(-1), { eventType: 'Failed', trainState: 'Completed' });
  });

  test('a second start opens the next attempt, and a straggler of the first changes nothing', async (t) => {
    const hub = await start(t);
    await hub.publish(event('Started', 'a', at(0)), event('Failed', 'a', at(1)), event('Started', 'a', at(5)));
    await hub.publish(event('Completed', 'a', { attempt: 1, ...at(2) }));
    const run = await hub.read('/v1/runs/a');
    assertFields(run, { trainState: 'InProgress', attempt: 2 });
    assert.deepEqual(
      run.attempts.map(({ ending }) => ending),
      ['Failed', undefined],
    );
  });

  test('runs are filtered, and paged newest first while more arrive', async (t) => {
    const hub = await start(t);
    await hub.publish(
      wholeRun('order-1', { tags: { tenant: 'acme' } }),
      event('Failed', 'order-2', { tags: { tenant: 'acme' }, trainName: 'Export' }),
      event('Started', 'mail_100%', { parentId: 'order-1' }),
    );
    const found = async (query) => runsOf((await hub.read('/v1/runs', query)).runs);
    assert.deepEqual(await found({ train: 'Export' }), ['order-2']);
    assert.deepEqual(await found({ state: ['Completed', 'InProgress'] }), ['mail_100%', 'order-1']);
    assert.deepEqual(await found({ tag: 'tenant:acme', state: 'Failed' }), ['order-2']);
    assert.deepEqual(await found({ parent: 'order-1' }), ['mail_100%']);
    assert.deepEqual(await found({ search: 'order' }), ['order-2', 'order-1']);
    assert.deepEqual(await found({ search: 'order_' }), []);

    const first = await hub.read('/v1/runs', { limit: 2 });
    await hub.publish(wholeRun('newer'));
    const second = await hub.read('/v1/runs', { limit: 2, after: first.next });
    assert.deepEqual(runsOf([...first.runs, ...second.runs]), ['mail_100%', 'order-2', 'order-1']);
    assert.equal(second.next, null);
  });

  test("a run's log is followed by cursor", async (t) => {
    const hub = await start(t);
    const line = (message) => event('Log', 'a', { level: 'warn', message });
    await hub.publish(event('Started', 'a'), line('one'), line('two \u0000'), event('Log', 'b', { message: 'other' }));
    const first = await hub.read('/v1/runs/a/logs');
    await hub.publish(line('three'));
    const second = await hub.read('/v1/runs/a/logs', { after: first.cursor });
    assert.deepEqual(
      [first, second].map(({ logs }) => logs.map(({ message }) => message)),
      [['one', 'two \u0000'], ['three']],
    );
    assert.equal(second.logs[0].level, 'warn');
  });

  test('a manifest that is registered again replaces the old one', async (t) => {
    const hub = await start(t);
    const manifest = { schedule: '0 3 * * *', maxRetries: 2, timeoutSeconds: 60, properties: { team: 'data' } };
    await hub.publish({ eventType: 'Manifest', trainName: 'Import', manifest: { description: 'old' } });
    await hub.publish({ eventType: 'Manifest', trainName: 'Import', manifest });
    assert.deepEqual((await hub.read('/v1/manifests')).manifests, [{ trainName: 'Import', ...manifest }]);
  });

  test('each train has its counts and the percentiles of its durations', async (t) => {
    const hub = await start(t);
    const now = Date.now();
    const timed = (n) => [
      event('Started', `run-${n}`, { timestamp: new Date(now - n * 100).toISOString() }),
      event(n <= 90 ? 'Completed' : 'Failed', `run-${n}`, { timestamp: new Date(now).toISOString() }),
    ];
    await hub.publish(Array.from({ length: 100 }, (_, n) => timed(n + 1)).flat(), event('Started', 'open'));
    const { trains } = await hub.read('/v1/trains');
    assertFields(trains[0], { trainName: 'Import', running: 1, completed: 90, failed: 10, cancelled: 0 });
    for (const [name, exact] of Object.entries({ p50Ms: 5000, p95Ms: 9500, p99Ms: 9900 })) {
      assert.ok(Math.abs(trains[0][name] / exact - 1) < 0.05, `${name} is ${trains[0][name]}`);
    }
  });

  test('hubs that start together share one record, its cursors, and one copy of what the bus brings', async (t) => {
    const redis = await startRedis(t);
    const url = await database.create(t);
    const hubs = await Promise.all(
      [1, 2, 3].map(() => startHub(t, { 'bus.redis': redis.url, 'record.database': url })),
    );
    const { cursor } = await hubs[0].publish(wholeRun('earlier'));
    const feeds = await Promise.all(hubs.map((hub) => subscribe(t, 'websocket', hub, { after: cursor })));
    await redis.publish({ eventType: 'Started', externalId: 'a', trainName: 'Cron' });
    await redis.publish({ eventType: 'Completed', externalId: 'a', trainName: 'Cron' });
    await feeds[0].outcome('a');
    const [first, ...rest] = await repaired(t, url, feeds);
    assert.deepEqual(runsOf(first), ['a', 'a']);
    for (const events of rest) assert.deepEqual(events, first);
  });
});
