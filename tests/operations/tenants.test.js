import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertFields, assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, runsOf, step, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { delivered } from '../support/markers.js';
import { startRedis } from '../support/redis.js';
import { openSocket } from '../support/socket.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { until } from '../support/until.js';

const [ACME, GLOBEX] = ['acme', 'globex'].map((tenant) => ({ tags: { tenant } }));
const as = (scope, claims) => ({ token: mintToken({ scope, ...claims }) });
const guardedHub = (t, settings) => startHub(t, { 'auth.secret': SECRET, ...settings }, as('admin'));
const distinctRuns = (events) => [...new Set(runsOf(events))].sort();

const RUNS = {
  a: { trainName: 'Import', tags: { tenant: 'acme', region: 'eu' } },
  b: { trainName: 'Export', ...ACME },
  c: { trainName: 'Import', ...GLOBEX },
  d: { trainName: 'Import' },
  // Written as `KEY:VALUE`, this tag and the claim `{ url: 'http://x' }` are the same text.
  e: { trainName: 'Other', tags: { 'url:http': '//x' } },
};
const NARROWINGS = [
  [{}, 'abcde'],
  [ACME, 'ab'],
  [{ tags: { tenant: 'acme', region: 'eu' } }, 'a'],
  [{ tags: { tenant: 'ACME' } }, ''],
  [{ tags: { url: 'http://x' } }, ''],
  [{ runs: ['a', 'c'] }, 'ac'],
  [{ trains: ['Import'] }, 'acd'],
  [{ trains: ['Import'], ...ACME }, 'a'],
  [{ runs: [] }, ''],
  [{ repos: ['builds'] }, ''],
];

await onBothDatabases((database) => {
  const freshHub = async (t) => guardedHub(t, { 'record.database': await database.create(t) });

  test("a token's claims limit live events, snapshots, replay, queries and counts alike", async (t) => {
    const hub = await freshHub(t);
    const everyWay = (query) =>
      Promise.all(
        NARROWINGS.map(([claims]) =>
          Promise.all(PROTOCOLS.map((way) => subscribe(t, way, hub, query, as('subscribe', claims)))),
        ),
      );
    const live = await everyWay({});
    await hub.publish(Object.entries(RUNS).map(([id, fields]) => event('Started', id, fields)));
    const late = [
      await everyWay({ snapshot: true }),
      await everyWay({ run: Object.keys(RUNS) }),
      await everyWay({ after: 'start' }),
    ];

    for (const [index, [claims, letters]] of NARROWINGS.entries()) {
      const read = async (path) => (await hub.get(path, as('subscribe', claims))).body;
      const why = JSON.stringify(claims);
      assert.deepEqual(distinctRuns((await read('/v1/runs')).runs), [...letters], why);
      assert.deepEqual(distinctRuns((await read('/v1/events')).events), [...letters], why);
      const { trains } = await read('/v1/trains');
      assert.equal(
        trains.reduce((sum, { running }) => sum + running, 0),
        letters.length,
        why,
      );
      for (const subscriber of [live, ...late].flatMap((all) => all[index])) {
        for (const externalId of letters) await subscriber.event({ externalId });
      }
    }
    // No marker passes every token, but a hub that stops first sends all that it has queued.
    await hub.stop();
    for (const [index, [claims, letters]] of NARROWINGS.entries()) {
      for (const subscriber of [live, ...late].flatMap((all) => all[index])) {
        await subscriber.ended();
        assert.deepEqual(
          distinctRuns(subscriber.events),
          [...letters],
          `${JSON.stringify(claims)} on ${subscriber.protocol}`,
        );
      }
    }
  });

  test("another tenant's run is answered exactly as one that does not exist", async (t) => {
    const hub = await freshHub(t);
    await hub.publish(event('Started', 'open', GLOBEX), wholeRun('ended', GLOBEX));
    const answersAbout = async (id) => {
      const acme = as('admin', ACME);
      const answers = await Promise.all([
        ...['', '/junctions', '/logs'].map((tail) => hub.get(`/v1/runs/${id}${tail}`, acme)),
        ...['run', 'search'].map((key) => hub.get(`/v1/runs?${key}=${id}`, acme)),
        hub.post(`/v1/runs/${id}/cancel`, undefined, acme),
        hub.post('/graphql', { query: `mutation { cancelRun(externalId: "${id}") { success message } }` }, acme),
      ]);
      return answers.map(({ status, text }) => [status, text]);
    };
    for (const id of ['open', 'ended']) assert.deepEqual(await answersAbout(id), await answersAbout('absent'));
    assert.equal((await hub.read('/v1/runs/open')).cancelRequested, undefined);
  });

  test("a publisher can neither touch another tenant's run nor make one for it", async (t) => {
    const hub = await freshHub(t);
    const { cursor } = await hub.publish(event('Started', 'open', GLOBEX), wholeRun('ended', GLOBEX));
    for (const message of [
      event('Completed', 'open'),
      event('Completed', 'open', ACME),
      event('Started', 'open', { ...ACME, attempt: 2 }),
      event('Started', 'ended', ACME),
      event('Started', 'new', GLOBEX),
      event('Started', 'new'),
      event('Started', 'own', { ...GLOBEX, attempt: 2 }),
      { eventType: 'Log', externalId: 'open', level: 'info', message: 'forged' },
      { eventType: 'Manifest', trainName: 'Import', manifest: {} },
    ]) {
      const answer = await hub.post('/v1/events', [event('Started', 'own', ACME), message], as('publish', ACME));
      assertProblem(answer, 403, /does not allow/);
    }
    assert.deepEqual(await hub.recorded({ after: cursor }), []);

    await hub.post('/v1/runs/open/cancel');
    const heartbeat = { eventType: 'Heartbeat', runs: ['open'] };
    assert.deepEqual((await hub.post('/v1/events', heartbeat, as('publish', ACME))).body.cancel, []);
    assert.deepEqual((await hub.post('/v1/events', heartbeat, as('publish', GLOBEX))).body.cancel, ['open']);
  });

  const attempts = [1, 2].map((attempt) => event('Started', 'globex-7', { ...ACME, attempt }));
  const CLAIMS = {
    'under its tags': [ACME, attempts.slice(0, 1)],
    'for two attempts': [ACME, attempts],
    'under its train': [{ trains: ['Mine'] }, event('Started', 'globex-7', { trainName: 'Mine' })],
    'to hide it': [ACME, event('Started', 'globex-7', { ...ACME, unlisted: true })],
    'where the start is then lost': [ACME, attempts.slice(0, 1), 1],
    'under its train, where the start is then lost': [
      { trains: ['Mine'] },
      event('Started', 'globex-7', { trainName: 'Mine' }),
      1,
    ],
  };
  for (const [how, [claims, claim, lost = 0]] of Object.entries(CLAIMS)) {
    test(`a tenant that claims an id first, ${how}, is not shown the other's run of that id`, async (t) => {
      const hub = await freshHub(t);
      const acme = as('admin', claims);
      const live = await subscribe(t, 'websocket', hub, {}, acme);
      assert.equal((await hub.post('/v1/events', claim, acme)).status, 200);
      await hub.post('/v1/runs/globex-7/cancel', undefined, acme);
      for (const sent of wholeRun('globex-7', { ...GLOBEX, output: 'OnlyForGlobex' }).slice(lost))
        assert.deepEqual((await hub.publish(sent)).cancel, []);

      const read = (caller) => Promise.all(['/v1/runs', '/v1/events'].map((path) => hub.get(path, caller)));
      const seen = [await delivered(hub, [live], { ...ACME, trainName: 'Mine' }), await read(acme)];
      assert.doesNotMatch(JSON.stringify(seen), /OnlyForGlobex/);
      for (const { text } of await read(as('subscribe', GLOBEX))) assert.match(text, /OnlyForGlobex/);
    });
  }
});

test('an outcome that comes over the bus without tags reaches its own tenant only', async (t) => {
  const redis = await startRedis(t);
  const hub = await guardedHub(t, { 'bus.redis': redis.url });
  await hub.publish(event('Started', 'a', ACME));
  // The hub now knows the run's tags from the record alone.
  await hub.stop();
  await hub.start();
  const [acme, globex] = await Promise.all(
    [ACME, GLOBEX].map((claims) => subscribe(t, 'websocket', hub, {}, as('subscribe', claims))),
  );
  await redis.publish(event('Completed', 'a'));
  await acme.outcome('a');
  assert.deepEqual(await delivered(hub, [globex], GLOBEX), [[]]);
});

test("Trax's GraphQL subscriptions are narrowed too", async (t) => {
  const hub = await guardedHub(t);
  const socket = await openSocket(t, `${hub.wsUrl}/graphql`, { protocols: ['graphql-transport-ws'] });
  socket.send({ type: 'connection_init', payload: { authToken: as('subscribe', ACME).token } });
  const fields = ['Started', 'Completed', 'Failed', 'Cancelled', 'StateChanged'].map((name) => `onTrain${name}`);
  fields.push('onJunctionEvent(metadataId: 7)');
  for (const id of fields)
    socket.send({ type: 'subscribe', id, payload: { query: `subscription { it: ${id} { externalId } }` } });
  socket.send({ type: 'ping' });
  await socket.next(({ type }) => type === 'pong');

  for (const { tags } of [GLOBEX, ACME]) {
    for (const outcome of ['Completed', 'Failed', 'Cancelled']) {
      const [id, shared] = [`${tags.tenant}-${outcome}`, { tags, metadataId: 7 }];
      await hub.publish(
        event('Started', id, shared),
        step('JunctionStarted', id, 1, shared),
        event(outcome, id, shared),
      );
    }
  }
  await until('an event on each', () => fields.every((field) => socket.messages.some(({ id }) => id === field)));
  for (const { payload } of socket.messages.filter(({ id }) => id)) assert.match(payload.data.it.externalId, /^acme-/);
});

describe('without `operate`, hosts, executors, failure text and inputs are left out', () => {
  const HOST = { hostName: 'internal-host', hostEnvironment: 'internal-environment', executor: 'internal-executor' };
  const failedRun = [
    event('Started', 'a', { ...HOST, input: { card: 'internal-input' } }),
    event('JunctionFailed', 'a', {
      ...HOST,
      junction: { position: 1, name: 'Charge', failureReason: 'internal-step' },
    }),
    event('Failed', 'a', {
      ...HOST,
      failureJunction: 'Charge',
      failureException: 'Declined',
      failureReason: 'internal-reason',
    }),
  ];

  for (const protocol of PROTOCOLS) {
    test(`on ${protocol}: live, in a snapshot and in a replay`, async (t) => {
      const hub = await guardedHub(t);
      const pair = (query) =>
        Promise.all(['subscribe', 'operate'].map((scope) => subscribe(t, protocol, hub, query, as(scope))));
      const live = await pair({});
      await hub.publish(failedRun);
      for (const [customer, operator] of [live, await pair({ run: 'a' }), await pair({ after: 'start' })]) {
        assertFields(await operator.outcome('a'), { ...HOST, failureReason: 'internal-reason' });
        assertFields(await customer.outcome('a'), { failureJunction: 'Charge', failureException: 'Declined' });
        assert.doesNotMatch(JSON.stringify(customer.frames), /internal-/);
      }
    });
  }

  test('in queries', async (t) => {
    const hub = await guardedHub(t);
    await hub.publish(failedRun);
    const query = '{ run(externalId: "a") { input hostName executor failureReason attempts { failureReason } } }';
    for (const path of ['/v1/events', '/v1/runs', '/v1/runs/a', `/graphql?query=${query}`]) {
      assert.match((await hub.get(path, as('operate'))).text, /internal-reason/, path);
      const { status, text } = await hub.get(path, as('subscribe'));
      assert.equal(status, 200);
      assert.doesNotMatch(text, /internal-/, path);
    }
  });
});
