// Info, listings, properties, copy, move, delete and the settings of a repository.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { startHub } from '../support/hub.js';
import { Repository, assertRefusal, createRepository, digest, succeeds } from '../support/repository.js';
import { newScope } from '../support/scope.js';
import { until } from '../support/until.js';

// The neighbours of `a/` in byte order, and names that SQL's LIKE would take for patterns.
const TREE = { 'a/one': '1', 'a/sub/two': '22', 'a.txt': 'dot', a0: 'zero', 'A/upper': 'up', '_/x': 'x', '%/y': 'y' };
const { 'a/one': one, 'a/sub/two': two, ...OUTSIDE } = TREE;
const urisOf = (entries) => entries.map(({ uri }) => uri).sort();

await onBothDatabases((database) => {
  let hub;
  const owner = newScope();
  after(owner.close);
  before(async () => (hub = await startHub(owner, { 'record.database': await database.create(owner) })));

  async function tree() {
    const repo = await createRepository(hub);
    await Promise.all(Object.entries(TREE).map(([path, content]) => repo.deploy(path, content)));
    return repo;
  }
  const storage = (repo, method, path, query) => hub.request(method, `${repo.route(path, 'storage')}?${query}`);
  const transfer = (verb, repo, path, query) => hub.post(`${repo.route(path, verb)}?${query}`);

  test('a folder lists its children, and a file has a size', async () => {
    const repo = await tree();
    const folder = await repo.info('a');
    assertFields(folder, { repo: repo.key, path: '/a', size: undefined });
    assert.deepEqual(
      folder.children.toSorted((x, y) => x.uri.localeCompare(y.uri)),
      [
        { uri: '/one', folder: false },
        { uri: '/sub', folder: true },
      ],
    );
    assert.deepEqual(urisOf((await repo.info('')).children), ['/%', '/A', '/_', '/a', '/a.txt', '/a0']);
    const file = await repo.info('a/sub/two');
    assertFields(file, { path: '/a/sub/two', size: '2', children: undefined });
    for (const name of ['created', 'lastModified', 'lastUpdated']) {
      for (const item of [folder, file]) assert.match(item[name], /^\d{4}-\d\d-\d\dT/);
    }
    assertRefusal(await storage(repo, 'GET', 'a/su', ''), 404, /Unable to find item/);
  });

  test('a listing goes as deep as it is asked to', async () => {
    const repo = await tree();
    const list = async (query) => (await succeeds(storage(repo, 'GET', 'a', `list&${query}`))).files;
    assert.deepEqual(urisOf(await list('deep=0')), ['/one']);
    assert.deepEqual(urisOf(await list('deep=1')), ['/one', '/sub/two']);
    assert.deepEqual(urisOf(await list('deep=1&listFolders=1')), ['/one', '/sub', '/sub/two']);
    assert.deepEqual(urisOf(await list('deep=1&listFolders=1&depth=1')), ['/one', '/sub']);
    assertFields((await list(''))[0], { size: 1, folder: false, sha1: digest(one, 'sha1'), sha2: digest(one) });
  });

  test('downloads are counted', async () => {
    const repo = await tree();
    const stats = () => succeeds(storage(repo, 'GET', 'a0', 'stats'));
    assertFields(await stats(), { downloadCount: 0, lastDownloaded: 0, remoteDownloadCount: 0 });
    await repo.download('a0');
    await repo.download('a0');
    await until('both to count', async () => (await stats()).downloadCount === 2);
    assert.ok((await stats()).lastDownloaded >= Date.parse((await repo.info('a0')).created));
  });

  test('properties are set, read by name, patched and removed', async () => {
    const repo = await tree();
    const written = encodeURIComponent(String.raw`os=linux,mac;note=a\,b\|c\=d\\|stage=qa`);
    await succeeds(storage(repo, 'PUT', 'a0', `properties=${written}`));
    assert.deepEqual(await repo.properties('a0'), { os: ['linux', 'mac'], note: ['a,b|c=d\\'], stage: ['qa'] });
    assert.deepEqual((await succeeds(storage(repo, 'GET', 'a0', 'properties=stage,other'))).properties, {
      stage: ['qa'],
    });
    await repo.setProperties('a0', { note: null, stage: 'live', cpu: ['arm', 'x86'] });
    await succeeds(storage(repo, 'DELETE', 'a0', 'properties=os,cpu'));
    assert.deepEqual(await repo.properties('a0'), { stage: ['live'] });

    assertRefusal(await storage(repo, 'PUT', 'a0', `properties=${encodeURIComponent('bad{name}=1')}`), 400);
    assertRefusal(await storage(repo, 'PUT', 'missing', 'properties=a=1'), 404);
    await repo.holds(TREE);
  });

  test("a folder's properties reach all that is in it, unless that is turned off", async () => {
    const repo = await tree();
    await succeeds(storage(repo, 'PUT', 'a', 'properties=deep=1'));
    await succeeds(storage(repo, 'PUT', 'a', 'properties=shallow=1&recursive=0'));
    assert.deepEqual(await repo.properties('a'), { deep: ['1'], shallow: ['1'] });
    assert.deepEqual(await repo.properties('a/sub/two'), { deep: ['1'] });
    for (const path of Object.keys(OUTSIDE)) assert.deepEqual(await repo.properties(path), {});
  });

  test('deleting a folder deletes its files, each with an event, and no neighbour', async () => {
    const repo = await tree();
    await repo.delete('a/');
    await repo.holds(OUTSIDE);
    const deletions = (await repo.history()).filter((line) => line.startsWith('Deleted'));
    assert.deepEqual(deletions.sort(), ['Deleted a/one', 'Deleted a/sub/two']);
    for (const path of ['_', '%', 'a0']) await repo.delete(path);
    await repo.holds({ 'a.txt': 'dot', 'A/upper': 'up' });
    assertRefusal(await repo.get('a0'), 404);
    assertRefusal(await hub.request('DELETE', repo.route('a')), 404);
  });

  test('a path is a file or a folder, never both', async () => {
    const repo = await tree();
    assertRefusal(await repo.put('a0/inside', 'x'), 409, /a0/);
    assertRefusal(await repo.put('a/sub', 'x'), 409, /folder/);
    await repo.holds(TREE);
  });

  test('a copy keeps properties, and goes inside a folder that exists', async () => {
    const [repo, target] = [await tree(), await createRepository(hub)];
    await repo.setProperties('a/one', { stage: 'qa' });
    const { messages } = await succeeds(transfer('copy', repo, 'a', `to=/${target.key}/new&suppressLayouts=1`));
    assert.equal(messages[0].level, 'INFO');
    await succeeds(transfer('copy', repo, 'a0', `to=${target.key}/new`));
    await target.holds({ 'new/one': one, 'new/sub/two': two, 'new/a0': 'zero' });
    assert.deepEqual(await target.properties('new/one'), { stage: ['qa'] });
    await repo.holds(TREE);
  });

  test('a move takes the source away, and a dry or impossible one changes nothing', async () => {
    const repo = await tree();
    await succeeds(transfer('move', repo, 'a', `to=/${repo.key}/b&dry=1`));
    assertRefusal(await transfer('move', repo, 'missing', `to=/${repo.key}/b`), 404);
    assertRefusal(await transfer('move', repo, 'a', 'to=/missing/b'), 404);
    assertRefusal(await transfer('move', repo, 'a', `to=/${repo.key}/../b`), 400);
    for (const [from, to] of [
      ['a', 'a/sub'],
      ['a0', 'a0'],
      ['a/one', 'a'],
      ['a', 'a0/b'],
    ]) {
      const { status } = await transfer('move', repo, from, `to=/${repo.key}/${to}`);
      assert.ok([400, 409].includes(status), `${from} to ${to}: ${status}`);
    }
    await repo.holds(TREE);
    await succeeds(transfer('move', repo, 'a', `to=/${repo.key}/b`));
    await repo.holds({ ...OUTSIDE, 'b/one': one, 'b/sub/two': two });
    assertRefusal(await storage(repo, 'GET', 'a', ''), 404);
  });

  test('a repository is listed, changed in part, and deleted with its files', async () => {
    const repo = await createRepository(hub, { description: 'Builds', xrayIndex: false, notes: null });
    await repo.deploy('file', 'content');
    await repo.configure({ priority: 'high' });
    assertFields(await repo.settings(), { key: repo.key, rclass: 'local', description: 'Builds', priority: 'high' });
    const listed = (await hub.read('/artifactory/api/repositories')).find(({ key }) => key === repo.key);
    assertFields(listed, { type: 'LOCAL', url: repo.url, packageType: 'generic', description: 'Builds' });
    assertRefusal(await hub.request('PUT', repo.settingsRoute, { body: { rclass: 'local' } }), 400, /exists/);

    await repo.destroy();
    assertRefusal(await repo.get('file'), 404);
    await repo.create();
    await repo.holds({});
  });

  test('settings that cannot be served are refused by name', async () => {
    for (const [key, settings, cause] of [
      ['maven', { packageType: 'maven' }, /generic/],
      ['remote', { rclass: 'remote' }, /rclass|remote/],
      ['hasty', { priority: 'now' }, /priority|now/],
      ['api', {}, /key|api/],
      ['a%20b', {}, /key/],
      ['shared', { rclass: 'federated' }, /federation\.secret/],
    ]) {
      const body = { rclass: 'local', packageType: 'generic', ...settings };
      assertRefusal(await hub.request('PUT', new Repository(hub, key).settingsRoute, { body }), 400, cause);
    }
  });
});
