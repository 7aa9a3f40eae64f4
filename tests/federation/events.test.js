// What happens in a repository is in the same log as runs, and a run can attach files.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { event, typesOf, uniqueName } from '../support/events.js';
import { Member, federate, startSite } from '../support/federation.js';
import { tempDir } from '../support/folders.js';
import { trackside } from '../support/hub.js';
import { checksumsOf, createRepository, digest } from '../support/repository.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { startWorker } from '../support/worker.js';

const owner = { after };
const [hub, other] = await Promise.all([startSite(owner), startSite(owner)]);
const run = (id, flags, script, cwd) =>
  trackside(['run', '--hub', hub.url, '--train', 'Build', '--id', id, ...flags, '--', 'sh', '-c', script], { cwd });

for (const protocol of PROTOCOLS) {
  test(`${protocol} tells of each change once, on both feeds, at the origin and at a member`, async (t) => {
    const key = uniqueName('watched');
    const [a, b] = [new Member(hub, key), new Member(other, key)];
    const feeds = [{ repo: key }, { repo: key, after: 'now' }];
    const subscribers = await Promise.all(
      [hub, other].flatMap((site) => feeds.map((query) => subscribe(t, protocol, site, query))),
    );
    const everywhere = (eventType) => Promise.all(subscribers.map((subscriber) => subscriber.event({ eventType })));

    await a.create({ rclass: 'federated', members: [{ url: b.url }] });
    await everywhere('RepositoryCreated');
    await hub.publish(event('Completed', uniqueName('unrelated')));
    await (await createRepository(hub)).deploy('unrelated', 'x');
    await a.deploy('dir/file', 'first', { matrix: ';os=linux' });
    for (const created of await everywhere('ArtifactCreated')) {
      assertFields(created, { repo: key, path: 'dir/file', size: 5, properties: { os: ['linux'] } });
      assert.equal(created.checksums.sha256, digest('first'));
    }
    await a.deploy('dir/file', 'second');
    await everywhere('ArtifactUpdated');
    await a.setProperties('dir/file', { stage: 'qa' });
    for (const { properties } of await everywhere('ArtifactPropertiesChanged'))
      assert.deepEqual(properties.stage, ['qa']);
    await a.delete('dir/file');
    await everywhere('ArtifactDeleted');
    await a.configure({ description: 'Changed' });
    await everywhere('RepositoryUpdated');
    await a.destroy();
    await b.destroy();
    await everywhere('RepositoryDeleted');

    for (const { events } of subscribers) {
      assert.deepEqual(
        typesOf(events).filter((type) => type !== 'RepositoryUpdated'),
        [
          'RepositoryCreated',
          'ArtifactCreated',
          'ArtifactUpdated',
          'ArtifactPropertiesChanged',
          'ArtifactDeleted',
          'RepositoryDeleted',
        ],
      );
    }
  });
}

test('a file can be read as soon as its event is seen', async (t) => {
  const [a, b] = await federate([hub, other]);
  const content = randomBytes(2 << 20);
  const subscriber = await subscribe(t, 'websocket', other, { repo: b.key, type: 'ArtifactCreated' });
  await a.deploy('file', content);
  assertFields(await subscriber.event({ path: 'file' }), { checksums: checksumsOf(content), size: content.length });
  assert.deepEqual(await b.download('file'), content);
});

test('trackside run attaches what its command made, the run lists it, and it crosses', async (t) => {
  const [a, b] = await federate([hub, other]);
  const flags = ['--attach', `app.bin=${a.key}/v1/my app.bin`, '--attach', `notes=${a.key}/notes`];
  const exit = await run('attaching', flags, 'printf binary >app.bin; printf text >notes', tempDir(t));
  assertFields(exit, { code: 0, stderr: '' });
  const { artifacts } = await hub.read('/v1/runs/attaching');
  assert.deepEqual(
    artifacts.toSorted((x, y) => x.size - y.size),
    [
      { repo: a.key, path: 'notes', size: 4, sha256: digest('text') },
      { repo: a.key, path: 'v1/my app.bin', size: 6, sha256: digest('binary') },
    ],
  );
  await b.holds({ 'v1/my app.bin': 'binary', notes: 'text' });
  assert.deepEqual(await b.properties('notes'), { 'trackside.run': ['attaching'] });

  await a.delete('notes');
  assert.equal((await hub.read('/v1/runs/attaching')).artifacts.length, 1);
});

test('an attachment that is missing or refused is reported, and the exit status stays that of the command', async (t) => {
  const repo = await createRepository(hub);
  const flags = [
    '--attach',
    `absent=${repo.key}/a`,
    '--attach',
    'log=no-such-repo/b',
    '--attach',
    `log=${repo.key}/log`,
  ];
  const exit = await run('failing', flags, 'printf why >log; exit 3', tempDir(t));
  assert.equal(exit.code, 3);
  assert.match(exit.stderr, /absent/);
  assert.match(exit.stderr, /no-such-repo/);
  await repo.holds({ log: 'why' });
});

test("a worker's run attaches a file, and fails if the hub refuses it", async (t) => {
  const repo = await createRepository(hub);
  const file = join(tempDir(t), 'report');
  const content = randomBytes(1 << 20);
  writeFileSync(file, content);
  const worker = await startWorker(t, { hub: hub.url });
  const attaching = (id, key) =>
    worker.run({ id, train: 'Report', steps: [{ attach: { file, repo: key, path: 'a;b/c' } }] });

  assert.equal((await attaching('odd;id=1,2', repo.key)).outcome, 'Completed');
  const { artifacts } = await hub.runInState('odd;id=1,2', 'Completed');
  assert.deepEqual(artifacts, [{ repo: repo.key, path: 'a;b/c', size: content.length, sha256: digest(content) }]);
  await repo.holds({ 'a;b/c': content });

  await attaching('misdirected', 'no-such-repo');
  assert.match((await hub.runInState('misdirected', 'Failed')).failureReason, /no-such-repo/);
});
