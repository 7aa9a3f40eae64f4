// A worker for the tests, which uses the package as any program does. It speaks the protocol of
// tests/support/scripted_worker.rs, and reports only to a hub's URL.
import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';
import { setImmediate as turn, setTimeout as pause } from 'node:timers/promises';
import { Reporter } from '../../sdk/js/dist/node.js';

/** @typedef {import('../../sdk/js/dist/node.js').Run} Run */

/**
 * @typedef {object} Script
 * @property {string} [release]
 * @property {string} [id]
 * @property {string} [train]
 * @property {Record<string, string>} [tags]
 * @property {unknown} [input]
 * @property {number} [retries]
 * @property {string} [traceparent]
 * @property {number} [count]
 * @property {boolean} [queued]
 * @property {number} [redeliverSeconds]
 * @property {Step[]} [steps]
 * @property {unknown} [output]
 */

/**
 * @typedef {object} Step
 * @property {string} [junction]
 * @property {Step[]} [steps]
 * @property {[number, number | null]} [progress]
 * @property {number} [sleepMs]
 * @property {number} [blockMs] holds the event loop
 * @property {string} [log]
 * @property {string} [write] to the stream `answer`
 * @property {boolean} [closeStream]
 * @property {string} [fail]
 * @property {number} [failUntilAttempt]
 * @property {string} [panic]
 * @property {true | { reason: string, seconds?: number, millis?: number }} [wait]
 * @property {Script} [child]
 * @property {{ file: string, repo: string, path: string }} [attach]
 */

const { hub, leaseMs, queue, drainMs, ...settings } = JSON.parse(process.argv[2]);
const reporter = new Reporter({
  ...settings,
  url: hub,
  queueEvents: queue,
  leaseSeconds: leaseMs && leaseMs / 1000,
  drainSeconds: drainMs && drainMs / 1000,
});

/** @type {Map<string, { release: () => void, released: Promise<void> }>} */
const latches = new Map();

/** @param {string} id */
function latchOf(id) {
  let release = () => {};
  const latch = latches.get(id) ?? { released: new Promise((resolve) => (release = () => resolve(undefined))), release };
  latches.set(id, latch);
  return latch;
}

/** @param {object} report */
const print = (report) => console.log(JSON.stringify(report));

/** @param {Run} run */
async function waitForRelease({ id, signal }) {
  signal.throwIfAborted();
  await new Promise((resolve, reject) => {
    latchOf(id).released.then(resolve);
    signal.addEventListener('abort', () => reject(signal.reason));
  });
  latches.delete(id);
}

/**
 * @param {Run} run
 * @param {Step[]} [steps]
 */
async function take(run, steps = []) {
  for (const step of steps) {
    const { junction, progress, wait, attach } = step;
    if (junction !== undefined) await run.step(junction, () => take(run, step.steps));
    if (progress) run.progress(progress[0], progress[1] ?? undefined);
    if (step.log !== undefined) run.log('info', step.log);
    if (step.write !== undefined) await run.stream('answer').write(step.write);
    if (step.closeStream) await run.stream('answer').close();
    if (step.sleepMs) await pause(step.sleepMs);
    if (step.blockMs) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, step.blockMs);
    if (step.fail !== undefined) throw new Error(step.fail);
    if (run.attempt < (step.failUntilAttempt ?? 0)) throw new Error('not yet');
    if (step.panic !== undefined) throw Object.assign(new Error(step.panic), { name: 'Panic', permanent: true });
    if (wait === true) await waitForRelease(run);
    else if (wait) await run.wait(wait.reason, pause(wait.millis ?? 0, 0, { ref: false }), { seconds: wait.seconds });
    if (step.child) await perform(step.child, step.child.id, run);
    if (attach) await run.attach(attach.file, attach.repo, attach.path);
  }
}

/**
 * @param {Script} script
 * @param {string} [id]
 * @param {Run} [parent]
 */
async function perform(script, id = randomUUID(), parent = undefined) {
  const { train = 'Job', tags, input, traceparent, retries, redeliverSeconds } = script;
  const options = { id, tags, input, retries, retrySeconds: 0.01, redeliverSeconds, ...(traceparent && { traceparent }) };
  const began = performance.now();
  /** @param {string} outcome */
  const report = (outcome) => print({ ended: id, outcome, ms: performance.now() - began });
  /** @type {Run | undefined} */
  let current;
  /** @param {Run} run */
  const job = (run) => take((current = run), script.steps).then(() => script.output);
  try {
    if (script.queued) await reporter.queued(train, { id, tags, input, traceparent, parentId: parent?.id });
    await (parent ? parent.child(train, options, job) : reporter.run(train, options, job));
    report('Completed');
  } catch (error) {
    report((current ?? parent)?.signal.aborted ? 'Cancelled' : 'Failed');
    throw error;
  }
}

/** @param {Script} script */
async function play(script) {
  if (script.release !== undefined) return latchOf(script.release).release();
  for (let index = 0; index < (script.count ?? 1); index++) {
    const id = script.id !== undefined && script.count !== undefined ? `${script.id}-${index}` : script.id;
    await perform(script, id).catch(() => {});
    await turn();
  }
}

print({ ready: true });
const playing = new Set();
for await (const line of createInterface({ input: process.stdin })) {
  const played = play(JSON.parse(line)).then(() => void playing.delete(played));
  playing.add(played);
}
await Promise.all(playing);
print({ shutdown: { ...(await reporter.shutdown()), unrecorded: 0 } });
