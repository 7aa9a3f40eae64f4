// A campaign: start everything, deal faults in rounds under a steady load, and let it all settle.
import { setTimeout as pause } from 'node:timers/promises';
import { startTroubles } from './alerts.js';
import { startBulk } from './bulk.js';
import { deal } from './deal.js';
import { describeFaults } from './faults.js';
import { federate, startFileChanges } from './files.js';
import { readMemory, readQueues } from './gauges.js';
import { leadFaults } from './leads.js';
import { startLoad } from './load.js';
import { probeDelivery, probeRuns } from './probes.js';
import { seededRandom } from './random.js';
import { publishOldestRun, queryFault, readCosts } from './reads.js';
import { repeat } from './repeat.js';
import { startServices } from './services.js';
import { settleAlerts, settleFiles, settleRuns, settleStreams } from './settle.js';
import { startSites } from './sites.js';
import { startStreams } from './streams.js';
import { startSubscribers } from './subscribers.js';
import { startWorkers } from './workers.js';

const CALM_MS = 700;

/**
 * The seed decides the faults, their order and their lengths. What each one meets is up to the machine.
 * @param {import('../support/scope.js').Owner} owner
 * @param {import('./history.js').History} history is whole once the owner has ended
 * @param {object} plan it goes on until it has had its faults, its runs, and each fault that comes first
 * @param {number} plan.seed
 * @param {number} plan.faults
 * @param {number} plan.runs
 * @param {number} plan.rate the workers' runs in a second
 * @param {number} plan.bulk further runs in a second, until there are enough
 * @param {number} plan.overlap the most faults at once
 * @param {AbortSignal} [plan.enough] ends the faults early; the campaign still settles
 * @param {(line: string) => void} [plan.say]
 */
export async function runCampaign(owner, history, plan) {
  const { seed, faults, runs, rate, bulk: bulkRate, overlap, enough, say } = plan;
  const services = await startServices(owner);
  const sites = await startSites(owner, services, history);
  const { stations } = sites;
  await publishOldestRun(stations[0].hub);
  const [{ workers, faults: workerFaults }, subscribers] = await Promise.all([
    startWorkers(owner, services, stations, history),
    startSubscribers(owner, stations),
    federate(sites),
  ]);
  history.subscribers = subscribers.map((subscriber) => subscriber.history);
  const products = () => [
    ...stations.map(({ name, hub }) => ({ name, child: hub.child })),
    ...workers.map(({ role, child }) => ({ name: role.name, child })),
  ];

  /** @param {import('./deal.js').Round} round */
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

  const stopTroubles = await startTroubles(owner, stations, history.troubles);
  const load = startLoad(owner, { workers, stations, rate, random: seededRandom(seed, 'runs'), history });
  const bulk = startBulk(owner, {
    workers,
    stations,
    rate: bulkRate,
    isEnough: (bulkRuns) => load.runs() + bulkRuns >= runs,
    history,
  });
  const runsSoFar = () => load.runs() + bulk.runs();
  const changes = startFileChanges(owner, stations, seededRandom(seed, 'files'));
  const stops = [
    load.stop,
    bulk.stop,
    startStreams(owner, stations, history.streams),
    stopTroubles,
    repeat(owner, 1000, () => history.gauges.push(...products().flatMap(({ name, child }) => readMemory(name, child)))),
    ...stations.map((station) => repeat(owner, 1000, async () => history.gauges.push(...(await readQueues(station))))),
  ];
  const deck = [
    ...services.faults,
    ...sites.faults,
    ...leadFaults(history, services.database, stations),
    queryFault(history, services.database, stations[0]),
    ...workerFaults,
    ...subscribers.flatMap((subscriber) => subscriber.faults()),
  ];
  const due = new Set(deck.filter(({ comesFirst }) => comesFirst));
  for (const round of deal(deck, overlap, seededRandom(seed, 'faults'))) {
    say?.(
      `${history.faults.length} faults, ${runsSoFar()} runs: ${describeFaults(round.faults)} for ${round.holdMs} ms`,
    );
    await play(round);
    const dead = products().find(({ child }) => child.exit);
    if (dead) throw new Error(`${dead.name} ended by itself:\n${dead.child.stderr.slice(-4000)}`);
    round.faults.forEach((fault) => due.delete(fault));
    if (due.size === 0 && (enough?.aborted || (history.faults.length >= faults && runsSoFar() >= runs))) break;
  }

  say?.('Settling');
  [history.fates] = await Promise.all([changes.stop(), ...stops.map((stop) => stop())]);
  await Promise.all([settleRuns(history, stations, workers, subscribers, say), settleFiles(history, stations)]);
  say?.('Reading streams and alerts');
  await Promise.all([settleStreams(history, stations), settleAlerts(history, stations)]);
  history.costs = await readCosts(services.database, stations[0].hub);
}
