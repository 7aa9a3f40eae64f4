import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { runsOf, typesOf, uniqueName } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { delivered, repaired } from '../support/markers.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const file = { after };
const redis = await startRedis(file);
const database = `sqlite://${join(tempDir(file), 'record.sqlite')}`;
const hub = await startHub(file, { 'bus.redis': redis.url, 'record.database': database });

const LINKS = {
  'Redis and a database': { redis: redis.url, database },
  'Redis alone': { redis: redis.url },
  "a hub's URL": { hub: hub.url },
};

for (const [given, links] of Object.entries(LINKS)) {
  describe(`a worker that is given ${given}`, () => {
    /** Runs a script, and returns what a live subscriber saw and what the record has. */
    async function observe(t, script, settings) {
      const id = uniqueName('run');
      const subscriber = await subscribe(t, 'websocket', hub);
      const worker = await startWorker(t, { ...links, ...settings });
      const { outcome } = await worker.run({ id, train: 'Import', ...script });
      await subscriber.outcome(id);
      return { id, subscriber, events: subscriber.eventsOf(id), run: await hub.runInState(id, outcome) };
    }

    test('has a run broadcast and recorded once, with its steps, tags, input and log', async (t) => {
      const [tags, input, output] = [{ tenant: 'acme' }, { file: 'orders.csv' }, { rows: 312 }];
      const steps = [{ junction: 'read', steps: [{ log: 'reading orders' }] }];
      const { id, subscriber, run } = await observe(t, { tags, input, output, steps });
      const [events] = await repaired(t, database, [subscriber]);
      const types = ['Started', 'JunctionStarted', 'JunctionCompleted', 'Completed'];
      assert.deepEqual(typesOf(events), types);
      events.forEach((event, n) => assertFields(event, { seq: n + 1, tags, input: undefined }));
      assert.deepEqual(typesOf(await hub.recorded({ run: id })), types);
      assertFields(run, { tags, input, output });
      assert.ok(run.hostName);
      const { logs } = await hub.read(`/v1/runs/${id}/logs`);
      assert.deepEqual(
        logs.map(({ message }) => message),
        ['reading orders'],
      );
    });

    test('fails a run on an error, and names the junction', async (t) => {
      const { events, run } = await observe(t, { steps: [{ junction: 'load', steps: [{ fail: 'disk full' }] }] });
      assert.deepEqual(typesOf(events), ['Started', 'JunctionStarted', 'JunctionFailed', 'Failed']);
      assertFields(run, { trainState: 'Failed', failureJunction: 'load', failureReason: 'disk full' });
    });

    test('fails a run on a panic', async (t) => {
      const { events, run } = await observe(t, { steps: [{ panic: 'index out of range' }] });
      assert.deepEqual(typesOf(events), ['Started', 'Failed']);
      assert.match(run.failureReason, /index out of range/);
    });

    test('reports a failed attempt that will be retried as `Retrying`, which is no outcome', async (t) => {
      const { events, run } = await observe(t, { retries: 2, steps: [{ failUntilAttempt: 2 }] });
      assert.deepEqual(
        events.map(({ eventType, attempt }) => `${eventType} ${attempt}`),
        ['Started 1', 'Retrying 1', 'Started 2', 'Completed 2'],
      );
      assert.deepEqual(
        run.attempts.map(({ ending }) => ending),
        ['Retrying', 'Completed'],
      );
    });

    test('links a child run to its parent', async (t) => {
      const child = uniqueName('child');
      const { id, subscriber } = await observe(t, { steps: [{ child: { id: child, train: 'Resize' } }] });
      assert.equal((await subscriber.outcome(child)).parentId, id);
      assert.deepEqual(runsOf((await hub.read('/v1/runs', { parent: id })).runs), [child]);
    });

    test('redacts fields, in the broadcast copy and in the record', async (t) => {
      const value = { users: [{ name: 'ada', password: 'hunter2' }] };
      const redacted = { users: [{ name: 'ada', password: { _redacted: true } }] };
      const { events, run } = await observe(t, { input: value, output: value }, { redact: ['password'] });
      assert.deepEqual([events.at(-1).output, run.output, run.input], [redacted, redacted, redacted]);
    });

    test("keeps an excluded train's output to itself", async (t) => {
      const { events, run } = await observe(t, { output: 'private' }, { excludeOutput: ['Import'] });
      assert.deepEqual([events.at(-1).output, run.output], [undefined, undefined]);
    });

    test('registers its manifests', async (t) => {
      const manifest = { trainName: uniqueName('Train'), description: 'Nightly', schedule: '0 3 * * *', maxRetries: 2 };
      await startWorker(t, { ...links, manifests: [manifest] });
      const find = async () =>
        (await hub.read('/v1/manifests')).manifests.find((m) => m.trainName === manifest.trainName);
      assertFields(await until('the manifest', find), manifest);
    });

    test('has a train that opts out recorded, and on neither feed', async (t) => {
      const id = uniqueName('run');
      const feeds = [await subscribe(t, 'websocket', hub), await subscribe(t, 'websocket', hub, { after: 'now' })];
      const worker = await startWorker(t, { ...links, unlisted: ['Payroll'] });
      await worker.run({ id, train: 'Payroll' });
      assert.equal((await hub.runInState(id, 'Completed')).unlisted, true);
      assert.deepEqual(await repaired(t, database, feeds), [[], []]);
    });
  });
}

test("a worker with a hub's URL runs while the hub is out of reach, and reports once it is back", async (t) => {
  const link = await startProxy(t, hub.port);
  const subscriber = await subscribe(t, 'websocket', hub);
  link.cut();
  const worker = await startWorker(t, { hub: link.url });
  await worker.run({ id: 'offline', train: 'Import', count: 20 });
  await until('a refused attempt', () => link.connections > 0);
  link.restore();
  await subscriber.outcome('offline-19');
  const [events] = await delivered(hub, [subscriber]);
  assert.equal(events.length, 40);
  assert.deepEqual(await worker.shutdown(), { unsent: 0, unrecorded: 0, shed: 0 });
});
