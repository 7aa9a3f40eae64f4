// When each kind of alert is raised and resolved. Each test has a train of its own on a shared hub.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertFields, assertProblem } from '../support/assertions.js';
import { wrongClock } from '../support/clock.js';
import { event, typesOf } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { until } from '../support/until.js';
import {
  change,
  EVERY_SECOND,
  history,
  judged,
  judgedFor,
  manifest,
  openAlerts,
  PROMPT,
  raised,
  resolved,
  runEnding,
  scheduleOf,
} from './alerts.js';

const config = `
[[alerts.trains]]
name = "ThreeInARow"
failures = 3
[[alerts.trains]]
name = "TwoInASpan"
failures = 2
span = "4s"
[[alerts.trains]]
name = "HalfOfThem"
span = "1h"
share = 0.5
`;
const hub = await startHub({ after }, PROMPT, { config });
const runs = (train, ...outcomes) => outcomes.flatMap((outcome) => runEnding(outcome, train));

async function assertQuiet(train, on = hub) {
  await judged(on);
  assert.deepEqual(await history(on, train), []);
}

describe('alerts', { concurrency: true }, () => {
  describe('Failing', { concurrency: true }, () => {
    test('is one alert for many runs, names them with their step, error and tags, and ends on a success', async () => {
      const failure = { failureJunction: 'Charge', failureException: 'Declined', failureReason: 'no funds' };
      const failed = (id, tenant) => runEnding('Failed', 'Bill', { id, tags: { tenant }, ...failure });
      await hub.publish(failed('bill-1', 'acme'));
      const first = await raised(hub, 'Bill', 'Failing');
      assertFields(first, { trainName: 'Bill', runs: ['bill-1'], tags: { tenant: ['acme'] }, count: 1, ...failure });
      assert.match(first.summary, /Charge.*Declined/);

      await hub.publish(failed('bill-2', 'globex'), failed('bill-3', 'acme'));
      const grown = await raised(hub, 'Bill', 'Failing', 3);
      assertFields(grown, { id: first.id, since: first.since, count: 3 });
      assert.deepEqual(grown.runs.toSorted(), ['bill-1', 'bill-2', 'bill-3']);
      assert.deepEqual(grown.tags.tenant.toSorted(), ['acme', 'globex']);

      await hub.publish(runs('Bill', 'Completed'));
      assertFields((await resolved(hub, first)).alert, { kind: 'Failing', count: 3 });
      assert.deepEqual(await openAlerts(hub, 'Bill'), []);
      assert.deepEqual(await history(hub, 'Bill'), ['AlertRaised Failing', 'AlertResolved Failing']);
    });

    test('stays small however many runs and customers it has', async () => {
      const tagsOf = (n) => Object.fromEntries(Array.from({ length: 32 }, (_, key) => [`k${key}`, `${n}`]));
      const failed = (_, n) => runEnding('Failed', 'Storm', { id: `storm-${n}`, tags: tagsOf(n) });
      await hub.publish(Array.from({ length: 100 }, failed).flat());
      const alert = await raised(hub, 'Storm', 'Failing', 100);
      assert.equal(alert.runs.length, 20);
      assert.ok(alert.runs.includes('storm-99'));
      assert.deepEqual(
        Object.values(alert.tags).map(({ length }) => length),
        Array(16).fill(20),
      );
      assert.deepEqual(await history(hub, 'Storm'), ['AlertRaised Failing']);
    });

    test('waits for a retry that is under way', async () => {
      const of = (type) => event(type, 'retried', { trainName: 'Retried' });
      await hub.publish(of('Started'), of('Retrying'), of('Started'));
      await assertQuiet('Retried');
      await hub.publish(of('Failed'));
      assertFields(await raised(hub, 'Retried', 'Failing'), { runs: ['retried'], count: 1 });
    });

    test('is neither raised nor resolved by a cancelled run', async () => {
      await hub.publish(runs('Stopped', 'Cancelled'));
      await assertQuiet('Stopped');
      await hub.publish(runs('Stopped', 'Failed'));
      await raised(hub, 'Stopped', 'Failing');
      await hub.publish(runs('Stopped', 'Cancelled'));
      await judged(hub);
      assert.deepEqual(await history(hub, 'Stopped'), ['AlertRaised Failing']);
    });

    test('is raised for a lost worker, and resolved if the worker was only cut off', async () => {
      await hub.publish(event('Started', 'silent', { trainName: 'Silent', leaseSeconds: 1, tags: { tenant: 'acme' } }));
      const alert = await raised(hub, 'Silent', 'Failing');
      assertFields(alert, { failureException: 'WorkerLost', tags: { tenant: ['acme'] } });
      await hub.publish(event('Waiting', 'silent', { trainName: 'Silent', reason: 'a person' }));
      await resolved(hub, alert);
    });

    test('counts a run once if it is presumed lost and then says that it failed', async () => {
      await hub.publish(event('Started', 'late', { trainName: 'Late', leaseSeconds: 1 }));
      await raised(hub, 'Late', 'Failing');
      await hub.publish(event('Failed', 'late', { trainName: 'Late', failureException: 'Declined' }));
      await judged(hub);
      assertFields((await openAlerts(hub, 'Late'))[0], { count: 1, runs: ['late'], failureException: 'Declined' });
    });

    test('can need several failures in a row', async () => {
      await hub.publish(runs('ThreeInARow', 'Failed', 'Failed', 'Completed', 'Failed', 'Failed'));
      await assertQuiet('ThreeInARow');
      await hub.publish(runs('ThreeInARow', 'Failed'));
      assert.equal((await raised(hub, 'ThreeInARow', 'Failing')).runs.length, 3);
    });

    test('can need a count in a span, whatever succeeds between', async () => {
      await hub.publish(runs('TwoInASpan', 'Failed'));
      await judgedFor(hub, 5);
      await hub.publish(runs('TwoInASpan', 'Failed'));
      await assertQuiet('TwoInASpan');
      await hub.publish(runs('TwoInASpan', 'Failed', 'Completed', 'Failed'));
      const alert = await raised(hub, 'TwoInASpan', 'Failing');
      await hub.publish(runs('TwoInASpan', 'Completed'));
      await resolved(hub, alert);
      assert.deepEqual(await history(hub, 'TwoInASpan'), ['AlertRaised Failing', 'AlertResolved Failing']);
    });

    test('can need a share of the runs in a span', async () => {
      await hub.publish(runs('HalfOfThem', 'Completed', 'Completed', 'Completed', 'Failed', 'Failed'));
      await assertQuiet('HalfOfThem');
      await hub.publish(runs('HalfOfThem', 'Failed'));
      const alert = await raised(hub, 'HalfOfThem', 'Failing');
      await hub.publish(runs('HalfOfThem', 'Completed'));
      await resolved(hub, alert);
    });

    test('pages twice at most for a train that flaps, and ends when the train has settled', async (t) => {
      const patient = await startHub(t, { ...PROMPT, 'alerts.settle': '1h' });
      for (let turn = 0; turn < 4; turn += 1) {
        for (const outcome of ['Failed', 'Completed']) {
          await patient.publish(runs('Flaky', outcome));
          await judged(patient);
        }
      }
      const kinds = ['AlertRaised Failing', 'AlertResolved Failing', 'AlertRaised Failing'];
      assert.deepEqual(await history(patient, 'Flaky'), kinds);
      const [alert] = await openAlerts(patient, 'Flaky');
      await patient.stop();
      await patient.start({ 'alerts.settle': '1s' });
      await resolved(patient, alert);
    });
  });

  describe('Overdue', { concurrency: true }, () => {
    test('names the late runs, leaves them running, and ends with the last of them', async () => {
      const of = (type, id, tenant) => event(type, id, { trainName: 'Slow', tags: tenant && { tenant } });
      await hub.publish(manifest('Slow', { timeoutSeconds: 1 }), of('Started', 'slow-1', 'acme'));
      const first = await raised(hub, 'Slow', 'Overdue');
      await hub.publish(of('Started', 'slow-2', 'globex'));
      const alert = await raised(hub, 'Slow', 'Overdue', 2);
      assert.equal(alert.id, first.id);
      assert.deepEqual(alert.runs.toSorted(), ['slow-1', 'slow-2']);
      assert.deepEqual(alert.tags.tenant.toSorted(), ['acme', 'globex']);

      const run = await hub.read('/v1/runs/slow-1');
      assert.equal(run.trainState, 'InProgress');
      assert.deepEqual(typesOf(await hub.recorded({ run: 'slow-1' })), ['Started']);
      const [page] = await hub.recorded({ type: 'AlertRaised', train: 'Slow' });
      assert.ok(Date.parse(page.timestamp) - Date.parse(run.startedAt) >= 1000, 'it was raised too soon');

      await hub.publish(of('Completed', 'slow-1'));
      await judged(hub);
      assert.deepEqual(await history(hub, 'Slow'), ['AlertRaised Overdue']);
      await hub.publish(of('Completed', 'slow-2'));
      await resolved(hub, alert);
    });

    test('counts a wait, but not the time in a queue or between attempts', async () => {
      const of = (type, id, fields) => event(type, id, { trainName: 'Patient', ...fields });
      await hub.publish(
        manifest('Patient', { timeoutSeconds: 1 }),
        runs('Patient', 'Completed'),
        of('Queued', 'queued'),
        [of('Started', 'backing-off'), of('Retrying', 'backing-off', { waitSeconds: 600 })],
        [of('Started', 'waiting'), of('Waiting', 'waiting', { reason: 'a person' })],
      );
      await judgedFor(hub, 2);
      assert.deepEqual((await raised(hub, 'Patient', 'Overdue')).runs, ['waiting']);
    });

    test('applies to a run that began before its manifest came', async () => {
      await hub.publish(event('Started', 'early', { trainName: 'Early' }));
      await judged(hub);
      await hub.publish(manifest('Early', { timeoutSeconds: 1 }));
      assert.deepEqual((await raised(hub, 'Early', 'Overdue')).runs, ['early']);
    });
  });

  describe('Missed', { concurrency: true }, () => {
    test('is one alert for many missed times, and ends at the next start', async () => {
      await hub.publish(manifest('Tick', EVERY_SECOND));
      const alert = await raised(hub, 'Tick', 'Missed', 2);
      assert.deepEqual(alert.runs, []);
      assert.deepEqual(await history(hub, 'Tick'), ['AlertRaised Missed']);
      const [page] = await hub.recorded({ type: 'AlertRaised', train: 'Tick' });
      assert.ok(Date.parse(page.timestamp) - Date.parse(alert.since) >= 0);
      await hub.publish(event('Started', 'tick', { trainName: 'Tick' }));
      await resolved(hub, alert);
    });

    test('is not raised within the grace, or for a time before the schedule was declared', async () => {
      await hub.publish(
        manifest('Graceful', { schedule: '* * * * * *' }),
        manifest('Yearly', { schedule: '0 0 29 2 *', startGraceSeconds: 1 }),
      );
      await judgedFor(hub, 3);
      for (const train of ['Graceful', 'Yearly']) assert.deepEqual(await history(hub, train), []);
    });

    test('is not met by a run that is only queued, nor put off by declaring the schedule again', async () => {
      const declared = () => manifest('Backlog', { schedule: '@every 2s', startGraceSeconds: 1 });
      let turn = 0;
      await until(
        'the alert',
        async () => {
          await hub.publish({ ...declared(), eventId: `backlog-${++turn}` });
          await hub.publish(event('Queued', `backlog-${turn}`, { trainName: 'Backlog' }));
          return (await openAlerts(hub, 'Backlog')).length > 0;
        },
        { everyMs: 400 },
      );
    });

    test('is not raised for the hour that a change of clocks skips or repeats', async (t) => {
      const offsetTo = (time) => `+${Math.round((Date.parse(time) - Date.now()) / 1000)}`;
      // In Berlin, 02:30 is skipped on the last Sunday of March, and comes twice in October.
      const clock = await wrongClock(t, offsetTo('2036-03-30T00:00Z'));
      const berlin = await startHub(t, { ...PROMPT, 'record.retention': '400d' }, { env: clock.env });
      const nightly = { schedule: '30 2 * * *', timeZone: 'Europe/Berlin' };
      const passTo = async (time) => {
        await judged(berlin);
        clock.jump(offsetTo(time));
        await judgedFor(berlin, 1);
      };
      await berlin.publish(manifest('Spring', nightly));
      await passTo('2036-03-30T12:00Z');
      await assertQuiet('Spring', berlin);
      await passTo('2036-03-31T00:32Z');
      await raised(berlin, 'Spring', 'Missed');

      await passTo('2036-10-26T00:00Z');
      await berlin.publish(manifest('Autumn', nightly), manifest('Forgotten', nightly));
      await passTo('2036-10-26T00:30:05Z');
      await berlin.publish(runs('Autumn', 'Completed'));
      await passTo('2036-10-26T12:00Z');
      await raised(berlin, 'Forgotten', 'Missed');
      await assertQuiet('Autumn', berlin);
    });
  });

  describe('a schedule', { concurrency: true }, () => {
    test('is listed with its next time, in its zone', async () => {
      const fields = { schedule: '0 3 * * *', timeZone: 'Asia/Kolkata', startGraceSeconds: 90, timeoutSeconds: 600 };
      await hub.publish(manifest('Nightly', fields));
      const listed = await scheduleOf(hub, 'Nightly');
      assertFields(listed, { ...fields, watched: true, problem: undefined });
      assert.match(listed.nextRunAt, /T21:30:00/);
    });

    test('may have any of the forms in the manual', async () => {
      const forms = {
        '@daily': /T00:00:00/,
        '15 30 4 * * *': /T04:30:15/,
        '0 6 L feb *': /-02-2[89]T06:00/,
        '0 6 * jan mon#1': /-01-0[1-7]T06:00/,
        '0 6 13 * +fri': /-13T06:00/,
        '0 6 * * *; 0 18 * * *': /T(06|18):00/,
      };
      await hub.publish(Object.keys(forms).map((schedule) => manifest(`Form ${schedule}`, { schedule })));
      for (const [schedule, time] of Object.entries(forms)) {
        assert.match(`${(await scheduleOf(hub, `Form ${schedule}`)).nextRunAt}`, time, schedule);
      }
    });

    test('that cannot be read is taken in a manifest, and shown as not watched', async () => {
      await hub.publish(
        manifest('Prose', { schedule: 'every other Tuesday', startGraceSeconds: 1 }),
        manifest('Martian', { ...EVERY_SECOND, timeZone: 'Mars/Olympus' }),
        manifest('Never', { schedule: '0 0 31 2 *' }),
      );
      await judgedFor(hub, 3);
      for (const [train, problem] of Object.entries({ Prose: /\w/, Martian: /Mars\/Olympus/, Never: /\w/ })) {
        const listed = await scheduleOf(hub, train);
        assertFields(listed, { watched: false, nextRunAt: undefined });
        assert.match(listed.problem, problem);
        assert.deepEqual(await history(hub, train), []);
      }
    });

    test('list is read page by page', async (t) => {
      const own = await startHub(t);
      const trains = ['A', 'B', 'C', 'D', 'E'];
      await own.publish(trains.map((train) => manifest(train, { schedule: '@daily' })));
      const pages = [];
      for (let page = {}; pages.length === 0 || page.next; pages.push(page.schedules)) {
        page = await own.read('/v1/schedules', { limit: 2, after: page.next });
      }
      assert.equal(pages[0].length, 2);
      assert.deepEqual(
        pages.flat().map(({ trainName }) => trainName),
        trains,
      );
    });
  });

  describe('an operator', { concurrency: true }, () => {
    test('mutes a train, and hears of what still holds when the mute is lifted', async () => {
      const train = 'Muted/ train';
      await change(hub, 'PUT', train, 'mute', { until: '2h' });
      const left = Date.parse((await scheduleOf(hub, train)).mutedUntil) - Date.now();
      assert.equal(Math.round(left / 600_000), 12);
      await hub.publish(runs(train, 'Failed', 'Completed', 'Failed'));
      await assertQuiet(train);
      await change(hub, 'DELETE', train, 'mute');
      await raised(hub, train, 'Failing');
      assert.deepEqual(await history(hub, train), ['AlertRaised Failing']);
    });

    test('mutes a train until a time, which then passes', async () => {
      const time = Date.now() + 4000;
      await change(hub, 'PUT', 'Snoozed', 'mute', { until: new Date(time).toISOString() });
      await hub.publish(manifest('Snoozed', EVERY_SECOND));
      await raised(hub, 'Snoozed', 'Missed');
      const [page] = await hub.recorded({ type: 'AlertRaised', train: 'Snoozed' });
      assert.ok(Date.parse(page.timestamp) >= time);
    });

    test('hears of the recovery of a train that was muted after its alert', async () => {
      await hub.publish(runs('Known', 'Failed'));
      const alert = await raised(hub, 'Known', 'Failing');
      await change(hub, 'PUT', 'Known', 'mute', { until: '2h' });
      await hub.publish(runs('Known', 'Completed'));
      await resolved(hub, alert);
    });

    test('retires a schedule until it is restored or another is declared', async () => {
      await hub.publish(manifest('Old', EVERY_SECOND));
      const alert = await raised(hub, 'Old', 'Missed');
      await change(hub, 'DELETE', 'Old', 'schedule');
      await resolved(hub, alert);
      await hub.publish(manifest('Old', { ...EVERY_SECOND, description: 'from a worker that was left running' }));
      await judgedFor(hub, 3);
      assertFields(await scheduleOf(hub, 'Old'), { retired: true, watched: false });
      assert.deepEqual(await openAlerts(hub, 'Old'), []);

      await change(hub, 'PUT', 'Old', 'schedule');
      await raised(hub, 'Old', 'Missed');
      await change(hub, 'DELETE', 'Old', 'schedule');
      await hub.publish(manifest('Old', { schedule: '@daily' }));
      await until('the new schedule to be watched', async () => (await scheduleOf(hub, 'Old')).watched);
    });

    test('is told what is wrong with a request', async () => {
      const mute = (body) => hub.request('PUT', '/v1/trains/Any/mute', { body });
      assertProblem(await mute({}), 400, /until/);
      assertProblem(await mute({ until: 'soon' }), 400, /until|soon/);
      assertProblem(await hub.request('DELETE', '/v1/trains/Unheard/schedule'), 404, /schedule/);
    });
  });
});
