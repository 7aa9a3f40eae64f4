// To show that something did not happen, a test waits for a later thing that must.
import { event, uniqueName } from './events.js';
import { startWorker } from './worker.js';

/**
 * Waits until subscribers without a filter have all that the hub has taken in.
 * @param {import('./hub.js').Hub} hub
 * @param {import('./subscriber.js').Subscriber[]} subscribers
 * @param {Record<string, unknown>} [fields] what the marker needs to pass their filters
 * @returns {Promise<any[][]>} each one's events, without the markers
 */
export async function delivered(hub, subscribers, fields) {
  const id = uniqueName('marker');
  await hub.publish(event('Completed', id, fields));
  return eventsBefore(id, subscribers);
}

/**
 * Like `delivered`, and waits until the hubs have repaired all that they will. This marker is
 * written to the database and to no bus, so it reaches a subscriber by repair alone.
 * @param {import('./scope.js').Owner} owner
 * @param {string} database
 * @param {import('./subscriber.js').Subscriber[]} subscribers
 */
export async function repaired(owner, database, subscribers) {
  const id = uniqueName('marker');
  const worker = await startWorker(owner, { database });
  await worker.run({ id, train: 'Marker' });
  return eventsBefore(id, subscribers);
}

/**
 * @param {string} id
 * @param {import('./subscriber.js').Subscriber[]} subscribers
 */
async function eventsBefore(id, subscribers) {
  await Promise.all(subscribers.map((subscriber) => subscriber.outcome(id)));
  return subscribers.map(({ events }) => events.filter(({ externalId }) => !externalId?.startsWith('marker-')));
}

/**
 * Waits until the hub has failed a new run that sent no heartbeat for so long.
 * @param {import('./hub.js').Hub} hub
 * @param {number} leaseSeconds
 */
export async function leaseLapsed(hub, leaseSeconds) {
  const id = uniqueName('marker');
  await hub.publish(event('Started', id, { leaseSeconds }));
  await hub.runInState(id, 'Failed');
}

/**
 * Waits until the hub has failed a new run that was silent for `runs.stale_after`.
 * @param {import('./hub.js').Hub} hub
 */
export async function wentStale(hub) {
  const id = uniqueName('marker');
  await hub.publish(event('Started', id));
  await hub.runInState(id, 'Failed');
}
