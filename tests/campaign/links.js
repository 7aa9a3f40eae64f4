// Links in a process of their own. A commit crosses its link a dozen times while it holds the record's
// lock, so it must not wait each time for the campaign's busy event loop.
import { fileURLToPath } from 'node:url';
import { startChild } from '../support/child.js';

const PROGRAM = fileURLToPath(new URL('links-process.js', import.meta.url));

/**
 * They break and mend together.
 * @param {import('../support/scope.js').Owner} owner
 * @param {number[]} targetPorts
 */
export async function startLinks(owner, targetPorts) {
  const child = startChild(owner, process.execPath, [PROGRAM, ...targetPorts.map(String)]);
  /** @type {number[]} */
  const ports = await child.until('its ports', () => child.jsonLines()[0]);
  /** @param {import('./links-process.js').Order} order */
  const send = (order) => void child.process.stdin.write(`${JSON.stringify(order)}\n`);
  return {
    ports,
    cut: () => send({ verb: 'cut' }),
    silence: () => send({ verb: 'silence' }),
    stall: () => send({ verb: 'stall' }),
    restore: () => send({ verb: 'restore' }),
    /** @type {(from: number, to: number) => void} for new connections */
    redirect: (from, to) => send({ from, to }),
  };
}

/** @typedef {Awaited<ReturnType<typeof startLinks>>} Links */
