// Where the programs that the tests start are found.
import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { ROOT } from './folders.js';

const { env } = process;
const debug = resolve(ROOT, env.CARGO_TARGET_DIR ?? 'target', 'debug');

export const TRACKSIDE_BIN = resolve(env.TRACKSIDE_BIN ?? join(debug, 'trackside'));
export const WORKER_BIN = resolve(
  env.TRACKSIDE_WORKER_BIN ?? join(debug, 'examples/scripted_worker'),
);

/** Where tests/install puts what is not a Debian package. */
const tools =
  env.TRACKSIDE_TEST_TOOLS ?? join(env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'trackside-tests');

/** The Python that has the packages of tests/requirements.txt. */
export const PYTHON = join(tools, 'venv/bin/python');

function postgresFolders() {
  const top = '/usr/lib/postgresql';
  const versions = existsSync(top) ? readdirSync(top) : [];
  return versions.sort((a, b) => Number(b) - Number(a)).map((version) => join(top, version, 'bin'));
}

/**
 * The full path of a program, such as `nginx`, `weed`, `promtool` or `schemathesis`.
 * @param {string} name
 */
export function program(name) {
  const folders = [
    // Before PATH, where Debian has wrappers that use the system's own data and accounts.
    '/usr/lib/rabbitmq/bin',
    ...postgresFolders(),
    ...(env.PATH ?? '').split(delimiter),
    '/usr/sbin',
    join(tools, 'conda/bin'),
    join(tools, 'venv/bin'),
  ];
  const found = folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
  if (!found) throw new Error(`${name} is not installed. Run tests/install.`);
  return found;
}
