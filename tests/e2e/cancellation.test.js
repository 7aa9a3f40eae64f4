import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { event, typesOf, uniqueName, wholeRun } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { subscribe } from '../support/subscriber.js';
import { startWorker } from '../support/worker.js';

const file = { after };
const redis = await startRedis(file);
const database = `sqlite://${join(tempDir(file), 'record.sqlite')}`;
const settings = { 'bus.redis': redis.url, 'record.database': database };
const [hub, other] = [await startHub(file, settings), await startHub(file, settings)];

const cancelByGraphql = async (id) =>
  (await other.graphql('mutation ($id: String!) { cancelRun(externalId: $id) { success } }', { id })).data.cancelRun
    .success;

const WAYS = {
  REST: async (id) => assert.equal((await other.post(`/v1/runs/${id}/cancel`)).status, 202),
  GraphQL: async (id) => assert.equal(await cancelByGraphql(id), true),
};
const LINKS = {
  'Redis and a database': { redis: redis.url, database },
  'Redis alone': { redis: redis.url },
  "another hub's URL": { hub: hub.url },
};

async function waitingRun(worker, script) {
  const id = uniqueName('run');
  worker.start({ id, train: 'Import', steps: [{ junction: 'wait', steps: [{ wait: true }] }], ...script });
  await hub.runInState(id, 'InProgress');
  return id;
}

for (const [way, cancel] of Object.entries(WAYS)) {
  for (const [given, links] of Object.entries(LINKS)) {
    test(`${way} cancels one run of a worker that has ${given}, and it is not retried`, async (t) => {
      const subscriber = await subscribe(t, 'websocket', hub);
      const worker = await startWorker(t, { ...links, leaseMs: 4500 });
      const [id, spared] = [await waitingRun(worker, { retries: 3 }), await waitingRun(worker)];
      await cancel(id);
      assert.equal((await worker.ended(id)).outcome, 'Cancelled');
      await subscriber.outcome(id);
      assert.deepEqual(typesOf(subscriber.eventsOf(id)), [
        'Started',
        'JunctionStarted',
        'JunctionCancelled',
        'Cancelled',
      ]);
      worker.release(spared);
      assert.equal((await subscriber.outcome(spared)).eventType, 'Completed');
    });
  }
}

test('a request that the worker missed is repeated when its heartbeats come again', async (t) => {
  const link = await startProxy(t, redis.port);
  const worker = await startWorker(t, { redis: `redis://127.0.0.1:${link.port}`, leaseMs: 6000 });
  const id = await waitingRun(worker);
  link.cut();
  await WAYS.REST(id);
  link.restore();
  assert.equal((await worker.ended(id)).outcome, 'Cancelled');
});

test('a publisher over HTTP learns of the request in the answer to its next post', async () => {
  const id = uniqueName('run');
  assert.deepEqual((await hub.publish(event('Started', id))).cancel, []);
  await WAYS.REST(id);
  assert.deepEqual((await hub.publish({ eventType: 'Heartbeat', runs: [id] })).cancel, [id]);
  assert.equal((await hub.runInState(id, 'InProgress')).cancelRequested, true);
});

test('a run that has ended, or does not exist, cannot be cancelled', async () => {
  await hub.publish(wholeRun('done'));
  assertProblem(await hub.post('/v1/runs/done/cancel'), 409, /ended/);
  assertProblem(await hub.post('/v1/runs/unknown/cancel'), 404, /no such run/);
  assert.deepEqual([await cancelByGraphql('done'), await cancelByGraphql('unknown')], [false, false]);
});
