// What a hub has made of its runs, once an overload is over.
import { event } from '../../tests/support/events.js';
import { until } from '../../tests/support/until.js';
import { PATIENTLY } from '../timing.js';

/** @typedef {import('../../tests/support/hub.js').Hub} Hub */
/** @typedef {{ database: string, quick: boolean }} Plan */
/** @typedef {(owner: import('../../tests/support/scope.js').Owner, plan: Plan) => Promise<import('../runner.js').Report>} Benchmark */

/** @param {Plan} plan */
export const leaseSecondsOf = ({ quick }) => (quick ? 3 : 15);

/**
 * Waits until the hub has written its queue, and has judged every lease that was then running.
 * @param {Hub} hub
 * @param {number} leaseSeconds
 */
export async function caughtUp(hub, leaseSeconds) {
  const slowly = { ...PATIENTLY, everyMs: 500 };
  const isIdle = async () => (await hub.read('/readyz')).ready && (await hub.metric('record_lag_events')) === 0;
  await until('the record to catch up', isIdle, slowly);
  const marker = event('Started', 'marker', { trainName: 'Marker', leaseSeconds });
  await until('a post to be taken', () => hub.publish(marker), slowly);
  await until('a lease to lapse', async () => (await hub.read('/v1/runs/marker')).presumed, slowly);
}

/**
 * Counts a train's runs by their outcome, or by `failureException` where they have one.
 * @param {Hub} hub
 * @param {string} train
 */
export async function tally(hub, train) {
  const isOver = async () => (await hub.read('/v1/runs', { train, state: 'InProgress', limit: 1 })).runs.length === 0;
  // A run that is still open after this is counted as such.
  await until('the verdicts', isOver, { timeoutMs: 60_000, everyMs: 500 }).catch(() => {});
  /** @type {Record<string, number>} */
  const counts = { Completed: 0, InProgress: 0, OutcomeLost: 0, WorkerLost: 0, untagged: 0, all: 0 };
  for (let after; after !== null;) {
    /** @type {{ runs: any[], next: string | null }} */
    const { runs, next } = await hub.read('/v1/runs', { train, after, limit: 500, output: false });
    for (const { trainState, failureException = trainState, tags } of runs) {
      counts[failureException] += 1;
      counts.untagged += tags ? 0 : 1;
    }
    counts.all += runs.length;
    after = next;
  }
  return counts;
}

/**
 * @param {Hub} hub
 * @returns {Promise<string[]>} the reason for each gap in the record
 */
export async function gapsIn(hub) {
  const reasons = [];
  for (let after = 'start'; ;) {
    const { cursor, gaps = [] } = await hub.read('/v1/events', { after, run: 'marker' });
    if (cursor === after) return reasons;
    for (const { reason } of gaps) reasons.push(reason);
    after = cursor;
  }
}
