// One train: its manifest, and how its runs have gone.
import { h } from '../../page/dom.js';
import { members } from '../../page/json.js';
import { addressOf } from '../address.js';
import { newChart } from '../chart.js';
import { compact, count, duration, percent, roundDuration } from '../format.js';
import { card, facts, heading, loading, note, tiles, trail } from '../parts.js';
import {
  failureRate,
  idleTrain,
  outcomeSeries,
  rangeChoices,
  rangeOf,
  readManifests,
  readStatistics,
  talliesAt,
} from './statistics.js';

/** @typedef {import('./statistics.js').Manifest} Manifest */
/** @typedef {import('../chart.js').Series} Series */

/** @param {Manifest | undefined} manifest */
function manifestCard(manifest) {
  if (!manifest) return card('Manifest', null, note('No worker has declared a manifest for this train.'));
  const { description, schedule, maxRetries, timeoutSeconds, source } = manifest;
  /** @type {Parameters<typeof facts>[0]} */
  const properties = [...members(members(source).get('properties') ?? '')].map(([key, json]) => [
    `${key}`,
    h('code', null, json),
  ]);
  const pairs = facts([
    ['Description', description],
    ['Schedule', schedule && h('code', null, schedule)],
    ['Retries', maxRetries],
    ['Timeout', timeoutSeconds && duration(timeoutSeconds * 1000)],
    ...properties,
  ]);
  return card('Manifest', null, pairs);
}

/** @param {import('../visit.js').Visit} visit */
export function showTrain(visit) {
  const name = visit.params.get('name');
  if (!name) return location.replace(addressOf('trains'));
  const range = rangeOf(visit.params);
  /** @type {Awaited<ReturnType<typeof readStatistics>> | undefined} */
  let statistics;
  /** @type {Map<string, Manifest>} */
  let manifests = new Map();
  const load = async () => {
    [statistics, manifests] = await Promise.all([
      readStatistics(visit.api, range, name),
      readManifests(visit.api),
    ]);
  };
  visit.poll(load, () => range.everyMs);

  const [throughput, failures, durations] = [1, 2, 3].map(() => newChart(visit.redraw));
  /** @type {(state: string, value: number) => import('../../page/dom.js').Child} */
  const runsLink = (state, value) =>
    h('a', { href: addressOf('runs', { train: name, state }) }, count(value));
  /** @param {string} text */
  const unit = (text) => h('span.muted', null, text);

  const body = () => {
    if (!statistics) return loading();
    const {
      times,
      trains: [train = idleTrain(name)],
    } = statistics;
    const tallies = talliesAt(train, times);
    const axis = { times, formatTime: range.formatTime };
    /** @type {Series[]} */
    const rates = [{ name: 'Failed', tone: 'bad', values: tallies.map(failureRate) }];
    /** @type {Series[]} */
    const percentiles = [
      { name: 'Median', tone: 'running', values: tallies.map((tally) => tally?.p50Ms) },
      { name: 'p95', tone: 'retry', values: tallies.map((tally) => tally?.p95Ms) },
      { name: 'p99', tone: 'warning', values: tallies.map((tally) => tally?.p99Ms) },
    ];
    return [
      tiles([
        ['Running', runsLink('InProgress', train.running)],
        ['Completed', runsLink('Completed', train.completed)],
        [
          'Failed',
          runsLink('Failed', train.failed),
          train.failed > 0 && `${percent(failureRate(train))} of those that ended`,
        ],
        ['Cancelled', runsLink('Cancelled', train.cancelled)],
        ['Median', duration(train.p50Ms)],
        ['p95', duration(train.p95Ms), train.p99Ms !== undefined && `p99 is ${duration(train.p99Ms)}`],
      ]),
      h(
        'div.halves',
        null,
        card(
          'Throughput',
          unit(`runs ended per ${range.per}`),
          throughput({
            ...axis,
            name: 'Throughput',
            kind: 'bars',
            series: outcomeSeries([train], times),
            formatValue: compact,
          }),
        ),
        card(
          'Failure rate',
          unit('of the runs that ended'),
          failures({
            ...axis,
            name: 'Failure rate',
            kind: 'lines',
            series: rates,
            formatValue: percent,
            leastTop: 0.04,
          }),
        ),
        card(
          'Duration',
          unit('percentiles'),
          durations({
            ...axis,
            name: 'Duration',
            kind: 'lines',
            series: percentiles,
            formatValue: duration,
            round: roundDuration,
          }),
        ),
        manifestCard(manifests.get(name)),
      ),
    ];
  };
  visit.show(name, () => [
    trail(h('a', { href: addressOf('trains', { since: range.since }) }, 'Trains')),
    heading(
      h('bdi', null, name),
      h('a.button', { href: addressOf('runs', { train: name }) }, 'See its runs'),
      rangeChoices(range, 'train', { name }),
    ),
    body(),
  ]);
}
