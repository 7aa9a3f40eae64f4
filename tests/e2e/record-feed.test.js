import assert from 'node:assert/strict';
import { cpSync, rmSync } from 'node:fs';
import { after, describe, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { event, idsOf, runsOf, uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { delivered } from '../support/markers.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';

const hub = await startHub({ after });
const stranger = await startHub({ after });

const kindsOf = (frames) => frames.map((frame) => frame.eventType ?? frame.type);
const runs = (count, trainName) =>
  Array.from({ length: count }, () => wholeRun(uniqueName('run'), { trainName })).flat();

for (const protocol of PROTOCOLS) {
  describe(`the record feed over ${protocol}`, () => {
    test('`after=start` replays the record and joins new events with no hole and no repeat', async (t) => {
      const train = uniqueName('Train');
      const sent = runs(600, train);
      await hub.publish(sent);
      const subscribing = subscribe(t, protocol, hub, { after: 'start', train });
      for (let batch = 0; batch < 20; batch++) {
        const more = runs(5, train);
        sent.push(...more);
        await hub.publish(more);
      }
      const subscriber = await subscribing;
      const [events] = await delivered(hub, [subscriber], { trainName: train });
      assert.deepEqual(kindsOf(subscriber.frames.slice(0, 2)), ['subscribed', 'cursor']);
      assert.deepEqual(idsOf(events), idsOf(sent));
      assert.equal(new Set(events.map(({ cursor }) => cursor)).size, sent.length);
    });

    test('`after=now` gives a cursor before any event, and it resumes from that moment', async (t) => {
      await hub.publish(runs(1, 'Earlier'));
      const first = await subscribe(t, protocol, hub, { after: 'now' });
      const { cursor } = await first.notice('cursor');
      await first.close();
      const missed = runs(2, 'Import');
      await hub.publish(missed);
      const [events] = await delivered(hub, [await subscribe(t, protocol, hub, { after: cursor })]);
      assert.deepEqual(idsOf(events), idsOf(missed));
    });

    test("an event's cursor resumes just after it, with no snapshot", async (t) => {
      const id = uniqueName('run');
      const first = await subscribe(t, protocol, hub, { after: 'now', run: id });
      await first.notice('cursor');
      await hub.publish(event('Started', id), event('Retrying', id));
      const { cursor } = await first.event({ eventType: 'Started' });
      const second = await subscribe(t, protocol, hub, { after: cursor, run: id });
      await hub.publish(event('Cancelled', id));
      await second.outcome(id);
      assert.deepEqual(kindsOf(second.events), ['Retrying', 'Cancelled']);
    });

    test('`after=now` with `run` sends the state before the cursor', async (t) => {
      const id = uniqueName('run');
      await hub.publish(event('Started', id));
      const subscriber = await subscribe(t, protocol, hub, { after: 'now', run: id });
      await subscriber.notice('cursor');
      assert.deepEqual(kindsOf(subscriber.frames).slice(0, 3), ['subscribed', 'Started', 'cursor']);
    });

    test("another record's cursor gets `reset`, the open runs, and the feed from now", async (t) => {
      const train = uniqueName('Train');
      const { cursor } = await stranger.publish(runs(1, train));
      const open = uniqueName('open');
      await hub.publish(runs(1, train), event('Started', open, { trainName: train }));
      const subscriber = await subscribe(t, protocol, hub, { after: cursor, train });
      await subscriber.notice('cursor');
      assert.deepEqual(kindsOf(subscriber.frames).slice(0, 4), ['subscribed', 'reset', 'Started', 'cursor']);
      await hub.publish(event('Completed', open, { trainName: train }));
      assert.ok((await subscriber.outcome(open)).cursor);
      assert.deepEqual(runsOf(subscriber.events), [open, open]);
    });
  });
}

test('the cursor moves on for a subscriber whose filter matches nothing', async (t) => {
  const pinging = await startHub(t, { 'limits.ping': '500ms' });
  const query = { after: 'now', train: 'Rare' };
  const subscribers = await Promise.all(PROTOCOLS.map((protocol) => subscribe(t, protocol, pinging, query)));
  const { cursor } = await pinging.publish(runs(3, 'Common'));
  for (const subscriber of subscribers) {
    await subscriber.until('the newest cursor', () => subscriber.cursor === cursor);
    assert.deepEqual(subscriber.events, []);
  }
});

test('GET /v1/events pages through the record, filters, and refuses a foreign cursor', async () => {
  const train = uniqueName('Train');
  const { cursor } = await hub.publish(runs(1, train));
  const sent = runs(3, train);
  await hub.publish(sent, runs(1, 'Other'));
  const first = await hub.read('/v1/events', { after: cursor, limit: 4 });
  const second = await hub.read('/v1/events', { after: first.cursor, train });
  assert.equal(first.events.length, 4);
  assert.deepEqual(idsOf([...first.events, ...second.events]), idsOf(sent));
  assert.deepEqual((await hub.read('/v1/events', { after: second.cursor })).events, []);
  assertProblem(await stranger.get(`/v1/events?after=${cursor}`), 410, /cursor/);
});

test('a cursor from after the backup is not taken for a place in the restored record', async (t) => {
  const restored = await startHub(t);
  const backup = `${restored.dataDir}.backup`;
  const before = await restored.publish(runs(1, 'Import'));
  await restored.stop();
  cpSync(restored.dataDir, backup, { recursive: true });
  await restored.start();
  const lost = await restored.publish(runs(1, 'Import'));
  await restored.stop();
  rmSync(restored.dataDir, { recursive: true });
  cpSync(backup, restored.dataDir, { recursive: true });
  await restored.start();

  assertProblem(await restored.get(`/v1/events?after=${lost.cursor}`), 410, /cursor/);
  const since = runs(3, 'Import');
  await restored.publish(since);
  assertProblem(await restored.get(`/v1/events?after=${lost.cursor}`), 410, /cursor/);
  assert.deepEqual(idsOf(await restored.recorded({ after: before.cursor })), idsOf(since));
});
