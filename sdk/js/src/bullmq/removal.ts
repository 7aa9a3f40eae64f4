import type { Subject } from '../worker/subject.js';
import { textOf } from '../worker/text.js';
import { subjectFor, type Context } from './naming.js';
import { redisOf, type Base, type Redis, type RemoveOptions } from './shapes.js';

interface Removal {
  queue: Base;
  id: string;
  options: RemoveOptions | undefined;
}

/** Does a removal, and reports the jobs that it took before they had ended as `Cancelled`. */
export async function removing<Result>(
  context: Context,
  removal: Removal,
  remove: () => Promise<Result>,
): Promise<Result> {
  const outlet = context.outlet();
  // Afterwards there is nothing left to read.
  const subjects = await unfinished(context, removal).catch((error: unknown) => {
    outlet.settings.warn(`The removal of the job ${removal.id} is not reported: ${textOf(error)}`);
    return [];
  });
  const result = await remove();
  // A queue answers 0 for a job that a worker has, where the job's own method throws.
  for (const subject of result === 0 ? [] : subjects) {
    const message = subject.event('Cancelled');
    outlet.send({ message });
    await outlet.callHooks(message);
  }
  return result;
}

async function unfinished(context: Context, { queue, id, options }: Removal): Promise<Subject[]> {
  const redis = await redisOf(queue);
  const prefix = queue.toKey('').replace(/[^:]*:$/, '');
  // A child may be in any queue, and under another prefix, which then is taken to hold no colon.
  const runIdOf = (key: string) => key.slice(key.startsWith(prefix) ? prefix.length : key.indexOf(':') + 1);

  const read = async (client: Redis, key: string): Promise<Subject[]> => {
    const [name, added, made, stalls, ended] = await client.hmget(key, 'name', 'timestamp', 'atm', 'stc', 'finishedOn');
    if (!added) return [];
    const job = {
      name: name ?? '',
      timestamp: Number(added),
      attemptsMade: Number(made),
      stalledCounter: Number(stalls),
    };
    const own = ended ? [] : [subjectFor(context.outlet(), job, { id: runIdOf(key) })];
    const children = options?.removeChildren === false ? [] : await client.smembers(`${key}:dependencies`);
    return [...own, ...(await Promise.all(children.map((child) => read(client, child)))).flat()];
  };
  return redis ? read(redis, queue.toKey(id)) : [];
}
