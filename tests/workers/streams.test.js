// A run's stream under faults, from the Python and TypeScript libraries.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { describe, test } from 'node:test';
import { PYTHON, PYTHON_ENV } from '../python/python.js';
import { startChild } from '../support/child.js';
import { startHub } from '../support/hub.js';
import { defer } from '../support/scope.js';
import { until } from '../support/until.js';
import { startProgram } from '../typescript/programs.js';

const startPython = (t, { url }, source) =>
  startChild(t, PYTHON, ['-c', `import sys, trackside\n${source}`], { env: { ...PYTHON_ENV, TRACKSIDE_HUB: url } });

// A writer streams each line of its input, word by word. A reader prints the answer, or how it broke.
const LANGUAGES = {
  Python: {
    write: (t, hub) => startPython(t, hub, `
trackside.configure(stream_bytes=4096, standby=False)
with trackside.run("Answer", id="r", redeliver_seconds=60) as run:
    for line in sys.stdin:
        for word in line.split():
            run.stream("answer").write(word)`),
    read: (t, hub) => startPython(t, hub, `
text = ""
try:
    for chunk in trackside.Client().read_stream("r", "answer"):
        text = "" if chunk.starts_over else text + chunk.text
        print("read", file=sys.stderr)
except trackside.StreamBroken as broken:
    text = broken.ending
print(text, end="")`),
  },
  TypeScript: {
    write: (t, hub) => startProgram(t, hub, `
      import { createInterface } from 'node:readline';
      configure({ streamBytes: 4096 });
      await run('Answer', { id: 'r', redeliverSeconds: 60 }, async (job) => {
        for await (const line of createInterface(process.stdin)) {
          for (const word of line.split(' ')) await job.stream('answer').write(word);
        }
      });`),
    read: (t, hub) => startProgram(t, hub, `
      let text = '';
      try {
        for await (const chunk of new Trackside().readStream('r', 'answer')) {
          text = chunk.startsOver ? '' : text + chunk.text;
          console.error('read');
        }
      } catch (broken) {
        text = broken.ending ?? broken.stack;
      }
      process.stdout.write(text);`),
  },
};

const WORDS = Array.from({ length: 6000 }, (_, n) => `${n}é,`);
const say = (writer, words) => writer.process.stdin.write(`${words.join(' ')}\n`);
const hasBytes = (hub) => until('some bytes', async () => (await hub.get('/v1/runs/r/streams/answer')).status === 200 && (await hub.read('/v1/runs/r/streams/answer')));

async function finish(writer) {
  writer.process.stdin.end();
  const { code, stderr } = await writer.ended();
  assert.equal(code, 0, stderr);
}

/** A proxy that loses the hub's answer to every fourth append, after the hub has stored it. */
async function startLossyProxy(t, { port }) {
  const proxy = { url: '', appends: 0 };
  const server = createServer((incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    const isLost = method === 'POST' && path.includes('/streams/') && proxy.appends++ % 4 === 0;
    const onward = request({ host: '127.0.0.1', port, method, path, headers }, (answer) => {
      if (isLost) outgoing.destroy();
      else answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    });
    incoming.pipe(onward.on('error', () => outgoing.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => void server.close().closeAllConnections());
  return Object.assign(proxy, { url: `http://127.0.0.1:${server.address().port}` });
}

describe('a stream', { concurrency: true }, () => {
  for (const [language, { write, read }] of Object.entries(LANGUAGES)) {
    describe(`in ${language}`, { concurrency: false }, () => {
      test("has every byte once, in few requests, through lost answers and a hub's kill", async (t) => {
        const hub = await startHub(t);
        const proxy = await startLossyProxy(t, hub);
        const [writer, reader] = [write(t, proxy), read(t, hub)];
        say(writer, WORDS.slice(0, 3000));
        await reader.printed(/read/);
        await hub.kill();
        say(writer, WORDS.slice(3000));
        await hub.start();
        await finish(writer);
        assert.equal((await reader.ended()).stdout, WORDS.join(''));
        assert.ok(proxy.appends < WORDS.length / 20, `${proxy.appends} appends`);
        await hub.runInState('r', 'Completed');
      });

      test('starts over when its job is redelivered, and the worker that had it is shut out', async (t) => {
        const hub = await startHub(t);
        const [first, reader] = [write(t, hub), read(t, hub)];
        say(first, ['first']);
        await reader.printed(/read/);
        const second = write(t, hub);
        say(second, ['second']);
        await until('the second', async () => (await hasBytes(hub)).includes('second'));
        first.process.stdin.end('late\n');
        assert.match((await first.ended()).stderr, /stream answer cannot be written/);
        await finish(second);
        assert.equal((await reader.ended()).stdout, 'second');
      });

      test('fails its run when the hub will take no more', async (t) => {
        const hub = await startHub(t, { 'limits.stream': '8KiB' });
        const [writer, reader] = [write(t, hub), read(t, hub)];
        writer.process.stdin.end(`${WORDS.join(' ')}\n`);
        assert.match((await hub.runInState('r', 'Failed')).failureReason, /limits\.stream/);
        assert.equal((await reader.ended()).stdout, 'Failed');
      });
    });
  }
});
