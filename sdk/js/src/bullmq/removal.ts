// Jobs that are taken out of BullMQ before they have ended are `Cancelled`. They are read first,
// since afterwards there is nothing left to read.
import type { Subject } from '../worker/subject.js';
import { textOf } from '../worker/text.js';
import { subjectFor, type Context } from './naming.js';
import { redisOf, type Base, type Queue, type Redis, type RemoveOptions } from './shapes.js';

interface Removal {
  queue: Base;
  id: string;
  options: RemoveOptions | undefined;
}

const IDLE_STATES = ['wait', 'paused', 'prioritized', 'delayed', 'waiting-children'];
/** Their events must fit in the reporter's queue. */
const MOST_EMPTIED = 5000;

/** Removes one job, with its children. */
export async function removing<Result>(
  context: Context,
  removal: Removal,
  remove: () => Promise<Result>,
): Promise<Result> {
  const subjects = await unfinished(context, removal).catch(warner(context, `the job ${removal.id}`));
  const result = await remove();
  // A queue answers 0 for a job that a worker has, where the job's own method throws.
  if (result !== 0) await reportCancelled(context, subjects);
  return result;
}

/** Removes jobs in bulk. BullMQ does not say which, so they are the idle ones that are gone afterwards. */
export async function emptying<Result>(context: Context, queue: Queue, empty: () => Promise<Result>): Promise<Result> {
  const warn = warner(context, 'jobs in bulk');
  const idle = await idleJobs(context, queue).catch(warn);
  const result = await empty();
  const ifGone = async ({ redis, key, subject }: IdleJob) =>
    (await redis.hmget(key, 'timestamp'))[0] ? [] : [subject];
  await reportCancelled(context, (await Promise.all(idle.map(ifGone)).catch(warn)).flat());
  return result;
}

interface IdleJob {
  redis: Redis;
  key: string;
  subject: Subject;
}

async function idleJobs(context: Context, queue: Queue): Promise<IdleJob[]> {
  const redis = await redisOf(queue);
  if (!redis) return [];
  const list = async () => new Set(await queue.getRanges(IDLE_STATES, 0, MOST_EMPTIED, true));
  const ids = [...(await list())];
  if (ids.length > MOST_EMPTIED) {
    context.outlet().settings.warn(`Of the jobs removed from ${queue.name}, at most ${MOST_EMPTIED} are reported.`);
  }
  const read = async (id: string) => {
    const subjects = await ifUnfinished(context, redis, queue.toKey(id), `${queue.name}:${id}`);
    return subjects?.map((subject) => ({ id, redis, key: queue.toKey(id), subject })) ?? [];
  };
  const jobs = (await Promise.all(ids.slice(0, MOST_EMPTIED).map(read))).flat();
  // One that a worker has taken meanwhile may be gone because it is complete.
  const stillIdle = await list();
  return jobs.filter(({ id }) => stillIdle.has(id));
}

async function unfinished(context: Context, { queue, id, options }: Removal): Promise<Subject[]> {
  const redis = await redisOf(queue);
  const prefix = queue.toKey('').replace(/[^:]*:$/, '');
  // A child may be in any queue, and under another prefix, which then is taken to hold no colon.
  const runIdOf = (key: string) => key.slice(key.startsWith(prefix) ? prefix.length : key.indexOf(':') + 1);

  const read = async (client: Redis, key: string): Promise<Subject[]> => {
    const own = await ifUnfinished(context, client, key, runIdOf(key));
    if (!own) return [];
    const children = options?.removeChildren === false ? [] : await client.smembers(`${key}:dependencies`);
    return [...own, ...(await Promise.all(children.map((child) => read(client, child)))).flat()];
  };
  return redis ? read(redis, queue.toKey(id)) : [];
}

/** The job's run, or an empty list if the job has ended, or nothing if there is no such job. */
async function ifUnfinished(context: Context, redis: Redis, key: string, id: string): Promise<Subject[] | undefined> {
  const [name, added, made, stalls, ended] = await redis.hmget(key, 'name', 'timestamp', 'atm', 'stc', 'finishedOn');
  if (!added) return undefined;
  const job = {
    name: name ?? '',
    timestamp: Number(added),
    attemptsMade: Number(made),
    stalledCounter: Number(stalls),
  };
  return ended ? [] : [subjectFor(context.outlet(), job, { id })];
}

async function reportCancelled(context: Context, subjects: Subject[]): Promise<void> {
  const outlet = context.outlet();
  for (const subject of subjects) {
    const message = subject.event('Cancelled');
    outlet.send({ message });
    await outlet.callHooks(message);
  }
}

function warner(context: Context, what: string): (error: unknown) => never[] {
  return (error) => {
    context.outlet().settings.warn(`The removal of ${what} is not reported: ${textOf(error)}`);
    return [];
  };
}
