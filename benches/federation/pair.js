// Two hubs with their default settings, one repository between them, and ways to measure them.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { FEDERATION_SECRET, federate } from '../../tests/support/federation.js';
import { startHub } from '../../tests/support/hub.js';
import { PATIENTLY } from '../timing.js';

/** @typedef {import('../../tests/support/federation.js').Member} Member */
/** @typedef {import('../runner.js').Figure} Figure */
/**
 * @callback Benchmark
 * @param {import('../../tests/support/scope.js').Owner} owner
 * @param {boolean} quick
 * @returns {Promise<import('../runner.js').Report>}
 */

export const MIB = 1 << 20;

/** @param {import('../../tests/support/scope.js').Owner} owner */
export async function startPair(owner) {
  const hubs = await Promise.all([1, 2].map(() => startHub(owner, { 'federation.secret': FEDERATION_SECRET })));
  // They call each other directly: a gateway would be measured too.
  return federate(/** @type {import('../../tests/support/federation.js').Site[]} */ (hubs));
}

/**
 * Waits until the member lists so many files, and has the bytes of them all.
 * @param {Member} member
 * @param {number} count
 */
export function converged(member, count) {
  const check = async () => {
    const { files, binaryTasks } = await member.status();
    assert.deepEqual({ files, ...binaryTasks }, { files: count, waiting: 0, failing: 0 });
    return true;
  };
  return member.hub.child.until(`${count} files`, check, { ...PATIENTLY, everyMs: 50 });
}

/**
 * Starts to watch the hubs' resident memory.
 * @param {Member[]} members
 * @returns {() => Figure[]} how far each has been above its level of now
 */
export function watchMemory(members) {
  const watched = members.map(({ hub: { child } }) => {
    const folder = `/proc/${child.process.pid}`;
    // This resets the kernel's high-water mark.
    writeFileSync(`${folder}/clear_refs`, '5');
    return { folder, before: child.residentBytes() };
  });
  return () =>
    watched.map(({ folder, before }, index) => {
      const peak = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`${folder}/status`, 'utf8'))?.[1]) * 1024;
      return {
        label: `Memory growth, ${['origin', 'member'][index]}`,
        value: (peak - before) / MIB,
        unit: 'MiB',
        under: 64,
      };
    });
}
