// Stores what this version writes, in tests/stored/VERSION or under the name that you give.
// Run it once for each release, and for each new version of the schema.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { change as changeTrain, manifest, raised, resolved, runEnding } from '../alerts/alerts.js';
import { Stream, producer } from '../streams/streams.js';
import { archiveOf } from '../support/archives.js';
import { outputOf } from '../support/child.js';
import { event, step } from '../support/events.js';
import { ROOT, tempDir } from '../support/folders.js';
import { trackside } from '../support/hub.js';
import { startPostgres } from '../support/postgres.js';
import { program } from '../support/programs.js';
import { Repository } from '../support/repository.js';
import { newScope } from '../support/scope.js';
import { until } from '../support/until.js';
import { readContents } from './contents.js';
import { REVOKED_TOKEN, SITES, outstanding, startSites } from './sites.js';

/** @typedef {import('../support/hub.js').Hub} Hub */

/**
 * @param {Hub} hub
 * @param {string} method
 * @param {string} path below /artifactory/
 * @param {unknown} [body]
 */
async function change(hub, method, path, body) {
  const { status, text } = await hub.request(method, `/artifactory/${path}`, { body });
  assert.ok(status < 300, `${method} ${path}: ${text}`);
}

/** @param {Hub} hub */
async function fillRecord(hub) {
  const host = { executor: 'importer', hostName: 'worker-1', hostEnvironment: 'production' };
  await hub.publish(
    {
      eventType: 'Manifest',
      trainName: 'Import',
      manifest: { description: 'Imports orders', schedule: '0 * * * *', maxRetries: 2 },
    },
    event('Started', 'completed', { ...host, seq: 1, tags: { tenant: 'acme' }, input: { day: '2026-03-01' } }),
    step('JunctionStarted', 'completed', 0, { seq: 2 }),
    event('Progress', 'completed', { progress: { done: 3, total: 10, message: 'Größe 3' } }),
    { eventType: 'Log', externalId: 'completed', level: 'info', message: 'read 312 rows' },
    { eventType: 'Log', externalId: 'completed', level: 'warn', message: 'skipped "注文"' },
    step('JunctionCompleted', 'completed', 0, { seq: 3 }),
    event('Completed', 'completed', { seq: 4, output: { rows: 312, share: 0.5 } }),
    event('Started', 'retried'),
    event('Retrying', 'retried', { failureException: 'Timeout' }),
    event('Started', 'retried', { attempt: 2 }),
    step('JunctionFailed', 'retried', 0),
    event('Failed', 'retried', { failureException: 'Timeout', failureReason: 'no answer', failureJunction: 'step 0' }),
    event('Started', 'cancelled', { parentId: 'completed' }),
    event('Cancelled', 'cancelled'),
    event('Started', 'open', { tags: { tenant: 'globex' } }),
    event('Started', 'lost', { leaseSeconds: 1 }),
  );
  assert.equal((await hub.post('/v1/runs/open/cancel')).status, 202);
  assert.equal((await hub.post('/v1/revocations', { token: REVOKED_TOKEN })).status, 204);
  await hub.runInState('lost', 'Failed');
}

/** @param {Hub} hub */
async function fillStreams(hub) {
  const open = new Stream(hub, 'open');
  await open.create();
  await open.append('Größe ', producer(1, 0));

  await hub.publish(event('Queued', 'streamed'), event('Started', 'streamed'));
  const rows = new Stream(hub, 'streamed', 'export/rows', 'application/json');
  await rows.create();
  // Enough that not all of it is in the stream's own row.
  for (let id = 0; id < 4; id++) await rows.append(JSON.stringify({ id, text: '注文'.repeat(1000) }));
  await rows.close();
  await new Stream(hub, 'streamed', 'broken').create('half an');
  await hub.publish(event('Waiting', 'streamed'), event('Resumed', 'streamed'), event('Cancelled', 'streamed'));
}

/**
 * Leaves an open alert, and a webhook that has taken the first of three events.
 * @param {Hub} hub
 * @param {Awaited<ReturnType<typeof startSites>>['pagers']['north']} pager
 */
async function fillAlerts(hub, pager) {
  await hub.publish(manifest('Backup', { schedule: '0 3 * * *', timeZone: 'Europe/Oslo', timeoutSeconds: 7200 }));
  await changeTrain(hub, 'DELETE', 'Backup', 'schedule');
  await changeTrain(hub, 'PUT', 'Backup', 'mute', { until: '2100-01-01T00:00:00Z' });

  const failure = { tags: { tenant: 'acme' }, failureException: 'Declined', failureReason: 'card 4242 has no funds' };
  await hub.publish(runEnding('Failed', 'Bill', { id: 'bill-1', ...failure }));
  const first = await raised(hub, 'Bill', 'Failing');
  await pager.got(1);
  pager.answer = () => 503;
  await hub.publish(runEnding('Completed', 'Bill', { id: 'bill-2' }));
  await resolved(hub, first);
  await hub.publish(runEnding('Failed', 'Bill', { id: 'bill-3', ...failure }));
  await raised(hub, 'Bill', 'Failing');
}

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {Hub} hub
 */
async function fillFiles(owner, hub) {
  await change(hub, 'PUT', 'api/repositories/reports', {
    rclass: 'local',
    packageType: 'generic',
    description: 'Of runs',
    quotaBytes: 1000,
    expireAfterSeconds: 3_000_000_000,
  });
  await change(hub, 'PUT', 'reports/march/rows.csv;trackside.run=completed;region=eu;region=us', 'id,total\n1,20\n');
  await change(hub, 'PUT', 'reports/latest.txt;trackside.run=completed', 'attached');
  await change(hub, 'PUT', 'reports/latest.txt', 'put in its place');
  const model = await archiveOf(owner, { weights: '0.5', 'tokens/list': 'a b' });
  await new Repository(hub, 'reports').publish('model/all.tar', model);
}

/** @param {Awaited<ReturnType<typeof startSites>>} sites */
async function fillFederation({ hubs: { north, south }, join: joinSites, part }) {
  /** @param {string} path */
  const agreeOn = (path) =>
    until(`the sites to agree on ${path}`, async () => {
      assert.equal(await north.read(`/artifactory/${path}`), await south.read(`/artifactory/${path}`));
      return (await outstanding(north)) + (await outstanding(south)) === 0;
    });
  joinSites();
  const members = [{ url: 'http://south.invalid/artifactory/shared' }];
  await change(north, 'PUT', 'api/repositories/shared', {
    rclass: 'federated',
    packageType: 'generic',
    priority: 'high',
    members,
  });
  for (const name of ['kept', 'deleted', 'deleted-apart']) await change(north, 'PUT', `shared/${name};by=north`, name);
  await agreeOn('shared/deleted-apart');

  part();
  await change(north, 'DELETE', 'shared/deleted');
  await change(north, 'PUT', 'shared/contested', 'from the north');
  await change(south, 'PUT', 'shared/contested', 'from the south');
  joinSites();
  await agreeOn('shared/contested');

  // These are stored while they are still queued.
  part();
  await change(north, 'PUT', 'shared/north-apart', 'north-apart');
  await change(south, 'PUT', 'shared/south-apart', 'south-apart');
  await change(south, 'DELETE', 'shared/deleted-apart');
}

/** @param {import('../support/scope.js').Owner} owner */
async function make(owner) {
  const name = process.argv[2] ?? (await trackside(['--version'])).stdout.trim().split(' ')[1];
  const [work, target] = [tempDir(owner), join(ROOT, 'tests/stored', name)];
  const { url } = await startPostgres(owner);
  const sites = await startSites(owner, {
    north: { data_dir: join(work, 'north'), 'record.database': url },
    south: { data_dir: join(work, 'south') },
  });
  for (const site of SITES) {
    const hub = sites.hubs[site];
    await fillRecord(hub);
    await fillStreams(hub);
    await fillAlerts(hub, sites.pagers[site]);
    await fillFiles(owner, hub);
  }
  await fillFederation(sites);
  for (const site of SITES) {
    writeFileSync(join(work, `${site}.json`), `${JSON.stringify(await readContents(sites.hubs[site]), null, 1)}\n`);
    await sites.hubs[site].stop();
  }
  writeFileSync(join(work, 'north.sql'), await outputOf(program('pg_dump'), ['--no-owner', url]));
  // This fails if the version is stored already: what a release wrote is never made again.
  mkdirSync(target);
  // The reserve is only room for a full disk, and a hub makes it again.
  cpSync(work, target, { recursive: true, filter: (path) => !path.endsWith('-reserve') });
  console.log(`Stored ${target}`);
}

const scope = newScope();
await make(scope).finally(scope.close);
