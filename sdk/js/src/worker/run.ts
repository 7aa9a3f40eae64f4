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

export interface StreamOptions {
  /** `text/plain; charset=utf-8` by default. With `application/json`, each write is one value. */
  contentType?: string;
}

/** It loses nothing. If it cannot go on, its calls and its run fail with the code `stream_broken`. */
export interface RunStream {
  readonly name: string;
  readonly contentType: string;
  /** A text or bytes, or in a JSON stream any value. It resolves at once, unless the buffer is full. */
  write(data: unknown): Promise<void>;
  /** Throws the code `stream_full` in place of waiting. None of the data is then written. */
  tryWrite(data: unknown): void;
  /** Resolves once the hub has all that was written. */
  flush(): Promise<void>;
  /** Flushes, and tells readers that the stream is whole. The run's completion does so too. */
  close(): Promise<void>;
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
  /** Uploads a file and lists it with the run. It waits for the hub, and throws if it fails. */
  attach(source: FileSource, repo: string, path: string): Promise<void>;
  /** The stream with this name, which readers follow as it is written. */
  stream(name: string, options?: StreamOptions): RunStream;
}

/** An open run, where something else owns the loop. Only the first ending counts. */
export interface RunHandle extends Run {
  /** If a stream is broken, it fails the run and throws. */
  complete(output?: unknown): Promise<void>;
  /** The outcome is `Cancelled` if the run had been asked to stop. */
  fail(error: unknown): Promise<void>;
  cancel(): Promise<void>;
  /** The attempt failed, and the framework will start another with this id and a higher `attempt`. */
  willRetry(error: unknown, options?: WaitOptions): Promise<void>;
}
