// Celery's jobs end in the record as they do in Celery, whatever is killed meanwhile.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { until } from '../support/until.js';
import { startCeleryWorker, startPublisher } from './celery.js';

const JOBS = 600;
const SLOWLY = { timeoutMs: 180_000, everyMs: 500 };

function inCeleryTerms({ phase, trainState, output, failureException }) {
  if (phase === 'Queued' || phase === 'Retrying') return 'to come';
  return { Completed: `SUCCESS ${output}`, Failed: `FAILURE ${failureException}` }[trainState] ?? trainState;
}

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

test("a killed worker's start that comes after the redelivery's end does not reopen the run", async (t) => {
  const { hub, redis, env, python } = await startSite(t);
  const link = await startProxy(t, hub.port);
  link.cut();
  const worker = await startCeleryWorker(t, { ...env, TRACKSIDE_HUB: link.url }, 'threads', 2);
  const entered = (count) => until(`${count} starts`, async () => Number(await redis.command('GET', 'gate:entered')) === count);
  const durable = await python('durable.delay("gate").id');
  await entered(1);
  const marker = await python('gated.delay("gate").id');
  await entered(2);
  await worker.kill();

  await redis.command('SET', 'gate', '1');
  await startCeleryWorker(t, env, 'threads', 1);
  await until('an empty broker', () => python('redeliver()'), SLOWLY);
  await hub.runInState(durable, 'Completed');
  // The dead worker's standby now sends both starts, in order.
  link.restore();
  await hub.runInState(marker, 'Failed');
  const { trainState, attempt } = await hub.read(`/v1/runs/${durable}`);
  assert.deepEqual([trainState, attempt], ['Completed', 2]);
});

test(`${JOBS} jobs end as Celery says, though hubs, workers and their processes are killed`, async (t) => {
  const { hub, redis, env, python } = await startSite(t);
  const start = (pool) => startCeleryWorker(t, env, pool, 3);
  const workers = { prefork: await start('prefork'), threads: await start('threads') };
  const stored = async () => Number(await redis.command('EVAL', 'return #redis.call("KEYS", "celery-task-meta-*")', '0'));

  let sent = 0;
  /** Sends a sixth of the jobs, and returns while they are being worked on. */
  async function sendMore() {
    const first = sent;
    sent += JOBS / 6;
    await python(`[mixed.apply_async([n], task_id=f"job-{n}").id for n in range(${first}, ${sent})]`);
    await until('some results', async () => (await stored()) >= first + 10, { ...SLOWLY, everyMs: 100 });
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

  const runs = await until('the record to agree with Celery', async () => {
    const results = await python(`[[(r := app.AsyncResult(f"job-{n}")).state, r.result] for n in range(${JOBS})]`);
    const runs = await hub.listed();
    const states = new Map(runs.map((run) => [run.externalId, inCeleryTerms(run)]));
    results.forEach(([state, result], n) => {
      const expected = { SUCCESS: `SUCCESS ${result}`, FAILURE: 'FAILURE OSError' }[state] ?? 'to come';
      assert.equal(states.get(`job-${n}`), expected, `job-${n} is ${states.get(`job-${n}`)}, and ${state} in Celery`);
    });
    return runs;
  });
  // Celery on Redis loses a message that a worker has just popped as it is killed.
  const unended = runs.filter(({ phase }) => phase !== 'Ended');
  assert.ok(unended.length <= 4, `${unended.length} jobs never ended`);
  const redelivered = runs.filter(({ externalId, attempt }) => attempt > (/[37]$/.test(externalId) ? 2 : 1));
  assert.ok(redelivered.length > 0, 'no kill met a job');
  t.diagnostic(`${redelivered.length} jobs were delivered again, and Celery lost ${unended.length}`);
});
