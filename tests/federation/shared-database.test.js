// A site of several hubs: PostgreSQL for the record and S3 for the blobs.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { after, describe, test } from 'node:test';
import { uniqueName } from '../support/events.js';
import { Member, federate, settled, startSite } from '../support/federation.js';
import { tempDir } from '../support/folders.js';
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
    const check = await trackside(['check'], { env: settingsAsEnv({ ...settings, data_dir: tempDir(t) }) });
    assert.equal(check.code, 1);
    assert.match(check.stdout + check.stderr, /artifacts/);
    const repo = await createRepository(await startHub(t, settings));
    const answer = await repo.put('file', randomBytes(1 << 20));
    assertRefusal(answer, 503);
    assert.doesNotMatch(answer.text + repo.hub.child.stderr, /not-the-secret/);
    await repo.holds({});
  });
});
