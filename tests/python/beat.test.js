// Stock `celery beat`, whose schedules the adapter declares.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { outputOf, startChild } from '../support/child.js';
import { tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { startRedis } from '../support/redis.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { until } from '../support/until.js';
import { HERE, PYTHON, PYTHON_ENV } from './python.js';

const hub = await startHub({ after }, { 'auth.secret': SECRET, 'alerts.catch_up': '1s' }, { token: mintToken({ scope: 'admin' }) });
const TRACKSIDE_TOKEN = mintToken({ scope: 'publish' });

async function startSite(t, settings = {}) {
  const redis = await startRedis(t);
  const common = { ...PYTHON_ENV, REDIS_URL: redis.url, BACKEND: redis.url, TRACKSIDE_HUB: hub.url, TRACKSIDE_TOKEN, ...settings };
  const options = (env) => ({ cwd: HERE, env: { ...common, ...env } });
  const celery = (args, env) => startChild(t, PYTHON, ['-m', 'celery', '-A', 'beat_app', ...args], options(env));
  const beat = (ENTRIES, folder = tempDir(t)) => celery(['beat', '-s', `${folder}/schedule`], { ENTRIES });
  // The schedule file loses a crontab's `nowfun` when it is saved for the second time.
  const beatInMemory = (ENTRIES) => celery(['beat', '-S', 'celery.beat.Scheduler', '-s', `${tempDir(t)}/unused`], { ENTRIES });
  return { celery, beat, beatInMemory, options };
}

/** Waits until the hub has these fields for the train, and gives them all. */
const declared = (train, fields) =>
  until(`the schedule of ${train}`, async () => {
    const [found] = (await hub.read('/v1/schedules', { train })).schedules;
    assertFields(found, fields);
    return found;
  }, { timeoutMs: 60_000 });

describe('beat', { concurrency: 2 }, () => {
  test('the hub expects each crontab when Celery would send it', async (t) => {
    const { beatInMemory, options } = await startSite(t, { ZONE: 'Europe/Berlin' });
    const ENTRIES = `[
      ("nightly", crontab(30, 3)),
      ("friday-13th", crontab(0, 9, day_of_week="fri", day_of_month=13)),
      ("first-monday", crontab(0, 9, day_of_week=1, day_of_month="1-7")),
      ("odd-sundays", crontab(0, 9, day_of_week=0, day_of_month="*/2")),
      ("weekend", crontab("5-50/15", "22-4", day_of_week="sat-sun", month_of_year="*/3")),
      ("in-tokyo", crontab(0, 8, nowfun=in_tokyo)),
    ]`;
    beatInMemory(ENTRIES);
    await declared('friday-13th', { schedule: '0 9 13 * +5', timeZone: 'Europe/Berlin' });
    await declared('in-tokyo', { timeZone: 'Asia/Tokyo' });
    const expected = JSON.parse(await outputOf(PYTHON, ['beat_app.py'], options({ ENTRIES })));
    for (const [train, time] of Object.entries(expected)) {
      const { nextRunAt } = await declared(train, { watched: true });
      // The test may run across a scheduled time, which leaves the two a step apart.
      const isNear = Math.min(time, Date.parse(nextRunAt)) < Date.now() + 20 * 60_000;
      if (!isNear) assert.equal(new Date(nextRunAt).toISOString(), new Date(time).toISOString(), train);
    }
  });

  test("a task's entries are one schedule, and what a hub cannot follow is left out, with a warning", async (t) => {
    const SCHEDULES = JSON.stringify({ several: { timeout_seconds: 600 } });
    const { beatInMemory } = await startSite(t, { SCHEDULES, ZONE: undefined });
    const child = beatInMemory(`[
      ("several", crontab(0, "*/6")),
      ("several", crontab(0, "*/6")),
      ("several", timedelta(days=1, milliseconds=500), {"countdown": 300}),
      ("several", crontab(0, 8, nowfun=in_tokyo)),
      ("custom", WorkingDays(0, 8)),
      ("hidden", 3600, {"shadow": "shown"}),
    ]`);
    const schedule = '0 */6 * * *; @every 86401s';
    await declared('several', { schedule, timeZone: 'UTC', startGraceSeconds: 360, timeoutSeconds: 600, watched: true });
    await declared('shown', { schedule: '@every 3600s', watched: true });
    assert.deepEqual((await hub.read('/v1/schedules', { train: ['custom', 'hidden'] })).schedules, []);
    await child.printed(/entry-03 is not watched: several has entries in UTC too/);
    await child.printed(/entry-04 is not watched: .* WorkingDays/);
  });

  for (const [where, BACKEND] of [['the result backend', {}], ['its folder', { BACKEND: undefined }]]) {
    test(`a schedule that is removed is withdrawn, by what beat keeps in ${where}`, async (t) => {
      const { beat } = await startSite(t, BACKEND);
      const [kept, removed, folder] = [`kept in ${where}`, `removed in ${where}`, 'BACKEND' in BACKEND ? tempDir(t) : undefined];
      const first = beat(`[("${kept}", 3600), ("${removed}", 3600)]`, folder);
      await declared(removed, { watched: true });
      await first.stop();
      beat(`[("${kept}", 7200)]`, folder);
      await declared(removed, { schedule: undefined, watched: false });
      await declared(kept, { schedule: '@every 7200s' });
    });
  }

  test('a beat that stops raises one alert, which its return resolves', async (t) => {
    const ENTRIES = '[("tick", 1)]';
    const { celery, beat } = await startSite(t, { SCHEDULES: JSON.stringify({ tick: { start_grace_seconds: 4 } }) });
    const worker = celery(['worker', '-l', 'info', '-P', 'solo', '--without-mingle', '--without-gossip'], { ENTRIES });
    await worker.until('the worker', () => / ready\./.test(worker.stderr), { timeoutMs: 90_000 });
    const first = beat(ENTRIES);
    await until('a run', async () => (await hub.read('/v1/runs', { train: 'tick', state: 'Completed' })).runs.length, { timeoutMs: 90_000 });
    await first.kill();
    const kinds = async () => (await hub.read('/v1/alerts', { train: 'tick' })).alerts.map(({ kind }) => kind).join();
    await until('the alert', async () => (await kinds()) === 'Missed');
    beat(ENTRIES);
    await until('the recovery', async () => (await kinds()) === '', { timeoutMs: 90_000 });
  });
});
