// Causing alerts, and reading them.
import assert from 'node:assert/strict';
import { event, uniqueName } from '../support/events.js';
import { until } from '../support/until.js';

/** @typedef {import('../support/hub.js').Hub} Hub */

/** Settings under which a new hub judges at once, and no train counts as flapping. */
export const PROMPT = { 'alerts.catch_up': '100ms', 'alerts.settle': '1ms' };
export const ALERT_TYPES = ['AlertRaised', 'AlertResolved'];
export const EVERY_SECOND = { schedule: '* * * * * *', startGraceSeconds: 1 };

/**
 * @param {string} trainName
 * @param {Record<string, unknown>} fields
 */
export const manifest = (trainName, fields) => ({ eventType: 'Manifest', trainName, manifest: fields });

/**
 * A run's start and its outcome.
 * @param {string} outcome
 * @param {string} trainName
 * @param {{ id?: string, tags?: Record<string, string> } & Record<string, unknown>} [fields] the rest go on the outcome
 */
export function runEnding(outcome, trainName, { id = uniqueName('run'), tags, ...fields } = {}) {
  return [event('Started', id, { trainName, tags }), event(outcome, id, { trainName, ...fields })];
}

/**
 * @param {Hub} hub
 * @param {string} [train]
 * @returns {Promise<any[]>}
 */
export const openAlerts = async (hub, train) => (await hub.read('/v1/alerts', { train })).alerts;

/**
 * Waits for an open alert.
 * @param {Hub} hub
 * @param {string} train
 * @param {string} kind
 * @param {number} [count] the least that it has counted
 */
export const raised = (hub, train, kind, count = 1) =>
  until(`${kind} × ${count} for ${train}`, async () =>
    (await openAlerts(hub, train)).find((alert) => alert.kind === kind && alert.count >= count),
  );

/**
 * Waits until the record says that an alert is over.
 * @param {Hub} hub
 * @param {{ id: string }} alert
 */
export const resolved = (hub, { id }) =>
  until(`alert ${id} to be resolved`, async () =>
    (await hub.recorded({ type: 'AlertResolved' })).find(({ alert }) => alert.id === id),
  );

/**
 * @param {Hub} hub
 * @param {string} train
 * @returns {Promise<string[]>} such as `AlertRaised Missed`, in order
 */
export async function history(hub, train) {
  const events = await hub.recorded({ type: ALERT_TYPES, train });
  return events.map(({ eventType, alert }) => `${eventType} ${alert.kind}`);
}

/**
 * Waits until the hub has judged all that it has been sent, by a new train that fails.
 * @param {Hub} hub
 */
export async function judged(hub) {
  const train = uniqueName('Marker');
  await hub.publish(runEnding('Failed', train));
  await raised(hub, train, 'Failing');
}

/**
 * Waits until the hub has judged so many seconds more, by a new train whose run takes too long.
 * @param {Hub} hub
 * @param {number} timeoutSeconds
 */
export async function judgedFor(hub, timeoutSeconds) {
  const trainName = uniqueName('Marker');
  await hub.publish(manifest(trainName, { timeoutSeconds }), event('Started', trainName, { trainName }));
  await raised(hub, trainName, 'Overdue');
}

/**
 * An operator's change, which must succeed.
 * @param {Hub} hub
 * @param {string} method
 * @param {string} train
 * @param {'mute' | 'schedule'} part
 * @param {object} [body]
 */
export async function change(hub, method, train, part, body) {
  const { status, text } = await hub.request(method, `/v1/trains/${encodeURIComponent(train)}/${part}`, { body });
  assert.equal(status, 204, text);
}

/**
 * @param {Hub} hub
 * @param {string} train
 */
export const scheduleOf = async (hub, train) => (await hub.read('/v1/schedules', { train })).schedules[0];
