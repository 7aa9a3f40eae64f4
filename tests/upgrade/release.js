// The last release, as tests/upgrade/run has built it.
import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { TRACKSIDE_BIN } from '../support/programs.js';

/** @param {string} name */
function pathIn(name) {
  const path = process.env[name];
  assert.ok(path, `${name} is not set. Start this with tests/upgrade/run.`);
  return resolve(path);
}

export const RELEASED_SOURCE = pathIn('RELEASED_SOURCE');
/** Options for `startHub` and `startSite`. */
export const RELEASED_HUB = { binary: pathIn('RELEASED_BIN') };
/** Options for `startWorker`. */
export const RELEASED_WORKER = { binary: pathIn('RELEASED_WORKER_BIN') };

/**
 * Starts today's binary in the place of a released hub that has stopped.
 * @param {import('../support/hub.js').Hub} hub
 */
export function startUpgraded(hub) {
  hub.binary = TRACKSIDE_BIN;
  return hub.start();
}
