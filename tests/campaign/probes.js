// Work that must finish while a fault still stands. "Does not wait" is thus judged with no stopwatch.
import { randomBytes } from 'node:crypto';
import { event, idsOf, isOutcome, step } from '../support/events.js';
import { newScope } from '../support/scope.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { readQueues } from './gauges.js';
import { TRAIN } from './load.js';

/** @typedef {import('./history.js').History} History */

const RUNS_IN_A_PROBE = 5;
// Every event of a run carries its tags, so these make each step 15 KB, which compression hardly shrinks.
const HEAVY_TAGS = Object.fromEntries(
  Array.from({ length: 30 }, (_, key) => [key, randomBytes(375).toString('base64')]),
);
const STEPS_IN_A_WAVE = 20;
/** Several times what the kernel's buffers take before the hub feels anything. */
const MOST_WAVES = 50;

/** @param {Promise<unknown>} work */
export const failureOf = (work) =>
  work.then(
    () => undefined,
    (error) => `${error.message} ${error.cause ?? ''}`.slice(0, 400),
  );

/**
 * @param {History} history
 * @param {import('./workers.js').WorkerProcess} worker
 * @param {string} during
 */
export async function probeRuns(history, worker, during) {
  const failure = await failureOf(worker.run({ train: TRAIN, count: RUNS_IN_A_PROBE }));
  history.probes.push({ kind: 'run', subject: worker.role.name, during, failure });
}

/**
 * Publishes at a subscriber that has stopped reading until its hub sheds. A second subscriber
 * with the same filter must get every wave meanwhile.
 * @param {History} history
 * @param {import('./subscribers.js').SubscriberProcess} slow
 * @param {import('./sites.js').Station[]} stations
 * @param {string} during
 */
export async function probeDelivery(history, slow, stations, during) {
  const { name, subscriptions } = slow.history;
  const live = /** @type {import('./history.js').Subscription} */ (slow.latest('live'));
  const station = /** @type {import('./sites.js').Station} */ (stations.find((each) => each.name === live.hub));
  const { hub } = station;
  const shed = () => hub.metric('queue_shed_total', { queue: 'subscribers' });
  const closed = () => hub.metric('subscribers_closed_total');
  /** @type {import('./history.js').Flood} */
  const flood = { subscriber: name, subscription: subscriptions.indexOf(live), ids: [], counted: 0 };
  const scope = newScope();

  const publishWaves = async () => {
    const witness = await subscribe(scope, slow.protocol, hub, { train: slow.ownTrain });
    const [before, closedBefore] = [await shed(), await closed()];
    const startedAt = Date.now() - 1000 * (await hub.read('/v1/status')).uptimeSeconds;
    // Nothing is shed for a subscriber that its hub has lost.
    const wasConnected = (live.frames.at(-1)?.at ?? 0) > startedAt && !live.endedAt;
    if (wasConnected) history.floods.push(flood);
    for (let wave = 0; wave < MOST_WAVES && flood.counted === 0; wave += 1) {
      const id = `flood.${history.probes.length}.${name}:${wave}`;
      const steps = Array.from({ length: STEPS_IN_A_WAVE }, (_, position) => step('JunctionCompleted', id, position));
      const whole = [event('Started', id, { tags: HEAVY_TAGS }), ...steps, event('Completed', id)];
      const events = whole.map((each) => ({ ...each, trainName: slow.ownTrain }));
      let tries = 0;
      await until('the hub to take a wave', () => ((tries += 1), hub.publish(events)));
      // A try that failed may have been recorded, and then its steps are not news to the live feed.
      if (tries === 1) flood.ids.push(...idsOf(events));
      // The client inflates one message in several turns of a busy loop, so each gets its own wait.
      for (let count; !witness.eventsOf(id).some(isOutcome); ) {
        count = witness.events.length;
        await witness.until(`the rest of ${id}`, () => witness.events.length > count);
      }
      flood.counted = (await shed()) - before;
      if (!wasConnected || (await closed()) > closedBefore) break;
    }
    history.gauges.push(...(await readQueues(station)));
  };
  history.probes.push({
    kind: 'delivery',
    subject: `a neighbour of ${name}`,
    during,
    failure: await failureOf(publishWaves()),
  });
  await scope.close();
}
