// What is JavaScript's own in the worker. tests/workers has what every language shares.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { CancelledError, Reporter, currentRun } from '../../sdk/js/dist/node.js';
import { typesOf } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { startGateway } from '../support/gateway.js';
import { startHub } from '../support/hub.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { until } from '../support/until.js';
import { startProgram, startReporter } from './programs.js';

const hub = await startHub({ after }, { 'runs.lease': '2s' });
const courseOf = async (run) => typesOf(await hub.recorded({ run }));

test('two lines report a run, and the program ends by itself with all of it sent', async (t) => {
  const source = `console.log(await run('Import', { id: 'plain', tags: { tenant: 'acme' } }, async (job) => {
    await job.step('Read', async () => job.progress(3, 10, 'orders'));
    return { rows: 312, loss: NaN };
  }));`;
  const { code, stdout, stderr } = await startProgram(t, hub, source).ended();
  assert.deepEqual([code, stdout, stderr], [0, '{ rows: 312, loss: NaN }\n', '']);
  assert.deepEqual(await courseOf('plain'), ['Started', 'JunctionStarted', 'Progress', 'JunctionCompleted', 'Completed']);
  const { tags, output } = await hub.read('/v1/runs/plain');
  assert.deepEqual([tags, output], [{ tenant: 'acme' }, { rows: 312, loss: 'NaN' }]);
});

test('the queue is drained however the program ends, and its exit status stays its own', async (t) => {
  const endings = {
    exit: [`await run('Job', { id: 'exit' }, () => 1); process.exit(3);`, 3, undefined],
    thrown: [`await run('Job', { id: 'thrown' }, () => { throw new RangeError('far'); });`, 1, 'RangeError'],
    inside: [`await run('Job', { id: 'inside' }, () => process.exit(4));`, 4, 'ProcessExit'],
  };
  for (const [id, [source, status, exception]] of Object.entries(endings)) {
    assert.equal((await startProgram(t, hub, source).ended()).code, status);
    const { trainState, failureException } = await hub.read(`/v1/runs/${id}`);
    assert.deepEqual([trainState, failureException], [exception ? 'Failed' : 'Completed', exception]);
  }
});

test('a hub that was never reached costs the exit no wait, and one that restarts gets the outcome', async (t) => {
  const gateway = await startGateway(t, hub.port);
  gateway.cut();
  const patient = 'configure({ drainSeconds: 3600 });';
  const { code, stderr } = await startProgram(t, gateway, `${patient} await run('Job', () => 1);`).ended();
  assert.equal(code, 0);
  assert.match(stderr, /cannot be reached.*ended with 2 events unsent/s);

  await gateway.restore();
  const source = `${patient} process.on('exit', () => console.log('exiting'));
    await run('Job', { id: 'restart' }, () => new Promise((resolve) => process.stdin.on('end', resolve).resume()));`;
  const program = startProgram(t, gateway, source);
  await until('the start to be answered', () => gateway.mentioning('restart')[0]?.answerBytes);
  gateway.fault = () => ({ answer: { status: 502 } });
  program.process.stdin.end();
  await program.printed(/exiting/);
  await until('a second try', () => gateway.mentioning('Completed').length > 1);
  await gateway.restore();
  await program.ended();
  assert.deepEqual(await courseOf('restart'), ['Started', 'Completed']);
});

test('a job that blocks the event loop for longer than its lease is seen to run, and is not presumed lost', async (t) => {
  const source = `import { readSync } from 'node:fs';
    configure({ leaseSeconds: 2 });
    await run('Job', { id: 'blocked' }, (job) => (job.progress(1), readSync(0, Buffer.alloc(1))));`;
  const program = startProgram(t, hub, source);
  await until('its progress', async () => (await hub.read('/v1/runs/blocked')).progress);
  await hub.publish({ eventType: 'Started', externalId: 'silent', trainName: 'Job', leaseSeconds: 3 });
  await hub.runInState('silent', 'Failed');
  program.process.stdin.end('x');
  await program.ended();
  assert.deepEqual(await courseOf('blocked'), ['Started', 'Progress', 'Completed']);
});

test('a cancellation aborts the signal, reaches children, and keeps the program alive until it comes', async (t) => {
  const source = `import { once } from 'node:events';
    configure({ leaseSeconds: 2 });
    const wait = async (job) => (await once(job.signal, 'abort'), job.step('Never', () => {}));
    await run('Job', { id: 'stopped', retries: 3 }, (job) => job.child('Part', { id: 'part' }, wait))
      .catch((error) => console.log(error.name));`;
  const program = startProgram(t, hub, source);
  assert.equal((await hub.runInState('part', 'InProgress')).parentId, 'stopped');
  await hub.post('/v1/runs/stopped/cancel');
  assert.equal((await program.ended()).stdout, 'CancelledError\n');
  for (const id of ['stopped', 'part']) assert.deepEqual(await courseOf(id), ['Started', 'Cancelled']);
});

test("a caller's signal cancels a run, in the pause between attempts too", async (t) => {
  const stop = new AbortController();
  const { reporter } = startReporter(t, hub, { hooks: [{ onRetrying: () => stop.abort() }] });
  const options = { id: 'paused', retries: 1, retrySeconds: 3600, signal: stop.signal };
  await assert.rejects(reporter.run('Job', options, assert.fail), CancelledError);
  await reporter.flush();
  assert.deepEqual(await courseOf('paused'), ['Started', 'Retrying', 'Cancelled']);
});

test('hooks are awaited in order, see only what the rules keep, and cannot harm the run', async (t) => {
  const seen = [];
  const note = async ({ eventType, input, output }) => (await turn(), seen.push([eventType, input ?? output]));
  const hooks = [{ onStarted: () => assert.fail('broken') }, { onStarted: note, onJunction: note, onCompleted: note }];
  const { reporter, warnings } = startReporter(t, hub, { hooks, redact: ['Key'] });
  const result = await reporter.run('Job', { input: { key: 1 } }, (job) => job.step('A', () => ({ key: seen.length })));
  const hidden = { key: { _redacted: true } };
  assert.deepEqual(result, { key: 2 });
  assert.deepEqual(seen, [['Started', hidden], ['JunctionStarted', undefined], ['JunctionCompleted', undefined], ['Completed', hidden]]);
  assert.match(warnings.join(), /onStarted failed.*broken/);
});

test('each of several jobs at once has its own current run, and a failure names its innermost step', async (t) => {
  const { reporter } = startReporter(t, hub);
  const ids = await Promise.all(['x', 'y'].map((id) => reporter.run('Job', { id }, () => turn().then(() => currentRun().id))));
  assert.deepEqual([ids, currentRun()], [['x', 'y'], undefined]);
  const error = new SyntaxError('odd');
  const job = (run) => run.step('Outer', () => run.step('Inner', () => Promise.reject(error)));
  await assert.rejects(reporter.run('Job', { id: 'nested' }, job), (thrown) => thrown === error);
  assert.equal((await hub.runInState('nested', 'Failed')).failureJunction, 'Inner');
});

test('a handle gives one outcome, and a queued job that is retried is one run', async (t) => {
  const { reporter } = startReporter(t, hub);
  const id = await reporter.queued('Job', { tags: { a: 'b' } });
  await (await reporter.start('Job', { id })).willRetry(new Error('later'), { seconds: 60 });
  const handle = await reporter.start('Job', { id, attempt: 2 });
  assert.equal(await handle.wait('approval', turn('yes')), 'yes');
  await Promise.all([handle.complete(1), handle.fail(new Error('late')), handle.cancel()]);
  await reporter.flush();
  const course = (await hub.recorded({ run: id })).map(({ eventType, attempt }) => `${eventType} ${attempt}`);
  assert.deepEqual(course, ['Queued 1', 'Started 1', 'Retrying 1', 'Started 2', 'Waiting 2', 'Resumed 2', 'Completed 2']);
});

test('a flood of progress and log lines is bounded, and costs neither the last progress nor the outcome', async (t) => {
  const gateway = await startGateway(t, hub.port);
  const { reporter, warnings } = startReporter(t, gateway, { queueEvents: 50 });
  await reporter.run('Job', { id: 'progress' }, (job) => {
    for (let done = 1; done <= 100_000; done++) job.progress(done);
  });
  assert.deepEqual(await reporter.flush(), { unsent: 0, shed: 0 });
  assert.equal((await hub.read('/v1/runs/progress')).progress.done, 100_000);

  gateway.cut();
  await reporter.run('Job', { id: 'flood' }, (job) => {
    for (let line = 0; line < 20_000; line++) job.log('info', 'x'.repeat(1000));
  });
  await until('the warning', () => warnings.some((text) => /queue is full/.test(text)));
  await gateway.restore();
  const { unsent, shed } = await reporter.flush();
  const { logs } = await hub.read('/v1/runs/flood/logs', { limit: 1000 });
  assert.deepEqual([unsent, shed + logs.length], [0, 20_000]);
  assert.deepEqual(await courseOf('flood'), ['Started', 'Completed']);
});

test('the sender obeys Retry-After, takes no other 200 for a receipt, and sends heartbeats alone', async (t) => {
  const gateway = await startGateway(t, hub.port);
  const answers = [{ status: 503, headers: { 'retry-after': '1' } }, { status: 200, body: '<html>' }];
  gateway.fault = ({ body }) => body.includes('Started') && answers.length > 0 && { answer: answers.shift() };
  const { reporter } = startReporter(t, gateway, { leaseSeconds: 2 });
  await reporter.run('Job', { id: 'busy' }, () => hub.runInState('busy', 'InProgress'));
  const [first, second, third] = gateway.mentioning('Started');
  assert.ok(second.at - first.at >= 990 && third.status === 200);
  assert.deepEqual(JSON.parse(gateway.mentioning('Heartbeat')[0].body), { eventType: 'Heartbeat', runs: ['busy'], leaseSeconds: 2 });
});

test('an event that the hub refuses is lost alone, and no warning holds the token', async (t) => {
  const guarded = await startHub(t, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
  const token = mintToken({ scope: 'publish', trains: ['Allowed'] });
  const { reporter, warnings } = startReporter(t, guarded, { token });
  await Promise.all(['Allowed', 'Other', 'Allowed'].map((train) => reporter.run(train, () => 1)));
  assert.deepEqual(await reporter.flush(), { unsent: 0, shed: 2 });
  assert.deepEqual((await guarded.read('/v1/runs')).runs.map((run) => run.trainState), ['Completed', 'Completed']);
  assert.match(warnings.join(), /refused an event/);
  assert.ok(!warnings.join().includes(token));
});

test('a file is attached from a path or from bytes, through a passing fault', async (t) => {
  await hub.request('PUT', '/artifactory/api/repositories/files', { body: { rclass: 'local', packageType: 'generic' } });
  const [gateway, folder] = [await startGateway(t, hub.port), tempDir(t)];
  const faults = [{ answer: { status: 503 } }];
  gateway.fault = ({ method }) => method === 'PUT' && faults.shift();
  writeFileSync(join(folder, 'a'), 'hello');
  await startReporter(t, gateway).reporter.run('Job', { id: 'a;b=c,d' }, async (job) => {
    await job.attach(join(folder, 'a'), 'files', 'x/k=v;1.txt');
    await job.attach(new Uint8Array(3), 'files', 'zeros');
    await assert.rejects(job.attach(folder, 'files', 'f'), /is not a file/);
    await assert.rejects(job.attach(new Blob([]), 'files', '../f'), /".." cannot be/);
    await assert.rejects(job.attach(new Blob([]), 'none', 'f'), { code: 'not_found' });
  });
  const { artifacts } = await hub.read(`/v1/runs/${encodeURIComponent('a;b=c,d')}`);
  assert.deepEqual(artifacts.map(({ path, size }) => `${path} ${size}`).sort(), ['x/k=v;1.txt 5', 'zeros 3']);
});

test('a forked child and a worker thread report their own runs', async (t) => {
  const file = join(tempDir(t), 'part.mjs');
  writeFileSync(file, `import { run } from '${import.meta.resolve('../../sdk/js/dist/node.js')}';
    await run('Job', { id: process.argv[2] }, () => 1);`);
  const source = `import { fork } from 'node:child_process'; import { Worker } from 'node:worker_threads';
    await run('Job', () => {
      fork('${file}', ['forked'], { execArgv: [] });
      new Worker('${file}', { argv: ['threaded'], execArgv: [] });
    });`;
  await once(startProgram(t, hub, source).process, 'close');
  for (const id of ['forked', 'threaded']) assert.deepEqual(await courseOf(id), ['Started', 'Completed']);
});

test('a mistake in the options names its cause, and starts no job', async (t) => {
  const { reporter } = startReporter(t, hub);
  assert.throws(() => new Reporter({ url: 'localhost:7400' }), /must begin with http/);
  assert.throws(() => new Reporter({ redacted: ['key'] }), /Unknown option "redacted"/);
  assert.throws(() => new Reporter({ redact: 'key' }), /`redact` must be a list/);
  assert.throws(() => new Reporter({ leaseSeconds: 0 }), /`leaseSeconds`/);
  assert.throws(() => new Reporter({ token: 'a\nb' }), /`token`/);
  await assert.rejects(reporter.run('', assert.fail), /train's name/);
  await assert.rejects(reporter.run('Job', { id: 'x'.repeat(513) }, assert.fail), /run's id/);
  await assert.rejects(reporter.run('Job', { tag: {} }, assert.fail), /Unknown option "tag"/);
  await assert.rejects(reporter.run('Job', {}), /must be the job/);
});
