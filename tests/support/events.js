// Events as a publisher writes them.
import { randomUUID } from 'node:crypto';

/** @param {string} prefix */
export const uniqueName = (prefix) => `${prefix}-${randomUUID().slice(0, 8)}`;

/**
 * An event of a run, with a new `eventId`.
 * @param {string} eventType
 * @param {string} externalId
 * @param {Record<string, unknown>} [fields]
 */
export function event(eventType, externalId, fields = {}) {
  return { eventId: randomUUID(), eventType, externalId, trainName: 'Import', ...fields };
}

/**
 * A run's start and its completion.
 * @param {string} externalId
 * @param {Record<string, unknown>} [fields] `output` goes on the outcome, the rest on both
 */
export function wholeRun(externalId, { output, ...fields } = {}) {
  return [event('Started', externalId, fields), event('Completed', externalId, { ...fields, output })];
}

/**
 * The start or the end of a junction, which is named for its position.
 * @param {string} eventType
 * @param {string} externalId
 * @param {number} position
 * @param {Record<string, unknown>} [fields]
 */
export function step(eventType, externalId, position, fields = {}) {
  return event(eventType, externalId, { junction: { position, name: `step ${position}` }, ...fields });
}

/** @param {{ eventType?: string }} candidate */
export const isOutcome = ({ eventType = '' }) => ['Completed', 'Failed', 'Cancelled'].includes(eventType);

/** @param {Array<{ eventType: string }>} events */
export const typesOf = (events) => events.map(({ eventType }) => eventType);

/** @param {Array<{ eventId: string }>} events */
export const idsOf = (events) => events.map(({ eventId }) => eventId);

/** @param {Array<{ externalId: string }>} events or runs */
export const runsOf = (events) => events.map(({ externalId }) => externalId);

/**
 * One run's events, with each `Queued` ahead of the rest of its attempt. Whoever queues a job races
 * its worker to the hub.
 * @template {{ eventType: string, attempt?: number }} Event
 * @param {Event[]} events
 */
export function queuedFirst(events) {
  /** @param {Event} event */
  const placeOf = (event) =>
    event.eventType === 'Queued' ? events.findIndex(({ attempt }) => attempt === event.attempt) - 0.5 : events.indexOf(event);
  return events.toSorted((a, b) => placeOf(a) - placeOf(b));
}
