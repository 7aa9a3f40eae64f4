// One script gives one course, in whichever language its worker is written.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { typesOf, uniqueName } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { createRepository } from '../support/repository.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { LANGUAGES, startWorkerIn } from './languages.js';

const file = { after };
const hub = await startHub(file);
const repository = await createRepository(hub);
const RULES = { redact: ['password'], excludeOutput: ['Private'], unlisted: ['Payroll'] };
const TRACEPARENT = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';

const workers = {};
for (const language of LANGUAGES) {
  const manifests = [{ trainName: `In ${language}`, description: 'Nightly', schedule: '0 3 * * *', maxRetries: 2 }];
  workers[language] = await startWorkerIn(file, language, { hub: hub.url, leaseMs: 3000, manifests, ...RULES });
}

for (const [language, worker] of Object.entries(workers)) {
  describe(`the ${language} worker`, () => {
    function start(script) {
      const id = uniqueName('run');
      worker.start({ id, train: 'Import', ...script });
      return id;
    }

    /** What the record has, once it agrees with the worker on the outcome. */
    async function ending(id) {
      const run = await hub.runInState(id, (await worker.ended(id)).outcome);
      const events = await hub.recorded({ run: id });
      return { id, run, events, types: typesOf(events) };
    }
    const play = (script) => ending(start(script));

    test('reports a run once, with its steps, tags, input, output and log', async () => {
      const [tags, input, output] = [{ tenant: 'acme' }, { file: 'örders 🚂.csv' }, { rows: [312, null, 0.5] }];
      const steps = [{ junction: 'read', steps: [{ log: 'a "line"\nand another' }] }, { junction: 'write' }];
      const { id, run, events, types } = await play({ tags, input, output, steps });
      const step = ['JunctionStarted', 'JunctionCompleted'];
      assert.deepEqual(types, ['Started', ...step, ...step, 'Completed']);
      events.forEach((event, n) => assertFields(event, { seq: n + 1, attempt: 1, tags, input: undefined }));
      assertFields(run, { tags, input, output });
      assert.ok(run.hostName);
      const { junctions } = await hub.read(`/v1/runs/${id}/junctions`);
      assert.deepEqual(junctions.map(({ position, name }) => `${position} ${name}`), ['0 read', '1 write']);
      const { logs } = await hub.read(`/v1/runs/${id}/logs`);
      assert.deepEqual(logs.map(({ level, message }) => [level, message]), [['info', 'a "line"\nand another']]);
    });

    test('keeps the last of a flood of progress, in order', async () => {
      const steps = Array.from({ length: 2000 }, (_, done) => ({ progress: [done + 1, 2000] }));
      const { events } = await play({ steps });
      const counts = events.filter(({ progress }) => progress).map(({ progress }) => progress.done);
      assert.deepEqual(counts, counts.toSorted((a, b) => a - b));
      assert.equal(counts.at(-1), 2000);
      assert.ok(counts.length < 1000, `${counts.length} were sent`);
    });

    test('blames an error on the innermost step', async () => {
      const { run, types } = await play({ steps: [{ junction: 'outer', steps: [{ junction: 'load', steps: [{ fail: 'disk full' }] }] }] });
      assert.deepEqual(types.slice(3), ['JunctionFailed', 'JunctionFailed', 'Failed']);
      // In TypeScript, the stack follows.
      assert.deepEqual([run.failureJunction, run.failureReason.split('\n')[0]], ['load', 'disk full']);
    });

    test('fails a run on a panic', async () => {
      const { run, types } = await play({ steps: [{ panic: 'index out of range' }] });
      assert.deepEqual(types, ['Started', 'Failed']);
      assert.match(run.failureReason, /index out of range/);
    });

    test('retries until an attempt succeeds, or none is left', async () => {
      const course = async (failUntilAttempt) =>
        (await play({ retries: 1, steps: [{ failUntilAttempt }] })).events.map((it) => `${it.eventType} ${it.attempt}`);
      assert.deepEqual(await course(2), ['Started 1', 'Retrying 1', 'Started 2', 'Completed 2']);
      assert.deepEqual(await course(3), ['Started 1', 'Retrying 1', 'Started 2', 'Failed 2']);
    });

    test('starts a queued run as the same attempt', async () => {
      const { run, events, types } = await play({ queued: true, redeliverSeconds: 30, input: [1] });
      assert.deepEqual(types, ['Queued', 'Started', 'Completed']);
      assertFields(events[1], { attempt: 1, redeliverSeconds: 30, leaseSeconds: 3 });
      assertFields(run, { attempt: 1, input: [1] });
    });

    test('reports a wait and its end', async () => {
      const { events, types } = await play({ steps: [{ wait: { reason: 'approval', seconds: 60, millis: 20 } }] });
      assert.deepEqual(types, ['Started', 'Waiting', 'Resumed', 'Completed']);
      assertFields(events[1], { reason: 'approval', waitSeconds: 60 });
    });

    test("gives a child its parent's id, tags and trace", async () => {
      const child = { id: uniqueName('child'), tags: { size: 'small' } };
      const { id } = await play({ tags: { tenant: 'acme' }, traceparent: TRACEPARENT, steps: [{ child }] });
      const { run, events } = await ending(child.id);
      assertFields(run, { parentId: id, tags: { tenant: 'acme', size: 'small' } });
      assert.equal(events[0].traceparent, TRACEPARENT);
    });

    test('stops a run, its step and its child when the hub asks, and does not retry', async () => {
      const child = { id: uniqueName('child'), steps: [{ wait: true }] };
      const id = start({ retries: 3, steps: [{ junction: 'fan out', steps: [{ child }] }] });
      await hub.runInState(child.id, 'InProgress');
      assert.equal((await hub.post(`/v1/runs/${id}/cancel`)).status, 202);
      assert.deepEqual((await ending(id)).types, ['Started', 'JunctionStarted', 'JunctionCancelled', 'Cancelled']);
      assert.deepEqual((await ending(child.id)).types, ['Started', 'Cancelled']);
    });

    test('stops a run that is waiting', async () => {
      const id = start({ steps: [{ wait: { reason: 'approval', seconds: 60, millis: 60_000 } }] });
      await until('the wait', async () => (await hub.read(`/v1/runs/${id}`)).phase === 'Waiting');
      await hub.post(`/v1/runs/${id}/cancel`);
      assert.equal((await ending(id)).run.trainState, 'Cancelled');
    });

    test('attaches a file, and fails the run if the hub refuses it', async (t) => {
      const attach = { file: join(tempDir(t), 'report'), repo: repository.key, path: `${language}/a b;c=d.csv` };
      writeFileSync(attach.file, 'order,amount\n');
      const { id } = await play({ steps: [{ attach }] });
      assert.equal(await hub.read(`/v1/runs/${id}/files/${language}/a%20b%3Bc%3Dd.csv`), 'order,amount\n');
      const { run } = await play({ steps: [{ attach: { ...attach, repo: 'missing' } }] });
      assert.match(run.failureReason, /missing/);
    });

    test('redacts, excludes and truncates outputs', async () => {
      const value = { users: [{ name: 'ada', password: 'hunter2' }] };
      const redacted = { users: [{ name: 'ada', password: { _redacted: true } }] };
      assertFields((await play({ input: value, output: value })).run, { input: redacted, output: redacted });
      assert.equal((await play({ train: 'Private', output: value })).run.output, undefined);
      assert.deepEqual((await play({ output: 'x'.repeat(2 << 20) })).run.output, { _truncated: true, _maxBytes: 1 << 20 });
    });

    test('keeps an unlisted train off the feeds', async (t) => {
      const subscriber = await subscribe(t, 'websocket', hub);
      const { id, run, events } = await play({ train: 'Payroll' });
      await subscriber.outcome(start({}));
      assert.deepEqual([run.unlisted, events, subscriber.eventsOf(id)], [true, [], []]);
    });

    test('declares its trains', async () => {
      const find = async () => (await hub.read('/v1/manifests')).manifests.find((it) => it.trainName === `In ${language}`);
      assertFields(await until('the manifest', find), { description: 'Nightly', schedule: '0 3 * * *', maxRetries: 2 });
    });
  });
}
