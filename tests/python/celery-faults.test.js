// Celery's jobs end in the record as they do in Celery, whatever is killed meanwhile.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { startHub } from '../support/hub.js';
import { startRedis } from '../support/redis.js';
import { until } from '../support/until.js';
import { startCeleryWorker, startPublisher } from './celery.js';

const JOBS = 600;
const STATES = { SUCCESS: 'Completed', FAILURE: 'Failed' };
const SLOWLY = { timeoutMs: 180_000, everyMs: 500 };

async function startSite(t) {
  const [hub, redis] = [await startHub(t, { 'runs.lease': '2s' }), await startRedis(t)];
  const transport = { visibility_timeout: 3, unacked_mutex_expire: 3 };
  const CELERY_SETTINGS = JSON.stringify({ broker_transport_options: transport, worker_lost_wait: 1 });
  const env = { REDIS_URL: redis.url, TRACKSIDE_HUB: hub.url, CELERY_SETTINGS };
  return { hub, redis, env, python: startPublisher(t, env) };
}

test('a task whose whole worker is killed is retrying until the broker redelivers it', async (t) => {
  const { hub, redis, env, python } = await startSite(t);
  const worker = await startCeleryWorker(t, env, 'prefork', 2);
  const [durable, lost] = await python('[durable.delay("gate").id, gated.delay("gate").id]');
  for (const id of [durable, lost]) await hub.runInState(id, 'InProgress');
  await worker.kill();
  assert.equal((await hub.runInState(lost, 'Failed')).failureException, 'WorkerLost');
  await until('a presumed retry', async () => (await hub.read(`/v1/runs/${durable}`)).phase === 'Retrying');

  await redis.command('SET', 'gate', '1');
  await startCeleryWorker(t, env, 'threads', 2);
  await until('an empty broker', () => python('redeliver()'), SLOWLY);
  const { attempts } = await hub.runInState(durable, 'Completed');
  assert.deepEqual(attempts.slice(0, 2).map(({ ending }) => ending), ['Retrying', 'Completed']);
});

test(`${JOBS} jobs end as Celery says, though hubs, workers and their processes are killed`, async (t) => {
  const { hub, redis, env, python } = await startSite(t);
  const start = (pool) => startCeleryWorker(t, env, pool, 3);
  const workers = { prefork: await start('prefork'), threads: await start('threads') };
  const results = async () => Number(await redis.command('EVAL', 'return #redis.call("KEYS", "celery-task-meta-*")', '0'));

  let sent = 0;
  /** Sends a sixth of the jobs, and returns while they are being worked on. */
  async function sendMore() {
    const first = sent;
    sent += JOBS / 6;
    await python(`[mixed.apply_async([n], task_id=f"job-{n}").id for n in range(${first}, ${sent})]`);
    await until('some results', async () => (await results()) >= first + 10, { ...SLOWLY, everyMs: 100 });
  }
  async function replace(pool) {
    await workers[pool].kill();
    workers[pool] = await start(pool);
  }
  function killPoolProcess() {
    const { pid } = workers.prefork.process;
    process.kill(parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')), 'SIGKILL');
  }

  for (const pool of ['prefork', 'threads']) {
    await sendMore();
    await replace(pool);
    await sendMore();
    killPoolProcess();
    await hub.kill();
    await sendMore();
    await replace(pool);
    await hub.start();
  }
  await until('an empty broker', () => python('redeliver()'), SLOWLY);

  const inCelery = await python(`[[(r := app.AsyncResult(f"job-{n}")).state, r.result] for n in range(${JOBS})]`);
  assert.equal(inCelery.filter(([state]) => state === 'SUCCESS').length, JOBS * 0.9);
  const expected = inCelery.map(([state, result], n) => [`job-${n}`, STATES[state], state === 'SUCCESS' ? result : undefined, undefined]);
  const runs = await until('the record to agree with Celery', async () => {
    const first = await hub.read('/v1/runs', { limit: 500 });
    const runs = [...first.runs, ...(await hub.read('/v1/runs', { limit: 500, after: first.next })).runs];
    const ends = new Map(runs.map((run) => [run.externalId, [run.externalId, run.trainState, run.output, run.presumed]]));
    assert.deepEqual(expected.map(([id]) => ends.get(id)), expected);
    return runs;
  });
  const redelivered = runs.filter(({ externalId, attempt }) => attempt > (/[37]$/.test(externalId) ? 2 : 1));
  assert.ok(redelivered.length > 0, 'no kill met a job');
  t.diagnostic(`${redelivered.length} jobs were delivered again`);
});
