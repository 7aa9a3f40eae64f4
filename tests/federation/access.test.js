// Who may do what in a repository.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { FEDERATION, FEDERATION_SECRET, federate, startSite } from '../support/federation.js';
import { assertRefusal, checksumsOf, createRepository, succeeds } from '../support/repository.js';
import { subscribe } from '../support/subscriber.js';
import { SECRET, mintToken } from '../support/tokens.js';

const owner = { after };
const guarded = () => startSite(owner, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
const [hub, other] = await Promise.all([guarded(), guarded()]);

test('a token serves as a bearer, a password or an API key, and is recorded as the author', async () => {
  const repo = await createRepository(hub);
  const token = mintToken({ scope: 'publish subscribe', sub: 'builder' });
  for (const headers of [
    { authorization: `Bearer ${token}` },
    { authorization: `Basic ${btoa(`anyone:${token}`)}` },
    { 'x-jfrog-art-api': token },
  ]) {
    assert.equal((await repo.deploy('file', 'content', { token: null, headers })).createdBy, 'builder');
    assert.equal((await repo.get('file', { token: null, headers })).text, 'content');
  }
  for (const refused of [null, 'nonsense', FEDERATION_SECRET]) {
    assertRefusal(await repo.get('file', { token: refused }), 401);
  }
});

test('each route needs its scope', async () => {
  const [repo] = await federate([hub, other]);
  await repo.deploy('file', 'content');
  const { key } = repo;
  const federation = (line) => line.replace(' ', ` ${FEDERATION}/`);
  const routes = {
    subscribe: [
      `GET ${repo.route('file')}`,
      `GET ${repo.route('file', 'storage')}`,
      'GET /artifactory/api/repositories',
    ],
    publish: [
      `PUT ${repo.route('new')}`,
      `PUT ${repo.route('new', 'storage')}?properties=a=1`,
      `DELETE ${repo.route('new', 'storage')}?properties=a`,
      `DELETE ${repo.route('new')}`,
    ],
    admin: [
      `GET ${repo.settingsRoute}`,
      'GET /v1/federation',
      ...['status/stateSummary', 'status/stateList', `status/repo/${key}`].map((path) => federation(`GET ${path}`)),
      ...['status/connectionStates', 'parked', 'conflicts'].map((path) => federation(`GET ${path}/${key}`)),
      ...['fullSync', 'forceFullSync', 'configSync'].map((path) => federation(`POST ${path}/${key}`)),
      federation(`POST recovery?repoKey=${key}`),
      federation(`PUT prioritization/${key}?priorityLevel=high`),
      federation(`GET binaries/failures/list?repoKey=${key}`),
      federation(`PUT binaries/failures/replay?repoKey=${key}`),
      federation(`DELETE binaries/failures/delete?repoKey=${key}`),
      `DELETE ${repo.settingsRoute}`,
    ],
  };
  const lacking = { subscribe: 'publish', publish: 'subscribe operate', admin: 'subscribe publish operate' };
  for (const [scope, lines] of Object.entries(routes)) {
    for (const line of lines) {
      const as = (token) => hub.request(...line.split(' '), { token });
      assert.equal((await as(null)).status, 401, line);
      assert.equal((await as(mintToken({ scope: lacking[scope] }))).status, 403, line);
      await succeeds(as(mintToken({ scope })));
    }
  }
});

test('a token for one repository neither sees nor changes another', async (t) => {
  const [mine, theirs] = [await createRepository(hub), await createRepository(hub)];
  const token = mintToken({ scope: 'publish subscribe', repos: [mine.key] });
  const subscriber = await subscribe(t, 'websocket', hub, {}, { token });
  await theirs.deploy('private', 'their secret');
  await mine.deploy('own', 'mine', { token });

  for (const request of [
    theirs.get('private', { token }),
    theirs.put('planted', 'x', { token }),
    hub.get(theirs.route('', 'storage'), { token }),
    hub.post(`${theirs.route('private', 'copy')}?to=/${mine.key}/taken`, undefined, { token }),
    hub.post(`${mine.route('own', 'move')}?to=/${theirs.key}/planted`, undefined, { token }),
    mine.get('own', { token: mintToken({ scope: 'subscribe', runs: ['a-run'] }) }),
  ]) {
    assertRefusal(await request, 403);
  }
  const listed = await succeeds(hub.get('/artifactory/api/repositories', { token }));
  assert.deepEqual(
    listed.map(({ key }) => key),
    [mine.key],
  );
  await subscriber.event({ path: 'own' });
  assert.deepEqual(
    subscriber.events.filter(({ repo }) => repo !== mine.key),
    [],
  );
  await theirs.holds({ private: 'their secret' });
});

test('a checksum or a copy unlocks nothing that the caller cannot read', async () => {
  const [mine, theirs] = [await createRepository(hub), await createRepository(hub)];
  await theirs.deploy('private', 'known only by its checksum');
  const writeOnly = mintToken({ scope: 'publish' });
  for (const token of [mintToken({ scope: 'publish subscribe', repos: [mine.key] }), writeOnly]) {
    for (const sum of Object.values(checksumsOf('known only by its checksum'))) {
      const headers = { 'x-checksum-deploy': 'true', 'x-checksum': sum };
      const { status } = await mine.put('taken', undefined, { token, headers });
      assert.ok([403, 404].includes(status), `${status}`);
    }
  }
  const copy = `${theirs.route('private', 'copy')}?to=/${mine.key}/taken`;
  assertRefusal(await hub.post(copy, undefined, { token: writeOnly }), 403);
  await mine.holds({});
});

test('an admin of one repository cannot federate another', async () => {
  const repo = await createRepository(hub);
  const token = mintToken({ scope: 'admin', repos: ['another'] });
  const members = [{ url: `${other.gateway.url}/artifactory/${repo.key}` }];
  assertRefusal(await hub.post(repo.settingsRoute, { rclass: 'federated', members }, { token }), 403);
  assert.equal((await repo.settings()).rclass, 'local');
});
