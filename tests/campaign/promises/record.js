import { identity, isOutcome } from '../history.js';

/** @typedef {import('../history.js').Frame} Frame */

/**
 * @param {Frame[]} got
 * @param {Frame[]} wanted
 */
function firstDifference(got, wanted) {
  for (let index = 0; index < Math.max(got.length, wanted.length); index += 1) {
    const [mine, theirs] = [got, wanted].map((events) => (events[index] ? identity(events[index]) : 'nothing'));
    if (mine !== theirs) return `at ${index} it has ${mine} where the log has ${theirs}`;
  }
  return undefined;
}

/** @param {import('../history.js').History} history */
export function* recordMissesNothing({ logs, acknowledged, lives, subscribers }) {
  for (const site of new Set(logs.map((log) => log.site))) {
    /** @type {<T extends { site: string }>(all: T[]) => T[]} */
    const here = (all) => all.filter((each) => each.site === site);
    const [{ events: log }, ...others] = here(logs);

    const ids = new Set(log.map(({ id }) => id));
    for (const { id } of here(acknowledged)) {
      if (!ids.has(id)) yield `${id} was acknowledged, and is not in the record of the ${site}`;
    }

    // A worker that only has the bus is promised nothing; the others say at shutdown what they lost.
    const outcomes = new Map(
      log.filter((event) => isOutcome(event) && !event.presumed).map(({ run, type }) => [run, type]),
    );
    for (const { records, report, endings } of here(lives)) {
      if (records === 'bus' || !report || report.unsent + report.unrecorded + report.shed > 0) continue;
      for (const { ended, outcome } of endings) {
        if (outcomes.get(ended) !== outcome) yield `${ended} was ${outcome}, and the record has ${outcomes.get(ended)}`;
      }
    }

    for (const { hub, events } of others) {
      const difference = firstDifference(events, log);
      if (difference) yield `${hub} gives another log: ${difference}`;
    }

    for (const { name, trains, subscriptions } of here(subscribers)) {
      const frames = subscriptions.filter(({ feed }) => feed === 'record').flatMap((each) => each.frames);
      if (frames.some(({ type }) => type === 'reset')) yield `${name} had its cursor refused`;
      const wanted = log.filter(({ train }) => train !== undefined && trains.includes(train));
      const difference = firstDifference(
        frames.filter(({ id }) => id),
        wanted,
      );
      if (difference) yield `${name} read another log: ${difference}`;
    }
  }
}
