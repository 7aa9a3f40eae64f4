// Workers that die or stand still. The run must end as the queue says that the job did.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { event, uniqueName } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { until } from '../support/until.js';
import { LEASE_SECONDS, LIBRARIES, startQueue } from './bullmq-site.js';

const [hub, redis] = [await startHub({ after }, { 'runs.lease': `${LEASE_SECONDS}s` }), await startRedis({ after })];
const SANDBOXED = join(import.meta.dirname, 'bullmq-jobs.js');
const HASTY = { lockDuration: 1500, stalledInterval: 300 };
const BEGUN = ['Queued 1', 'Started 1'];

for (const [title, library] of Object.entries(LIBRARIES)) {
  describe(title, { concurrency: 2 }, () => {
    const site = { hub, redis, library };

    test("a killed worker's job is retrying, and not failed, until another worker has it", async (t) => {
      const { queue, startWorker, work, hasCourse } = await startQueue(t, site);
      const job = await queue.add('Hang', { hangs: 1 });
      await hasCourse(job, 'Queued 1');
      const doomed = startWorker(HASTY);
      await hasCourse(job, ...BEGUN);
      await doomed.kill();
      const lost = [...BEGUN, 'Retrying 1 presumed'];
      assert.equal((await hasCourse(job, ...lost)).phase, 'Retrying');
      work(async () => 'again', HASTY);
      assert.equal((await hasCourse(job, ...lost, 'Started 2', 'Completed 2')).output, 'again');
    });

    test('a job that has stalled too often fails, with the reason that BullMQ gives', async (t) => {
      const { queue, startWorker, work, hasCourse, idOf } = await startQueue(t, site);
      const job = await queue.add('Hang', { hangs: 1 });
      await hasCourse(job, 'Queued 1');
      const doomed = startWorker(HASTY);
      await hasCourse(job, ...BEGUN);
      await doomed.kill();
      work(assert.fail, { ...HASTY, maxStalledCount: 0 });
      const { failureReason, presumed } = await hub.runInState(idOf(job), 'Failed');
      assert.deepEqual([/stalled more than/.test(failureReason), Boolean(presumed), await job.getState()], [true, false, 'failed']);
    });

    test('a job that blocks the event loop for longer than the lease is not presumed lost', async (t) => {
      const { queue, startWorker, hasCourse } = await startQueue(t, site);
      const job = await queue.add('Block', {});
      await hasCourse(job, 'Queued 1');
      const worker = startWorker({});
      await hasCourse(job, ...BEGUN);
      const silent = uniqueName('silent');
      await hub.publish(event('Started', silent, { leaseSeconds: LEASE_SECONDS + 1 }));
      await hub.runInState(silent, 'Failed');
      worker.process.stdin.write('x');
      await hasCourse(job, ...BEGUN, 'Completed 1');
    });

    test('a worker that was blocked until it lost its lock does not speak for the job', async (t) => {
      const { queue, startWorker, work, hasCourse } = await startQueue(t, site);
      const job = await queue.add('Block', {});
      await hasCourse(job, 'Queued 1');
      const blocked = startWorker(HASTY);
      await hasCourse(job, ...BEGUN);
      const other = work(() => Promise.reject(new Error('no')), HASTY);
      await hasCourse(job, ...BEGUN, 'Started 2', 'Failed 2');
      await other.close();
      blocked.process.stdin.write('x');
      // Its events are in order, so this job's outcome follows all that it said of the first.
      await hasCourse(await queue.add('Work', {}, { delay: 200 }), ...BEGUN, 'Completed 1');
      const { attempts } = await hasCourse(job, ...BEGUN, 'Started 2', 'Failed 2');
      assert.deepEqual(attempts.map(({ failureException }) => failureException).sort(), ['Error', 'Superseded']);
    });

    test('an outcome that died with its worker is sent by another, though BullMQ has removed the job', async (t) => {
      const { queue, name, startWorker, work, hasCourse, idOf } = await startQueue(t, site);
      const proxy = await startProxy(t, hub.port);
      const job = await queue.add('Block', {}, { removeOnComplete: true });
      await hasCourse(job, 'Queued 1');
      const doomed = startWorker({}, proxy);
      await hasCourse(job, ...BEGUN);
      proxy.cut();
      doomed.process.stdin.write('x');
      await doomed.printed(/completed/);
      await doomed.kill();
      work(assert.fail);
      const { attempt, output } = await hub.runInState(idOf(job), 'Completed');
      assert.deepEqual([attempt, output], [1, { start: 1 }]);
      await until('Redis to hold no outcome', async () => (await redis.command('EXISTS', `bull:${name}:trackside:outcomes`)) === '0');
    });

    test('a sandboxed job reports, is retried when its process is killed, and is killed when it ignores a cancellation', async (t) => {
      const { queue, work, hasCourse, pathOf } = await startQueue(t, site);
      const [dies, spins, plain] = await queue.addBulk(['Die', 'Spin', 'Work'].map((name) => ({ name, data: {}, opts: { attempts: 2 } })));
      work(SANDBOXED);
      await until('the job to spin', async () => (await hub.read(pathOf(spins))).progress);
      await hub.post(`${pathOf(spins)}/cancel`);
      await hasCourse(spins, ...BEGUN, 'Cancelled 1');
      await hasCourse(dies, ...BEGUN, 'Retrying 1', 'Started 2', 'Completed 2');
      assert.deepEqual((await hasCourse(plain, ...BEGUN, 'Completed 1')).progress, { done: 50, total: 100 });
      assert.equal((await hub.read(`${pathOf(plain)}/logs`)).logs[0].message, 'halfway');
    });
  });
}
