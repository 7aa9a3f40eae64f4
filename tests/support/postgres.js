import { chownSync } from 'node:fs';
import { outputOf, startChild } from './child.js';
import { tempDir } from './folders.js';
import { freePort } from './ports.js';
import { program } from './programs.js';
import { defer } from './scope.js';

const NOBODY = 65534;

/**
 * A PostgreSQL that keeps its port and its data when it is stopped and started. Starting one
 * takes seconds: share it in a file, and give each test a `newDatabase()`.
 * @param {import('./scope.js').Owner} owner
 */
export async function startPostgres(owner) {
  const port = await freePort();
  const cwd = tempDir(owner);
  // PostgreSQL refuses to run as root.
  const account = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (account) chownSync(cwd, account.uid, account.gid);
  const options = { cwd, env: { LC_ALL: 'C' }, ...account };
  const layout = ['-D', 'data', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  await outputOf(program('initdb'), layout, { ...options, timeoutMs: 120_000 });

  // No test cuts the power, so what the kernel has is as good as on disk.
  const settings = ['listen_addresses=127.0.0.1', 'unix_socket_directories=', 'fsync=off', 'max_connections=300'];
  const launch = async () => {
    const args = ['-D', 'data', '-p', `${port}`, ...settings.flatMap((setting) => ['-c', setting])];
    const started = startChild(owner, program('postgres'), args, options);
    // Its backends are in groups of their own; SIGQUIT ends them and frees the shared memory.
    defer(owner, () => started.stop('SIGQUIT'));
    await started.printed(/ready to accept connections/);
    return started;
  };
  let child = await launch();
  let databases = 0;

  const server = `postgres://postgres@127.0.0.1:${port}`;
  const postgres = {
    port,
    url: `${server}/postgres`,
    stop: () => child.stop('SIGINT'),
    start: async () => void (child = await launch()),
    async restart() {
      await postgres.stop();
      await postgres.start();
    },
    /**
     * @param {string} statement
     * @param {string} [url]
     * @returns {Promise<string>} a line for each row, with `|` between columns
     */
    async sql(statement, url = `${server}/postgres`) {
      return (await outputOf(program('psql'), ['-XAtq', '-c', statement, url])).trim();
    },
    /** @returns {Promise<string>} the URL of a new, empty database */
    async newDatabase() {
      const name = `test_${++databases}`;
      await postgres.sql(`CREATE DATABASE ${name}`);
      return `${server}/${name}`;
    },
  };
  return postgres;
}

/** @typedef {Awaited<ReturnType<typeof startPostgres>>} Postgres */
