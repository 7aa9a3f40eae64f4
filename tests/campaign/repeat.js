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
  let isStopped = false;
  const turns = (async () => {
    while (!isStopped) {
      await work();
      await pause(pauseMs);
    }
  })();
  // Whoever stops it gets the error.
  turns.catch(() => {});
  const stop = () => {
    isStopped = true;
    return turns;
  };
  defer(owner, stop);
  return stop;
}
