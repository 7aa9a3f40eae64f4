// What can be done to a process, to its disk and to a link.
import { outputOf } from '../support/child.js';

/**
 * @typedef {object} Fault
 * @property {string} target two faults on one target never overlap
 * @property {string} verb
 * @property {string[]} [spares] other targets that are left alone while it stands
 * @property {boolean} [comesFirst] no campaign ends without it
 * @property {() => unknown} begin
 * @property {() => unknown} lift
 * @property {boolean} [mustNotHoldRuns] it is on the bus or on a subscriber
 * @property {import('./subscribers.js').SubscriberProcess} [slows] who stops reading
 */

/**
 * @typedef {object} Controls
 * @property {(signal: 'SIGSTOP' | 'SIGCONT') => unknown} signal
 * @property {() => unknown} kill
 * @property {() => unknown} [stop] asks it to end in good order, and does not wait
 * @property {() => Promise<unknown>} revive waits for its end, and starts it again
 */

/**
 * @param {string} target
 * @param {Controls} controls
 * @returns {Fault[]}
 */
export function processFaults(target, { signal, kill, stop, revive }) {
  return [
    { target, verb: 'kill', begin: kill, lift: revive },
    { target, verb: 'freeze', begin: () => signal('SIGSTOP'), lift: () => signal('SIGCONT') },
    ...(stop ? [{ target, verb: 'restart', begin: stop, lift: revive }] : []),
  ];
}

/**
 * @param {string} target
 * @param {Array<Record<'cut' | 'silence' | 'stall' | 'restore', () => void>>} proxies
 * @returns {Fault[]}
 */
export function linkFaults(target, ...proxies) {
  return /** @type {const} */ (['cut', 'silence', 'stall']).map((verb) => ({
    target,
    verb,
    begin: () => proxies.forEach((proxy) => proxy[verb]()),
    lift: () => proxies.forEach((proxy) => proxy.restore()),
  }));
}

/** Starts a program so that a write past its file size limit fails, where it would be killed. */
export const SURVIVING_A_FULL_DISK = ['sh', '-c', 'trap "" XFSZ; exec "$@"', 'sh'];

/**
 * A full disk without root or a mount: under a file size limit of nothing, every write to a file fails.
 * @param {string} target
 * @param {() => number | undefined} pid
 * @returns {Fault}
 */
export function diskFault(target, pid) {
  /** @param {string} size */
  const limit = (size) => outputOf('prlimit', ['--pid', `${pid()}`, `--fsize=${size}:`]);
  return { target, verb: 'fill the disk of', begin: () => limit('0'), lift: () => limit('unlimited') };
}

/** @param {Fault[]} faults */
export const notHoldingRuns = (faults) => faults.map((fault) => ({ ...fault, mustNotHoldRuns: true }));

/** @param {Fault[]} faults */
export const describeFaults = (faults) => faults.map(({ verb, target }) => `${verb} ${target}`).join(', ');
