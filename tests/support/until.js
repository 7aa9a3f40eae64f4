import { setTimeout as pause } from 'node:timers/promises';

/** Long enough for a debug build on a loaded machine. Only a failing test waits this long. */
export const PATIENCE_MS = 30_000;

/**
 * Asks again until `condition` gives something truthy, and returns that. An error, such as a
 * failed assertion, means "not yet", and is the cause of the error if time runs out.
 * @template T
 * @param {string | (() => string)} what completes "Gave up waiting for …"
 * @param {() => T | Promise<T>} condition
 * @param {{ timeoutMs?: number, everyMs?: number }} [options]
 * @returns {Promise<Exclude<NonNullable<T>, false>>}
 */
export async function until(what, condition, { timeoutMs = PATIENCE_MS, everyMs = 100 } = {}) {
  const deadline = Date.now() + timeoutMs;
  for (let waitMs = 2; ; waitMs = Math.min(waitMs * 2, everyMs)) {
    let cause;
    try {
      const value = await condition();
      if (value) return /** @type {any} */ (value);
    } catch (error) {
      if (error instanceof Hopeless) throw error;
      cause = error;
    }
    if (Date.now() >= deadline) {
      const subject = typeof what === 'string' ? what : what();
      throw new Error(`Gave up waiting for ${subject} after ${timeoutMs} ms`, { cause });
    }
    await pause(waitMs);
  }
}

/** Thrown by a condition that can no longer come true, to end the wait at once. */
export class Hopeless extends Error {}
