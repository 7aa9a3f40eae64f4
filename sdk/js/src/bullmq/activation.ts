// One turn of a job on a worker. An ending is reported only once BullMQ has accepted it, so a
// worker that has lost its lock says nothing, and the attempt that replaced it decides.
import type { Message } from '../sender/message.js';
import type { ActiveRun } from '../worker/active-run.js';
import { CancelledError } from '../worker/failure.js';
import type { Outbox } from './outbox.js';
import { progressOf } from './progress.js';
import { wrap, type Job } from './shapes.js';

const DAY_SECONDS = 86_400;

/** Reports what a job tells BullMQ of itself. With `stops`, those calls also stop a cancelled job. */
export function followReports(job: Job, run: ActiveRun, stops: boolean): void {
  const unlessCancelled = <Result>(call: Promise<Result>): Promise<Result> => {
    if (!stops || !run.isCancelled) return call;
    const stopped = call.then(() => Promise.reject(new CancelledError()));
    // A job that does not await the call must not bring its process down.
    stopped.catch(() => {});
    return stopped;
  };
  wrap(job, 'updateProgress', (updateProgress) => (value) => {
    const { done, total, message } = progressOf(value);
    run.progress(done, total, message);
    return unlessCancelled(updateProgress(value));
  });
  wrap(job, 'log', (log) => (line) => {
    run.log('info', line);
    return unlessCancelled(log(line));
  });
}

export function followEndings(job: Job, run: ActiveRun, outbox: Outbox): void {
  const finish = async (state: 'completed' | 'failed', outcome: Message, move: () => Promise<unknown>) => {
    const kept = outbox.keep(job, state, outcome);
    const next = await move().catch((error: unknown) => {
      kept.withdraw();
      throw error;
    });
    if (job.finishedOn && run.isOpen) await run.end(kept.message());
    else kept.withdraw();
    return next;
  };
  wrap(job, 'moveToCompleted', (move) => (output, ...rest) => {
    return finish('completed', run.ending('Completed', undefined, output), () => move(output, ...rest));
  });
  wrap(job, 'moveToFailed', (move) => async (error, ...rest) => {
    const next = await finish('failed', run.badEnding(error), () => move(error, ...rest));
    await run.willRetry(error, { seconds: (job.delay || 0) / 1000 + DAY_SECONDS });
    return next;
  });

  const wait = (reason: string, waitSeconds?: number) => run.end(run.ending('Waiting', { reason, waitSeconds }));
  // Streams are flushed first, since another worker may take the job up at once.
  wrap(job, 'moveToWaitingChildren', (move) => async (...rest) => {
    await run.streams?.flush();
    const hasMoved = await move(...rest);
    if (hasMoved) await wait('children');
    return hasMoved;
  });
  wrap(job, 'moveToDelayed', (move) => async (timestamp, ...rest) => {
    await run.streams?.flush();
    const result = await move(timestamp, ...rest);
    await wait('timer', Math.max(timestamp - Date.now() || 0, 0) / 1000 + DAY_SECONDS);
    return result;
  });
  wrap(job, 'moveToWait', (move) => async (...rest) => {
    await run.streams?.flush();
    const result = await move(...rest);
    await wait('queue');
    return result;
  });
}
