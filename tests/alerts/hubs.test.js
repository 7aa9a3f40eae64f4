// Alerts across several hubs, restarts and outages.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { event, idsOf, runsOf, typesOf, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startPostgres } from '../support/postgres.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { until } from '../support/until.js';
import {
  change,
  EVERY_SECOND,
  history,
  judged,
  judgedFor,
  manifest,
  PROMPT,
  raised,
  resolved,
  runEnding,
  scheduleOf,
} from './alerts.js';
import { startReceiver, webhookTable } from './receiver.js';

const postgres = await startPostgres({ after });
const passed = (time) => until('the time to pass', () => Date.now() > time);

/** A schedule whose only time this hour is so many seconds from now. */
function dueIn(seconds) {
  const time = new Date((Math.ceil(Date.now() / 1000) + seconds) * 1000);
  const schedule = `${time.getUTCSeconds()} ${time.getUTCMinutes()} * * * *`;
  return { time: time.getTime(), fields: { schedule, startGraceSeconds: 1 } };
}

describe('alerts', { concurrency: true }, () => {
  test('are raised and delivered once by two hubs, and go on when the first is killed', async (t) => {
    const [pager, redis] = await Promise.all([startReceiver(t), startRedis(t)]);
    const settings = { ...PROMPT, 'record.database': await postgres.newDatabase(), 'bus.redis': redis.url };
    const config = webhookTable({ url: pager.url });
    const first = await startHub(t, settings, { config });
    await judged(first);
    await pager.got(1);
    const second = await startHub(t, settings, { config });

    await first.publish(manifest('Tick', EVERY_SECOND), manifest('Slow', { timeoutSeconds: 1 }));
    await second.publish(event('Started', 'slow', { trainName: 'Slow' }));
    await redis.publishAll(runEnding('Failed', 'Bill'));
    await change(second, 'PUT', 'Muted', 'mute', { until: '1h' });
    await second.publish(runEnding('Failed', 'Muted'));
    const alerts = [];
    for (const [train, kind] of Object.entries({ Tick: 'Missed', Slow: 'Overdue', Bill: 'Failing' })) {
      alerts.push(await raised(second, train, kind));
      assert.equal((await raised(first, train, kind)).id, alerts.at(-1).id);
    }
    await pager.got(4);
    await until('the cursor to be stored', async () => (await second.read('/v1/webhooks')).webhooks[0].behind === 0);
    assert.equal(pager.tried.length, 4);

    await first.kill();
    await change(second, 'DELETE', 'Tick', 'schedule');
    await second.publish(runEnding('Completed', 'Bill'), event('Completed', 'slow', { trainName: 'Slow' }));
    for (const alert of alerts) await resolved(second, alert);
    const recorded = await second.recorded({ type: ['AlertRaised', 'AlertResolved'] });
    assert.deepEqual(typesOf(recorded), [...Array(4).fill('AlertRaised'), ...Array(3).fill('AlertResolved')]);
    await pager.got(7);
    assert.deepEqual(idsOf(pager.events()), idsOf(recorded));
  });

  test('are not the only events that two hubs deliver once and in order', async (t) => {
    const receiver = await startReceiver(t);
    const settings = { 'record.database': await postgres.newDatabase() };
    const config = webhookTable({ url: receiver.url, filter: 'type=Completed' });
    const hubs = [await startHub(t, settings, { config }), await startHub(t, settings, { config })];
    const ids = Array.from({ length: 20 }, (_, n) => `run-${n}`);
    for (const [n, id] of ids.entries()) await hubs[n % 2].publish(wholeRun(id));
    await receiver.got(ids.length);
    assert.deepEqual(runsOf(receiver.events()), ids);
  });

  test('are kept across kill -9 with their mutes, and a long outage gives one for a train', async (t) => {
    const hub = await startHub(t, PROMPT);
    await hub.publish(runEnding('Failed', 'Bill'));
    const before = await raised(hub, 'Bill', 'Failing');
    await change(hub, 'PUT', 'Muted', 'mute', { until: '1h' });
    await hub.publish(manifest('Tick', EVERY_SECOND), manifest('Muted', EVERY_SECOND), manifest('Old', EVERY_SECOND));
    await change(hub, 'DELETE', 'Old', 'schedule');
    await hub.kill();
    await passed(Date.now() + 4000);
    await hub.start();

    await raised(hub, 'Tick', 'Missed', 3);
    await judged(hub);
    assert.deepEqual(await history(hub, 'Tick'), ['AlertRaised Missed']);
    assert.deepEqual(await history(hub, 'Muted'), []);
    assert.equal((await scheduleOf(hub, 'Old')).retired, true);
    assert.deepEqual(await raised(hub, 'Bill', 'Failing'), before);
    assert.deepEqual(await history(hub, 'Bill'), ['AlertRaised Failing']);
  });

  describe('wait for late events after an outage', { concurrency: true }, () => {
    const settings = { ...PROMPT, 'alerts.catch_up': '4s' };

    /** Two trains fall due in the outage, and a run ends in it. Only one train really failed to start. */
    async function outage(hub, { begin, end, publish = (events) => hub.publish(events) }) {
      await judgedFor(hub, 1);
      const { time, fields } = dueIn(4);
      await hub.publish(
        manifest('Ran', fields),
        manifest('DidNotRun', fields),
        manifest('Slow', { timeoutSeconds: 5 }),
      );
      await hub.publish(event('Started', 'slow', { trainName: 'Slow' }));
      // A schedule counts from when a hub has read it.
      await judged(hub);
      await begin();
      await passed(time + 2500);
      await end();
      const timestamp = new Date(time).toISOString();
      const late = [...runEnding('Completed', 'Ran'), event('Completed', 'slow', { trainName: 'Slow' })];
      await until('the late events to be taken', () => publish(late.map((one) => ({ ...one, timestamp }))));
      await raised(hub, 'DidNotRun', 'Missed');
      await judged(hub);
      assert.deepEqual([await history(hub, 'Ran'), await history(hub, 'Slow')], [[], []]);
    }

    test('of the hub', async (t) => {
      const hub = await startHub(t, settings);
      await outage(hub, { begin: () => hub.kill(), end: () => hub.start() });
    });

    test('of the bus', async (t) => {
      const redis = await startRedis(t);
      const hub = await startHub(t, { ...settings, 'bus.redis': redis.url });
      const end = () => redis.start().then(() => hub.ready());
      await outage(hub, { begin: redis.stop, end, publish: (events) => redis.publishAll(events).then(() => true) });
    });

    test('of the database', async (t) => {
      const link = await startProxy(t, postgres.port);
      const database = (await postgres.newDatabase()).replace(`:${postgres.port}`, `:${link.port}`);
      const hub = await startHub(t, { ...settings, 'record.database': database });
      await outage(hub, { begin: link.cut, end: link.restore });
    });
  });
});
