import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import signalr from '@microsoft/signalr';
import { assertFields, assertProblem } from '../support/assertions.js';
import { event, idsOf, runsOf, step, typesOf, uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startPrefixingNginx } from '../support/nginx.js';
import { defer } from '../support/scope.js';
import { openSocket } from '../support/socket.js';
import { mintToken, SECRET } from '../support/tokens.js';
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

const FALLBACKS = {
  'over Server-Sent Events': { transport: HttpTransportType.ServerSentEvents },
  'by long polling': { transport: HttpTransportType.LongPolling },
};
const WAYS = {
  'after negotiation': {},
  'without negotiation': { skipNegotiation: true, transport: HttpTransportType.WebSockets },
  ...FALLBACKS,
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

test('negotiation offers three transports, in both of its versions', async () => {
  for (const version of [0, 1]) {
    const { body } = await hub.post(`${PATH}/negotiate?negotiateVersion=${version}`);
    assert.equal(body.negotiateVersion ?? 0, version);
    assert.ok(version === 0 ? body.connectionId : body.connectionToken);
    assert.deepEqual(
      body.availableTransports,
      ['WebSockets', 'ServerSentEvents', 'LongPolling'].map((transport) => ({ transport, transferFormats: ['Text'] })),
    );
  }
});

for (const [way, options] of Object.entries(FALLBACKS)) {
  test(`${way}, large and many events come whole and in order, and a stop frees the subscription`, async (t) => {
    const own = await startHub(t);
    const { connection, called } = await connect(t, own.url + PATH, options);
    const output = { text: 'é\n\x1e'.repeat(90_000) };
    const sent = [event('Completed', 'large', { output }), ...Array.from({ length: 500 }, (_, n) => event('Started', `${n}`))];
    await own.post('/v1/events', JSON.stringify(sent, null, 1));
    const received = await called('TrainEvent', sent.length);
    assert.deepEqual(idsOf(received), idsOf(sent));
    assert.deepEqual(received[0].output, output);
    await connection.stop();
    await until('the subscription to go', async () => (await own.metric('subscriptions')) === 0, { timeoutMs: 10_000 });
  });

  test(`${way}, a token narrows the feed and can be renewed`, async (t) => {
    const guarded = await startHub(t, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
    const tokenFor = (run) => mintToken({ scope: 'subscribe', sub: 'ada', runs: [run] });
    await assert.rejects(connect(t, guarded.url + PATH, options), /401/);
    const { connection, called } = await connect(t, guarded.url + PATH, { ...options, accessTokenFactory: () => tokenFor('a') });
    await guarded.publish(event('Started', 'b'), event('Started', 'a'));
    await called('TrainEvent', 1);
    await connection.invoke('Authenticate', tokenFor('b'));
    await guarded.publish(event('Completed', 'a'), event('Completed', 'b'));
    assert.deepEqual(runsOf(await called('TrainEvent', 2)), ['a', 'b']);
  });

  test(`${way}, the stock client reconnects when the hub restarts, and learns the outcome`, async (t) => {
    const restarting = await startHub(t);
    const { called } = await connect(t, `${restarting.url}${PATH}?run=a&type=Completed`, options);
    assert.equal((await restarting.stop()).code, 0);
    await restarting.start();
    await restarting.publish(wholeRun('a'));
    assert.deepEqual(typesOf(await called('TrainEvent', 1)), ['Completed']);
  });
}

test('where WebSockets are blocked, the stock client falls back by itself', async (t) => {
  const url = await startPrefixingNginx(t, hub, 'if ($http_upgrade) { return 403; }');
  const { called } = await connect(t, url + PATH);
  await hub.publish(event('Started', uniqueName('run')));
  assert.deepEqual(typesOf(await called('TrainEvent', 1)), ['Started']);
});

test("a connection that polls is its subject's alone, and another hub says that it needs a sticky session", async (t) => {
  const [ada, bob] = ['ada', 'bob'].map((sub) => ({ token: mintToken({ scope: 'subscribe', sub }) }));
  const [own, other] = await Promise.all([0, 1].map(() => startHub(t, { 'auth.secret': SECRET }, ada)));
  const path = `${PATH}?id=${(await own.post(`${PATH}/negotiate?negotiateVersion=1`)).body.connectionToken}`;
  await own.read(path);
  assertProblem(await other.post(path, handshake('json')), 404, /sticky session/);
  assertProblem(await own.post(path, handshake('json'), bob), 404, /no such connection/);
  assertProblem(await own.request('DELETE', path, bob), 404, /no such connection/);
  assertProblem(await own.get(path, bob), 409, /in use/);
  assertProblem(await own.post(path, ' '.repeat(65_537)), 413, /limits\.frame/);
  assert.equal((await own.post(path, handshake('json'))).status, 200);
  assert.match(await own.read(path), /^{}/);
});

test('JSON is taken in binary frames, as the Java client sends it', async (t) => {
  const client = await openSocket(t, hub.wsUrl + PATH);
  client.socket.send(Buffer.from(handshake('json')));
  assert.deepEqual(await client.next(), {});
  client.socket.send(Buffer.from('{"type":1,"invocationId":"7","target":"Unknown","arguments":[]}\x1e'));
  assert.equal((await client.next(({ type }) => type === 3)).invocationId, '7');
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
