import { mkdtempSync, rmSync } from 'node:fs';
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
  defer(owner, () => rmSync(path, { recursive: true, force: true, maxRetries: 5 }));
  return path;
}
