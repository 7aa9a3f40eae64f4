// A deploy that cannot be honoured gets a clear error, and leaves nothing behind.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { startHub } from '../support/hub.js';
import { Repository, assertRefusal, checksumsOf, createRepository, storedFiles } from '../support/repository.js';
import { smallDisk } from '../support/small-disk.js';
import { until } from '../support/until.js';
import { startUpload } from '../support/upload.js';

const MIB = 1 << 20;
const hub = await startHub({ after }, { 'limits.artifact': '8MiB' });

/** No test of this file stores a file in `hub`. */
async function assertNothingLeft(repo, dataDir = repo.hub.dataDir) {
  await until('the store to be empty', () => storedFiles(dataDir).length === 0);
  assert.deepEqual(await repo.listing(), {});
  assert.deepEqual(await repo.history(), []);
}

test('a wrong checksum gives 409, in whichever header, for small and large files', async () => {
  const repo = await createRepository(hub);
  const { sha1, md5, sha256 } = checksumsOf('something else');
  const wrong = [
    ['x-checksum-sha1', sha1],
    ['x-checksum-md5', md5],
    ['x-checksum-sha256', sha256],
    ['x-checksum', md5],
    ['x-checksum', sha1],
    ['x-checksum', sha256],
  ];
  for (const [name, sum] of wrong) {
    assertRefusal(await repo.put('small', 'content', { headers: { [name]: sum } }), 409, /checksum/i);
  }
  const large = await repo.put('large', randomBytes(3 * MIB), { headers: { 'x-checksum-sha1': sha1 } });
  assertRefusal(large, 409, new RegExp(sha1));
  await assertNothingLeft(repo);
});

for (const [kind, headers] of Object.entries({ 'of a known length': { 'content-length': 7 * MIB }, chunked: {} })) {
  test(`an upload ${kind} that is cut leaves nothing`, async (t) => {
    const repo = await createRepository(hub);
    const { body } = startUpload(t, hub, repo.route('cut'), headers);
    body.write(randomBytes(6 * MIB));
    await until('the upload to reach the disk', () => storedFiles(hub.dataDir).some(({ size }) => size > 0));
    assertRefusal(await repo.get('cut'), 404);
    body.destroy();
    await assertNothingLeft(repo);
  });
}

test('a file over limits.artifact is refused: before its body, if its length is known', async (t) => {
  const repo = await createRepository(hub);
  const declared = startUpload(t, hub, repo.route('huge'), { 'content-length': 8 * MIB + 1 });
  assertRefusal(await declared.answer, 413, /limits\.artifact/);
  const chunked = startUpload(t, hub, repo.route('huge'));
  chunked.body.write(Buffer.alloc(8 * MIB + 1));
  assertRefusal(await chunked.answer, 413, /limits\.artifact/);
  await assertNothingLeft(repo);
});

test('a path that climbs out, or that no file could have, gives 400', async (t) => {
  const [repo, neighbour] = [await createRepository(hub), await createRepository(hub)];
  const climbing = [`../${neighbour.key}/x`, 'a/../../x', '%2e%2e/x', 'a%2F..%2F..%2Fx', '..%5Cx', 'a/./b', '..'];
  for (const path of [...climbing, 'nul%00', 'line%0Abreak', '%FF%FE', 'x'.repeat(5000)]) {
    const { answer } = startUpload(t, hub, `/artifactory/${repo.key}/${path}`, { 'content-length': 0 });
    assertRefusal(await answer, 400, /path/i);
  }
  await assertNothingLeft(repo);
  await assertNothingLeft(neighbour);
});

test('a repository that does not exist takes no file', async () => {
  assertRefusal(await new Repository(hub, 'missing').put('file', 'content'), 404, /missing/);
  assert.deepEqual(storedFiles(hub.dataDir), []);
});

test("AQL beyond what JFrog's CLI sends is refused by name", async () => {
  for (const [query, cause] of [
    ['builds.find({"name":"a"})', /builds/],
    ['items.find({"stat.downloads":"0"})', /stat\.downloads/],
    ['items.find({"name":{"$before":"3d"}})', /\$before/],
    ['items.find({"repo":"a"}).include("stat")', /stat/],
    ['items.find({"repo":"a"}).sort({"$asc":["colour"]})', /colour/],
    ['items.find({"repo":"a"}).transitive()', /transitive/],
    ['items.find({"repo":"a"}).limit(-1)', /limit/],
    ['items.find({"name":"a"b"})', /AQL/],
    [`items.find(${'{"$and":['.repeat(5000)}`, /AQL/],
    ['', /AQL/],
  ]) {
    assertRefusal(await hub.post('/artifactory/api/search/aql', query), 400, cause);
  }
});

test('a full disk gives 507, and the space is free again for the next file', async (t) => {
  const { dataDir, launcher } = smallDisk(t, '12m');
  const cramped = await startHub(t, { data_dir: dataDir }, { launcher });
  const repo = await createRepository(cramped);

  const { body, answer } = startUpload(t, cramped, repo.route('large'), { 'content-length': 32 * MIB });
  let refusal;
  answer.then((answered) => (refusal = answered));
  for (let sent = 0; sent < 32 && !refusal; sent++) {
    if (!body.write(Buffer.alloc(MIB))) await Promise.race([once(body, 'drain').catch(() => {}), answer]);
  }
  assertRefusal(await answer, 507, /space|full/i);

  const seenByHub = `/proc/${cramped.child.process.pid}/root${dataDir}`;
  await assertNothingLeft(repo, seenByHub);
  const content = randomBytes(4 * MIB);
  await repo.deploy('smaller', content);
  await repo.holds({ smaller: content });
  assert.equal(storedFiles(seenByHub).length, 1);
});
