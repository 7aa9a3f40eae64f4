import { startChild } from './child.js';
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

/**
 * Like `smallDisk`, but it outlives the processes that use it.
 * @param {import('./scope.js').Owner} owner
 * @param {string} size
 */
export async function lastingSmallDisk(owner, size) {
  const { dataDir, launcher } = smallDisk(owner, size);
  const holder = startChild(owner, launcher[0], [...launcher.slice(1), 'sh', '-c', 'echo mounted; exec cat']);
  await holder.printed(/mounted/);
  const target = `--target=${holder.process.pid}`;
  return { dataDir, launcher: ['nsenter', target, '--user', '--mount', '--preserve-credentials'] };
}
