// JFrog's own command line, unchanged.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { federate, settled, startSite } from '../support/federation.js';
import { assertTree, jfrogUser, writeTree } from '../support/jfrog.js';
import { checksumsOf, createRepository } from '../support/repository.js';
import { SECRET, mintToken } from '../support/tokens.js';

const token = mintToken({ scope: 'admin' });
const [hub, other] = await Promise.all([1, 2].map(() => startSite({ after }, { 'auth.secret': SECRET }, { token })));

const FILES = { 'top.txt': '1', 'v1/a.txt': '22', 'v1/b.bin': '4444444444', 'v1/deep/c.txt': '333', 'v10/d.txt': '55555' };
const ODD_NAME = 'a b+c;d=e,f%g%20#h?i&j[k]{l}(m)|n\'o"p@q:r$s!t~u^v`w<x>é日.txt';
const only = (...paths) => Object.fromEntries(paths.map((path) => [path, FILES[path]]));

/** A repository of FILES, and a user of its hub. */
async function stocked(t) {
  const repo = await createRepository(hub);
  const matrices = { 'v1/a.txt': ';os=linux;os=mac;stage=qa', 'v1/b.bin': ';os=linux' };
  for (const [path, content] of Object.entries(FILES)) await repo.deploy(path, content, { matrix: matrices[path] });
  const jf = jfrogUser(t, hub);
  const found = async (pattern, ...flags) =>
    (await jf.search(`${repo.key}/${pattern}`, ...flags)).map(({ path }) => path.slice(repo.key.length + 1));
  return { repo, key: repo.key, jf, found };
}

describe('jf rt', { concurrency: 3 }, () => {
  test('ping answers a good token, and fails with a bad one', async (t) => {
    assert.equal((await jfrogUser(t, hub).run('ping')).trim(), 'OK');
    const refused = await jfrogUser(t, { url: hub.url, token: 'wrong' }).attempt('ping');
    assert.notEqual(refused.code, 0);
    assert.match(refused.stderr, /401/);
  });

  test('uploads a tree at one site, and downloads the same bytes at another', async (t) => {
    const [a, b] = await federate([hub, other]);
    const [here, there] = [jfrogUser(t, hub), jfrogUser(t, other)];
    // From 10 KB it first tries a checksum deploy, and from 5 MB it downloads in ranges.
    const twin = randomBytes(20_000);
    const tree = {
      ...FILES,
      empty: '',
      'one/twin': twin,
      'other/twin': twin,
      weights: randomBytes(6 << 20),
      [`o d+d/${ODD_NAME}`]: 'odd',
    };
    writeTree(join(here.cwd, 'model'), tree);
    await mkdir(join(here.cwd, 'model/hollow'));
    await here.run('upload', 'model/', `${a.key}/`, '--include-dirs');
    await settled([a, b]);
    await there.run('download', `${b.key}/model/`, '--include-dirs');
    assertTree(join(there.cwd, 'model'), tree);
    assert.deepEqual(readdirSync(join(there.cwd, 'model/hollow')), []);
  });

  test('upload needs only publish, also for a file that it would send in parts', async (t) => {
    const repo = await createRepository(hub);
    const jf = jfrogUser(t, { url: hub.url, token: mintToken({ scope: 'publish' }) });
    const files = { large: randomBytes(2 << 20) };
    writeTree(jf.cwd, files);
    await jf.run('upload', 'large', `${repo.key}/`, '--min-split', '1');
    await repo.holds(files);
  });

  test('upload --sync-deletes removes what is gone here, and nothing else', async (t) => {
    const { repo, key, jf } = await stocked(t);
    const next = { 'v1/a.txt': '22', 'v1/deep/new.txt': 'new' };
    writeTree(jf.cwd, next);
    await jf.run('upload', 'v1/', `${key}/`, '--sync-deletes', `${key}/v1/`, '--quiet');
    await repo.holds({ ...only('top.txt', 'v10/d.txt'), ...next });
  });

  test('download chooses by pattern, depth, property and exclusion', async (t) => {
    const { key, jf } = await stocked(t);
    await jf.run('download', `${key}/v1/*.txt`, 'flat/', '--flat');
    assertTree(join(jf.cwd, 'flat'), { 'a.txt': '22', 'c.txt': '333' });
    await jf.run('download', `${key}/v1/`, 'shallow/', '--recursive=false', '--props', 'os=linux', '--exclusions', '*.bin');
    assertTree(join(jf.cwd, 'shallow'), only('v1/a.txt'));
    writeTree(jf.cwd, { 'mirror/stale': 'x' });
    await jf.run('download', `${key}/`, 'mirror/', '--sync-deletes', 'mirror', '--quiet');
    assertTree(join(jf.cwd, 'mirror'), FILES);
  });

  test('search gives sizes, checksums and properties', async (t) => {
    const { repo, key, jf } = await stocked(t);
    const [file, ...others] = await jf.search(`${key}/v1/a.txt`);
    assert.deepEqual(others, []);
    const { created, lastModified } = await repo.info('v1/a.txt');
    const props = { os: ['linux', 'mac'], stage: ['qa'] };
    assertFields(file, { type: 'file', size: 2, created, modified: lastModified, props, ...checksumsOf('22') });
  });

  test('search filters', async (t) => {
    const { found } = await stocked(t);
    for (const [words, expected] of [
      [[''], Object.keys(FILES)],
      [['*', '--recursive=false'], ['top.txt']],
      [['v1*/?.t*'], ['v1/a.txt', 'v1/deep/c.txt', 'v10/d.txt']],
      [['v1/', '--include-dirs'], ['v1/a.txt', 'v1/b.bin', 'v1/deep', 'v1/deep/c.txt']],
      [['', '--props', 'os=linux,mac;stage=q*'], ['v1/a.txt']],
      [['v1/', '--exclude-props', 'os=mac'], ['v1/b.bin', 'v1/deep/c.txt']],
      [['', '--exclusions', '*.bin;*/deep/*'], ['top.txt', 'v1/a.txt', 'v10/d.txt']],
      [['V1/'], []],
    ]) {
      assert.deepEqual((await found(...words)).sort(), expected, words.join(' '));
    }
  });

  test('search sorts, and then takes a page, which keeps its properties', async (t) => {
    const { key, jf, found } = await stocked(t);
    assert.deepEqual(await found('', '--sort-by', 'size', '--offset', '1', '--limit', '2'), ['v1/a.txt', 'v1/deep/c.txt']);
    const largest = await jf.search(`${key}/`, '--sort-by', 'size;name', '--sort-order', 'desc', '--limit', '1');
    assert.deepEqual(largest.map(({ path, props }) => [path, props]), [[`${key}/v1/b.bin`, { os: ['linux'] }]]);
  });

  test('search finds only what the token covers', async (t) => {
    const [mine, theirs] = [await createRepository(hub), await createRepository(hub)];
    for (const repo of [mine, theirs]) await repo.deploy('in/both', 'x');
    const jf = jfrogUser(t, { url: hub.url, token: mintToken({ scope: 'subscribe', repos: [mine.key] }) });
    assert.deepEqual((await jf.search('*/both')).map(({ path }) => path), [`${mine.key}/in/both`]);
    assert.doesNotMatch((await jf.attempt('search', `${theirs.key}/`)).stdout, /both/);
  });

  test('delete takes files or a folder, and spares what is excluded, however deep', async (t) => {
    const { repo, key, jf } = await stocked(t);
    await jf.run('delete', `${key}/`, '--exclusions', '*.txt', '--quiet');
    await repo.holds(only('top.txt', 'v1/a.txt', 'v1/deep/c.txt', 'v10/d.txt'));
    await jf.run('delete', `${key}/v1/`, '--exclude-props', 'stage=qa', '--quiet');
    await repo.holds(only('top.txt', 'v1/a.txt', 'v10/d.txt'));
    await jf.run('delete', `${key}/v1`, '--quiet');
    await repo.holds(only('top.txt', 'v10/d.txt'));
  });

  test('set-props and delete-props reach files, and folders if asked', async (t) => {
    const { repo, key, jf } = await stocked(t);
    await jf.run('set-props', `${key}/v1/`, 'stage=live;team=a,b', '--include-dirs');
    await jf.run('delete-props', `${key}/v1/*.txt`, 'team,os');
    assert.deepEqual(await repo.properties('v1/a.txt'), { stage: ['live'] });
    assert.deepEqual(await repo.properties('v1/b.bin'), { os: ['linux'], stage: ['live'], team: ['a', 'b'] });
    assert.deepEqual(await repo.properties('v1/deep'), { stage: ['live'], team: ['a', 'b'] });
    assert.deepEqual(await repo.properties('v10/d.txt'), {});
  });

  test('every character of a property is kept', async (t) => {
    const { repo, key, jf } = await stocked(t);
    const value = String.raw`a b+c;d=e,f%g%41#h?i&j|k\l\\m"n/é`;
    const typed = value.replace(/[;,]/g, '\\$&');
    writeTree(jf.cwd, { file: 'x' });
    await jf.run('upload', 'file', `${key}/`, '--target-props', `uploaded=${typed},second`);
    await jf.run('set-props', `${key}/file`, `set=${typed},second`);
    assert.deepEqual(await repo.properties('file'), { uploaded: [value, 'second'], set: [value, 'second'] });
  });

  test('every character of a name counts, so no command reaches a file that only begins like it', async (t) => {
    const repo = await createRepository(hub);
    const jf = jfrogUser(t, hub);
    const spared = { 'in/a b+c': 'spared', 'in/a b c': 'spared' };
    for (const [path, content] of Object.entries({ ...spared, [`in/${ODD_NAME}`]: 'odd' })) await repo.deploy(path, content);
    await jf.run('set-props', `${repo.key}/in/*.txt`, 'stage=qa');
    assert.deepEqual(await repo.properties(`in/${ODD_NAME}`), { stage: ['qa'] });
    await jf.run('copy', `${repo.key}/in/*.txt`, `${repo.key}/out/`, '--flat');
    await jf.run('delete', `${repo.key}/in/*.txt`, '--quiet');
    await repo.holds({ ...spared, [`out/${ODD_NAME}`]: 'odd' });
  });

  test('copy and move', async (t) => {
    const { key, jf } = await stocked(t);
    const target = await createRepository(hub);
    await jf.run('copy', `${key}/v1/*.txt`, `${target.key}/a b+c/`, '--flat');
    await jf.run('move', `${key}/v10`, `${target.key}/`);
    await target.holds({ 'a b+c/a.txt': '22', 'a b+c/c.txt': '333', ...only('v10/d.txt') });
  });

  test('a search that needs other AQL fails, and names it', async (t) => {
    const { key, jf } = await stocked(t);
    const { code, stderr } = await jf.attempt('search', `${key}/`, '--archive-entries', 'inside');
    assert.notEqual(code, 0);
    assert.match(stderr, /archive\.entry/);
  });
});
