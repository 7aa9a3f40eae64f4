// What a job is given, and what a job framework holds.
import type { FileSource } from './attachment.js';
import type { Identity } from './subject.js';

export type LogLevel = 'trace' | 'debug' | 'info' | 'warn' | 'error';
export type Job<Result> = (run: Run) => Result | PromiseLike<Result>;

export interface StartOptions extends Identity {
  /** The queue gives a lost job to another worker within this time, so subscribers wait for that. */
  redeliverSeconds?: number;
}

export interface RunOptions extends StartOptions {
  /** How often to try again after an error: 0. An error with `permanent: true` is not retried. */
  retries?: number;
  /** The first pause between attempts: 1. It doubles, up to 64 times this. */
  retrySeconds?: number;
  /** Cancels the run, as the hub can. */
  signal?: AbortSignal;
}

export interface WaitOptions {
  /** Silence is expected for this long: by default a day. */
  seconds?: number;
}

export interface Run {
  readonly id: string;
  readonly train: string;
  readonly attempt: number;
  /** Aborts when the run is asked to stop. If the job then throws, the outcome is `Cancelled`. */
  readonly signal: AbortSignal;
  /** Reports a step's start and end. A run that has been asked to stop begins no step, and throws. */
  step<Result>(name: string, work: () => Result | PromiseLike<Result>): Promise<Result>;
  /** Never waits, so call it as often as you like. */
  progress(done: number, total?: number, message?: string): void;
  log(level: LogLevel, message: string): void;
  /** Shows the run as `Waiting` until `until` settles. A cancellation ends the wait, and throws. */
  wait<Result>(reason: string, until: PromiseLike<Result>, options?: WaitOptions): Promise<Result>;
  /** A run with this one as its parent, whose tags it inherits and with which it is cancelled. */
  child<Result>(train: string, job: Job<Result>): Promise<Result>;
  child<Result>(train: string, options: RunOptions, job: Job<Result>): Promise<Result>;
  /** Uploads a file and lists it with the run. This alone waits for the hub, and throws if it fails. */
  attach(source: FileSource, repo: string, path: string): Promise<void>;
}

/** An open run, where something else owns the loop. Only the first ending counts. */
export interface RunHandle extends Run {
  complete(output?: unknown): Promise<void>;
  /** The outcome is `Cancelled` if the run had been asked to stop. */
  fail(error: unknown): Promise<void>;
  cancel(): Promise<void>;
  /** The attempt failed, and the framework will start another with this id and a higher `attempt`. */
  willRetry(error: unknown, options?: WaitOptions): Promise<void>;
}
