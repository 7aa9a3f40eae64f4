// Each limit on a size, at its default: exactly at it, one over, and far over with memory capped.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { event, runsOf } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startRedis } from '../support/redis.js';
import { openSocket } from '../support/socket.js';
import { subscribe } from '../support/subscriber.js';
import { peakResidentBytes } from '../support/usage.js';

const [KiB, MiB, GiB] = [2 ** 10, 2 ** 20, 2 ** 30];

async function assertGrowsByLessThan(bytes, hub, work) {
  const before = peakResidentBytes(hub.child);
  await work();
  const growth = peakResidentBytes(hub.child) - before;
  assert.ok(growth < bytes, `the hub grew by ${Math.round(growth / MiB)} MiB`);
  assert.equal((await hub.get('/readyz')).status, 200);
}

/** JSON of exactly so many bytes. */
const padded = (value, bytes) =>
  JSON.stringify({ ...value, pad: 'x'.repeat(bytes - JSON.stringify({ ...value, pad: '' }).length) });

/** Sends a body of unstated length until it ends or the hub answers. A hub that hangs up gives no status. */
function stream(hub, method, path, mebibytes) {
  const body = Readable.from(Array(mebibytes).fill(Buffer.alloc(MiB, ' ')));
  return new Promise((resolve) => {
    const upload = request(hub.url + path, { method }, ({ statusCode }) => (resolve(statusCode), upload.destroy()));
    body.pipe(upload.on('error', () => resolve('hung up')));
  });
}

/** Declares a body and asks whether to send it. */
function declare(hub, method, path, bytes) {
  const headers = { 'content-length': bytes, expect: '100-continue' };
  const upload = request(hub.url + path, { method, headers });
  return new Promise((resolve, reject) => {
    upload.on('continue', () => resolve({ status: 100 })).on('error', reject);
    upload.on('response', async (response) =>
      resolve({ status: response.statusCode, text: JSON.stringify(await json(response)) }),
    );
  }).finally(() => upload.destroy());
}

const nested = (levels) =>
  JSON.stringify(event('Completed', `${levels}`, { output: 0 })).replace(
    ':0}',
    `:${'['.repeat(levels)}${']'.repeat(levels)}}`,
  );
const tagged = (count) =>
  event('Started', `${count}`, { tags: Object.fromEntries(Array.from({ length: count }, (_, key) => [key, ''])) });
// Two bytes each, so that a limit counted in characters would show.
const name = (bytes) => 'é'.repeat(bytes >> 1) + 'x'.repeat(bytes & 1);

const FIELDS = {
  'JSON nesting': { setting: /limits\.nesting/, most: 100, far: 400_000, make: nested },
  'the tags on a run': { setting: /limits\.tags/, most: 32, far: 200_000, make: tagged },
  "a run's id": { make: (bytes) => event('Started', name(bytes)) },
  "an event's id": { make: (bytes) => event('Started', 'a', { eventId: name(bytes) }) },
  "a train's name": { make: (bytes) => event('Started', 'a', { trainName: name(bytes) }) },
  "a tag's value": { make: (bytes) => event('Started', 'a', { tags: { key: name(bytes) } }) },
};

describe('the limit on', { concurrency: 2 }, () => {
  for (const [what, { setting = /limits\.name/, most = 512, far = 8 * MiB, make }] of Object.entries(FIELDS)) {
    test(`${what} is ${most}`, async (t) => {
      const hub = await startHub(t);
      assert.equal((await hub.post('/v1/events', make(most))).status, 200);
      assertProblem(await hub.post('/v1/events', make(most + 1)), 400, setting);
      await assertGrowsByLessThan(96 * MiB, hub, async () => {
        const refusal = await hub.post('/v1/events', make(far));
        assertProblem(refusal, 400, setting);
        assert.ok(refusal.text.length < KiB, 'the refusal does not quote the value');
      });
      assert.equal((await hub.recorded()).length, 1);
    });
  }

  test('an output is 1 MiB, and past it the outcome still goes', async (t) => {
    const hub = await startHub(t);
    const subscriber = await subscribe(t, 'websocket', hub);
    const outputOf = async (bytes) => {
      await hub.publish(event('Completed', `${bytes}`, { output: 'x'.repeat(bytes - 2) }));
      const { output } = await subscriber.outcome(`${bytes}`);
      assert.deepEqual((await hub.read(`/v1/runs/${bytes}`)).output, output);
      return output;
    };
    const marker = { _truncated: true, _maxBytes: MiB };
    assert.equal((await outputOf(MiB)).length, MiB - 2);
    assert.deepEqual(await outputOf(MiB + 1), marker);
    await assertGrowsByLessThan(96 * MiB, hub, async () => assert.deepEqual(await outputOf(15 * MiB), marker));
  });

  test('a request is 16 MiB', async (t) => {
    const hub = await startHub(t);
    assert.equal((await hub.post('/v1/events', padded(event('Started', 'a'), 16 * MiB))).status, 200);
    await assertGrowsByLessThan(64 * MiB, hub, async () => {
      for (const bytes of [16 * MiB + 1, 1000 * GiB]) {
        const { status, text } = await declare(hub, 'POST', '/v1/events', bytes);
        assert.equal(status, 413);
        assert.match(text, /limits\.request/);
      }
      assert.match(`${await stream(hub, 'POST', '/v1/events', 1000)}`, /413|hung up/);
    });
  });

  test('a bus message is 16 MiB, and the next one is still read', async (t) => {
    // Redis itself drops a subscriber that is 32 MB behind.
    const redis = await startRedis(t, { args: ['--client-output-buffer-limit', 'pubsub 0 0 0'] });
    const hub = await startHub(t, { 'bus.redis': redis.url, 'bus.silence': '1m' });
    const subscriber = await subscribe(t, 'websocket', hub);
    await redis.publish(padded(event('Completed', 'at'), 16 * MiB));
    await redis.publish(padded(event('Completed', 'over'), 16 * MiB + 1));
    await assertGrowsByLessThan(256 * MiB, hub, async () => {
      await redis.publish(padded(event('Completed', 'far over'), 64 * MiB));
      await redis.publish(event('Completed', 'next'));
      await subscriber.outcome('next');
    });
    assert.deepEqual(runsOf(subscriber.events), ['at', 'next']);
    assert.equal(await hub.metric('bus_unreadable_total'), 2);
    await hub.child.printed(/limits\.request/);
  });

  test('a frame from a subscriber is 64 KiB, whole, in fragments or compressed', async (t) => {
    const hub = await startHub(t);
    const open = (perMessageDeflate = false) => openSocket(t, `${hub.wsUrl}/ws?manual=true`, { perMessageDeflate });
    const [whole, compressed, fragmented, huge] = [await open(), await open(true), await open(), await open()];
    for (const client of [whole, compressed]) {
      client.send(padded({ type: 'ping' }, 64 * KiB));
      await client.next(({ type }) => type === 'pong');
      client.send(padded({ type: 'ping' }, 64 * KiB + 1));
    }
    for (let sent = 0; sent < 65; sent += 1) fragmented.socket.send(' '.repeat(KiB), { fin: false });
    for (const client of [whole, compressed, fragmented]) {
      assert.deepEqual(await client.closed(), { code: 1009, reason: 'the message is too large (limits.frame)' });
    }
    await assertGrowsByLessThan(16 * MiB, hub, async () => {
      huge.socket.send(Buffer.alloc(64 * MiB, ' '), { binary: false });
      await once(huge.socket, 'close');
    });
    assert.equal(await hub.metric('subscribers_closed_total', { reason: 'too_large' }), 4);
  });

  test('the subscriptions on a socket is 100', async (t) => {
    const hub = await startHub(t);
    const client = await openSocket(t, `${hub.wsUrl}/ws?manual=true`);
    await assertGrowsByLessThan(32 * MiB, hub, async () => {
      for (let id = 1; id <= 5000; id += 1) client.send({ type: 'subscribe', id: `${id}`, train: [`${id}`] });
      await client.next(({ id }) => id === '5000');
    });
    assert.equal(client.messages.filter(({ type }) => type === 'subscribed').length, 100);
    assert.equal(client.messages.filter(({ message }) => /limits\.subscriptions/.test(message)).length, 4900);
  });

  test('an artifact is 100 GiB, and one is streamed', async (t) => {
    const hub = await startHub(t);
    await hub.request('PUT', '/artifactory/api/repositories/files', {
      body: { rclass: 'local', packageType: 'generic' },
    });
    const path = '/artifactory/files/large';
    assert.equal((await declare(hub, 'PUT', path, 100 * GiB)).status, 100);
    const { status, text } = await declare(hub, 'PUT', path, 100 * GiB + 1);
    assert.equal(status, 413);
    assert.match(text, /limits\.artifact/);
    await assertGrowsByLessThan(48 * MiB, hub, async () => assert.equal(await stream(hub, 'PUT', path, 96), 201));

    await hub.stop();
    await hub.start({ 'limits.artifact': '2MiB' });
    assert.equal(await stream(hub, 'PUT', `${path}-at`, 2), 201);
    assert.match(`${await stream(hub, 'PUT', `${path}-over`, 1000)}`, /413|hung up/);
    assert.equal((await hub.get(`${path}-over`)).status, 404);
  });
});
