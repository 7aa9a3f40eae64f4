import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, runsOf, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { delivered } from '../support/markers.js';
import { openSocket } from '../support/socket.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';

const TAGGED = {
  a: { tenant: 'acme', env: 'prod' },
  b: { tenant: 'acme', env: 'test' },
  c: { tenant: 'globex', env: 'prod' },
  d: { 'url:http': '//x' },
  e: { url: 'http://x', 'k8s.pod': 'a=b' },
};
/** A query, the runs that it finds, and the tags of a marker that passes it. */
const BY_TAG = [
  [{ 'tag.tenant': 'acme' }, 'ab', TAGGED.a],
  [{ 'tag.tenant': 'acme', 'tag.env': 'prod' }, 'a', TAGGED.a],
  [{ 'tag.tenant': ['acme', 'globex'], 'tag.env': 'prod' }, 'ac', TAGGED.a],
  [{ 'tag.env': 'prod', tag: ['tenant:globex', 'tenant:initech'] }, 'c', TAGGED.c],
  [{ 'tag.url': 'http://x' }, 'e', TAGGED.e],
  [{ 'tag.url:http': '//x' }, 'd', TAGGED.d],
  [{ 'tag.k8s.pod': 'a=b' }, 'e', TAGGED.e],
  [{ 'tag.tenant': 'ACME' }, '', { tenant: 'ACME' }],
];
const letters = (found) => [...new Set(runsOf(found))].sort().join('');
const startTagged = (hub) => hub.publish(Object.entries(TAGGED).map(([id, tags]) => event('Started', id, { tags })));

const MINUTE = 60_000;
const NOW = Date.now();
const ago = (minutes) => new Date(NOW - minutes * MINUTE).toISOString();
/** Each began so many minutes ago, and took so many. */
const TIMED = { old: [3000, 1], long: [600, 90], middle: [120, 10], short: [30, 0.01], recent: [10, 5] };

await onBothDatabases((database) => {
  const start = async (t) => startHub(t, { 'record.database': await database.create(t) });

  test('`tag.KEY` filters both feeds, snapshots and queries, and different keys must all match', async (t) => {
    const hub = await start(t);
    const everyWay = (extra) =>
      Promise.all(
        BY_TAG.map(([query]) => Promise.all(PROTOCOLS.map((way) => subscribe(t, way, hub, { ...query, ...extra })))),
      );
    const live = await everyWay({});
    await startTagged(hub);
    const late = [await everyWay({ snapshot: true }), await everyWay({ after: 'start' })];

    for (const [query, expected] of BY_TAG) {
      assert.equal(letters((await hub.read('/v1/runs', query)).runs), expected, JSON.stringify(query));
      assert.equal(letters(await hub.recorded(query)), expected, JSON.stringify(query));
    }
    for (const [n, [query, expected, tags]] of BY_TAG.entries()) {
      const subscribers = [live, ...late].flatMap((all) => all[n]);
      for (const events of await delivered(hub, subscribers, { tags }))
        assert.equal(letters(events), expected, JSON.stringify(query));
    }
  });

  test('runs are found by time and by duration, and sorted by duration page after page', async (t) => {
    const hub = await start(t);
    for (const [id, [began, took]] of Object.entries(TIMED))
      await hub.publish(
        event('Started', id, { timestamp: ago(began) }),
        event('Completed', id, { timestamp: ago(began - took) }),
      );
    const found = async (query) => runsOf((await hub.read('/v1/runs', query)).runs).join(' ');

    assert.equal(await found({ since: '24h' }), 'recent short middle long');
    assert.equal(await found({ since: ago(60) }), 'recent short');
    assert.equal(await found({ until: '1h' }), 'middle long old');
    assert.equal(await found({ since: '24h', until: ago(20) }), 'short middle long');
    assert.equal(await found({ since: '1h', until: '2h' }), '');
    assert.equal(await found({ min_duration: '4m' }), 'recent middle long');
    assert.equal(await found({ min_duration: '10m' }), 'middle long');
    assert.equal(await found({ min_duration: '500ms', since: '1h' }), 'recent short');
    assert.equal(await found({ sort: 'duration' }), 'long middle recent old short');
    assert.equal(await found({ sort: 'duration', since: '3h', min_duration: '1m' }), 'middle recent');

    // Equal durations must not be skipped or repeated at the edge of a page.
    const twins = ['twin-1', 'twin-2', 'twin-3'];
    for (const id of twins)
      await hub.publish(event('Started', id, { timestamp: ago(9) }), event('Failed', id, { timestamp: ago(2) }));
    const paged = [];
    for (let next; next !== null;) {
      const page = await hub.read('/v1/runs', { sort: 'duration', limit: 2, after: next });
      paged.push(...runsOf(page.runs));
      next = page.next;
    }
    assert.deepEqual(paged.splice(2, 3).sort(), twins);
    assert.equal(paged.join(' '), 'long middle recent old short');
    assert.equal(await found({ sort: 'duration', state: 'Completed', limit: 1 }), 'long');

    const { data, errors } = await hub.graphql('{ runs(since: "3h", minDuration: "8m") { items { externalId } } }');
    assert.deepEqual(errors ?? runsOf(data.runs.items), ['middle']);
  });
});

const hub = await startHub({ after });

test('a `subscribe` message takes `tag.KEY`', async (t) => {
  const socket = await openSocket(t, `${hub.wsUrl}/ws?manual=true`);
  socket.send({ type: 'subscribe', id: 'a', 'tag.tenant': ['globex'], 'tag.env': 'prod' });
  assert.equal((await socket.next(({ type }) => type === 'subscribed')).ignored, undefined);
  await startTagged(hub);
  assert.equal((await socket.next()).event.externalId, 'c');
});

test('a filter that cannot be read is refused by its name', async () => {
  for (const query of [
    'since=yesterday',
    'until=2026-13-01T00:00:00Z',
    'min_duration=long',
    'sort=colour',
    'tag.=acme',
  ])
    assertProblem(await hub.get(`/v1/runs?${query}`), 400, new RegExp(query.match(/^\w+/)[0]));
});

describe('a query key that a route does not know', () => {
  const ignoredBy = async (path) => {
    const { status, headers } = await hub.get(path);
    assert.equal(status, 200, path);
    return headers.get('trackside-ignored')?.split(/, ?/);
  };

  test('is named in a header, and a key that it knows is not', async () => {
    await hub.publish(wholeRun('known'));
    for (const [path, known] of Object.entries({
      '/v1/runs': 'tag.tenant=acme&since=1h&min_duration=1s&sort=duration&limit=1&output=false',
      '/v1/events': 'tag.tenant=acme&after=start&type=Queued',
      '/v1/trains': 'since=1h&bucket=1m',
      '/v1/manifests': 'limit=1',
      '/v1/runs/known': '',
      '/v1/runs/known/junctions': 'limit=1',
      '/v1/runs/known/logs': 'limit=1',
    })) {
      assert.equal(await ignoredBy(`${path}?${known}&access_token=unused`), undefined, path);
      assert.deepEqual(
        await ignoredBy(`${path}?${known}&tenant=acme&tenant=globex&trian=Import`),
        ['tenant', 'trian'],
        path,
      );
    }
  });

  test("is named even if it is another route's", async () => {
    assert.deepEqual(await ignoredBy('/v1/events?state=Failed'), ['state']);
    assert.deepEqual(await ignoredBy('/v1/runs?type=Failed'), ['type']);
  });

  test('cannot break the answer, whatever it holds', async () => {
    const { status, headers } = await hub.get(`/v1/runs?a%0D%0AX-Added:%201=1&gr%C3%B6%C3%9Fe=1&${'k'.repeat(5000)}=1`);
    assert.equal(status, 200);
    assert.equal(headers.get('x-added'), null);
    assert.ok(headers.has('trackside-ignored'));
  });

  for (const protocol of PROTOCOLS.filter((name) => name !== 'graphql')) {
    test(`is named in \`subscribed\` on ${protocol}`, async (t) => {
      const noticeFor = async (query) => (await subscribe(t, protocol, hub, query)).notices[0];
      assert.deepEqual((await noticeFor({ train: 'Import', tenant: 'a' })).ignored, ['tenant']);
      assert.equal((await noticeFor({ train: 'Import', 'tag.tenant': 'acme' })).ignored, undefined);
    });
  }
});
