// What a process has used so far, as Linux counts it.
import { readFileSync } from 'node:fs';

/** @typedef {import('./child.js').Child} Child */

const TICK_MS = 10;

/** @param {Child} child */
export function peakResidentBytes(child) {
  return Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.process.pid}/status`, 'utf8'))?.[1]) * 1024;
}

/**
 * Unlike the time on a clock, this does not grow while other programs have the processor.
 * @param {Child} child
 */
export function processorMs(child) {
  const afterName = readFileSync(`/proc/${child.process.pid}/stat`, 'utf8').replace(/^.*\) /, '').split(' ');
  const [user, system] = afterName.slice(11, 13).map(Number);
  return (user + system) * TICK_MS;
}
