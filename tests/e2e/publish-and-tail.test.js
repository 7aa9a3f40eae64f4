import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { startChild } from '../support/child.js';
import { event, idsOf, runsOf, uniqueName, wholeRun } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { startHub, trackside } from '../support/hub.js';
import { freePort } from '../support/ports.js';
import { TRACKSIDE_BIN } from '../support/programs.js';
import { startProxy } from '../support/proxy.js';

const hub = await startHub({ after });
const env = { TRACKSIDE_HUB: hub.url };
const asLines = (events) => events.map((each) => `${JSON.stringify(each)}\n`).join('');

describe('publish', () => {
  test('sends standard input, or a file, and prints the count', async (t) => {
    const sent = wholeRun(uniqueName('run'));
    const path = join(tempDir(t), 'event.json');
    writeFileSync(path, JSON.stringify(sent[1], null, 2));
    assert.match((await trackside(['publish'], { env, input: asLines([sent[0]]) })).stdout, /\b1\b/);
    assert.equal((await trackside(['publish', '--hub', hub.url, path])).code, 0);
    assert.deepEqual(idsOf(await hub.recorded({ run: sent[0].externalId })), idsOf(sent));
  });

  test('sends a file that is larger than one request may be', async () => {
    const trainName = uniqueName('Train');
    const sent = Array.from({ length: 20 }, (_, n) =>
      event('Completed', `large-${n}`, { trainName, output: 'x'.repeat(900_000) }),
    );
    const { code, stderr } = await trackside(['publish'], { env, input: asLines(sent) });
    assert.equal(code, 0, stderr);
    assert.deepEqual(idsOf(await hub.recorded({ train: trainName, output: false })), idsOf(sent));
  });

  test('names the line and the field at fault, and sends nothing', async () => {
    const id = uniqueName('run');
    const input = asLines([...wholeRun(id), { eventType: 'Started', externalId: id }]);
    const { code, stderr } = await trackside(['publish'], { env, input });
    assert.equal(code, 1);
    assert.match(stderr, /line 3.*trainName/);
    assert.deepEqual(await hub.recorded({ run: id }), []);
  });

  test('names a file that is missing, and a hub that is down', async () => {
    const missing = await trackside(['publish', 'no-such-file.json'], { env });
    assert.equal(missing.code, 1);
    assert.match(missing.stderr, /no-such-file\.json/);
    const down = `http://127.0.0.1:${await freePort()}`;
    const unheard = await trackside(['publish', '--hub', down], { input: asLines(wholeRun('a')) });
    assert.equal(unheard.code, 1);
    assert.ok(unheard.stderr.includes(down), unheard.stderr);
  });
});

describe('tail', () => {
  async function startTail(t, ...flags) {
    const tail = startChild(t, TRACKSIDE_BIN, ['tail', ...flags], { env });
    await tail.printed(/subscribed/i);
    return tail;
  }

  test('--json prints the events that match as JSON Lines, and nothing else', async (t) => {
    const tail = await startTail(t, '--json', '--train', 'Export', '--tag', 'tenant=acme');
    const sent = wholeRun(uniqueName('run'), { trainName: 'Export', tags: { tenant: 'acme' } });
    await hub.publish(wholeRun(uniqueName('untagged'), { trainName: 'Export' }), sent);
    await tail.until('two lines', () => tail.jsonLines().length >= 2);
    assert.deepEqual(idsOf(tail.jsonLines()), idsOf(sent));
  });

  for (const [outcome, succeeds] of [
    ['Completed', true],
    ['Failed', false],
    ['Cancelled', false],
  ]) {
    test(`--run exits ${succeeds ? 'with 0' : 'with a failure'} at ${outcome}, early or late`, async (t) => {
      const id = uniqueName('run');
      const early = await startTail(t, '--run', id);
      await hub.publish(event('Started', id), event('Retrying', id), event('Started', id), event(outcome, id));
      for (const { code, stdout } of [await early.ended(), await trackside(['tail', '--run', id], { env })]) {
        assert.equal(code === 0, succeeds);
        assert.match(stdout, new RegExp(outcome, 'i'));
        assert.ok(!stdout.includes('\x1b'), 'a pipe gets no colours');
      }
    });
  }

  test('--after resumes, and a broken link loses and repeats nothing', async (t) => {
    const { cursor } = await hub.publish(wholeRun(uniqueName('before')));
    await hub.publish(event('Completed', 'first'));
    const link = await startProxy(t, hub.port);
    const tail = await startTail(t, '--json', '--after', cursor, '--hub', link.url);
    await tail.printed(/"first"/);
    link.cut();
    await hub.publish(event('Completed', 'second'));
    link.restore();
    await tail.printed(/"second".*\n/);
    assert.deepEqual(runsOf(tail.jsonLines()), ['first', 'second']);
  });

  test('--run does not take a lost connection for the end of the run', async (t) => {
    const restarting = await startHub(t);
    await restarting.publish(event('Started', 'a'));
    const tail = await startTail(t, '--run', 'a', '--hub', restarting.url);
    await restarting.stop();
    await restarting.start();
    assert.equal(tail.exit, undefined);
    await restarting.publish(event('Completed', 'a'));
    assert.equal((await tail.ended()).code, 0);
  });

  test('ends quietly when its pipe is closed', async (t) => {
    const tail = await startTail(t, '--json');
    const said = tail.stderr;
    tail.process.stdout.destroy();
    await hub.publish(wholeRun(uniqueName('run')));
    const { code, signal, stderr } = await tail.ended();
    assert.ok(code === 0 || signal === 'SIGPIPE', `${code} ${signal}`);
    assert.equal(stderr, said);
  });

  test('does not report success for a run whose outcome a closed pipe cut off', async (t) => {
    for (const [eventType, code] of [
      ['Started', 141],
      ['Failed', 1],
      ['Completed', 0],
    ]) {
      const id = uniqueName('run');
      const tail = await startTail(t, '--run', id);
      tail.process.stdout.destroy();
      await hub.publish(event(eventType, id));
      assert.equal((await tail.ended()).code, code);
    }
  });

  test("shows colours and a progress bar on a terminal, and none of a publisher's escape codes", async (t) => {
    const id = uniqueName('run');
    const command = `stty cols 100 rows 24; exec "${TRACKSIDE_BIN}" tail --run ${id}`;
    const terminal = startChild(t, 'script', ['--quiet', '--return', '--command', command, '/dev/null'], {
      env: { ...env, TERM: 'xterm', NO_COLOR: undefined, SHELL: '/bin/sh' },
    });
    const retitle = '\x1b]0;title\x07';
    await hub.publish(
      event('Started', id),
      event('Progress', id, { progress: { done: 3, total: 10, message: `rows${retitle}` } }),
    );
    await terminal.printed(/3\/10|30%/);
    await hub.publish(event('Failed', id, { failureReason: retitle }));
    const { stdout } = await terminal.ended();
    assert.ok(stdout.includes('\x1b[3'));
    assert.ok(!stdout.includes('\x1b]0;'));
  });
});
