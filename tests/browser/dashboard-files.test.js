import assert from 'node:assert/strict';
import { readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { outputOf } from '../support/child.js';
import { wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { Repository, digest } from '../support/repository.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { HOSTILE, HOSTILE_FILE, PHONE, becomes, button, downloaded, link, openPage, region, shows, signIn, valueOf } from './pages.js';

const lists = (page, names) => becomes(() => page.locator('tbody .name').allTextContents(), names);

test('a hub with no repository shows commands that make one, and the listing is live', async (t) => {
  const hub = await startHub(t);
  // The last step is a request for a file that has gone.
  const page = await openPage(t, `${hub.url}/#/files`, { tolerate: /status of 404/ });
  await shows(page.locator('main'), 'No repositories');
  const [create, upload] = await page.locator('.command code').allTextContents();
  await outputOf('sh', ['-c', create]);
  await page.getByRole('link', { name: 'reports' }).click();
  await shows(page.locator('main'), 'This folder is empty');

  writeFileSync(join(hub.folder, 'report.pdf'), 'x'.repeat(2048));
  await outputOf('sh', ['-c', upload], { cwd: hub.folder });
  await shows(page.locator('tbody tr'), 'report.pdf', '2 KiB');
  await page.getByRole('link', { name: 'report.pdf', exact: true }).click();
  await shows(valueOf(page, 'Size'), '2,048 bytes');
  await new Repository(hub, 'reports').delete('report.pdf');
  await shows(page.locator('main'), 'There is nothing at this path');
});

test('a file has its properties and checksums, and downloads with the token', async (t) => {
  const hub = await startHub(t, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
  const [path, content] = [`${HOSTILE_FILE}/${HOSTILE_FILE}.html`, '<script>alert(1)</script>'];
  const reports = await new Repository(hub, 'reports').create({ description: HOSTILE });
  await reports.deploy('a.txt', 'a');
  await reports.deploy(path, content);
  await reports.setProperties(path, { note: [HOSTILE] });

  const page = await openPage(t, `${hub.url}/#/files`);
  await signIn(page, mintToken({ scope: 'subscribe' }));
  await shows(page.locator('tbody'), HOSTILE);
  for (const names of [['reports'], [HOSTILE_FILE, 'a.txt'], [`${HOSTILE_FILE}.html`]]) {
    await lists(page, names);
    await page.locator('tbody .name a').first().click();
  }
  await shows(valueOf(page, 'note'), HOSTILE);
  const digests = ['sha256', 'sha1', 'md5'].map((name) => digest(content, name));
  assert.deepEqual(await region(page, 'Checksums').locator('code').allTextContents(), digests);
  const download = page.getByRole('link', { name: 'Download' });
  assert.equal(await downloaded(download), content);
  assert.doesNotMatch(await download.getAttribute('href'), /token/);

  await page.getByRole('navigation', { name: 'Breadcrumb' }).getByRole('link', { name: 'reports' }).click();
  await lists(page, [HOSTILE_FILE, 'a.txt']);
});

test("a run's artifacts can be downloaded, and lead to the file and back", async (t) => {
  const hub = await startHub(t);
  const reports = await new Repository(hub, 'reports').create();
  await hub.publish(wholeRun('nightly'));
  await reports.deploy('2026/rows.csv', 'a,b\n', { matrix: ';trackside.run=nightly' });

  const page = await openPage(t, `${hub.url}/#/run?id=nightly`);
  const artifacts = region(page, 'Artifacts');
  assert.equal(await downloaded(artifacts.getByRole('link', { name: 'Download rows.csv' })), 'a,b\n');
  await link(artifacts, 'rows.csv').click();
  await valueOf(page, 'trackside.run').getByRole('link').click();
  await shows(page.locator('h1'), 'nightly', 'Completed');
});

test('a large folder is in natural order, and has a filter, sorting, years and its own properties', async (t) => {
  const hub = await startHub(t);
  const reports = await new Repository(hub, 'reports').create();
  const numbers = Array.from({ length: 120 }, (_, index) => index + 1);
  await Promise.all(numbers.map((number) => reports.deploy(`builds/build-${number}`, 'same')));
  await reports.deploy('builds/build-99', 'newer');
  await reports.setProperties('builds', { owner: ['release team'] });
  const page = await openPage(t, `${hub.url}/#/files?repo=reports&path=builds`);
  await lists(page, numbers.slice(0, 100).map((number) => `build-${number}`));
  await shows(valueOf(page, 'owner'), 'release team');
  await shows(valueOf(page, 'Holds'), '120 files');
  await shows(page.locator('[data-label=Modified]').first(), `${new Date().getUTCFullYear()}`);
  await page.getByLabel('Filter').fill(' BUILD-12 ');
  await lists(page, ['build-12', 'build-120']);
  await page.getByLabel('Filter').fill('');
  await button(page, 'Modified').click();
  await becomes(() => page.locator('tbody .name').first().textContent(), 'build-99');
  await button(page, 'Show more of 120').click();
  await becomes(() => page.locator('tbody tr').count(), 120);
});

test("a download whose bytes are gone gives the hub's reason, and an empty file downloads", async (t) => {
  const hub = await startHub(t);
  const reports = await new Repository(hub, 'reports').create();
  await reports.deploy('empty.txt', '');
  await reports.deploy('lost.txt', 'these bytes are lost');
  const stored = readdirSync(hub.dataDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  rmSync(stored.map((entry) => join(entry.parentPath, entry.name)).find((path) => readFileSync(path, 'latin1') === 'these bytes are lost'));
  const { body } = await reports.get('lost.txt');

  const page = await openPage(t, `${hub.url}/#/files?repo=reports`, { tolerate: /Failed to load resource/ });
  await link(page, 'Download lost.txt').click();
  await shows(page.getByRole('alert'), 'lost.txt cannot be downloaded', body.errors[0].message);
  assert.equal(await downloaded(link(page, 'Download empty.txt')), '');
});

test('attachments with a long common path are told apart by their names', async (t) => {
  const hub = await startHub(t);
  const reports = await new Repository(hub, 'reports').create();
  await hub.publish(wholeRun('nightly'));
  const names = ['accepted', 'rejected'].map((end) => `orders-of-the-northern-region-for-december-${end}.csv`);
  for (const name of names) await reports.deploy(`${'a-long-folder/'.repeat(8)}${name}`, name, { matrix: ';trackside.run=nightly' });
  const page = await openPage(t, `${hub.url}/#/run?id=nightly`, PHONE);
  for (const name of names) {
    const isWhole = await link(page, name).evaluate((it) => [...it.getClientRects()].every(({ right }) => right <= it.parentNode.getBoundingClientRect().right + 1) && it.scrollWidth <= it.clientWidth);
    assert.ok(isWhole, name);
  }
});

test("an attachment that has been overwritten says so, and never gives another run's bytes", async (t) => {
  const hub = await startHub(t);
  const reports = await new Repository(hub, 'reports').create();
  const attach = (id, content) => reports.deploy('latest.csv', content, { matrix: `;trackside.run=${encodeURIComponent(id)}` });
  await hub.publish(wholeRun('monday'), wholeRun('week/2'));
  await attach('monday', 'old');
  const page = await openPage(t, `${hub.url}/#/run?id=monday`);
  const [artifacts, download] = [region(page, 'Artifacts'), link(page, 'Download latest.csv')];
  const drawnEarlier = await download.getAttribute('href');
  await attach('week/2', 'newer');
  assert.equal((await fetch(drawnEarlier)).status, 410);

  await page.reload();
  await shows(artifacts, 'latest.csv', 'Replaced', '3 B');
  assert.equal(await download.count(), 0);
  await page.goto(`${hub.url}/#/run?id=week/2`);
  assert.equal(await downloaded(download), 'newer');
  assert.doesNotMatch(await artifacts.textContent(), /Replaced/);
});

test('each repository shows what it uses of its quota as it fills, and when its files expire', async (t) => {
  const hub = await startHub(t);
  const builds = await new Repository(hub, 'builds').create({ quotaBytes: 1000, expireAfterSeconds: 30 * 86_400 });
  await (await new Repository(hub, 'reports').create()).deploy('a', 'abc');
  const page = await openPage(t, `${hub.url}/#/files`);
  const column = (name) => page.locator(`[data-label="${name}"]`).allTextContents();
  await becomes(() => column('Files expire'), ['after 30 d', 'never']);
  for (const [size, text] of [[100, '100 B of 1000 B'], [950, 'Nearly full: 950 B of 1000 B'], [1000, 'Full: 1000 B of 1000 B']]) {
    await builds.deploy('app', 'x'.repeat(size));
    await becomes(() => column('Used'), [text, '3 B']);
  }
});
