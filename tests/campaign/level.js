// Whether what a soak has measured stays level.

/** What the last quarter may have over the second. The first is left to caches, which fill. */
const ALLOWANCE = {
  'memory, MiB': { share: 0.1, fixed: 2 },
  'disk, MiB': { share: 0.1, fixed: 2 },
  descriptors: { share: 0, fixed: 8 },
};

/** @typedef {keyof typeof ALLOWANCE} Unit */

/**
 * @param {Unit} unit
 * @param {number[]} series whose length is a multiple of four
 * @returns {{ medians: string, isLevel: boolean }} with the median of each quarter
 */
export function judgeLevel(unit, series) {
  const size = series.length / 4;
  const medians = [0, 1, 2, 3].map((n) => series.slice(n * size, (n + 1) * size).sort((a, b) => a - b)[size >> 1]);
  const { share, fixed } = ALLOWANCE[unit];
  return { medians: medians.join(' '), isLevel: medians[3] <= medians[1] * (1 + share) + fixed };
}
