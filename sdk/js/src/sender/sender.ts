import { LONGEST_TIMER_MS, pauseAfter, sleep } from '../pause.js';
import { Heartbeats } from './heartbeats.js';
import type { Command, News, SenderSettings } from './message.js';
import { post, type Answer } from './post.js';
import { RankedQueue, type Entry } from './queue.js';

interface Flush {
  id: number;
  /** The last message that it waits for. */
  through: number;
  isExit: boolean;
  timers: Array<ReturnType<typeof setTimeout>>;
}

const BATCH_MESSAGES = 2000;
const BATCH_BYTES = 2 << 20;
/** A hub records all that it acknowledges. In this pause, newer progress replaces what is queued. */
const PAUSE_AFTER_PROGRESS_MS = 100;
/** Lets a burst fill one request. */
const PAUSE_BETWEEN_REQUESTS_MS = 5;
const LONGEST_PAUSE_MS = 2000;
const LONGEST_PAUSE_IN_FLUSH_MS = 250;
const WARNING_INTERVAL_MS = 60_000;

/** Sends messages to a hub in their order, each until the hub has answered for it. */
export class Sender {
  readonly #settings: SenderSettings;
  readonly #tell: (news: News) => void;
  readonly #queue: RankedQueue;
  readonly #heartbeats: Heartbeats;
  readonly #flushes = new Set<Flush>();
  readonly #warnedAt = new Map<string, number>();
  /** Cuts the present pause short. */
  #wake = new AbortController();
  #isSending = false;
  #isClosed = false;
  #hasReachedHub = false;

  constructor(settings: SenderSettings, tell: (news: News) => void) {
    this.#settings = settings;
    this.#tell = tell;
    this.#heartbeats = new Heartbeats(settings, (runs) => this.#cancel(runs));
    this.#queue = new RankedQueue(settings.queueEvents, settings.queueBytes, ({ receipt }) => {
      this.#warn('shed', 'The queue is full, so events are being dropped: steps first, and outcomes last.');
      if (receipt !== undefined) tell({ type: 'receipt', receipt, wasShed: true });
    });
  }

  obey({ hold, message, release, flush }: Command): void {
    if (hold !== undefined) this.#heartbeats.hold(hold);
    if (message) this.#queue.push(message);
    if (release !== undefined) this.#heartbeats.release(release);
    if (flush) this.#beginFlush(flush);
    if (!this.#isSending) void this.#sendAll();
  }

  close(): void {
    this.#isClosed = true;
    this.#heartbeats.stop();
    this.#wake.abort();
  }

  async #sendAll(): Promise<void> {
    this.#isSending = true;
    for (let failures = 0; this.#queue.size > 0 && !this.#isClosed;) {
      const batch = this.#queue.peek(BATCH_MESSAGES, BATCH_BYTES);
      const setback = await this.#deliver(batch);
      // Before the flush ends, after which an exiting program reads no more warnings.
      if (setback) this.#warn('later', `Events are kept until they can be sent. ${setback.reason}`);
      this.#endFlushes(({ through, isExit }) => this.#queue.oldest > through || (isExit && !this.#hasReachedHub));
      if (setback) {
        const longest = this.#flushes.size > 0 ? LONGEST_PAUSE_IN_FLUSH_MS : LONGEST_PAUSE_MS;
        const ownPause = this.#pause(pauseAfter(failures++, longest));
        await Promise.all([ownPause, sleep(setback.pauseMs)]);
      } else {
        failures = 0;
        if (this.#flushes.size > 0 || this.#queue.size >= BATCH_MESSAGES) continue;
        await this.#pause(batch.some(({ key }) => key) ? PAUSE_AFTER_PROGRESS_MS : PAUSE_BETWEEN_REQUESTS_MS);
      }
    }
    this.#isSending = false;
  }

  /** A hub takes all of a request or nothing, so a refused one is halved to find the cause. */
  async #deliver(batch: Entry[]): Promise<(Answer & { verdict: 'later' }) | undefined> {
    const lines = batch.map(({ line }) => line);
    const answer = await post(this.#settings, lines);
    if (answer.verdict === 'later') {
      this.#hasReachedHub ||= answer.pauseMs > 0;
      return answer;
    }
    this.#hasReachedHub = true;
    if (answer.verdict === 'refused' && batch.length > 1) {
      const half = batch.length >> 1;
      return (await this.#deliver(batch.slice(0, half))) ?? this.#deliver(batch.slice(half));
    }
    for (const entry of batch) {
      if (answer.verdict === 'accepted') this.#queue.sent(entry);
      else this.#queue.refused(entry);
      if (entry.receipt !== undefined) this.#tell({ type: 'receipt', receipt: entry.receipt, wasShed: false });
    }
    if (answer.verdict === 'accepted') this.#cancel(answer.cancel);
    else this.#warn('refused', `The hub refused an event, which is lost: ${answer.reason}`);
    return undefined;
  }

  #pause(ms: number): Promise<void> {
    this.#wake = new AbortController();
    return sleep(ms, this.#wake.signal);
  }

  #beginFlush({ id, ms, isLast, isExit = false }: NonNullable<Command['flush']>): void {
    const flush: Flush = { id, through: this.#queue.pushed, isExit, timers: [] };
    const limit = Math.min(ms, LONGEST_TIMER_MS);
    flush.timers.push(setTimeout(() => this.#endFlushes((other) => other === flush), limit));
    if (isLast) flush.timers.push(setTimeout(() => this.#hurry(), limit / 2));
    this.#flushes.add(flush);
    this.#endFlushes(({ through }) => this.#queue.oldest > through);
    this.#wake.abort();
  }

  #hurry(): void {
    if (this.#queue.size > BATCH_MESSAGES) this.#queue.shedSteps();
  }

  #endFlushes(isDone: (flush: Flush) => boolean): void {
    for (const flush of [...this.#flushes].filter(isDone)) {
      this.#flushes.delete(flush);
      flush.timers.forEach((timer) => clearTimeout(timer));
      const backlog = { unsent: this.#queue.size, shed: this.#queue.shed };
      this.#tell({ type: 'flushed', id: flush.id, backlog, isComplete: this.#queue.oldest > flush.through });
    }
  }

  #cancel(runs: string[]): void {
    if (runs.length > 0) this.#tell({ type: 'cancel', runs });
  }

  #warn(kind: string, text: string): void {
    if (Date.now() - (this.#warnedAt.get(kind) ?? 0) < WARNING_INTERVAL_MS) return;
    this.#warnedAt.set(kind, Date.now());
    this.#tell({ type: 'warning', text });
  }
}
