// What a hub says of its runs to those who come after it all: a query, and a late subscriber.
import { event, uniqueName } from '../support/events.js';
import { newScope } from '../support/scope.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { toFrame } from './history.js';
import { TRAIN } from './load.js';
import { inWords } from './promises/truth.js';

/** @typedef {import('../support/hub.js').Hub} Hub */

const RUNS_IN_A_QUERY = 99;
const MOST_LATE_RUNS = 5000;

/**
 * @param {Hub} hub
 * @param {string} [train]
 */
async function queryRuns(hub, train) {
  /** @type {Map<string, string>} */
  const queried = new Map();
  for (let after; after !== null;) {
    /** @type {{ runs: any[], next: string | null }} */
    const { runs, next } = await hub.read('/v1/runs', { train, after, limit: 500, output: false });
    for (const { externalId, trainState, attempt, phase } of runs)
      queried.set(externalId, inWords(trainState, attempt, phase));
    after = next;
  }
  return queried;
}

/**
 * Asks for runs from all through the campaign.
 * @param {Hub} hub
 */
async function subscribeLate(hub) {
  const all = [...(await queryRuns(hub, TRAIN)).keys()];
  const runs = all.filter((_, index) => index % Math.ceil(all.length / MOST_LATE_RUNS) === 0);
  /** @type {import('./history.js').Frame[]} */
  const frames = [];
  for (let turn = 0; turn * RUNS_IN_A_QUERY < runs.length; turn += 1) {
    const [scope, marker] = [newScope(), uniqueName('marker')];
    const run = [...runs.slice(turn * RUNS_IN_A_QUERY, (turn + 1) * RUNS_IN_A_QUERY), marker];
    const subscriber = await subscribe(scope, PROTOCOLS[turn % PROTOCOLS.length], hub, { run, output: false });
    await hub.publish(event('Completed', marker));
    await subscriber.outcome(marker).finally(scope.close);
    frames.push(...subscriber.events.map(toFrame));
  }
  return { runs, frames };
}

/**
 * @param {import('./sites.js').Station[]} stations
 * @returns {Promise<import('./history.js').History['answers']>}
 */
export async function readAnswers(stations) {
  const lates = await Promise.all(stations.map(({ hub }) => subscribeLate(hub)));
  // The late subscribers' markers are runs too, so the queries that count come after all of them.
  return Promise.all(
    stations.map(async ({ name, site, hub }, n) => ({
      site,
      hub: name,
      late: lates[n],
      queried: await queryRuns(hub),
    })),
  );
}
