// What one event or one request may cost a hub with its default limits.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { startChild } from '../support/child.js';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startPostgres } from '../support/postgres.js';
import { PYTHON } from '../support/programs.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { openSocket } from '../support/socket.js';
import { connect, subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { peakResidentBytes } from '../support/usage.js';

const MiB = 2 ** 20;
const output = `${'x'.repeat(1_000_000)}the end`;
const aliases = (count, field) => Array.from({ length: count }, (_, n) => `a${n}: ${field}`).join(' ');
const smallEvents = (count) =>
  Array.from({ length: count }, (_, n) => `{"eventType":"Started","externalId":"${n}","trainName":"T"}`).join('\n');

async function assertGrowsByLessThan(t, mebibytes, hub, work) {
  const before = peakResidentBytes(hub.child) / MiB;
  await work();
  const peak = peakResidentBytes(hub.child) / MiB;
  t.diagnostic(`the peak went from ${Math.round(before)} to ${Math.round(peak)} MiB`);
  assert.ok(peak - before < mebibytes, `the hub grew by ${Math.round(peak - before)} MiB`);
}

for (const path of ['/ws', '/sse']) {
  test(`1 MB reaches 1,000 readers of ${path} on Ethernet-sized segments, and is held once`, async (t) => {
    const hub = await startHub(t);
    const script = join(import.meta.dirname, 'ethernet_readers.py');
    const readers = startChild(t, PYTHON, [script, `${hub.port}`, path, '1000', 'the end']);
    await readers.printed(/subscribed/);
    await assertGrowsByLessThan(t, 64, hub, async () => {
      await hub.publish(event('Completed', 'large', { output }));
      await readers.printed(/have read it/);
    });
    assert.match(readers.stdout, /^1000 have read it/m);
    assert.equal(await hub.metric('subscribers_closed_total', { reason: 'too_slow' }), 0);
  });
}

test('a post of 200,000 events is refused before they are read', async (t) => {
  const hub = await startHub(t);
  const body = smallEvents(200_000);
  await assertGrowsByLessThan(t, (5 * body.length) / MiB, hub, async () =>
    assertProblem(await hub.post('/v1/events', body), 413, /limits\.request_events/),
  );
  assert.deepEqual(await hub.recorded(), []);
});

test('`limits.request_events` takes a post that is exactly at it, and counts no word in an output', async (t) => {
  const hub = await startHub(t, { 'limits.request_events': 3 });
  assert.equal((await hub.post('/v1/events', smallEvents(3))).body.accepted, 3);
  assertProblem(await hub.post('/v1/events', smallEvents(4)), 413, /limits\.request_events/);
  await hub.publish(event('Completed', 'a', { output: Array(9).fill({ eventType: 'Started' }) }));
});

const GREEDY = {
  '500 aliases of an output': `{ run(externalId: "large") { ${aliases(500, 'output')} } }`,
  '45 aliases of a run': `{ ${aliases(45, 'run(externalId: "large") { output }')} }`,
  '20 aliases of lists with a run': `{ ${aliases(20, 'runs(limit: 1) { items { output } }')} }`,
};
for (const [what, query] of Object.entries(GREEDY)) {
  test(`a query with ${what} of 1 MB is refused, and one with 10 is answered`, async (t) => {
    const hub = await startHub(t);
    await hub.publish(event('Completed', 'large', { output }));
    await assertGrowsByLessThan(t, 80, hub, async () =>
      assert.match((await hub.graphql(query)).errors[0].message, /limits\.graphql_answer/),
    );
    const { data } = await hub.graphql(`{ run(externalId: "large") { ${aliases(10, 'output')} } }`);
    assert.deepEqual(Object.values(data.run), Array(10).fill(output));
  });
}

test('a subscription cannot multiply an output by its aliases', async (t) => {
  const hub = await startHub(t);
  const client = await openSocket(t, `${hub.wsUrl}/graphql`, { protocols: ['graphql-transport-ws'] });
  const other = await subscribe(t, 'websocket', hub);
  client.send({ type: 'connection_init' });
  const query = `subscription { events { ... on Event { ${aliases(500, 'output')} } ... on Notice { type } } }`;
  client.send({ type: 'subscribe', id: 'a', payload: { query } });
  assert.match((await client.next(({ id }) => id === 'a')).payload[0].message, /under 4 names/);
  await assertGrowsByLessThan(t, 80, hub, async () => {
    await hub.publish(event('Completed', 'large', { output }));
    await other.outcome('large');
    await hub.publish(event('Completed', 'next'));
    await other.outcome('next');
  });
});

test('snapshots that are taken while the record is behind do not each copy its queue', async (t) => {
  const redis = await startRedis(t);
  const postgres = await startPostgres(t);
  const link = await startProxy(t, postgres.port);
  const database = postgres.url.replace(`:${postgres.port}`, `:${link.port}`);
  const hub = await startHub(t, { 'bus.redis': redis.url, 'record.database': database });
  const live = await subscribe(t, 'websocket', hub, { train: 'Last' });
  link.stall();
  await redis.publishAll(Array.from({ length: 10_000 }, (_, n) => event('Started', `${n}`)));
  await redis.publish(event('Started', 'last', { trainName: 'Last' }));
  await live.event({ externalId: 'last' });
  await assertGrowsByLessThan(t, 96, hub, async () => {
    const readers = Array.from({ length: 200 }, () => connect(t, 'websocket', hub, { train: 'Last', snapshot: true }));
    await until('every subscription', async () => (await hub.metric('subscriptions')) === readers.length + 1);
    link.restore();
    for (const reader of readers) await reader.event({ externalId: 'last', snapshot: true });
  });
});
