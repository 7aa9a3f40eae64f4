// What is particular to TypeScript in a run's streams. tests/workers has the rest.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { Trackside, currentRun } from '../../sdk/js/dist/node.js';
import { startHub } from '../support/hub.js';
import { freePort } from '../support/ports.js';
import { startRedis } from '../support/redis.js';
import { LIBRARIES, startQueue } from './bullmq-site.js';
import { startReporter } from './programs.js';

const [hub, redis] = [await startHub({ after }), await startRedis({ after })];
const client = new Trackside({ url: hub.url });
const offline = async (t, options) =>
  startReporter(t, { url: `http://127.0.0.1:${await freePort()}` }, { streamBytes: 8, drainSeconds: 0.1, ...options }).reporter;

async function all(chunks) {
  const read = [];
  for await (const chunk of chunks) read.push(chunk);
  return read;
}
const textOf = async (chunks) => (await all(chunks)).map(({ text }) => text).join('');

test('a reader who came first gets each byte as it is written', async (t) => {
  const [id, name] = ['a/../é', 'a/b c'];
  const chunks = client.readStream(id, name);
  const first = chunks.next();
  await startReporter(t, hub).reporter.run('Job', { id }, async (job) => {
    await job.stream(name).write(' 1\r\n\n');
    assert.equal((await first).value.text, ' 1\r\n\n');
    await job.stream(name).write(Uint8Array.of(0xc3));
    await job.stream(name).flush();
    await job.stream(name).write(Uint8Array.of(0xa9));
    await job.stream(name).close();
    assert.equal(await textOf(chunks), 'é');
    await assert.rejects(job.stream(name).write('more'), { code: 'closed' });
  });
});

test('values and bytes keep their order through a small buffer, though no write is awaited', async (t) => {
  const rows = Array.from({ length: 50 }, (_, n) => ({ n, password: 'x' }));
  const bytes = Uint8Array.from({ length: 700_000 }, (_, at) => at % 251);
  await startReporter(t, hub, { streamBytes: 500, redact: ['password'] }).reporter.run('Job', { id: 'typed', attempt: 5 }, (job) => {
    for (const row of [...rows, [1, 2], null]) void job.stream('rows', { contentType: 'application/json' }).write(row);
    void job.stream('raw', { contentType: 'application/octet-stream' }).write(bytes);
  });
  const redacted = rows.map(({ n }) => ({ n, password: { _redacted: true } }));
  assert.deepEqual((await all(client.readStream('typed', 'rows'))).flatMap(({ items }) => items), [...redacted, [1, 2], null]);
  assert.ok(Buffer.concat((await all(client.readStream('typed', 'raw'))).map((chunk) => chunk.bytes)).equals(bytes));
});

test('a job that throws leaves its stream broken, with all that it wrote', async (t) => {
  const job = (run) => run.stream('answer').write('half').then(() => Promise.reject(new Error('no')));
  await assert.rejects(startReporter(t, hub).reporter.run('Job', { id: 'thrown' }, job));
  const chunks = client.readStream('thrown', 'answer');
  assert.equal((await chunks.next()).value.text, 'half');
  await assert.rejects(chunks.next(), { code: 'stream_broken', ending: 'Failed' });
});

test('a reader starts over with a retry, and a late one has only the last attempt', async (t) => {
  const chunks = client.readStream('retried', 'answer');
  await startReporter(t, hub).reporter.run('Job', { id: 'retried', retries: 1, retrySeconds: 0 }, async (job) => {
    await job.stream('answer').write(`attempt ${job.attempt}`);
    if (job.attempt === 1) throw new Error((await chunks.next()).value.text);
  });
  const summary = async (chunks) => (await all(chunks)).map(({ text, startsOver }) => startsOver || text);
  assert.deepEqual(await summary(chunks), [true, 'attempt 2']);
  assert.deepEqual(await summary(client.readStream('retried', 'answer')), ['attempt 2']);
});

test('a reader is not kept by a stream that never came, and stops when it is told', async (t) => {
  const { reporter } = startReporter(t, hub);
  await reporter.run('Job', { id: 'silent' }, () => {});
  await assert.rejects(all(client.readStream('silent', 'answer')), { code: 'not_found' });
  await (await reporter.start('Job', { id: 'stopped' })).cancel();
  await assert.rejects(all(client.readStream('stopped', 'answer')), { ending: 'Cancelled' });

  await (await reporter.start('Job', { id: 'open' })).stream('answer').flush();
  await assert.rejects(all(client.readStream('open', 'answer', { signal: AbortSignal.timeout(100) })), { name: 'TimeoutError' });
  const own = new Trackside({ url: hub.url });
  setTimeout(() => own.close(), 100);
  await assert.rejects(all(own.readStream('open', 'answer')), { code: 'closed' });
});

test('a full buffer refuses or waits, and a cancellation ends the wait', async (t) => {
  const run = (await offline(t)).run('Job', { signal: AbortSignal.timeout(100) }, async (job) => {
    job.stream('answer').tryWrite('12345678');
    assert.throws(() => job.stream('answer').tryWrite('9'), { code: 'stream_full' });
    await job.stream('answer').write('9');
  });
  await assert.rejects(run, { name: 'CancelledError' });
});

test('a run whose bytes cannot be sent, or pile up unawaited, does not complete', async (t) => {
  const reporter = await offline(t, { streamTimeoutSeconds: 0.2 });
  await assert.rejects(reporter.run('Job', (job) => job.stream('answer').write('lost')), { code: 'stream_broken' });
  const flood = (job) => Array.from({ length: 100 }, () => void job.stream('answer').write('12345678'));
  await assert.rejects(reporter.run('Job', flood), /await each/);
});

test('a mistake is named', async (t) => {
  await startReporter(t, hub).reporter.run('Job', (job) => {
    assert.throws(() => job.stream('../other'), /stream's name/);
    assert.throws(() => job.stream('answer').write({ a: 1 }), /application\/json/);
    assert.throws(() => job.stream('answer', { contentType: 'text/csv' }), /is open as text\/plain/);
  });
});

for (const [title, library] of Object.entries(LIBRARIES)) {
  describe(title, () => {
    test("a job's stream goes on after a wait, and is whole before BullMQ completes the job", async (t) => {
      const { bullmq, queue, work, idOf } = await startQueue(t, { hub, redis, library });
      work(async (job, token) => {
        await currentRun().stream('answer').write(`turn ${job.attemptsStarted};`);
        if (job.attemptsStarted > 1) return;
        await job.moveToDelayed(Date.now(), token);
        throw new bullmq.DelayedError();
      });
      assert.equal(await textOf(client.readStream(idOf(await queue.add('Answer', {})), 'answer')), 'turn 1;turn 2;');
    });
  });
}
