import { setTimeout as pause } from 'node:timers/promises';
import { defer } from '../support/scope.js';

/**
 * Does `work` again and again, with a pause between, until it is stopped or its owner ends.
 * @param {import('../support/scope.js').Owner} owner
 * @param {number} pauseMs
 * @param {() => unknown} work
 * @returns {() => Promise<void>} stops it, and waits for the turn under way
 */
export function repeat(owner, pauseMs, work) {
  const stopped = new AbortController();
  const turns = (async () => {
    while (!stopped.signal.aborted) {
      await work();
      await pause(pauseMs, undefined, { signal: stopped.signal }).catch(() => {});
    }
  })();
  // Whoever stops it gets the error.
  turns.catch(() => {});
  const stop = () => {
    stopped.abort();
    return turns;
  };
  defer(owner, stop);
  return stop;
}
