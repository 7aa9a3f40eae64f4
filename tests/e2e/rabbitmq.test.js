// The other end here is amqplib, speaking as Trax's source says that Trax does.
import assert from 'node:assert/strict';
import { createHmac, randomBytes, randomInt } from 'node:crypto';
import { once } from 'node:events';
import { after, test } from 'node:test';
import amqp from 'amqplib';
import { assertFields } from '../support/assertions.js';
import { runsOf, typesOf, uniqueName } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { startHub, trackside } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { startRabbitMq } from '../support/rabbitmq.js';
import { defer } from '../support/scope.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const KEY = 'a signing key of thirty-two bytes';
const [TRAINS, JUNCTIONS, OWN] = ['trax.lifecycle', 'trax.lifecycle.junctions', 'trax.lifecycle.trackside'];

const file = { after };
const broker = await startRabbitMq(file);
const connection = await amqp.connect(broker.url);
defer(file, () => connection.close());
const channel = await connection.createConfirmChannel();
// The broker would refuse the hub's declarations if they differed from these.
for (const exchange of [TRAINS, JUNCTIONS]) await channel.assertExchange(exchange, 'fanout', { durable: true });
const hub = await startHub(file, { 'bus.amqp': broker.url, 'bus.signing_key': KEY });

function signature(exchange, body, { key = KEY, t = Math.floor(Date.now() / 1000), n } = {}) {
  n ??= randomBytes(16).toString('hex').toUpperCase();
  const signed = `trax-broadcast/v1\n${t}\n${n}\n${Buffer.byteLength(exchange)}\n${exchange}\n${body}`;
  return `v1,t=${t},n=${n},s=${createHmac('sha256', key).update(signed).digest('base64')}`;
}

async function send(message, { exchange = TRAINS, sign = signature } = {}) {
  const body = JSON.stringify(message);
  const headers = { 'trax-signature': sign(exchange, body) };
  channel.publish(exchange, '', Buffer.from(body), { contentType: 'application/json', headers });
  await channel.waitForConfirms();
}

/** Makes the messages of one run as .NET writes them: every null, seven digits, and no event id. */
function traxRun() {
  const fixed = { metadataId: randomInt(1, 2 ** 40), externalId: uniqueName('trax'), trainName: 'Shop.Trains.IImport' };
  const nulls = ['failureJunction', 'failureReason', 'output', 'changeDomain', 'junction', 'failureException'];
  const message = (eventType, trainState, fields) => ({
    ...fixed,
    ...Object.fromEntries(nulls.map((name) => [name, null])),
    eventType,
    trainState,
    timestamp: new Date().toISOString().replace('Z', '4567Z'),
    executor: 'Shop.Worker',
    instanceId: 'a'.repeat(32),
    ...fields,
  });
  return { id: fixed.externalId, message };
}

test("a quiet hub keeps its subscription past the broker's consumer_timeout", async (t) => {
  const subscriber = await subscribe(t, 'websocket', hub);
  const { id, message } = traxRun();
  await send(message('Started', 'InProgress'));
  await subscriber.event({ externalId: id });

  // The broker's verdict on a later consumer, which acknowledges nothing, is the clock.
  const idle = await connection.createChannel();
  const { queue } = await idle.assertQueue('', { exclusive: true });
  idle.sendToQueue(queue, Buffer.from('x'));
  await idle.consume(queue, () => {});
  assert.match((await once(idle, 'error'))[0].message, /timed out/);
  await send(message('Completed', 'Completed'));
  await subscriber.outcome(id);
  assert.equal(await hub.metric('bus_reconnects_total'), 0);
});

test("a Trax run's four messages and its steps are one run, with no copies", async (t) => {
  const subscriber = await subscribe(t, 'websocket', hub);
  const [{ id, message }, next] = [traxRun(), traxRun()];
  const output = '{\n  "$id": "1",\n  "rows": 3\n}';
  const junction = {
    position: 0,
    kind: 'Junction',
    name: 'Load',
    state: 'Completed',
    durationMs: 1.5,
    answer: null,
    replayed: false,
  };
  await send(message('Started', 'InProgress'));
  await send(message('StateChanged', 'InProgress'));
  await send(message('JunctionCompleted', 'InProgress', { junction }), { exchange: JUNCTIONS });
  await send(message('Decided', 'InProgress', { junction }), { exchange: JUNCTIONS });
  await send(message('DataChanged', '', { metadataId: 0, externalId: '', trainName: '', changeDomain: 'WorkQueue' }));
  await send(message('Completed', 'Completed', { output }));
  await send(message('StateChanged', 'Completed', { output }));
  await send(next.message('Completed', 'Completed'));

  await subscriber.outcome(next.id);
  assert.deepEqual(typesOf(subscriber.eventsOf(id)), ['Started', 'JunctionCompleted', 'Completed']);
  assertFields(await subscriber.outcome(id), { output: { $id: '1', rows: 3 }, executor: 'Shop.Worker' });
  await hub.runInState(next.id, 'Completed');
  assert.deepEqual(typesOf(await hub.recorded({ run: id })), ['Started', 'JunctionCompleted', 'Completed']);
  assert.equal(await hub.metric('bus_unreadable_total'), 0);
});

test('a StateChanged copy stands in for a twin that was lost', async (t) => {
  const subscriber = await subscribe(t, 'websocket', hub);
  const { id, message } = traxRun();
  await send(message('Started', 'InProgress'));
  await send(message('StateChanged', 'Failed', { failureReason: 'disk full' }));
  assertFields(await subscriber.outcome(id), { eventType: 'Failed', failureReason: 'disk full' });
  await hub.runInState(id, 'Failed');
});

test('a message without a good signature is counted and skipped', async (t) => {
  const subscriber = await subscribe(t, 'websocket', hub);
  const now = Math.floor(Date.now() / 1000);
  const wrong = [
    () => undefined,
    () => 'v1,nonsense',
    (exchange, body) => signature(exchange, body, { key: 'another key of thirty-two bytes!!' }),
    (exchange, body) => signature(exchange, `${body} `),
    (_, body) => signature(JUNCTIONS, body),
    (exchange, body) => signature(exchange, body, { t: now - 360 }),
    (exchange, body) => signature(exchange, body, { t: now + 360 }),
  ];
  const before = await hub.metric('bus_unreadable_total');
  for (const sign of wrong) await send(traxRun().message('Completed', 'Completed'), { sign });
  const good = traxRun();
  await send(good.message('Completed', 'Completed'), {
    sign: (exchange, body) => signature(exchange, body, { t: now - 240 }),
  });
  await subscriber.outcome(good.id);
  assert.deepEqual(runsOf(subscriber.events), [good.id]);
  assert.equal((await hub.metric('bus_unreadable_total')) - before, wrong.length);
});

test('a hub needs a signing key, unless that is waived', async (t) => {
  const refusal = await trackside(['serve', '--listen', '127.0.0.1:0', '--amqp', broker.url], { cwd: tempDir(t) });
  assert.ok([1, 2].includes(refusal.code));
  assert.match(refusal.stderr, /bus\.signing_key.*bus\.allow_unsigned/);
  const trusting = await startHub(t, { 'bus.amqp': broker.url, 'bus.allow_unsigned': true });
  const { id, message } = traxRun();
  await send(message('Completed', 'Completed'), { sign: () => undefined });
  await trusting.runInState(id, 'Completed');
});

test("a worker's messages are what a Trax hub expects: signed, copied, and on the right exchange", async (t) => {
  const { queue } = await channel.assertQueue('', { exclusive: true, autoDelete: true });
  for (const exchange of [TRAINS, JUNCTIONS]) await channel.bindQueue(queue, exchange, '');
  const deliveries = [];
  await channel.consume(queue, (delivery) => delivery.content.includes('ours') && deliveries.push(delivery), {
    noAck: true,
  });
  const worker = await startWorker(t, { amqp: broker.url, signingKey: KEY });
  await worker.run({ id: 'ours', train: 'Import', steps: [{ junction: 'load' }], output: { rows: 3 } });
  await until('six messages', () => deliveries.length >= 6);

  const messages = deliveries.map(({ content }) => JSON.parse(content));
  assert.deepEqual(
    messages.map(({ eventType }, n) => `${deliveries[n].fields.exchange} ${eventType}`),
    [
      `${TRAINS} Started`,
      `${TRAINS} StateChanged`,
      `${JUNCTIONS} JunctionStarted`,
      `${JUNCTIONS} JunctionCompleted`,
      `${TRAINS} Completed`,
      `${TRAINS} StateChanged`,
    ],
  );
  assertFields(messages[5], { trainState: 'Completed', output: '{"rows":3}' });
  assert.ok(messages.every(({ metadataId }) => Number.isSafeInteger(metadataId)));
  for (const { content, fields, properties } of deliveries) {
    const header = properties.headers['trax-signature'];
    const [, time, n] = /^v1,t=(\d+),n=([0-9A-F]{32}),s=/.exec(header);
    assert.equal(header, signature(fields.exchange, content, { t: time, n }));
    assert.equal(properties.contentType, 'application/json');
  }
});

test('the types that Trax lacks keep off its exchanges, and still reach a hub', async (t) => {
  const { queue } = await channel.assertQueue('', { exclusive: true, autoDelete: true });
  for (const exchange of [TRAINS, JUNCTIONS, OWN]) await channel.bindQueue(queue, exchange, '');
  const seen = new Set();
  const note = ({ content, fields }) =>
    content.includes('chatty') && seen.add(`${fields.exchange} ${JSON.parse(content).eventType}`);
  await channel.consume(queue, note, { noAck: true });
  const subscriber = await subscribe(t, 'websocket', hub);
  const worker = await startWorker(t, { amqp: broker.url, signingKey: KEY, leaseMs: 3000 });
  worker.start({ id: 'chatty', train: 'Import', steps: [{ progress: [1, 2] }, { wait: true }] });
  await subscriber.event({ externalId: 'chatty', eventType: 'Progress' });
  await until('a heartbeat', () => seen.has(`${OWN} Heartbeat`));
  assert.deepEqual([...seen].sort(), [`${TRAINS} Started`, `${TRAINS} StateChanged`, `${OWN} Heartbeat`, `${OWN} Progress`]);
});

test('a hub and a worker come back from a broken link, and a cancellation gets through', async (t) => {
  const link = await startProxy(t, broker.port);
  const url = broker.url.replace(`:${broker.port}`, `:${link.port}`);
  const cutOff = await startHub(t, { 'bus.amqp': url, 'bus.signing_key': KEY });
  const worker = await startWorker(t, { amqp: url, signingKey: KEY, leaseMs: 6000 });
  const subscriber = await subscribe(t, 'websocket', cutOff);
  link.cut();
  await until('the hub to be unready', async () => (await cutOff.get('/readyz')).status === 503);
  link.restore();
  assert.equal((await subscriber.notice('gap')).reason, 'bus');

  worker.start({ id: 'waiting', train: 'Import', steps: [{ wait: true }] });
  await cutOff.runInState('waiting', 'InProgress');
  await cutOff.post('/v1/runs/waiting/cancel');
  await subscriber.outcome('waiting');
  assert.deepEqual(typesOf(subscriber.eventsOf('waiting')), ['Started', 'Cancelled']);
});
