// Keeping a disk from filling, and freeing one that has.
import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import { describe, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { SQLITE, onBothDatabases } from '../support/databases.js';
import { event, runsOf, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { Repository } from '../support/repository.js';
import { lastingSmallDisk } from '../support/small-disk.js';
import { until } from '../support/until.js';

const MIB = 1 << 20;
const RUN_BYTES = MIB / 16;
/** Its output cannot be compressed below RUN_BYTES. */
const largeRun = (n) =>
  wholeRun(`run-${n}`, { tags: { tenant: 'acme' }, output: randomBytes(RUN_BYTES).toString('base64') });

async function usedPages(database, url) {
  const used = `SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
  return Number(await database.sql(url, used));
}

/** What the largest tables take when they are copied afresh, with their indexes. */
async function liveRows(database, url) {
  const copy = (table, storage = '') => `CREATE TEMP TABLE copy_of_${table} (LIKE ${table} INCLUDING ALL) ${storage};
    INSERT INTO copy_of_${table} SELECT * FROM ${table};`;
  const storage = await database.sql(url, "SELECT reloptions[1] FROM pg_class WHERE oid = 'runs'::regclass");
  const size = `SELECT SUM(pg_total_relation_size(oid)) FROM pg_class WHERE relname LIKE 'copy_of_%' AND relkind = 'r'`;
  return Number(await database.sql(url, copy('runs', `WITH (${storage})`) + copy('run_tags') + copy('blocks') + size));
}

await onBothDatabases((database) => {
  test('past `record.max_size` the oldest finished runs go, and open ones stay', async (t) => {
    const hub = await startHub(t, { 'record.database': await database.create(t), 'record.max_size': '4MiB' });
    const first = await hub.publish(
      event('Started', 'open', { input: 'kept' }),
      event('Log', 'open', { message: 'kept' }),
    );
    const count = (10 * MIB) / RUN_BYTES;
    for (let n = 0; n < count; n += 1) await until('a post to be taken', () => hub.publish(largeRun(n)));

    const kept = await until('the record to shrink', async () => {
      const runs = runsOf(await hub.listed({ output: false }));
      return runs.length * RUN_BYTES <= 4 * MIB && runs;
    });
    assert.equal(kept.pop(), 'open');
    assert.ok(kept.length >= 8, `only ${kept.length} runs are left`);
    assert.deepEqual(
      kept,
      kept.map((_, n) => `run-${count - 1 - n}`),
    );
    assert.equal((await hub.read('/v1/runs/open')).input, 'kept');
    assert.equal((await hub.read('/v1/runs/open/logs')).logs.length, 1);
    assertProblem(await hub.get(`/v1/events?after=${first.cursor}`), 410, /cursor/);
  });

  test('small runs, whose rows outweigh their events, are held to `record.max_size` too', async (t) => {
    const url = await database.create(t);
    const hub = await startHub(t, { 'record.database': url, 'record.max_size': '8MiB' });
    for (let batch = 0; batch < 40; batch += 1) {
      const runs = Array.from({ length: 500 }, () => wholeRun(randomUUID(), { tags: { tenant: 'acme' } }));
      await until('a post to be taken', () => hub.publish(runs.flat()));
    }
    // On PostgreSQL the live rows may take about half.
    const [most, measure] = database === SQLITE ? [8 * MIB, usedPages] : [5 * MIB, liveRows];
    await until('the record to shrink', async () => (await measure(database, url)) <= most);
    assert.ok(Number(await database.sql(url, 'SELECT COUNT(*) FROM runs')) > 1000);
  });
});

async function hubOnSmallDisk(t, size, settings) {
  const { dataDir, launcher } = await lastingSmallDisk(t, size);
  return startHub(t, { data_dir: dataDir, ...settings }, { launcher });
}

test('with `record.max_size`, a disk takes twice what it can hold', async (t) => {
  const hub = await hubOnSmallDisk(t, '24m', { 'record.max_size': '4MiB' });
  for (let n = 0; n < (48 * MIB) / RUN_BYTES; n += 1) await hub.publish(largeRun(n));
  assert.equal((await hub.get('/readyz')).status, 200);
});

describe('a disk that has filled makes the hub unready, and is freed by', { concurrency: true }, () => {
  async function fill(hub) {
    const answers = [];
    // Small runs take the last pages, which large ones leave.
    for (const make of [largeRun, (n) => wholeRun(`run-${n}`, { tags: { tenant: 'acme' } })]) {
      do answers.push(await hub.post('/v1/events', make(answers.length)));
      while (answers.at(-1).status === 200);
      assertProblem(answers.at(-1), 503, /full|room|space/);
    }
    await until('the hub to be unready', async () => (await hub.get('/readyz')).body.record === 'down');
    assert.equal((await hub.get('/healthz')).status, 200);
    assert.match(hub.child.stderr, /(WARN|ERROR).*(full|room|space)/);
    assert.equal((await hub.read('/v1/runs/run-0')).trainState, 'Completed');
  }

  async function assertHasRoom(hub) {
    for (let n = 0; n < MIB / RUN_BYTES; n += 1)
      await until('a post to be taken', () => hub.publish(largeRun(`later-${n}`)));
    await hub.ready();
  }

  test('a shorter retention', async (t) => {
    const hub = await hubOnSmallDisk(t, '24m');
    await fill(hub);
    await hub.stop();
    await hub.start({ 'record.retention': '1s', 'federation.retention': '1s' });
    await assertHasRoom(hub);
  });

  test('`record.max_size`, after a crash', async (t) => {
    const hub = await hubOnSmallDisk(t, '24m');
    await fill(hub);
    await hub.kill();
    await hub.start({ 'record.max_size': '4MiB' });
    await assertHasRoom(hub);
  });

  test('erasing runs', async (t) => {
    const hub = await hubOnSmallDisk(t, '24m');
    await fill(hub);
    const { status, text } = await hub.request('DELETE', '/v1/runs?tag.tenant=acme');
    assert.equal(status, 200, text);
    await assertHasRoom(hub);
  });

  test('deleting a file', async (t) => {
    const hub = await hubOnSmallDisk(t, '24m', { 'artifacts.collect_after': '1s' });
    const files = await new Repository(hub, 'files').create();
    await files.deploy('large', randomBytes(8 * MIB));
    await fill(hub);
    await files.delete('large');
    await assertHasRoom(hub);
  });
});
