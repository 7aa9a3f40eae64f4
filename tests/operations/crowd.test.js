import assert from 'node:assert/strict';
import { test } from 'node:test';
import WebSocket from 'ws';
import { event, idsOf } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startPostgres } from '../support/postgres.js';
import { startProxy } from '../support/proxy.js';
import { defer } from '../support/scope.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { Hopeless, until } from '../support/until.js';

const [CLIENTS, TENANTS, BATCHES] = [5000, 50, 20];

test('5,000 clients that return at once with cursors all catch up, on a few reads of the database', async (t) => {
  const postgres = await startPostgres(t);
  const link = await startProxy(t, postgres.port);
  const settings = {
    // One process plays all the clients, and may be slow to send each one's request.
    'limits.headers': '5m',
    'auth.secret': SECRET,
    'record.database': postgres.url.replace(postgres.port, link.port),
  };
  const hub = await startHub(t, settings, { token: mintToken({ scope: 'admin' }) });

  const tenants = Array.from({ length: TENANTS }, (_, index) => ({ tenant: `${index}` }));
  const batches = [];
  for (let { cursor } = await hub.publish(event('Completed', 'first')); batches.length < BATCHES;) {
    const events = tenants.map((tags) => event('Completed', `${tags.tenant}-${batches.length}`, { tags }));
    batches.push({ after: cursor, events });
    ({ cursor } = await hub.publish(events));
  }
  // A new process has nothing of the log in its memory.
  await hub.stop();
  await hub.start();
  const bytesBefore = link.bytesFromTarget;

  let failure;
  const tokens = tenants.map((tags) => mintToken({ scope: 'subscribe', tags }));
  const clients = Array.from({ length: CLIENTS }, (_, index) => {
    // The newest cursors come first, so that no read has already brought what the next one needs.
    const [tenant, missed] = [index % TENANTS, batches.slice(-1 - Math.floor((index * BATCHES) / CLIENTS))];
    const client = { expected: idsOf(missed.map(({ events }) => events[tenant])), received: [] };
    const socket = new WebSocket(`${hub.wsUrl}/ws?after=${missed[0].after}&access_token=${tokens[tenant]}`);
    socket.on('message', (data) => client.received.push(...[JSON.parse(data).eventId ?? []].flat()));
    socket.on('error', (error) => (failure ??= error));
    defer(t, () => socket.terminate());
    return client;
  });
  const allHave = () => {
    if (failure) throw new Hopeless(failure.message);
    return clients.every(({ expected, received }) => received.length >= expected.length);
  };
  await until('all to catch up', allHave, { timeoutMs: 240_000 });

  assert.equal(await hub.metric('connections'), CLIENTS);
  const reads = await hub.metric('record_feed_reads_total');
  assert.ok(reads > 0 && reads <= 2 * BATCHES, `${reads} pages were read`);
  // The hub's own count aside: a read for each client would move over 500 MB.
  assert.ok(link.bytesFromTarget - bytesBefore < 20e6, `${link.bytesFromTarget - bytesBefore} bytes were read`);

  const news = tenants.map((tags) => event('Completed', `${tags.tenant}-news`, { tags }));
  clients.forEach(({ expected }, index) => expected.push(news[index % TENANTS].eventId));
  await hub.publish(news);
  await until('all to get what is new', allHave);
  for (const { expected, received } of clients) assert.deepEqual(received, expected);
});
