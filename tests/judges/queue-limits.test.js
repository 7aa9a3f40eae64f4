// Each limit on what may wait, and for how long, at its default.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { describe, test } from 'node:test';
import { event, idsOf, step, uniqueName } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { freePort } from '../support/ports.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { openSocket } from '../support/socket.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { peakResidentBytes } from '../support/usage.js';
import { startWorker } from '../support/worker.js';

const MiB = 2 ** 20;
// Every event of a run carries its tags, so these make each step 15 KB.
const tags = Object.fromEntries(Array.from({ length: 30 }, (_, key) => [key, randomBytes(375).toString('base64')]));
const waiting = (hub) => hub.metric('queue_bytes', { queue: 'subscribers' });
const shed = (hub) => hub.metric('queue_shed_total', { queue: 'subscribers' });

/** Publishes a run of half a megabyte at a time. */
async function floodUntil(hub, what, isDone) {
  const sent = [];
  const wave = async () => {
    const id = uniqueName('run');
    const steps = Array.from({ length: 30 }, (_, position) => step('JunctionCompleted', id, position));
    const events = [event('Started', id, { tags }), ...steps, event('Completed', id)];
    await hub.publish(events);
    sent.push(...events);
    return isDone(sent);
  };
  await until(what, wave, { everyMs: 0, timeoutMs: 90_000 });
  return sent;
}

async function stalledSubscriber(t, hub) {
  const link = await startProxy(t, hub.port);
  const subscriber = await subscribe(t, 'websocket', link);
  link.stall();
  return { link, subscriber };
}

const workerWithoutBus = async (t) => startWorker(t, { redis: `redis://127.0.0.1:${await freePort()}`, drainMs: 1 });

// A clock gives only lower bounds here, which a busy machine cannot break.
describe('by default', { concurrency: 4 }, () => {
  test('an idle socket is pinged after 15 s', async (t) => {
    const hub = await startHub(t);
    const began = performance.now();
    const { socket } = await openSocket(t, `${hub.wsUrl}/ws`);
    await once(socket, 'ping', { signal: AbortSignal.timeout(60_000) });
    assert.ok(performance.now() - began > 14_000);
  });

  test('a socket that takes no bytes is closed after 10 s', async (t) => {
    const hub = await startHub(t);
    await stalledSubscriber(t, hub);
    const began = performance.now();
    await floodUntil(
      hub,
      'a backlog',
      async () => (await waiting(hub)) > MiB || (await hub.metric('connections')) === 0,
    );
    await until('the close', async () => (await hub.metric('subscribers_closed_total', { reason: 'too_slow' })) === 1);
    assert.ok(performance.now() - began > 9000);
  });

  test('a bus that has gone silent is noticed', async (t) => {
    const link = await startProxy(t, (await startRedis(t)).port);
    const hub = await startHub(t, { 'bus.redis': `redis://127.0.0.1:${link.port}` });
    link.silence();
    const began = performance.now();
    await until('the hub to go unready', async () => (await hub.get('/readyz')).status === 503);
    t.diagnostic(`noticed after ${Math.round(performance.now() - began)} ms`);
  });

  test('4 MiB may wait for one subscriber', async (t) => {
    const hub = await startHub(t, { 'limits.stall': '5m' });
    const { link, subscriber } = await stalledSubscriber(t, hub);
    const sent = await floodUntil(hub, 'nearly 4 MiB', async () => (await waiting(hub)) > 2.8 * MiB);
    link.restore();
    await subscriber.outcome(sent.at(-1).externalId);
    assert.deepEqual(idsOf(subscriber.events), idsOf(sent));

    link.stall();
    await floodUntil(hub, 'four times as much to be shed', async () => (await shed(hub)) > 1000);
    assert.ok((await waiting(hub)) < 4.5 * MiB, 'the limit, and the rest of one write');
  });

  test('256 MiB may wait for all subscribers, and what they share counts once', async (t) => {
    const hub = await startHub(t, { 'limits.stall': '5m', 'limits.subscriber_backlog': '1GiB' });
    const uncompressed = { perMessageDeflate: false };
    for (let count = 0; count < 40; count += 1) {
      (await openSocket(t, `${hub.wsUrl}/ws?train=Shared`, uncompressed)).socket.pause();
      // Each alias makes other bytes of the same event.
      const own = await openSocket(t, `${hub.wsUrl}/graphql`, { protocols: ['graphql-transport-ws'], ...uncompressed });
      const selection = `... on Event { a${count}: output } ... on Notice { type }`;
      own.send({ type: 'connection_init' });
      own.send({ type: 'subscribe', id: 'a', payload: { query: `subscription { events(filter: { train: "Own" }) { ${selection} } }` } });
      await own.next(({ id }) => id === 'a');
      own.socket.pause();
    }
    const reader = await subscribe(t, 'sse', hub, { output: false });
    const sendMegabyte = async (trainName) => {
      const id = uniqueName('run');
      await hub.publish(event('Completed', id, { trainName, output: 'x'.repeat(1_000_000) }));
      await reader.outcome(id);
    };
    const closed = () => hub.metric('subscribers_closed_total', { reason: 'too_slow' });

    for (let count = 0; count < 16; count += 1) await sendMegabyte('Shared');
    const shared = await waiting(hub);
    assert.ok(shared > MiB && shared < 17 * MiB, `${shared} bytes waited`);
    assert.equal(await closed(), 0);

    let most = 0;
    await until('someone to be closed', async () => {
      most = Math.max(most, await waiting(hub));
      await sendMegabyte('Own');
      return closed();
    });
    // The 40 forms of one event may be counted before anyone is closed for them.
    assert.ok(most > 170 * MiB && most <= 296 * MiB, `${most} bytes waited`);
    await until('the backlogs to fit', async () => (await waiting(hub)) <= 256 * MiB);
    assert.ok(peakResidentBytes(hub.child) < 512 * MiB);
  });

  test("a worker's queue holds 8,192 events, and counts the rest", async (t) => {
    const [under, over] = [await workerWithoutBus(t), await workerWithoutBus(t)];
    const steps = Array(31).fill({ junction: 'step' });
    const eventsInARun = 64;
    await under.run({ id: 'run', train: 'Import', steps, count: 8192 / eventsInARun });
    assert.deepEqual(await under.shutdown(), { unsent: 8192, unrecorded: 0, shed: 0 });

    await over.run({ id: 'run', train: 'Import', steps, count: 81_920 / eventsInARun });
    assert.ok(peakResidentBytes(over.child) < 96 * MiB);
    const { unsent, shed: lost } = await over.shutdown();
    assert.equal(unsent + lost, 81_920);
    assert.ok(unsent < 8192 + 1024, `${unsent} waited: more than the queue and one batch`);
  });

  test("a worker's queue holds 16 MiB, and then gives up outputs before outcomes", async (t) => {
    const redis = await startRedis(t);
    const hub = await startHub(t, {
      'bus.redis': redis.url,
      'bus.silence': '1m',
      'limits.subscriber_backlog': '64MiB',
    });
    const subscriber = await subscribe(t, 'websocket', hub, { type: 'Completed' });
    const link = await startProxy(t, redis.port);
    const output = 'x'.repeat(1_000_000);
    const outputsKept = async (id, count) => {
      link.cut();
      const worker = await startWorker(t, { redis: `redis://127.0.0.1:${link.port}`, drainMs: 60_000 });
      await worker.run({ id, train: id, output, count });
      link.restore();
      const outcomes = () => subscriber.events.filter(({ trainName }) => trainName === id);
      await subscriber.until('every outcome', () => outcomes().length === count);
      return outcomes().filter((outcome) => outcome.output === output).length;
    };
    assert.equal(await outputsKept('under', 16), 16);
    assert.ok((await outputsKept('over', 36)) <= 20, 'the queue, and one batch');
  });

  test('neither requests nor the connections of one subject are limited', async (t) => {
    const key = 'a key for the tests of limits';
    const config = `[[auth.api_keys]]\nname = "ada"\nkey = "${key}"\nscope = "admin"`;
    const hub = await startHub(t, {}, { config, token: key });
    await Promise.all(Array.from({ length: 200 }, () => subscribe(t, 'websocket', hub)));
    await Promise.all(Array.from({ length: 200 }, () => hub.read('/v1/session')));
    assert.equal(await hub.metric('connections'), 200);
  });
});
