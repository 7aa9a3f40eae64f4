import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import signalr from '@microsoft/signalr';
import { assertFields } from '../support/assertions.js';
import { event, step, typesOf, uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { defer } from '../support/scope.js';
import { openSocket } from '../support/socket.js';
import { until } from '../support/until.js';

const PATH = '/hubs/trax-events';
const { HttpTransportType, HubConnectionBuilder, LogLevel } = signalr;
const hub = await startHub({ after }, { 'limits.ping': '500ms' });

async function connect(t, url, options = {}) {
  const connection = new HubConnectionBuilder()
    .withUrl(url, options)
    .withAutomaticReconnect({ nextRetryDelayInMilliseconds: () => 100 })
    .configureLogging(LogLevel.None)
    .build();
  const calls = { TrainEvent: [], JunctionEvent: [], Notice: [] };
  for (const [target, list] of Object.entries(calls)) connection.on(target, (value) => void list.push(value));
  defer(t, () => connection.stop());
  await connection.start();
  const called = (target, count) => until(`${count} × ${target}`, () => calls[target].length >= count && calls[target]);
  await called('Notice', 1);
  return { connection, called };
}

const handshake = (protocol, version = 1) => `${JSON.stringify({ protocol, version })}\x1e`;

const WAYS = {
  'after negotiation': {},
  'without negotiation': { skipNegotiation: true, transport: HttpTransportType.WebSockets },
};
for (const [way, options] of Object.entries(WAYS)) {
  test(`the stock client gets TrainEvent and a flattened JunctionEvent ${way}`, async (t) => {
    const { called } = await connect(t, hub.url + PATH, options);
    const id = uniqueName('run');
    await hub.publish(event('Started', id), step('JunctionStarted', id, 0), event('Completed', id));
    assert.deepEqual(typesOf(await called('TrainEvent', 2)), ['Started', 'Completed']);
    const [junction] = await called('JunctionEvent', 1);
    assertFields(junction, {
      externalId: id,
      eventType: 'JunctionStarted',
      name: 'step 0',
      position: 0,
      state: 'InProgress',
    });
  });
}

test('negotiation offers WebSockets alone, in both of its versions', async () => {
  for (const version of [0, 1]) {
    const { body } = await hub.post(`${PATH}/negotiate?negotiateVersion=${version}`);
    assert.equal(body.negotiateVersion ?? 0, version);
    assert.ok(version === 0 ? body.connectionId : body.connectionToken);
    assert.deepEqual(body.availableTransports, [{ transport: 'WebSockets', transferFormats: ['Text'] }]);
  }
});

test('a client that insists on long polling is told that there is none', async (t) => {
  await assert.rejects(connect(t, hub.url + PATH, { transport: HttpTransportType.LongPolling }), /transports/);
});

test('a client may negotiate on one hub and open its socket on another', async (t) => {
  const other = await startHub(t);
  const { body } = await other.post(`${PATH}/negotiate?negotiateVersion=1`);
  const client = await openSocket(t, `${hub.wsUrl}${PATH}?id=${encodeURIComponent(body.connectionToken)}`);
  client.send(handshake('json'));
  assert.deepEqual(await client.next(), {});
  assertFields(await client.next(({ type }) => type === 1), { target: 'Notice', arguments: [{ type: 'subscribed' }] });
});

test('MessagePack, an unknown version and a broken handshake are declined with an error', async (t) => {
  for (const request of [handshake('messagepack'), handshake('json', 99), 'hello\x1e']) {
    const client = await openSocket(t, hub.wsUrl + PATH);
    client.send(request);
    assert.equal(typeof (await client.next()).error, 'string');
    await client.closed();
  }
});

test('a socket that never shakes hands is closed, and gets no event', async (t) => {
  const impatient = await startHub(t, { 'limits.handshake': '1s' });
  const client = await openSocket(t, impatient.wsUrl + PATH);
  await impatient.publish(wholeRun(uniqueName('run')));
  await client.closed();
  assert.deepEqual(
    client.messages.filter(({ type }) => type === 1),
    [],
  );
});

test("an idle connection gets the protocol's pings, which keep the stock client from timing out", async (t) => {
  const client = await openSocket(t, hub.wsUrl + PATH);
  client.send(`${handshake('json')}{"type":6}\x1e`);
  assert.deepEqual(await client.next(({ type }) => type === 6), { type: 6 });
});

test('calling a method that the hub lacks fails, and the connection goes on', async (t) => {
  const { connection, called } = await connect(t, hub.url + PATH);
  await assert.rejects(connection.invoke('JoinGroup', 'admins'), /only method is Authenticate/);
  await hub.publish(event('Started', uniqueName('run')));
  assert.deepEqual(typesOf(await called('TrainEvent', 1)), ['Started']);
});

for (const [ending, end] of [
  ['restarts', 'stop'],
  ['is killed', 'kill'],
]) {
  test(`the stock client reconnects by itself when the hub ${ending}, and learns the outcome`, async (t) => {
    const restarting = await startHub(t);
    const { called } = await connect(t, `${restarting.url}${PATH}?run=a&type=Completed`);
    await restarting[end]();
    await restarting.start();
    await restarting.publish(wholeRun('a'));
    assert.deepEqual(typesOf(await called('TrainEvent', 1)), ['Completed']);
  });
}
