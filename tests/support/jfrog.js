// JFrog's own command line, `jf rt`, and the folders that it reads and writes.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { runChild } from './child.js';
import { tempDir } from './folders.js';
import { program } from './programs.js';

/** With these it calls nobody but the hub. */
const PRIVATE = {
  JFROG_CLI_REPORT_USAGE: 'false',
  JFROG_CLI_AVOID_NEW_VERSION_WARNING: 'true',
  JFROG_CLI_HIDE_SURVEY: 'true',
  CI: 'true',
  NO_PROXY: '*',
};

/**
 * A user of one hub, in a folder of their own.
 * @param {import('./scope.js').Owner} owner
 * @param {{ url: string, token?: string }} hub
 */
export function jfrogUser(owner, { url, token }) {
  const [cwd, home] = [tempDir(owner), tempDir(owner)];
  const env = { ...PRIVATE, JFROG_CLI_HOME_DIR: home, JFROG_CLI_TEMP_DIR: home };
  const server = ['--url', `${url}/artifactory`, ...(token ? ['--access-token', token] : [])];

  /** @param {string[]} words */
  const attempt = (...words) => runChild(program('jf'), ['rt', ...words, ...server], { cwd, env, timeoutMs: 120_000 });

  /** @param {string[]} words of a command that must succeed */
  async function run(...words) {
    const { code, stdout, stderr } = await attempt(...words);
    assert.equal(code, 0, `jf rt ${words.join(' ')}\n${stdout}${stderr}`);
    return stdout;
  }

  /** @type {(...words: string[]) => Promise<any[]>} */
  const search = async (...words) => JSON.parse(await run('search', ...words));

  return { cwd, attempt, run, search };
}

/**
 * @param {string} folder
 * @param {Record<string, string | Uint8Array>} files by their paths in it
 */
export function writeTree(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/**
 * A folder has these files and no others.
 * @param {string} folder
 * @param {Record<string, string | Uint8Array>} files
 */
export function assertTree(folder, files) {
  const found = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  assert.deepEqual(found.filter((path) => statSync(join(folder, path)).isFile()).sort(), Object.keys(files).sort());
  for (const [path, content] of Object.entries(files)) {
    assert.ok(readFileSync(join(folder, path)).equals(Buffer.from(content)), `${path} has other bytes`);
  }
}
