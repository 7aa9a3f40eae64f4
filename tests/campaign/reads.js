// What reads cost: whether anything waits behind a query, and how much of the record a read touches.
import assert from 'node:assert/strict';
import { startChild } from '../support/child.js';
import { uniqueName, wholeRun } from '../support/events.js';
import { program } from '../support/programs.js';
import { newScope } from '../support/scope.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { failureOf } from './probes.js';
import { NORTH_RECORD } from './sites.js';

/** @typedef {import('./history.js').History} History */
/** @typedef {import('./database.js').Database} Database */
/** @typedef {import('../support/hub.js').Hub} Hub */

/** More than a hub has connections for reading. */
const HELD_QUERIES = 12;
/** The oldest run of the north, and the only one with its tag. */
const OLDEST = 'oldest:north';
/** Of 8 KiB each, whatever the size of the record. */
const MOST_PAGES = 100;
/** A replay gives every gap that it passes, and each is in a block of its own. */
const PAGES_FOR_A_GAP = 4;
const TRIES = { least: 3, most: 15 };

/** @type {Record<string, [string, import('../support/hub.js').Query]>} */
const READS = {
  'a replay of the oldest run': ['/v1/events', { after: 'start', run: OLDEST }],
  'a replay of a rare tag': ['/v1/events', { after: 'start', tag: 'age:oldest' }],
  'the runs of a rare tag': ['/v1/runs', { tag: 'age:oldest' }],
  'the latest five runs': ['/v1/runs', { limit: 5 }],
  'the list of trains': ['/v1/trains', {}],
};

/**
 * A post, the record feed and /readyz must all be done before any held query is.
 * @param {Hub} hub
 */
async function overtakeHeldQueries(hub) {
  const scope = newScope();
  const id = uniqueName('overtaking');
  let answered = 0;
  const queries = Array.from({ length: HELD_QUERIES }, () => hub.get('/v1/manifests').finally(() => (answered += 1)));
  const overtake = async () => {
    const feed = await subscribe(scope, 'websocket', hub, { after: 'now', run: id });
    await hub.publish(wholeRun(id));
    await feed.outcome(id);
    await hub.ready();
    assert.equal(answered, 0, 'Held queries were answered first.');
  };
  const [failure, ...answers] = await Promise.all([failureOf(overtake().finally(scope.close)), ...queries]);
  assert.equal(failure, undefined);
  // The lock still stands, so the hub has given them up by itself.
  assert.deepEqual([...new Set(answers.map(({ status }) => status))], [503]);
  return true;
}

/**
 * Locks a table that queries read, and that no commit of the campaign needs.
 * @param {History} history
 * @param {Database} database
 * @param {import('./sites.js').Station} station
 * @returns {import('./faults.js').Fault}
 */
export function queryFault(history, database, { name, hub }) {
  /** @param {import('../support/scope.js').Owner} scope */
  const holdQueries = async (scope) => {
    const psql = startChild(scope, program('psql'), ['-XAtq', database.primary().url]);
    psql.process.stdin.write("BEGIN; LOCK TABLE trackside.manifests; SELECT 'locked';\n");
    await psql.printed(/locked/);
    await until('a post to overtake held queries', () => overtakeHeldQueries(hub), { timeoutMs: 60_000 });
  };
  /** @type {Promise<string | undefined>} */
  let probe;
  return {
    target: `the queries of ${name}`,
    verb: 'hold',
    spares: [...NORTH_RECORD, 'Redis', `${name} to Redis`],
    comesFirst: true,
    begin() {
      const scope = newScope();
      probe = failureOf(holdQueries(scope).finally(scope.close));
    },
    async lift() {
      history.probes.push({ kind: 'commit', subject: name, during: 'hold its queries', failure: await probe });
    },
  };
}

/** @param {Hub} hub of the north, before any load */
export const publishOldestRun = (hub) => hub.publish(wholeRun(OLDEST, { tags: { age: 'oldest' } }));

/**
 * Counts the pages that PostgreSQL touches for each read. The hubs' own rounds add to a count now
 * and then, so the least of a few is taken.
 * @param {Database} database
 * @param {Hub} hub of the north, at rest
 * @returns {Promise<History['costs']>}
 */
export async function readCosts(database, hub) {
  const { sql } = database.primary();
  const touched = String.raw`SELECT sum(shared_blks_hit + shared_blks_read) FROM pg_stat_statements
    WHERE query ~ '\m(blocks|events|runs|run_tags|tallies)\M'`;
  // An index leads to every version of a row until a vacuum has passed, which is the database's affair.
  await sql('VACUUM trackside.tallies');
  const costs = [];
  for (const [what, [path, query]] of Object.entries(READS)) {
    const counts = [];
    const { gaps = [] } = await hub.read(path, query);
    const limit = MOST_PAGES + gaps.length * PAGES_FOR_A_GAP;
    while (counts.length < (Math.min(...counts) <= limit ? TRIES.least : TRIES.most)) {
      await sql('SELECT pg_stat_statements_reset()');
      await hub.read(path, query);
      counts.push(Number(await sql(touched)));
    }
    costs.push({ what, pages: Math.min(...counts), limit });
  }
  return costs;
}
