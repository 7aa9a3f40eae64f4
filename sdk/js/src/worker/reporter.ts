import type { Backlog } from '../sender/message.js';
import { manifestMessage, type Manifest } from './manifest.js';
import { checkSeconds } from './options.js';
import { Outlet } from './outlet.js';
import { newMetadataId, perform, prepare } from './perform.js';
import { platform } from './platform.js';
import type { Job, Run, RunHandle, RunOptions, StartOptions, WaitOptions } from './run.js';
import { settingsFrom, type ReporterOptions } from './settings.js';
import { Subject, type Identity } from './subject.js';

const outlets = new WeakMap<Reporter, Outlet>();

/** Reports runs to one hub, in the background. A job never waits for the hub, and never fails because of it. */
export class Reporter {
  constructor(options: ReporterOptions = {}) {
    outlets.set(this, new Outlet(settingsFrom(options)));
  }

  /** Runs a job as a run. It gives what the job returns, and throws what the job throws. */
  run<Result>(train: string, job: Job<Result>): Promise<Result>;
  run<Result>(train: string, options: RunOptions, job: Job<Result>): Promise<Result>;
  run<Result>(train: string, ...rest: [Job<Result>] | [RunOptions, Job<Result>]): Promise<Result> {
    const [options, job] = rest.length === 1 ? [{}, rest[0]] : rest;
    return perform(outletOf(this), train, options, job);
  }

  /** Starts a run that the caller will end. */
  async start(train: string, { redeliverSeconds, ...identity }: StartOptions = {}): Promise<RunHandle> {
    const subject = new Subject(outletOf(this), train, identity);
    subject.metadataId = newMetadataId();
    const handle = prepare(outletOf(this), subject, redeliverSeconds);
    await handle.begin();
    return handle;
  }

  /** Reports that a queue has accepted a job, and gives its run's id. The next start is the same attempt. */
  async queued(train: string, { seconds, ...identity }: Identity & WaitOptions = {}): Promise<string> {
    checkSeconds('seconds', seconds);
    const outlet = outletOf(this);
    const subject = new Subject(outlet, train, identity);
    subject.seq = undefined;
    const message = subject.event('Queued', { waitSeconds: seconds });
    outlet.send({ message });
    await outlet.callHooks(message);
    return subject.id;
  }

  /** Sends a train's manifest, which replaces any other. */
  declare(manifest: Manifest): void {
    outletOf(this).send({ message: manifestMessage(manifest) });
  }

  /** Waits until all that has been reported is with the hub, or for `drainSeconds`. */
  flush(): Promise<Backlog> {
    const outlet = outletOf(this);
    return outlet.flush(outlet.settings.drainMs);
  }

  /** Flushes, and stops the sender. It does not wait for open runs. */
  shutdown(): Promise<Backlog> {
    return outletOf(this).shutdown();
  }
}

/** For this package's adapters. */
export function outletOf(reporter: Reporter): Outlet {
  const outlet = outlets.get(reporter);
  if (!outlet) throw new TypeError('This is not a Reporter.');
  return outlet;
}

let standard: Reporter | undefined;

export function defaultReporter(): Reporter {
  return (standard ??= new Reporter());
}

/** Sets up the reporter that `run` and the adapters use from now on, and gives it. */
export function configure(options: ReporterOptions = {}): Reporter {
  return (standard = new Reporter(options));
}

/** Runs a job as a run. It gives what the job returns, and throws what the job throws. */
export function run<Result>(train: string, job: Job<Result>): Promise<Result>;
export function run<Result>(train: string, options: RunOptions, job: Job<Result>): Promise<Result>;
export async function run<Result>(train: string, ...rest: [Job<Result>] | [RunOptions, Job<Result>]): Promise<Result> {
  return rest.length === 1 ? defaultReporter().run(train, rest[0]) : defaultReporter().run(train, ...rest);
}

/** In Node, the run whose job is calling. */
export function currentRun(): Run | undefined {
  return platform.currentRun();
}
