// Declares a queue's schedules, and withdraws those that are gone. A token that publishes cannot ask
// a hub what was declared, so that is kept in Redis, where every process of the queue sees it.
import { sleep } from '../pause.js';
import { manifestMessage, type Manifest } from '../worker/manifest.js';
import { textOf } from '../worker/text.js';
import type { Context } from './naming.js';
import { schedulesOf, type Schedule } from './schedules.js';
import { redisOf, wrap, type Queue, type Repeat, type Scheduling, type Worker } from './shapes.js';

/** Under a hub's default grace, so that a schedule which has run out is withdrawn before it is missed. */
const LOOK_EVERY_MS = 20_000;
const MS_FOR_A_SCHEDULER = 20;
const WAIT_AT_CLOSE_MS = 2000;
const CHANGES = [
  ...(['upsertJobScheduler', 'removeJobScheduler', 'obliterate'] as const),
  ...(['removeRepeatable', 'removeRepeatableByKey'] as const),
];

/** A queue declares what it changes. */
export function declareChanges(queue: Queue, context: Context, manifests: readonly Manifest[]): void {
  const declarer = new Declarer(queue, context, manifests);
  for (const name of CHANGES) {
    wrap(queue, name, (change) => async (...rest) => {
      const result = await change(...rest);
      declarer.look();
      return result;
    });
  }
  wrap(queue, 'add', (add) => async (...rest) => {
    const job = await add(...rest);
    if (job?.opts.repeat) declarer.look();
    return job;
  });
  wrap(queue, 'close', (close) => async () => {
    await declarer.settle(WAIT_AT_CLOSE_MS);
    return close();
  });
}

/** A worker also finds what other programs have changed. */
export function declareAll(worker: Worker, context: Context, manifests: readonly Manifest[]): void {
  const declarer = new Declarer(worker, context, manifests);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const look = () => {
    declarer.look();
    timer = setTimeout(look, declarer.intervalMs).unref();
  };
  worker.once('closing', () => clearTimeout(timer));
  look();
}

class Declarer {
  intervalMs = LOOK_EVERY_MS;
  readonly #owner: Scheduling;
  readonly #context: Context;
  readonly #manifests: readonly Manifest[];
  /** By train, the schedules that this process has sent, and those still on their way. */
  readonly #sent = new Map<string, string>();
  readonly #onTheirWay = new Set<string>();
  #looking: Promise<void> | undefined;
  #isStale = false;
  #hasWarned = false;

  constructor(owner: Scheduling, context: Context, manifests: readonly Manifest[]) {
    this.#owner = owner;
    this.#context = context;
    this.#manifests = manifests;
  }

  /** Calls that come while it reads share one more reading. */
  look(): void {
    this.#isStale = true;
    this.#looking ??= this.#lookWhileStale();
  }

  async settle(ms: number): Promise<void> {
    const done = new AbortController();
    void Promise.resolve(this.#looking).then(() => done.abort());
    await sleep(ms, done.signal);
  }

  async #lookWhileStale(): Promise<void> {
    while (this.#isStale) {
      this.#isStale = false;
      await this.#declare().catch((error: unknown) => {
        if (this.#hasWarned || this.#owner.closing) return;
        this.#hasWarned = true;
        this.#context.outlet().settings.warn(`The schedules of ${this.#owner.name} cannot be read: ${textOf(error)}`);
      });
    }
    this.#looking = undefined;
  }

  async #declare(): Promise<void> {
    const [redis, key] = [await redisOf(this.#owner), this.#owner.toKey('trackside:schedules')];
    const declared = new Map(redis ? Object.entries(await redis.hgetall(key)) : this.#sent);
    if (this.#owner.closing) return;
    const repeats = await this.#repeats();
    this.intervalMs = Math.max(LOOK_EVERY_MS, repeats.length * MS_FOR_A_SCHEDULER);
    const wanted = schedulesOf(repeats, Date.now(), Date.now() + 2 * this.intervalMs);

    for (const train of new Set([...wanted.keys(), ...declared.keys()])) {
      const schedule = wanted.get(train);
      const text = JSON.stringify(schedule ?? {});
      const isKnown = this.#sent.get(train) === text && (this.#onTheirWay.has(train) || declared.get(train) === text);
      if (isKnown) continue;
      if (schedule) await redis?.hset(key, { [train]: text });
      this.#send(train, schedule ?? {}, () => {
        // Only now, so that a withdrawal which dies with its process is sent by another.
        if (schedule || this.#sent.get(train) !== text) return;
        this.#sent.delete(train);
        redis?.hdel(key, train).catch(() => {});
      });
    }
  }

  #send(trainName: string, schedule: Schedule, onArrival: () => void): void {
    const outlet = this.#context.outlet();
    const own = (manifests: readonly Manifest[]) => manifests.find((manifest) => manifest.trainName === trainName);
    const manifest = { trainName, ...schedule, ...own(outlet.settings.manifests), ...own(this.#manifests) };
    this.#sent.set(trainName, JSON.stringify(schedule));
    this.#onTheirWay.add(trainName);
    const message = outlet.withReceipt(manifestMessage(manifest), (wasShed) => {
      this.#onTheirWay.delete(trainName);
      if (wasShed) this.#sent.delete(trainName);
      else onArrival();
    });
    outlet.send({ message });
  }

  async #repeats(): Promise<Repeat[]> {
    const all = (await (await this.#owner.jobScheduler)?.getJobSchedulers(0, -1)) ?? [];
    // With a strategy of the application's own, a pattern may mean anything.
    const known = all.filter((repeat) => repeat && !this.#owner.opts.settings?.repeatStrategy) as Repeat[];
    return (await Promise.all(known.map((repeat) => this.#withBounds(repeat)))).flat();
  }

  /** A repeatable job of BullMQ 5 has its limit and its start only on its next job. */
  async #withBounds(repeat: Repeat): Promise<Repeat[]> {
    if (repeat.iterationCount !== undefined || repeat.key.includes(':')) return [repeat];
    const job = await this.#owner.Job.fromId(this.#owner, `repeat:${repeat.key}:${repeat.next}`);
    const { limit, count: iterationCount, startDate } = job?.opts.repeat ?? {};
    const hasRunOut = !job && (repeat.next ?? 0) < Date.now();
    return hasRunOut ? [] : [{ ...repeat, limit, iterationCount, startDate }];
  }
}
