import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { event, uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { openSocket } from '../support/socket.js';
import { connect } from '../support/subscriber.js';
import { until } from '../support/until.js';

const hub = await startHub({ after }, { 'limits.subscriptions': 3 });
const openManual = (t) => openSocket(t, `${hub.wsUrl}/ws?manual=true`);

async function ask(client, message) {
  client.send(message);
  return client.next();
}

test('manual mode sends nothing until it is asked', async (t) => {
  const client = await openManual(t);
  await hub.publish(wholeRun(uniqueName('run')));
  assert.deepEqual(await ask(client, { type: 'ping' }), { type: 'pong' });
});

test('each subscription on a socket gets its own events until it is ended', async (t) => {
  const client = await openManual(t);
  const id = uniqueName('run');
  assert.deepEqual(await ask(client, { type: 'subscribe', id: 'a', run: id }), { type: 'subscribed', id: 'a' });
  await ask(client, { type: 'subscribe', id: 'b"', train: ['Import'], types: ['Started', 'Completed'] });
  await hub.publish(event('Started', id));
  const starts = [await client.next(), await client.next()];
  assert.deepEqual(starts.map((frame) => `${frame.type} ${frame.id} ${frame.event.eventType}`).sort(), [
    'event a Started',
    'event b" Started',
  ]);

  assert.deepEqual(await ask(client, { type: 'unsubscribe', id: 'a' }), { type: 'unsubscribed', id: 'a' });
  await hub.publish(event('Retrying', id), event('Completed', id));
  const outcome = await client.next();
  assert.deepEqual([outcome.id, outcome.event.eventType], ['b"', 'Completed']);
  assert.deepEqual(await ask(client, { type: 'ping' }), { type: 'pong' });
});

test('a manual subscription has snapshots and cursors, marked with its id', async (t) => {
  const id = uniqueName('run');
  await hub.publish(wholeRun(id));
  const client = await openManual(t);
  await ask(client, { type: 'subscribe', id: 'a', run: [id], after: 'now' });
  assertFields((await client.next()).event, { eventType: 'Completed', snapshot: true });
  assertFields(await client.next(), { type: 'cursor', id: 'a' });
});

test('a mistake gets an error with a code, and the socket goes on', async (t) => {
  const client = await openManual(t);
  for (const id of ['a', 'b']) await ask(client, { type: 'subscribe', id, train: 'None' });
  const mistakes = [
    ['{"type":', 'bad_message'],
    [{ type: 'dance' }, 'bad_message'],
    [{ type: 'subscribe' }, 'bad_message'],
    [{ type: 'subscribe', id: 'a' }, 'duplicate_id'],
    [{ type: 'subscribe', id: 'c', tag: ['no-colon'] }, 'bad_filter'],
    [{ type: 'subscribe', id: 'c', after: 'yesterday' }, 'bad_filter'],
  ];
  for (const [message, code] of mistakes) assertFields(await ask(client, message), { type: 'error', code });
  assertFields(await ask(client, { type: 'subscribe', id: 'c', train: 'None' }), { type: 'subscribed' });
  const refusal = await ask(client, { type: 'subscribe', id: 'd' });
  assertFields(refusal, { id: 'd', code: 'too_many_subscriptions' });
  assert.match(refusal.message, /limits\.subscriptions/);

  await ask(client, { type: 'unsubscribe', id: 'c' });
  assertFields(await ask(client, { type: 'subscribe', id: 'c' }), { type: 'subscribed' });
});

test('a message may come in fragments, with a ping between them', async (t) => {
  const client = await openManual(t);
  const pong = once(client.socket, 'pong');
  client.socket.send('{"type":', { fin: false });
  client.socket.ping('there?');
  client.socket.send('"ping"}');
  assert.deepEqual(await client.next(), { type: 'pong' });
  assert.equal(`${await pong}`, 'there?');
});

test('a frame over the limit closes the socket with 1009', async (t) => {
  const client = await openManual(t);
  client.send({ type: 'ping', padding: 'x'.repeat(70_000) });
  assert.equal((await client.closed()).code, 1009);
});

test("the hub answers a client's close", async (t) => {
  const client = await openSocket(t, `${hub.wsUrl}/ws`);
  client.socket.close(1000);
  assert.equal((await client.closed()).code, 1000);
});

test('numbers keep every digit', async (t) => {
  const client = await openSocket(t, `${hub.wsUrl}/ws`);
  await client.next();
  const output = '[12345678901234567890123,0.10000000000000000000001]';
  const frame = once(client.socket, 'message');
  await hub.post('/v1/events', `{"eventType":"Completed","externalId":"exact","trainName":"T","output":${output}}`);
  assert.ok(`${await frame}`.includes(output));
  assert.ok((await hub.get('/v1/runs/exact')).text.includes(output));
});

test('a bad query is refused with 400 before the upgrade', async (t) => {
  assert.equal((await connect(t, 'websocket', hub, { tag: 'no-colon' }).ended()).status, 400);
});

test('an idle socket is pinged, again and again', async (t) => {
  const pinging = await startHub(t, { 'limits.ping': '300ms' });
  const { socket } = await openSocket(t, `${pinging.wsUrl}/ws`);
  let pings = 0;
  socket.on('ping', () => pings++);
  await until('three pings', () => pings >= 3);
});
