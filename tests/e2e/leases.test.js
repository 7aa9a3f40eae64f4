import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, isOutcome, typesOf } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { leaseLapsed, repaired } from '../support/markers.js';
import { startRedis } from '../support/redis.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const LEASE_MS = 3000;
const LOST = { eventType: 'Failed', failureException: 'WorkerLost', presumed: true };

await onBothDatabases(defineTests, { concurrency: true });

function defineTests(database) {
  /** Two hubs, and a waiting run for each way in which a worker can be linked to them. */
  async function site(t) {
    const [redis, url] = [await startRedis(t), await database.create(t)];
    const settings = { 'bus.redis': redis.url, 'record.database': url };
    const hubs = [await startHub(t, settings), await startHub(t, settings)];
    const links = { both: { redis: redis.url, database: url }, bus: { redis: redis.url }, http: { hub: hubs[0].url } };
    const runs = Object.keys(links);
    const workers = [];
    for (const id of runs) {
      workers.push(await startWorker(t, { ...links[id], leaseMs: LEASE_MS }));
      workers.at(-1).start({ id, train: 'Import', tags: { tenant: 'acme' }, steps: [{ wait: true }] });
      await hubs[0].runInState(id, 'InProgress');
    }
    async function assertAllLive() {
      await leaseLapsed(hubs[0], LEASE_MS / 1000 + 1);
      assert.deepEqual((await hubs[0].recorded({ run: runs })).filter(isOutcome), []);
    }
    return { redis, url, hubs, runs, workers, assertAllLive };
  }

  test('quiet runs stay running, and end once as WorkerLost within the lease and 2 s of kill -9', async (t) => {
    const { url, hubs, runs, workers, assertAllLive } = await site(t);
    const subscribers = await Promise.all(hubs.map((hub) => subscribe(t, 'websocket', hub)));
    await assertAllLive();

    await Promise.all(workers.map((worker) => worker.kill()));
    // The hubs' own verdict on a longer lease is the clock, so a loaded machine cannot fail this.
    await leaseLapsed(hubs[0], LEASE_MS / 1000 + 2);
    assert.equal((await hubs[0].recorded({ run: runs })).filter(isOutcome).length, runs.length);
    for (const subscriber of subscribers) {
      for (const id of runs) assertFields(await subscriber.outcome(id), { ...LOST, tags: { tenant: 'acme' } });
    }
    for (const events of await repaired(t, url, subscribers))
      assert.equal(events.filter(isOutcome).length, runs.length);
    assert.equal((await hubs[1].recorded({ run: runs })).filter(isOutcome).length, runs.length);
  });

  /** Another hub's verdict on its own run shows that an outage has lasted longer than a lease. */
  const outlastLease = async (t) => leaseLapsed(await startHub(t), LEASE_MS / 1000);

  test('an outage of every hub fails no living run', async (t) => {
    const { hubs, assertAllLive } = await site(t);
    await Promise.all(hubs.map((hub) => hub.kill()));
    await outlastLease(t);
    await Promise.all(hubs.map((hub) => hub.start()));
    await assertAllLive();
  });

  test('an outage of Redis fails no living run', async (t) => {
    const { redis, assertAllLive } = await site(t);
    await redis.stop();
    await outlastLease(t);
    await redis.start();
    await assertAllLive();
  });

  test('the true outcome of a worker that returns replaces the presumed one', async (t) => {
    const { hubs, runs, workers } = await site(t);
    const subscriber = await subscribe(t, 'websocket', hubs[1]);
    for (const worker of workers) worker.child.signal('SIGSTOP');
    for (const [n, id] of runs.entries()) {
      assertFields(await subscriber.outcome(id), LOST);
      workers[n].child.signal('SIGCONT');
      workers[n].release(id);
      await subscriber.event({ externalId: id, eventType: 'Completed' });
      assertFields(await hubs[0].runInState(id, 'Completed'), { presumed: undefined, failureException: undefined });
    }
  });

  test("a run whose start was lost has its heartbeat's lease", async (t) => {
    const hub = await startHub(t, { 'record.database': await database.create(t), 'runs.lease': '500ms' });
    await hub.publish(event('Progress', 'a', { progress: { done: 1 } }));
    await hub.publish({ eventType: 'Heartbeat', runs: ['a'], leaseSeconds: 600 });
    await leaseLapsed(hub, 1);
    assert.deepEqual(typesOf(await hub.recorded({ run: 'a' })), ['Progress']);
  });

  test('a run that is presumed lost can be cancelled, until its true outcome', async (t) => {
    const hub = await startHub(t, { 'record.database': await database.create(t) });
    const heartbeat = { eventType: 'Heartbeat', runs: ['a'] };
    await hub.publish(event('Started', 'a', { leaseSeconds: 0.5 }));
    await hub.runInState('a', 'Failed');
    assert.equal((await hub.post('/v1/runs/a/cancel')).status, 202);
    assert.deepEqual((await hub.publish(heartbeat)).cancel, ['a']);
    await hub.publish(event('Cancelled', 'a'));
    assert.deepEqual((await hub.publish(heartbeat)).cancel, []);
  });

  test('a run without a lease goes stale, and one whose publisher sends heartbeats does not', async (t) => {
    const hub = await startHub(t, { 'record.database': await database.create(t), 'runs.stale_after': '4s' });
    const subscriber = await subscribe(t, 'websocket', hub);
    await hub.publish(event('Started', 'beating', { leaseSeconds: 3 }), event('Started', 'abandoned'));
    const outcome = await until('the verdict', async () => {
      await hub.publish({ eventType: 'Heartbeat', runs: ['beating'] });
      return subscriber.eventsOf('abandoned').find(isOutcome);
    });
    assertFields(outcome, { ...LOST, failureException: 'Stale' });
    assert.deepEqual(typesOf(await hub.recorded({ run: 'beating' })), ['Started']);
    assert.equal(await hub.metric('runs_lost_total'), 1);
  });
}
