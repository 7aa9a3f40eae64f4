// How a member gets the bytes of a file that it has been told of.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { describe, test } from 'node:test';
import { archiveOf, numbered, under } from '../support/archives.js';
import { assertFields } from '../support/assertions.js';
import {
  FEDERATION,
  federate,
  isFrom,
  isTransferOf,
  settled,
  startFederation,
  startSite,
} from '../support/federation.js';
import { latch } from '../support/gateway.js';
import { assertRefusal, checksumsOf, storedFiles, succeeds } from '../support/repository.js';
import { smallDisk } from '../support/small-disk.js';
import { until } from '../support/until.js';

const SIZE = 4 << 20;
const REFUSED = { answer: { status: 503 } };

/** New bytes, whose transfers from the member meet the fault. */
function spoiled(member, fault) {
  const content = randomBytes(SIZE);
  member.gateway.fault = (exchange) => isTransferOf(content)(exchange) && fault;
  return content;
}

const failure = (member) => until('a failed binary task', async () => (await member.failedBinaries())[0]);

describe('binary tasks', { concurrency: 4 }, () => {
  test('the bytes come with no download, and only once for any number of paths', async (t) => {
    const [a, b] = await startFederation(t, 2);
    const content = randomBytes(SIZE);
    await Promise.all([a.deploy('one', content), a.deploy('two', content)]);
    await settled([a, b]);
    await b.fetchedAll();
    await a.deploy('three', content);
    await settled([a, b]);
    await a.hub.kill();
    await b.holds({ one: content, two: content, three: content });
    assert.equal(a.transfersOf(content).length, 1);
    assert.equal(await b.hub.metric('federation_fetched_bytes_total'), SIZE);
  });

  test('downloads that come before the bytes share one transfer', async (t) => {
    const [a, b] = await startFederation(t, 2);
    const { open, opened } = latch();
    const content = spoiled(a, { pauseAfter: SIZE / 2, resume: opened });
    await a.deploy('file', content);
    await b.lists('file', content);
    const downloads = Promise.all([1, 2, 3, 4].map(() => b.download('file')));
    await until('half to cross', () => a.transfersOf(content)[0].answerBytes >= SIZE / 2);
    assertFields(await b.hub.read(`${FEDERATION}/status/repo/${b.key}`), {
      binariesTasksInfo: { inProgressTasks: 1, failingTasks: 0 },
      federatedArtifactStatus: { countFullyReplicateArtifacts: 0, countArtificiallyReplicatedArtifacts: 1 },
    });
    open();
    for (const bytes of await downloads) assert.ok(bytes.equals(content));
    assert.equal(a.transfersOf(content).length, 1);
  });

  test('bytes out of reach give 503, and a later download fetches them on demand', async (t) => {
    const [a, b] = await startFederation(t, 2, { 'federation.retry_pause': '1h' });
    const content = spoiled(a, REFUSED);
    await a.deploy('file', content);
    await b.lists('file', content);
    assertRefusal(await b.get('file'), 503);
    await a.gateway.restore();
    await b.holds({ file: content });
    await b.fetchedAll();
  });

  test('a broken transfer goes on from where it stopped', async (t) => {
    const [a, b] = await startFederation(t, 2);
    const content = spoiled(a, { pauseAfter: SIZE / 2 });
    await a.deploy('file', content);
    await until('part of it on disk', () => storedFiles(b.hub.dataDir).some(({ size }) => size >= SIZE / 4));
    await a.gateway.restore();
    a.gateway.drop();
    await b.holds({ file: content });
    const resumed = a.transfersOf(content).at(-1);
    assert.equal(resumed.status, 206);
    assert.ok(resumed.answerBytes <= (SIZE * 3) / 4);
  });

  test('any member that has the bytes will do', async (t) => {
    const [a, b, c] = await startFederation(t, 3);
    const content = randomBytes(SIZE);
    const isFromC = isFrom(c);
    a.gateway.fault = (exchange) => isFromC(exchange) && isTransferOf(content)(exchange) && REFUSED;
    await a.deploy('file', content);
    await c.holds({ file: content });
    assert.ok(b.transfersOf(content).some(({ answerBytes }) => answerBytes === SIZE));
  });

  test('wrong bytes are never served: the task fails after federation.binary_retries, and can be replayed', async (t) => {
    const [a, b] = await startFederation(t, 2, { 'federation.binary_retries': 2 });
    const content = spoiled(a, { corrupt: true });
    const { sha1, sha256 } = checksumsOf(content);
    await a.deploy('file', content);
    const failed = await failure(b);
    assertFields(failed, { repoKey: b.key, path: 'file', sha1, sha256 });
    assert.match(failed.reason, /checksum/i);
    assert.equal(a.transfersOf(content).length, 3);
    await until('the metric', async () => (await b.hub.metric('federation_binary_tasks', { state: 'failing' })) === 1);
    assertRefusal(await b.get('file'), 503);
    assert.deepEqual(
      storedFiles(b.hub.dataDir).filter(({ size }) => size > 0),
      [],
    );

    await a.gateway.restore();
    const replay = (query) =>
      succeeds(b.hub.request('PUT', `${FEDERATION}/binaries/failures/replay?repoKey=${b.key}${query}`));
    assertFields(await replay(`&sha1=${'0'.repeat(40)}`), { replayTasks: 0 });
    assertFields(await replay(`&sha1=${sha1}`), { replayTasks: 1 });
    await b.fetchedAll();
    await b.holds({ file: content });
  });

  test('a failed task can be deleted, and a download still brings the file', async (t) => {
    const [a, b] = await startFederation(t, 2, { 'federation.binary_retries': 1 });
    const content = spoiled(a, { corrupt: true });
    await a.deploy('file', content);
    await failure(b);
    const answer = await succeeds(b.hub.request('DELETE', `${FEDERATION}/binaries/failures/delete?repoKey=${b.key}`));
    assertFields(answer, { deletedTasks: 1 });
    assert.deepEqual(await b.failedBinaries(), []);
    await a.gateway.restore();
    await b.holds({ file: content });
  });

  test('a task ends when its file is replaced or deleted', async (t) => {
    const [a, b] = await startFederation(t, 2);
    const [replaced, deleted] = [randomBytes(SIZE), randomBytes(SIZE)];
    a.gateway.fault = (exchange) => [replaced, deleted].some((content) => isTransferOf(content)(exchange)) && REFUSED;
    await Promise.all([a.deploy('replaced', replaced), a.deploy('deleted', deleted)]);
    await until('two tasks', async () => Object.values((await b.status()).binaryTasks).reduce((x, y) => x + y) === 2);
    await a.deploy('replaced', 'new');
    await a.delete('deleted');
    await b.holds({ replaced: 'new' });
    await b.fetchedAll();
  });

  test('a transfer that hangs holds up no other file', async (t) => {
    const [a, b] = await startFederation(t, 2);
    const hanging = spoiled(a, { pauseAfter: 1 });
    await a.deploy('hanging', hanging);
    await until('its transfer', () => a.transfersOf(hanging).length);
    const content = randomBytes(SIZE);
    await a.deploy('other', content);
    await until('the other to be fetched', async () => (await b.hub.metric('federation_fetched_bytes_total')) >= SIZE);
    assert.ok((await b.download('other')).equals(content));
  });

  test('bytes that were lost from the disk are fetched again', async (t) => {
    const [a, b] = await startFederation(t, 2);
    const content = randomBytes(SIZE);
    await a.deploy('file', content);
    await b.holds({ file: content });
    for (const { path } of storedFiles(a.hub.dataDir)) rmSync(path);
    await a.holds({ file: content });
  });

  test('bytes that their only holder has lost are listed as failing', async (t) => {
    const [a, b] = await startFederation(t, 2, { 'federation.binary_retries': 1 });
    await a.deploy('file', spoiled(a, REFUSED));
    for (const { path } of storedFiles(a.hub.dataDir)) rmSync(path);
    a.gateway.fault = () => false;
    assert.match((await failure(b)).reason, /does not have/);
  });

  test('a file that does not fit on the disk fails in view, and leaves the member room to work', async (t) => {
    const { dataDir, launcher } = smallDisk(t, '12m');
    const cramped = startSite(t, { data_dir: dataDir, 'federation.binary_retries': 1 }, { launcher });
    const [a, b] = await federate(await Promise.all([startSite(t), cramped]));
    await a.deploy('huge', Buffer.alloc(16 << 20));
    assert.match((await failure(b)).reason, /space/);
    const content = randomBytes(SIZE);
    await b.deploy('fitting', content);
    await a.lists('fitting', content);
  });
});

describe('many small files', { concurrency: 3 }, () => {
  const FILES = numbered(200, 'small');
  const isBundle = ({ url }) => url.endsWith('/blobs');

  /** Has them all fetched with no download, and returns the requests that this took. */
  async function fetched(t, spoilBundle) {
    const [a, b] = await startFederation(t, 2);
    a.gateway.fault = (exchange) => isBundle(exchange) && spoilBundle?.(JSON.parse(exchange.body));
    await a.publish('small/all.tar', await archiveOf(t, FILES));
    await a.sentAllTo(b);
    await b.fetchedAll();
    await a.hub.kill();
    await b.holds(under('small', FILES));
    return { bundles: a.gateway.exchanges.filter(isBundle).length, singles: a.gateway.mentioning('/blobs/').length };
  }

  test('come in bundles', async (t) => assert.deepEqual(await fetched(t), { bundles: 2, singles: 0 }));

  test('come one by one from a member that serves no bundles', async (t) => {
    assertFields(await fetched(t, () => ({ answer: { status: 404 } })), { singles: 200 });
  });

  test('are fetched again if a bundle has wrong bytes', async (t) => {
    const forged = (digests) => JSON.stringify(Object.fromEntries(digests.map((sha256) => [sha256, btoa('forged')])));
    assertFields(await fetched(t, (digests) => ({ answer: { status: 200, body: forged(digests) } })), { singles: 200 });
  });
});
