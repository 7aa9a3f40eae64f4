import assert from 'node:assert/strict';
import { createConnection } from 'node:net';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { event, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startPostgres } from '../support/postgres.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { defer } from '../support/scope.js';
import { connect, PROTOCOLS, subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';

test('on SIGTERM every protocol is told to reconnect, and the hub exits 0', async (t) => {
  const hub = await startHub(t);
  const subscribers = await Promise.all(PROTOCOLS.map((protocol) => subscribe(t, protocol, hub)));
  assert.equal((await hub.stop()).code, 0);
  for (const subscriber of subscribers) {
    const { code } = await subscriber.ended();
    if (['websocket', 'graphql'].includes(subscriber.protocol)) assert.equal(code, 1012);
    if (subscriber.protocol !== 'graphql')
      assertFields(subscriber.notices.at(-1), { type: 'error', code: 'restarting' });
  }
});

test('a hub that is stopping is unready, closes subscribers a few at a time, and serves the rest', async (t) => {
  // The test ends long before the spread does.
  const hub = await startHub(t, { 'shutdown.spread': '60s' });
  const subscribers = await Promise.all(Array.from({ length: 100 }, () => subscribe(t, 'websocket', hub)));
  hub.child.signal('SIGTERM');
  await until('unreadiness', async () => (await hub.get('/readyz')).status === 503);
  assert.equal((await hub.get('/healthz')).status, 200);
  assert.equal((await connect(t, 'websocket', hub).ended()).status, 503);

  await until('the first few to be closed', () => subscribers.filter(({ ending }) => ending).length >= 4);
  await hub.publish(wholeRun('a'));
  await until('most to get an event', () => subscribers.filter(({ events }) => events.length > 0).length > 50);
});

test('what waits for the database at SIGTERM is written before the exit', async (t) => {
  const [postgres, redis] = await Promise.all([startPostgres(t), startRedis(t)]);
  const link = await startProxy(t, postgres.port);
  const hub = await startHub(t, {
    'bus.redis': redis.url,
    'record.database': postgres.url.replace(postgres.port, link.port),
  });
  const subscriber = await subscribe(t, 'websocket', hub);
  link.stall();
  for (const id of ['a', 'b', 'c']) await redis.publish(event('Completed', id));
  await subscriber.outcome('c');
  const count = () => postgres.sql('SELECT count(*) FROM trackside.runs');
  assert.equal(await count(), '0');

  hub.child.signal('SIGTERM');
  await subscriber.ended();
  link.restore();
  assert.equal((await hub.child.ended()).code, 0);
  assert.equal(await count(), '3');
});

test('every event that Redis counted as heard is recorded, though it came during the stop', async (t) => {
  const redis = await startRedis(t);
  const hub = await startHub(t, { 'bus.redis': redis.url });
  const publisher = createConnection(redis.port, '127.0.0.1');
  defer(t, () => publisher.destroy());
  const answers = createInterface(publisher)[Symbol.asyncIterator]();
  let heard = 0;
  // A burst, since this loop can outrun a debug build, which would then never catch up.
  for (; heard < 2500; heard++) {
    if (heard === 100) hub.child.signal('SIGTERM');
    publisher.write(`PUBLISH trax.lifecycle '${JSON.stringify(event('Completed', `run-${heard}`))}'\r\n`);
    if ((await answers.next()).value === ':0') break;
  }
  const { code, stderr } = await hub.child.ended();
  assert.equal(code, 0);
  assert.doesNotMatch(stderr, /stopping with/);
  await hub.start();
  assert.equal((await hub.recorded()).length, heard);
});

test('a hub whose bus has frozen still stops, and warns that it may have missed messages', async (t) => {
  const redis = await startRedis(t);
  const hub = await startHub(t, { 'bus.redis': redis.url, 'bus.silence': '60s' });
  redis.freeze();
  const { code, stderr } = await hub.stop();
  assert.equal(code, 0);
  assert.match(stderr, /stopping without the last messages/);
});
