// A steady load with connections coming and going, and no faults. See docs/testing.md.
import { readdirSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { newScope } from '../support/scope.js';
import { PROTOCOLS, Subscriber } from '../support/subscriber.js';
import { federate, startFileChanges } from './files.js';
import { emptyHistory } from './history.js';
import { TRAIN, startLoad } from './load.js';
import { seededRandom } from './random.js';
import { repeat } from './repeat.js';
import { startServices } from './services.js';
import { startSites } from './sites.js';
import { startWorkers } from './workers.js';

const SAMPLES = 120;
const CONNECTIONS_AT_ONCE = 30;
const VISIT_EVERY_MS = 100;
/** What the last quarter may have over the second. The first is left to caches, which fill. */
const ALLOWANCE = { 'memory, MiB': { share: 0.1, fixed: 2 }, descriptors: { share: 0, fixed: 8 } };
/** So that purging is part of the steady state. */
const RETENTION = { 'record.retention': '2m', 'federation.retention': '2m' };
const QUERIES = [{}, { tag: 'tenant:acme' }, { train: TRAIN, snapshot: true }, { after: 'now' }, { run: 'south:1' }];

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

/**
 * @param {number[]} series
 * @returns {number[]} the median of each quarter
 */
function quarters(series) {
  const size = series.length / 4;
  return [0, 1, 2, 3].map((index) => series.slice(index * size, (index + 1) * size).sort((a, b) => a - b)[size >> 1]);
}

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {number} minutes
 * @param {number} rate
 */
async function soak(owner, minutes, rate) {
  const [history, random] = [emptyHistory(), seededRandom(1, 'soak')];
  const services = await startServices(owner);
  const sites = await startSites(owner, services, history.crashes, RETENTION);
  const { stations } = sites;
  const { workers } = await startWorkers(owner, services, stations, history);
  await federate(sites);
  const load = startLoad(owner, { workers, stations, random, rate, acknowledged: history.acknowledged });
  startFileChanges(owner, stations, random);
  const visitors = startVisitors(owner, stations, random);

  const watched = [
    ...stations.map(({ name, hub }) => ({ name, child: hub.child })),
    ...workers.map(({ role, current }) => ({ name: role.name, child: current.child })),
  ].flatMap(({ name, child }) => [
    { name, unit: /** @type {const} */ ('memory, MiB'), read: () => Math.round(child.residentBytes() / 2 ** 20) },
    {
      name,
      unit: /** @type {const} */ ('descriptors'),
      read: () => readdirSync(`/proc/${child.process.pid}/fd`).length,
    },
  ]);
  /** @type {number[][]} */
  const samples = [];
  while (samples.length < SAMPLES) {
    await pause((minutes * 60_000) / SAMPLES);
    samples.push(watched.map(({ read }) => read()));
  }
  await visitors.stop();
  console.log(
    `${load.runs()} runs and ${visitors.served()} subscriptions in ${minutes} minutes. Medians of each quarter:`,
  );
  return watched.map(({ name, unit }, index) => {
    const medians = quarters(samples.map((sample) => sample[index]));
    const { share, fixed } = ALLOWANCE[unit];
    return { name, unit, medians: medians.join(' '), isLevel: medians[3] <= medians[1] * (1 + share) + fixed };
  });
}

const { values } = parseArgs({
  options: { minutes: { type: 'string', default: '20' }, rate: { type: 'string', default: '50' } },
});
const scope = newScope();
const results = await soak(scope, Number(values.minutes), Number(values.rate)).finally(scope.close);
console.table(results);
process.exitCode = results.every(({ isLevel }) => isLevel) ? 0 : 1;
