import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { event, idsOf, runsOf, step, typesOf, uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { delivered } from '../support/markers.js';
import { PROTOCOLS, connect, subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';

const hub = await startHub({ after });

for (const protocol of PROTOCOLS) {
  describe(`the live feed over ${protocol}`, () => {
    test('starts with `subscribed`, then brings every event once and in order', async (t) => {
      await hub.publish(wholeRun(uniqueName('earlier')));
      const subscriber = await subscribe(t, protocol, hub);
      const sent = Array.from({ length: 50 }, () => uniqueName('run')).flatMap((id) => [
        event('Started', id),
        step('JunctionStarted', id, 0),
        step('JunctionCompleted', id, 0),
        event('Completed', id),
      ]);
      await hub.publish(sent);
      const [events] = await delivered(hub, [subscriber]);
      assert.equal(subscriber.frames[0].type, 'subscribed');
      assert.deepEqual(idsOf(events), idsOf(sent));
      assert.equal(subscriber.notices.length, 1);
    });

    test('an event keeps what its publisher gave, and the hub fills in the rest', async (t) => {
      const subscriber = await subscribe(t, protocol, hub);
      const id = uniqueName('größe "7"');
      const tags = { tenant: 'acme' };
      const output = { rows: [1, null, 'naïve 🚂\n\u001e'], nested: { ok: true } };
      const progress = { done: 3, total: 10, message: 'rows' };
      await hub.publish(event('Started', id, { seq: 1, tags, parentId: 'nightly', input: { secret: 1 } }));
      await hub.publish(event('Progress', id, { progress }));
      assertFields(await subscriber.event({ eventType: 'Progress' }), { progress, tags, trainState: 'InProgress' });
      await hub.publish(event('Completed', id, { seq: 2, output }));

      const outcome = await subscriber.outcome(id);
      const [start] = subscriber.events;
      assertFields(start, { seq: 1, trainName: 'Import', attempt: 1, parentId: 'nightly', input: undefined });
      assertFields(outcome, { seq: 2, trainState: 'Completed', tags, output, metadataId: start.metadataId });
      assert.ok(Number.isSafeInteger(outcome.metadataId));
      assert.ok(Date.parse(outcome.timestamp) >= Date.parse(start.timestamp));
    });

    test('a failure names its junction, its type and its reason', async (t) => {
      const subscriber = await subscribe(t, protocol, hub);
      const id = uniqueName('run');
      const failure = { failureJunction: 'load', failureException: 'IoError', failureReason: 'disk full' };
      await hub.publish(event('Failed', id, failure));
      assertFields(await subscriber.outcome(id), { trainState: 'Failed', presumed: undefined, ...failure });
    });

    test('repeats of a filter are alternatives, and different filters must all match', async (t) => {
      const subscriber = await subscribe(t, protocol, hub, {
        train: ['Import', 'Export'],
        type: ['Completed', 'Failed'],
        tag: ['tenant:a', 'url:http://b'],
      });
      const [a, b, both] = [uniqueName('a'), uniqueName('b'), uniqueName('both')];
      await hub.publish(
        wholeRun(a, { tags: { tenant: 'a' } }),
        wholeRun(uniqueName('other-train'), { trainName: 'ImportOrders', tags: { tenant: 'a' } }),
        wholeRun(uniqueName('other-tag'), { tags: { tenant: 'ab' } }),
        wholeRun(uniqueName('no-tag')),
        event('Failed', b, { trainName: 'Export', tags: { url: 'http://b' } }),
        wholeRun(both, { tags: { tenant: 'a', url: 'http://b' } }),
      );
      const [events] = await delivered(hub, [subscriber], { tags: { tenant: 'a' } });
      assert.deepEqual(runsOf(events), [a, b, both]);
    });

    test('`run` brings the named runs alone', async (t) => {
      const [a, b] = [uniqueName('a'), uniqueName('b')];
      const subscriber = await subscribe(t, protocol, hub, { run: [a, b] });
      await hub.publish(wholeRun(a), wholeRun(`${a}-2`), wholeRun(b));
      await subscriber.outcome(b);
      assert.deepEqual(runsOf(subscriber.events), [a, a, b, b]);
    });

    test('a tag given at the start matches the events that follow', async (t) => {
      const id = uniqueName('run');
      await hub.publish(event('Started', id, { tags: { order: id } }));
      const subscriber = await subscribe(t, protocol, hub, { tag: `order:${id}` });
      await hub.publish(event('Completed', id));
      assert.deepEqual((await subscriber.outcome(id)).tags, { order: id });
    });

    test('`output=false` leaves outputs out for that subscriber only', async (t) => {
      const without = await subscribe(t, protocol, hub, { output: false });
      const whole = await subscribe(t, protocol, hub);
      const id = uniqueName('run');
      await hub.publish(wholeRun(id, { output: 42 }));
      assert.equal((await without.outcome(id)).output, undefined);
      assert.equal((await whole.outcome(id)).output, 42);
    });

    test('an output over the limit is replaced, and its outcome still comes', async (t) => {
      const subscriber = await subscribe(t, protocol, hub);
      const [fits, over] = [uniqueName('fits'), uniqueName('over')];
      await hub.publish(
        event('Completed', fits, { output: 'x'.repeat(1_000_000) }),
        event('Completed', over, { output: 'x'.repeat(1_100_000) }),
      );
      assert.equal((await subscriber.outcome(fits)).output.length, 1_000_000);
      assert.deepEqual((await subscriber.outcome(over)).output, { _truncated: true, _maxBytes: 1_048_576 });
    });

    test('an event that is sent again comes once', async (t) => {
      const subscriber = await subscribe(t, protocol, hub);
      const id = uniqueName('run');
      const sent = [event('Started', id), step('JunctionStarted', id, 0), event('Completed', id)];
      await hub.publish(sent, sent);
      await hub.publish(sent);
      const [events] = await delivered(hub, [subscriber]);
      assert.deepEqual(idsOf(events), idsOf(sent));
    });

    test('late events never put an ended run back to running', async (t) => {
      const subscriber = await subscribe(t, protocol, hub);
      const id = uniqueName('run');
      const at = (second) => ({ timestamp: `2026-03-01T09:30:0${second}Z` });
      await hub.publish(event('Completed', id, at(3)));
      await hub.publish(event('Started', id, at(1)), step('JunctionCompleted', id, 0, at(2)));
      await hub.publish(event('Failed', id, at(4)));
      const [events] = await delivered(hub, [subscriber]);
      assert.deepEqual(typesOf(events), ['Completed', 'JunctionCompleted']);
      assert.equal(events[1].trainState, 'Completed');
    });

    test('heartbeats, log lines and manifests reach no subscriber', async (t) => {
      const subscriber = await subscribe(t, protocol, hub);
      const id = uniqueName('run');
      await hub.publish(
        event('Started', id),
        { eventType: 'Heartbeat', runs: [id] },
        { eventType: 'Log', externalId: id, level: 'info', message: 'private' },
        { eventType: 'Manifest', trainName: 'Import', manifest: {} },
      );
      const [events] = await delivered(hub, [subscriber]);
      assert.deepEqual(typesOf(events), ['Started']);
    });

    test('a filter that cannot be read is refused', async (t) => {
      for (const query of [{ tag: 'no-colon' }, { type: 'Finished' }, { after: 'yesterday' }]) {
        const subscriber = connect(t, protocol, hub, query);
        await subscriber.ended();
        assert.ok(!subscriber.notices.some(({ type }) => type === 'subscribed'), JSON.stringify(query));
      }
    });

    test('a subscriber that leaves is forgotten', async (t) => {
      const counted = async () => [await hub.metric('connections', { protocol }), await hub.metric('subscriptions')];
      const counts = (count) => until(`${count} subscribers`, async () => (await counted()).every((n) => n === count));
      await counts(0);
      const subscriber = await subscribe(t, protocol, hub);
      assert.deepEqual(await counted(), [1, 1]);
      await subscriber.close();
      await counts(0);
    });
  });
}
