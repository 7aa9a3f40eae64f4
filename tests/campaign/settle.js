// The end of a campaign: let everything heal, and read what each party has. A wait that runs out
// is no error here, since the checker says which promise that breaks.
import { isDeepStrictEqual } from 'node:util';
import { openAlerts } from '../alerts/alerts.js';
import { wholeRun } from '../support/events.js';
import { until } from '../support/until.js';
import { alertReader } from './alerts.js';
import { readAnswers } from './answers.js';
import { hasNothingToFederate, readHoldings } from './files.js';
import { TRAIN } from './load.js';
import { readLog } from './log.js';
import { liveDisagreements } from './promises/truth.js';
import { readStreams } from './streams.js';
import { hasNothingToDeliver } from './webhooks.js';

/** @typedef {import('./sites.js').Station} Station */

const HEALING_MS = 90_000;

/**
 * @param {string} what
 * @param {() => unknown} condition
 */
const allowTimeFor = (what, condition) =>
  until(what, condition, { timeoutMs: HEALING_MS, everyMs: 250 }).catch((error) => console.error(error.message));

/** @param {Station} station */
async function isAtRest({ hub }) {
  const { ready, record } = await hub.read('/v1/status');
  const { runs } = await hub.read('/v1/runs', { state: ['Pending', 'InProgress'], limit: 1 });
  return ready && record.lagEvents === 0 && runs.length === 0;
}

/**
 * @param {import('./subscribers.js').SubscriberProcess} subscriber
 * @param {Station} station
 */
async function hasCaughtUp(subscriber, { hub }) {
  const train = subscriber.history.trains;
  const unread = await hub.read('/v1/events', { train, after: subscriber.cursor, limit: 1 });
  for (const run of subscriber.runs.open.keys()) {
    if ((await hub.get(`/v1/runs/${run}`)).status !== 404) return false;
  }
  return unread.events.length === 0 && subscriber.latest('live')?.frames.length;
}

/**
 * @param {import('./history.js').History} history
 * @param {Station[]} stations
 * @param {import('./workers.js').WorkerProcess[]} workers
 * @param {import('./subscribers.js').SubscriberProcess[]} subscribers
 * @param {(line: string) => void} [say]
 */
export async function settleRuns(history, stations, workers, subscribers, say) {
  /** @param {string} site */
  const stationAt = (site) => /** @type {Station} */ (stations.find((station) => station.site === site));
  await Promise.all(stations.map(({ hub }) => hub.ready()));
  // Once a new run of a worker has been recorded, its links are back, and it can shut down in time.
  const retire = async (/** @type {import('./workers.js').WorkerProcess} */ worker) => {
    const [id, { hub }] = [await worker.run({ train: TRAIN, count: 1 }), stationAt(worker.role.site)];
    await allowTimeFor(`the last run of ${worker.role.name}`, () => hub.read(`/v1/runs/${id}`));
    worker.stop();
    await worker.bury();
  };
  await Promise.all(workers.map(retire));
  for (const station of stations) await allowTimeFor(`${station.name} to rest`, () => isAtRest(station));

  // What a live subscriber is yet to be told comes before this run.
  for (const { name, hub } of stations) {
    await until(`${name} to take a run`, () => hub.publish(wholeRun(`last:${name}`, { trainName: TRAIN })));
  }
  const catchUp = (/** @type {import('./subscribers.js').SubscriberProcess} */ subscriber) =>
    allowTimeFor(`${subscriber.history.name} to catch up`, () =>
      hasCaughtUp(subscriber, stationAt(subscriber.history.site)),
    );
  await Promise.all(subscribers.map(catchUp));
  say?.('Reading every run');
  history.answers = await readAnswers(stations);
  await allowTimeFor('the last corrections', () => liveDisagreements(history).next().done);
  await Promise.all(subscribers.map(({ child }) => child.kill()));
  say?.('Reading the logs');
  history.logs = await Promise.all(stations.map(readLog));
}

/**
 * @param {import('./history.js').History} history whose runs have settled
 * @param {Station[]} stations
 */
export async function settleStreams({ streams, lives }, stations) {
  // A library's run completes only after its stream's close has been acknowledged.
  const endings = lives.filter(({ records }) => records === 'hub').flatMap((life) => life.endings);
  const completed = new Set(endings.filter(({ outcome }) => outcome === 'Completed').map(({ ended }) => ended));
  for (const stream of streams.filter(({ run }) => completed.has(run))) stream.acknowledged = stream.written.length;
  await Promise.all(stations.map((station) => readStreams(station, streams)));
}

/**
 * @param {import('./history.js').History} history whose runs have settled
 * @param {Station[]} stations
 */
export async function settleAlerts(history, stations) {
  const readers = stations.map(alertReader);
  const readAlerts = () => Promise.all(readers.map((read) => read()));
  // The last runs may yet resolve an alert, which is then to be delivered.
  const readAtRest = async () => {
    history.alerts = await readAlerts();
    const isDelivered = (await Promise.all(stations.map(hasNothingToDeliver))).every(Boolean);
    const isWorkFailing = await Promise.all(stations.map(async ({ hub }) => (await openAlerts(hub, TRAIN)).length > 0));
    const after = await readAlerts();
    return isDelivered && !isWorkFailing.includes(true) && isDeepStrictEqual(after, history.alerts);
  };
  await allowTimeFor('the webhooks to catch up', readAtRest);
}

/**
 * @param {import('./history.js').History} history
 * @param {Station[]} stations
 */
export async function settleFiles(history, stations) {
  await allowTimeFor('the sites to agree', async () => {
    if ((await Promise.all(stations.map(hasNothingToFederate))).includes(false)) return false;
    history.holdings = await Promise.all(stations.map(readHoldings));
    return history.holdings.every(({ files }) => isDeepStrictEqual(files, history.holdings[0].files));
  });
  if (history.holdings.length === 0) history.holdings = await Promise.all(stations.map(readHoldings));
}
