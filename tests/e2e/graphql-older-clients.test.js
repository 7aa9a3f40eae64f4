import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { SubscriptionClient } from 'subscriptions-transport-ws';
import WebSocket from 'ws';
import { event, wholeRun } from '../support/events.js';
import { queryString, startHub } from '../support/hub.js';
import { defer } from '../support/scope.js';
import { subscribe } from '../support/subscriber.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { until } from '../support/until.js';

const token = mintToken({ scope: 'admin' });
const hub = await startHub({ after }, { 'auth.secret': SECRET, 'limits.ping': '200ms' }, { token });
const COMPLETIONS = 'subscription { onTrainCompleted { externalId } }';

/** This client sends its operations without waiting for `connection_ack`. */
function connect(t, authToken = token) {
  const client = new SubscriptionClient(`${hub.wsUrl}/graphql`, { connectionParams: { authToken } }, WebSocket);
  defer(t, () => client.close());
  const request = (query) => {
    const seen = { results: [] };
    const { unsubscribe } = client.request({ query }).subscribe({
      next: ({ data }) => seen.results.push(data),
      error: (error) => (seen.error = error),
      complete: () => (seen.isComplete = true),
    });
    return Object.assign(seen, { unsubscribe });
  };
  return { client, request };
}

const subscriptionsAre = (count) => until(`${count} subscriptions`, async () => (await hub.metric('subscriptions')) === count);

test('subscriptions-transport-ws subscribes beside a newer client, outlasts pings, and stops', async (t) => {
  const { client, request } = connect(t);
  const seen = request(COMPLETIONS);
  const newer = await subscribe(t, 'graphql', hub);
  await subscriptionsAre(2);
  let pings = 0;
  client.client.on('ping', () => (pings += 1));
  await until('a ping', () => pings > 0);
  await hub.publish(wholeRun('a'));
  await newer.outcome('a');
  await until('a result', () => seen.results.length > 0);
  assert.deepEqual(seen.results, [{ onTrainCompleted: { externalId: 'a' } }]);
  seen.unsubscribe();
  await subscriptionsAre(1);
});

test("it gets a query's result and a mistake's error", async (t) => {
  await hub.publish(event('Started', 'b'));
  const { request } = connect(t);
  const [mistake, query] = [request('subscription { nothing }'), request('{ run(externalId: "b") { trainName } }')];
  await until('both answers', () => mistake.error && query.isComplete);
  assert.match(mistake.error.message, /nothing/);
  assert.deepEqual(query.results, [{ run: { trainName: 'Import' } }]);
});

test('with a bad token it is closed, and gets nothing', async (t) => {
  const { client, request } = connect(t, 'wrong');
  const seen = request('{ runs { next } }');
  assert.equal(await new Promise((closed) => client.client.on('close', closed)), 4403);
  assert.deepEqual(seen.results, []);
});

test('an empty operationName is the same as none', async () => {
  const operation = { query: 'query Named { __typename }', operationName: '' };
  for (const answer of [await hub.post('/graphql', operation), await hub.get(`/graphql${queryString(operation)}`)]) {
    assert.deepEqual(answer.body, { data: { __typename: 'Query' } });
  }
});
