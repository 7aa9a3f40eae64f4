// Made from sdk/js/src by `npm run build`. Do not edit.
import { RunEvent } from './events.js';

/** What has not reached the hub. */
interface Backlog {
    /** Messages that still wait. */
    unsent: number;
    /** Messages that a full queue gave up, or that the hub refused. */
    shed: number;
}

/** An event as the worker sends it, after the output rules. */
type HookEvent = Omit<RunEvent, 'trainState'> & {
    input?: unknown;
};
type Listener = (event: HookEvent) => unknown;
/** A run awaits its hooks in order. One that throws is warned of, and harms nothing. */
interface Hook {
    onQueued?: Listener;
    onStarted?: Listener;
    /** At each step's start, and at its end. */
    onJunction?: Listener;
    onWaiting?: Listener;
    onResumed?: Listener;
    onRetrying?: Listener;
    onCompleted?: Listener;
    onFailed?: Listener;
    onCancelled?: Listener;
}

/** What is declared of a train. Operators see it, and alerts go by it. */
interface Manifest {
    trainName: string;
    description?: string;
    /** Cron, `@daily` or `@every 90s`. Join several with `;`. */
    schedule?: string;
    /** The schedule's zone, by its IANA name: UTC. */
    timeZone?: string;
    /** A run that has not started this long after its time is missed: 60. */
    startGraceSeconds?: number;
    /** A run that lasts longer is overdue. Nothing stops it. */
    timeoutSeconds?: number;
    maxRetries?: number;
    properties?: Record<string, unknown>;
}

interface ReporterOptions {
    /** The hub. In Node, by default `TRACKSIDE_HUB`, or else `http://127.0.0.1:7400`. */
    url?: string | URL;
    /** An API key or a token with the scope `publish`. In Node, by default `TRACKSIDE_TOKEN`. */
    token?: string;
    /** How long the worker may be silent before its runs are presumed lost: 15. */
    leaseSeconds?: number;
    /** How many events may wait to be sent: 8,192. */
    queueEvents?: number;
    /** And how many bytes: 16 MiB. */
    queueBytes?: number;
    /** How long `shutdown`, or the program's exit, goes on sending: 5. */
    drainSeconds?: number;
    /** How much a stream holds that the hub has yet to acknowledge: 1 MiB. */
    streamBytes?: number;
    /** How long a stream goes on trying a hub that is down: 60. */
    streamTimeoutSeconds?: number;
    /** Fields of inputs and outputs to hide, at any depth and in any case. */
    redact?: readonly string[];
    /** Trains whose inputs and outputs are left out. */
    excludeOutput?: readonly string[];
    /** A larger input or output is replaced by a note: 1 MiB. */
    maxOutputBytes?: number;
    /** Trains that are recorded, and kept off both feeds. */
    unlisted?: readonly string[];
    hooks?: readonly Hook[];
    manifests?: readonly Manifest[];
    executor?: string;
    hostEnvironment?: string;
    /** Told of trouble that no job will hear of. By default `console.warn`. */
    onWarning?: (text: string) => void;
}

/** A file's path, which needs Node, or its content. */
type FileSource = string | Blob | Uint8Array;

type Tags = Record<string, string | number | boolean | null | undefined>;

/** Which run is meant. */
interface Identity {
    /** Random by default. An id that has been used gives that run another attempt. */
    id?: string;
    tags?: Tags;
    /** Recorded, and not broadcast. */
    input?: unknown;
    parentId?: string;
    traceparent?: string;
    /** From 1, where a job framework counts the attempts. */
    attempt?: number;
}

type LogLevel = 'trace' | 'debug' | 'info' | 'warn' | 'error';
type Job<Result> = (run: Run) => Result | PromiseLike<Result>;
interface StartOptions extends Identity {
    /** The queue gives a lost job to another worker within this time, so subscribers wait for that. */
    redeliverSeconds?: number;
}
interface RunOptions extends StartOptions {
    /** How often to try again after an error: 0. An error with `permanent: true` is not retried. */
    retries?: number;
    /** The first pause between attempts: 1. It doubles, up to 64 times this. */
    retrySeconds?: number;
    /** Cancels the run, as the hub can. */
    signal?: AbortSignal;
}
interface WaitOptions {
    /** Silence is expected for this long: by default a day. */
    seconds?: number;
}
interface StreamOptions {
    /** `text/plain; charset=utf-8` by default. With `application/json`, each write is one value. */
    contentType?: string;
}
/** It loses nothing. If it cannot go on, its calls and its run fail with the code `stream_broken`. */
interface RunStream {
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
interface Run {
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
interface RunHandle extends Run {
    /** If a stream is broken, it fails the run and throws. */
    complete(output?: unknown): Promise<void>;
    /** The outcome is `Cancelled` if the run had been asked to stop. */
    fail(error: unknown): Promise<void>;
    cancel(): Promise<void>;
    /** The attempt failed, and the framework will start another with this id and a higher `attempt`. */
    willRetry(error: unknown, options?: WaitOptions): Promise<void>;
}

/** Reports runs to one hub, in the background. A job never waits for the hub, and never fails because of it. */
declare class Reporter {
    constructor(options?: ReporterOptions);
    /** Runs a job as a run. It gives what the job returns, and throws what the job throws. */
    run<Result>(train: string, job: Job<Result>): Promise<Result>;
    run<Result>(train: string, options: RunOptions, job: Job<Result>): Promise<Result>;
    /** Starts a run that the caller will end. */
    start(train: string, { redeliverSeconds, ...identity }?: StartOptions): Promise<RunHandle>;
    /** Reports that a queue has accepted a job, and gives its run's id. The next start is the same attempt. */
    queued(train: string, { seconds, ...identity }?: Identity & WaitOptions): Promise<string>;
    /** Sends a train's manifest, which replaces any other. */
    declare(manifest: Manifest): void;
    /** Waits until all that has been reported is with the hub, or for `drainSeconds`. */
    flush(): Promise<Backlog>;
    /** Flushes, and stops the sender. It does not wait for open runs. */
    shutdown(): Promise<Backlog>;
}
/** Sets up the reporter that `run` and the adapters use from now on, and gives it. */
declare function configure(options?: ReporterOptions): Reporter;
/** Runs a job as a run. It gives what the job returns, and throws what the job throws. */
declare function run<Result>(train: string, job: Job<Result>): Promise<Result>;
declare function run<Result>(train: string, options: RunOptions, job: Job<Result>): Promise<Result>;
/** In Node, the run whose job is calling. */
declare function currentRun(): Run | undefined;

export { Reporter, configure, currentRun, run };
export type { Backlog, FileSource, Hook, HookEvent, Identity, Job, LogLevel, Manifest, ReporterOptions, Run, RunHandle, RunOptions, RunStream, StartOptions, StreamOptions, Tags, WaitOptions };
