// Who ends what a test started. Every `start…` function takes an owner first: the test's
// context `t`, `{ after }` from node:test for a whole file, or `newScope()` outside a test.

/** @typedef {{ after(cleanup: () => unknown): void }} Owner */

/** @type {WeakMap<Owner, Array<() => unknown>>} */
const cleanups = new WeakMap();

/**
 * Runs `cleanup` when the owner ends, newest first, so that clients go before their servers.
 * @param {Owner} owner
 * @param {() => unknown} cleanup
 */
export function defer(owner, cleanup) {
  const known = cleanups.get(owner);
  if (known) {
    known.push(cleanup);
    return;
  }
  const stack = [cleanup];
  cleanups.set(owner, stack);
  owner.after(async () => {
    const failures = [];
    while (stack.length > 0) {
      try {
        await stack.pop()?.();
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  });
}

/**
 * An owner for a script that is not a test.
 * @returns {Owner & { close(): Promise<void> }}
 */
export function newScope() {
  /** @type {Array<() => unknown>} */
  const pending = [];
  return {
    after: (cleanup) => void pending.push(cleanup),
    async close() {
      while (pending.length > 0) await pending.pop()?.();
    },
  };
}
