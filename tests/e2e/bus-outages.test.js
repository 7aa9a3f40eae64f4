import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { isOutcome, typesOf, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const SILENCE = { 'bus.silence': '3s' };

async function busIsDown(hub, options) {
  const readiness = await until(
    'the hub to be unready',
    async () => {
      const response = await hub.get('/readyz');
      return response.status === 503 && response.body;
    },
    options,
  );
  assert.deepEqual(readiness, { ready: false, bus: 'down', record: 'up' });
  assert.equal((await hub.get('/healthz')).status, 200);
  assert.equal(await hub.metric('bus_up'), 0);
}

describe('when Redis fails', { concurrency: true }, () => {
  const OUTAGES = {
    'a restart': { begin: ({ redis }) => redis.stop(), end: ({ redis }) => redis.start() },
    'a freeze': { begin: ({ redis }) => redis.freeze(), end: ({ redis }) => redis.thaw() },
    'a link that goes silent': { begin: ({ link }) => link.silence(), end: ({ link }) => link.restore() },
  };
  for (const [outage, { begin, end }] of Object.entries(OUTAGES)) {
    test(`after ${outage} the hub, which was unready, subscribes again and reports the gap`, async (t) => {
      const redis = await startRedis(t);
      const link = await startProxy(t, redis.port);
      const hub = await startHub(t, { 'bus.redis': `redis://127.0.0.1:${link.port}`, ...SILENCE });
      const worker = await startWorker(t, { redis: redis.url });
      const subscribers = await Promise.all(PROTOCOLS.map((protocol) => subscribe(t, protocol, hub)));

      await begin({ redis, link });
      await busIsDown(hub);
      await hub.publish(wholeRun('posted'));
      await Promise.all(subscribers.map((subscriber) => subscriber.outcome('posted')));

      await end({ redis, link });
      await hub.ready();
      await worker.run({ id: 'later', train: 'Import' });
      for (const subscriber of subscribers) {
        assert.equal((await subscriber.notice('gap')).reason, 'bus');
        await subscriber.outcome('later');
        assert.deepEqual(typesOf(subscriber.eventsOf('posted')), ['Started', 'Completed']);
      }
      assert.ok((await hub.metric('bus_reconnects_total')) >= 1);
    });
  }

  test('a hub and a worker start without it, and the runs of that time are seen to end', async (t) => {
    const redis = await startRedis(t);
    await redis.stop();
    const hub = await startHub(t, { 'bus.redis': redis.url }, { ready: false });
    await busIsDown(hub);
    const subscriber = await subscribe(t, 'websocket', hub);
    const worker = await startWorker(t, { redis: redis.url });
    assert.equal((await worker.run({ id: 'early', train: 'Import' })).outcome, 'Completed');
    await redis.start();
    assert.equal((await subscriber.outcome('early')).eventType, 'Completed');
  });

  test('an outcome that reached no hub is sent again', async (t) => {
    const redis = await startRedis(t);
    const worker = await startWorker(t, { redis: redis.url });
    await worker.run({ id: 'unheard', train: 'Import' });
    await until('the publish', async () => /cmdstat_publish/.test(await redis.command('INFO', 'commandstats')));
    const hub = await startHub(t, { 'bus.redis': redis.url });
    assert.equal((await hub.runInState('unheard', 'Completed')).trainName, 'Import');
  });

  test('a worker that shuts down says how much it could not send', async (t) => {
    const redis = await startRedis(t);
    await redis.stop();
    const worker = await startWorker(t, { redis: redis.url, drainMs: 300 });
    await worker.run({ id: 'run', train: 'Import', count: 5 });
    assert.equal((await worker.shutdown()).unsent, 10);
  });
});

test('with Redis frozen, runs finish, memory stays bounded, and outcomes are the last to go', async (t) => {
  const redis = await startRedis(t);
  const hub = await startHub(t, { 'bus.redis': redis.url });
  const subscriber = await subscribe(t, 'websocket', hub);
  const worker = await startWorker(t, { redis: redis.url, queue: 500, drainMs: 30_000 });
  // Unshed, the second hundred of runs would hold 200,000 events and 100 MB of names.
  const steps = Array.from({ length: 1000 }, () => ({ junction: 'x'.repeat(500) }));
  redis.freeze();
  await worker.run({ id: 'first', train: 'Import', count: 10, steps });
  const before = worker.child.residentBytes();
  await worker.run({ id: 'second', train: 'Import', count: 100, steps });
  assert.ok(worker.child.residentBytes() - before < 20e6);

  redis.thaw();
  const { shed, unsent } = await worker.shutdown();
  assert.ok(shed > 200_000, `${shed} shed`);
  assert.equal(unsent, 0);
  await subscriber.until('every outcome', () => subscriber.events.filter(isOutcome).length >= 110);
  assert.equal(subscriber.events.filter(isOutcome).length, 110);
  assert.equal((await subscriber.outcome('second-99')).seq, 2002, 'the hole in `seq` shows the loss');
});
