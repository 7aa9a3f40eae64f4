// A worker that dies just after BullMQ has finished a job takes the job's outcome with it, and
// BullMQ will not run that job again. So the outcome is put in Redis ahead of BullMQ's own write,
// on the same connection, and stays until the hub has it. Every worker sends what others have left.
import type { Message } from '../sender/message.js';
import type { Outlet } from '../worker/outlet.js';
import { attemptOf, type Context } from './naming.js';
import { redisOf, type Job, type Redis, type Worker } from './shapes.js';

interface Note {
  job: string;
  /** With `attempt`, it tells the job from a later one with its id. */
  addedAt: number;
  attempt: number;
  state: 'completed' | 'failed';
  writtenAt: number;
  line: string;
}

/** An outcome that is in Redis. */
export interface Kept {
  /** The outcome, which is taken out of Redis once the hub has answered for it. */
  message(): Message;
  /** BullMQ did not finish the job in this way after all. */
  withdraw(): void;
}

/** What one worker may have in Redis, so that a hub's outage cannot fill it. */
const MOST_KEPT_BYTES = 16 << 20;
const LONGEST_KEPT_MS = 86_400_000;
const PAGES_IN_A_SWEEP = 100;

export class Outbox {
  readonly #worker: Worker;
  readonly #context: Context;
  readonly #key: string;
  /** The fields whose messages this process has in hand. */
  readonly #inHand = new Set<string>();
  #redis: Redis | undefined;
  #bytes = 0;
  #cursor = '0';
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(worker: Worker, context: Context) {
    this.#worker = worker;
    this.#context = context;
    // No job can have this id: BullMQ allows none with one colon.
    this.#key = worker.toKey('trackside:outcomes');
    worker.once('closing', () => clearTimeout(this.#timer));
    redisOf(worker).then((redis) => {
      this.#redis = redis;
      if (redis) void this.#sweepForEver(redis);
    }, ignore);
  }

  keep(job: Job, state: Note['state'], message: Message): Kept {
    const outlet = this.#context.outlet();
    const line =
      this.#bytes + message.line.length > MOST_KEPT_BYTES / 2 ? (message.slim ?? message.line) : message.line;
    if (!this.#redis || this.#bytes + line.length > MOST_KEPT_BYTES)
      return { message: () => message, withdraw: ignore };
    const field = outlet.nextEventId();
    const note: Note = {
      job: job.id ?? '',
      addedAt: job.timestamp,
      attempt: attemptOf(job),
      state,
      writtenAt: Date.now(),
      line,
    };
    this.#redis.hset(this.#key, { [field]: JSON.stringify(note) }).catch(ignore);
    const settle = this.#take(field, line);
    return { message: () => outlet.withReceipt(message, settle), withdraw: () => settle(false) };
  }

  /** Gives the function to call when the message has left this process's hands. */
  #take(field: string, line: string): (wasShed: boolean) => void {
    this.#inHand.add(field);
    this.#bytes += line.length;
    return (wasShed) => {
      this.#inHand.delete(field);
      this.#bytes -= line.length;
      // If this fails the outcome is sent again later, and the hub knows it by its id.
      if (!wasShed) this.#redis?.hdel(this.#key, field).catch(ignore);
    };
  }

  async #sweepForEver(redis: Redis): Promise<void> {
    let leaseMs = 15_000;
    try {
      const outlet = this.#context.outlet();
      leaseMs = outlet.settings.sender.leaseSeconds * 1000;
      await this.#sweep(redis, outlet, leaseMs / 3);
    } catch {
      // Redis is away, which BullMQ reports by itself.
    }
    if (!this.#worker.closing) this.#timer = setTimeout(() => void this.#sweepForEver(redis), leaseMs / 3).unref();
  }

  async #sweep(redis: Redis, outlet: Outlet, leastAgeMs: number): Promise<void> {
    for (let pages = 0; pages < PAGES_IN_A_SWEEP && this.#bytes < MOST_KEPT_BYTES / 2; pages++) {
      const [cursor, page] = (await redis.pipeline().hscan(this.#key, this.#cursor).exec())?.[0]?.[1] ?? ['0', []];
      for (let index = 0; index < page.length; index += 2) {
        const [field = '', text = ''] = page.slice(index, index + 2);
        if (this.#inHand.has(field)) continue;
        const note = JSON.parse(text) as Note;
        const age = Date.now() - note.writtenAt;
        if (age < leastAgeMs) continue;
        const verdict = age > LONGEST_KEPT_MS ? 'void' : await this.#judge(note);
        if (verdict === 'void') await redis.hdel(this.#key, field);
        if (verdict !== 'true') continue;
        outlet.send({ message: outlet.withReceipt({ line: note.line, rank: 2 }, this.#take(field, note.line)) });
      }
      if ((this.#cursor = cursor) === '0') return;
    }
  }

  /** Whether BullMQ finished the job as the note says. */
  async #judge(note: Note): Promise<'true' | 'void' | 'undecided'> {
    const job = await this.#worker.Job.fromId(this.#worker, note.job);
    // As `removeOnComplete` leaves it. If a later attempt ended it, the hub lets that one stand.
    if (!job) return 'true';
    if (job.timestamp !== note.addedAt) return 'void';
    if (!job.finishedOn) return attemptOf(job) === note.attempt ? 'undecided' : 'void';
    // Finishing a job counts its attempt as made.
    return attemptOf(job) === note.attempt + 1 && (await job.getState()) === note.state ? 'true' : 'void';
  }
}

function ignore(): void {}
