// Two released hubs on PostgreSQL and Redis are upgraded under load, by the steps in docs/operations.md.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { assertFields } from '../support/assertions.js';
import { outputOf, runChild } from '../support/child.js';
import { event, idsOf, isOutcome, step, wholeRun } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { settingsAsEnv, startHub } from '../support/hub.js';
import { keepDoing } from '../support/load.js';
import { startPostgres } from '../support/postgres.js';
import { program } from '../support/programs.js';
import { startRedis } from '../support/redis.js';
import { Repository, createRepository, succeeds } from '../support/repository.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';
import { RELEASED_HUB, RELEASED_WORKER, startUpgraded } from './release.js';

const postgres = await startPostgres({ after });
const PATIENTLY = { timeoutMs: 120_000 };

async function startReleasedHubs(t) {
  const [{ url: redis }, database] = [await startRedis(t), await postgres.newDatabase()];
  // The data directory stands in for the bucket that they would share.
  const settings = { 'bus.redis': redis, 'record.database': database, data_dir: tempDir(t) };
  return { redis, database, hubs: [await startHub(t, settings, RELEASED_HUB), await startHub(t, settings, RELEASED_HUB)] };
}

async function backUp(t, database) {
  const file = join(tempDir(t), 'backup.dump');
  await outputOf(program('pg_dump'), ['--format=custom', '--schema=trackside', `--file=${file}`, database], PATIENTLY);
  return file;
}

/** Sends a request to each hub in turn, as a balancer does, until one takes it. */
function toAnyHub(hubs, first, send) {
  let turn = first;
  return until('a hub to take a request', () => succeeds(send(hubs[turn++ % hubs.length])), PATIENTLY);
}

/** Four publishers and an uploader, with all that they have had acknowledged. */
function startClients(hubs, key) {
  const acknowledged = { events: [], runs: [], files: {} };
  const publishers = [0, 1, 2, 3].map((publisher) =>
    keepDoing(async (round) => {
      const ids = Array.from({ length: 5 }, (_, index) => `posted-${publisher}-${round}-${index}`);
      const starts = ids.flatMap((id) => [event('Started', id, { tags: { id } }), step('JunctionCompleted', id, 0)]);
      const lines = ids.map((id) => ({ eventType: 'Log', eventId: id, externalId: id, level: 'info', message: id }));
      const outcomes = ids.map((id) => event('Completed', id, { output: id }));
      await toAnyHub(hubs, round, (hub) => hub.post('/v1/events', [...starts, ...lines]));
      await toAnyHub(hubs, round + 1, (hub) => hub.post('/v1/events', outcomes));
      acknowledged.events.push(...starts, ...outcomes);
      acknowledged.runs.push(...ids);
    }),
  );
  const uploader = keepDoing(async (round) => {
    await toAnyHub(hubs, round, (hub) => new Repository(hub, key).put(`file-${round}`, `content ${round}`));
    acknowledged.files[`file-${round}`] = `content ${round}`;
  });
  return { acknowledged, loops: [...publishers, uploader] };
}

/** A released worker that does one run after another, beside one that lasts until it is released. */
async function startBusyWorker(t, name, settings) {
  const worker = await startWorker(t, settings, RELEASED_WORKER);
  worker.start({ id: `${name}-long`, steps: [{ wait: true }] });
  const loop = keepDoing(async (round) => {
    await worker.run({ id: `${name}-${round}`, steps: [{ junction: 'load', steps: [{ sleepMs: 20 }] }] });
    await pause(30);
  });
  return { ...worker, name, loop };
}

const endedBy = (workers) => workers.flatMap((worker) => worker.endings().map(({ ended }) => ended));

test('nothing that was acknowledged is lost, and a reader goes on from its cursor', async (t) => {
  const { redis, database, hubs } = await startReleasedHubs(t);
  const repo = await createRepository(hubs[0]);
  const readerBefore = await subscribe(t, 'websocket', hubs[1], { after: 'start' });
  const workers = await Promise.all([
    startBusyWorker(t, 'url', { hub: hubs[0].url }),
    startBusyWorker(t, 'database', { redis, database }),
    startBusyWorker(t, 'bus', { redis }),
  ]);
  const [withUrl, withDatabase] = workers;
  const clients = startClients(hubs, repo.key);
  const loops = [...clients.loops, ...workers.map(({ loop }) => loop)];
  t.after(() => loops.forEach((loop) => loop.stop().catch(() => {})));
  const carryOn = (rounds) => Promise.all(loops.map((loop) => loop.more(rounds)));
  for (let count = 0; count < 5; count++) await carryOn(10);

  await backUp(t, database);
  const stoppedAt = performance.now();
  for (const hub of hubs) assert.equal((await hub.stop()).code, 0);
  await withDatabase.loop.more(10);
  const committed = endedBy([withDatabase]);
  await startUpgraded(hubs[0]);
  const downMs = performance.now() - stoppedAt;
  const endedEarlier = new Set(endedBy(workers));
  await readerBefore.ended();
  const readerAfter = await subscribe(t, 'websocket', hubs[0], { after: readerBefore.cursor });
  await carryOn(5);
  await startUpgraded(hubs[1]);
  await carryOn(10);

  await Promise.all(loops.map((loop) => loop.stop()));
  for (const { name, release, ended } of workers) {
    release(`${name}-long`);
    await ended(`${name}-long`);
  }
  const later = endedBy(workers).filter((id) => !endedEarlier.has(id));
  const mustEnd = [...clients.acknowledged.runs, ...endedBy([withUrl]), ...committed, ...later];
  const log = await until(
    'every acknowledged outcome',
    async () => {
      const events = await hubs[1].recorded();
      const completed = new Set(events.filter((it) => it.eventType === 'Completed').map((it) => it.externalId));
      assert.deepEqual(
        mustEnd.filter((id) => !completed.has(id)),
        [],
      );
      return events;
    },
    PATIENTLY,
  );

  const ids = new Set(idsOf(log));
  assert.equal(ids.size, log.length, 'an event is recorded twice');
  assert.deepEqual(
    clients.acknowledged.events.filter(({ eventId }) => !ids.has(eventId)),
    [],
  );
  await readerAfter.event({ eventId: log.at(-1).eventId });
  assert.deepEqual(idsOf([...readerBefore.events, ...readerAfter.events]).slice(0, log.length), idsOf(log));
  assert.ok(!readerAfter.notices.some(({ type }) => type === 'reset'));
  for (const { name } of workers) {
    const outcomes = log.filter((it) => it.externalId === `${name}-long` && isOutcome(it));
    assert.equal(outcomes.length, 1, `${name}-long was presumed lost`);
  }
  for (const [index, id] of clients.acknowledged.runs.entries()) {
    const hub = hubs[index % 2];
    const [run, { logs }] = await Promise.all([hub.read(`/v1/runs/${id}`), hub.read(`/v1/runs/${id}/logs`)]);
    assertFields(run, { trainState: 'Completed', attempt: 1, tags: { id }, output: id });
    assert.deepEqual(
      logs.map(({ message }) => message),
      [id],
    );
  }
  await repo.holds(clients.acknowledged.files);

  const outcomes = new Set(log.filter(isOutcome).map(({ externalId }) => externalId));
  const missed = workers.map((worker) => `${worker.name} ${endedBy([worker]).filter((id) => !outcomes.has(id)).length}`);
  t.diagnostic(`${log.length} events and ${Object.keys(clients.acknowledged.files).length} files`);
  t.diagnostic(`${Math.round(downMs)} ms from the first stop to a ready hub; outcomes never recorded: ${missed.join(', ')}`);
});

test('a released hub that was left running takes nothing that it cannot keep, and does not start again', async (t) => {
  const [upgraded, forgotten] = (await startReleasedHubs(t)).hubs;
  const before = wholeRun('before');
  await forgotten.publish(before);
  await upgraded.stop();
  await startUpgraded(upgraded);

  assert.equal((await forgotten.post('/v1/events', wholeRun('refused'))).status, 503);
  await until('it to go unready', async () => (await forgotten.get('/readyz')).status === 503);
  await forgotten.stop();
  const { code, stderr } = await runChild(forgotten.binary, ['serve'], { env: settingsAsEnv(forgotten.settings) });
  assert.notEqual(code, 0);
  assert.match(stderr, /needs a newer Trackside/);
  assert.deepEqual(idsOf(await upgraded.recorded()), idsOf(before));
});

test('the backup takes a site back to the release', async (t) => {
  const { database, hubs } = await startReleasedHubs(t);
  const [before, later] = [wholeRun('before'), wholeRun('later')];
  await hubs[0].publish(before);
  const backup = await backUp(t, database);
  await Promise.all(hubs.map((hub) => hub.stop()));
  await startUpgraded(hubs[0]);
  await hubs[0].publish(wholeRun('given up'));
  await hubs[0].stop();

  const restored = await postgres.newDatabase();
  await outputOf(program('pg_restore'), ['--no-owner', `--dbname=${restored}`, backup]);
  await hubs[1].start({ 'record.database': restored });
  await hubs[1].publish(later);
  assert.deepEqual(idsOf(await hubs[1].recorded()), idsOf([...before, ...later]));
});
