// A night on which one train begins to fail for three tenants, beside an old and rare failure.
import { event, wholeRun } from '../support/events.js';
import { minutesAgo } from './pages.js';

export const TENANTS = ['acme', 'bolt', 'cove'];

/**
 * @param {string} id
 * @param {number} minutes ago
 * @param {string} tenant
 * @param {string} failureReason
 */
export function failedRun(id, minutes, tenant, failureReason) {
  const fields = { trainName: 'Billing', tags: { tenant }, timestamp: minutesAgo(minutes) };
  const junction = { name: 'Charge', position: 0 };
  return [
    event('Started', id, fields),
    event('JunctionStarted', id, { ...fields, junction }),
    event('Log', id, { ...fields, level: 'error', message: `gateway said \u001b[31mno\u001b[0m to ${id}` }),
    event('JunctionFailed', id, { ...fields, junction }),
    event('Failed', id, { ...fields, failureJunction: 'Charge', failureException: 'GatewayError', failureReason }),
  ];
}

/** @param {import('../support/hub.js').Hub} hub */
export function publishIncident(hub) {
  return hub.publish(
    failedRun('last-week', 3 * 24 * 60, 'dune', 'the card has expired'),
    wholeRun('fine', { trainName: 'Billing', tags: { tenant: 'echo' }, timestamp: minutesAgo(400) }),
    failedRun('rare', 300, 'dune', 'the card has expired'),
    ...TENANTS.map((tenant, index) => failedRun(`bill-${index}`, [200, 3, 2][index], tenant, `order ${1000 + index} timed out after ${index + 5} s`)),
  );
}
