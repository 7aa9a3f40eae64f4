import { tempDir } from './folders.js';

/**
 * A data directory that is easy to fill. The disk exists only in the mount namespace of the
 * process that `launcher` starts.
 * @param {import('./scope.js').Owner} owner
 * @param {string} size such as `12m`
 */
export function smallDisk(owner, size) {
  const dataDir = tempDir(owner);
  const mounting = `mount -t tmpfs -o size=${size} small "$0" && exec "$@"`;
  return { dataDir, launcher: ['unshare', '--map-root-user', '--mount', 'sh', '-c', mounting, dataDir] };
}
