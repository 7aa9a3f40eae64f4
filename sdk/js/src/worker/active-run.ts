import { TracksideError } from '../error.js';
import type { Progress, RunEventType } from '../events.js';
import type { Message } from '../sender/message.js';
import { upload, type FileSource } from './attachment.js';
import { CancelledError, failureOf } from './failure.js';
import { checkSeconds } from './options.js';
import type { OpenRun, Outlet } from './outlet.js';
import { newEpoch } from './producer.js';
import type { Job, LogLevel, RunHandle, RunOptions, RunStream, StreamOptions, WaitOptions } from './run.js';
import { Streams } from './streams.js';
import { now, type Subject } from './subject.js';
import { shortened, usableName } from './text.js';
import { Throttle } from './throttle.js';

export interface RunSetup {
  redeliverSeconds: number | undefined;
  /** The position of an attempt's first step. */
  firstPosition?: number;
  runChild<Result>(train: string, options: RunOptions, job: Job<Result>): Promise<Result>;
}

const LEVELS = ['trace', 'debug', 'info', 'warn', 'error'];
const PROGRESS_INTERVAL_MS = 20;
const FLUSH_BEFORE_UPLOAD_MS = 2000;

/** A run that this process is working on. It gives at most one outcome, and nothing but log lines after it. */
export class ActiveRun implements RunHandle, OpenRun {
  isCancelled = false;
  /** This attempt's, once it has opened one. */
  streams: Streams | undefined;
  readonly #outlet: Outlet;
  readonly #subject: Subject;
  readonly #setup: RunSetup;
  #cancellation: AbortController | undefined;
  #progress: Throttle<Progress> | undefined;
  #isOpen = false;
  #position = 0;
  #waits = 0;
  #epoch = 0;
  /** The innermost step that an error came out of. */
  #failedStep: { name: string; error: unknown } | undefined;

  constructor(outlet: Outlet, subject: Subject, setup: RunSetup) {
    checkSeconds('redeliverSeconds', setup.redeliverSeconds);
    this.#outlet = outlet;
    this.#subject = subject;
    this.#setup = setup;
  }

  get id(): string {
    return this.#subject.id;
  }

  get train(): string {
    return this.#subject.train;
  }

  get attempt(): number {
    return this.#subject.attempt;
  }

  get isOpen(): boolean {
    return this.#isOpen;
  }

  /** Made when it is first asked for: most jobs never do, and it is not cheap. */
  get signal(): AbortSignal {
    this.#cancellation ??= new AbortController();
    if (this.isCancelled) this.#cancellation.abort(new CancelledError());
    return this.#cancellation.signal;
  }

  requestCancellation(): void {
    this.isCancelled = true;
    this.#cancellation?.abort(new CancelledError());
  }

  /** Starts the attempt that the subject names. */
  begin(fields?: object): Promise<void> | undefined {
    const { redeliverSeconds, firstPosition = 0 } = this.#setup;
    const started = this.#subject.event('Started', { ...this.#lease(), redeliverSeconds, ...fields });
    [this.#position, this.#failedStep, this.streams] = [firstPosition, undefined, undefined];
    this.#epoch = newEpoch(this.attempt);
    if (this.#isOpen) this.#outlet.send({ message: started });
    else this.#outlet.hold(this, started);
    this.#isOpen = true;
    return this.#outlet.callHooks(started);
  }

  async step<Result>(given: string, work: () => Result | PromiseLike<Result>): Promise<Result> {
    if (this.isCancelled) throw new CancelledError();
    const [name, began] = [usableName(given), performance.now()];
    const junction = { name, position: this.#position++, kind: 'Junction', startedAt: now() };
    const end = (type: RunEventType, failureException?: string) => {
      const durationMs = Math.round((performance.now() - began) * 1000) / 1000;
      return this.#report(type, { junction: { ...junction, endedAt: now(), durationMs, failureException } });
    };
    await this.#report('JunctionStarted', { junction });
    try {
      const result = await work();
      await end('JunctionCompleted');
      return result;
    } catch (error) {
      if (!this.#failedStep || this.#failedStep.error !== error) this.#failedStep = { name, error };
      await (this.isCancelled ? end('JunctionCancelled') : end('JunctionFailed', failureOf(error).failureException));
      throw error;
    }
  }

  progress(done: number, total?: number, message?: string): void {
    if (!this.#isOpen || !Number.isFinite(done)) return;
    this.#progress ??= new Throttle(PROGRESS_INTERVAL_MS, (progress) => {
      this.#outlet.send({ message: this.#subject.event('Progress', { progress }) });
    });
    const text = message === undefined || message === null ? undefined : shortened(message);
    this.#progress.offer({ done, total: Number.isFinite(total) ? total : undefined, message: text });
  }

  log(level: LogLevel, message: string): void {
    const [known, text] = LEVELS.includes(level) ? [level, message] : ['info', message ?? level];
    this.#outlet.send({ message: this.#subject.logLine(known, shortened(text)) });
  }

  async wait<Result>(reason: string, until: PromiseLike<Result>, { seconds }: WaitOptions = {}): Promise<Result> {
    checkSeconds('seconds', seconds);
    const [{ signal }, over] = [this, new AbortController()];
    const settled = new Promise<Result>((resolve, reject) => {
      until.then(resolve, reject);
      if (signal.aborted) reject(new CancelledError());
      signal.addEventListener('abort', () => reject(new CancelledError()), { signal: over.signal });
    });
    // It may reject while the hooks run, before it is awaited.
    settled.catch(() => {});
    this.#waits++;
    try {
      await this.#report('Waiting', { reason: usableName(reason), waitSeconds: seconds });
      return await settled;
    } finally {
      over.abort();
      if (--this.#waits === 0 && !this.isCancelled) await this.resume();
    }
  }

  resume(): Promise<void> | undefined {
    return this.#report('Resumed', this.#lease());
  }

  async child<Result>(train: string, ...rest: [Job<Result>] | [RunOptions, Job<Result>]): Promise<Result> {
    const [own, job] = rest.length === 1 ? [{}, rest[0]] : rest;
    const { id: parentId, tags, traceparent } = this.#subject;
    const signal = own.signal ? AbortSignal.any([own.signal, this.signal]) : this.signal;
    return this.#setup.runChild(train, { traceparent, ...own, tags: { ...tags, ...own.tags }, parentId, signal }, job);
  }

  async attach(source: FileSource, repo: string, path: string): Promise<void> {
    // The hub should know the run before it is given the run's file.
    await this.#outlet.flush(FLUSH_BEFORE_UPLOAD_MS);
    await upload(this.#outlet.settings.sender, { run: this.id, source, repo, path, signal: this.signal });
  }

  stream(name: string, options?: StreamOptions): RunStream {
    if (!this.#isOpen) throw new TracksideError('closed', `The run ${this.id} has ended.`);
    this.streams ??= new Streams(this.#outlet, { id: this.id, epoch: this.#epoch, signal: this.signal });
    return this.streams.open(name, options);
  }

  async complete(output?: unknown): Promise<void> {
    try {
      if (this.streams && this.#isOpen) await this.streams.flush();
    } catch (error) {
      await this.fail(error);
      throw error;
    }
    if (this.#isOpen) await this.end(this.ending('Completed', undefined, output));
  }

  async fail(error: unknown): Promise<void> {
    if (this.streams) await this.streams.drain();
    if (this.#isOpen) await this.end(this.badEnding(error));
  }

  async cancel(): Promise<void> {
    if (this.streams) await this.streams.drain();
    if (this.#isOpen) await this.end(this.ending('Cancelled'));
  }

  async willRetry(error: unknown, { seconds }: WaitOptions = {}): Promise<void> {
    checkSeconds('seconds', seconds);
    if (this.streams) await this.streams.drain();
    if (this.#isOpen) await this.end(this.ending('Retrying', { ...this.#failure(error), waitSeconds: seconds }));
  }

  /** Reports a failed attempt, and keeps the lease for the next. */
  async failAttempt(error: unknown, waitSeconds: number): Promise<void> {
    if (this.streams) await this.streams.drain();
    await this.#report('Retrying', { ...this.#failure(error), ...this.#lease(), waitSeconds });
  }

  /** Makes the last message that this process has about the attempt, for `end`. */
  ending(type: RunEventType, fields?: object, output?: unknown): Message {
    this.#progress?.flush();
    return this.#subject.event(type, fields, output);
  }

  badEnding(error: unknown): Message {
    return this.isCancelled ? this.ending('Cancelled') : this.ending('Failed', this.#failure(error));
  }

  /** Stops renewing the lease. With no message, the hub will presume the run lost. */
  end(message?: Message): Promise<void> | undefined {
    if (!this.#isOpen) return undefined;
    this.#progress?.flush();
    this.streams?.abandon();
    this.#isOpen = false;
    this.#outlet.release(this, message);
    return message && this.#outlet.callHooks(message);
  }

  exiting(): void {
    // A job that its queue will deliver again has not failed.
    if (this.#setup.redeliverSeconds !== undefined) return;
    void this.end(this.badEnding({ name: 'ProcessExit', message: 'The program ended before the run did.' }));
  }

  #report(type: RunEventType, fields: object): Promise<void> | undefined {
    if (!this.#isOpen) return undefined;
    this.#progress?.flush();
    const message = this.#subject.event(type, fields);
    this.#outlet.send({ message });
    return this.#outlet.callHooks(message);
  }

  #lease(): { leaseSeconds: number } {
    return { leaseSeconds: this.#outlet.settings.sender.leaseSeconds };
  }

  #failure(error: unknown): object {
    const step = this.#failedStep;
    const isFromStep = step && (step.error === error || step.error === (error as Error | undefined)?.cause);
    return { failureJunction: isFromStep ? step.name : undefined, ...failureOf(error) };
  }
}
