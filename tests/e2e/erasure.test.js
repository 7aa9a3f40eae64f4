import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertFields, assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, idsOf, runsOf, step, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { delivered } from '../support/markers.js';
import { startRedis } from '../support/redis.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { SECRET, mintToken } from '../support/tokens.js';

const PERSONAL = 'AdaLovelace';
const erase = (hub, path, options) => hub.request('DELETE', `/v1/runs${path}`, options);
const listed = async (hub) => runsOf((await hub.read('/v1/runs')).runs).sort();

/** Two attempts, with the word in every place that keeps a user's text. */
const course = (id, tenant, word) => [
  event('Started', id, { tags: { tenant, who: word }, input: { word } }),
  event('Retrying', id, { failureReason: word }),
  event('Started', id, { tags: { tenant, who: word } }),
  step('JunctionCompleted', id, 0, { junction: { position: 0, name: word } }),
  event('Progress', id, { progress: { done: 1, message: word } }),
  event('Log', id, { message: word }),
  event('Completed', id, { output: { word } }),
];

/** As JSON, all that a hub will say to someone who asks about these runs, or about every run. */
async function everythingShown(t, hub, ids) {
  const queries = [{ after: 'start' }, { snapshot: true }, { run: [...ids, 'last'] }];
  const subscribers = await Promise.all(
    queries.flatMap((query) => PROTOCOLS.map((way) => subscribe(t, way, hub, query))),
  );
  const last = event('Progress', 'last', { progress: { done: Date.now() } });
  await hub.publish(last);
  await Promise.all(subscribers.map((subscriber) => subscriber.event({ eventId: last.eventId })));
  const paths = ids.flatMap((id) => ['', '/junctions', '/logs'].map((part) => `/v1/runs/${id}${part}`));
  const answers = await Promise.all([...paths, '/v1/runs', '/v1/runs?tag.tenant=acme'].map((path) => hub.get(path)));
  return JSON.stringify([
    subscribers.map(({ frames }) => frames),
    answers.map(({ text }) => text),
    await Promise.all([{}, { run: ids }, { 'tag.tenant': 'acme' }].map((query) => hub.recorded(query))),
    await hub.graphql('{ runs { items { tags input output attempts { failureReason } } } }'),
  ]);
}

await onBothDatabases((database) => {
  const start = async (t, settings, options) =>
    startHub(t, { 'record.database': await database.create(t), ...settings }, options);

  for (const [what, path, erased] of [
    ['a run', '/acme-1', ['acme-1']],
    ['a tenant', '?tag.tenant=acme', ['acme-1', 'acme-open']],
  ]) {
    test(`erasing ${what} takes it from every feed and query of every hub, and other cursors go on`, async (t) => {
      const first = await start(t, { 'bus.redis': (await startRedis(t)).url });
      const { 'bus.redis': bus, 'record.database': url } = first.settings;
      const hubs = [first, await startHub(t, { 'bus.redis': bus, 'record.database': url })];
      const watchers = await Promise.all(hubs.map((hub) => subscribe(t, 'websocket', hub, { after: 'start' })));
      // One commit holds both tenants' events, in turns.
      const [gone, kept] = [course('acme-1', 'acme', PERSONAL), course('globex-1', 'globex', 'Grace')];
      await first.publish(gone.flatMap((each, n) => [each, kept[n]]));
      if (erased.length > 1) await first.publish(course('acme-open', 'acme', PERSONAL).slice(0, -1));
      for (const hub of hubs) assert.match(await everythingShown(t, hub, erased), new RegExp(PERSONAL));
      const before = await first.recorded();
      const spared = await first.read('/v1/runs/globex-1');

      const { status, body } = await erase(first, path);
      assert.deepEqual([status, body], [200, { deleted: erased.length }]);
      await delivered(first, watchers);

      for (const hub of hubs) {
        assert.doesNotMatch(
          await everythingShown(t, hub, erased),
          new RegExp(`${PERSONAL}|"externalId\\\\?":\\\\?"acme`),
        );
        assertProblem(await hub.get('/v1/runs/acme-1'), 404, /no such run/);
        assert.deepEqual(await hub.read('/v1/runs/globex-1'), spared);
        // The cursor of an erased event is as good as any other.
        for (const [n, { cursor }] of before.entries()) {
          const rest = before.slice(n + 1).filter(({ externalId }) => externalId === 'globex-1');
          assert.deepEqual(idsOf(await hub.recorded({ after: cursor, 'tag.tenant': ['acme', 'globex'] })), idsOf(rest));
        }
      }
      assert.ok(watchers.every(({ notices }) => notices.every(({ type }) => type !== 'reset')));

      const live = await Promise.all(hubs.map((hub) => subscribe(t, 'websocket', hub)));
      await hubs[1].publish(wholeRun('acme-1'));
      for (const subscriber of live) assertFields(await subscriber.outcome('acme-1'), { attempt: 1, tags: undefined });
      assert.deepEqual((await first.read('/v1/runs/acme-1/logs')).logs, []);
      await first.kill();
      await first.start();
      assert.doesNotMatch(await everythingShown(t, first, erased), new RegExp(PERSONAL));
    });
  }

  test('a tenant of many runs goes whole, and leaves the statistics', async (t) => {
    const hub = await start(t);
    const runs = Array.from({ length: 1500 }, (_, n) => wholeRun(`acme-${n}`, { tags: { tenant: 'acme' } }));
    await hub.publish(runs.flat(), event('Started', 'open', { tags: { tenant: 'acme' } }), wholeRun('other'));
    assert.deepEqual((await erase(hub, '?tag.tenant=acme')).body, { deleted: 1501 });
    assert.deepEqual(await listed(hub), ['other']);
    assertFields((await hub.read('/v1/trains')).trains[0], { completed: 1, running: 0 });
    assert.deepEqual((await erase(hub, '?tag.tenant=acme')).body, { deleted: 0 });
  });

  test('it needs a filter that the hub knows, and `admin` over the runs', async (t) => {
    const as = (scope, claims) => ({ token: mintToken({ scope, ...claims }) });
    const hub = await start(t, { 'auth.secret': SECRET }, as('admin'));
    const tagged = (tenant, env) => wholeRun(`${tenant}-${env}`, { tags: { tenant, env } });
    await hub.publish(
      tagged('acme', 'prod'),
      tagged('acme', 'test'),
      tagged('globex', 'prod'),
      tagged('globex', 'test'),
    );

    for (const query of ['', '?tenant=acme', '?limit=1'])
      assertProblem(await erase(hub, query), 400, /filter|tag|tenant|limit/);
    for (const path of ['/acme-prod', '?tag.tenant=acme'])
      assertProblem(await erase(hub, path, as('subscribe publish operate cancel')), 403, /admin/);
    const acme = as('admin', { tags: { tenant: 'acme' } });
    const [foreign, absent] = [await erase(hub, '/globex-prod', acme), await erase(hub, '/absent', acme)];
    assert.deepEqual([foreign.status, foreign.text], [absent.status, absent.text]);
    assert.equal((await listed(hub)).length, 4);

    assert.deepEqual((await erase(hub, '?tag.env=prod', acme)).body, { deleted: 1 });
    assert.deepEqual((await erase(hub, '?tag.tenant=globex&tag.env=test')).body, { deleted: 1 });
    assert.deepEqual(await listed(hub), ['acme-test', 'globex-prod']);
  });
});
