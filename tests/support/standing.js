// How a run stands, by the rule that the manual gives to subscribers.

/** @typedef {{ trainState: string, attempt: number, phase: string }} Standing */

/** @type {Record<string, string>} an event names its phase only where its state does not */
const PHASES = { Pending: 'Queued', InProgress: 'Running' };

/**
 * @param {{ attempt?: number, correction?: boolean, snapshot?: boolean }} event
 * @param {{ attempt?: number } | undefined} latest the one that counted before it
 */
export const replaces = ({ attempt = 1, correction, snapshot }, latest) =>
  Boolean(correction || snapshot) || attempt >= (latest?.attempt ?? 1);

/**
 * @param {string} trainState
 * @param {string} [phase] as an event has it
 */
export const phaseOf = (trainState, phase) => phase ?? PHASES[trainState] ?? 'Ended';

/**
 * @param {any[]} events one run's, in the order that they came
 * @returns {Standing | undefined}
 */
export function standingAfter(events) {
  const latest = events.reduce((held, event) => (replaces(event, held) ? event : held), undefined);
  if (!latest) return undefined;
  return { trainState: latest.trainState, attempt: latest.attempt, phase: phaseOf(latest.trainState, latest.phase) };
}

/**
 * @param {string} name a phase of an open run, or an outcome
 * @param {number} [attempt]
 * @returns {Standing}
 */
export function standing(name, attempt = 1) {
  if (['Completed', 'Failed', 'Cancelled'].includes(name)) return { trainState: name, attempt, phase: 'Ended' };
  return { trainState: name === 'Queued' ? 'Pending' : 'InProgress', attempt, phase: name };
}
