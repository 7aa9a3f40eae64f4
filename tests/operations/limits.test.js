import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect as dial } from 'node:net';
import { describe, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { event, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { program } from '../support/programs.js';
import { startRedis } from '../support/redis.js';
import { createRepository } from '../support/repository.js';
import { defer } from '../support/scope.js';
import { openSocket } from '../support/socket.js';
import { connect, PROTOCOLS, subscribe } from '../support/subscriber.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const as = (sub) => ({ token: mintToken({ scope: 'admin', sub }) });
const FEW_FILES = [program('prlimit'), '--nofile=200:200'];
const GRAPHQL = { protocols: ['graphql-transport-ws'] };

async function rawConnection(t, hub) {
  const socket = dial(hub.port, '127.0.0.1');
  const connection = { socket, received: '' };
  socket.on('data', (chunk) => (connection.received += chunk)).on('error', () => {});
  defer(t, () => socket.destroy());
  await once(socket, 'connect');
  return connection;
}

/** Subscribes until the hub refuses, and returns those that it took. */
async function fill(t, hub, most) {
  const taken = [];
  while (taken.length <= most) {
    const subscriber = connect(t, 'websocket', hub);
    await subscriber.until('an answer', () => subscriber.ending ?? subscriber.frames[0]);
    if (subscriber.ending) return taken;
    taken.push(subscriber);
  }
  assert.fail(`the hub took over ${most} connections`);
}

describe('limits', { concurrency: 2 }, () => {
  const FULL = {
    'limits.connections': { most: 20, settings: { 'limits.connections': 20 } },
    'the limit on open files': { most: 200, launcher: FEW_FILES },
  };
  for (const [limit, { most, settings, launcher }] of Object.entries(FULL)) {
    test(`at ${limit}, new connections are shed, and subscribers, the bus and the record go on`, async (t) => {
      const redis = await startRedis(t);
      const hub = await startHub(t, { 'bus.redis': redis.url, ...settings }, { launcher });
      const worker = await startWorker(t, { redis: redis.url });
      const recordReader = await subscribe(t, 'sse', hub, { after: 'now' });
      const taken = await fill(t, hub, most);
      assert.ok(taken.length >= most / 2, `only ${taken.length} were taken`);
      const surplus = await Promise.all(Array.from({ length: 100 }, () => rawConnection(t, hub)));
      await until('a refusal', () =>
        surplus.some(({ received }) => /^HTTP\/1.1 503 [^]*limits\.connections/.test(received)),
      );

      // To come back from this, the hub needs descriptors of its own.
      await redis.stop();
      await redis.start();
      await taken[0].notice('gap');
      await worker.run({ id: 'a', train: 'Import' });
      await Promise.all([recordReader, ...taken].map((subscriber) => subscriber.outcome('a')));

      for (const subscriber of taken) subscriber.close();
      await until('room', async () => (await hub.metric('connections_refused_total')) > 50);
    });
  }

  test("one subject's connections are counted over all protocols, and others are not affected", async (t) => {
    const hub = await startHub(t, { 'auth.secret': SECRET, 'limits.connections_per_subject': 4 }, as('ada'));
    const held = await Promise.all(PROTOCOLS.map((protocol) => subscribe(t, protocol, hub)));
    for (const protocol of PROTOCOLS) {
      const refused = connect(t, protocol, hub);
      const { status, code } = await refused.ended();
      // EventSource would never try again after a 429.
      if (protocol === 'sse') assert.deepEqual([status, refused.notices[0].code], [undefined, 'too_many_requests']);
      // SignalR's client does not tell its caller why a socket failed to open.
      else if (protocol !== 'signalr') assert.equal(status ?? code, protocol === 'graphql' ? 1013 : 429);
    }
    assertProblem(await hub.get('/sse'), 429, /limits\.connections_per_subject/);
    await subscribe(t, 'websocket', hub, {}, as('bob'));
    await hub.publish(wholeRun('a'));
    await Promise.all(held.map((subscriber) => subscriber.outcome('a')));

    await Promise.all(held.map((subscriber) => subscriber.close()));
    for (const protocol of PROTOCOLS) await until('a free place', () => subscribe(t, protocol, hub));
  });

  test('a token is renewed in the place that its connection already has', async (t) => {
    const hub = await startHub(t, { 'auth.secret': SECRET, 'limits.connections_per_subject': 1 }, as('ada'));
    const socket = await openSocket(t, `${hub.wsUrl}/ws?access_token=${hub.token}`);
    socket.send({ type: 'auth', ...as('ada') });
    await socket.next(({ type }) => type === 'authenticated');
    assert.equal((await hub.get('/sse')).status, 429);
  });

  test('a subject over its rate gets 429 for a while, and spares others and the probes', async (t) => {
    const hub = await startHub(t, { 'auth.secret': SECRET, 'limits.requests_per_second': 2 });
    const burst = (path, caller) => Promise.all(Array.from({ length: 40 }, () => hub.get(path, caller)));
    for (const caller of [as('ada'), { token: 'a-guess' }]) {
      const refusal = (await burst('/v1/session', caller)).find(({ status }) => status === 429);
      assertProblem(refusal, 429, /limits\.requests_per_second/);
      assert.equal(refusal.headers.get('retry-after'), '1');
    }
    assert.equal((await hub.get('/v1/session', as('bob'))).status, 200);
    assert.ok((await burst('/readyz')).every(({ status }) => status === 200));
    await until('the limit to lift', async () => (await hub.get('/v1/session', as('ada'))).status === 200);
  });

  test('no worker is blamed while posts are refused for their rate', async (t) => {
    const settings = { 'auth.secret': SECRET, 'limits.requests_per_second': 5 };
    const [hub, calm] = await Promise.all([startHub(t, settings, as('ada')), startHub(t)]);
    const stateOf = async (where, run) => (await where.get(`/v1/runs/${run}`, as('bob'))).body.trainState;
    const fails = (where, run) =>
      until(`${run} to fail`, async () => (await stateOf(where, run)) === 'Failed', { everyMs: 300 });
    await hub.publish([event('Started', 'a', { leaseSeconds: 3 })]);
    let isFlooding = true;
    const flood = async () => {
      while (isFlooding) await hub.post('/v1/events', { eventType: 'Heartbeat', runs: ['other'] });
    };
    const floods = Promise.all([flood(), flood()]);
    try {
      // By this verdict at a hub that refuses nothing, the lease of `a` is long over.
      await calm.publish([event('Started', 'later', { leaseSeconds: 6 })]);
      await fails(calm, 'later');
      assert.equal(await stateOf(hub, 'a'), 'InProgress');
    } finally {
      isFlooding = false;
      await floods;
    }
    await fails(hub, 'a');
  });

  test('queries over a GraphQL socket count towards the rate', async (t) => {
    const hub = await startHub(t, { 'auth.secret': SECRET, 'limits.requests_per_second': 2 });
    const socket = await openSocket(t, `${hub.wsUrl}/graphql`, GRAPHQL);
    socket.send({ type: 'connection_init', payload: { authToken: as('ada').token } });
    for (let id = 0; id < 40; id += 1)
      socket.send({ type: 'subscribe', id: `${id}`, payload: { query: '{ runs { next } }' } });
    await socket.next(({ id }) => id === '39');
    assert.match(JSON.stringify(socket.messages), /limits\.requests_per_second/);
  });

  test('a connection that never finishes its headers is closed, though it keeps sending', async (t) => {
    const hub = await startHub(t, { 'limits.headers': '2s' });
    // On a loaded machine the limit may catch an honest client too.
    const subscribers = await Promise.all(
      PROTOCOLS.map((way) => until('a subscription', () => subscribe(t, way, hub))),
    );
    const [silent, dripping] = [await rawConnection(t, hub), await rawConnection(t, hub)];
    dripping.socket.write('GET /healthz HTTP/1.1\r\nx-slow: ');
    const bothClosed = () => {
      dripping.socket.write('a');
      return silent.socket.closed && dripping.socket.closed;
    };
    await until('both to be closed', bothClosed);
    await until('a post', () => hub.publish(event('Completed', 'a')));
    await Promise.all(subscribers.map((subscriber) => subscriber.outcome('a')));
  });

  test('between requests a connection has `limits.idle`, and from the first byte `limits.headers`', async (t) => {
    const hub = await startHub(t, { 'limits.headers': '1s', 'limits.idle': '5s' });
    const ask = async (connection) => {
      connection.received = '';
      connection.socket.write('GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n');
      await until('an answer', () => connection.received.startsWith('HTTP/1.1 200'));
      return connection;
    };
    const idle = await ask(await rawConnection(t, hub));
    const unfinished = await ask(await rawConnection(t, hub));
    unfinished.socket.write('GET /healthz HTTP/1.1\r\n');
    await until('the unfinished request to be closed', () => unfinished.socket.closed);
    await ask(idle);
    const since = performance.now();
    await until('the idle connection to be closed', () => idle.socket.closed);
    assert.ok(performance.now() - since > 3000);
  });

  test('a socket that never introduces itself is closed, though it pings', async (t) => {
    const hub = await startHub(t, { 'auth.secret': SECRET, 'limits.handshake': '2s' });
    const pinging = [
      await openSocket(t, `${hub.wsUrl}/graphql`, GRAPHQL),
      await openSocket(t, `${hub.wsUrl}/ws?manual=true`),
    ];
    for (const socket of pinging) {
      socket.socket.on('message', () => setTimeout(socket.send, 100, { type: 'ping' }));
      socket.send({ type: 'ping' });
    }
    const silent = await openSocket(t, `${hub.wsUrl}/hubs/trax-events?access_token=${as('ada').token}`);
    for (const socket of [...pinging, silent]) assert.equal((await socket.closed()).code, 4408);
  });
});

test("readers' unfinished GraphQL bodies cannot keep publishers out", async (t) => {
  const hub = await startHub(t, { 'limits.graphql_body': '16MiB' });
  const head = [
    'POST /graphql HTTP/1.1',
    'host: localhost',
    'content-type: application/json',
    `content-length: ${16 << 20}`,
  ];
  const [spaces, padding] = [Buffer.alloc(15 << 20, ' '), ' '.repeat(15 << 20)];
  const readers = [];
  await until('the room for bodies to run out', async () => {
    const reader = await rawConnection(t, hub);
    readers.push(reader);
    reader.socket.write(`${head.join('\r\n')}\r\n\r\n`);
    await new Promise((written) => reader.socket.write(spaces, written));
    return readers.some(({ received }) => received.startsWith('HTTP/1.1 503'));
  });
  await hub.publish(event('Completed', 'a', { padding }));
});

test('downloads, which each open a file too, leave the hub the descriptors that it needs', async (t) => {
  const hub = await startHub(t, {}, { launcher: FEW_FILES });
  const repository = await createRepository(hub);
  await repository.deploy('large', Buffer.alloc(16 << 20));
  let served = 0;
  for (; ; served += 1) {
    const download = await rawConnection(t, hub);
    download.socket.once('data', () => download.socket.pause());
    download.socket.write(`GET ${repository.route('large')} HTTP/1.1\r\nhost: localhost\r\n\r\n`);
    await until('an answer', () => download.received || download.socket.closed);
    if (!download.received.startsWith('HTTP/1.1 200')) break;
  }
  assert.ok(served > 10, `only ${served} were served`);
  const open = readdirSync(`/proc/${hub.child.process.pid}/fd`).length;
  assert.ok(open < 190, `${open} of 200 are open`);
});
