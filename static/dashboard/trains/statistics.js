// What both views of trains read: statistics over a span of time, and manifests.
import { members } from '../../page/json.js';
import { addressOf } from '../address.js';
import { dayAndMinute, toMinute, toSecond } from '../format.js';
import { choices } from '../parts.js';

/** @typedef {{ completed: number, failed: number, cancelled: number, p50Ms?: number, p95Ms?: number, p99Ms?: number }} Tally */
/** @typedef {Tally & { trainName: string, running: number, buckets: Array<Tally & { start: string }> }} Train */

/**
 * @typedef {object} Manifest
 * @property {string} trainName
 * @property {string} [description]
 * @property {string} [schedule]
 * @property {number} [maxRetries]
 * @property {number} [timeoutSeconds]
 * @property {string} source its JSON, as it was sent
 */

const RANGES = [
  { since: '15m', buckets: 60, bucketSeconds: 15, per: '15 seconds', formatTime: toSecond, everyMs: 3000 },
  { since: '1h', buckets: 60, bucketSeconds: 60, per: 'minute', formatTime: toMinute, everyMs: 5000 },
  { since: '24h', buckets: 48, bucketSeconds: 1800, per: 'half hour', formatTime: toMinute, everyMs: 15_000 },
  {
    since: '7d',
    buckets: 56,
    bucketSeconds: 10_800,
    per: '3 hours',
    formatTime: dayAndMinute,
    everyMs: 60_000,
  },
];
const MOST_MANIFESTS = 5000;

/** @typedef {typeof RANGES[number]} Range */

/** @param {URLSearchParams} params */
export const rangeOf = (params) => RANGES.find(({ since }) => since === params.get('since')) ?? RANGES[1];

/**
 * @param {Range} range
 * @param {string} view
 * @param {import('../api.js').Query} [query]
 */
export function rangeChoices(range, view, query) {
  const options = RANGES.map(({ since }) => ({
    text: since,
    href: addressOf(view, { ...query, since }),
    isChosen: since === range.since,
  }));
  return choices('Span of time', options);
}

/**
 * @param {string} trainName
 * @returns {Train}
 */
export const idleTrain = (trainName) => ({
  trainName,
  running: 0,
  completed: 0,
  failed: 0,
  cancelled: 0,
  buckets: [],
});

/** @param {Tally} tally */
export const ended = ({ completed, failed, cancelled }) => completed + failed + cancelled;

/** @param {Tally | undefined} tally */
export const failureRate = (tally) => (tally && ended(tally) > 0 ? tally.failed / ended(tally) : undefined);

/**
 * @param {import('../api.js').Api} api
 * @param {Range} range
 * @param {string} [train]
 * @returns {Promise<{ trains: Train[], times: number[] }>} `times` has every bucket's start
 */
export async function readStatistics(api, { since, buckets, bucketSeconds }, train) {
  const { trains } = await api.get('v1/trains', { since, bucket: `${bucketSeconds}s`, train });
  const width = bucketSeconds * 1000;
  const latest = Math.floor(Date.now() / width);
  // The span begins inside a bucket, so it touches one more than its length.
  return {
    trains,
    times: Array.from({ length: buckets + 1 }, (_, index) => (latest - buckets + index) * width),
  };
}

/**
 * @param {Train} train
 * @param {number[]} times
 * @returns {Array<Tally | undefined>} one for each time
 */
export function talliesAt(train, times) {
  const byStart = new Map(train.buckets.map((bucket) => [Date.parse(bucket.start), bucket]));
  return times.map((time) => byStart.get(time));
}

/**
 * @param {Train[]} trains
 * @param {number[]} times
 * @returns {import('../chart.js').Series[]} how many of these trains' runs ended each way
 */
export function outcomeSeries(trains, times) {
  const all = trains.map((train) => talliesAt(train, times));
  /** @param {'completed' | 'failed' | 'cancelled'} key */
  const sums = (key) =>
    times.map((_, index) => all.reduce((sum, tallies) => sum + (tallies[index]?.[key] ?? 0), 0));
  return [
    { name: 'Completed', tone: 'good', values: sums('completed') },
    { name: 'Failed', tone: 'bad', values: sums('failed') },
    { name: 'Cancelled', tone: 'stopped', values: sums('cancelled') },
  ];
}

/** @param {import('../api.js').Api} api */
export async function readManifests(api) {
  /** @type {Map<string, Manifest>} */
  const manifests = new Map();
  let after;
  do {
    const page = members(await api.send('GET', 'v1/manifests', { after, limit: 500 }));
    for (const source of members(page.get('manifests') ?? '').values()) {
      const manifest = { ...JSON.parse(source), source };
      manifests.set(manifest.trainName, manifest);
    }
    after = /** @type {string | null} */ (JSON.parse(page.get('next') ?? 'null'));
  } while (after && manifests.size < MOST_MANIFESTS);
  return manifests;
}
