export const PATIENTLY = { timeoutMs: 1_800_000 };

/** @param {() => Promise<unknown>} work */
export async function secondsOf(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/**
 * @param {number[]} seconds
 * @param {number} share
 */
export const percentileMs = (seconds, share) =>
  (seconds.toSorted((x, y) => x - y)[Math.ceil(seconds.length * share) - 1] ?? 0) * 1000;

/**
 * How long each of so many turns takes, one after another.
 * @param {number} count
 * @param {(turn: number) => Promise<unknown>} work
 */
export async function secondsOfEach(count, work) {
  const seconds = [];
  for (let turn = 0; turn < count; turn += 1) seconds.push(await secondsOf(() => work(turn)));
  return seconds;
}
