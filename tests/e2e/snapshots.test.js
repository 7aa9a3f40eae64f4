import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { event, runsOf, step, typesOf, uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { delivered } from '../support/markers.js';
import { startRedis } from '../support/redis.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';

const hub = await startHub({ after });

for (const protocol of PROTOCOLS) {
  describe(`a late subscriber over ${protocol}`, () => {
    test('gets the outcome alone of a run that has ended', async (t) => {
      const [id, next] = [uniqueName('run'), uniqueName('next')];
      await hub.publish(event('Started', id), step('JunctionStarted', id, 0), event('Completed', id, { output: 7 }));
      const subscriber = await subscribe(t, protocol, hub, { run: [id, next] });
      await hub.publish(event('Completed', next));
      await subscriber.outcome(next);
      assert.deepEqual(runsOf(subscriber.events), [id, next]);
      assertFields(subscriber.events[0], { eventType: 'Completed', output: 7, snapshot: true, cursor: undefined });
    });

    test('gets the start, steps and latest progress of an open run, and then its live events', async (t) => {
      const id = uniqueName('run');
      await hub.publish(event('Started', id), step('JunctionStarted', id, 0));
      for (const done of [1, 2, 3]) await hub.publish(event('Progress', id, { progress: { done, total: 3 } }));
      const subscriber = await subscribe(t, protocol, hub, { run: id });
      await subscriber.event({ eventType: 'Progress' });
      await hub.publish(event('Completed', id));
      await subscriber.outcome(id);
      assert.deepEqual(
        subscriber.events.map(({ eventType, snapshot }) => [eventType, snapshot]),
        [
          ['Started', true],
          ['JunctionStarted', true],
          ['Progress', true],
          ['Completed', undefined],
        ],
      );
      assert.equal(subscriber.events[2].progress.done, 3);
    });

    test('gets the current attempt of a run that was retried', async (t) => {
      const id = uniqueName('run');
      await hub.publish(event('Started', id), event('Failed', id), event('Started', id));
      const subscriber = await subscribe(t, protocol, hub, { run: id });
      await subscriber.event({ eventType: 'Started' });
      await hub.publish(event('Completed', id));
      assertFields(await subscriber.outcome(id), { eventType: 'Completed', attempt: 2 });
      assert.deepEqual(typesOf(subscriber.events), ['Started', 'Completed']);
    });

    test('gets each open run that matches with `snapshot=true`, and no ended one', async (t) => {
      const trainName = uniqueName('Train');
      const open = [uniqueName('a'), uniqueName('b')];
      await hub.publish(
        open.map((id) => event('Started', id, { trainName })),
        wholeRun(uniqueName('ended'), { trainName }),
        event('Started', uniqueName('other-train')),
      );
      const subscriber = await subscribe(t, protocol, hub, { train: trainName, snapshot: true });
      const [events] = await delivered(hub, [subscriber], { trainName });
      assert.deepEqual(runsOf(events).sort(), open);
      assert.ok(events.every(({ snapshot }) => snapshot));
    });

    test('has its other filters applied to the snapshot', async (t) => {
      const [open, ended] = [uniqueName('open'), uniqueName('ended')];
      await hub.publish(event('Started', open), wholeRun(ended, { output: 'large' }));
      const subscriber = await subscribe(t, protocol, hub, { run: [open, ended], type: 'Completed', output: false });
      await hub.publish(event('Completed', open));
      await subscriber.outcome(open);
      assert.deepEqual(typesOf(subscriber.events), ['Completed', 'Completed']);
      assert.equal(subscriber.eventsOf(ended)[0].output, undefined);
    });

    test('does not get an outcome again when its publisher resends it', async (t) => {
      const [id, next] = [uniqueName('run'), uniqueName('next')];
      const sent = wholeRun(id);
      await hub.publish(sent);
      const subscriber = await subscribe(t, protocol, hub, { run: [id, next] });
      await hub.publish(sent, event('Completed', next));
      await subscriber.outcome(next);
      assert.deepEqual(runsOf(subscriber.events), [id, next]);
    });
  });
}

test('progress that comes late does not replace newer progress', async (t) => {
  const id = uniqueName('run');
  const progress = (done) => event('Progress', id, { progress: { done }, timestamp: `2026-03-01T09:30:0${done}Z` });
  const subscriber = await subscribe(t, 'websocket', hub, { train: 'Import' });
  await hub.publish(progress(9), progress(3));
  const [events] = await delivered(hub, [subscriber]);
  assert.deepEqual(
    events.map((it) => it.progress.done),
    [9],
  );
  assert.equal((await hub.read(`/v1/runs/${id}`)).progress.done, 9);
});

const RERUNS = {
  'whose start is filtered out': wholeRun('nightly', { output: 2 }),
  'whose start is lost': [event('Completed', 'nightly', { metadataId: 77, output: 2 })],
};
for (const [which, rerun] of Object.entries(RERUNS)) {
  test(`a watcher of outcomes gets that of a rerun ${which}, from a hub that had forgotten the run`, async (t) => {
    const redis = await startRedis(t);
    const hub = await startHub(t, { 'bus.redis': redis.url });
    await hub.publish(wholeRun('nightly', { output: 1 }));
    await hub.stop();
    await hub.start();
    const subscriber = await subscribe(t, 'websocket', hub, { run: 'nightly', type: 'Completed' });
    await subscriber.event({ output: 1 });
    for (const sent of rerun) await redis.publish(sent);
    await subscriber.event({ output: 2 });
  });
}
