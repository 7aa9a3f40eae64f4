// One suite for both databases.
import { join } from 'node:path';
import { after, describe } from 'node:test';
import { outputOf, startChild } from './child.js';
import { tempDir } from './folders.js';
import { startPostgres } from './postgres.js';
import { program } from './programs.js';

/**
 * @typedef {object} Database
 * @property {string} name
 * @property {(owner: import('./scope.js').Owner) => Promise<string>} create an empty one's URL
 * @property {(url: string, statement: string, options?: { timeoutMs?: number }) => Promise<string>} sql
 *   a line for each row
 * @property {(owner: import('./scope.js').Owner, url: string) => Promise<() => Promise<unknown>>} holdWrites
 *   makes every write wait, until the function that it gives is called
 */

// Node.js 20 has no SQLite of its own.
const SQLITE_SHELL = `
import sqlite3, sys
for row in sqlite3.connect(sys.argv[1], isolation_level=None).execute(sys.argv[2]):
    print(*row, sep="|")`;

const SQLITE_LOCK = `
import sqlite3, sys
held = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=30)
held.execute("BEGIN IMMEDIATE")
print("locked", flush=True)
sys.stdin.read()`;

// Writers take `meta` first, so this cannot deadlock with one.
const POSTGRES_LOCK = "BEGIN; LOCK trackside.meta IN EXCLUSIVE MODE; SELECT 'locked';\n";

/**
 * @param {import('./scope.js').Owner} owner
 * @param {string} command holds a lock until its input ends
 * @param {string[]} args
 * @param {string} [input]
 */
async function holdLock(owner, command, args, input = '') {
  const holder = startChild(owner, command, args);
  holder.process.stdin.write(input);
  await holder.printed(/^locked$/m);
  return () => {
    holder.process.stdin.end();
    return holder.ended();
  };
}

/** @type {Database} */
const sqlite = {
  name: 'SQLite',
  create: async (owner) => `sqlite://${join(tempDir(owner), 'record.sqlite')}`,
  sql: async (url, statement, options) =>
    (await outputOf('python3', ['-c', SQLITE_SHELL, url.replace('sqlite://', ''), statement], options)).trim(),
  holdWrites: (owner, url) => holdLock(owner, 'python3', ['-c', SQLITE_LOCK, url.replace('sqlite://', '')]),
};

/**
 * Defines the tests once for each database. Await it at the top of a file, before any other test.
 * @param {(database: Database) => void} defineTests
 * @param {{ concurrency?: number | boolean }} [options] for tests that mostly wait
 */
export async function onBothDatabases(defineTests, options = {}) {
  const server = await startPostgres({ after });
  /** @type {Database} */
  const postgres = {
    name: 'PostgreSQL',
    create: () => server.newDatabase(),
    sql: (url, statement, options) => server.sql(`SET search_path = trackside; ${statement}`, url, options),
    holdWrites: (owner, url) => holdLock(owner, program('psql'), ['-XAtq', url], POSTGRES_LOCK),
  };
  for (const database of [sqlite, postgres]) {
    describe(`on ${database.name}`, options, () => defineTests(database));
  }
}

/** For a test that needs only one of them. */
export const SQLITE = sqlite;
