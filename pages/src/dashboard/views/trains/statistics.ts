// How trains' runs have gone over a span of time, and the addresses of the runs behind each figure.
import { addressOf } from '../../address';
import { iso, sum } from '../../format';
import type { Api, Query } from '../../hub/api';
import type { Bucket, Train } from '../../hub/types';
import type { Series } from '../../parts/chart';
import type { Range } from './ranges';

export const ENDED = { state: ['Completed', 'Failed', 'Cancelled'] };
export const TIMED = { ...ENDED, sort: 'duration' };
export const FAILED = { state: 'Failed' };
export const WITH_FAILED_ATTEMPT = { failure: 'any' };

type Tally = Omit<Bucket, 'start'>;

export interface Statistics {
  trains: Train[];
  /** Every bucket's start, by the hub's clock. */
  times: number[];
  /** The runs that were counted in one bucket, or in them all. */
  runsAt: (query: Query, index?: number) => string;
}

export async function readStatistics(api: Api, range: Range, train?: string): Promise<Statistics> {
  const answer = await api.get('/v1/trains', { since: range.since, bucket: `${range.bucketSeconds}s`, train });
  const [since, until, width] = [Date.parse(answer.since), Date.parse(answer.until), range.bucketSeconds * 1000];
  const first = Math.floor(since / width);
  const times = Array.from({ length: Math.ceil(until / width) - first }, (_, index) => (first + index) * width);
  const runsAt = (query: Query, index?: number) => {
    // The span begins and ends inside a bucket.
    const [from, to] =
      index === undefined ? [since, until] : [Math.max(times[index], since), Math.min(times[index] + width, until)];
    return addressOf('runs', { train, ...query, since: iso(from), until: iso(to) });
  };
  return { trains: answer.trains, times, runsAt };
}

export const idleTrain = (trainName: string): Train => ({
  trainName,
  queued: 0,
  running: 0,
  completed: 0,
  failed: 0,
  cancelled: 0,
  buckets: [],
});

export const ended = ({ completed, failed, cancelled }: Tally) => completed + failed + cancelled;

export const failureRate = (tally: Tally | undefined) =>
  tally && ended(tally) > 0 ? tally.failed / ended(tally) : undefined;

/** One for each time. */
export function talliesAt(train: Train, times: number[]) {
  const byStart = new Map(train.buckets.map((bucket) => [Date.parse(bucket.start), bucket]));
  return times.map((time) => byStart.get(time));
}

/** How many of these trains' runs ended each way. */
export function outcomeSeries(trains: Train[], { times, runsAt }: Statistics): Series[] {
  const all = trains.map((train) => talliesAt(train, times));
  const outcomes = [
    ['Completed', 'completed', 'good'],
    ['Failed', 'failed', 'bad'],
    ['Cancelled', 'cancelled', 'stopped'],
  ] as const;
  return outcomes.map(([state, key, tone]) => ({
    name: state,
    tone,
    values: times.map((_, index) => sum(all.map((tallies) => tallies[index]?.[key] ?? 0))),
    addressAt: (index) => runsAt({ state }, index),
  }));
}
