// The checker. Each promise is a function that reads a history and yields every breach of it.
import { everythingIsBounded, membersConverge, noRunWaits, noSubscriberSlowsAnother } from './observed.js';
import { everyRunEnds } from './endings.js';
import { lossIsTold } from './loss.js';
import { onceAndForward } from './order.js';
import { recordMissesNothing } from './record.js';
import { oneTruth } from './truth.js';

/** @type {Record<string, (history: import('../history.js').History) => Iterable<string>>} */
export const PROMISES = {
  'A run never waits for the bus or for a subscriber': noRunWaits,
  'Every run that starts is seen to end': everyRunEnds,
  'The record misses nothing': recordMissesNothing,
  'Once, and forward only': onceAndForward,
  'One subscriber cannot slow another': noSubscriberSlowsAnother,
  'Loss is never silent': lossIsTold,
  'Everything is bounded': everythingIsBounded,
  'Federated members converge': membersConverge,
  'One truth': oneTruth,
};

/**
 * @param {import('../history.js').History} history
 * @returns {Array<{ promise: string, breaches: string[] }>} the broken ones
 */
export function check(history) {
  return Object.entries(PROMISES)
    .map(([promise, find]) => ({ promise, breaches: [...find(history)] }))
    .filter(({ breaches }) => breaches.length > 0);
}
