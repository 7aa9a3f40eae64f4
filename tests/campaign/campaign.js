// A campaign: start everything, deal faults in rounds under a steady load, and let it all settle.
import { setTimeout as pause } from 'node:timers/promises';
import { describeFaults } from './faults.js';
import { federate, startFileChanges } from './files.js';
import { readMemory, readQueues } from './gauges.js';
import { emptyHistory } from './history.js';
import { startLoad } from './load.js';
import { probeDelivery, probeRuns } from './probes.js';
import { seededRandom } from './random.js';
import { repeat } from './repeat.js';
import { startServices } from './services.js';
import { settleFiles, settleRuns } from './settle.js';
import { panicsIn, startSites } from './sites.js';
import { startSubscribers } from './subscribers.js';
import { startWorkers } from './workers.js';

/** @typedef {import('./faults.js').Fault} Fault */

/** The longest outlasts a lease, and the time in which a hub notices a silent bus. */
const HOLDS_MS = [200, 500, 1000, 1000, 2000, 4000];
const MOST_AT_ONCE = 4;
const CALM_MS = 700;

/**
 * Every fault comes once before any comes twice. The first slows a subscriber, so that the
 * shortest campaign sheds something.
 * @param {Fault[]} faults
 * @param {import('./random.js').Random} random
 * @returns {Generator<{ faults: Fault[], holdMs: number }, never>}
 */
function* deal(faults, random) {
  yield { faults: [random.pick(faults.filter(({ slows }) => slows))], holdMs: 0 };
  for (let deck = random.shuffled(faults); ;) {
    /** @type {Fault[]} */
    const hand = [];
    for (let wanted = 1 + random.below(MOST_AT_ONCE); wanted > 0; wanted -= 1) {
      const index = deck.findIndex(({ target }) => hand.every((held) => held.target !== target));
      if (index >= 0) hand.push(...deck.splice(index, 1));
    }
    yield { faults: hand, holdMs: random.pick(HOLDS_MS) };
    if (deck.length === 0) deck = random.shuffled(faults);
  }
}

/**
 * The seed decides the faults, their order and their lengths. What each one meets is up to the machine.
 * @param {import('../support/scope.js').Owner} owner
 * @param {object} plan it goes on until it has had both its faults and its runs
 * @param {number} plan.seed
 * @param {number} plan.faults
 * @param {number} plan.runs
 * @param {number} plan.rate the workers' runs in a second
 * @param {AbortSignal} [plan.enough] ends the faults early; the campaign still settles
 * @param {(line: string) => void} [plan.say]
 */
export async function runCampaign(owner, { seed, faults, runs, rate, enough, say }) {
  const history = emptyHistory();
  const services = await startServices(owner);
  const sites = await startSites(owner, services, history.crashes);
  const { stations } = sites;
  const [{ workers, faults: workerFaults }, subscribers] = await Promise.all([
    startWorkers(owner, services, stations, history),
    startSubscribers(owner, stations),
    federate(sites),
  ]);
  history.subscribers = subscribers.map((subscriber) => subscriber.history);
  const products = () => [
    ...stations.map(({ name, hub }) => ({ name, child: hub.child })),
    ...workers.map(({ role, current }) => ({ name: role.name, child: current.child })),
  ];

  /** @param {{ faults: Fault[], holdMs: number }} round */
  const play = async ({ faults: hand, holdMs }) => {
    await Promise.all(hand.map(({ begin }) => begin()));
    await pause(holdMs);
    const standing = hand.filter(({ mustNotHoldRuns }) => mustNotHoldRuns);
    await Promise.all(hand.filter((fault) => !standing.includes(fault)).map(({ lift }) => lift()));
    const during = describeFaults(standing);
    for (const { slows } of standing) if (slows) await probeDelivery(history, slows, stations, during);
    if (during) await Promise.all(workers.map((worker) => probeRuns(history, worker, during)));
    await Promise.all(standing.map(({ lift }) => lift()));
    history.faults.push(...hand.map((fault) => describeFaults([fault])));
    sites.turnDoor();
    await pause(CALM_MS);
  };

  const load = startLoad(owner, {
    workers,
    stations,
    rate,
    random: seededRandom(seed, 'runs'),
    acknowledged: history.acknowledged,
  });
  const changes = startFileChanges(owner, stations, seededRandom(seed, 'files'));
  const watches = [
    repeat(owner, 500, () => history.gauges.push(...products().flatMap(({ name, child }) => readMemory(name, child)))),
    ...stations.map((station) => repeat(owner, 500, async () => history.gauges.push(...(await readQueues(station))))),
  ];
  const deck = [...services.faults, ...sites.faults, ...workerFaults, ...subscribers.flatMap((each) => each.faults())];
  for (const round of deal(deck, seededRandom(seed, 'faults'))) {
    say?.(
      `${history.faults.length} faults, ${load.runs()} runs: ${describeFaults(round.faults)} for ${round.holdMs} ms`,
    );
    await play(round);
    const dead = products().find(({ child }) => child.exit);
    if (dead) throw new Error(`${dead.name} ended by itself:\n${dead.child.stderr.slice(-4000)}`);
    if (enough?.aborted || (history.faults.length >= faults && load.runs() >= runs)) break;
  }

  say?.('Settling');
  [history.fates] = await Promise.all([changes.stop(), load.stop(), ...watches.map((stop) => stop())]);
  await Promise.all([settleRuns(history, stations, workers, subscribers), settleFiles(history, stations)]);
  history.crashes.push(...stations.flatMap(({ name, hub }) => panicsIn(name, hub.child.stderr)));
  return history;
}
