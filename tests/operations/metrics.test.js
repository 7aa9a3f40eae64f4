import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { event, step, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { leaseLapsed } from '../support/markers.js';
import { startRedis } from '../support/redis.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const seriesOf = async (hub) => (await hub.read('/metrics')).match(/^trackside_\S+/gm);
const reaches = (hub, name, labels, value) =>
  until(`${name} to be ${value}`, async () => (assert.equal(await hub.metric(name, labels), value), true));

describe('metrics', { concurrency: true }, () => {
  test('count connections by protocol, events, deliveries and their latency', async (t) => {
    const hub = await startHub(t);
    const subscribers = await Promise.all([...PROTOCOLS, 'sse'].map((protocol) => subscribe(t, protocol, hub)));
    for (const protocol of PROTOCOLS) await reaches(hub, 'connections', { protocol }, protocol === 'sse' ? 2 : 1);
    await hub.publish(event('Completed', 'a'));
    await reaches(hub, 'events_total', {}, 1);
    await reaches(hub, 'deliveries_total', {}, 5);
    await reaches(hub, 'delivery_latency_seconds_bucket', { le: '+Inf' }, 5);
    assert.ok((await hub.metric('delivery_latency_seconds_sum')) > 0);
    await Promise.all(subscribers.map((subscriber) => subscriber.close()));
    await reaches(hub, 'connections', {}, 0);
    await reaches(hub, 'subscriptions', {}, 0);
  });

  test('have the depth, the bytes and what was shed by rank for every queue', async (t) => {
    const hub = await startHub(t);
    const series = await seriesOf(hub);
    for (const queue of ['bus', 'record', 'fanout', 'subscribers', 'handlers']) {
      const shed = ['step', 'lifecycle', 'outcome'].map((rank) => `shed_total{queue="${queue}",rank="${rank}"}`);
      for (const name of [`depth{queue="${queue}"}`, `bytes{queue="${queue}"}`, ...shed]) {
        assert.ok(series.includes(`trackside_queue_${name}`), name);
      }
    }
  });

  test('show a queue fill and shed its steps while the bus is down, and drain afterwards', async (t) => {
    const redis = await startRedis(t);
    const hub = await startHub(t, { 'bus.redis': redis.url, 'limits.queue_events': 50 });
    await redis.stop();
    await reaches(hub, 'bus_up', {}, 0);
    for (let batch = 0; batch < 10; batch += 1) {
      await hub.publish(Array.from({ length: 20 }, (_, index) => step('JunctionStarted', 'a', batch * 20 + index)));
    }
    await hub.publish(event('Completed', 'a'));
    const bus = { queue: 'bus' };
    assert.equal(await hub.metric('queue_depth', bus), 50);
    assert.ok((await hub.metric('queue_bytes', bus)) > 0);
    assert.ok((await hub.metric('queue_shed_total', { ...bus, rank: 'step' })) > 100);
    assert.equal(await hub.metric('queue_shed_total', { ...bus, rank: 'outcome' }), 0);
    await redis.start();
    await reaches(hub, 'bus_up', {}, 1);
    await reaches(hub, 'queue_bytes', bus, 0);
  });

  test('count lost runs by their cause', async (t) => {
    const hub = await startHub(t, { 'runs.lease': '1s', 'runs.stale_after': '2s' });
    await hub.publish(event('Started', 'quiet'));
    await leaseLapsed(hub, 1);
    for (const reason of ['WorkerLost', 'Stale']) await reaches(hub, 'runs_lost_total', { reason }, 1);
  });

  test("have the same series whatever users name, but for each train's own", async (t) => {
    const hub = await startHub(t, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
    const before = await seriesOf(hub);
    const token = mintToken({ scope: 'subscribe', sub: 'ada' });
    await Promise.all(PROTOCOLS.map((protocol) => subscribe(t, protocol, hub, { train: 'Named' }, { token })));
    await hub.publish(wholeRun('a', { trainName: 'Named', tags: { tenant: 'acme' }, hostName: 'a-host' }));
    await hub.request('PUT', '/artifactory/api/repositories/named', { body: { rclass: 'local' } });
    await hub.get('/a/path/of/my/own');
    const ofTrain = /^trackside_run\w+{train="Named"(,(state|le)="[\w.+]+")?}$/;
    assert.deepEqual(
      (await seriesOf(hub)).filter((series) => !ofTrain.test(series)),
      before,
    );
  });
});

describe('traceparent', () => {
  const traceparent = '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01';

  test("travels from a worker's run to all its events, its child's and its record", async (t) => {
    const redis = await startRedis(t);
    const hub = await startHub(t, { 'bus.redis': redis.url });
    const subscriber = await subscribe(t, 'websocket', hub);
    const worker = await startWorker(t, { redis: redis.url });
    const steps = [{ junction: 'Read' }, { progress: [1, 2] }, { child: { id: 'child', train: 'Part' } }];
    await worker.run({ id: 'a', train: 'Import', traceparent, steps });
    await Promise.all(['a', 'child'].map((id) => subscriber.outcome(id)));
    assert.equal((await hub.runInState('a', 'Completed')).traceparent, traceparent);
    const events = [...subscriber.events, ...(await hub.recorded())];
    assert.deepEqual(new Set(events.map((seen) => seen.traceparent)), new Set([traceparent]));
  });

  test('is carried on from a posted start, and one that is malformed is dropped', async (t) => {
    const hub = await startHub(t);
    await hub.publish(
      event('Started', 'a', { traceparent }),
      event('Completed', 'a'),
      event('Started', 'b', { traceparent: 'x' }),
    );
    assert.deepEqual(
      (await hub.recorded()).map((seen) => seen.traceparent),
      [traceparent, traceparent, undefined],
    );
  });
});
