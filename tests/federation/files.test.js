// Deploying and downloading.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { outputOf } from '../support/child.js';
import { startChromium } from '../support/chromium.js';
import { tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { assertRefusal, checksumsOf, createRepository, digest, storedFiles } from '../support/repository.js';

const hub = await startHub({ after });
const curl = (args, options) => outputOf('curl', ['-sS', '--fail-with-body', '--noproxy', '*', ...args], options);

test('a deploy answers 201 with the file info, and the download carries its checksums', async () => {
  const repo = await createRepository(hub);
  const content = randomBytes(70_000);
  const { sha1, md5, sha256 } = checksumsOf(content);
  const { status, body } = await repo.put('v1/app.zip', content);
  assert.equal(status, 201);
  assertFields(body, {
    repo: repo.key,
    path: '/v1/app.zip',
    size: '70000',
    mimeType: 'application/zip',
    downloadUri: `${repo.url}/v1/app.zip`,
    checksums: { sha1, md5, sha256 },
  });
  assert.deepEqual(await repo.download('v1/app.zip'), content);

  for (const method of ['GET', 'HEAD']) {
    const { headers } = await hub.request(method, repo.route('v1/app.zip'));
    assertFields(Object.fromEntries(headers), {
      'content-length': '70000',
      'accept-ranges': 'bytes',
      'x-checksum-sha1': sha1,
      'x-checksum-md5': md5,
      'x-checksum-sha256': sha256,
      'x-artifactory-filename': 'app.zip',
      'last-modified': new Date(body.lastModified).toUTCString(),
    });
    assert.match(headers.get('etag'), new RegExp(`^"?${sha1}"?$`));
    assert.match(headers.get('content-disposition'), /^attachment; filename.*app\.zip/);
  }
});

test('curl uploads a file, a stream and a form-typed body, and resumes a download', async (t) => {
  const repo = await createRepository(hub);
  const cwd = tempDir(t);
  // Over 1 MiB, curl first asks whether it may send.
  const content = randomBytes(3 << 20);
  writeFileSync(join(cwd, 'image.bin'), content);
  await curl(['-T', 'image.bin', `${repo.url}/named/`], { cwd });
  await curl(['-T', '-', `${repo.url}/piped`], { input: content });
  await curl(['-X', 'PUT', '--data-binary', 'a=1&b=%20', `${repo.url}/form`]);
  await repo.holds({ 'named/image.bin': content, piped: content, form: 'a=1&b=%20' });

  writeFileSync(join(cwd, 'piped'), content.subarray(0, 1_000_001));
  await curl(['-C', '-', '-O', `${repo.url}/piped`], { cwd });
  assert.equal(digest(readFileSync(join(cwd, 'piped'))), digest(content));
});

test('a range gives just those bytes', async () => {
  const repo = await createRepository(hub);
  await repo.deploy('digits', '0123456789');
  for (const [range, status, text, contentRange] of [
    ['bytes=2-4', 206, '234', 'bytes 2-4/10'],
    ['bytes=7-', 206, '789', 'bytes 7-9/10'],
    ['bytes=-2', 206, '89', 'bytes 8-9/10'],
    ['bytes=8-99', 206, '89', 'bytes 8-9/10'],
    ['bytes=-99', 206, '0123456789', 'bytes 0-9/10'],
    ['lines=1-2', 200, '0123456789', null],
  ]) {
    const answer = await repo.get('digits', { headers: { range } });
    assert.deepEqual([answer.status, answer.text, answer.headers.get('content-range')], [status, text, contentRange]);
  }
  const beyond = await repo.get('digits', { headers: { range: 'bytes=10-' } });
  assert.deepEqual([beyond.status, beyond.headers.get('content-range')], [416, 'bytes */10']);
});

test('a cached copy is confirmed until the file changes, and then no range is joined to it', async () => {
  const repo = await createRepository(hub);
  await repo.deploy('page', 'first');
  const etag = (await repo.get('page')).headers.get('etag');
  const resuming = { headers: { range: 'bytes=3-', 'if-range': etag } };
  assert.equal((await repo.get('page', { headers: { 'if-none-match': etag } })).status, 304);
  assertFields(await repo.get('page', resuming), { status: 206, text: 'st' });
  await repo.deploy('page', 'second');
  assertFields(await repo.get('page', { headers: { 'if-none-match': etag } }), { status: 200, text: 'second' });
  assertFields(await repo.get('page', resuming), { status: 200, text: 'second' });
});

test('matrix parameters become properties, split before they are decoded', async () => {
  const repo = await createRepository(hub);
  await repo.deploy('a;b.txt', 'text', { matrix: ';os=linux;os=mac;note=x%3By%3Dz%20w' });
  await repo.holds({ 'a;b.txt': 'text' });
  assert.deepEqual(await repo.properties('a;b.txt'), { os: ['linux', 'mac'], note: ['x;y=z w'] });
});

test('a deploy with no body makes an empty file, or with a last slash a folder', async () => {
  const repo = await createRepository(hub);
  await repo.deploy('empty');
  await repo.deploy('folder/');
  await repo.holds({ empty: '' });
  assertFields(await repo.info('folder'), { children: [], size: undefined });
});

test('odd names come back as they went', async () => {
  const repo = await createRepository(hub);
  const names = [
    'with space+plus',
    '100%',
    'a%2Fb',
    'naïve/日本語.txt',
    'q?x#y',
    `"it's"`,
    '..dots../...',
    'Case',
    'case',
  ];
  for (const name of names) await repo.deploy(name, name);
  await repo.holds(Object.fromEntries(names.map((name) => [name, name])));
  for (const name of names) assert.equal(await (await fetch((await repo.info(name)).downloadUri)).text(), name);
});

test('a checksum deploy needs no bytes, by any of the three digests', async () => {
  const [source, repo] = [await createRepository(hub), await createRepository(hub)];
  const content = randomBytes(1000);
  const deployBy = (name, sum) => repo.put(name, undefined, { headers: { 'x-checksum-deploy': 'true', [name]: sum } });
  assertRefusal(await deployBy('x-checksum-sha256', digest(content)), 404);

  await source.deploy('original', content);
  const { sha1, md5, sha256 } = checksumsOf(content);
  const sums = { 'x-checksum-sha1': sha1, 'x-checksum-md5': md5, 'x-checksum-sha256': sha256, 'x-checksum': sha1 };
  for (const [name, sum] of Object.entries(sums)) assert.equal((await deployBy(name, sum)).status, 201, name);
  await repo.holds(Object.fromEntries(Object.keys(sums).map((name) => [name, content])));
});

test('equal files are stored once', async () => {
  const repo = await createRepository(hub);
  const content = randomBytes(1_234_567);
  await Promise.all(['a', 'b', 'c'].map((path) => repo.deploy(path, content)));
  await repo.holds({ a: content, b: content, c: content });
  assert.equal(storedFiles(hub.dataDir).filter(({ size }) => size === content.length).length, 1);
});

test('bytes that have gone from the store give 503, until they are deployed again', async () => {
  const repo = await createRepository(hub);
  const content = randomBytes(54_321);
  await repo.deploy('lost', content);
  rmSync(storedFiles(hub.dataDir).find(({ size }) => size === content.length).path);
  assertRefusal(await repo.get('lost'), 503);
  await repo.deploy('again', content);
  await repo.holds({ lost: content, again: content });
});

test('of deploys that race for a path, the file is the last in the log', async () => {
  const repo = await createRepository(hub);
  await Promise.all(Array.from({ length: 12 }, (_, version) => repo.deploy('contested', `version ${version}`)));
  assert.deepEqual(await repo.history(), ['Created contested', ...Array(11).fill('Updated contested')]);
  const last = (await hub.recorded({ repo: repo.key })).at(-1);
  assert.equal(digest(await repo.download('contested')), last.checksums.sha256);
});

test('a browser saves a stored page, and runs no stored script', async (t) => {
  const repo = await createRepository(hub);
  const script = "localStorage.setItem('ran', 'yes')";
  const pages = {
    'page.html': `<script>${script}</script>`,
    'image.svg': `<svg xmlns="http://www.w3.org/2000/svg"><script>${script}</script></svg>`,
    unnamed: `<!doctype html><script>${script}</script>`,
  };
  const page = await (await startChromium(t)).newPage();
  await page.goto(`${hub.url}/healthz`);
  for (const [name, content] of Object.entries(pages)) {
    await repo.deploy(name, content, { headers: { 'content-type': 'text/html' } });
    const { headers } = await repo.get(name);
    assert.equal(headers.get('x-content-type-options'), 'nosniff');
    assert.match(headers.get('content-security-policy'), /sandbox/);
    const saved = page.waitForEvent('download');
    await page.evaluate((url) => void (globalThis.location.href = url), `${repo.url}/${name}`);
    assert.equal((await saved).suggestedFilename().split('.')[0], name.split('.')[0]);
  }
  await repo.deploy('code.js', script);
  await assert.rejects(page.addScriptTag({ url: `${repo.url}/code.js` }));
  assert.equal(await page.evaluate("localStorage.getItem('ran')"), null);
});
