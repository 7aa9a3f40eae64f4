import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { assertFields, assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, runsOf, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { leaseLapsed } from '../support/markers.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { until } from '../support/until.js';

const [MINUTE, HOUR] = [60_000, 3_600_000];
const NOW = Date.now();
const ago = (ms) => new Date(NOW - ms).toISOString();
const TIMEOUT = { failureJunction: 'Charge', failureException: 'Timeout', failureReason: 'no answer' };
const as = (scope, claims) => ({ token: mintToken({ scope, ...claims }) });
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** A run that failed `age` ago, a second after it began. */
function failedRun(id, { age = MINUTE, tags, trainName = 'Import', ending = 'Failed', ...failure } = {}) {
  return [
    event('Started', id, { trainName, tags, timestamp: ago(age + 1000) }),
    event(ending, id, { trainName, ...TIMEOUT, ...failure, timestamp: ago(age) }),
  ];
}

const groups = async (hub, query) => (await hub.read('/v1/failures', query)).failures;

/** Every page of it, sorted. */
async function listed(hub, query) {
  const ids = [];
  for (let after; ; ) {
    const page = await hub.read('/v1/runs', { limit: 20, ...query, after });
    ids.push(...runsOf(page.runs));
    if (!(after = page.next)) return ids.sort();
  }
}

await onBothDatabases((database) => {
  const start = async (t, settings) =>
    startHub(t, { 'record.database': await database.create(t), 'auth.secret': SECRET, ...settings }, as('admin'));

  test('errors that differ only in ids or numbers are one group, and others are not', async (t) => {
    const hub = await start(t);
    const reasons = (n) => [
      `order ${7 ** n} timed out after ${n}.5s`,
      `no user ${randomUUID()}`,
      `commit ${['9fceb02d0ae5', 'e83c5163316f', 'a1b2c3d4e5f6'][n]} is missing`,
      `10.0.${n}.${90 * n}:5432 refused at ${ago(n * HOUR)}`,
      `customer ${['cus_9s6XKzkNRiz8i3', 'cus_NffrFeUfNV2Hib', 'cus_4QFJOjw2pOmAGJ'][n]} has no card`,
      'the disk is full',
      'the disk is read-only',
    ];
    const alike = [0, 1, 2].flatMap((n) => reasons(n).flatMap((failureReason, kind) => failedRun(`${kind}-${n}`, { failureReason })));
    const failureReason = 'the disk is full';
    await hub.publish(
      alike,
      failedRun('train', { failureReason, trainName: 'Export' }),
      failedRun('step', { failureReason, failureJunction: 'Save' }),
      failedRun('type', { failureReason, failureException: 'Io' }),
      failedRun('bare', { failureReason: undefined, failureJunction: undefined, failureException: undefined }),
      wholeRun('completed'),
      event('Cancelled', 'cancelled'),
    );
    const found = await groups(hub);
    const expected = [...reasons(0).map((_, kind) => `${kind}-0,${kind}-1,${kind}-2`), 'bare', 'step', 'train', 'type'];
    assert.deepEqual(found.map(({ runs }) => `${runs.sort()}`).sort(), expected);
    assert.deepEqual(found.map(({ count }) => count), [3, 3, 3, 3, 3, 3, 3, 1, 1, 1, 1]);
    assert.match(found.find(({ runs }) => runs.includes('0-0')).pattern, /^order \D+ timed out after \D+$/);
    const { failures, more } = await hub.read('/v1/failures', { limit: 7 });
    assert.deepEqual([failures.map(({ count }) => count), more], [Array(7).fill(3), true]);
    assert.equal((await hub.read('/v1/failures', { limit: 11 })).more, false);
  });

  test('a group has its trend, its first sighting before the span, its tenants and a sample', async (t) => {
    const hub = await start(t);
    const ages = [50 * HOUR, 23.5 * HOUR, 5.5 * HOUR, 5.4 * HOUR, 30 * MINUTE, 20 * MINUTE, 10 * MINUTE];
    const tenants = ['initech', 'acme', 'acme', 'acme', 'globex', 'acme', 'acme'];
    await hub.publish(ages.flatMap((age, n) => failedRun(`run-${n}`, { age, tags: { tenant: tenants[n] }, failureReason: `try ${n}` })));
    const { failures: [group], ...span } = await hub.read('/v1/failures', { since: ago(24 * HOUR), until: ago(0) });
    assert.equal(span.bucketMs, HOUR);
    assertFields(group, {
      trainName: 'Import',
      failureJunction: 'Charge',
      failureException: 'Timeout',
      count: 6,
      runCount: 6,
      trend: Object.assign(Array(24).fill(0), { 0: 1, 18: 2, 23: 3 }),
      runs: ['run-6', 'run-5', 'run-4', 'run-3', 'run-2'],
      sample: { externalId: 'run-6', attempt: 1, failureReason: 'try 6' },
    });
    assert.deepEqual([group.firstSeen, group.lastSeen].map(Date.parse), [NOW - ages[0], NOW - ages.at(-1)]);
    assert.deepEqual(group.tags.tenant.sort(), ['acme', 'globex']);
    assertFields((await groups(hub, { since: '3d' }))[0], { id: group.id, count: 7 });
    assertFields((await groups(hub, { 'tag.tenant': 'globex' }))[0], { id: group.id, runs: ['run-4'] });
    assert.deepEqual(await groups(hub, { train: 'Export' }), []);
  });

  test('each failed attempt counts once, though it is retried or sent again', async (t) => {
    const hub = await start(t);
    const types = ['Started', 'Retrying', 'Started', 'Retrying', 'Started', 'Completed'];
    const course = types.map((type, n) => event(type, 'flaky', { attempt: 1 + (n >> 1), ...(type === 'Retrying' && TIMEOUT) }));
    for (const each of course) await hub.publish(each);
    await hub.publish(course);
    const [group, ...others] = await groups(hub);
    assertFields({ ...group, others }, { count: 2, runCount: 1, runs: ['flaky'], others: [] });
    assert.equal(group.sample.attempt, 2);
    assert.deepEqual(await listed(hub, { failure: 'any' }), ['flaky']);
    assertFields((await hub.read('/v1/trains')).trains[0], { completed: 1, failed: 0, failedAttempts: 2 });
  });

  test('a presumed failure counts until the true outcome replaces it', async (t) => {
    const hub = await start(t);
    await leaseLapsed(hub, 1);
    await leaseLapsed(hub, 1);
    const [lost] = await groups(hub);
    assertFields(lost, { failureException: 'WorkerLost', count: 2 });
    await hub.publish(event('Completed', lost.runs[0]), event('Failed', lost.runs[1], TIMEOUT));
    assert.deepEqual((await groups(hub)).map(({ failureException, count }) => [failureException, count]), [['Timeout', 1]]);
    assert.deepEqual(await listed(hub, { failure: 'any' }), [lost.runs[1]]);
    assertFields((await hub.read('/v1/trains')).trains[0], { failed: 1, failedAttempts: 1 });
  });

  test('every figure and every point leads to exactly the runs that it counts', async (t) => {
    const hub = await start(t);
    // Whole minutes put runs on the edges of spans and buckets.
    const edge = NOW % MINUTE;
    const ages = Array.from({ length: 180 }, (_, n) => edge + MINUTE * (1 + n) + (n % 4 === 1 ? 17_345 : 0));
    const endings = ['Failed', 'Completed', 'Failed', 'Cancelled', 'Retrying'];
    const failure = (n) => (n % 5 === 1 || n % 5 === 3 ? undefined : `Kind${'AB'[n % 2]}`);
    const described = (age, n) => ({ age, ending: endings[n % 5], waitSeconds: 86_400, failureException: failure(n), tags: { tenant: `t${n % 3}` } });
    await hub.publish(ages.flatMap((age, n) => failedRun(`run-${n}`, described(age, n))));
    const iso = (ms) => new Date(ms).toISOString();

    for (const asked of [{ since: '2h' }, { since: ago(ages[130]), until: ago(ages[10]) }, { since: ago(ages[141] - 1), until: ago(ages[5] + 1) }]) {
      for (const filter of [{}, { 'tag.tenant': 't1' }]) {
        const { failures, since, until, bucketMs } = await hub.read('/v1/failures', { ...asked, ...filter });
        assert.equal(failures.length, 2);
        for (const { id, count, runCount, trend } of failures) {
          assert.deepEqual([(await listed(hub, { failure: id, since, until, ...filter })).length, sum(trend)], [runCount, count]);
        }
        const from = (n) => iso(Math.min(Date.parse(since) + n * bucketMs, Date.parse(until)));
        const points = failures[0].trend.map((_, n) => listed(hub, { failure: failures[0].id, since: from(n), until: from(n + 1), ...filter }));
        assert.deepEqual((await Promise.all(points)).map(({ length }) => length), failures[0].trend);
      }

      const { trains: [train], since, until } = await hub.read('/v1/trains', { ...asked, bucket: '30m' });
      const spanOf = ({ start }) => ({
        since: iso(Math.max(Date.parse(start), Date.parse(since))),
        until: iso(Math.min(Date.parse(start) + 30 * MINUTE, Date.parse(until))),
      });
      assert.ok(train.buckets.length > 3);
      for (const [figures, span] of [[train, { since, until }], ...train.buckets.map((bucket) => [bucket, spanOf(bucket)])]) {
        const count = async (query) => (await listed(hub, { ...query, ...span })).length;
        assertFields(figures, {
          completed: await count({ state: 'Completed' }),
          failed: await count({ state: 'Failed' }),
          cancelled: await count({ state: 'Cancelled' }),
          failedAttempts: await count({ failure: 'any' }),
        });
      }
    }
  });

  test('a run is listed by when its attempt failed, and not by when it ended', async (t) => {
    const hub = await start(t);
    await hub.publish(failedRun('recovered', { age: 3 * HOUR, ending: 'Retrying', waitSeconds: 86_400 }), wholeRun('recovered'));
    assert.deepEqual(await listed(hub, { failure: 'any', since: '4h', until: '2h' }), ['recovered']);
    assert.deepEqual(await listed(hub, { failure: 'any', since: '2h' }), []);
  });

  test("they need `operate`, and a narrowed token learns nothing of others' failures", async (t) => {
    const hub = await start(t);
    await hub.publish(
      failedRun('globex-1', { age: 30 * HOUR, tags: { tenant: 'globex' }, failureReason: 'card 4242' }),
      failedRun('acme-1', { age: HOUR, tags: { tenant: 'acme' }, trainName: 'Import', failureReason: 'card 1' }),
      failedRun('globex-2', { tags: { tenant: 'globex' }, failureReason: 'card 4242' }),
      failedRun('globex-3', { tags: { tenant: 'globex' }, trainName: 'Payroll' }),
    );
    const [{ id }] = await groups(hub);
    for (const claims of [{ tags: { tenant: 'acme' } }, { runs: ['acme-1'] }]) {
      const acme = as('operate', claims);
      const { body, text } = await hub.get('/v1/failures', acme);
      assert.doesNotMatch(text, /globex|4242|Payroll/);
      assertFields(body.failures[0], { count: 1, runs: ['acme-1'] });
      assert.deepEqual([body.failures[0].firstSeen, body.failures[0].lastSeen].map(Date.parse), [NOW - HOUR, NOW - HOUR]);
      assert.deepEqual((await hub.get('/v1/failures?tag.tenant=globex', acme)).body.failures, []);
      assert.deepEqual(runsOf((await hub.get(`/v1/runs?failure=${id}`, acme)).body.runs), ['acme-1']);
      assert.deepEqual((await hub.get('/v1/trains', acme)).body.trains.map((train) => train.failedAttempts), [1]);
    }
    const payroll = await hub.get('/v1/failures', as('operate', { trains: ['Payroll'] }));
    assert.deepEqual(payroll.body.failures.map(({ runs }) => runs), [['globex-3']]);
    for (const path of ['/v1/failures', `/v1/runs?failure=${id}`]) assertProblem(await hub.get(path, as('subscribe')), 403, /operate/);
  });

  test("whoever takes over an id does not get its earlier tenant's failures", async (t) => {
    const hub = await start(t);
    await hub.publish(failedRun('shared', { tags: { tenant: 'globex' }, failureReason: 'private' }));
    await hub.publish(event('Started', 'shared', { tags: { tenant: 'acme' } }));
    const acme = as('operate', { tags: { tenant: 'acme' } });
    assert.deepEqual((await hub.get('/v1/failures', acme)).body.failures, []);
    assert.deepEqual((await hub.get('/v1/runs?failure=any', acme)).body.runs, []);
  });

  test("erasing a run takes its failures, and its words from their group's", async (t) => {
    const hub = await start(t);
    await hub.publish(
      failedRun('acme-1', { age: 2 * HOUR, tags: { tenant: 'acme' }, failureReason: 'card 4242' }),
      failedRun('globex-1', { age: HOUR, tags: { tenant: 'globex' }, failureReason: 'card 1' }),
      failedRun('acme-2', { tags: { tenant: 'acme' }, failureReason: 'card 4242' }),
      failedRun('acme-3', { tags: { tenant: 'acme' }, failureReason: 'Ada Lovelace is unknown' }),
    );
    assert.equal((await groups(hub)).length, 2);
    assert.deepEqual((await hub.request('DELETE', '/v1/runs?tag.tenant=acme')).body, { deleted: 3 });
    const left = await groups(hub);
    assert.doesNotMatch(JSON.stringify(left), /acme|card 4242|Lovelace/);
    assert.deepEqual(left.map(({ count, firstSeen }) => [count, Date.parse(firstSeen)]), [[1, NOW - HOUR]]);
    await hub.publish(wholeRun('acme-3'));
    assert.deepEqual(await listed(hub, { failure: 'any' }), ['globex-1']);
    assertFields((await hub.read('/v1/trains')).trains[0], { failed: 1, failedAttempts: 1 });
  });

  test('retention takes the failures of the runs that it takes', async (t) => {
    const hub = await start(t, { 'record.retention': '2s', 'federation.retention': '2s' });
    await hub.publish(event('Failed', 'old', TIMEOUT));
    assert.equal((await groups(hub)).length, 1);
    await until('the run to go', async () => (await listed(hub)).length === 0);
    assert.deepEqual(await groups(hub), []);
  });

  test('odd reasons are grouped, and bad arguments are named', async (t) => {
    const hub = await start(t);
    const reasons = ['a\0b', `${'é🚂'.repeat(5000)} 7`, "%_\\' OR 1=1", ''];
    await hub.publish(reasons.flatMap((failureReason, n) => failedRun(`odd-${n}`, { failureReason })));
    assert.equal((await groups(hub)).length, reasons.length);
    for (const [key, value] of [['since', 'yesterday'], ['until', 'soon'], ['limit', '0'], ['tag', 'acme']]) {
      assertProblem(await hub.get(`/v1/failures?${key}=${value}`), 400, new RegExp(key));
    }
    assertProblem(await hub.get('/v1/runs?failure=no%20group'), 400, /failure/);
    const backwards = await hub.get('/v1/failures?since=1h&until=2h');
    assert.ok(backwards.status === 400 || backwards.body.failures.length === 0, backwards.text);
  });
}, { concurrency: 2 });
