// Who hears of alerts. operations/route-table.js has the statuses of their routes.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { typesOf } from '../support/events.js';
import { queryString, startHub } from '../support/hub.js';
import { delivered } from '../support/markers.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { ALERT_TYPES, manifest, PROMPT, raised, runEnding } from './alerts.js';

const hub = await startHub({ after }, { ...PROMPT, 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
const operator = mintToken({ scope: 'operate' });
const ofAcme = { tags: { tenant: 'acme' } };
const named = { type: [...ALERT_TYPES, 'Completed'] };
const isAlert = ({ eventType }) => ALERT_TYPES.includes(eventType);

test('an alert goes only to operators of its whole train who name its type', async (t) => {
  const callers = [
    [true, operator, named],
    [true, mintToken({ scope: 'operate', trains: ['Bill'] }), named],
    [false, operator, {}],
    [false, operator, { train: 'Bill' }],
    [false, mintToken({ scope: 'subscribe' }), named],
    [false, mintToken({ scope: 'admin', ...ofAcme }), named],
  ];
  const listeners = [];
  for (const [index, [hears, token, query]] of callers.entries()) {
    for (const protocol of query === named ? ['websocket', 'sse'] : PROTOCOLS) {
      for (const feed of [{}, { after: 'start' }]) {
        const subscriber = await subscribe(t, protocol, hub, { ...query, ...feed }, { token });
        listeners.push({ hears, subscriber, name: `caller ${index} on ${protocol} ${queryString(feed)}` });
      }
    }
  }
  await hub.publish(runEnding('Failed', 'Bill', ofAcme));
  await raised(hub, 'Bill', 'Failing');
  await delivered(
    hub,
    listeners.map(({ subscriber }) => subscriber),
    { trainName: 'Bill', ...ofAcme },
  );

  for (const { hears, subscriber, name } of listeners) {
    assert.equal(typesOf(subscriber.events).includes('AlertRaised'), hears, name);
  }
  for (const [index, [hears, token, query]] of callers.entries()) {
    const { body } = await hub.get(`/v1/events${queryString({ ...query, after: 'start' })}`, { token });
    assert.equal(body.events.some(isAlert), hears, `caller ${index}`);
  }
});

test("a token for one train neither sees nor silences another's", async () => {
  await hub.publish(manifest('Theirs', { schedule: '@daily' }), manifest('Mine', { schedule: '@daily' }));
  await hub.publish(runEnding('Failed', 'Theirs'), runEnding('Failed', 'Mine'));
  for (const train of ['Theirs', 'Mine']) await raised(hub, train, 'Failing');
  const token = mintToken({ scope: 'operate', trains: ['Mine'] });
  for (const path of ['/v1/alerts', '/v1/schedules', '/v1/events?after=start&type=AlertRaised']) {
    const { text } = await hub.get(path, { token });
    assert.match(text, /Mine/, path);
    assert.doesNotMatch(text, /Theirs/, path);
  }
  const mute = (train) => hub.request('PUT', `/v1/trains/${train}/mute`, { token, body: { until: '1h' } });
  assert.deepEqual([(await mute('Mine')).status, (await mute('Theirs')).status], [204, 403]);
  assert.equal((await hub.request('DELETE', '/v1/trains/Theirs/schedule', { token })).status, 403);
});

test('nobody can publish an alert', async () => {
  const alert = { id: 'made-up', kind: 'Failing', since: new Date().toISOString(), runs: [], tags: {} };
  for (const eventType of ALERT_TYPES) {
    assertProblem(await hub.post('/v1/events', { eventType, externalId: 'a', trainName: 'Bill', alert }), 400, /Alert/);
  }
});

test('erasing a run takes its id, tags and error out of its alerts', async () => {
  const personal = { id: 'AdaLovelace-1', tags: { who: 'AdaLovelace' }, failureReason: 'AdaLovelace has no funds' };
  await hub.publish(runEnding('Failed', 'Personal', personal));
  await raised(hub, 'Personal', 'Failing');
  assert.deepEqual((await hub.request('DELETE', '/v1/runs/AdaLovelace-1')).body, { deleted: 1 });
  await hub.publish(runEnding('Failed', 'Later'));
  await raised(hub, 'Later', 'Failing');
  const shown = [await hub.read('/v1/alerts'), await hub.recorded({ type: ALERT_TYPES })];
  assert.doesNotMatch(JSON.stringify(shown), /AdaLovelace/);
});
