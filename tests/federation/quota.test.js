// A repository's quota.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { after, before, test } from 'node:test';
import { archiveOf } from '../support/archives.js';
import { assertFields } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { apart, settled, startFederation } from '../support/federation.js';
import { startHub } from '../support/hub.js';
import { assertRefusal, createRepository, digest, succeeds } from '../support/repository.js';
import { newScope } from '../support/scope.js';
import { until } from '../support/until.js';
import { startUpload } from '../support/upload.js';

const bytes = (count) => randomBytes(count);
const assertOver = (response) => assertRefusal(response, 507, /quotaBytes/);
const assertUses = async (repo, usedBytes) => assertFields(await repo.settings(), { usedBytes });

await onBothDatabases((database) => {
  let hub;
  const owner = newScope();
  after(owner.close);
  before(async () => (hub = await startHub(owner, { 'record.database': await database.create(owner) })));

  test('files fill it to the byte, and overwriting or deleting one makes room', async () => {
    const repo = await createRepository(hub, { quotaBytes: 100 });
    assertFields(await repo.settings(), { quotaBytes: 100, usedBytes: 0 });
    await repo.deploy('a', bytes(60));
    assertOver(await repo.put('b', bytes(41)));
    await repo.deploy('dir/b', bytes(40));
    const kept = bytes(60);
    await repo.deploy('a', kept);
    assertOver(await repo.put('a', bytes(61)));
    await assertUses(repo, 100);
    await repo.delete('dir');
    await repo.holds({ a: kept });
    assertFields((await hub.read('/artifactory/api/repositories')).find(({ key }) => key === repo.key), { usedBytes: 60 });
  });

  test('a known length is refused before the body, and an unknown one after it', async (t) => {
    const repo = await createRepository(hub, { quotaBytes: 1 << 20 });
    assertOver(await startUpload(t, hub, repo.route('large'), { 'content-length': 2 << 20 }).answer);
    const { body, answer } = startUpload(t, hub, repo.route('large'));
    body.end(bytes((1 << 20) + 1));
    assertOver(await answer);
    await repo.holds({});
  });

  test('copies, moves and checksum deploys count, though they store nothing', async () => {
    const [repo, other] = [await createRepository(hub, { quotaBytes: 100 }), await createRepository(hub)];
    const content = bytes(60);
    for (const each of [repo, other]) await each.deploy('a', content);
    assertOver(await hub.post(`${repo.route('a', 'copy')}?to=/${repo.key}/b`));
    assertOver(await hub.post(`${other.route('a', 'move')}?to=/${repo.key}/b`));
    assertOver(await repo.put('b', undefined, { headers: { 'x-checksum-deploy': 'true', 'x-checksum': digest(content) } }));
    await succeeds(hub.post(`${repo.route('a', 'move')}?to=/${repo.key}/renamed`));
    await repo.holds({ renamed: content });
    await other.holds({ a: content });
    await assertUses(repo, 60);
  });

  test('a published folder counts as its files, less those that it replaces', async (t) => {
    const repo = await createRepository(hub, { quotaBytes: 100 });
    await repo.publish('v1/all.tar', await archiveOf(t, { a: bytes(40), b: bytes(40) }));
    const next = await archiveOf(t, { c: bytes(45), d: bytes(45) });
    assertOver(await repo.explode('v1/all.tar', next));
    await assertUses(repo, 80);
    await repo.publish('v1/all.tar', next, { replace: true });
    await assertUses(repo, 90);
  });

  test('deploys that race cannot pass it together', async () => {
    const repo = await createRepository(hub, { quotaBytes: 100 });
    const answers = await Promise.all(Array.from({ length: 12 }, (_, racer) => repo.put(`${racer}`, bytes(30))));
    assert.deepEqual(answers.map(({ status }) => status).sort(), [201, 201, 201, ...Array(9).fill(507)]);
    await assertUses(repo, 90);
  });

  test('one that is set below what is used deletes nothing, allows shrinking, and can be removed', async () => {
    const repo = await createRepository(hub);
    await repo.deploy('a', bytes(100));
    for (const none of [0, null]) {
      await repo.configure({ quotaBytes: 10 });
      await repo.configure({ description: 'This leaves the quota' });
      assertOver(await repo.put('b', bytes(1)));
      await repo.deploy('a', bytes(50));
      await repo.setProperties('a', { stage: `${none}` });
      await repo.configure({ quotaBytes: none });
      await repo.deploy('a', bytes(100));
    }
  });

  test('a quota or an age that is no whole number is refused by name', async () => {
    const repo = await createRepository(hub);
    for (const name of ['quotaBytes', 'expireAfterSeconds']) {
      for (const value of [-1, 1.5, '10GiB', true]) {
        assertRefusal(await hub.post(repo.settingsRoute, { [name]: value }), 400, new RegExp(name));
      }
    }
  });
});

test('members share a quota, and still converge when they pass it apart', async (t) => {
  const [a, b] = await startFederation(t, 2);
  await a.configure({ quotaBytes: 100 });
  await until('the member to know', async () => (await b.settings()).quotaBytes === 100);
  const files = { a: bytes(70), b: bytes(70) };
  await apart([a, b], () => Promise.all([a.deploy('a', files.a), b.deploy('b', files.b)]));
  await settled([a, b]);
  for (const member of [a, b]) {
    await member.holds(files);
    await assertUses(member, 140);
    assertOver(await member.put('more', 'x'));
  }
  await a.delete('b');
  await b.holds({ a: files.a });
  await b.deploy('more', 'x');
});
