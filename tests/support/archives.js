// Archives as GNU tar and Python's zipfile make them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf } from './child.js';
import { tempDir } from './folders.js';
import { writeTree } from './jfrog.js';

/**
 * Packs all that is in a folder.
 * @param {import('./scope.js').Owner} owner
 * @param {string} cwd
 * @param {string} suffix `tar`, `tar.gz`, `tgz` or `zip`
 */
export async function pack(owner, cwd, suffix) {
  const archive = join(tempDir(owner), `all.${suffix}`);
  if (suffix === 'zip') await outputOf('python3', ['-m', 'zipfile', '-c', archive, '.'], { cwd });
  else await outputOf('tar', ['-caf', archive, '.'], { cwd });
  return readFileSync(archive);
}

/**
 * @param {import('./scope.js').Owner} owner
 * @param {Record<string, string | Uint8Array>} files
 * @param {string} [suffix]
 */
export function archiveOf(owner, files, suffix = 'tar') {
  const folder = tempDir(owner);
  writeTree(folder, files);
  return pack(owner, folder, suffix);
}

/**
 * The same files, as a repository lists them once they are in that folder.
 * @template T
 * @param {string} folder
 * @param {Record<string, T>} files
 */
export const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));

/**
 * Small files that differ from each other, and from those of any other edition.
 * @param {number} count
 * @param {string} edition
 * @param {number} [first] the number of the first file
 */
export const numbered = (count, edition, first = 0) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, index) => first + index).map((n) => [`${n % 7}/${n}`, `${edition} ${n}`]),
  );
