// The checker. Each promise is a function that reads a history and yields every breach of it.
import { alertsComeOnce } from './alerts.js';
import { everyRunEnds } from './endings.js';
import { lossIsTold } from './loss.js';
import * as observed from './observed.js';
import { onceAndForward } from './order.js';
import { recordMissesNothing } from './record.js';
import { streamsAreExact } from './streams.js';
import { oneTruth } from './truth.js';
import { webhooksMissNothing } from './webhooks.js';

/** @type {Record<string, (history: import('../history.js').History) => Iterable<string>>} */
export const PROMISES = {
  'A run never waits for the bus or for a subscriber': observed.noRunWaits,
  'Every run that starts is seen to end': everyRunEnds,
  'The record misses nothing': recordMissesNothing,
  'Once, and forward only': onceAndForward,
  'One subscriber cannot slow another': observed.noSubscriberSlowsAnother,
  'Loss is never silent': lossIsTold,
  'Everything is bounded': observed.everythingIsBounded,
  'Federated members converge': observed.membersConverge,
  'Everyone sees the same end': oneTruth,
  'A read costs what it returns': observed.readsAreCheap,
  'A stream has every byte once, and ends': streamsAreExact,
  'A webhook gets every event, in order and signed': webhooksMissNothing,
  'An alert is raised once, and resolved': alertsComeOnce,
  'Another hub takes over from a frozen one': observed.anotherHubTakesOver,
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
