// Blobs go when nothing refers to them, and never sooner.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { describe, test } from 'node:test';
import { isTransferOf, startFederation } from '../support/federation.js';
import { latch } from '../support/gateway.js';
import { startHub } from '../support/hub.js';
import { createRepository, digest, storedFiles } from '../support/repository.js';
import { until } from '../support/until.js';
import { startUpload } from '../support/upload.js';

const EAGER = { 'artifacts.collect_after': '200ms' };
const SIZE = 2 << 20;
const isStored = (hub, content) => storedFiles(hub.dataDir).some(({ size }) => size === content.length);

/** Waits until the hub has collected a blob that lost its last reference just now. */
async function collected(hub) {
  const repo = await createRepository(hub);
  const marker = randomBytes(SIZE - 1);
  await repo.deploy('marker', marker);
  assert.ok(isStored(hub, marker));
  await repo.delete('marker');
  await until('a collection', () => !isStored(hub, marker));
}

describe('collection', { concurrency: true }, () => {
  test('a blob goes with the last file, version or repository that refers to it', async (t) => {
    const hub = await startHub(t, EAGER);
    const [first, second] = [await createRepository(hub), await createRepository(hub)];
    const [shared, replaced] = [randomBytes(SIZE), randomBytes(SIZE + 1)];
    await first.deploy('file', replaced);
    await first.deploy('file', shared);
    await second.deploy('file', shared);
    await first.delete('file');
    await collected(hub);
    await until('the old version to go', () => !isStored(hub, replaced));
    await second.holds({ file: shared });
    await second.destroy();
    await until('the store to be empty', () => storedFiles(hub.dataDir).length === 0);
  });

  test('a slow upload outlives a collection, though its bytes were just deleted', async (t) => {
    const hub = await startHub(t, EAGER);
    const repo = await createRepository(hub);
    const content = randomBytes(SIZE);
    await repo.deploy('old', content);
    const { body, answer } = startUpload(t, hub, repo.route('new'), { 'x-checksum-sha256': digest(content) });
    body.write(content.subarray(0, -100));
    await repo.delete('old');
    await collected(hub);
    body.end(content.subarray(-100));
    assert.equal((await answer).status, 201);
    await collected(hub);
    await repo.holds({ new: content });
  });

  test('a deploy that races the collection of the same bytes is whole', async (t) => {
    const hub = await startHub(t, { 'artifacts.collect_after': '1ms' });
    const repo = await createRepository(hub);
    let racing = true;
    const racers = ['a', 'b'].map(async (path) => {
      const content = randomBytes(100_000);
      const byChecksum = { headers: { 'x-checksum-deploy': 'true', 'x-checksum': digest(content) } };
      while (racing) {
        await repo.deploy(path, content);
        const [copy] = await Promise.all([repo.put(`${path}-copy`, undefined, byChecksum), repo.delete(path)]);
        if (copy.status === 404) continue;
        assert.deepEqual(await repo.download(`${path}-copy`), content);
        await repo.delete(`${path}-copy`);
      }
    });
    const collections = collected(hub).then(() => collected(hub));
    await Promise.all([...racers, collections.finally(() => (racing = false))]);
  });

  test('bytes that a member is still fetching outlive a collection at both ends', async (t) => {
    const [a, b] = await startFederation(t, 2, EAGER);
    const content = randomBytes(SIZE);
    const { opened: resume, open } = latch();
    a.gateway.fault = (exchange) => isTransferOf(content)(exchange) && { pauseAfter: SIZE / 2, resume };
    await a.deploy('file', content);
    await until('half to cross', () => a.transfersOf(content)[0].answerBytes >= SIZE / 2);
    await Promise.all([collected(a.hub), collected(b.hub)]);
    open();
    await b.fetchedAll();
    await collected(b.hub);
    a.gateway.cut();
    await b.holds({ file: content });
  });
});
