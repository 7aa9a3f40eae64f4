// Jobs that know nothing of Trackside. It also serves as a sandboxed processor.
import { readSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';

/** @type {Record<string, (job: import('bullmq').Job) => Promise<unknown>>} */
const JOBS = {
  /** Takes `ms`, and fails its first `failures` attempts. */
  async Work(job) {
    const { ms = 0, failures = 0 } = job.data;
    await job.updateProgress(50);
    await job.log('halfway');
    await pause(ms);
    if (job.attemptsMade < failures) throw new RangeError('not yet');
    return { start: job.attemptsStarted };
  },
  /** Never ends its first `hangs` starts. */
  async Hang(job) {
    await job.updateProgress(1);
    if (job.attemptsStarted <= job.data.hangs) await pause(3_600_000);
    return { start: job.attemptsStarted };
  },
  /** Holds the event loop at its first start, until standard input has a byte. */
  async Block(job) {
    if (job.attemptsStarted === 1) readSync(0, Buffer.alloc(1));
    return { start: job.attemptsStarted };
  },
  /** Its process is killed at its first attempt. */
  async Die(job) {
    if (job.attemptsMade === 0) process.kill(process.pid, 'SIGKILL');
  },
  async Spin(job) {
    await job.updateProgress(1);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  },
};

/** @param {import('bullmq').Job} job */
export default (job) => JOBS[job.name](job);
