// Every train that has a manifest, or has run lately.
import { h, memo } from '../../page/dom.js';
import { addressOf } from '../address.js';
import { bars, newChart } from '../chart.js';
import { compact, count, duration, percent } from '../format.js';
import { card, empty, heading, loading, note, table } from '../parts.js';
import {
  ended,
  failureRate,
  idleTrain,
  outcomeSeries,
  rangeChoices,
  rangeOf,
  readManifests,
  readStatistics,
} from './statistics.js';

/** @typedef {import('./statistics.js').Train} Train */

const MOST_ROWS = 200;

/**
 * @param {Train} train
 * @param {number[]} times
 */
function sparkline(train, times) {
  const top = Math.max(1, ...train.buckets.map(ended));
  return h(
    'div.sparkline',
    { 'aria-hidden': 'true' },
    bars(times.length, outcomeSeries([train], times), top),
  );
}

/** @param {import('../visit.js').Visit} visit */
export function showTrains(visit) {
  const range = rangeOf(visit.params);
  /** @type {Awaited<ReturnType<typeof readStatistics>> | undefined} */
  let statistics;
  /** @type {Map<string, import('./statistics.js').Manifest>} */
  let manifests = new Map();
  const load = async () => {
    [statistics, manifests] = await Promise.all([readStatistics(visit.api, range), readManifests(visit.api)]);
    const active = new Set(statistics.trains.map(({ trainName }) => trainName));
    statistics.trains.push(...[...manifests.keys()].filter((name) => !active.has(name)).map(idleTrain));
  };
  visit.poll(load, () => range.everyMs);

  /** @param {Train} train */
  const name = ({ trainName }) => [
    h(
      'a.clip',
      { href: addressOf('train', { name: trainName, since: range.since }), title: trainName },
      trainName,
    ),
    h('span.clip.muted', null, manifests.get(trainName)?.description),
  ];
  const list = memo((/** @type {Train[]} */ trains, /** @type {number[]} */ times) => {
    const busiest = trains
      .toSorted((a, b) => ended(b) + b.running - ended(a) - a.running)
      .slice(0, MOST_ROWS);
    /** @type {Array<import('../parts.js').Column<Train>>} */
    const columns = [
      ['Train', name, '.name.widest'],
      ['Activity', (train) => sparkline(train, times), '.activity'],
      ['Running', (train) => count(train.running), '.number'],
      ['Ended', (train) => count(ended(train)), '.number'],
      ['Failure rate', (train) => percent(failureRate(train)), '.number'],
      ['Median', (train) => duration(train.p50Ms), '.number'],
      ['p95', (train) => duration(train.p95Ms), '.number'],
    ];
    busiest.sort((a, b) => a.trainName.localeCompare(b.trainName));
    const rest =
      trains.length > MOST_ROWS &&
      note(`These are the ${MOST_ROWS} busiest of ${count(trains.length)} trains.`);
    return h(
      'div.card',
      null,
      table('Trains', columns, busiest, (train) => train.trainName),
      rest,
    );
  });

  const chart = newChart(visit.redraw);
  const body = () => {
    if (!statistics) return loading();
    const { trains, times } = statistics;
    if (trains.length === 0)
      return empty(
        'No trains in this span of time',
        'A train appears when it runs, or when a worker declares its manifest.',
      );
    const series = outcomeSeries(trains, times);
    const plot = chart({
      name: 'Throughput',
      kind: 'bars',
      times,
      series,
      formatValue: compact,
      formatTime: range.formatTime,
    });
    return [
      card('Throughput', h('span.muted', null, `runs ended per ${range.per}`), plot),
      list(trains, times),
    ];
  };
  visit.show('Trains', () => [heading('Trains', rangeChoices(range, 'trains')), body()]);
}
