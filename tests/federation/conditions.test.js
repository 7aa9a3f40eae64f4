// HTTP's conditional and partial requests, from curl, wget and nginx.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { outputOf, runChild } from '../support/child.js';
import { tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { writeTree } from '../support/jfrog.js';
import { startPrefixingNginx } from '../support/nginx.js';
import { assertRefusal, createRepository, digest } from '../support/repository.js';

const hub = await startHub({ after });
const tagOf = (content) => `"${digest(content, 'sha1')}"`;
const LONG_AGO = 'Sat, 01 Jan 2000 00:00:00 GMT';

async function curl(args, options) {
  const printed = await outputOf('curl', ['-sS', '--noproxy', '*', '-w', '%{http_code}', ...args], options);
  return { status: Number(printed.slice(-3)), text: printed.slice(0, -3) };
}

async function holding(content) {
  const repo = await createRepository(hub);
  await repo.deploy('file.txt', content);
  return { repo, url: `${repo.url}/file.txt` };
}

test('a resumed upload is refused, and the file stays whole', async (t) => {
  const { repo, url } = await holding('0123456789');
  const cwd = tempDir(t);
  writeTree(cwd, { file: '0123456789' });
  assertRefusal(await curl(['-C', '6', '-T', 'file', url], { cwd }), 400, /Content-Range/i);
  await repo.holds({ 'file.txt': '0123456789' });
  assert.deepEqual(await repo.history(), ['Created file.txt']);
});

test('a deploy or a delete whose condition fails gets 412, and changes nothing', async () => {
  const { repo, url } = await holding('first');
  const byChecksum = ['-X', 'PUT', '-H', 'X-Checksum-Deploy: true', '-H', `X-Checksum: ${digest('first')}`];
  for (const request of [['-X', 'PUT', '-d', 'second'], byChecksum, ['-X', 'DELETE']]) {
    for (const condition of [
      `If-Match: ${tagOf('other')}`,
      `If-Match: W/${tagOf('first')}`,
      'If-None-Match: *',
      `If-None-Match: ${tagOf('first')}`,
      `If-Unmodified-Since: ${LONG_AGO}`,
    ]) {
      const answer = await curl([...request, '-H', condition, url]);
      assert.equal(answer.status, 412, `${request} with ${condition}`);
      assertRefusal(answer, 412);
    }
  }
  assertRefusal(await repo.put('absent', 'x', { headers: { 'if-match': '*' } }), 412);
  await repo.holds({ 'file.txt': 'first' });
  assert.deepEqual(await repo.history(), ['Created file.txt']);
});

test('one whose condition holds is done', async () => {
  const { repo, url } = await holding('first');
  await repo.deploy('new', 'new', { headers: { 'if-none-match': '*' } });
  await repo.deploy('new', 'newer', { headers: { 'if-match': '*' } });
  await repo.deploy('file.txt', 'second', { headers: { 'if-match': `${tagOf('other')}, ${tagOf('first')}` } });
  assert.equal((await curl(['-X', 'DELETE', '-H', `If-Match: ${tagOf('second')}`, url])).status, 204);
  await repo.deploy('file.txt', 'third', { headers: { 'if-none-match': '*' } });
  await repo.holds({ new: 'newer', 'file.txt': 'third' });
});

test('of deploys that race on one condition, exactly one wins', async () => {
  const { repo } = await holding('first');
  for (const [path, headers] of [
    ['file.txt', { 'if-match': tagOf('first') }],
    ['lock', { 'if-none-match': '*' }],
  ]) {
    const answers = await Promise.all(Array.from({ length: 12 }, (_, racer) => repo.put(path, `${racer}`, { headers })));
    const statuses = answers.map(({ status }) => status);
    assert.deepEqual(statuses.toSorted(), [201, ...Array(11).fill(412)]);
    assert.equal(`${await repo.download(path)}`, `${statuses.indexOf(201)}`);
  }
});

test('curl -z and wget -N fetch a file only if it is newer', async (t) => {
  const { repo, url } = await holding('first');
  const cwd = tempDir(t);
  const wget = async () => (await runChild('wget', ['--no-proxy', '--no-hsts', '-S', '-N', url], { cwd })).stderr;
  assert.match(await wget(), /HTTP\/1.1 200/);
  assert.match(await wget(), /HTTP\/1.1 304/);
  assert.deepEqual(await curl(['-z', LONG_AGO, url]), { status: 200, text: 'first' });

  const since = (await repo.get('file.txt')).headers.get('last-modified');
  assert.equal((await curl(['-H', `If-Modified-Since: ${since}`, url])).status, 304);
  // The tag decides, since a date cannot tell two versions of one second apart.
  const both = ['-H', `If-Modified-Since: ${since}`, '-H', `If-None-Match: ${tagOf('other')}`];
  assert.equal((await curl([...both, url])).status, 200);
  assert.equal((await curl(['-H', 'If-Modified-Since: yesterday', url])).status, 200);
});

test("the weak tag that nginx's gzip makes confirms a copy, and joins no range", async (t) => {
  const content = 'text '.repeat(1000);
  const { repo } = await holding(content);
  const url = (await startPrefixingNginx(t, hub, 'gzip on; gzip_types text/plain;')) + repo.route('file.txt');
  const saved = join(tempDir(t), 'etag');
  assert.deepEqual(await curl(['--compressed', '--etag-save', saved, url]), { status: 200, text: content });
  const weak = `W/${tagOf(content)}`;
  assert.equal(readFileSync(saved, 'utf8').trim(), weak);
  assert.equal((await curl(['--compressed', '--etag-compare', saved, url])).status, 304);
  assert.equal((await repo.get('file.txt', { headers: { range: 'bytes=1-', 'if-range': weak } })).status, 200);
  await repo.deploy('file.txt', 'changed');
  assert.deepEqual(await curl(['--compressed', '--etag-compare', saved, url]), { status: 200, text: 'changed' });
});
