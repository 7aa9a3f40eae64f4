// A steady load with connections coming and going, and no faults. See docs/testing.md.
import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { newScope } from '../support/scope.js';
import { PROTOCOLS, Subscriber } from '../support/subscriber.js';
import { startTroubles } from './alerts.js';
import { startBulk } from './bulk.js';
import { federate, startFileChanges } from './files.js';
import { emptyHistory } from './history.js';
import { judgeLevel } from './level.js';
import { TRAIN, startLoad } from './load.js';
import { seededRandom } from './random.js';
import { repeat } from './repeat.js';
import { startServices } from './services.js';
import { startSites } from './sites.js';
import { startStreams } from './streams.js';
import { startWorkers } from './workers.js';

const SAMPLES = 120;
const CONNECTIONS_AT_ONCE = 30;
const VISIT_EVERY_MS = 100;
/** Retention is this share of the soak, so that purging is part of the steady state. */
const RETAINED = 0.1;
const QUERIES = [
  { train: TRAIN },
  { tag: 'tenant:acme' },
  { train: TRAIN, snapshot: true },
  { train: TRAIN, after: 'now' },
  { run: 'south:1' },
];

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {import('./sites.js').Station[]} stations
 * @param {import('./random.js').Random} random
 */
function startVisitors(owner, stations, random) {
  /** @type {Subscriber[]} */
  const present = [];
  let served = 0;
  const stop = repeat(owner, VISIT_EVERY_MS, () => {
    present.push(
      new Subscriber(random.pick(PROTOCOLS), { url: random.pick(stations).hub.url, query: random.pick(QUERIES) }),
    );
    for (const leaver of present.splice(0, present.length - CONNECTIONS_AT_ONCE)) {
      if (leaver.frames.length > 0) served += 1;
      leaver.close();
    }
  });
  return { served: () => served, stop: () => stop().then(() => present.forEach((visitor) => visitor.close())) };
}

/** @type {(a: number, b: number) => number} */
const add = (a, b) => a + b;
/** @param {number} bytes */
const inMiB = (bytes) => Math.round(bytes / 2 ** 20);

/**
 * @param {string} path a file, or a folder with all that is in it
 * @returns {number}
 */
function bytesOn(path) {
  try {
    const entry = statSync(path);
    return entry.isFile()
      ? entry.size
      : readdirSync(path)
          .map((name) => bytesOn(join(path, name)))
          .reduce(add, 0);
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === 'ENOENT') return 0;
    throw error;
  }
}

/**
 * @param {Array<{ name: string, child: import('../support/child.js').Child }>} processes
 * @param {import('./sites.js').Station[]} stations
 * @param {import('./database.js').Database} database
 * @returns {Array<{ name: string, unit: import('./level.js').Unit, read: () => number | Promise<number> }>}
 */
function measures(processes, [north, , south], database) {
  const databaseBytes = async () => Number(await database.primary().sql("SELECT pg_database_size('postgres')"));
  return [
    ...processes.flatMap(
      ({ name, child }) =>
        /** @type {const} */ ([
          { name, unit: 'memory, MiB', read: () => inMiB(child.residentBytes()) },
          { name, unit: 'descriptors', read: () => readdirSync(`/proc/${child.process.pid}/fd`).length },
        ]),
    ),
    { name: "the north's database", unit: 'disk, MiB', read: async () => inMiB(await databaseBytes()) },
    { name: "the north's files", unit: 'disk, MiB', read: () => inMiB(bytesOn(north.hub.dataDir)) },
    { name: "the south's record and files", unit: 'disk, MiB', read: () => inMiB(bytesOn(south.hub.dataDir)) },
  ];
}

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {object} plan
 * @param {number} plan.minutes
 * @param {number} plan.rate the workers' runs in a second
 * @param {number} plan.bulk further runs in a second, which fill the hubs' caches within the first quarter
 */
async function soak(owner, { minutes, rate, bulk: bulkRate }) {
  const [history, random] = [emptyHistory(), seededRandom(1, 'soak')];
  const services = await startServices(owner);
  // With retention this short, PostgreSQL too must free its space sooner than once a minute.
  await services.database.primary().sql("ALTER SYSTEM SET autovacuum_naptime = '5s'");
  await services.database.primary().sql('SELECT pg_reload_conf()');
  const retention = `${Math.ceil(minutes * 60 * RETAINED)}s`;
  const sites = await startSites(owner, services, history, {
    'record.retention': retention,
    'federation.retention': retention,
  });
  const { stations } = sites;
  const { workers } = await startWorkers(owner, services, stations, history);
  await federate(sites);
  await startTroubles(owner, stations, history.troubles);
  const load = startLoad(owner, { workers, stations, random, rate, history });
  const bulk = startBulk(owner, { workers, stations, rate: bulkRate, isEnough: () => false, history });
  startStreams(owner, stations, history.streams);
  startFileChanges(owner, stations, random);
  const visitors = startVisitors(owner, stations, random);

  const processes = [
    ...stations.map(({ name, hub }) => ({ name, child: hub.child })),
    ...workers.map(({ role, child }) => ({ name: role.name, child })),
  ];
  const watched = measures(processes, stations, services.database);
  /** @type {number[][]} */
  const samples = [];
  const beganAt = Date.now();
  while (samples.length < SAMPLES) {
    await pause(Math.max(0, beganAt + ((samples.length + 1) * minutes * 60_000) / SAMPLES - Date.now()));
    samples.push(await Promise.all(watched.map(({ read }) => read())));
  }
  await visitors.stop();
  for (const { name, hub } of stations) {
    assert.equal(
      (await hub.get(`/v1/runs/${name}:0`)).status,
      404,
      `Retention has not removed the first run of ${name}.`,
    );
  }
  const { streams, deliveries } = history;
  console.log(
    `In ${minutes} minutes, with a retention of ${retention}: ${load.runs() + bulk.runs()} runs,`,
    `${visitors.served()} subscriptions, ${streams.length} streams and ${deliveries.length} requests to webhooks.`,
    'Medians of each quarter:',
  );
  return watched.map(({ name, unit }, index) => {
    const series = samples.map((sample) => sample[index]);
    return { name, unit, ...judgeLevel(unit, series) };
  });
}

const { values } = parseArgs({
  options: {
    minutes: { type: 'string', default: '20' },
    rate: { type: 'string', default: '50' },
    bulk: { type: 'string', default: '0' },
  },
});
const scope = newScope();
const [minutes, rate, bulk] = [values.minutes, values.rate, values.bulk].map(Number);
const results = await soak(scope, { minutes, rate, bulk }).finally(scope.close);
console.table(results);
process.exitCode = results.every(({ isLevel }) => isLevel) ? 0 : 1;
