import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { startChild } from '../support/child.js';
import { event, idsOf, runsOf, step, typesOf, uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { delivered } from '../support/markers.js';
import { program } from '../support/programs.js';
import { startRedis } from '../support/redis.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { startWorker } from '../support/worker.js';

const file = { after };
const redis = await startRedis(file);
// Each has its own record, so only the bus joins them.
const hubs = [await startHub(file, { 'bus.redis': redis.url }), await startHub(file, { 'bus.redis': redis.url })];
const [hub, other] = hubs;

test("every protocol, on both of two hubs, sees a worker's events once and in order", async (t) => {
  const subscribers = await Promise.all(
    hubs.flatMap((each) => PROTOCOLS.map((protocol) => subscribe(t, protocol, each))),
  );
  const worker = await startWorker(t, { redis: redis.url });
  const streams = ['a', 'b', 'c', 'd'];
  const steps = [{ junction: 'read' }, { sleepMs: 1 }, { junction: 'write' }];
  await Promise.all(streams.map((id) => worker.run({ id, train: 'Import', count: 25, steps })));
  assert.deepEqual(await worker.shutdown(), { unsent: 0, unrecorded: 0, shed: 0 });

  await Promise.all(subscribers.flatMap((subscriber) => streams.map((id) => subscriber.outcome(`${id}-24`))));
  for (const subscriber of subscribers) {
    for (const { ended } of worker.endings()) {
      assert.deepEqual(
        subscriber.eventsOf(ended).map(({ seq }) => seq),
        [1, 2, 3, 4, 5, 6],
      );
    }
  }
  assert.equal(worker.endings().length, 100);
});

test("what is posted to one hub reaches both hubs' subscribers once, and crosses the bus once", async (t) => {
  const tap = startChild(t, program('redis-cli'), ['-p', `${redis.port}`, 'SUBSCRIBE', 'trax.lifecycle']);
  await tap.printed(/subscribe/);
  const subscribers = await Promise.all(hubs.map((each) => subscribe(t, 'websocket', each)));
  const sent = wholeRun(uniqueName('run'), { output: { rows: 3 } });
  await hub.publish(sent.map((each) => ({ ...each, instanceId: 'f'.repeat(32) })));
  await delivered(hub, subscribers);
  for (const events of await delivered(other, subscribers)) assert.deepEqual(idsOf(events), idsOf(sent));
  assert.deepEqual(subscribers[1].events[1].output, { rows: 3 });

  await tap.printed(/marker-[^]*marker-/);
  const messages = tap.stdout
    .split('\n')
    .filter((line) => line.includes(sent[0].externalId))
    .map((line) => JSON.parse(line));
  assert.deepEqual(idsOf(messages), idsOf(sent));
  assert.equal(messages[1].output, '{"rows":3}');
  assert.match(messages[1].instanceId, /^(?!f{32})[0-9a-f]{32}$/);

  const { instanceId } = messages[0];
  const echo = uniqueName('echo');
  await redis.publish(event('Completed', echo, { instanceId }));
  const [own, others] = await delivered(other, subscribers);
  assert.ok(!runsOf(own).includes(echo), 'a hub drops what has its own instance id');
  assert.ok(runsOf(others).includes(echo));
});

test('three fields from any Redis client are an event, and the hubs record it', async (t) => {
  const subscriber = await subscribe(t, 'websocket', hub);
  const externalId = uniqueName('run');
  await redis.publish({ eventType: 'Completed', externalId, trainName: 'Cron', output: '{"rows":3}', colour: 'red' });
  assertFields(await subscriber.outcome(externalId), { trainState: 'Completed', output: { rows: 3 } });
  for (const each of hubs) assert.deepEqual((await each.runInState(externalId, 'Completed')).output, { rows: 3 });
});

test('a message that comes twice, with an id or without, is one event', async (t) => {
  const subscriber = await subscribe(t, 'websocket', hub);
  const id = uniqueName('run');
  const before = await hub.metric('duplicates_total');
  for (const message of [step('JunctionStarted', id, 0), step('JunctionCompleted', id, 0, { eventId: undefined })]) {
    await redis.publish(message);
    await redis.publish(message);
  }
  await redis.publish(event('Completed', id));
  await subscriber.outcome(id);
  assert.deepEqual(typesOf(subscriber.events), ['JunctionStarted', 'JunctionCompleted', 'Completed']);
  assert.equal((await hub.metric('duplicates_total')) - before, 2);
});

test('a message that cannot be read is counted, logged and skipped', async (t) => {
  const subscriber = await subscribe(t, 'websocket', hub);
  const id = uniqueName('run');
  const unreadable = [
    'not JSON',
    '[]',
    { eventType: 'Started' },
    event('Exploded', id),
    event('ArtifactCreated', id, { repo: 'files', path: 'forged' }),
    event('Completed', id, { output: `${'['.repeat(5000)}${']'.repeat(5000)}` }),
  ];
  for (const message of [...unreadable, { eventType: 'DataChanged' }, event('Cancelled', id)])
    await redis.publish(message);
  await subscriber.outcome(id);
  assert.deepEqual(typesOf(subscriber.events), ['Cancelled']);
  assert.equal(await hub.metric('bus_unreadable_total'), unreadable.length);
  await hub.child.printed(/Exploded/);
});

test('a tag filter matches an outcome whose start the hub saw before it restarted', async (t) => {
  const restarting = await startHub(t, { 'bus.redis': redis.url });
  const id = uniqueName('run');
  await redis.publish(event('Started', id, { tags: { tenant: 'acme' } }));
  await restarting.runInState(id, 'InProgress');
  await restarting.stop();
  await restarting.start();
  const tagged = await subscribe(t, 'websocket', restarting, { tag: 'tenant:acme' });
  const all = await subscribe(t, 'websocket', restarting);
  await redis.publish(event('Completed', id));
  assert.deepEqual((await tagged.outcome(id)).tags, { tenant: 'acme' });
  for (const events of await delivered(restarting, [tagged, all], { tags: { tenant: 'acme' } })) {
    assert.deepEqual(typesOf(events), ['Completed']);
  }
});

test('hubs and workers on another `bus.channel` keep to themselves', async (t) => {
  const staging = await startHub(t, { 'bus.redis': redis.url, 'bus.channel': 'staging' });
  const [there, here] = [await subscribe(t, 'websocket', staging), await subscribe(t, 'websocket', hub)];
  const worker = await startWorker(t, { redis: redis.url, channel: 'staging' });
  await worker.run({ id: 'staged', train: 'Import' });
  await there.outcome('staged');
  assert.deepEqual(await delivered(other, [here]), [[]]);
});
