// The migration from 0.1.0 under kill -9. MIGRATED_RUNS=1000000 tries it at full size.
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { assertFields } from '../support/assertions.js';
import { outputOf, startChild } from '../support/child.js';
import { onBothDatabases } from '../support/databases.js';
import { idsOf, wholeRun } from '../support/events.js';
import { ROOT, tempDir } from '../support/folders.js';
import { Hub, settingsAsEnv } from '../support/hub.js';
import { freePort } from '../support/ports.js';
import { TRACKSIDE_BIN, program } from '../support/programs.js';
import { withFieldsOf } from './contents.js';
import { appendCopies } from './enlarge.js';
import { TIMELESS } from './sites.js';

const COPIES = Number(process.env.MIGRATED_RUNS ?? 5000);
const PATIENTLY = { timeoutMs: 60_000 + COPIES * 2, everyMs: 5 };
const LISTENING = /Trackside is listening on/;

await onBothDatabases((database) => {
  async function enlargedSample(t) {
    const site = database.name === 'SQLite' ? 'south' : 'north';
    const sample = join(ROOT, 'tests/stored/0.1.0', site);
    const dataDir = tempDir(t);
    cpSync(sample, dataDir, { recursive: true });
    const url = site === 'south' ? `sqlite://${join(dataDir, 'record.sqlite')}` : await database.create(t);
    if (site === 'north') await outputOf(program('psql'), ['-Xq', '-v', 'ON_ERROR_STOP=1', '-f', `${sample}.sql`, url]);
    for (const statement of appendCopies(COPIES)) await database.sql(url, statement, PATIENTLY);
    const settings = { ...TIMELESS, data_dir: dataDir, 'record.database': url };
    return { settings, then: JSON.parse(readFileSync(`${sample}.json`, 'utf8')) };
  }

  test('a migration that is killed again and again shows its progress, and loses nothing', async (t) => {
    const { settings, then } = await enlargedSample(t);
    const serve = () =>
      startChild(t, TRACKSIDE_BIN, ['serve', '--listen', '127.0.0.1:0'], { env: settingsAsEnv(settings) });
    let interrupted = 0;
    for (const ms of [0, 30, 100, 300, 600]) {
      const child = serve();
      await child.until('the migration', () => /migrat/i.test(child.stderr) || LISTENING.test(child.stdout), PATIENTLY);
      await pause(ms);
      if (!LISTENING.test((await child.kill()).stdout)) interrupted += 1;
      if (ms === 0) assert.match(child.stderr, /migrat.*\d/i);
    }
    assert.ok(interrupted >= 2, `only ${interrupted} kills met the migration`);

    const began = performance.now();
    const last = serve();
    await last.until('the end of the migration', () => LISTENING.test(last.stdout), PATIENTLY);
    t.diagnostic(`${COPIES} runs; the last start took ${Math.round(performance.now() - began)} ms`);
    await last.stop();
    const hub = new Hub(t, await freePort(), settings, {});
    await hub.start();

    const { events } = await hub.read('/v1/events', { after: 'start', limit: then.events.length });
    assert.deepEqual(withFieldsOf(then.events, events), then.events);
    const original = then.events.slice(0, 5);
    let [after, read] = [events.at(-1).cursor, 0];
    while (read < COPIES * 5) {
      const page = await hub.read('/v1/events', { after, limit: 1000 });
      assert.notEqual(page.cursor, after, `the log ends after ${read} events`);
      for (const { externalId, eventId } of page.events) {
        assert.equal(`${externalId} ${eventId}`, `copy-${Math.floor(read / 5)} ${original[read % 5].eventId}`);
        read += 1;
      }
      after = page.cursor;
    }

    for (const id of [0, COPIES >> 1, COPIES - 1].map((n) => `copy-${n}`)) {
      const { run, junctions, logs } = then.runs.completed;
      assertFields(await hub.read(`/v1/runs/${id}`), { input: run.input, output: run.output, tags: run.tags });
      assert.deepEqual(withFieldsOf(junctions, (await hub.read(`/v1/runs/${id}/junctions`)).junctions), junctions);
      assert.deepEqual(withFieldsOf(logs, (await hub.read(`/v1/runs/${id}/logs`)).logs), logs);
      assert.deepEqual(idsOf(await hub.recorded({ run: id })), idsOf(original));
    }
    assert.equal((await hub.read('/v1/trains', { since: '36500d' })).trains[0].completed, COPIES + 1);
    const added = wholeRun('new');
    await hub.publish(added);
    assert.deepEqual(idsOf(await hub.recorded({ after })), idsOf(added));
  });
});
