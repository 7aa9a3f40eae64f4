// A site of several hubs: PostgreSQL for the record and S3 for the blobs.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { after, describe, test } from 'node:test';
import { uniqueName } from '../support/events.js';
import { Member, federate, settled, startSite } from '../support/federation.js';
import { tempDir } from '../support/folders.js';
import { startGateway } from '../support/gateway.js';
import { settingsAsEnv, startHub, trackside } from '../support/hub.js';
import { startPostgres } from '../support/postgres.js';
import { Repository, assertRefusal, createRepository, digest } from '../support/repository.js';
import { startSeaweedFs } from '../support/seaweedfs.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startUpload } from '../support/upload.js';

const owner = { after };
const [postgres, s3] = await Promise.all([startPostgres(owner), startSeaweedFs(owner)]);
// More than one of S3's parts.
const LARGE = randomBytes(9 << 20);

async function shared(settings) {
  const prefix = uniqueName('site');
  return { prefix, settings: { 'record.database': await postgres.newDatabase(), ...s3.settings(prefix), ...settings } };
}

const check = (t, settings) => trackside(['check'], { env: settingsAsEnv({ data_dir: tempDir(t), ...settings }) });

async function assertCheckFails(t, settings, cause) {
  const { code, stdout } = await check(t, settings);
  assert.equal(code, 1, stdout);
  assert.match(`${/^FAIL +artifacts.*/m.exec(stdout)}`, cause, stdout);
}

/** A member of two hubs, and a member of one. */
async function twoAndOne(t, lease) {
  const { settings } = await shared({ 'runs.lease': lease });
  const [first, far] = await Promise.all([startSite(t, settings), startSite(t)]);
  const { listen, data_dir, ...same } = first.settings;
  const second = Object.assign(await startHub(t, same), { gateway: first.gateway });
  const [a1, b] = await federate([first, far]);
  return [a1, new Member(second, a1.key), b];
}

describe('hubs that share a database and a bucket', { concurrency: 3 }, () => {
  test("serve each other's files and events, and collect what neither needs", async (t) => {
    const { prefix, settings } = await shared({ 'artifacts.collect_after': '500ms' });
    const [first, second] = await Promise.all([startHub(t, settings), startHub(t, settings)]);
    const one = await createRepository(first);
    const other = new Repository(second, one.key);
    const subscriber = await subscribe(t, 'sse', second, { repo: one.key });
    await one.deploy('large', LARGE);
    await other.deploy('small', 'small');
    await other.deploy('empty');
    await subscriber.event({ eventType: 'ArtifactCreated', path: 'large' });
    for (const repo of [one, other]) await repo.holds({ large: LARGE, small: 'small', empty: '' });
    assert.equal((await one.get('small', { headers: { range: 'bytes=1-2' } })).text, 'ma');
    assert.ok((await s3.objects(prefix)).some((key) => key.includes(digest(LARGE))));

    assertRefusal(await one.put('wrong', LARGE.subarray(1), { headers: { 'x-checksum': digest(LARGE) } }), 409);
    const { body } = startUpload(t, first, one.route('cut'));
    await new Promise((resolve) => body.write(LARGE.subarray(2), resolve));
    body.destroy();
    await other.holds({ large: LARGE, small: 'small', empty: '' });
    await other.destroy();
    await until('the bucket to be empty', async () => (await s3.objects(prefix)).length === 0);
  });

  test('send each change once, and fetch each file once', async (t) => {
    const [a1, a2, b] = await twoAndOne(t, '5m');
    await a1.deploy('via-first', '1');
    await a2.deploy('via-second', '2');
    await b.deploy('from-afar', LARGE);
    await settled([a1, b]);
    await a2.fetchedAll();
    for (const member of [a1, a2, b]) await member.holds({ 'via-first': '1', 'via-second': '2', 'from-afar': LARGE });
    assert.deepEqual(
      ['via-first', 'via-second'].map((path) => b.gateway.mentioning(path).length),
      [1, 1],
    );
    assert.equal(b.transfersOf(LARGE).length, 1);
  });

  test('take over the link of a sender that dies, and its binary tasks', async (t) => {
    const [a1, a2, b] = await twoAndOne(t, '2s');
    await a1.deploy('before', 'x');
    await b.holds({ before: 'x' });
    await settled([a1, b]);
    const [sender, survivor] = (await a1.hub.metric('federation_sent_changes_total')) > 0 ? [a1, a2] : [a2, a1];

    const incoming = randomBytes(2 << 20);
    b.gateway.fault = () => ({ pauseAfter: 1 << 20 });
    await b.deploy('incoming', incoming);
    await until('its transfer', () => b.transfersOf(incoming).length);
    await sender.hub.kill();
    survivor.gateway.targetPort = survivor.hub.port;
    await b.gateway.restore();
    b.gateway.drop();
    await survivor.deploy('after', 'y');
    await b.holds({ before: 'x', after: 'y', incoming });
    await survivor.fetchedAll();
    await survivor.holds({ before: 'x', after: 'y', incoming });
  });

  test('acknowledge nothing that the bucket refused, and `check` says why', async (t) => {
    const { settings } = await shared({ 'artifacts.s3_secret_access_key': 'not-the-secret' });
    await assertCheckFails(t, settings, /403|signature/i);
    const repo = await createRepository(await startHub(t, settings));
    const answer = await repo.put('file', randomBytes(1 << 20));
    assertRefusal(answer, 503);
    assert.doesNotMatch(answer.text + repo.hub.child.stderr, /not-the-secret/);
    await repo.holds({});
  });
});

describe('a store', { concurrency: 3 }, () => {
  test('is reached by the AWS_ variables alone, over plain HTTP if they allow it', async (t) => {
    const prefix = uniqueName('site');
    const given = s3.settings(prefix);
    const env = {
      AWS_ENDPOINT: given['artifacts.s3_endpoint'],
      AWS_REGION: given['artifacts.s3_region'],
      AWS_ACCESS_KEY_ID: given['artifacts.s3_access_key_id'],
      AWS_SECRET_ACCESS_KEY: given['artifacts.s3_secret_access_key'],
      AWS_ALLOW_HTTP: 'true',
    };
    const repo = await createRepository(await startHub(t, { 'artifacts.store': given['artifacts.store'] }, { env }));
    await repo.deploy('large', LARGE);
    assert.ok((await s3.objects(prefix)).some((key) => key.includes(digest(LARGE))));
  });

  test('that is read-only fails `check`, which leaves nothing in a good one', async (t) => {
    const prefix = uniqueName('site');
    await assertCheckFails(t, { ...s3.settings(prefix), ...s3.readOnly }, /writ/);
    assert.equal((await check(t, s3.settings(prefix))).code, 0);
    assert.deepEqual(await s3.objects(prefix), []);
  });

  test('that refuses deletes is warned of, and fails `check`', async (t) => {
    const front = await startGateway(t, s3.port);
    front.fault = ({ method, url }) => (method === 'DELETE' || url.includes('?delete')) && { answer: { status: 403 } };
    const settings = { ...s3.settings(uniqueName('site')), 'artifacts.s3_endpoint': front.url };
    const repo = await createRepository(await startHub(t, { ...settings, 'artifacts.collect_after': '100ms' }));
    await repo.deploy('file', randomBytes(1 << 20));
    await repo.delete('file');
    await repo.hub.child.printed(/WARN.*delet.*403/);
    await assertCheckFails(t, settings, /delet/);
  });

  test("that lacks the files of the database's other hubs fails `check`", async (t) => {
    const { settings } = await shared();
    const onDisk = { 'record.database': await postgres.newDatabase() };
    const [inBucket, local] = await Promise.all([startHub(t, settings), startHub(t, onDisk)]);
    for (const hub of [inBucket, local]) await (await createRepository(hub)).deploy('file', randomBytes(1 << 20));

    assert.equal((await check(t, settings)).code, 0);
    assert.equal((await check(t, { ...onDisk, data_dir: local.dataDir })).code, 0);
    await assertCheckFails(t, onDisk, /share/);
    await assertCheckFails(t, { ...settings, ...s3.settings('another-prefix') }, /share/);
  });

  test('that has only the files which its own hub took fails `check`', async (t) => {
    const settings = { 'record.database': await postgres.newDatabase() };
    const hubs = await Promise.all([startHub(t, settings), startHub(t, settings)]);
    for (const hub of hubs) await (await createRepository(hub)).deploy('file', randomBytes(100));
    for (const { dataDir } of hubs) await assertCheckFails(t, { ...settings, data_dir: dataDir }, /share/);
  });
});
