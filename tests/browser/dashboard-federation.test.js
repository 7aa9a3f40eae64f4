import assert from 'node:assert/strict';
import { test } from 'node:test';
import { apart, federate, isTransferOf, startFederation, startSite } from '../support/federation.js';
import { startHub } from '../support/hub.js';
import { HOSTILE_FILE, PHONE, becomes, fitsPhone, openPage, region, shows, valueOf } from './pages.js';

async function openFederation(t, { hub }, options) {
  const page = await openPage(t, `${hub.url}/#/federation`, options);
  const table = (name) => page.getByRole('table', { name });
  return { page, table, remarks: table('Members').locator('.remarks'), cell: (label) => table('Members').locator(`[data-label="${label}"]`) };
}

test('a hub that does not federate says how to begin', async (t) => {
  const page = await openPage(t, `${(await startHub(t)).url}/#/federation`);
  await shows(page.locator('main'), 'Federation is off', 'TRACKSIDE_FEDERATION__SECRET');
});

test('a link shows its queue and its lag while a member is away, and both sites count the conflict', async (t) => {
  const [near, far] = await startFederation(t, 2);
  const { page, cell } = await openFederation(t, near);
  await shows(cell('Link'), 'Healthy');
  await becomes(() => valueOf(page, 'Conflicts').textContent(), '0');
  await shows(cell('Member'), far.url);
  await apart([near, far], async () => {
    await near.deploy(HOSTILE_FILE, 'near');
    await far.deploy(HOSTILE_FILE, 'far');
    await shows(cell('Link'), 'Unreachable');
    await becomes(() => cell('Queued').textContent(), '1');
    await becomes(async () => /^[1-9]/.test(await cell('Lag').textContent()), true);
    await shows(valueOf(page, 'Healthy links'), '0 of 1');
  });
  await shows(valueOf(page, 'Healthy links'), '1 of 1');
  for (const tab of [page, (await openFederation(t, far)).page]) {
    await becomes(() => valueOf(tab, 'Conflicts').textContent(), '1');
    await tab.getByText('1 conflict').click();
    await shows(tab.getByRole('table', { name: 'Conflicts' }), HOSTILE_FILE, near.url, far.url);
  }
  await region(page, near.key).getByRole('link', { name: '1 file' }).click();
  await shows(page.locator('tbody .name'), HOSTILE_FILE);
});

test('a parked event and a failing binary task have their reasons, and Retry cures each', async (t) => {
  const [near, far] = await federate([
    await startSite(t, { 'federation.max_retries': 1, 'federation.binary_retries': 1 }),
    await startSite(t, { 'limits.artifact': '1KiB' }),
  ]);
  const { page, table } = await openFederation(t, near, PHONE);
  const retry = (title) => page.locator('header', { hasText: title }).getByRole('button', { name: 'Retry' }).click();
  const [large, spoiled] = ['x'.repeat(2000), 'these bytes are spoiled on the way'];
  far.gateway.fault = (exchange) => isTransferOf(spoiled)(exchange) && { corrupt: true };
  await near.deploy(HOSTILE_FILE, large);
  await far.deploy('spoiled', spoiled);
  await shows(table('Parked events'), HOSTILE_FILE, far.url, 'limits.artifact');
  await shows(table('Failing binary tasks'), 'spoiled', 'checksum');
  await shows(page.locator('main'), 'Rejects changes', 'The member rejects', '1 failing');
  assert.ok(await fitsPhone(page));

  await far.gateway.restore();
  await retry('Failing binary tasks');
  await near.fetchedAll();
  await far.hub.stop();
  await far.hub.start({ 'limits.artifact': '1MiB' });
  await retry('Parked events');
  await far.lists(HOSTILE_FILE, large);
  await becomes(() => page.getByRole('button', { name: 'Retry' }).count(), 0);
});

test('a member that has missed events needs a Full Sync, which the page starts', async (t) => {
  const [near, far] = await startFederation(t, 2, { 'federation.auto_full_sync': false });
  await apart([far], async () => {
    await near.deploy('missed', 'content');
    await near.hub.stop();
    await near.hub.start({ 'federation.retention': '1s' });
    await near.link(far, { status: 'PENDING_FS' });
  });
  const { page, cell } = await openFederation(t, near);
  await shows(cell('Link'), 'Needs a Full Sync');
  await page.getByRole('button', { name: 'Full Sync' }).click();
  await page.getByRole('button', { name: 'Start it' }).click();
  await far.holds({ missed: 'content' });
  await shows(cell('Link'), 'Healthy');
});

test('an idle member that dies has its last word and a reason, and a Full Sync waits for it and then gives its result', async (t) => {
  const [near, far] = await startFederation(t, 2, { 'federation.check_interval': '200ms' });
  for (const path of ['a', 'b']) await near.deploy(path, path);
  await far.holds({ a: 'a', b: 'b' });
  await near.sentAllTo(far);
  const { page, cell, remarks } = await openFederation(t, near);
  await shows(cell('Link'), 'Healthy');
  await apart([far], async () => {
    const { reason, lastHeardAt } = await near.link(far, { status: 'NOT_AVAILABLE' });
    await shows(remarks, reason.split(':')[0]);
    await becomes(() => cell('Last heard').locator('time').getAttribute('datetime'), lastHeardAt);
    await shows(cell('Last heard'), ' s ago');
    await page.getByRole('button', { name: 'Full Sync' }).click();
    await page.getByRole('button', { name: 'Start it' }).click();
    await shows(page.getByRole('alert'), `The Full Sync waits for ${far.url}`);
    await shows(remarks, 'A Full Sync waits until the member answers');
  });
  const { lastFullSync } = await near.link(far, { status: 'HEALTHY', fullSyncPending: false });
  await shows(cell('Link'), 'Healthy');
  for (const direction of ['to', 'from']) {
    await shows(remarks.locator('p', { hasText: `Full Sync ${direction} it ended` }), '2 paths compared, 0 sent');
  }
  assert.equal(await remarks.locator('time').first().getAttribute('datetime'), lastFullSync.endedAt);
  assert.doesNotMatch(await remarks.textContent(), /waits/);
});
