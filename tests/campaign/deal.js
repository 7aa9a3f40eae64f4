// Which faults come when, and for how long.

/** @typedef {import('./faults.js').Fault} Fault */
/** @typedef {{ faults: Fault[], holdMs: number }} Round */

/** The longest outlasts a lease, and the time in which a hub notices a silent bus. */
const HOLDS_MS = [200, 500, 1000, 1000, 2000, 4000];

/** @param {Fault} fault */
const concerns = ({ target, spares = [] }) => [target, ...spares];

/**
 * Deals from one shuffled deck after another, so that every fault comes about as often. The first
 * round slows a subscriber, so that the shortest campaign sheds something.
 * @param {Fault[]} faults
 * @param {number} overlap the most in a round
 * @param {import('./random.js').Random} random
 * @returns {Generator<Round, never>}
 */
export function* deal(faults, overlap, random) {
  yield { faults: [random.pick(faults.filter(({ slows }) => slows))], holdMs: 0 };
  const deck = random.shuffled(faults).sort((a, b) => Number(b.comesFirst ?? 0) - Number(a.comesFirst ?? 0));
  for (;;) {
    /** @type {Fault[]} */
    const hand = [];
    for (let wanted = 1 + random.below(overlap); wanted > 0; wanted -= 1) {
      const taken = new Set(hand.flatMap(concerns));
      const index = deck.findIndex((fault) => !concerns(fault).some((name) => taken.has(name)));
      if (index >= 0) hand.push(...deck.splice(index, 1));
    }
    yield { faults: hand, holdMs: random.pick(HOLDS_MS) };
    if (deck.length < 2 * overlap) deck.push(...random.shuffled(faults));
  }
}
