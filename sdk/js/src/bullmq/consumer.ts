// Workers: each job that one takes up is an attempt of its run, or the rest of one that waited.
import type { ActiveRun } from '../worker/active-run.js';
import { prepare } from '../worker/perform.js';
import { platform } from '../worker/platform.js';
import { followEndings, followReports } from './activation.js';
import { subjectOf, type Context } from './naming.js';
import { Outbox } from './outbox.js';
import { Sandboxes } from './sandboxes.js';
import { wrap, type Job, type Worker } from './shapes.js';

export interface ConsumerOptions {
  redeliverSeconds: number | undefined;
  killAfterSeconds: number;
}

/** For a worker to be free, or to have been started again. */
const REDELIVERY_SLACK_SECONDS = 60;
/** A job that goes on after a wait cannot know how many steps it took before. */
const POSITIONS_IN_A_TURN = 10_000;
const MOST_TURNS = 200_000;

export function instrumentWorker(worker: Worker, context: Context, options: ConsumerOptions): void {
  const { lockDuration = 30_000, stalledInterval = 30_000 } = worker.opts;
  // BullMQ marks a job at one check, and takes it back at the next if its lock has lapsed.
  const { redeliverSeconds = (lockDuration + 2 * stalledInterval) / 1000 + REDELIVERY_SLACK_SECONDS } = options;
  const outbox = new Outbox(worker, context);
  const turns = new WeakMap<Job, { run: ActiveRun; hooks: Promise<unknown> }>();
  const sandboxes = worker.childPool && new Sandboxes(worker.childPool, options.killAfterSeconds);

  wrap(worker, 'processJob', (processJob) => async (job, ...rest) => {
    const subject = subjectOf(context, job);
    if (!subject) return processJob(job, ...rest);
    const waits = Math.min(Math.max(job.attemptsStarted - subject.attempt, 0) || 0, MOST_TURNS);
    const run = prepare(context.outlet(), subject, redeliverSeconds, waits * POSITIONS_IN_A_TURN);
    followReports(job, run, !sandboxes);
    followEndings(job, run, outbox);
    // After a wait this start is a repeat, which the hub knows by its id.
    const hooks = [run.begin({ eventId: `${subject.metadataId}-started` }), waits > 0 ? run.resume() : undefined];
    turns.set(job, { run, hooks: Promise.all(hooks.filter((called) => called !== undefined)) });
    try {
      return await processJob(job, ...rest);
    } finally {
      void run.end();
    }
  });

  wrap(worker, 'callProcessJob', (process) => async (job, token, own) => {
    const turn = turns.get(job);
    if (!turn) return process(job, token, own);
    const { run, hooks } = turn;
    try {
      // Not before now, when BullMQ has begun to renew the job's lock.
      await hooks;
      const signal = own ? AbortSignal.any([own, run.signal]) : run.signal;
      const result = await platform.within(run, () => process(job, token, signal));
      // Before BullMQ stores a success, so that a broken stream fails the job too.
      if (run.streams && run.isOpen) await run.streams.flush();
      return result;
    } catch (error) {
      if (run.streams) await run.streams.drain();
      // BullMQ retries no error of this name.
      const final = Object.assign(new Error('The job was cancelled.', { cause: error }), {
        name: 'UnrecoverableError',
      });
      throw run.isCancelled && run.isOpen ? final : error;
    } finally {
      sandboxes?.done(run);
    }
  });
}
