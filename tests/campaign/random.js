import { createHash } from 'node:crypto';

/**
 * Choices that depend on nothing but the seed and the name of their stream.
 * @param {number} seed
 * @param {string} stream
 */
export function seededRandom(seed, stream) {
  let drawn = 0;
  /** @param {number} bound */
  const below = (bound) => createHash('sha256').update(`${seed} ${stream} ${drawn++}`).digest().readUInt32BE() % bound;
  return {
    below,
    /** @type {<T>(items: readonly T[]) => T} */
    pick: (items) => items[below(items.length)],
    /** @type {<T>(items: readonly T[]) => T[]} */
    shuffled: (items) =>
      items
        .map((item) => ({ item, place: below(2 ** 32) }))
        .sort((a, b) => a.place - b.place)
        .map(({ item }) => item),
  };
}

/** @typedef {ReturnType<typeof seededRandom>} Random */
