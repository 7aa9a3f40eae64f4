// Queues and flows: jobs that are added, and jobs that are removed before they have ended.
import type { Message } from '../sender/message.js';
import { textOf } from '../worker/text.js';
import { subjectOf, type Context } from './naming.js';
import { emptying, removing } from './removal.js';
import { wrap, type FlowProducer, type Job, type JobClass, type JobNode, type Queue } from './shapes.js';

const DAY_SECONDS = 86_400;

export function instrumentQueue(queue: Queue, context: Context): void {
  wrap(queue, 'add', (add) => async (...rest) => {
    const job = await add(...rest);
    await reportAdded(context, { job });
    return job;
  });
  wrap(queue, 'addBulk', (addBulk) => async (...rest) => {
    const jobs = await addBulk(...rest);
    await Promise.all(jobs.map((job) => reportAdded(context, { job })));
    return jobs;
  });
  wrap(
    queue,
    'remove',
    (remove) => (id, options) => removing(context, { queue, id, options }, () => remove(id, options)),
  );
  for (const name of ['drain', 'obliterate'] as const) {
    wrap(queue, name, (empty) => (option) => emptying(context, queue, () => empty(option)));
  }
  wrap(queue, 'clean', (clean) => (grace, limit, state) => {
    const haveEnded = ['completed', 'failed'].includes(state ?? 'completed');
    return haveEnded ? clean(grace, limit, state) : emptying(context, queue, () => clean(grace, limit, state));
  });
  reportRemovals(queue, context);
}

export function instrumentFlows(flows: FlowProducer, context: Context): void {
  wrap(flows, 'add', (add) => async (...rest) => {
    const tree = await add(...rest);
    if (tree) await reportAdded(context, tree);
    return tree;
  });
  wrap(flows, 'addBulk', (addBulk) => async (...rest) => {
    const trees = await addBulk(...rest);
    await Promise.all(trees?.map((tree) => reportAdded(context, tree)) ?? []);
    return trees;
  });
  reportRemovals(flows, context);
}

/** BullMQ makes every job that it hands out with the class that `Job` names. */
function reportRemovals(producer: { Job: JobClass }, context: Context): void {
  class Job extends producer.Job {
    override remove(options?: Parameters<Queue['remove']>[1]): Promise<void> {
      return removing(context, { queue: this.queue, id: this.id ?? '', options }, () => super.remove(options));
    }
  }
  Object.defineProperty(producer, 'Job', { value: Job, configurable: true });
}

async function reportAdded(context: Context, { job, children = [] }: JobNode): Promise<void> {
  // Removing a repeatable job takes its next job away with no word, which would leave that queued.
  if (!job || job.opts.repeat) return;
  const outlet = context.outlet();
  try {
    const subject = (!mayBeDuplicate(job) || (await isStored(job))) && subjectOf(context, job);
    if (subject) {
      const waitSeconds = job.delay ? job.delay / 1000 + DAY_SECONDS : undefined;
      const messages: Message[] = [subject.event('Queued', { eventId: `${subject.metadataId}-queued`, waitSeconds })];
      if (children.length > 0) {
        messages.push(subject.event('Waiting', { eventId: `${subject.metadataId}-waiting`, reason: 'children' }));
      }
      for (const message of messages) outlet.send({ message });
      for (const message of messages) await outlet.callHooks(message);
    }
  } catch (error) {
    outlet.settings.warn(`The job ${job.id} was added, and is not reported as queued: ${textOf(error)}`);
  }
  await Promise.all(children.map((child) => reportAdded(context, child)));
}

function mayBeDuplicate({ opts }: Job): boolean {
  return Boolean(opts.jobId ?? opts.deduplication ?? opts.debounce);
}

/** BullMQ ignores a duplicate without saying so. Reported as queued, it would reopen the first job's run. */
async function isStored(job: Job): Promise<boolean> {
  const stored = await (job.constructor as JobClass).fromId(job.queue, job.id ?? '');
  return stored?.timestamp === job.timestamp;
}
