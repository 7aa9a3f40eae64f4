// A token's `repos`, beyond what the table of routes shows.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { assertRefusal, createRepository, digest } from '../support/repository.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { mintToken, SECRET } from '../support/tokens.js';

const admin = (claims) => ({ token: mintToken({ scope: 'admin', ...claims }) });
const hub = await startHub({ after }, { 'auth.secret': SECRET, 'federation.secret': SECRET.toUpperCase() }, admin());
const [ours, theirs] = [await createRepository(hub), await createRepository(hub)];
const tenant = admin({ repos: [ours.key] });
await Promise.all([ours.deploy('own', 'ours'), theirs.deploy('private', 'theirs')]);

test('limit artifact events, live and replayed, and a token narrowed on runs gets none', async (t) => {
  const everyWay = (caller) =>
    Promise.all(
      [{}, { after: 'start' }].flatMap((query) => PROTOCOLS.map((way) => subscribe(t, way, hub, query, caller))),
    );
  const [byRepo, byRun] = [await everyWay(tenant), await everyWay(admin({ runs: ['last'] }))];
  await theirs.deploy('new', 'bytes');
  await ours.deploy('new', 'bytes');
  for (const subscriber of byRepo) {
    await subscriber.event({ repo: ours.key, path: 'new' });
    assert.deepEqual(
      subscriber.events.filter(({ repo }) => repo !== ours.key),
      [],
    );
  }
  await hub.publish(event('Completed', 'last'));
  for (const subscriber of byRun) {
    await subscriber.outcome('last');
    assert.equal(subscriber.events.length, 1);
  }
});

test("another repository's bytes cannot be had by their checksum, a copy or a path", async () => {
  const headers = (content) => ({ 'x-checksum-deploy': 'true', 'x-checksum-sha256': digest(content) });
  assert.equal((await ours.put('again', undefined, { ...tenant, headers: headers('ours') })).status, 201);
  assertRefusal(await ours.put('stolen', undefined, { ...tenant, headers: headers('theirs') }), 404);
  assertRefusal(await hub.post(`${theirs.route('private', 'copy')}?to=/${ours.key}/stolen`, undefined, tenant), 403);
  assertRefusal(await hub.post(`${ours.route('own', 'move')}?to=/${theirs.key}/planted`, undefined, tenant), 403);
  assertRefusal(await hub.get(`/artifactory/${ours.key}/..%2F${theirs.key}%2Fprivate`, tenant), 400);
});

test('a token that may only publish cannot learn by a checksum what the hub holds', async () => {
  const options = {
    token: mintToken({ scope: 'publish' }),
    headers: { 'x-checksum-deploy': 'true', 'x-checksum-sha256': digest('theirs') },
  };
  assertRefusal(await ours.put('guessed', undefined, options), 404);
});

test('a narrowed admin cannot name a member, which would be sent the secret', async () => {
  const body = { rclass: 'federated', members: [{ url: `${hub.url}/artifactory/other` }] };
  assertRefusal(await hub.post(ours.settingsRoute, body, tenant), 403, /narrowed/);
});

test("a run's details list only the attachments that the token may download", async () => {
  await hub.publish(event('Started', 'a'));
  for (const repository of [ours, theirs]) await repository.deploy('report', 'bytes', { matrix: ';trackside.run=a' });
  const listed = async (caller) => (await hub.get('/v1/runs/a', caller)).body.artifacts.map(({ repo }) => repo);
  assert.deepEqual(await listed(admin({ runs: ['a'], repos: [ours.key] })), [ours.key]);
  assert.deepEqual(await listed(admin({ runs: ['a'] })), []);
});
