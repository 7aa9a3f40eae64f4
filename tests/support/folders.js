import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { defer } from './scope.js';

/** The top of the checkout. */
export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/**
 * An empty folder that goes when its owner ends.
 * @param {import('./scope.js').Owner} owner
 */
export function tempDir(owner) {
  const path = mkdtempSync(join(tmpdir(), 'trackside-test-'));
  // Unlike `rmSync`, its retries also remove what a process that is ending has just written.
  defer(owner, () => rm(path, { recursive: true, force: true, maxRetries: 5 }));
  return path;
}
