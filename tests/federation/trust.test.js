// What a hub believes of a member. Here the test writes the member's letters itself.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { uniqueName } from '../support/events.js';
import { FEDERATION, FEDERATION_SECRET, Member, federate, isFrom, startSite } from '../support/federation.js';
import { startGateway } from '../support/gateway.js';
import { assertRefusal, checksumsOf, createRepository, digest, succeeds } from '../support/repository.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { until } from '../support/until.js';

const owner = { after };
const admin = mintToken({ scope: 'admin' });
const sites = await Promise.all([1, 2].map(() => startSite(owner, { 'auth.secret': SECRET }, { token: admin })));

/** The state of a file, as docs/federation-protocol.md describes it. */
function item(path, content, member) {
  const at = Date.now();
  const version = { clock: at * 1000, member };
  const file = { checksums: checksumsOf(content), size: content.length };
  return { path, content: { file }, version, propertiesVersion: version, created: { at }, modified: { at } };
}

/** Calls `to` as the member `from` would. */
function call(from, to, method, route, { token = FEDERATION_SECRET, body, version = 'v1' } = {}) {
  const headers = { 'x-trackside-member': from.url };
  return to.hub.request(method, `${FEDERATION}/${version}/${to.key}/${route}`, { token, headers, body });
}

/** Sends the latest true letter from `from` again, with other changes. */
function send(from, to, changes, options) {
  const { body } = to.gateway.mentioning(`/${to.key}/changes`).findLast(isFrom(from));
  return call(from, to, 'POST', 'changes', { body: { ...JSON.parse(body), changes }, ...options });
}

describe('trust', { concurrency: 3 }, () => {
  test('only federation.secret opens the routes between members, and only in a known version', async () => {
    const [a, b] = await federate(sites);
    await b.deploy('file', 'content');
    const changes = [item('planted', 'x', a.url)];
    for (const token of [null, admin, `${FEDERATION_SECRET}!`]) {
      assertRefusal(await send(a, b, changes, { token }), 401);
      for (const route of ['ping', 'items', `blobs/${digest('content')}`])
        assertRefusal(await call(a, b, 'GET', route, { token }), 401);
      assertRefusal(await call(a, b, 'POST', 'blobs', { token, body: [digest('content')] }), 401);
    }
    assert.ok((await send(a, b, changes, { version: 'v2' })).status >= 400);
    await b.holds({ file: 'content' });
    assert.equal((await call(a, b, 'GET', `blobs/${digest('content')}`)).text, 'content');
    const bundle = await succeeds(call(a, b, 'POST', 'blobs', { body: [digest('content'), digest('absent')] }));
    assert.deepEqual(bundle, { [digest('content')]: btoa('content') });
    assert.equal((await succeeds(call(a, b, 'GET', 'items'))).items[0].path, 'file');
  });

  for (const [kind, secret] of Object.entries({ another: 'not the secret of the others', no: undefined })) {
    test(`a hub with ${kind} secret takes no part, and the link says why`, async (t) => {
      const outsider = await startSite(t, { 'federation.secret': secret });
      const key = uniqueName('refused');
      const [a, b] = [new Member(sites[0], key), new Member(outsider, key)];
      await a.create({ rclass: 'federated', members: [{ url: b.url }] });
      assert.match((await a.link(b, { status: 'NOT_AVAILABLE' })).error, /federation\.secret/);
      assertRefusal(await outsider.get(b.settingsRoute), 404);
      for (const { child } of [a.hub, outsider]) assert.ok(!child.stderr.includes(FEDERATION_SECRET));
      await a.destroy();
    });
  }

  test('naming a repository that exists does not take it over', async () => {
    const b = await new Member(sites[1], uniqueName('private')).create();
    await b.deploy('file', 'private');
    const a = await new Member(sites[0], b.key).create({ rclass: 'federated', members: [{ url: b.url }] });
    await a.deploy('planted', 'x');
    assert.match((await a.link(b, { status: 'NOT_AVAILABLE' })).error, /exists/);
    for (const route of ['items', `blobs/${digest('private')}`]) assertRefusal(await call(a, b, 'GET', route), 403);
    await b.holds({ file: 'private' });

    await b.configure({ rclass: 'federated', members: [{ url: a.url }] });
    for (const member of [a, b]) await member.holds({ file: 'private', planted: 'x' });
  });

  test('the end that receives enforces the modes too', async () => {
    for (const modes of [
      ['receiver', 'bidirectional'],
      ['bidirectional', 'transmitter'],
    ]) {
      const [a, b] = await federate(sites, { modes });
      assertFields(await succeeds(send(a, b, [item('planted', 'x', a.url)])), { takesFiles: false });
      assert.deepEqual(await b.listing(), {});
    }
  });

  test("a member's bad paths and checksums are rejected one by one", async () => {
    const [a, b] = await federate(sites);
    const bad = ['../out', '/absolute', 'a//b', 'nul\0', ''].map((path) => item(path, 'x', a.url));
    const climbing = item('bad-checksum', 'x', a.url);
    climbing.content.file.checksums.sha256 = '../'.repeat(21).padEnd(64, 'a');
    const { rejected } = await succeeds(send(a, b, [...bad, climbing, item('good', 'x', a.url)]));
    assert.deepEqual(
      rejected.map(({ path }) => path),
      [...bad, climbing].map(({ path }) => path),
    );
    assert.deepEqual(Object.keys(await b.listing()), ['good']);
  });

  test("a checksum unlocks no other repository's bytes, and a file's origin is no address to call", async (t) => {
    const [a, b] = await federate(sites);
    const content = 'in a local repository only';
    await (await createRepository(b.hub)).deploy('private', content);
    const stranger = await startGateway(t, b.hub.port);
    await succeeds(send(a, b, [item('claimed', content, `${stranger.url}/artifactory/${b.key}`)]));
    assertRefusal(await b.get('claimed'), 503);
    assertRefusal(await call(a, b, 'GET', `blobs/${digest(content)}`), 404);
    assert.deepEqual(await succeeds(call(a, b, 'POST', 'blobs', { body: [digest(content)] })), {});
    assertRefusal(await call({ url: `${stranger.url}/artifactory/${b.key}` }, b, 'GET', 'items'), 403);
    assert.deepEqual(stranger.exchanges, []);
  });

  test('no redirect is followed, for changes or for bytes', async (t) => {
    const [a, b] = await federate(await Promise.all([startSite(t), startSite(t)]));
    const elsewhere = await startGateway(t, a.hub.port);
    a.gateway.fault = ({ url }) => ({ answer: { status: 307, headers: { location: elsewhere.url + url } } });
    await a.deploy('from-a', 'a');
    await b.deploy('from-b', 'b');
    await until('both kinds of call', () => a.transfersOf('a').length > 1 && a.gateway.mentioning('from-b').length > 1);
    assert.match((await b.link(a, { status: 'NOT_AVAILABLE' })).error, /307/);
    assert.deepEqual(elsewhere.exchanges, []);
  });

  test('a narrowed admin cannot name members, who would be sent the secret', async () => {
    const repo = await createRepository(sites[0]);
    const token = mintToken({ scope: 'admin', repos: [repo.key] });
    const members = [{ url: new Member(sites[1], repo.key).url }];
    assertRefusal(await repo.hub.post(repo.settingsRoute, { rclass: 'federated', members }, { token }), 403, /members/);
  });
});
