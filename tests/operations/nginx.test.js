import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import signalr from '@microsoft/signalr';
import { EventSource } from 'eventsource';
import { idsOf, isOutcome, wholeRun } from '../support/events.js';
import { exchange, UPGRADE } from '../support/exchange.js';
import { startHub } from '../support/hub.js';
import { keepDoing } from '../support/load.js';
import { startNginx } from '../support/nginx.js';
import { startPostgres } from '../support/postgres.js';
import { startRedis } from '../support/redis.js';
import { defer } from '../support/scope.js';
import { connect, PROTOCOLS } from '../support/subscriber.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const file = { after };
const token = mintToken({ scope: 'admin' });
const [postgres, redis] = await Promise.all([startPostgres(file), startRedis(file)]);
const settings = {
  'auth.secret': SECRET,
  'bus.redis': redis.url,
  'record.database': postgres.url,
  'shutdown.spread': '1s',
};
const hubs = await Promise.all([0, 1].map(() => startHub(file, settings, { token })));
const nginx = await startNginx(file, hubs);
const authorization = `Bearer ${token}`;

/** Reads the record feed as an application would: at any end it connects again with its cursor. */
function follow(t, protocol) {
  const connections = [];
  const keepConnected = () => {
    if (connections.length > 0 && !connections.at(-1).ending) return;
    const cursor = connections.findLast((connection) => connection.cursor)?.cursor;
    connections.push(connect(t, protocol, { url: nginx.url, token }, { after: cursor ?? 'start' }));
  };
  const timer = setInterval(keepConnected, 100);
  defer(t, () => clearInterval(timer));
  return {
    events: () => connections.flatMap(({ events }) => events),
    notices: () => connections.flatMap(({ notices }) => notices),
    served: () => connections.filter(({ cursor }) => cursor).length,
    isConnected: () => connections.at(-1)?.cursor && !connections.at(-1).ending,
  };
}

test('in a rolling restart, no post fails and readers of the record feed miss nothing', async (t) => {
  const readers = [...PROTOCOLS, ...PROTOCOLS].map((protocol) => follow(t, protocol));
  const workers = await Promise.all([
    startWorker(t, { hub: nginx.url, token }),
    startWorker(t, { redis: redis.url, database: postgres.url }),
  ]);
  const load = keepDoing(async (round) => {
    const posted = exchange(`${nginx.url}/v1/events`, {
      method: 'POST',
      headers: { authorization },
      body: wholeRun(`posted-${round}`),
    });
    const runs = workers.map((worker, index) =>
      worker.run({ id: `run-${index}-${round}`, train: 'Import', steps: [{ sleepMs: 10 }] }),
    );
    const [{ status, text }] = await Promise.all([posted, ...runs]);
    assert.equal(status, 200, text);
  });

  for (const hub of hubs) {
    await until('every reader to be connected', () => readers.every(({ isConnected }) => isConnected()));
    await load.more(10);
    assert.equal((await hub.stop()).code, 0);
    await load.more(10);
    await hub.start();
  }
  await load.more(10);
  const rounds = await load.stop();
  for (const worker of workers) assert.deepEqual(await worker.shutdown(), { unsent: 0, unrecorded: 0, shed: 0 });

  const recorded = await hubs[0].recorded();
  assert.equal(recorded.filter(({ eventType }) => eventType === 'Completed').length, rounds * 3);
  for (const reader of readers) {
    await until('a reader to catch up', () => reader.events().length >= recorded.length);
    assert.deepEqual(idsOf(reader.events()), idsOf(recorded));
    assert.ok(reader.served() >= 2);
    assert.deepEqual(
      reader.notices().filter(({ type }) => ['gap', 'reset'].includes(type)),
      [],
    );
  }
});

test("over TLS, the hub's own pages work and other origins do not, and /metrics is closed", async () => {
  const ask = async (path, headers) =>
    (await exchange(nginx.tlsUrl + path, { ca: readFileSync(nginx.ca), headers: { authorization, ...headers } }))
      .status;
  assert.equal(await ask('/ws', { ...UPGRADE, origin: nginx.tlsUrl }), 101);
  assert.equal(await ask('/ws', { ...UPGRADE, origin: 'https://example.com' }), 403);
  assert.equal(await ask('/metrics'), 404);
});

for (const transport of ['ServerSentEvents', 'LongPolling']) {
  test(`each SignalR connection by ${transport} stays with one hub`, async (t) => {
    const outcomes = [];
    for (let count = 0; count < 8; count += 1) {
      const connection = new signalr.HubConnectionBuilder()
        .withUrl(`${nginx.url}/hubs/trax-events?run=${transport}&type=Completed`, {
          transport: signalr.HttpTransportType[transport],
          accessTokenFactory: () => token,
        })
        .configureLogging(signalr.LogLevel.None)
        .build();
      connection.on('TrainEvent', (outcome) => void outcomes.push(outcome));
      defer(t, () => connection.stop());
      await connection.start();
    }
    await hubs[0].publish(wholeRun(transport));
    await until('every outcome', () => outcomes.length === 8);
  });
}

test('an EventSource outlasts a time with no hub, and misses nothing', async (t) => {
  const source = new EventSource(`${nginx.url}/sse?after=now&train=Outage&access_token=${token}`);
  defer(t, () => source.close());
  const frames = [];
  source.onmessage = ({ data }) => frames.push(JSON.parse(data));
  await until('a cursor', () => frames.some(({ cursor }) => cursor));
  await Promise.all(hubs.map((hub) => hub.kill()));
  await until("nginx's answer", () => frames.some(({ code }) => code === 'unavailable'));
  const origin = 'https://app.example.com';
  const { headers } = await exchange(`${nginx.url}/sse`, { headers: { origin, accept: 'text/event-stream' } });
  assert.equal(headers['access-control-allow-origin'], origin);

  await hubs[0].start();
  const sent = wholeRun('outage', { trainName: 'Outage' });
  await hubs[0].publish(sent);
  await until('the outcome', () => frames.some(isOutcome));
  assert.deepEqual(idsOf(frames.filter(({ eventType }) => eventType)), idsOf(sent));
});

test("no token reaches nginx's logs, even when no hub answers", async () => {
  await Promise.all(hubs.map((hub) => hub.kill()));
  assert.equal((await exchange(`${nginx.url}/sse?access_token=${token}`)).status, 502);
  await until('the request to be logged', () => nginx.logs().includes('"/sse" 502'));
  assert.ok(!nginx.logs().includes(token));
});
