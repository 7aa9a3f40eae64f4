import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { event, uniqueName, wholeRun } from '../support/events.js';
import { exchange } from '../support/exchange.js';
import { queryString, startHub } from '../support/hub.js';
import { Repository } from '../support/repository.js';
import { connect, PROTOCOLS, subscribe } from '../support/subscriber.js';
import { SECRET } from '../support/tokens.js';
import { until } from '../support/until.js';
import { CALLERS, FIELDS, MEMBER, PARAMETERS, PRIVATE, RUN, TABLE, TEXT } from './route-table.js';

const settings = { 'auth.secret': SECRET, 'federation.secret': CALLERS.member };
const hub = await startHub({ after }, settings, { token: CALLERS.admin });
const acme = await new Repository(hub, 'acme').create({
  rclass: 'federated',
  description: PRIVATE,
  members: [{ url: MEMBER }],
});
await acme.deploy(PRIVATE, PRIVATE);
await acme.deploy('attached', PRIVATE, { matrix: ';trackside.run=acme-1' });
await hub.publish(
  event('Started', 'acme-1', RUN),
  event('JunctionStarted', 'acme-1', { ...RUN, junction: { position: 1, name: PRIVATE } }),
  { eventType: 'Log', externalId: 'acme-1', level: 'info', message: PRIVATE },
  { eventType: 'Manifest', trainName: PRIVATE, manifest: { schedule: '@every 100d' } },
  event('Failed', 'acme-0', { ...RUN, trainName: `${PRIVATE}Too` }),
);
await hub.request('PUT', `/v1/runs/acme-1/streams/${PRIVATE}`, { headers: TEXT, body: PRIVATE });
await until('the alert', async () => (await hub.read('/v1/alerts')).alerts.length > 0);

test('the table lists every route of the hub, and no other', async () => {
  const { paths } = await hub.read('/v1/openapi.json');
  const served = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  assert.deepEqual([...new Set(TABLE.map(([route]) => route))].sort(), served.sort());
});

describe('each caller gets what the table says from', () => {
  for (const [route, statuses, { status = 200, query = {}, headers, body, parameters, prepare } = {}] of TABLE) {
    test(`${route}${queryString(query)}${status === 101 ? ', as a WebSocket' : ''}`, async () => {
      const [method, template] = route.split(' ');
      const path = template.replace(/{(\w+)}/g, (_, name) => parameters?.[name] ?? PARAMETERS[name]);
      const url = hub.url + path + queryString(query);
      const cells = statuses.replaceAll('ok', status).split(/ +/);
      const [actual, expected] = [{}, {}];
      for (const [caller, token] of Object.entries(CALLERS)) {
        await prepare?.(hub);
        const credential = token && { authorization: `Bearer ${token}` };
        const answer = await exchange(url, { method, body, headers: { ...headers, ...credential } });
        actual[caller] = `${answer.status}${answer.text.includes(PRIVATE) ? '*' : ''}`;
        expected[caller] = cells.shift();
      }
      assert.deepEqual(actual, expected);
    });
  }
});

describe('GraphQL', () => {
  test('the table lists every query and mutation', async () => {
    const { data } = await hub.graphql(
      '{ __schema { queryType { fields { name } } mutationType { fields { name } } } }',
    );
    const served = Object.values(data.__schema).flatMap(({ fields }) => fields.map(({ name }) => name));
    assert.deepEqual(Object.keys(FIELDS).sort(), served.sort());
  });

  for (const [field, [query, proof, allowed]] of Object.entries(FIELDS)) {
    test(`${field} works for ${allowed}, and for nobody else`, async () => {
      const served = [];
      for (const [caller, token = null] of Object.entries(CALLERS)) {
        if ((await hub.post('/graphql', { query }, { token })).text.includes(proof)) served.push(caller);
      }
      assert.equal(served.join(' '), allowed);
    });
  }
});

for (const protocol of PROTOCOLS) {
  describe(`a stock ${protocol} client`, () => {
    for (const [caller, status] of Object.entries({ none: 401, bad: 401, expired: 401, publish: 403 })) {
      test(`with the token "${caller}" is refused`, async (t) => {
        const subscriber = connect(t, protocol, hub, { after: 'start' }, { token: CALLERS[caller] ?? null });
        const ending = await subscriber.ended();
        assert.equal(ending.status ?? ending.code, protocol === 'graphql' ? 4403 : status);
        assert.deepEqual(subscriber.frames, []);
      });
    }

    test("gets acme's events with any other token but globex's", async (t) => {
      const callers = ['subscribe', 'operate', 'admin', 'acme', 'globex'];
      const subscribers = await Promise.all(
        callers.map((name) => subscribe(t, protocol, hub, {}, { token: CALLERS[name] })),
      );
      const [acmes, globexes] = [uniqueName('acme'), uniqueName('globex')];
      await hub.publish(wholeRun(acmes, RUN), wholeRun(globexes, { tags: { tenant: 'globex' } }));
      const globex = subscribers.pop();
      await Promise.all([globex.outcome(globexes), ...subscribers.map((subscriber) => subscriber.outcome(acmes))]);
      assert.deepEqual(globex.eventsOf(acmes), []);
    });
  });
}
