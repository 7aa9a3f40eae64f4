// One record through its life: small, filled, read under a steady load of writes, and emptied.
import assert from 'node:assert/strict';
import { repeat } from '../../tests/campaign/repeat.js';
import { isOutcome, uniqueName, wholeRun } from '../../tests/support/events.js';
import { startHub } from '../../tests/support/hub.js';
import { CLIENTS } from '../../tests/support/protocols.js';
import { newScope } from '../../tests/support/scope.js';
import { until } from '../../tests/support/until.js';
import { newRecord } from '../record.js';
import { PATIENTLY, percentileMs, secondsOf, secondsOfEach } from '../timing.js';
import { EVENTS_IN_A_RUN, Filler, RUNS_OF_A_TENANT, publishPatiently } from './fill.js';

/** @typedef {import('./fill.js').Hub} Hub */
/** @typedef {import('../runner.js').Figure} Figure */

const SMALL = 1000;
const SAMPLES = 21;
const DASHBOARDS = 8;
/** Half of what a run took in 0.1.0. @type {Record<string, number>} */
const MOST_BYTES = { sqlite: 2500, postgres: 3000 };

/**
 * Does the work while the hub takes up to 1,000 events a second.
 * @template T
 * @param {Hub} hub
 * @param {() => Promise<T>} work
 */
async function underWrites(hub, work) {
  const scope = newScope();
  repeat(scope, 50, () =>
    publishPatiently(hub, Array.from({ length: 25 }, () => wholeRun(uniqueName('steady'))).flat()),
  );
  return work().finally(scope.close);
}

/**
 * @param {Hub} hub
 * @param {import('../../tests/support/hub.js').Query} query
 * @param {number} expected the replay ends once it has so many events
 */
async function replay(hub, query, expected) {
  for (let [after, read] = ['start', 0]; read < expected;) {
    const { events, cursor } = await hub.read('/v1/events', { ...query, after });
    assert.notEqual(cursor, after, `${JSON.stringify(query)} has ${read} events`);
    [after, read] = [cursor, read + events.length];
  }
}

/**
 * @param {Hub} hub
 * @param {number} runs
 * @returns {Promise<Record<string, number>>} medians, in ms
 */
async function timeReads(hub, runs) {
  const numberAt = (/** @type {number} */ turn) => Math.floor(((turn + 0.5) * runs) / SAMPLES);
  const tagAt = (/** @type {number} */ turn) => `tenant:t${Math.floor(numberAt(turn) / RUNS_OF_A_TENANT)}`;
  /** @type {Record<string, (turn: number) => Promise<unknown>>} */
  const reads = {
    "A run's replay": (turn) => replay(hub, { run: `run-${numberAt(turn)}` }, EVENTS_IN_A_RUN),
    "A tag's replay": (turn) => replay(hub, { tag: tagAt(turn) }, EVENTS_IN_A_RUN * RUNS_OF_A_TENANT),
    "A tag's runs": (turn) => hub.read('/v1/runs', { tag: tagAt(turn) }),
    'The slowest runs': () => hub.read('/v1/runs', { since: '24h', sort: 'duration' }),
    '/v1/trains': () => hub.read('/v1/trains', { since: '24h', bucket: '1h' }),
  };
  /** @type {Record<string, number>} */
  const medians = {};
  for (const [name, read] of Object.entries(reads))
    medians[name] = percentileMs(await secondsOfEach(SAMPLES, read), 0.5);
  return medians;
}

/**
 * @param {Hub} hub
 * @returns {Promise<Figure[]>}
 */
async function besideDashboards(hub) {
  let unready = 0;
  const probe = async () => {
    await publishPatiently(hub, wholeRun(uniqueName('probe')));
    if ((await hub.get('/readyz')).status !== 200) unready += 1;
  };
  const alone = await secondsOfEach(100, probe);
  const scope = newScope();
  // A search that finds nothing is the dearest query, and may meet its deadline.
  const paths = ['/v1/trains?bucket=1h', '/v1/runs?search=no-such-run'];
  for (let n = 0; n < DASHBOARDS; n += 1) repeat(scope, 100, () => hub.get(paths[n % 2]));
  const beside = await secondsOfEach(100, probe).finally(scope.close);
  return [
    { label: `A post and a probe beside ${DASHBOARDS} dashboards, p99`, value: percentileMs(beside, 0.99), unit: 'ms' },
    { label: '  against one alone, medians', value: percentileMs(beside, 0.5) / percentileMs(alone, 0.5), unit: '×' },
    { label: '  times that /readyz gave 503', value: unready, unit: '', under: 1 },
  ];
}

/**
 * @param {Hub} hub
 * @param {Filler} filler
 * @returns {Promise<Figure[]>}
 */
async function returningBrowsers(hub, filler) {
  const count = Math.min(5000, filler.runs / 20);
  const scope = newScope();
  /** @type {(run: string, after: string) => Promise<void>} */
  const outcomeOf = (run, after) =>
    new Promise((resolve, reject) => {
      const refuse = (/** @type {object} */ why) => reject(new Error(`${run}: ${JSON.stringify(why)}`));
      const take = (/** @type {any} */ frame) =>
        frame.type === 'reset' ? refuse(frame) : isOutcome(frame) && resolve();
      scope.after(CLIENTS.websocket({ url: hub.url, query: { run, after } }, take, refuse));
    });
  const { cursor } = await publishPatiently(hub, wholeRun('before-the-head'));
  await publishPatiently(hub, wholeRun('near-the-head'));
  const numbers = Array.from({ length: count }, (_, n) => Math.floor((n * filler.runs) / count));
  const [crowd, nearTheHead] = await Promise.all([
    secondsOf(() => Promise.all(numbers.map((number) => outcomeOf(`run-${number}`, filler.cursorBefore(number))))),
    secondsOf(() => outcomeOf('near-the-head', cursor)),
  ]).finally(scope.close);
  return [
    { label: `${count} browsers with old cursors, after a restart`, value: crowd, unit: 's', under: 5 },
    { label: '  a reader near the head, which connects last', value: nearTheHead, unit: 's' },
  ];
}

/** @type {import('./fill.js').Benchmark} */
export async function stored(owner, { database, runs }) {
  const record = await newRecord(owner, database);
  const hub = await startHub(owner, record.settings);
  const filler = new Filler();
  await filler.fillTo(hub, SMALL);
  const small = await underWrites(hub, () => timeReads(hub, SMALL));
  const writeRate = (runs - SMALL) / (await secondsOf(() => filler.fillTo(hub, runs)));
  // A hub that stops folds SQLite's write-ahead log into its file.
  await hub.stop();
  const bytes = await record.bytes();
  await hub.start();
  const [browsers, large, dashboards] = await underWrites(
    hub,
    async () =>
      /** @type {const} */ ([
        await returningBrowsers(hub, filler),
        await timeReads(hub, runs),
        await besideDashboards(hub),
      ]),
  );

  await hub.stop();
  const isEmpty = async () => (await hub.read('/v1/runs', { train: 'Train0', limit: 1 })).runs.length === 0;
  const removal = await secondsOf(async () => {
    await hub.start({ 'record.retention': '1s', 'federation.retention': '1s' });
    await until('retention', isEmpty, PATIENTLY);
  });
  // The figure shows it if the room never comes back.
  await until('the room', async () => (await record.bytes()) < bytes / 10, {
    timeoutMs: runs / 50 + 3000,
    everyMs: 500,
  }).catch(() => {});

  return {
    title: `${runs} runs of ${EVENTS_IN_A_RUN} events, on ${database}`,
    figures: [
      { label: 'Runs written in a second', value: Math.round(writeRate), unit: '' },
      { label: 'Bytes for a run', value: Math.round(bytes / runs), unit: '', under: MOST_BYTES[database] },
      { label: '  against the bytes that were posted', value: bytes / filler.postedBytes, unit: '×' },
      ...Object.entries(large).flatMap(([name, ms]) => [
        { label: `${name}, median`, value: ms, unit: 'ms', under: name === '/v1/trains' ? 20 : undefined },
        {
          label: `  against that at ${SMALL} runs`,
          value: ms / small[name],
          unit: '×',
          under: name.endsWith('replay') ? 3 : undefined,
        },
      ]),
      ...dashboards,
      ...browsers,
      { label: 'Runs removed in a second', value: Math.round(runs / removal), unit: '' },
      {
        label: '  the time to remove a run, against writing it',
        value: (removal * writeRate) / runs,
        unit: '×',
        under: 0.34,
      },
      { label: '  the room that the record then takes', value: (await record.bytes()) / bytes, unit: '×' },
    ],
  };
}
