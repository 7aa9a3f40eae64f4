// 600 jobs through BullMQ while hubs and workers are killed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Trackside } from '../../sdk/js/dist/node.js';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { defer } from '../support/scope.js';
import { until } from '../support/until.js';
import { LEASE_SECONDS, startQueue } from './bullmq-site.js';

const JOBS = 600;
const KILLS = 6;
const WORKER = { concurrency: 6, lockDuration: 2000, stalledInterval: 500 };
const STATES = { completed: 'Completed', failed: 'Failed' };
const PATIENTLY = { timeoutMs: 120_000, everyMs: 250 };

test('each run ends as the queue says that its job did, in the record and for a subscriber', async (t) => {
  const [redis, bus] = [await startRedis(t), await startRedis(t)];
  const settings = { 'bus.redis': bus.url, 'runs.lease': `${LEASE_SECONDS}s` };
  const first = await startHub(t, settings);
  const hubs = [first, await startHub(t, { ...settings, data_dir: first.dataDir })];
  const balancer = await startProxy(t, first.port);
  const { queue, idOf, startWorker } = await startQueue(t, { hub: first, redis, via: balancer });

  const [client, heard] = [new Trackside({ url: balancer.url }), new Map()];
  defer(t, () => client.close());
  const onEvent = (event) => {
    const before = heard.get(event.externalId);
    // A `Queued` or `Started` can reach the record after the outcome. It has the run's state, but no output.
    if (event.attempt >= (before?.attempt ?? 0)) heard.set(event.externalId, { output: before?.output, ...event });
  };
  client.subscribe({ after: 'start' }, { onEvent });

  // Of each ten, one fails for good and two fail once.
  const failuresOf = (number) => [2, 1, 1][number % 10] ?? 0;
  const specs = Array.from({ length: JOBS }, (_, number) => ({ ms: (number * 37) % 400, failures: failuresOf(number) }));
  const jobs = await queue.addBulk(specs.map((data) => ({ name: 'Work', data, opts: { attempts: 2, backoff: 100 } })));
  const workers = [startWorker(WORKER), startWorker(WORKER)];
  const countFinished = () => queue.getJobCountByTypes('completed', 'failed');
  const hasFinished = (count) =>
    until(`${count} jobs to finish`, async () => (await countFinished()) >= count, PATIENTLY);

  for (let kill = 0; kill < KILLS; kill++) {
    await hasFinished(((kill + 1) * JOBS) / (KILLS + 2));
    const [hub, spare] = kill % 2 === 0 ? hubs : hubs.toReversed();
    // The hub goes first, so that the worker dies with outcomes that it could not send.
    await hub.kill();
    await hasFinished(Math.min((await countFinished()) + 3, JOBS));
    await workers.shift().kill();
    workers.push(startWorker(WORKER));
    balancer.targetPort = spare.port;
    await hub.start();
  }
  await hasFinished(JOBS);

  const finished = await Promise.all(jobs.map(({ id }) => queue.getJob(id)));
  const truth = {};
  for (const job of finished) truth[idOf(job)] = [STATES[await job.getState()], job.returnvalue ?? undefined, false];
  const endings = (runs) =>
    Object.fromEntries(runs.map((run) => [run.externalId, [run.trainState, run.output, Boolean(run.presumed)]]));
  await until('the record to agree', async () => (assert.deepEqual(endings(await first.listed()), truth), true), { everyMs: 500 });
  await until('the subscriber to agree', () => (assert.deepEqual(endings([...heard.values()]), truth), true));
  const outcomes = await first.recorded({ type: ['Completed', 'Failed', 'Cancelled'] });
  assert.deepEqual([outcomes.filter(({ presumed }) => presumed), outcomes.length], [[], JOBS]);

  const stalled = finished.filter((job) => job.stalledCounter > 0).length;
  assert.ok(stalled >= KILLS, `Only ${stalled} jobs were redelivered`);
  t.diagnostic(`${await queue.getCompletedCount()} completed, ${await queue.getFailedCount()} failed, ${stalled} redelivered`);
});
