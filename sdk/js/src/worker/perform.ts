// A job as a run, from its start through its retries to its one outcome.
import { sleep } from '../pause.js';
import { ActiveRun } from './active-run.js';
import { CancelledError } from './failure.js';
import type { Outlet } from './outlet.js';
import { platform } from './platform.js';
import type { Job, RunOptions } from './run.js';
import { checkSeconds } from './options.js';
import { Subject } from './subject.js';

const MOST_DOUBLINGS = 6;

export const newMetadataId = (): number => Math.floor(Math.random() * (2 ** 53 - 1)) + 1;

export function prepare(
  outlet: Outlet,
  subject: Subject,
  redeliverSeconds?: number,
  firstPosition?: number,
): ActiveRun {
  const runChild = <Result>(train: string, options: RunOptions, job: Job<Result>) =>
    perform(outlet, train, options, job);
  return new ActiveRun(outlet, subject, { redeliverSeconds, firstPosition, runChild });
}

export async function perform<Result>(outlet: Outlet, train: string, options: RunOptions, job: Job<Result>) {
  const { retries = 0, retrySeconds = 1, redeliverSeconds, signal, ...identity } = options;
  if (typeof job !== 'function') throw new TypeError('The last argument must be the job, a function.');
  if (!(retries >= 0)) throw new TypeError('`retries` must be a number, 0 or more.');
  checkSeconds('retrySeconds', retrySeconds);
  const subject = new Subject(outlet, train, identity);
  const run = prepare(outlet, subject, redeliverSeconds);
  const cancel = () => run.requestCancellation();
  if (signal?.aborted) cancel();
  signal?.addEventListener('abort', cancel);

  const attempt = async (retried: number): Promise<{ result: Result } | undefined> => {
    try {
      if (run.isCancelled) throw new CancelledError();
      const result = await platform.within(run, () => job(run));
      if (run.streams) await run.streams.flush();
      return { result };
    } catch (error) {
      if (retried >= retries || run.isCancelled || (error as { permanent?: boolean } | undefined)?.permanent)
        throw error;
      const seconds = retrySeconds * 2 ** Math.min(retried, MOST_DOUBLINGS);
      await run.failAttempt(error, seconds);
      await sleep(seconds * 1000, run.signal);
      if (run.isCancelled) throw new CancelledError();
      return undefined;
    }
  };

  try {
    for (let retried = 0; ; retried++, subject.attempt++) {
      subject.metadataId = newMetadataId();
      const hooks = run.begin();
      if (hooks) await hooks;
      const success = await outlet.during(() => attempt(retried));
      if (!success) continue;
      await run.complete(success.result);
      return success.result;
    }
  } catch (error) {
    await run.fail(error);
    throw error;
  } finally {
    signal?.removeEventListener('abort', cancel);
  }
}
