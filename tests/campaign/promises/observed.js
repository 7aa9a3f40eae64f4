// The promises whose evidence the campaign gathers in so many words: probes, gauges, costs and holdings.
import { isDeepStrictEqual } from 'node:util';

/** @typedef {import('../history.js').History} History */

/**
 * @param {History} history
 * @param {History['probes'][0]['kind']} wanted
 */
function* failedProbes({ probes }, wanted) {
  if (!probes.some(({ kind }) => kind === wanted)) yield `no ${wanted} was probed`;
  for (const { kind, subject, during, failure } of probes) {
    if (kind === wanted && failure) yield `${subject} was held up during "${during}": ${failure}`;
  }
}

/** @param {History} history */
export const noRunWaits = (history) => failedProbes(history, 'run');

/** @param {History} history */
export const noSubscriberSlowsAnother = (history) => failedProbes(history, 'delivery');

/** @param {History} history */
export const anotherHubTakesOver = (history) => failedProbes(history, 'takeover');

/** @param {History} history */
export function* readsAreCheap(history) {
  yield* failedProbes(history, 'commit');
  if (history.costs.length === 0) yield 'no read was measured';
  for (const { what, pages, limit } of history.costs) {
    if (!(pages > 0 && pages <= limit)) yield `${what} touched ${pages} pages, where 1 to ${limit} are due`;
  }
}

/** @param {History} history */
export function* everythingIsBounded({ gauges }) {
  if (gauges.length === 0) yield 'nothing was measured';
  for (const { what, value, limit } of gauges) {
    if (!(value <= limit)) yield `${what} reached ${value}, over ${limit}`;
  }
}

/** @param {History} history */
export function* membersConverge({ holdings, fates }) {
  const [first] = holdings;
  for (const { hub, files } of holdings) {
    for (const path of new Set([...Object.keys(files), ...Object.keys(first.files)])) {
      const [here, there] = [files[path], first.files[path]];
      if (isDeepStrictEqual(here, there)) continue;
      yield `${path} differs: ${hub} has ${JSON.stringify(here)}, ${first.hub} has ${JSON.stringify(there)}`;
    }
    for (const { path, sha256 } of fates) {
      if (files[path]?.sha256 === sha256) continue;
      yield sha256 ? `${hub} has lost ${path}` : `${hub} has ${path}, which was deleted or refused`;
    }
  }
}
