import { chownSync, copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf, startChild } from './child.js';
import { tempDir } from './folders.js';
import { freePort } from './ports.js';
import { program } from './programs.js';
import { defer } from './scope.js';

const NOBODY = 65534;
/** PostgreSQL and PgBouncer refuse to run as root. */
export const ACCOUNT = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;

/** @param {string} path */
export const giveToAccount = (path) => ACCOUNT && chownSync(path, ACCOUNT.uid, ACCOUNT.gid);

/**
 * A PostgreSQL that keeps its port and its data when it is stopped and started. Starting one
 * takes seconds: share it in a file, and give each test a `newDatabase()`.
 * @param {import('./scope.js').Owner} owner
 * @param {object} [role]
 * @param {{ url: string }} [role.standbyOf] a standby follows its primary, and is read-only
 * @param {boolean} [role.durable] syncs its commits, as a benchmark's must
 */
export async function startPostgres(owner, { standbyOf, durable = false } = {}) {
  const port = await freePort();
  const cwd = tempDir(owner);
  giveToAccount(cwd);
  const options = { cwd, env: { LC_ALL: 'C' }, ...ACCOUNT };
  const [maker, ...layout] = standbyOf
    ? ['pg_basebackup', '-d', standbyOf.url, '--write-recovery-conf', '--checkpoint=fast']
    : ['initdb', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8'];
  await outputOf(program(maker), ['-D', 'data', '--no-sync', ...layout], { ...options, timeoutMs: 120_000 });

  // No test cuts the power, so what the kernel has is as good as on disk.
  const settings = [
    'listen_addresses=127.0.0.1',
    'unix_socket_directories=',
    `fsync=${durable}`,
    'max_connections=300',
  ];
  const launch = async () => {
    const args = ['-D', 'data', '-p', `${port}`, ...settings.flatMap((setting) => ['-c', setting])];
    const started = startChild(owner, program('postgres'), args, options);
    // Its backends are in groups of their own; SIGQUIT ends them and frees the shared memory.
    defer(owner, () => started.stop('SIGQUIT'));
    await started.printed(/ready to accept (read.only )?connections/);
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
     * @param {{ timeoutMs?: number }} [options]
     * @returns {Promise<string>} a line for each row, with `|` between columns
     */
    async sql(statement, url = `${server}/postgres`, options = {}) {
      return (await outputOf(program('psql'), ['-XAtq', '-c', statement, url], options)).trim();
    },
    /**
     * Restarts it with TLS on offer.
     * @param {{ cert: string, key: string }} files
     */
    async offerTls({ cert, key }) {
      for (const [name, from] of Object.entries({ 'server.crt': cert, 'server.key': key })) {
        copyFileSync(from, join(cwd, 'data', name));
        giveToAccount(join(cwd, 'data', name));
      }
      await postgres.sql('ALTER SYSTEM SET ssl = on');
      await postgres.restart();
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
