import { phaseOf, replaces } from '../../support/standing.js';

/** @typedef {import('../history.js').History} History */
/** @typedef {import('../history.js').Frame} Frame */

/**
 * How each run stands for the reader of these frames.
 * @param {Frame[]} frames
 */
function standings(frames) {
  /** @type {Map<string, Frame>} */
  const latest = new Map();
  for (const frame of frames) {
    if (frame.run !== undefined && replaces(frame, latest.get(frame.run))) latest.set(frame.run, frame);
  }
  return new Map(
    [...latest].map(([run, { state = '', attempt, phase }]) => [run, inWords(state, attempt, phaseOf(state, phase))]),
  );
}

/**
 * @param {string} state
 * @param {number | undefined} attempt
 * @param {string} phase
 */
export const inWords = (state, attempt, phase) => `${state} (${phase}) in attempt ${attempt}`;

/**
 * What a query of the site's first hub says.
 * @param {History} history
 * @param {string} site
 */
const truthAt = ({ answers }, site) => answers.find((answer) => answer.site === site)?.queried ?? new Map();

/**
 * @param {string} reader
 * @param {Map<string, string>} held
 * @param {Map<string, string>} truth
 * @param {Iterable<string>} runs
 */
function* disagreements(reader, held, truth, runs) {
  for (const run of runs) {
    if (held.get(run) !== truth.get(run)) yield `${reader} has ${run} ${held.get(run)}, and a query ${truth.get(run)}`;
  }
}

/**
 * What each live connection that lasted holds of the recorded runs. One that ended may have ended
 * ahead of a correction.
 * @param {History} history
 */
export function* lastingLiveViews(history) {
  for (const { name, site, subscriptions } of history.subscribers) {
    const truth = truthAt(history, site);
    for (const { frames } of subscriptions.filter(({ feed, endedAt }) => feed === 'live' && !endedAt)) {
      const held = standings(frames);
      yield { name, held, truth, runs: [...held.keys()].filter((run) => truth.has(run)) };
    }
  }
}

/** @param {History} history */
export function* liveDisagreements(history) {
  for (const { name, held, truth, runs } of lastingLiveViews(history))
    yield* disagreements(`${name}, on the live feed,`, held, truth, runs);
}

/** @param {History} history */
export function* oneTruth(history) {
  for (const { site, hub, queried, late } of history.answers) {
    const truth = truthAt(history, site);
    if (late.runs.length === 0) yield `${hub} had no late subscriber`;
    yield* disagreements(`a query of ${hub}`, queried, truth, new Set([...truth.keys(), ...queried.keys()]));
    yield* disagreements(`a late subscriber of ${hub}`, standings(late.frames), truth, late.runs);
  }
  for (const { site, hub, events } of history.logs) {
    const [held, truth] = [standings(events), truthAt(history, site)];
    yield* disagreements(`the log of ${hub}`, held, truth, new Set([...truth.keys(), ...held.keys()]));
  }
  for (const { name, site, subscriptions } of history.subscribers) {
    const held = standings(subscriptions.filter(({ feed }) => feed === 'record').flatMap(({ frames }) => frames));
    yield* disagreements(`${name}, on the record feed,`, held, truthAt(history, site), held.keys());
  }
  yield* liveDisagreements(history);
}
