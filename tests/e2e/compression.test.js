import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { event, uniqueName } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { openSocket } from '../support/socket.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';

const hub = await startHub({ after });
const output = Array.from({ length: 5000 }, (_, row) => `row ${row % 10} é🚂`);
const OUTPUT_BYTES = Buffer.byteLength(JSON.stringify(output));

/** How many bytes it takes to bring the output to a client with this offer. */
async function bytesOnTheWire(t, perMessageDeflate) {
  const id = uniqueName('run');
  const client = await openSocket(t, `${hub.wsUrl}/ws?run=${id}`, { perMessageDeflate });
  await client.next(({ type }) => type === 'subscribed');
  await hub.publish(event('Completed', id, { output }));
  assert.deepEqual((await client.next(({ eventType }) => eventType)).output, output);
  return client.socket._socket.bytesRead;
}

test('a large event is compressed for a client that offers it, and for no other', async (t) => {
  assert.ok((await bytesOnTheWire(t, true)) < OUTPUT_BYTES / 10);
  assert.ok((await bytesOnTheWire(t, false)) > OUTPUT_BYTES);
  assert.ok((await bytesOnTheWire(t, { serverMaxWindowBits: 10 })) > OUTPUT_BYTES);
});

test('one compressed event comes whole in the envelope of each subscription and protocol', async (t) => {
  const run = uniqueName('run');
  const subscribers = await Promise.all(PROTOCOLS.map((protocol) => subscribe(t, protocol, hub, { run })));
  const client = await openSocket(t, `${hub.wsUrl}/ws?manual=true`);
  const ids = ['a', 'é'.repeat(200)];
  for (const id of ids) {
    client.send({ type: 'subscribe', id, run: [run] });
    await client.next(({ type }) => type === 'subscribed');
  }
  await hub.publish(event('Completed', run, { output }));
  for (const subscriber of subscribers) assert.deepEqual((await subscriber.outcome(run)).output, output);
  const received = [await client.next(({ event }) => event), await client.next(({ event }) => event)];
  assert.deepEqual(received.map(({ id }) => id).sort(), ids);
  for (const { event } of received) assert.deepEqual(event.output, output);
});

test("a client's compressed message counts against `limits.frame` at its full size", async (t) => {
  const client = await openSocket(t, `${hub.wsUrl}/ws?manual=true`);
  assert.equal(client.socket.extensions, 'permessage-deflate');
  client.send({ type: 'ping', padding: 'x'.repeat(60_000) });
  await client.next(({ type }) => type === 'pong');
  client.send({ type: 'ping', padding: 'x'.repeat(10_000_000) });
  assert.equal((await client.closed()).code, 1009);
});
