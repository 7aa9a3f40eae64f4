// Retention, the out-of-sync state and Full Sync.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { cpSync, rmSync } from 'node:fs';
import { describe, test } from 'node:test';
import { FEDERATION, apart, settled, startFederation } from '../support/federation.js';
import { latch, mentions } from '../support/gateway.js';
import { trackside } from '../support/hub.js';
import { succeeds } from '../support/repository.js';
import { until } from '../support/until.js';

const FORGETFUL = { 'federation.retention': '1s', 'record.retention': '1s' };
const LARGE = randomBytes(2 << 20);
const AFTER_OUTAGE = { same: LARGE, changed: 'new', tagged: 'x', added: 'added' };

/** Two members. The second has missed a change of each kind, and the first has forgotten them. */
async function outOfSync(t) {
  const [a, b] = await startFederation(t, 2, { 'federation.auto_full_sync': false });
  const before = { same: LARGE, changed: 'old', tagged: 'x', deleted: 'deleted' };
  for (const [path, content] of Object.entries(before)) await a.deploy(path, content);
  await b.holds(before);
  await settled([a, b]);
  await apart([b], async () => {
    await a.deploy('changed', 'new');
    await a.deploy('added', 'added');
    await a.setProperties('tagged', { stage: 'live' });
    await a.delete('deleted');
    await a.hub.stop();
    await a.hub.start(FORGETFUL);
    await until('the log to be purged', async () => (await a.history()).length === 0);
    await a.link(b, { status: 'PENDING_FS', queued: 0 });
    // So that nothing else expires on a slow machine.
    await a.hub.stop();
    await a.hub.start({ 'federation.retention': '1h', 'record.retention': '1h' });
  });
  await a.link(b, { status: 'PENDING_FS' });
  return [a, b];
}

async function assertSynced(a, b, files = AFTER_OUTAGE) {
  await b.holds(files);
  await settled([a, b]);
  await a.holds(files);
  assert.deepEqual(await b.properties('tagged'), { stage: ['live'] });
}

describe('Full Sync', { concurrency: 4 }, () => {
  test('a dry run names what differs; a real one carries it, deletes too, and moves no equal file', async (t) => {
    const [a, b] = await outOfSync(t);
    const { resultPaths } = await a.fullSync(`?isDry=true&mirror=${b.url}`);
    assert.deepEqual(resultPaths.sort(), ['added', 'changed', 'deleted', 'tagged']);
    assert.equal((await b.get('deleted')).status, 200);
    await a.link(b, { status: 'PENDING_FS' });

    await a.fullSync();
    await assertSynced(a, b);
    assert.equal(a.transfersOf(LARGE).length, 1);
    assert.deepEqual(
      (await b.history()).filter((line) => line.endsWith('same')),
      ['Created same'],
    );
    assert.deepEqual((await a.fullSync('?isDry=true')).resultPaths, []);
  });

  test('one from the stale side brings no deleted file back', async (t) => {
    const [a, b] = await outOfSync(t);
    await succeeds(b.hub.post(`${FEDERATION}/forceFullSync/${b.key}`));
    await b.deploy('marker', 'm');
    await b.sentAllTo(a);
    await a.holds({ ...AFTER_OUTAGE, marker: 'm' });
    await a.fullSync();
    await assertSynced(a, b, { ...AFTER_OUTAGE, marker: 'm' });
  });

  test('what changes while one runs is not lost, and kill -9 does not end it', async (t) => {
    const [a, b] = await outOfSync(t);
    const { open, opened } = latch();
    b.gateway.fault = (exchange) => mentions(exchange, 'added') && { wait: opened };
    await a.fullSync();
    await until('it to be under way', () => b.gateway.mentioning('added').length);
    await a.link(b, { status: 'FULL_SYNC_RUNNING' });
    await a.hub.kill();
    await a.hub.start();
    await until('it to be under way again', () => b.gateway.mentioning('added').length > 1);
    await a.deploy('a-first-in-order', 'during');
    await a.deploy('changed', 'newer');
    await a.delete('added');
    open();
    await assertSynced(a, b, { same: LARGE, tagged: 'x', changed: 'newer', 'a-first-in-order': 'during' });
  });

  test('the command does a dry run, and then waits for a real one', async (t) => {
    const [a, b] = await outOfSync(t);
    const command = (...args) => trackside(['federation', ...args, '--hub', a.hub.url]);
    assert.match((await command('status')).stdout, /PENDING_FS/);
    const dry = await command('full-sync', a.key, '--dry-run');
    assert.equal(dry.code, 0, dry.stderr);
    assert.match(dry.stdout, /added\n[^]*deleted/);
    assert.doesNotMatch(dry.stdout, /^same$/m);

    const real = await command('full-sync', a.key, '--member', b.url);
    assert.equal(real.code, 0, real.stderr);
    assert.deepEqual(await b.listing(), await a.listing());
    const unknown = await command('full-sync', 'no-such-repo');
    assert.equal(unknown.code, 1);
    assert.match(unknown.stderr, /no-such-repo/);
  });

  test('a member that is restored from a backup is noticed, from both sides', async (t) => {
    const [a, b] = await startFederation(t, 2);
    const { hub } = b;
    await a.deploy('deleted-since', 'x');
    await b.holds({ 'deleted-since': 'x' });
    await hub.stop();
    cpSync(hub.dataDir, `${hub.dataDir}.backup`, { recursive: true });
    await hub.start();
    await a.delete('deleted-since');
    await a.deploy('from-a', 'a');
    await b.deploy('from-b', 'b');
    for (const member of [a, b]) await member.holds({ 'from-a': 'a', 'from-b': 'b' });
    await settled([a, b]);

    await hub.stop();
    rmSync(hub.dataDir, { recursive: true });
    cpSync(`${hub.dataDir}.backup`, hub.dataDir, { recursive: true });
    await hub.start();
    // This takes a position in the log that the lost changes had.
    await b.deploy('since-restore', 'c');
    for (const member of [a, b]) await member.holds({ 'from-a': 'a', 'from-b': 'b', 'since-restore': 'c' });
  });

  test('a member that lost its whole disk is created and filled again', async (t) => {
    const [a, b] = await startFederation(t, 2);
    await b.deploy('file', LARGE);
    await a.holds({ file: LARGE });
    await b.hub.kill();
    rmSync(b.hub.dataDir, { recursive: true });
    await b.hub.start();
    await a.deploy('later', 'x');
    await b.holds({ file: LARGE, later: 'x' });
  });
});
