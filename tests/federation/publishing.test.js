// An archive that is unpacked into a folder, in one commit or not at all.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { linkSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { archiveOf, numbered, pack, under } from '../support/archives.js';
import { outputOf } from '../support/child.js';
import { tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { jfrogUser, writeTree } from '../support/jfrog.js';
import { assertRefusal, createRepository, digest, storedFiles } from '../support/repository.js';
import { until } from '../support/until.js';
import { startUpload } from '../support/upload.js';

const [hub, strict] = await Promise.all([
  startHub({ after }),
  startHub({ after }, { 'limits.artifact': '16MiB', 'artifacts.collect_after': '200ms' }),
]);

const MODEL = {
  'config.json': '{}',
  empty: '',
  'shards/0': randomBytes(1 << 20),
  'a b+c;d=e%20é日.txt': 'odd',
  [`${'long'.repeat(40)}/${'name'.repeat(40)}`]: 'past the 100 bytes of a tar header',
};

describe('publishing a folder', { concurrency: 3 }, () => {
  for (const suffix of ['tar', 'tar.gz', 'tgz', 'zip']) {
    test(`a ${suffix} becomes its files, each with the properties and an event`, async (t) => {
      const repo = await createRepository(hub);
      const answer = await repo.publish(`v1/all.${suffix}`, await archiveOf(t, MODEL, suffix), { matrix: ';stage=qa' });
      assert.deepEqual(answer, { repo: repo.key, path: '/v1', files: 5, deleted: 0 });
      const files = under('v1', MODEL);
      await repo.holds(files);
      for (const path of Object.keys(files)) assert.deepEqual(await repo.properties(path), { stage: ['qa'] });
      assert.deepEqual((await repo.history()).sort(), Object.keys(files).map((path) => `Created ${path}`).sort());
    });
  }

  test('tar piped into curl fills the root, from each of its formats', async (t) => {
    const cwd = tempDir(t);
    writeTree(cwd, MODEL);
    for (const format of ['gnu', 'pax']) {
      const repo = await createRepository(hub);
      const curl = 'curl -sS --fail-with-body --noproxy "*" -H "X-Explode-Archive-Atomic: true" -T - "$0"';
      await outputOf('sh', ['-c', `tar -cz --format=${format} . | ${curl}`, `${repo.url}/all.tgz`], { cwd });
      await repo.holds(MODEL);
    }
  });

  test('jf rt upload --explode', async (t) => {
    const repo = await createRepository(hub);
    const jf = jfrogUser(t, hub);
    const archive = await archiveOf(t, MODEL, 'zip');
    // Bytes that the hub knows must not tempt it to store the archive by its checksum.
    await (await createRepository(hub)).deploy('all.zip', archive);
    writeTree(jf.cwd, { 'all.zip': archive });
    await jf.run('upload', 'all.zip', `${repo.key}/v1/`, '--explode', '--target-props', 'stage=qa');
    await repo.holds(under('v1', MODEL));
    assert.deepEqual(await repo.properties('v1/empty'), { stage: ['qa'] });
  });

  test('what the archive lacks stays, unless the folder is replaced', async (t) => {
    const repo = await createRepository(hub);
    const neighbours = { 'v1.txt': 'beside', 'v10/a': 'beside' };
    for (const [path, content] of Object.entries(neighbours)) await repo.deploy(path, content);
    await repo.publish('v1/all.tar', await archiveOf(t, { a: '1', 'old/b': '1' }));
    await repo.publish('v1/all.tar', await archiveOf(t, { a: '2', c: '2' }));
    await repo.holds({ ...neighbours, 'v1/a': '2', 'v1/old/b': '1', 'v1/c': '2' });
    const { files, deleted } = await repo.publish('v1/all.tar', await archiveOf(t, { a: '3' }), { replace: true });
    assert.deepEqual({ files, deleted }, { files: 1, deleted: 2 });
    await repo.holds({ ...neighbours, 'v1/a': '3' });
  });

  test('replacing may turn a file into a folder, and a folder into a file', async (t) => {
    const repo = await createRepository(hub);
    await repo.publish('v1/all.tar', await archiveOf(t, { a: 'file', 'b/inside': 'nested' }));
    const swapped = { 'a/inside': 'nested', b: 'file' };
    await repo.publish('v1/all.tar', await archiveOf(t, swapped), { replace: true });
    await repo.holds(under('v1', swapped));
  });

  test('without the header, or with false, an archive is a file like any other', async (t) => {
    const repo = await createRepository(hub);
    const archive = await archiveOf(t, { a: '1' });
    await repo.deploy('plain.tar', archive);
    await repo.deploy('false.tar', archive, { headers: { 'x-explode-archive': 'false' } });
    await repo.holds({ 'plain.tar': archive, 'false.tar': archive });
  });

  test('a checksum is that of the archive', async (t) => {
    const repo = await createRepository(hub);
    const archive = await archiveOf(t, { a: '1' });
    assertRefusal(await repo.explode('all.tar', archive, { headers: { 'x-checksum': digest('1') } }), 409, /checksum/i);
    await repo.holds({});
    await repo.publish('all.tar', archive, { headers: { 'x-checksum': digest(archive) } });
    await repo.holds({ a: '1' });
  });
});

describe('a folder is left as it was', () => {
  /** Each archive would replace the folder. Only these tests use `strict`, and they store no large file. */
  async function assertRefused(attempts) {
    const repo = await createRepository(strict);
    await repo.deploy('v1/kept', 'kept');
    for (const [name, archive, status, cause] of attempts) {
      assertRefusal(await repo.explode(`v1/${name}`, archive, { replace: true }), status, cause);
    }
    await assertUntouched(repo);
  }

  async function assertUntouched(repo) {
    await repo.holds({ 'v1/kept': 'kept' });
    assert.deepEqual(await repo.history(), ['Created v1/kept']);
    await until('no bytes to be left', () => storedFiles(strict.dataDir).every(({ size }) => size < 1000));
  }

  /** An archive that a script writes to the file `out`, in a folder with the file `good`. */
  async function scripted(t, command, ...args) {
    const cwd = tempDir(t);
    writeTree(cwd, { good: randomBytes(200_000), other: 'x' });
    await outputOf(command, args, { cwd });
    return readFileSync(join(cwd, 'out'));
  }
  const tarNaming = (t, name) => scripted(t, 'tar', '-cPf', 'out', `--transform=s,^other$,${name},`, 'good', 'other');
  const zipWith = (t, statement) =>
    scripted(t, 'python3', '-c', `import zipfile\nwith zipfile.ZipFile("out", "w") as z: z.write("good"); ${statement}`);

  test('by an entry that climbs out, is absolute or comes twice', async (t) => {
    const names = { '../outside': /\.\.\/outside/, 'a/../../outside': /outside/, '/absolute': /\/absolute/, good: /twice/ };
    const attempts = [];
    for (const [name, cause] of Object.entries(names)) {
      attempts.push(['all.tar', await tarNaming(t, name), 400, cause]);
      attempts.push(['all.zip', await zipWith(t, `z.writestr("${name}", "x")`), 400, cause]);
    }
    await assertRefused(attempts);
  });

  test('by a link, which is named', async (t) => {
    const [soft, hard] = [tempDir(t), tempDir(t)];
    for (const folder of [soft, hard]) writeTree(folder, { 'twin-1': randomBytes(200_000) });
    symlinkSync('twin-1', join(soft, 'shortcut'));
    linkSync(join(hard, 'twin-1'), join(hard, 'twin-2'));
    const zipped = 'i = zipfile.ZipInfo("shortcut"); i.external_attr = 0o120777 << 16; z.writestr(i, "good")';
    await assertRefused([
      ['all.tar', await pack(t, soft, 'tar'), 400, /shortcut/],
      ['all.tar', await pack(t, hard, 'tar'), 400, /twin-[12]/],
      ['all.zip', await zipWith(t, zipped), 400, /shortcut/],
    ]);
  });

  test('by an archive that is cut, damaged, empty or of another kind', async (t) => {
    const files = { first: randomBytes(200_192), second: randomBytes(200_192) };
    const [tar, tgz, zip] = await Promise.all(['tar', 'tgz', 'zip'].map((suffix) => archiveOf(t, files, suffix)));
    const damaged = (archive) => archive.map((byte, index) => (index === 100_000 ? ~byte : byte));
    const hollow = tempDir(t);
    mkdirSync(join(hollow, 'nothing'));
    const attempts = [
      ['in-a-file.tar', tar.subarray(0, 300_000)],
      ['between-files.tar', tar.subarray(0, 2 * 512 + 200_192)],
      ['cut.tgz', tgz.subarray(0, 300_000)],
      ['without-its-sum.tgz', tgz.subarray(0, -6)],
      ['cut.zip', zip.subarray(0, 300_000)],
      ['damaged.tgz', damaged(tgz)],
      ['damaged.zip', damaged(zip)],
      ['hollow.tar', await pack(t, hollow, 'tar')],
      ['nothing.tar', ''],
      ['misnamed.tar', zip],
      ['misnamed.zip', tgz],
    ];
    await assertRefused([...attempts.map((attempt) => [...attempt, 400]), ['all.rar', tar, 400, /zip/]]);
  });

  test('by too many files, or by too many bytes once they are unpacked', async (t) => {
    const swelling = { one: Buffer.alloc(9 << 20, 1), two: Buffer.alloc(9 << 20, 2) };
    await assertRefused([
      ['all.zip', await zipWith(t, '[z.writestr(str(n), "") for n in range(10000)]'), 413, /10,?000/],
      ['all.tgz', await archiveOf(t, swelling, 'tgz'), 413, /limits\.artifact/],
      ['all.zip', await archiveOf(t, swelling, 'zip'), 413, /limits\.artifact/],
    ]);
  });

  test('by a file where a folder is, or the reverse', async (t) => {
    await assertRefused([['all.tar', await tarNaming(t, 'good/inside'), 409, /good/]]);
    const repo = await createRepository(strict);
    await repo.deploy('v1/kept', 'kept');
    const many = numbered(20, 'new');
    assertRefusal(await repo.explode('v1/all.tar', await archiveOf(t, { ...many, 'kept/inside': 'x' })), 409, /kept/);
    assertRefusal(await repo.explode('all.tar', await archiveOf(t, { ...many, v1: 'x' })), 409, /v1/);
    assertRefusal(await repo.explode('v1/kept/all.tar', await archiveOf(t, many), { replace: true }), 409, /kept/);
    await assertUntouched(repo);
  });

  test('by an upload that breaks off', async (t) => {
    const repo = await createRepository(strict);
    await repo.deploy('v1/kept', 'kept');
    const archive = await archiveOf(t, { first: randomBytes(3 << 20), second: randomBytes(3 << 20) });
    const { body } = startUpload(t, strict, `${repo.route('v1/all.tar')}?replace=true`, { 'x-explode-archive': 'true' });
    body.write(archive.subarray(0, 5 << 20));
    await until('it to reach the disk', () => storedFiles(strict.dataDir).some(({ size }) => size > 1 << 20));
    body.destroy();
    await assertUntouched(repo);
  });
});
