// An attachment belongs to one site, one run and one content, and can be erased with its run.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { after, before, test } from 'node:test';
import { archiveOf } from '../support/archives.js';
import { assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { uniqueName, wholeRun } from '../support/events.js';
import { federate, settled, startSite } from '../support/federation.js';
import { digest, storedFiles, succeeds } from '../support/repository.js';
import { newScope } from '../support/scope.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { until } from '../support/until.js';

const SETTINGS = { 'auth.secret': SECRET, 'artifacts.collect_after': '500ms' };
const token = mintToken({ scope: 'admin' });

const attach = (repo, id, path, content) => repo.deploy(path, content, { matrix: `;trackside.run=${id}` });
const listed = async (hub, id) => (await hub.read(`/v1/runs/${id}`)).artifacts;
const fileOf = (hub, id, path) => hub.get(`/v1/runs/${id}/files/${path}`);
const erase = (hub, target, options) => succeeds(hub.request('DELETE', `/v1/runs${target}`, options));
const entry = ({ key }, path, content, more) => ({ repo: key, path, size: content.length, sha256: digest(content), ...more });

async function newRun(hub, fields) {
  const id = uniqueName('run');
  await hub.publish(wholeRun(id, fields));
  return id;
}

await onBothDatabases((database) => {
  let here, there;
  const owner = newScope();
  after(owner.close);
  before(async () => {
    const settings = { ...SETTINGS, 'record.database': await database.create(owner) };
    [here, there] = await Promise.all([startSite(owner, settings, { token }), startSite(owner, SETTINGS, { token })]);
  });

  test("a run does not list the files of another site's run with the same id", async () => {
    const [a, b] = await federate([here, there]);
    const id = await newRun(here);
    await there.publish(wholeRun(id));
    await attach(a, id, 'from-a', 'a');
    await attach(b, id, 'from-b', 'b');
    await settled([a, b]);
    await a.setProperties('from-b', { stage: 'qa' });
    await b.setProperties('from-a', { stage: 'qa' });
    await settled([a, b]);
    assert.deepEqual(await listed(here, id), [entry(a, 'from-a', 'a')]);
    assert.deepEqual(await listed(there, id), [entry(b, 'from-b', 'b')]);
    assertProblem(await fileOf(here, id, 'from-b'), 404, /./);
  });

  test("a path that is overwritten, at any site, is listed as replaced and gives no later run's bytes", async () => {
    const [a, b] = await federate([here, there]);
    const [first, second] = [await newRun(here), await newRun(here)];
    await attach(a, first, 'report', 'first');
    await attach(a, second, 'report', 'the second');
    assert.deepEqual(await listed(here, first), [entry(a, 'report', 'first', { replaced: true })]);
    assertProblem(await fileOf(here, first, 'report'), 410, /replaced/);
    assert.deepEqual(await listed(here, second), [entry(a, 'report', 'the second')]);
    assert.equal((await fileOf(here, second, 'report')).text, 'the second');

    await settled([a, b]);
    await attach(b, second, 'report', 'from afar');
    await settled([a, b]);
    assert.deepEqual(await listed(here, second), [entry(a, 'report', 'the second', { replaced: true })]);
    assertProblem(await fileOf(here, second, 'report'), 410, /replaced/);
  });

  test('a run that attaches a path again has the new bytes, and equal bytes replace nothing', async () => {
    const [a] = await federate([here, there]);
    const [first, second] = [await newRun(here), await newRun(here)];
    await attach(a, first, 'report', 'draft');
    await attach(a, first, 'report', 'final');
    await attach(a, second, 'report', 'final');
    for (const id of [first, second]) {
      assert.deepEqual(await listed(here, id), [entry(a, 'report', 'final')]);
      assert.equal((await fileOf(here, id, 'report')).text, 'final');
    }
  });

  test('the property attaches a file or a published folder, and taking it or the file away ends that', async (t) => {
    const [a] = await federate([here, there]);
    const id = await newRun(here);
    await a.deploy('labelled', 'x');
    await a.setProperties('labelled', { 'trackside.run': id });
    await a.publish('v1/all.tar', await archiveOf(t, { a: '1' }), { matrix: `;trackside.run=${id}` });
    assert.deepEqual(await listed(here, id), [entry(a, 'labelled', 'x'), entry(a, 'v1/a', '1')]);
    await a.setProperties('labelled', { 'trackside.run': null });
    await a.delete('v1');
    await a.deploy('v1/a', '1');
    assert.deepEqual(await listed(here, id), []);
  });

  test('erasing a run takes its files only if asked: at every site, with their bytes, and no others', async () => {
    const [a, b] = await federate([here, there]);
    const [erased, spared, later] = [await newRun(here), await newRun(here), await newRun(here)];
    const large = randomBytes((1 << 20) + 1);
    await attach(a, erased, 'private', large);
    await attach(a, erased, 'overwritten', 'first');
    await attach(a, later, 'overwritten', 'second');
    await attach(a, spared, 'spared', 'x');
    await attach(b, erased, 'of-a-namesake', 'x');
    const rest = { overwritten: 'second', spared: 'x', 'of-a-namesake': 'x' };
    for (const member of [a, b]) await member.holds({ ...rest, private: large });

    assert.equal((await erase(here, `/${spared}`)).deleted, 1);
    assert.deepEqual(await erase(here, `/${erased}?files=true`), { deleted: 1, deletedFiles: 1 });
    for (const member of [a, b]) {
      await member.holds(rest);
      await until('the bytes to go', () => storedFiles(member.hub.dataDir).every(({ size }) => size !== large.length));
    }
    for (const id of [erased, spared]) {
      await here.publish(wholeRun(id));
      assert.deepEqual(await listed(here, id), []);
    }
  });

  test("erasing a run spares a later run's file at its path, though the bytes are equal", async () => {
    const [a] = await federate([here, there]);
    const [first, second] = [await newRun(here), await newRun(here)];
    for (const id of [first, second]) await attach(a, id, 'report', 'nothing to report');
    assert.deepEqual(await erase(here, `/${first}?files=true`), { deleted: 1, deletedFiles: 0 });
    assert.equal((await fileOf(here, second, 'report')).text, 'nothing to report');
  });

  test("erasing a tenant takes its runs' files from every repository", async () => {
    const [[a, b], [other]] = [await federate([here, there]), await federate([here, there])];
    const tenant = uniqueName('acme');
    const tagged = { tags: { tenant } };
    await attach(a, await newRun(here, tagged), 'one', '1');
    await attach(other, await newRun(here, tagged), 'two', '2');
    await attach(a, await newRun(here, { tags: { tenant: 'globex' } }), 'theirs', '3');
    await settled([a, b]);
    assert.deepEqual(await erase(here, `?tag.tenant=${tenant}&files=true`), { deleted: 2, deletedFiles: 2 });
    for (const member of [a, b]) await member.holds({ theirs: '3' });
    await other.holds({});
  });
});
