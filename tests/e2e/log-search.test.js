import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertFields, assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, runsOf } from '../support/events.js';
import { queryString, startHub } from '../support/hub.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { until } from '../support/until.js';

const HOUR = 3_600_000;
const NOW = Date.now();
const ago = (ms) => new Date(NOW - ms).toISOString();
const as = (scope, claims) => ({ token: mintToken({ scope, ...claims }) });
const line = (id, message, fields) => event('Log', id, { level: 'info', message, ...fields });
const messagesOf = (lines) => lines.map(({ message }) => message);

/** Every page's lines. */
async function search(hub, query, caller) {
  const lines = [];
  for (let after; ; ) {
    const { status, text, body } = await hub.get(`/v1/logs${queryString({ ...query, after })}`, caller);
    assert.equal(status, 200, text);
    assert.ok(body.logs.length <= (query.limit ?? Infinity));
    lines.push(...body.logs);
    if (!(after = body.next)) return lines;
  }
}

async function searchRun(hub, id, query) {
  const lines = [];
  for (let after; ; ) {
    const page = await hub.read(`/v1/runs/${id}/logs`, { ...query, after });
    lines.push(...page.logs);
    after = page.cursor;
    if (!page.more) return { lines, cursor: after };
  }
}

const found = async (...args) => messagesOf(await search(...args));

await onBothDatabases((database) => {
  const start = async (t, settings) =>
    startHub(t, { 'record.database': await database.create(t), 'auth.secret': SECRET, ...settings }, as('admin'));

  test('lines come newest first, by time, train, run and least level', async (t) => {
    const hub = await start(t);
    await hub.publish(
      event('Started', 'a', { timestamp: ago(5 * HOUR) }),
      event('Started', 'b', { timestamp: ago(5 * HOUR), trainName: 'Export' }),
      line('a', 'disk 1', { timestamp: ago(4 * HOUR), level: 'debug' }),
      line('b', 'disk 2', { timestamp: ago(3 * HOUR), level: 'warn', target: 'store', trainName: undefined }),
      line('a', 'disk 3', { timestamp: ago(2 * HOUR), level: 'error' }),
      line('a', 'network', { timestamp: ago(HOUR) }),
    );
    const disks = await search(hub, { search: 'disk' });
    assert.deepEqual(messagesOf(disks), ['disk 3', 'disk 2', 'disk 1']);
    assertFields(disks[1], { externalId: 'b', trainName: 'Export', level: 'warn', target: 'store' });
    assert.equal(Date.parse(disks[1].timestamp), NOW - 3 * HOUR);
    for (const [query, expected] of [
      [{ limit: 1 }, ['network', 'disk 3', 'disk 2', 'disk 1']],
      [{ train: 'Export' }, ['disk 2']],
      [{ run: 'a', search: 'disk' }, ['disk 3', 'disk 1']],
      [{ level: 'warn' }, ['disk 3', 'disk 2']],
      [{ since: '210m', until: ago(1.5 * HOUR) }, ['disk 3', 'disk 2']],
      [{ search: 'nowhere' }, []],
    ]) {
      assert.deepEqual(await found(hub, query), expected, JSON.stringify(query));
    }
    for (const [key, value] of [['since', 'yesterday'], ['level', 'loud'], ['after', 'x'], ['limit', '0']]) {
      assertProblem(await hub.get(`/v1/logs?${key}=${value}`), 400, new RegExp(key));
    }
  });

  test('what people type is found, in any letter case, with stray spaces, and through colours', async (t) => {
    const hub = await start(t);
    const TYPED = {
      'Connection   REFUSED\tby peer': ['connection refused by', '  Connection  Refused '],
      'ÉCHEC Ошибка': ['échec', 'ОШИБКА'],
      'ΟΔΟΣΤΡΩΜΑ': ['ΟΔΟΣ', 'οδοσ'],
      '\x1b[1;31merror\x1b[0m: no \x1b]8;;https://example.com\x07space\x1b]8;;\x07 left': ['error: no space left'],
      '100% of a_b in C:\\tmp': ['%', '_', '\\', '100% of'],
      'said "it\'s (.*)"': ['"it\'s', '(.*)'],
    };
    await hub.publish(event('Started', 'a'), Object.keys(TYPED).map((message) => line('a', message)));
    for (const [message, spellings] of Object.entries(TYPED)) {
      for (const typed of spellings) {
        assert.deepEqual(await found(hub, { search: typed }), [message], typed);
        assert.deepEqual(messagesOf((await searchRun(hub, 'a', { search: typed })).lines), [message], typed);
      }
    }
    assert.deepEqual(await found(hub, { search: '31m' }), []);
  });

  test('runs too are found in any letter case, and with spaces around', async (t) => {
    const hub = await start(t);
    await hub.publish(event('Started', 'Order-École-7'), event('Started', 'other'));
    for (const typed of [' order-', 'ORDER-École-7 ', 'order-école']) {
      assert.deepEqual(runsOf((await hub.read('/v1/runs', { search: typed })).runs), ['Order-École-7'], typed);
    }
  });

  test('the whole of a long log is searched, and each match comes once', async (t) => {
    const hub = await start(t);
    const needles = [0, 1, 2, 9999, 10_000, 19_999, 20_000, 24_999];
    const lines = Array.from({ length: 25_000 }, (_, n) => line('long', needles.includes(n) ? `needle ${n}` : `hay ${n}`));
    await hub.publish(event('Started', 'long'), lines);
    const expected = needles.map((n) => `needle ${n}`);
    assert.deepEqual(await found(hub, { search: 'needle', limit: 3 }), expected.toReversed());
    const { lines: own, cursor } = await searchRun(hub, 'long', { search: 'needle', limit: 3 });
    assert.deepEqual(messagesOf(own), expected);
    await hub.publish(line('long', 'more hay'), line('long', 'a later needle'));
    assert.deepEqual(messagesOf((await hub.read('/v1/runs/long/logs', { search: 'needle', after: cursor })).logs), ['a later needle']);
  });

  test("it needs `operate`, and a narrowed token finds only its own runs' lines", async (t) => {
    const hub = await start(t);
    const begun = (id, tenant, trainName = 'Import') => event('Started', id, { tags: { tenant }, trainName });
    await hub.publish(begun('acme-1', 'acme'), line('acme-1', 'of acme'), begun('globex-1', 'globex', 'Payroll'), line('globex-1', 'of globex'));
    await hub.publish(begun('shared', 'globex'), line('shared', 'before the id changed hands'), event('Completed', 'shared'));
    await hub.publish(begun('shared', 'acme'), line('shared', 'after'));
    const acme = as('operate', { tags: { tenant: 'acme' } });
    assert.deepEqual(await found(hub, {}, acme), ['after', 'of acme']);
    assert.deepEqual(await found(hub, { run: 'globex-1' }, acme), []);
    assert.deepEqual((await hub.get('/v1/runs/shared/logs?search=hands', acme)).body.logs, []);
    assert.deepEqual(await found(hub, {}, as('operate', { runs: ['acme-1'] })), ['of acme']);
    assert.deepEqual(await found(hub, {}, as('operate', { trains: ['Payroll'] })), ['of globex']);
    assert.deepEqual(await found(hub, {}, as('operate', { repos: ['files'] })), []);
    assertProblem(await hub.get('/v1/logs', as('subscribe')), 403, /operate/);
  });

  test("an erased run's lines are not found, even when its id is used again", async (t) => {
    const hub = await start(t);
    await hub.publish(['erased', 'kept'].flatMap((id) => [event('Started', id), line(id, `line of ${id}`)]));
    assert.equal((await found(hub, { search: 'line' })).length, 2);
    await hub.request('DELETE', '/v1/runs/erased');
    await hub.publish(event('Started', 'erased'));
    assert.deepEqual(await found(hub, { search: 'line' }), ['line of kept']);
  });

  test("retention takes a finished run's lines, and spares an open run's", async (t) => {
    const hub = await start(t, { 'record.retention': '2s', 'federation.retention': '2s' });
    await hub.publish(['ended', 'open'].flatMap((id) => [event('Started', id), line(id, `line of ${id}`)]), event('Completed', 'ended'));
    await until('the finished run to go', async () => (await hub.get('/v1/runs/ended')).status === 404);
    assert.deepEqual(await found(hub, { search: 'line' }), ['line of open']);
  });
}, { concurrency: 2 });
