import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { after, describe, test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { assertFields } from '../support/assertions.js';
import { runChild, startChild } from '../support/child.js';
import { typesOf, uniqueName } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { mentions, startGateway } from '../support/gateway.js';
import { startHub, trackside } from '../support/hub.js';
import { leaseLapsed } from '../support/markers.js';
import { freePort } from '../support/ports.js';
import { TRACKSIDE_BIN } from '../support/programs.js';
import { startProxy } from '../support/proxy.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';

const hub = await startHub({ after });
const env = { TRACKSIDE_HUB: hub.url };

const wrapping = (id, script, flags = []) => [
  'run',
  '--train',
  'Backup',
  '--id',
  id,
  ...flags,
  '--',
  'sh',
  '-c',
  script,
];

/** Starts a script, and waits until it says `ready`. */
async function startScript(t, script, flags) {
  const id = uniqueName('run');
  const wrapper = startChild(t, TRACKSIDE_BIN, wrapping(id, script, flags), { env });
  await wrapper.printed(/ready/);
  await hub.runInState(id, 'InProgress');
  return { id, wrapper };
}

function isAlive(pid) {
  const path = `/proc/${pid}/stat`;
  return existsSync(path) && !/\) Z /.test(readFileSync(path, 'utf8'));
}

test('input, output and errors pass through, and the lines go to the log', async () => {
  const script = 'cat; echo "oops in $TRACKSIDE_RUN_ID" >&2; printf "no newline"';
  const exit = await trackside(wrapping('through', script, ['--tag', 'url=a=b']), { env, input: 'naïve\n' });
  assertFields(exit, { code: 0, stdout: 'naïve\nno newline', stderr: 'oops in through\n' });
  assertFields(await hub.read('/v1/runs/through'), {
    trainName: 'Backup',
    trainState: 'Completed',
    tags: { url: 'a=b' },
  });
  const { logs } = await hub.read('/v1/runs/through/logs');
  assert.deepEqual(logs.map(({ level, message }) => `${level} ${message}`).sort(), [
    'info naïve',
    'info no newline',
    'warn oops in through',
  ]);
});

test('megabytes of binary output pass through byte for byte', async () => {
  const pipeline = 'head -c 3000000 "$0" | cksum; "$0" run --train Dump -- head -c 3000000 "$0" | cksum';
  const { stdout } = await runChild('sh', ['-c', pipeline, TRACKSIDE_BIN], { env });
  const [direct, wrapped] = stdout.split('\n');
  assert.equal(wrapped, direct);
});

test('output and errors that go to one place keep their order', async () => {
  const script = 'for n in 1 2 3; do echo out $n; echo err $n >&2; done';
  const { stdout } = await runChild('sh', ['-c', '"$0" "$@" 2>&1 | cat', TRACKSIDE_BIN, ...wrapping('one', script)], {
    env,
  });
  assert.equal(stdout, 'out 1\nerr 1\nout 2\nerr 2\nout 3\nerr 3\n');
});

test('under nohup, the command ignores SIGHUP too', async () => {
  const exit = await runChild('nohup', [TRACKSIDE_BIN, ...wrapping('nohup', 'kill -HUP $$; echo alive')], { env });
  assertFields(exit, { code: 0, stdout: 'alive\n' });
});

test('an id that was used before gives its run another attempt', async () => {
  for (const script of ['exit 1', 'true']) await trackside(wrapping('again', script), { env });
  assertFields(await hub.read('/v1/runs/again'), { trainState: 'Completed', attempt: 2 });
});

test('a reader that closes the pipe ends the command, as it would without the wrapper', async () => {
  const { stdout } = await runChild('sh', ['-c', '"$0" run --train Yes -- yes | head -n 1', TRACKSIDE_BIN], { env });
  assert.equal(stdout, 'y\n');
});

test('an exit status passes through, and fails the run', async () => {
  assert.equal((await trackside(wrapping('three', 'exit 3'), { env })).code, 3);
  const run = await hub.read('/v1/runs/three');
  assertFields(run, { trainState: 'Failed', failureException: 'ExitStatus' });
  assert.match(run.failureReason, /3/);
});

test('a command that cannot start exits as in a shell, and fails the run', async () => {
  for (const [command, code] of [
    ['no-such-command', 127],
    ['/dev/null', 126],
  ]) {
    const id = uniqueName('run');
    const exit = await trackside(['run', '--train', 'Backup', '--id', id, '--', command], { env });
    assert.equal(exit.code, code);
    assert.ok(exit.stderr.includes(command));
    assert.equal((await hub.read(`/v1/runs/${id}`)).failureException, 'NotStarted');
  }
});

test('a command that a signal ends is seen so by the shell and by the record', async () => {
  const { code, signal } = await trackside(wrapping('signalled', 'kill -TERM $$'), { env });
  assert.ok(signal === 'SIGTERM' || code === 143, `${code} ${signal}`);
  assert.equal((await hub.read('/v1/runs/signalled')).failureException, 'Signal');
});

for (const name of ['TERM', 'INT', 'HUP', 'USR1']) {
  test(`SIG${name} reaches the command, which decides the exit status`, async (t) => {
    const { wrapper } = await startScript(t, `trap 'exit 42' ${name}; echo ready; while :; do sleep 0.1; done`);
    assert.equal((await wrapper.stop(`SIG${name}`)).code, 42);
  });
}

test('steps, progress and a result are reported while the command runs', async (t) => {
  const subscriber = await subscribe(t, 'websocket', hub);
  const { id, wrapper } = await startScript(
    t,
    `report() { echo "$*" >> "$TRACKSIDE_REPORT"; }
     report step dump the tables; report progress 3/10 orders; echo ready; read -r _
     report step upload; report 'result {"bytes": 12}'`,
  );
  const { progress } = await subscriber.event({ externalId: id, eventType: 'Progress' });
  assert.deepEqual(progress, { done: 3, total: 10, message: 'orders' });
  wrapper.process.stdin.end('\n');
  assert.deepEqual((await subscriber.outcome(id)).output, { bytes: 12 });
  assert.deepEqual(
    subscriber
      .eventsOf(id)
      .filter(({ junction }) => junction)
      .map(({ junction }) => `${junction.name}: ${junction.state}`),
    ['dump the tables: InProgress', 'dump the tables: Completed', 'upload: InProgress', 'upload: Completed'],
  );
});

test('a failure names the step that it came in, and a garbled report harms nothing', async () => {
  const script = 'printf "progress lots\\nresult {\\nnonsense\\nstep upload\\n" >> "$TRACKSIDE_REPORT"; exit 1';
  assert.equal((await trackside(wrapping('garbled', script), { env })).code, 1);
  assertFields(await hub.read('/v1/runs/garbled'), { failureJunction: 'upload', failureException: 'ExitStatus' });
});

test('a daemon that the command leaves behind does not keep the run open', async () => {
  const exit = await runChild(
    'sh',
    ['-c', `"$0" "$@" >/dev/null 2>&1`, TRACKSIDE_BIN, ...wrapping('daemon', 'sleep 60 & echo $!')],
    { env },
  );
  assert.equal(exit.code, 0);
  assert.equal((await hub.read('/v1/runs/daemon')).trainState, 'Completed');
  const pid = Number((await hub.read('/v1/runs/daemon/logs')).logs[0].message);
  assert.ok(pid > 1 && isAlive(pid));
  process.kill(pid);
});

test('output through a `tee` that outlives the command reaches a slow reader whole', async () => {
  const script = 'exec > >(tee /dev/null); head -c 400000 /dev/zero';
  const reader = 'while n=$(dd bs=65536 count=1 status=none | wc -c); [ "$n" -gt 0 ]; do echo "$n"; sleep 0.3; done';
  const words = [TRACKSIDE_BIN, 'run', '--train', 'Backup', '--', 'bash', '-c', script];
  const { stdout } = await runChild('sh', ['-c', `"$0" "$@" | ${reader}`, ...words], { env });
  assert.equal(
    stdout.split('\n').reduce((sum, count) => sum + Number(count), 0),
    400_000,
  );
});

test('a daemon that never falls silent does not keep the run open', async (t) => {
  const pidFile = `${tempDir(t)}/pid`;
  const words = [TRACKSIDE_BIN, ...wrapping('chatter', `cat /dev/zero & echo $! > ${pidFile}`)];
  const { code } = await runChild('sh', ['-c', `"$0" "$@" >/dev/null 2>&1`, ...words], { env });
  process.kill(Number(readFileSync(pidFile, 'utf8')));
  assert.equal(code, 0);
});

test('a warning about the report file does not use up the one about the hub', async (t) => {
  const link = await startProxy(t, hub.port);
  const script = `echo 'progress 1/2' >> "$TRACKSIDE_REPORT"; read -r _; : > "$TRACKSIDE_REPORT"; read -r _`;
  const { id, wrapper } = await startScript(t, `echo ready; ${script}`, ['--hub', link.url]);
  await until('the report to be read', async () => typesOf(await hub.recorded({ run: id })).includes('Progress'));
  wrapper.process.stdin.write('\n');
  await wrapper.printed(/report file was overwritten/);
  link.cut();
  wrapper.process.stdin.write('\n');
  assert.match((await wrapper.ended()).stderr, /the command runs all the same|the hub has not answered/);
});

describe('over time', { concurrency: true }, () => {
  test('the lease is renewed while the command is quiet, and lapses when the wrapper is killed', async (t) => {
    const { id, wrapper } = await startScript(t, 'echo ready; read -r _', ['--lease', '3s']);
    await leaseLapsed(hub, 4);
    assert.deepEqual(typesOf(await hub.recorded({ run: id })), ['Started']);
    await wrapper.kill();
    assert.equal((await hub.runInState(id, 'Failed')).failureException, 'WorkerLost');
  });

  const STUBBORNNESS = { 'by SIGTERM': '', 'by SIGKILL, if it ignores SIGTERM': "trap '' TERM;" };
  for (const [how, trap] of Object.entries(STUBBORNNESS)) {
    test(`cancellation ends the whole process group ${how}`, async (t) => {
      const flags = ['--lease', '4s', '--kill-after', trap ? '500ms' : '1m'];
      const { id, wrapper } = await startScript(t, `${trap} sleep 100 & echo "$! ready"; wait`, flags);
      await hub.post(`/v1/runs/${id}/cancel`);
      assert.notEqual((await wrapper.ended()).code, 0);
      await hub.runInState(id, 'Cancelled');
      await until('the grandchild to end', () => !isAlive(parseInt(wrapper.stdout)));
    });
  }

  test('in a terminal, a piped command can prompt, and cancellation ends what it started', async (t) => {
    const id = uniqueName('run');
    const script = 'read word </dev/tty; sleep 100 & echo "$word $!."; wait';
    const words = [TRACKSIDE_BIN, ...wrapping(id, script, ['--lease', '3s'])].map((word) => `'${word}'`);
    // The shell stays, since its end would hang the terminal up and so end the rest.
    const command = `true | ${words.join(' ')}; read word`;
    const terminal = startChild(t, 'script', ['--quiet', '--command', command, '/dev/null'], {
      env: { ...env, SHELL: '/bin/sh' },
    });
    terminal.process.stdin.write('typed\n');
    await terminal.printed(/typed \d+\./);
    await hub.runInState(id, 'InProgress');
    await hub.post(`/v1/runs/${id}/cancel`);
    await until('the grandchild to end', () => !isAlive(parseInt(/typed (\d+)/.exec(terminal.stdout)[1])));
  });

  test('SIGTERM ends an upload that hangs, and the run with it', async (t) => {
    const [id, frozen, uploads] = [uniqueName('run'), await startGateway(t, hub.port), []];
    frozen.fault = (exchange) =>
      exchange.method === 'PUT' && uploads.push(exchange) > 0 && { wait: new Promise(() => {}) };
    const flags = ['--hub', frozen.url, '--attach', '/dev/null=builds/empty'];
    const wrapper = startChild(t, TRACKSIDE_BIN, wrapping(id, 'true', flags));
    await until('the upload', () => uploads.length > 0);
    await wrapper.stop();
    assert.equal((await hub.runInState(id, 'Failed')).failureException, 'NotAttached');
  });

  test('a log that the hub is too slow for gives way to the outcome, with a warning', async (t) => {
    const slow = await startGateway(t, hub.port);
    slow.fault = (exchange) => !mentions(exchange, 'Completed') && { wait: pause(300) };
    const { code, stderr } = await trackside(wrapping('chatty', 'seq 20000', ['--hub', slow.url]));
    assert.equal(code, 0);
    assert.match(stderr, /\d+ of the run's messages/);
    await hub.runInState('chatty', 'Completed');
  });

  test('with the hub down the command still runs, with one warning', async () => {
    const down = `http://127.0.0.1:${await freePort()}`;
    const exit = await trackside(wrapping('alone', 'echo done; exit 4', ['--hub', down]));
    assertFields(exit, { code: 4, stdout: 'done\n' });
    assert.equal(exit.stderr.trim().split('\n').length, 1, exit.stderr);
    assert.ok(exit.stderr.includes(down));
  });

  test('the command does not wait for a hub that hangs, and is reported when it answers', async (t) => {
    const link = await startProxy(t, hub.port);
    link.stall();
    const wrapper = startChild(t, TRACKSIDE_BIN, wrapping('patient', 'echo ready; read -r _', ['--hub', link.url]));
    await wrapper.printed(/ready/);
    assert.equal(link.bytesFromTarget, 0);
    link.restore();
    wrapper.process.stdin.end('\n');
    await wrapper.ended();
    assert.equal((await hub.read('/v1/runs/patient')).trainState, 'Completed');
  });
});
