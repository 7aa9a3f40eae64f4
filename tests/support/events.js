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

/** @param {{ eventType?: string }} candidate */
export const isOutcome = ({ eventType = '' }) => ['Completed', 'Failed', 'Cancelled'].includes(eventType);

/** @param {Array<{ eventType: string }>} events */
export const typesOf = (events) => events.map(({ eventType }) => eventType);
