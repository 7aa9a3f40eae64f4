// The protocol's stock clients and `trackside tail`, on a hub that needs tokens.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { DurableStream, IdempotentProducer, stream as read } from '@durable-streams/client';
import { outputOf, startChild } from '../support/child.js';
import { event } from '../support/events.js';
import { ROOT, tempDir } from '../support/folders.js';
import { startHub, trackside } from '../support/hub.js';
import { PYTHON, TRACKSIDE_BIN } from '../support/programs.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { until } from '../support/until.js';
import { newStream, Stream } from './streams.js';

const hub = await startHub({ after }, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
const token = mintToken({ scope: 'subscribe' });
const headers = { authorization: `Bearer ${token}` };
const [FIRST, REST] = ['Grüße,\n', ' two  spaces\n\n 🌍 end'];

describe('a stream is read', { concurrency: true }, () => {
  for (const live of ['long-poll', 'sse']) {
    test(`by @durable-streams/client with ${live}, until its run ends`, async () => {
      const stream = await newStream(hub);
      await stream.append(FIRST);
      const answer = await read({ url: stream.url, headers, live });
      let text = '';
      for await (const piece of answer.textStream()) {
        text += piece;
        if (text === FIRST) await stream.append(REST);
        else if (text === FIRST + REST) await hub.publish(event('Completed', stream.run));
      }
      assert.deepEqual([text, answer.streamClosed], [FIRST + REST, true]);
    });
  }

  test("as rows that the same package's producer wrote, and again from an offset", async () => {
    await hub.publish(event('Started', 'export'));
    const { url } = new Stream(hub, 'export', 'tables/orders');
    const writing = { authorization: `Bearer ${mintToken({ scope: 'publish', runs: ['export'] })}` };
    const handle = await DurableStream.create({ url, headers: writing, contentType: 'application/json' });
    const writer = new IdempotentProducer(handle, 'exporter', { maxBatchBytes: 200 });
    const rows = Array.from({ length: 100 }, (_, id) => ({ id }));
    for (const row of rows.slice(0, 60)) writer.append(JSON.stringify(row));
    await writer.flush();
    const first = await read({ url, headers, live: false });
    assert.deepEqual(await first.json(), rows.slice(0, 60));
    for (const row of rows.slice(60)) writer.append(JSON.stringify(row));
    await writer.close();
    assert.deepEqual(await (await read({ url, headers, live: false, offset: first.offset })).json(), rows.slice(60));
  });

  for (const mode of ['none', 'long-poll', 'sse']) {
    test(`by Python's durable-streams with the live mode ${mode}`, async (t) => {
      const stream = await newStream(hub);
      await stream.append(FIRST);
      if (mode === 'none') await stream.append(REST);
      const script = fileURLToPath(new URL('read_stream.py', import.meta.url));
      const python = startChild(t, PYTHON, [script, stream.url, token, mode, 'end'], { env: { PYTHONUTF8: '1' } });
      await python.printed(/Grüße/);
      if (mode !== 'none') await stream.append(REST);
      const { code, stdout, stderr } = await python.ended();
      assert.deepEqual([code, stdout], [0, FIRST + REST], stderr);
    });
  }

  test('by SSE with every character whole, wherever the appends cut it', async (t) => {
    const stream = await newStream(hub);
    const reader = await stream.follow(t);
    for (const byte of Buffer.from('a🌍ü.')) await stream.append(Uint8Array.of(byte));
    await stream.close();
    await reader.ended();
    assert.equal(reader.text, 'a🌍ü.');
  });
});

describe('trackside tail --stream', { concurrency: true }, () => {
  const flags = (stream) => [
    'tail',
    '--hub',
    stream.hub.url,
    '--token',
    token,
    '--run',
    stream.run,
    '--stream',
    stream.name,
  ];

  test('waits for the run and its stream, prints it as it comes, and exits with 0 if it is whole', async (t) => {
    const stream = new Stream(hub, 'later/1', 'parts/one');
    const tail = startChild(t, TRACKSIDE_BIN, flags(stream));
    await newStream(hub);
    await hub.publish(event('Started', stream.run));
    await stream.create('no line end');
    await tail.printed(/no line end/);
    await stream.append(REST);
    await hub.publish(event('Completed', stream.run));
    const { code, stdout } = await tail.ended();
    assert.deepEqual([code, stdout], [0, `no line end${REST}`]);
  });

  test('exits with 1 if it broke off, and says why', async () => {
    const stream = await newStream(hub, { leaseSeconds: 2 });
    await stream.append('half');
    const { code, stdout, stderr } = await trackside(flags(stream));
    assert.deepEqual([code, stdout], [1, 'half']);
    assert.match(stderr, /lost/i);
  });

  test('exits with 1 if the run ends without such a stream', async () => {
    await hub.publish(event('Completed', 'streamless'));
    const { code, stderr } = await trackside(flags(new Stream(hub, 'streamless')));
    assert.equal(code, 1);
    assert.match(stderr, /answer/);
  });

  test('prints any bytes as they are', async (t) => {
    const stream = await newStream(hub, { contentType: 'application/octet-stream' });
    const bytes = randomBytes(3 << 20);
    await stream.append(bytes);
    await stream.close();
    const file = join(tempDir(t), 'out');
    await outputOf('sh', ['-c', '"$@" > "$0"', file, TRACKSIDE_BIN, ...flags(stream)]);
    assert.ok(readFileSync(file).equals(bytes));
  });

  test('prints each byte once across kill -9 of the hub', async (t) => {
    const own = await startHub(t);
    const stream = await newStream(own);
    const tail = startChild(t, TRACKSIDE_BIN, flags(stream));
    await stream.append('one ');
    await tail.printed(/one/);
    await own.kill();
    await own.start();
    await stream.append('two');
    await stream.close();
    const { code, stdout } = await tail.ended();
    assert.deepEqual([code, stdout], [0, 'one two']);
  });

  test("prints the demo's answer, which a Rust worker writes", async (t) => {
    const demo = await startHub(t, {}, { command: 'demo', args: ['--folder', join(ROOT, 'schema')] });
    const run = await until('a run', async () => (await demo.read('/v1/runs', { train: 'AnswerQuestion' })).runs[0]);
    const stream = new Stream(demo, run.externalId);
    const { code, stdout } = await trackside(flags(stream));
    assert.match(stdout, /\w+ \w+ \w+/);
    assert.deepEqual([code, stdout], [0, (await stream.read()).text]);
  });
});
