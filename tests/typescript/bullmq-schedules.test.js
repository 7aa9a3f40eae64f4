// BullMQ's job schedulers and repeatable jobs, which the adapter declares.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { instrument } from '../../sdk/js/dist/bullmq.js';
import { Trackside } from '../../sdk/js/dist/node.js';
import { assertFields } from '../support/assertions.js';
import { uniqueName } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startRedis } from '../support/redis.js';
import { defer } from '../support/scope.js';
import { until } from '../support/until.js';
import { LIBRARIES, startQueue } from './bullmq-site.js';
import { startReporter } from './programs.js';

const [hub, redis] = [await startHub({ after }, { 'alerts.catch_up': '1s' }), await startRedis({ after })];
const connection = { host: '127.0.0.1', port: redis.port };
const [HOUR, WITHDRAWN] = [3_600_000, { schedule: undefined, watched: false }];

/** Waits until the hub has these fields for the train, and gives them all. */
const declared = (train, fields) =>
  until(`the schedule of ${train}`, async () => {
    const [found] = (await hub.read('/v1/schedules', { train })).schedules;
    assertFields(found, fields);
    return found;
  });

for (const [title, library] of Object.entries(LIBRARIES)) {
  describe(title, { concurrency: 4 }, () => {
    const site = { hub, redis, library };

    test('the hub expects each pattern when BullMQ would run it', async (t) => {
      const { queue } = await startQueue(t, site);
      const patterns = ['30 3 * * *', '15 0 9 13 * FRI', '0 9 */2 * 1', '0 0 L * *', '0 12 * * 7', '0 0 9 ? * 1#2', '0 6 * * 5L', '@weekly', '7/20 4 1 * *'];
      for (const pattern of patterns) {
        const train = uniqueName('cron');
        await queue.upsertJobScheduler(train, { pattern, tz: 'America/New_York' });
        const { nextRunAt } = await declared(train, { timeZone: 'America/New_York', watched: true });
        const { next } = await queue.getJobScheduler(train);
        // The test may run across a scheduled time, which leaves the two a step apart.
        if (Math.min(next, Date.parse(nextRunAt)) > Date.now() + 60_000) assert.equal(Date.parse(nextRunAt), next, pattern);
      }
    });

    test("a job's schedulers are one schedule, which shrinks as they are removed", async (t) => {
      const { queue, warnings } = await startQueue(t, site);
      const name = uniqueName('several');
      await queue.upsertJobScheduler('a', { pattern: '0 3 * * *' }, { name });
      await queue.upsertJobScheduler('b', { every: HOUR + 1 }, { name });
      await queue.upsertJobScheduler('later', { every: 1000, startDate: Date.now() + HOUR }, { name });
      await queue.upsertJobScheduler('ending', { every: 2000, endDate: Date.now() + 10_000 }, { name });
      await queue.upsertJobScheduler('once', { every: 3000, limit: 1 }, { name });
      const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
      await declared(name, { schedule: '0 3 * * *; @every 3601s', timeZone, watched: true });
      await queue.removeJobScheduler('a');
      await declared(name, { schedule: '@every 3601s', timeZone: undefined });
      await queue.obliterate();
      await declared(name, WITHDRAWN);
      assert.deepEqual(warnings, []);
    });

    test('a worker declares and withdraws what a program without the adapter has changed', async (t) => {
      const { bullmq, name, work } = await startQueue(t, site);
      const plain = new bullmq.Queue(name, { connection });
      defer(t, () => plain.close());
      await plain.upsertJobScheduler(name, { every: HOUR });
      const first = work(async () => {});
      await declared(name, { schedule: '@every 3600s' });
      await first.close();
      await plain.removeJobScheduler(name);
      work(async () => {});
      await declared(name, WITHDRAWN);
    });

    test('a scheduler whose worker has gone raises an alert, which a worker resolves', async (t) => {
      const { bullmq, name, work } = await startQueue(t, site);
      const [client, alerts] = [new Trackside({ url: hub.url }), []];
      defer(t, () => client.close());
      client.subscribe({ train: name, type: ['AlertRaised', 'AlertResolved'], after: 'start' }, { onEvent: (event) => alerts.push(event) });

      // As a deployment's script does it, which closes its queue at once.
      const { reporter } = startReporter(t, hub, { manifests: [{ trainName: name, description: 'Ticks' }] });
      const queue = instrument(new bullmq.Queue(name, { connection }), { reporter, schedules: [{ trainName: name, startGraceSeconds: 1 }] });
      await queue.upsertJobScheduler(name, { every: 1000 });
      await queue.close();
      await until('the alert', () => alerts.length);
      assert.deepEqual([alerts[0].eventType, alerts[0].alert.kind], ['AlertRaised', 'Missed']);
      const { manifests } = await hub.read('/v1/manifests');
      assertFields(manifests.find(({ trainName }) => trainName === name), { description: 'Ticks', startGraceSeconds: 1 });
      work(async () => {});
      await until('the recovery', () => alerts[1]?.eventType === 'AlertResolved');
    });
  });
}

test("BullMQ 5's repeatable jobs are declared, and one that is removed leaves no run queued", async (t) => {
  const { queue, reporter, name } = await startQueue(t, { hub, redis, library: 'bullmq5' });
  const repeat = { pattern: '0 3 * * *', tz: 'Asia/Tokyo' };
  await queue.add(name, {}, { repeat: { every: HOUR, limit: 1 } });
  await queue.add(name, {}, { repeat });
  await declared(name, { schedule: '0 3 * * *', timeZone: 'Asia/Tokyo', watched: true });
  await queue.removeRepeatable(name, repeat);
  await declared(name, WITHDRAWN);
  await reporter.flush();
  assert.deepEqual((await hub.read('/v1/runs', { train: name })).runs, []);
});

test('a manifest is declared at any time, and a mistake in it is named', async (t) => {
  const { reporter } = startReporter(t, hub);
  const fields = { schedule: '0 3 * * *', timeZone: 'Europe/Berlin', startGraceSeconds: 30, timeoutSeconds: 600 };
  reporter.declare({ trainName: 'Import', ...fields });
  await declared('Import', { ...fields, watched: true });
  for (const mistake of [{ tz: 'UTC' }, { timeoutSeconds: '1h' }, { schedule: 60 }]) {
    assert.throws(() => reporter.declare({ trainName: 'Import', ...mistake }), { message: new RegExp(Object.keys(mistake)[0]) });
  }
});
