// A job's run, named in the same way by every process that sees the job.
import { createHash } from 'node:crypto';
import type { Outlet } from '../worker/outlet.js';
import { Subject, type Identity } from '../worker/subject.js';
import { checkedTags, textOf, usableName, type Tags } from '../worker/text.js';
import type { Job, QueuedJob } from './shapes.js';

export interface Context {
  /** Asked for each job, so that `configure` may come after `instrument`. */
  outlet(): Outlet;
  tags?: ((job: QueuedJob) => Tags | undefined) | undefined;
}

export type Counted = Pick<Job, 'name' | 'timestamp' | 'attemptsMade' | 'stalledCounter'>;

/** `PREFIX:QUEUE:ID` gives `QUEUE:ID`. A prefix may hold colons, and so may an id; a queue's name cannot. */
export function runIdOf(queueKey: string, jobId: string): string {
  return `${queueKey.slice(queueKey.lastIndexOf(':') + 1)}:${jobId}`;
}

/** A failure and a stall each end an attempt. A wait for children or for a timer does not. */
export function attemptOf({ attemptsMade, stalledCounter = 0 }: Counted): number {
  return attemptsMade + stalledCounter + 1;
}

export function subjectFor(outlet: Outlet, job: Counted, identity: Identity & { id: string }): Subject {
  const attempt = attemptOf(job);
  const subject = new Subject(outlet, usableName(job.name), { ...identity, attempt });
  const digest = createHash('sha256').update(`${identity.id} ${job.timestamp} ${attempt}`).digest();
  subject.metadataId = digest.readUIntBE(0, 6) + 1;
  subject.seq = undefined;
  return subject;
}

/** Gives nothing, with a warning, for a job that cannot be a run. The job itself goes on. */
export function subjectOf(context: Context, job: Job): Subject | undefined {
  const outlet = context.outlet();
  const id = `${job.queueName}:${job.id}`;
  const parentId = job.parent && runIdOf(job.parent.queueKey, job.parent.id);
  let tags: Tags | undefined;
  try {
    tags = checkedTags(context.tags?.(job));
  } catch (error) {
    outlet.settings.warn(`The job ${id} is reported without tags: ${textOf(error)}`);
  }
  try {
    return subjectFor(outlet, job, { id, parentId, tags, input: job.data });
  } catch (error) {
    outlet.settings.warn(`The job ${usableName(id)} is not reported: ${textOf(error)}`);
    return undefined;
  }
}
