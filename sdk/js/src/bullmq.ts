// Reports BullMQ's jobs as runs, with no change to their code. A run's id is QUEUE:JOB_ID.
import { instrumentWorker } from './bullmq/consumer.js';
import { declareAll, declareChanges } from './bullmq/declarer.js';
import { instrumentFlows, instrumentQueue } from './bullmq/producer.js';
import type { FlowProducer, Queue, QueuedJob, Worker } from './bullmq/shapes.js';
import './node.js';
import { manifestMessage, type Manifest } from './worker/manifest.js';
import { checkSeconds, refuseUnknown } from './worker/options.js';
import { defaultReporter, outletOf, type Reporter } from './worker/reporter.js';
import type { Tags } from './worker/text.js';

export type { QueuedJob };

export interface InstrumentOptions {
  /** A job's tags. Give the queue and its workers the same function. */
  tags?: (job: QueuedJob) => Tags | undefined;
  /** By default the one that `configure` set up, or one from the environment. */
  reporter?: Reporter;
  /** How long a lost job may take to reach another worker. By default from the worker's settings, and a minute. */
  redeliverSeconds?: number;
  /** How long a sandboxed job has to stop after its cancellation, before it is killed: 5. */
  killAfterSeconds?: number;
  /** `false` declares no schedules. A list adds to their manifests. Give the queue and its workers the same. */
  schedules?: boolean | readonly Manifest[];
}

const instrumented = new WeakSet<object>();

/** Instruments a `Queue`, a `Worker` or a `FlowProducer`, and returns it. A second call does nothing. */
export function instrument<Target extends object>(target: Target, options: InstrumentOptions = {}): Target {
  const { tags, reporter, redeliverSeconds, killAfterSeconds = 5, schedules = true, ...unknown } = options;
  refuseUnknown(unknown);
  checkSeconds('redeliverSeconds', redeliverSeconds);
  checkSeconds('killAfterSeconds', killAfterSeconds);
  if (tags !== undefined && typeof tags !== 'function') throw new TypeError('`tags` must be a function of the job.');
  const manifests = typeof schedules === 'boolean' ? [] : [...schedules];
  manifests.forEach(manifestMessage);
  if (instrumented.has(target)) return target;

  const context = { tags, outlet: () => outletOf(reporter ?? defaultReporter()) };
  // A mistake in the settings shows here, and not in a job.
  context.outlet();
  const has = (method: string) => typeof (target as Record<string, unknown> | undefined)?.[method] === 'function';
  if (has('callProcessJob')) instrumentWorker(target as Worker, context, { redeliverSeconds, killAfterSeconds });
  else if (has('getFlow')) instrumentFlows(target as FlowProducer, context);
  else if (has('addBulk')) instrumentQueue(target as Queue, context);
  else throw new TypeError('instrument() takes a Queue, a Worker or a FlowProducer of BullMQ.');
  if (schedules && has('callProcessJob')) declareAll(target as Worker, context, manifests);
  else if (schedules && !has('getFlow')) declareChanges(target as Queue, context, manifests);
  instrumented.add(target);
  return target;
}
