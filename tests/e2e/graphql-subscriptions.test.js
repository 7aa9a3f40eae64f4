import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { createClient } from 'graphql-ws';
import WebSocket from 'ws';
import { assertFields } from '../support/assertions.js';
import { event, step, uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { defer } from '../support/scope.js';
import { openSocket } from '../support/socket.js';
import { until } from '../support/until.js';

const hub = await startHub({ after });

const subscriptionsAre = (count) =>
  until(`${count} subscriptions`, async () => (await hub.metric('subscriptions')) === count);

describe("Trax's subscriptions, with the stock client", () => {
  /** Returns, for each request, a function that waits for so many results. */
  async function watch(t, ...requests) {
    await subscriptionsAre(0);
    const client = createClient({ url: `${hub.wsUrl}/trax/graphql`, webSocketImpl: WebSocket, retryAttempts: 0 });
    defer(t, () => client.dispose());
    const watchers = requests.map((request) => {
      const results = [];
      client.subscribe(typeof request === 'string' ? { query: `subscription { ${request} }` } : request, {
        next: ({ data, errors }) => results.push(errors ?? Object.values(data)[0]),
        error: (error) => results.push(error),
        complete() {},
      });
      return (count) =>
        until(
          () => `${count} of ${JSON.stringify(results)}`,
          () => results.length >= count && results,
        );
    });
    // These subscriptions have no `subscribed` notice.
    await subscriptionsAre(requests.length);
    return watchers;
  }

  test('each brings its own kind of event, and onTrainStateChanged all four', async (t) => {
    const kinds = ['Started', 'Completed', 'Failed', 'Cancelled'];
    const [changes, ...watchers] = await watch(
      t,
      'onTrainStateChanged { trainState sequence }',
      ...kinds.map((kind) => `onTrain${kind} { externalId }`),
    );
    await hub.publish(
      step('JunctionStarted', 'stepping', 0),
      kinds.map((kind) => event(kind, kind)),
    );
    assert.deepEqual(
      await changes(4),
      ['IN_PROGRESS', 'COMPLETED', 'FAILED', 'CANCELLED'].map((trainState, n) => ({ trainState, sequence: n + 1 })),
    );
    for (const [n, results] of watchers.entries()) assert.deepEqual(await results(1), [{ externalId: kinds[n] }]);
  });

  test("a result has Trax's fields, with the output parsed", async (t) => {
    const given = {
      metadataId: 2 ** 40,
      trainName: 'Shop.IImport',
      timestamp: '2026-03-01T09:30:00.125Z',
      failureJunction: 'Load',
      failureReason: 'disk full',
      hostName: 'box',
      hostEnvironment: 'Production',
      output: { rows: [1, 2] },
    };
    const [results] = await watch(t, `onTrainFailed { __typename ${Object.keys(given).join(' ')} }`);
    await hub.publish(event('Failed', uniqueName('run'), given));
    assert.deepEqual(await results(1), [{ __typename: 'TrainLifecycleEvent', ...given }]);
  });

  test('with an externalId, a late subscriber still learns the outcome', async (t) => {
    const id = uniqueName('run');
    await hub.publish(wholeRun(id, { output: 7 }), wholeRun(uniqueName('other')));
    const [results] = await watch(t, {
      query: 'subscription ($id: String) { onTrainCompleted(externalId: $id) { externalId output sequence } }',
      variables: { id },
    });
    assert.deepEqual(await results(1), [{ externalId: id, output: 7, sequence: 1 }]);
  });

  test('subscribers that share a selection each count their own sequence', async (t) => {
    const id = uniqueName('run');
    const [all, one] = await watch(
      t,
      'onTrainStarted { n: sequence }',
      `onTrainStarted(externalId: "${id}") { n: sequence }`,
    );
    await hub.publish(event('Started', uniqueName('other')), event('Started', id));
    assert.deepEqual(await all(2), [{ n: 1 }, { n: 2 }]);
    assert.deepEqual(await one(1), [{ n: 1 }]);
  });

  test('subscribers that differ in aliases, fragments or variables each get their own shape', async (t) => {
    const query = `subscription ($more: Boolean!) { onTrainStarted { ...Id trainName @include(if: $more) } }
      fragment Id on TrainLifecycleEvent { id: externalId }`;
    const [more, less, plain] = await watch(
      t,
      { query, variables: { more: true } },
      { query, variables: { more: false } },
      'started: onTrainStarted { id: trainName }',
    );
    const id = uniqueName('run');
    await hub.publish(event('Started', id));
    assert.deepEqual(await more(1), [{ id, trainName: 'Import' }]);
    assert.deepEqual(await less(1), [{ id }]);
    assert.deepEqual(await plain(1), [{ id: 'Import' }]);
  });

  test('onJunctionEvent brings the steps of one metadataId', async (t) => {
    const [results] = await watch(t, 'onJunctionEvent(metadataId: 77) { eventType junction { name position state } }');
    await hub.publish(
      step('JunctionStarted', uniqueName('other'), 5, { metadataId: 78 }),
      step('JunctionFailed', uniqueName('run'), 0, { metadataId: 77 }),
    );
    assert.deepEqual(await results(1), [
      { eventType: 'JUNCTION_FAILED', junction: { name: 'step 0', position: 0, state: 'FAILED' } },
    ]);
  });
});

describe('graphql-transport-ws', () => {
  const INIT = { type: 'connection_init' };
  const operation = (id, query = 'subscription { onTrainStarted { externalId } }') => ({
    type: 'subscribe',
    id,
    payload: { query },
  });
  const open = (t, { wsUrl } = hub) => openSocket(t, `${wsUrl}/graphql`, { protocols: ['graphql-transport-ws'] });

  async function acknowledged(t) {
    const client = await open(t);
    client.send(INIT);
    assert.equal((await client.next()).type, 'connection_ack');
    return client;
  }

  const faults = [
    [4400, 'text that is not JSON', [INIT, '{']],
    [4400, 'an unknown type of message', [INIT, { type: 'start', id: '1' }]],
    [4400, 'a subscribe without a payload', [INIT, { type: 'subscribe', id: '1' }]],
    [4401, 'a subscribe before connection_init', [operation('1')]],
    [4409, 'an id that is in use', [INIT, operation('1'), operation('1')]],
    [4429, 'a second connection_init', [INIT, INIT]],
    [1009, 'a frame over the limit', [INIT, operation('1', ' '.repeat(70_000))]],
  ];
  for (const [code, fault, messages] of faults) {
    test(`closes with ${code} on ${fault}`, async (t) => {
      const client = await open(t);
      messages.forEach(client.send);
      assert.equal((await client.closed()).code, code);
    });
  }

  test('closes with 4408 on no connection_init in time', async (t) => {
    const client = await open(t, await startHub(t, { 'limits.handshake': '300ms' }));
    assert.equal((await client.closed()).code, 4408);
  });

  test('refuses a client that offers no subprotocol', async (t) => {
    const refusal = await openSocket(t, `${hub.wsUrl}/graphql`).then(
      (client) => client.closed(),
      (error) => error,
    );
    assert.match(`${refusal.code ?? refusal.message}`, /^4406$|response: 4\d\d/);
  });

  test('answers a ping with a pong', async (t) => {
    const client = await acknowledged(t);
    client.send({ type: 'ping' });
    assert.equal((await client.next()).type, 'pong');
  });

  test('answers a query with `next` and `complete`', async (t) => {
    const client = await acknowledged(t);
    client.send(operation('q', '{ run(externalId: "none") { externalId } }'));
    assert.deepEqual(await client.next(), { type: 'next', id: 'q', payload: { data: { run: null } } });
    assert.deepEqual(await client.next(), { type: 'complete', id: 'q' });
  });

  test('answers an invalid operation with `error`, and frees its id', async (t) => {
    const client = await acknowledged(t);
    for (const [query, cause] of [
      ['subscription { onTrainStarted { colour } }', /colour/],
      ['subscription {', /./],
    ]) {
      client.send(operation('1', query));
      const answer = await client.next();
      assertFields(answer, { type: 'error', id: '1' });
      assert.match(answer.payload[0].message, cause);
    }
  });

  test('`complete` ends one subscription and leaves the others', async (t) => {
    const client = await acknowledged(t);
    await subscriptionsAre(0);
    [operation('a'), operation('b')].forEach(client.send);
    await subscriptionsAre(2);
    client.send({ type: 'complete', id: 'a' });
    await subscriptionsAre(1);
    await hub.publish(event('Started', uniqueName('run')), event('Started', uniqueName('run')));
    const isResult = ({ type }) => type === 'next';
    assert.deepEqual([(await client.next(isResult)).id, (await client.next(isResult)).id], ['b', 'b']);
  });

  test('refuses the subscription that is one too many, by itself', async (t) => {
    const client = await acknowledged(t);
    for (let id = 0; id <= 100; id++) client.send(operation(`${id}`));
    const answer = await client.next();
    assertFields(answer, { type: 'error', id: '100' });
    assert.match(answer.payload[0].message, /limits\.subscriptions/);
    await subscriptionsAre(100);
  });
});
