// Sizes that must stay within a limit.
import { LIMITS } from './sites.js';

/** @typedef {import('./history.js').History['gauges']} Gauges */

/** Every queue full, and the program besides. */
const MOST_MEMORY = 384 << 20;
/** The record's depth also counts posts, a commit under way, and what is kept for another hub to write. */
const BESIDE_THE_RECORD_QUEUE = LIMITS['limits.queue_events'] + 4096 + 2 * 100_000;

/**
 * @param {import('./sites.js').Station} station
 * @returns {Promise<Gauges>} none if the hub is down
 */
export async function readQueues({ name, hub }) {
  /** @type {{ queues: Array<{ name: string, depth: number, bytes: number }> }} */
  const { queues } = await hub.read('/v1/status').catch(() => ({ queues: [] }));
  return queues.flatMap(({ name: queue, depth, bytes }) => {
    const what = `the ${queue} queue of ${name}`;
    const beside = queue === 'record' ? BESIDE_THE_RECORD_QUEUE : 0;
    if (queue === 'subscribers')
      return [{ what: `bytes in ${what}`, value: bytes, limit: LIMITS['limits.total_backlog'] }];
    return [
      { what: `bytes in ${what}`, value: bytes, limit: LIMITS['limits.queue_bytes'] },
      { what: `events in ${what}`, value: depth, limit: LIMITS['limits.queue_events'] + beside },
    ];
  });
}

/**
 * @param {string} name
 * @param {import('../support/child.js').Child} child
 * @returns {Gauges} none if it has ended
 */
export function readMemory(name, child) {
  const value = child.process.exitCode === null && child.process.signalCode === null ? child.residentBytes() : NaN;
  return Number.isNaN(value) ? [] : [{ what: `memory of ${name}`, value, limit: MOST_MEMORY }];
}
