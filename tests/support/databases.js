// One suite for both databases.
import { join } from 'node:path';
import { after, describe } from 'node:test';
import { outputOf } from './child.js';
import { tempDir } from './folders.js';
import { startPostgres } from './postgres.js';

/**
 * @typedef {object} Database
 * @property {string} name
 * @property {(owner: import('./scope.js').Owner) => Promise<string>} create an empty one's URL
 * @property {(url: string, statement: string) => Promise<string>} sql a line for each row
 */

// Node.js 20 has no SQLite of its own.
const SQLITE_SHELL = `
import sqlite3, sys
for row in sqlite3.connect(sys.argv[1], isolation_level=None).execute(sys.argv[2]):
    print(*row, sep="|")`;

/** @type {Database} */
const sqlite = {
  name: 'SQLite',
  create: async (owner) => `sqlite://${join(tempDir(owner), 'record.sqlite')}`,
  sql: async (url, statement) =>
    (await outputOf('python3', ['-c', SQLITE_SHELL, url.replace('sqlite://', ''), statement])).trim(),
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
    sql: (url, statement) => server.sql(`SET search_path = trackside; ${statement}`, url),
  };
  for (const database of [sqlite, postgres]) {
    describe(`on ${database.name}`, options, () => defineTests(database));
  }
}
