// Made from sdk/js/src by `npm run build`. Do not edit.
import { Tags, Reporter, Manifest } from './index.js';

/** A BullMQ job, as a `tags` function needs it. */
interface QueuedJob<Data = any> {
    id?: string;
    name: string;
    queueName: string;
    data: Data;
}

interface InstrumentOptions {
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
/** Instruments a `Queue`, a `Worker` or a `FlowProducer`, and returns it. A second call does nothing. */
declare function instrument<Target extends object>(target: Target, options?: InstrumentOptions): Target;

export { instrument };
export type { InstrumentOptions, QueuedJob };
