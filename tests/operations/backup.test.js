// `trackside backup` and `trackside copy-record`.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { readContents } from '../stored/contents.js';
import { assertFields, assertProblem } from '../support/assertions.js';
import { event, idsOf, step, wholeRun } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { startHub, trackside } from '../support/hub.js';
import { keepDoing } from '../support/load.js';
import { freePort } from '../support/ports.js';
import { startPostgres } from '../support/postgres.js';
import { Repository } from '../support/repository.js';
import { defer } from '../support/scope.js';
import { subscribe } from '../support/subscriber.js';
import { SECRET, mintToken } from '../support/tokens.js';

const postgres = await startPostgres({ after });

async function assertSucceeds(command) {
  const { code, stderr } = await command;
  assert.equal(code, 0, stderr);
}

async function assertFails(command, cause) {
  const { code, stderr } = await command;
  assert.equal(code, 1, stderr);
  assert.match(stderr, cause);
}

describe('backup', () => {
  const backup = (dataDir, file) => trackside(['backup', file, '--data-dir', dataDir]);

  test('of a busy hub ends, and holds whole commits up to a moment after it began', async (t) => {
    const hub = await startHub(t);
    const batch = (name) =>
      Array.from({ length: 10 }, (_, n) => wholeRun(`${name}-${n}`, { output: 'x'.repeat(2000) })).flat();
    const writers = ['a', 'b'].map((name) => keepDoing((round) => hub.publish(batch(`${name}-${round}`))));
    defer(t, () => Promise.all(writers.map((writer) => writer.stop())));
    await writers[0].more(30);
    const earlier = await hub.publish(wholeRun('earlier'));
    const file = join(tempDir(t), 'backup.sqlite');
    await assertSucceeds(backup(hub.dataDir, file));
    await Promise.all(writers.map((writer) => writer.stop()));
    const later = await hub.publish(wholeRun('later'));

    const dataDir = tempDir(t);
    renameSync(file, join(dataDir, 'record.sqlite'));
    const restored = await startHub(t, { data_dir: dataDir });
    const [copy, original] = [await restored.recorded({ output: false }), await hub.recorded({ output: false })];
    assert.deepEqual(copy, original.slice(0, copy.length));
    assert.equal(copy.length % 20, 2);
    await restored.runInState('earlier', 'Completed');
    await restored.publish(wholeRun('new-1'), wholeRun('new-2'));
    assert.equal((await restored.recorded({ after: earlier.cursor })).at(-1).externalId, 'new-2');
    assertProblem(await restored.get(`/v1/events?after=${later.cursor}`), 410, /cursor/);
  });

  test('says what is wrong, and spoils nothing', async (t) => {
    const hub = await startHub(t);
    await hub.publish(wholeRun('a'));
    const folder = tempDir(t);
    const [empty, file] = [join(folder, 'empty'), join(folder, 'backup.sqlite')];
    mkdirSync(empty);
    await assertFails(backup(empty, file), /record/);
    assert.deepEqual([existsSync(file), existsSync(join(empty, 'record.sqlite'))], [false, false]);
    await assertFails(backup(hub.dataDir, join(folder, 'absent', 'backup.sqlite')), /absent/);
    await assertFails(backup(hub.dataDir, join(hub.dataDir, 'record.sqlite')), /record\.sqlite/);

    writeFileSync(file, 'last night');
    await assertFails(backup(hub.dataDir, file), /exists/);
    assert.equal(readFileSync(file, 'utf8'), 'last night');
    const env = { TRACKSIDE_RECORD__DATABASE: postgres.url };
    await assertFails(trackside(['backup', join(folder, 'other')], { env, cwd: folder }), /pg_dump/);
    await hub.publish(wholeRun('b'));
    assert.equal((await hub.recorded()).length, 4);
  });
});

describe('copy-record', () => {
  const copyRecord = (hub, url) => trackside(['copy-record', '--data-dir', hub.dataDir, '--to', url]);

  test('moves everything to PostgreSQL, where cursors, event ids and open runs go on', async (t) => {
    const hub = await startHub(t, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
    const revoked = mintToken({ scope: 'admin', jti: 'revoked' });
    const odd = { tags: { tenant: 'größe' }, input: { text: 'nul \u0000' } };
    await hub.publish(
      { eventType: 'Manifest', trainName: 'Import', manifest: { description: 'Nightly' } },
      ...['Started', 'Retrying', 'Started'].map((type) => event(type, 'retried', odd)),
      step('JunctionCompleted', 'retried', 0),
      event('Log', 'retried', { message: 'nul \u0000 注文' }),
      event('Completed', 'retried', { output: [1.5] }),
      event('Started', 'open', odd),
      event('Waiting', 'open', { reason: 'children' }),
    );
    for (let n = 0; n < 30; n += 1) await hub.publish(wholeRun(`run-${n}`));
    await hub.post('/v1/runs/open/cancel');
    await hub.post('/v1/revocations', { token: revoked });
    const reports = await new Repository(hub, 'reports').create();
    await reports.deploy('rows.csv', 'id,total', { matrix: ';trackside.run=retried' });
    const shown = async () => [await readContents(hub), (await hub.read('/v1/trains')).trains];
    const before = await shown();
    await hub.stop();

    const url = await postgres.newDatabase();
    await assertSucceeds(copyRecord(hub, url));
    await hub.start({ 'record.database': url });
    assert.equal((await hub.read('/v1/status')).record.kind, 'postgres');
    assert.deepEqual(await shown(), before);
    assertProblem(await hub.get('/v1/runs', { token: revoked }), 401, /revoked/);
    assert.deepEqual((await hub.publish({ eventType: 'Heartbeat', runs: ['open'] })).cancel, ['open']);

    const [{ cursor, ...resent }, ...rest] = before[0].events;
    const feed = await subscribe(t, 'websocket', hub, { after: cursor });
    const added = [...wholeRun('new'), event('Cancelled', 'open')];
    await hub.publish(resent, added, event('Log', 'retried', { message: 'later' }));
    assertFields(await feed.outcome('open'), { tags: odd.tags });
    assert.deepEqual(idsOf(feed.events), idsOf([...rest, ...added]));
    assert.equal((await hub.read('/v1/runs/retried/logs')).logs.at(-1).message, 'later');
    await reports.deploy('more.csv', 'id');
  });

  test('refuses a database that has a record, and one that it cannot reach, and shows no password', async (t) => {
    const url = await postgres.newDatabase();
    const [source, other] = [await startHub(t), await startHub(t, { 'record.database': url })];
    await source.publish(wholeRun('mine'));
    await other.publish(wholeRun('theirs'));
    await source.stop();
    const before = await other.recorded();
    await assertFails(copyRecord(source, url), /empty|already/);
    assert.deepEqual(await other.recorded(), before);

    const { code, stdout, stderr } = await copyRecord(source, `postgres://ada:hunter2@127.0.0.1:${await freePort()}/x`);
    assert.equal(code, 1);
    assert.doesNotMatch(stdout + stderr, /hunter2/);
    await assertFails(copyRecord({ dataDir: tempDir(t) }, await postgres.newDatabase()), /record/);
    await source.start();
    await source.runInState('mine', 'Completed');
  });
});
