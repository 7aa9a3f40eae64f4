// A folder that is downloaded as one archive.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { archiveOf, under } from '../support/archives.js';
import { outputOf, runChild } from '../support/child.js';
import { isTransferOf, startFederation } from '../support/federation.js';
import { tempDir } from '../support/folders.js';
import { latch } from '../support/gateway.js';
import { startHub } from '../support/hub.js';
import { assertTree } from '../support/jfrog.js';
import { assertRefusal, createRepository, digest, storedFiles } from '../support/repository.js';
import { SECRET, mintToken } from '../support/tokens.js';

const hub = await startHub({ after });
const SITE = {
  'index.html': '<h1>',
  empty: '',
  'media/film': randomBytes(1 << 20),
  'a b+c;é日.txt': 'odd',
  [`${'long'.repeat(40)}/${'name'.repeat(40)}`]: 'past the 100 bytes of a tar header',
};
const repo = await createRepository(hub);
const NEIGHBOURS = { 'site.txt': 'beside', 'site2/index.html': 'beside' };
for (const [path, content] of Object.entries({ ...under('site', SITE), ...NEIGHBOURS })) await repo.deploy(path, content);

const routeOf = (from, folder, type) => from.route(folder, 'archive/download') + (type ? `?archiveType=${type}` : '');
const curl = (cwd, from, folder, type) =>
  runChild('curl', ['-fsS', '--noproxy', '*', '-o', 'archive', from.hub.url + routeOf(from, folder, type)], { cwd });

/** The files that the command takes out of `archive`, in `cwd`. */
async function assertUnpacks(t, cwd, [command, ...args], files) {
  const into = tempDir(t);
  await outputOf(command, [...args, join(cwd, 'archive')], { cwd: into, env: { LC_ALL: 'C.UTF-8' } });
  assertTree(into, files);
}

describe('an archive of a folder', { concurrency: 3 }, () => {
  for (const [type, command] of [
    ['zip', ['unzip', '-q']],
    ['tar', ['tar', '-xf']],
    ['tar.gz', ['tar', '-xzf']],
    ['tgz', ['tar', '-xzf']],
  ]) {
    test(`as ${type} is read by ${command[0]}, and can be published again`, async (t) => {
      const cwd = tempDir(t);
      assert.equal((await curl(cwd, repo, 'site', type)).code, 0);
      await assertUnpacks(t, cwd, command, SITE);
      const copy = await createRepository(hub);
      await outputOf('curl', ['-fsS', '--noproxy', '*', '-H', 'X-Explode-Archive: true', '-T', 'archive', `${copy.url}/a.${type}`], { cwd });
      await copy.holds(SITE);
    });
  }

  test('is a zip unless another type is named, and the root is a folder too', async (t) => {
    const cwd = tempDir(t);
    assert.equal((await curl(cwd, repo, '')).code, 0);
    const python = ['python3', '-c', 'import sys, zipfile; zipfile.ZipFile(sys.argv[1]).extractall()'];
    await assertUnpacks(t, cwd, python, { ...under('site', SITE), ...NEIGHBOURS });
  });

  test('is refused for a missing folder, a file and an unknown type', async () => {
    assertRefusal(await hub.get(routeOf(repo, 'sit')), 404);
    assertRefusal(await hub.get(routeOf(repo, 'site.txt')), 400, /file|folder/);
    assertRefusal(await hub.get(routeOf(repo, 'site', 'rar')), 400, /archiveType/);
  });

  test('needs subscribe for its repository, as publishing one needs publish', async (t) => {
    const guarded = await startHub(t, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
    const own = await createRepository(guarded);
    const archive = await archiveOf(t, { a: '1' });
    const [reader, writer] = ['subscribe', 'publish'].map((scope) => mintToken({ scope, repos: [own.key] }));
    const stranger = mintToken({ scope: 'publish subscribe', repos: ['another'] });
    for (const token of [reader, stranger]) assertRefusal(await own.explode('v1/all.tar', archive, { token }), 403);
    await own.publish('v1/all.tar', archive, { token: writer });
    for (const token of [writer, stranger]) assertRefusal(await guarded.get(routeOf(own, 'v1'), { token }), 403);
    assert.equal((await guarded.get(routeOf(own, 'v1'), { token: reader })).status, 200);
  });

  test('streams while bytes are on their way from a member, and is of one moment', async (t) => {
    const [a, b] = await startFederation(t, 2);
    const files = { early: randomBytes(1 << 20), late: randomBytes(1 << 20), later: 'first' };
    const { open, opened } = latch();
    a.gateway.fault = (exchange) => isTransferOf(files.late)(exchange) && { wait: opened };
    await a.publish('model/all.tar', await archiveOf(t, files));
    await b.listsOnly(under('model', files));

    const chunks = [];
    let received = 0;
    for await (const chunk of (await fetch(b.hub.url + routeOf(b, 'model', 'tar'))).body) {
      const before = received;
      chunks.push(chunk);
      received += chunk.length;
      if (before < 1 << 19 && received >= 1 << 19) {
        await b.deploy('model/later', 'second');
        open();
      }
    }
    const cwd = tempDir(t);
    writeFileSync(join(cwd, 'archive'), Buffer.concat(chunks));
    await assertUnpacks(t, cwd, ['tar', '-xf'], files);
  });

  test('breaks off when bytes cannot be had, so that it is not taken for whole', async (t) => {
    const own = await createRepository(hub);
    const lost = randomBytes(1 << 20);
    await own.publish('model/all.tar', await archiveOf(t, { early: randomBytes(1 << 20), late: lost }));
    rmSync(storedFiles(hub.dataDir).find(({ path }) => path.includes(digest(lost))).path);
    for (const type of ['zip', 'tar', 'tgz']) {
      const { code, stderr } = await curl(tempDir(t), own, 'model', type);
      assert.notEqual(code, 0, `${type}: ${stderr}`);
    }
  });
});
