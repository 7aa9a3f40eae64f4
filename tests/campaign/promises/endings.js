import { OpenRuns } from '../open-runs.js';

/** @typedef {import('../history.js').History} History */
/** @typedef {import('../history.js').Frame} Frame */

/** @type {(a: Frame, b: Frame) => number} */
const byArrival = (a, b) => (a.at ?? 0) - (b.at ?? 0);

/** @param {Iterable<Frame>} frames */
function leftOpen(frames) {
  const runs = new OpenRuns();
  for (const frame of frames) runs.note(frame);
  return [...runs.open.keys()];
}

/**
 * Runs that a live subscriber saw begin and never saw end. One is `beyondReach` if the record
 * never had it and the connections that brought it are gone: its start died with a hub.
 * @param {History} history
 */
export function* unendedLiveRuns({ logs, subscribers }) {
  const recorded = new Set(logs.flatMap(({ events }) => events.map(({ run }) => run)));
  for (const { name, subscriptions } of subscribers) {
    const live = subscriptions.filter(({ feed }) => feed !== 'record');
    for (const run of leftOpen(live.flatMap(({ frames }) => frames).sort(byArrival))) {
      const isConnected = live.some(({ endedAt, frames }) => !endedAt && frames.some((frame) => frame.run === run));
      yield { name, run, beyondReach: !recorded.has(run) && !isConnected };
    }
  }
}

/** @param {History} history */
export function* everyRunEnds(history) {
  for (const { hub, events } of history.logs) {
    for (const run of leftOpen(events)) yield `${run} has no outcome in the record of ${hub}`;
  }
  for (const { name, run, beyondReach } of unendedLiveRuns(history)) {
    if (!beyondReach) yield `${name} saw ${run} begin on the live feed, and never saw it end`;
  }
}
