// The courses that BullMQ gives its jobs, as the hub comes to know them.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, describe, test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { instrument } from '../../sdk/js/dist/bullmq.js';
import { currentRun } from '../../sdk/js/dist/node.js';
import { startHub } from '../support/hub.js';
import { freePort } from '../support/ports.js';
import { startRedis } from '../support/redis.js';
import { until } from '../support/until.js';
import processJob from './bullmq-jobs.js';
import { LIBRARIES, startQueue } from './bullmq-site.js';

const [hub, redis] = [await startHub({ after }), await startRedis({ after })];
const BEGUN = ['Queued 1', 'Started 1'];

for (const [title, library] of Object.entries(LIBRARIES)) {
  describe(title, { concurrency: 4 }, () => {
    const site = { hub, redis, library };

    test('a job is one run, with its tags, input, progress, log and result', async (t) => {
      const { queue, work, hasCourse, pathOf, warnings } = await startQueue(t, site);
      const job = await queue.add('Work', { tenant: 'globex' });
      assert.equal((await hasCourse(job, 'Queued 1')).phase, 'Queued');
      work(processJob);
      const { trainName, tags, input, progress, output } = await hasCourse(job, ...BEGUN, 'Completed 1');
      assert.deepEqual([trainName, tags, input], ['Work', { tenant: 'globex' }, { tenant: 'globex' }]);
      assert.deepEqual([progress, output, warnings], [{ done: 50, total: 100 }, { start: 1 }, []]);
      assert.deepEqual((await hub.read(`${pathOf(job)}/logs`)).logs.map(({ message }) => message), ['halfway']);
      assert.deepEqual([(await queue.getJob(job.id)).progress, (await queue.getJobLogs(job.id)).logs], [50, ['halfway']]);
    });

    test('a failure is an outcome only when BullMQ will try no more, and a retry by hand reopens the run', async (t) => {
      const { bullmq, queue, work, hasCourse } = await startQueue(t, site);
      const [mends, fails, hopeless] = await queue.addBulk([
        { name: 'Work', data: { failures: 1 }, opts: { attempts: 2, backoff: 50 } },
        { name: 'Work', data: { failures: 2 }, opts: { attempts: 2 } },
        { name: 'Hopeless', data: {}, opts: { attempts: 5 } },
      ]);
      await hasCourse(hopeless, 'Queued 1');
      work((job) => (job.name === 'Work' ? processJob(job) : Promise.reject(new bullmq.UnrecoverableError('no'))));
      const retried = [...BEGUN, 'Retrying 1', 'Started 2'];
      await hasCourse(mends, ...retried, 'Completed 2');
      await hasCourse(hopeless, ...BEGUN, 'Failed 1');
      const { failureException, failureReason } = await hasCourse(fails, ...retried, 'Failed 2');
      assert.deepEqual([failureException, failureReason.includes('not yet')], ['RangeError', true]);
      await fails.retry();
      await hasCourse(fails, ...retried, 'Failed 2', 'Started 3', 'Completed 3');
    });

    test('a job that is removed before its end is cancelled, and one that has ended stays as it was', async (t) => {
      const { queue, work, hasCourse, reporter } = await startQueue(t, site);
      const [byId, byJob] = [await queue.add('Work', {}), await queue.add('Work', {}, { delay: 60_000 })];
      await queue.remove(byId.id);
      await (await queue.getJob(byJob.id)).remove();
      for (const job of [byId, byJob]) await hasCourse(job, 'Queued 1', 'Cancelled 1');

      const [done, busy] = [await queue.add('Work', {}), await queue.add('Hang', {})];
      work((job) => (job.name === 'Work' ? 1 : new Promise(() => {})));
      await hasCourse(busy, ...BEGUN);
      await done.remove();
      assert.equal(await queue.remove(busy.id), 0);
      await reporter.flush();
      await hasCourse(done, ...BEGUN, 'Completed 1');
      await hasCourse(busy, ...BEGUN);
    });

    test('the jobs that a drain, a clean or an obliteration takes are cancelled', async (t) => {
      const { queue, hasCourse, reporter } = await startQueue(t, site);
      const later = { delay: 60_000 };
      const [first, urgent, delayed] = await queue.addBulk([{}, { priority: 1 }, later].map((opts) => ({ name: 'Work', data: {}, opts })));
      await queue.drain();
      await reporter.flush();
      for (const job of [first, urgent]) await hasCourse(job, 'Queued 1', 'Cancelled 1');
      await hasCourse(delayed, 'Queued 1');
      assert.deepEqual(await queue.clean(0, 0, 'delayed'), [delayed.id]);
      await hasCourse(delayed, 'Queued 1', 'Cancelled 1');
      await queue.pause();
      const paused = await queue.add('Work', {});
      await queue.obliterate();
      await hasCourse(paused, 'Queued 1', 'Cancelled 1');
    });

    test('a duplicate that BullMQ ignores reopens nothing, and an id that is used again is another attempt', async (t) => {
      const { queue, work, hasCourse, reporter } = await startQueue(t, site);
      const job = await queue.add('Work', {}, { jobId: 'once' });
      const worker = work(processJob);
      await hasCourse(job, ...BEGUN, 'Completed 1');
      await worker.close();
      await queue.add('Work', {}, { jobId: 'once' });
      await reporter.flush();
      await hasCourse(job, ...BEGUN, 'Completed 1');

      await job.remove();
      await queue.add('Work', { failures: 1 }, { jobId: 'once' });
      work(processJob);
      await hasCourse(job, ...BEGUN, 'Completed 1', 'Queued 2', 'Started 2', 'Failed 2');
    });

    test("a flow's parent waits for its children, fails with one that says so, and takes them when removed", async (t) => {
      const { name: queueName, flows, work, hasCourse, idOf } = await startQueue(t, site);
      const producer = flows();
      const add = (data, opts) => producer.add({ name: 'Work', queueName, data: {}, children: [{ name: 'Work', queueName, data, opts }] });
      const [good, bad, removed] = [await add({}), await add({ failures: 1 }, { failParentOnFailure: true }), await add({})];
      const waiting = ['Queued 1', 'Waiting 1'];
      const { phase, waitReason } = await hasCourse(good.job, ...waiting);
      assert.deepEqual([phase, waitReason], ['Waiting', 'children']);
      await removed.job.remove();
      await hasCourse(removed.job, ...waiting, 'Cancelled 1');
      await hasCourse(removed.children[0].job, 'Queued 1', 'Cancelled 1');

      work(processJob);
      assert.equal((await hasCourse(good.children[0].job, ...BEGUN, 'Completed 1')).parentId, idOf(good.job));
      await hasCourse(good.job, ...waiting, 'Started 1', 'Completed 1');
      assert.match((await hasCourse(bad.job, ...waiting, 'Started 1', 'Failed 1')).failureReason, /child .* failed/);
    });

    test('a job that waits for a timer and for children is one attempt, with the steps of each turn', async (t) => {
      const { bullmq, queue, work, hasCourse, pathOf } = await startQueue(t, site);
      const job = await queue.add('Turns', {});
      work(async (job, token) => {
        if (job.name === 'Part') return 'part';
        await currentRun().step(`Turn ${job.attemptsStarted}`, () => {});
        if (job.attemptsStarted === 1) {
          await job.moveToDelayed(Date.now() + 20, token);
          throw new bullmq.DelayedError();
        }
        if (job.attemptsStarted === 2) await queue.add('Part', {}, { parent: { id: job.id, queue: job.queueQualifiedName } });
        if (await job.moveToWaitingChildren(token)) throw new bullmq.WaitingChildrenError();
      });
      const [step, wait] = [['JunctionStarted 1', 'JunctionCompleted 1'], ['Waiting 1', 'Resumed 1']];
      await hasCourse(job, ...BEGUN, ...step, ...wait, ...step, ...wait, ...step, 'Completed 1');
      const { junctions } = await hub.read(`${pathOf(job)}/junctions`);
      assert.deepEqual(junctions.map(({ name }) => name), ['Turn 1', 'Turn 2', 'Turn 3']);
    });

    test('a cancellation stops a job by its signal or at its next report, queued or not, with no retry', async (t) => {
      const { queue, work, hasCourse, pathOf } = await startQueue(t, site);
      const jobs = await queue.addBulk(['Signal', 'Reports', 'Reports'].map((name) => ({ name, data: {}, opts: { attempts: 3 } })));
      await hasCourse(jobs[2], 'Queued 1');
      assert.equal((await hub.post(`${pathOf(jobs[2])}/cancel`)).status, 202);
      const processor = async (job, _, signal) => {
        if (job.name === 'Signal') await pause(3_600_000, undefined, { signal });
        for (;;) await job.updateProgress(await pause(20, 1));
      };
      work(processor, { concurrency: 3 });
      for (const job of jobs.slice(0, 2)) {
        await hasCourse(job, ...BEGUN);
        await hub.post(`${pathOf(job)}/cancel`);
      }
      for (const job of jobs) {
        await hasCourse(job, ...BEGUN, 'Cancelled 1');
        assert.equal(await job.getState(), 'failed');
      }
    });

    test('neither a hub that is down nor a broken tags function harms a job', async (t) => {
      const via = { url: `http://127.0.0.1:${await freePort()}` };
      const { queue, work, warnings } = await startQueue(t, { ...site, via });
      await queue.add('Work', null);
      const [, result] = await once(work(async () => 7), 'completed');
      assert.equal(result, 7);
      await until('both warnings', () => [/without tags/, /cannot be reached/].every((text) => text.test(warnings.join())));
    });
  });
}

test('instrument says what it takes', () => {
  assert.throws(() => instrument({}), /a Queue, a Worker or a FlowProducer/);
  assert.throws(() => instrument({}, { tags: { a: 'b' } }), /function of the job/);
  assert.throws(() => instrument({}, { tag: () => ({}) }), /Unknown option "tag"/);
});
