// A run's stream under faults, written and read by each library.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { describe, test } from 'node:test';
import { PYTHON, PYTHON_ENV } from '../python/python.js';
import { startChild } from '../support/child.js';
import { startHub } from '../support/hub.js';
import { TRACKSIDE_BIN } from '../support/programs.js';
import { defer } from '../support/scope.js';
import { startProgram } from '../typescript/programs.js';
import { LANGUAGES, startWorkerIn } from './languages.js';

// Each prints what it reads and says when it starts over. It exits with 1 if the answer is broken.
const READERS = {
  Rust: (t, { url }) => startChild(t, TRACKSIDE_BIN, ['tail', '--hub', url, '--run', 'r', '--stream', 'answer']),
  Python: (t, { url }) => startChild(t, PYTHON, ['-uc', `
import sys, trackside
for chunk in trackside.Client().read_stream("r", "answer"):
    print("a later attempt" * chunk.starts_over, end="", file=sys.stderr)
    print(chunk.text, end="")`], { env: { ...PYTHON_ENV, TRACKSIDE_HUB: url } }),
  TypeScript: (t, hub) => startProgram(t, hub, `
    for await (const chunk of new Trackside().readStream('r', 'answer')) {
      if (chunk.startsOver) console.error('a later attempt');
      process.stdout.write(chunk.text);
    }`),
};

// Half of them are more than a stream's buffer holds.
const WORDS = Array.from({ length: 6000 }, (_, n) => `${n}é,`.padEnd(400, '.'));
const writes = (words) => words.map((write) => ({ write }));
const HOLD = { wait: true };

async function startWriter(t, language, { url }, steps) {
  const worker = await startWorkerIn(t, language, { hub: url });
  worker.start({ id: 'r', redeliverSeconds: 60, steps });
  return { release: () => worker.start({ release: 'r' }), outcome: async () => (await worker.ended('r')).outcome };
}

/** `meddle` says of each request how long to hold it, and whether to lose its answer. */
async function startHttpProxy(t, { port }, meddle) {
  const server = createServer((incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    const { delayMs = 0, isLost = false } = meddle(incoming);
    const pass = () => {
      const onward = request({ host: '127.0.0.1', port, method, path, headers }, (answer) => {
        if (isLost) outgoing.destroy();
        else answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
      });
      incoming.pipe(onward.on('error', () => outgoing.destroy()));
    };
    setTimeout(pass, delayMs);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}` };
}

/** A proxy by which a stream's requests overtake the events that were posted before them. */
const startProxyThatDelaysEvents = (t, hub) =>
  startHttpProxy(t, hub, ({ url }) => ({ delayMs: url === '/v1/events' ? 500 : 0 }));

/** A proxy that loses the hub's answer to every fourth append, after the hub has stored it. */
async function startLossyProxy(t, hub) {
  const proxy = { appends: 0 };
  const meddle = ({ method, url }) => ({ isLost: method === 'POST' && url.includes('/streams/') && proxy.appends++ % 4 === 0 });
  return Object.assign(proxy, await startHttpProxy(t, hub, meddle));
}

describe('a stream', { concurrency: true }, () => {
  for (const language of LANGUAGES) {
    const read = READERS[language];

    describe(`in ${language}`, { concurrency: false }, () => {
      test("has every byte once, in few requests, through lost answers and a hub's kill", async (t) => {
        const hub = await startHub(t);
        const [proxy, reader] = [await startLossyProxy(t, hub), read(t, hub)];
        const writer = await startWriter(t, language, proxy, writes(WORDS).toSpliced(WORDS.length / 2, 0, HOLD));
        await reader.printed(/é/);
        await hub.kill();
        writer.release();
        await hub.start();
        const { code, stdout, stderr } = await reader.ended();
        assert.deepEqual([await writer.outcome(), code], ['Completed', 0], stderr);
        assert.ok(stdout === WORDS.join(''), `${stdout.length} characters were read`);
        assert.ok(proxy.appends < WORDS.length / 20, `${proxy.appends} appends`);
        await hub.runInState('r', 'Completed');
      });

      test('starts over when its job is redelivered, and the worker that had it is shut out', async (t) => {
        const hub = await startHub(t);
        const reader = read(t, hub);
        const first = await startWriter(t, language, hub, [{ write: 'first ' }, HOLD, { write: 'late ', closeStream: true }]);
        await reader.printed(/first/);
        const second = await startWriter(t, language, hub, [{ write: 'second' }, HOLD]);
        await reader.printed(/second/);
        first.release();
        assert.equal(await first.outcome(), 'Failed');
        second.release();
        const { code, stdout, stderr } = await reader.ended();
        assert.deepEqual([code, stdout], [0, 'first second'], stderr);
        assert.match(stderr, /a later attempt/);
      });

      test('starts over though the hub is slow to hear of the redelivery', async (t) => {
        const hub = await startHub(t);
        const reader = read(t, hub);
        await startWriter(t, language, hub, [{ write: 'first ' }, HOLD]);
        await reader.printed(/first/);
        await startWriter(t, language, await startProxyThatDelaysEvents(t, hub), [{ write: 'second' }]);
        const { code, stderr } = await reader.ended();
        assert.equal(code, 0, stderr);
        assert.match(stderr, /a later attempt/);
      });

      test('is broken for its reader when its job fails, with all that was written', async (t) => {
        const hub = await startHub(t);
        await startWriter(t, language, hub, [{ write: 'half' }, { fail: 'no more' }]);
        const { code, stdout, stderr } = await read(t, hub).ended();
        assert.deepEqual([code, stdout], [1, 'half']);
        assert.match(stderr, /Failed/);
      });

      test('fails its run when the hub will take no more', async (t) => {
        const hub = await startHub(t, { 'limits.stream': '8KiB' });
        // The job has returned by the time that the hub refuses.
        await startWriter(t, language, hub, writes(WORDS.slice(0, 30)));
        const { code, stderr } = await read(t, hub).ended();
        assert.equal(code, 1, stderr);
        const run = await hub.read('/v1/runs/r');
        assert.equal(run.trainState, 'Failed');
        assert.match(run.failureReason, /limits\.stream/);
      });
    });
  }
});
