// The parts of BullMQ 5 and 6 that the adapter uses. It imports nothing of BullMQ, so that it
// works on whichever copy the application has.

/** A BullMQ job, as a `tags` function needs it. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- as in BullMQ, unless the application says more
export interface QueuedJob<Data = any> {
  id?: string;
  name: string;
  queueName: string;
  data: Data;
}

export interface Job extends QueuedJob {
  timestamp: number;
  delay?: number;
  finishedOn?: number;
  attemptsMade: number;
  attemptsStarted: number;
  stalledCounter?: number;
  parent?: { id: string; queueKey: string };
  opts: { jobId?: string; deduplication?: unknown; debounce?: unknown; repeat?: Bounds & { count?: number } };
  queue: Base;
  getState(): Promise<string>;
  updateProgress: (progress: unknown) => Promise<void>;
  log: (line: string) => Promise<number>;
  remove(options?: RemoveOptions): Promise<void>;
  moveToCompleted: (output: unknown, ...rest: unknown[]) => Promise<unknown>;
  moveToFailed: (error: unknown, ...rest: unknown[]) => Promise<unknown>;
  moveToDelayed: (timestamp: number, ...rest: unknown[]) => Promise<unknown>;
  moveToWaitingChildren: (...rest: unknown[]) => Promise<boolean>;
  moveToWait?: (...rest: unknown[]) => Promise<unknown>;
}

interface Bounds {
  limit?: number | undefined;
  startDate?: number | string | undefined;
}

/** A job scheduler, or a repeatable job of version 5. */
export interface Repeat extends Bounds {
  key: string;
  name: string;
  pattern?: string | null;
  every?: number | null;
  tz?: string | null;
  next?: number;
  endDate?: number | null;
  iterationCount?: number | undefined;
}

export interface RemoveOptions {
  removeChildren?: boolean;
}

export interface JobClass {
  new (...rest: unknown[]): Job;
  fromId(queue: Base, id: string): Promise<Job | undefined>;
}

export interface Redis {
  hset(key: string, fields: Record<string, string>): Promise<unknown>;
  hdel(key: string, field: string): Promise<unknown>;
  hmget(key: string, ...fields: string[]): Promise<Array<string | null>>;
  hgetall(key: string): Promise<Record<string, string>>;
  smembers(key: string): Promise<string[]>;
  pipeline(): {
    hscan(key: string, cursor: string): { exec(): Promise<Array<[Error | null, [string, string[]]]> | null> };
  };
}

export interface Base {
  Job: JobClass;
  toKey(name: string): string;
  /** In version 5. */
  client?: Promise<Redis>;
  /** In version 6, where a backend that is not Redis has no client. */
  backend?: { client?: Promise<Redis> };
}

/** A queue or a worker. */
export interface Scheduling extends Base {
  name: string;
  opts: { settings?: { repeatStrategy?: unknown } };
  closing?: unknown;
  jobScheduler?: Promise<{ getJobSchedulers(start: number, end: number): Promise<Array<Repeat | undefined>> }>;
}

type Change = (...rest: unknown[]) => Promise<unknown>;

export interface Queue extends Scheduling {
  upsertJobScheduler?: Change;
  removeJobScheduler?: Change;
  removeRepeatable?: Change;
  removeRepeatableByKey?: Change;
  close: () => Promise<void>;
  add: (...rest: unknown[]) => Promise<Job>;
  addBulk: (...rest: unknown[]) => Promise<Job[]>;
  remove: (id: string, options?: RemoveOptions) => Promise<number>;
  drain: Change;
  obliterate: Change;
  clean: (grace: number, limit: number, state?: string) => Promise<string[]>;
  getRanges(states: string[], start: number, end: number, oldestFirst: boolean): Promise<string[]>;
}

export interface JobNode {
  job: Job;
  children?: JobNode[];
}

export interface FlowProducer {
  Job: JobClass;
  add: (...rest: unknown[]) => Promise<JobNode | undefined>;
  addBulk: (...rest: unknown[]) => Promise<JobNode[] | undefined>;
}

export interface ChildPool {
  retain: (file: string) => Promise<object>;
  kill(child: object, signal: 'SIGKILL'): Promise<void>;
}

export interface Worker extends Scheduling {
  opts: Scheduling['opts'] & { lockDuration?: number; stalledInterval?: number };
  /** Only for a sandboxed processor. */
  childPool?: ChildPool;
  processJob: (job: Job, ...rest: unknown[]) => Promise<unknown>;
  callProcessJob: (job: Job, token: string, signal?: AbortSignal) => Promise<unknown>;
  once(event: 'closing', listener: () => void): unknown;
}

export async function redisOf(owner: Base): Promise<Redis | undefined> {
  return owner.backend ? owner.backend.client : owner.client;
}

/** Replaces a method of one object. The new one is not enumerable, so a job's JSON stays as it was. */
export function wrap<Target extends object, Name extends keyof Target>(
  target: Target,
  name: Name,
  replace: (original: NonNullable<Target[Name]>) => Target[Name],
): void {
  const original = target[name];
  if (typeof original !== 'function') return;
  const value = replace(original.bind(target) as NonNullable<Target[Name]>);
  Object.defineProperty(target, name, { value, configurable: true, writable: true, enumerable: false });
}
