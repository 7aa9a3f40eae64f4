// An empty record of either kind, for a benchmark's hubs.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../tests/support/folders.js';
import { startPostgres } from '../tests/support/postgres.js';

export const DATABASES = ['sqlite', 'postgres'];

/**
 * @param {import('../tests/support/scope.js').Owner} owner
 * @param {string} database one of DATABASES
 * @returns {Promise<{ settings: { 'record.database': string }, bytes: () => Promise<number> }>}
 */
export async function newRecord(owner, database) {
  if (database === 'sqlite') {
    const folder = tempDir(owner);
    const sizeOf = (/** @type {string} */ name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
    return {
      settings: { 'record.database': `sqlite://${join(folder, 'record.sqlite')}` },
      bytes: async () => readdirSync(folder).reduce((sum, name) => sum + sizeOf(name), 0),
    };
  }
  const postgres = await startPostgres(owner, { durable: true });
  const size = async () => Number(await postgres.sql('SELECT pg_database_size(current_database())'));
  const empty = await size();
  return { settings: { 'record.database': postgres.url }, bytes: async () => (await size()) - empty };
}
