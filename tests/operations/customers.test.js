// What a customer's token may do with the customer's own runs, and with no others.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, step, uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { delivered } from '../support/markers.js';
import { Repository } from '../support/repository.js';
import { newScope } from '../support/scope.js';
import { PROTOCOLS, connect, subscribe } from '../support/subscriber.js';
import { SECRET, mintToken } from '../support/tokens.js';

const [ACME, GLOBEX] = ['acme', 'globex'].map((tenant) => ({ tags: { tenant } }));
const as = (scope, claims) => ({ token: mintToken({ scope, ...claims }) });
const answerOf = ({ status, text }) => [status, text];

await onBothDatabases((database) => {
  const scope = newScope();
  let hub, reports;
  before(async () => {
    hub = await startHub(
      scope,
      { 'auth.secret': SECRET, 'record.database': await database.create(scope) },
      as('admin'),
    );
    reports = await new Repository(hub, 'reports').create();
  });
  after(scope.close);
  const attach = (id, path, content) => reports.deploy(path, content, { matrix: `;trackside.run=${id}` });

  describe('the scope `cancel`', () => {
    test('stops the runs that its token covers, by REST and GraphQL', async () => {
      const [own, child, another, foreign] = ['own', 'child', 'another', 'foreign'].map(uniqueName);
      await hub.publish(
        [own, another].map((id) => event('Started', id, ACME)),
        event('Started', foreign, GLOBEX),
      );
      await hub.publish(event('Started', child, { ...ACME, parentId: own }));
      const cancel = (id, caller = as('cancel', ACME)) =>
        hub.post(`/v1/runs/${id}/cancel?children=true`, undefined, caller);

      assertProblem(await cancel(own, as('subscribe publish', ACME)), 403, /cancel/);
      assert.equal((await cancel(own)).status, 202);
      assertProblem(await cancel(foreign), 404, /no such run/);
      assert.deepEqual(answerOf(await cancel(foreign)), answerOf(await cancel('absent')));
      const query = `mutation { cancelRun(externalId: "${another}") { success } }`;
      assert.deepEqual((await hub.post('/graphql', { query }, as('cancel', { runs: [another] }))).body, {
        data: { cancelRun: { success: true } },
      });
      const { cancel: asked } = await hub.publish({ eventType: 'Heartbeat', runs: [own, child, another, foreign] });
      assert.deepEqual(asked.sort(), [own, child, another].sort());
    });

    test('shows nothing, and adds nothing to what `subscribe` shows', async (t) => {
      const id = uniqueName('run');
      await hub.publish(event('Started', id, { ...ACME, input: 'internal', hostName: 'internal' }));
      for (const path of ['/v1/runs', `/v1/runs/${id}`, '/v1/events', `/v1/runs/${id}/files/a`])
        assert.equal((await hub.get(path, as('cancel', ACME))).status, 403, path);
      for (const protocol of PROTOCOLS) {
        const subscriber = connect(t, protocol, hub, { run: id }, as('cancel', ACME));
        await subscriber.ended();
        assert.deepEqual(subscriber.frames, []);
      }
      const both = as('subscribe cancel', ACME);
      assert.equal(
        (await hub.get(`/v1/runs/${id}`, both)).text,
        (await hub.get(`/v1/runs/${id}`, as('subscribe', ACME))).text,
      );
      assert.equal((await hub.get(`/v1/runs/${id}/logs`, both)).status, 403);
      assert.deepEqual((await hub.get('/v1/session', both)).body.scopes.sort(), ['cancel', 'subscribe']);
    });
  });

  describe("a run's files", () => {
    const customer = as('subscribe', ACME);

    test('are served to a token that covers the run, which sees no other file', async () => {
      const [own, sibling, foreign] = ['own', 'sibling', 'foreign'].map(uniqueName);
      await hub.publish(wholeRun(own, ACME), wholeRun(sibling, ACME), wholeRun(foreign, GLOBEX));
      await attach(own, 'march/größe 1.csv', 'id,total');
      await attach(sibling, 'sibling.csv', 'private');
      await attach(foreign, 'foreign.csv', 'private');
      await reports.deploy('loose.csv', 'private');
      const get = (id, path, options) => hub.get(`/v1/runs/${id}/files/${path}`, { ...customer, ...options });

      const path = encodeURI('march/größe 1.csv');
      assert.deepEqual(answerOf(await get(own, path)), [200, 'id,total']);
      assert.deepEqual(answerOf(await get(own, path, as('subscribe', { runs: [own] }))), [200, 'id,total']);
      assert.deepEqual(answerOf(await get(own, path, { headers: { range: 'bytes=3-' } })), [206, 'total']);
      assert.deepEqual(answerOf(await get(own, `${path}?access_token=${customer.token}`, { token: null })), [
        200,
        'id,total',
      ]);
      assert.equal((await reports.get('march/größe 1.csv', customer)).status, 403);

      for (const other of ['sibling.csv', 'foreign.csv', 'loose.csv', 'march', 'march%2F..%2Floose.csv']) {
        const { status, text } = await get(own, other);
        assert.ok([400, 404].includes(status) && !text.includes('private'), `${other}: ${status} ${text}`);
      }
      assertProblem(await get(foreign, 'foreign.csv'), 404, /./);
      assert.deepEqual(answerOf(await get(foreign, 'foreign.csv')), answerOf(await get('absent', 'foreign.csv')));
    });

    test('are not served once they are deleted, or replaced by the file of another run', async () => {
      const [own, foreign] = ['own', 'foreign'].map(uniqueName);
      await hub.publish(wholeRun(own, ACME), wholeRun(foreign, GLOBEX));
      for (const path of ['deleted', 'replaced']) await attach(own, path, 'mine');
      assert.equal((await hub.get(`/v1/runs/${own}/files/deleted`, customer)).text, 'mine');
      await reports.delete('deleted');
      await attach(foreign, 'replaced', 'private');
      assertProblem(await hub.get(`/v1/runs/${own}/files/deleted`, customer), 404, /./);
      assertProblem(await hub.get(`/v1/runs/${own}/files/replaced`, customer), 410, /replaced/);
    });

    test("cannot run as a page of the hub's origin", async () => {
      const id = uniqueName('run');
      await hub.publish(wholeRun(id, ACME));
      await attach(id, 'page.html', '<script>1</script>');
      const [served, direct] = [
        await hub.get(`/v1/runs/${id}/files/page.html`, customer),
        await reports.get('page.html'),
      ];
      assert.equal(served.status, 200);
      for (const name of ['content-type', 'content-security-policy', 'x-content-type-options'])
        assert.equal(served.headers.get(name), direct.headers.get(name), name);
    });
  });

  test("a tenant that uses an erased run's id is not given its files", async () => {
    const id = uniqueName('run');
    await hub.publish(wholeRun(id, ACME));
    await attach(id, id, 'OnlyForAcme');
    await hub.request('DELETE', `/v1/runs/${id}`);
    await hub.publish(event('Started', id, GLOBEX));
    assertProblem(await hub.get(`/v1/runs/${id}/files/${id}`, as('subscribe', GLOBEX)), 404, /no such file/);
  });

  test('a tenant keeps sight of its attempts though their other tags differ', async () => {
    const id = uniqueName('run');
    const onWorker = (worker) => event('Started', id, { tags: { ...ACME.tags, worker } });
    await hub.publish(onWorker('1'), event('Log', id, { message: 'first' }), event('Retrying', id), onWorker('2'));
    assert.equal((await hub.get(`/v1/runs/${id}/logs`, as('operate', ACME))).body.logs.length, 1);
  });

  test("a former owner's late outcome is its own, to read and to erase", async () => {
    const [id, former] = [uniqueName('run'), { tags: { tenant: uniqueName('former') } }];
    await hub.publish(
      event('Started', id, { ...former, metadataId: 1 }),
      event('Started', id, { ...GLOBEX, metadataId: 2 }),
      event('Completed', id, { metadataId: 1, output: 'OnlyForFormer' }),
    );
    assert.match((await hub.get(`/v1/events?run=${id}`, as('subscribe', former))).text, /OnlyForFormer/);
    assert.deepEqual((await hub.request('DELETE', `/v1/runs/${id}`, as('admin', GLOBEX))).body, { deleted: 0 });
    await hub.request('DELETE', `/v1/runs?tag.tenant=${former.tags.tenant}`);
    assert.deepEqual((await hub.recorded({ run: id })).map(({ tags }) => tags), [GLOBEX.tags]);
  });

  test("a job that is queued under a finished run's id does not make that run its tenant's", async () => {
    const id = uniqueName('run');
    await hub.publish(wholeRun(id, { output: 'OnlyForAnother' }), event('Queued', id, ACME));
    assert.doesNotMatch((await hub.get(`/v1/runs/${id}`, as('subscribe', ACME))).text, /OnlyForAnother/);
  });

  for (const [how, ending] of Object.entries({ 'has ended': ['Failed'], 'is still open': [] })) {
    test(`a tenant that takes over the id of a run that ${how} reads only its own attempts, steps, logs and files`, async (t) => {
      const id = uniqueName('run');
      const begin = async (claims, word, position) => {
        await hub.publish(
          event('Started', id, { ...claims, input: word }),
          step('JunctionCompleted', id, position, { junction: { position, name: word } }),
          event('Progress', id, { progress: { done: 1, message: word } }),
          event('Log', id, { message: word }),
        );
        await attach(id, `${id}/${word}`, word);
      };
      await begin(ACME, 'OnlyForAcme', 5);
      await hub.publish(ending.map((type) => event(type, id, { failureException: 'OnlyForAcme' })));
      await begin(GLOBEX, 'OnlyForGlobex', 0);

      const query = `{ run(externalId: "${id}") { input attempts { failureException } artifacts { path } }
        junctions(externalId: "${id}") { items { name } } logs(externalId: "${id}") { items { message } } }`;
      const paths = [
        ...['', '/junctions', '/logs', `/files/${id}/OnlyForGlobex`].map((part) => `/v1/runs/${id}${part}`),
        `/v1/events?run=${id}`,
        `/graphql?query=${encodeURIComponent(query)}`,
      ];
      // With the repository too, so that the run's `artifacts` are not hidden for want of it.
      const [acme, globex] = [ACME, GLOBEX].map((claims) => as('operate', { ...claims, repos: ['reports'] }));
      for (const path of paths) {
        const { text } = await hub.get(path, globex);
        assert.match(text, /OnlyForGlobex/, path);
        assert.doesNotMatch(text, /OnlyForAcme/, path);
        assert.doesNotMatch((await hub.get(path, acme)).text, /OnlyForGlobex/, path);
      }
      assert.equal((await hub.get(`/v1/runs/${id}`, globex)).body.attempts.length, 1);
      assert.equal((await hub.get(`/v1/runs/${id}/files/${id}/OnlyForAcme`, globex)).status, 404);
      const late = await Promise.all(
        [{ snapshot: true }, { after: 'start' }].map((way) => subscribe(t, 'websocket', hub, way, globex)),
      );
      const ofRuns = (await delivered(hub, late, GLOBEX)).flat().filter(({ repo }) => !repo);
      assert.doesNotMatch(JSON.stringify(ofRuns), /OnlyForAcme/);
      assert.equal((await hub.read(`/v1/runs/${id}`)).attempts.length, 2);
    });
  }
});
