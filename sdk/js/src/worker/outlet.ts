import type { Backlog, Channel, Command, Flushed, Message, News } from '../sender/message.js';
import { callHooks } from './hooks.js';
import { manifestMessage } from './manifest.js';
import { platform } from './platform.js';
import type { Settings } from './settings.js';

/** A run whose lease is being renewed. */
export interface OpenRun {
  readonly id: string;
  requestCancellation(): void;
  /** The program is ending under it. */
  exiting(): void;
}

/** What a reporter's runs share: the way to the sender, and the way back from it. */
export class Outlet {
  readonly settings: Settings;
  readonly #open = new Set<OpenRun>();
  readonly #flushes = new Map<number, (flushed: Flushed) => void>();
  readonly #receipts = new Map<number, (wasShed: boolean) => void>();
  readonly #idPrefix = randomId().slice(0, 20);
  #channel: Channel | undefined;
  #serial = 0;
  #awaited = 0;
  #shutdown: Promise<Backlog> | undefined;
  #isClosed = false;
  #hasWarnedOfClose = false;

  constructor(settings: Settings) {
    this.settings = settings;
    for (const manifest of settings.manifests) this.send({ message: manifestMessage(manifest) });
  }

  /** A random prefix and a counter, which is cheaper than a UUID for each event. */
  nextEventId(): string {
    return this.#idPrefix + (++this.#serial).toString(16);
  }

  send(command: Command): void {
    if (this.#isClosed) {
      if (!this.#hasWarnedOfClose) this.settings.warn('The reporter is shut down, so runs are no longer reported.');
      this.#hasWarnedOfClose = true;
      return;
    }
    // Not before it is needed: a program that reports nothing starts no thread.
    this.#channel ??= platform.openChannel(this.settings.sender, {
      hear: (news) => this.#hear(news),
      exiting: () => {
        this.#open.forEach((run) => run.exiting());
        return this.settings.drainMs;
      },
    });
    this.#channel.send(command);
  }

  hold(run: OpenRun, message: Message): void {
    this.#open.add(run);
    this.send({ hold: run.id, message });
  }

  release(run: OpenRun, message?: Message): void {
    this.send({ release: this.#open.delete(run) ? run.id : undefined, message });
  }

  /** The message, marked so that `settled` is called once the hub has answered for it or it is shed. */
  withReceipt(message: Message, settled: (wasShed: boolean) => void): Message {
    if (!this.#isClosed) this.#receipts.set(++this.#serial, settled);
    return { ...message, receipt: this.#serial };
  }

  /** Gives no promise if there are no hooks, which spares most runs a turn of the event loop. */
  callHooks({ line }: Message): Promise<void> | undefined {
    const { hooks, warn } = this.settings;
    return hooks.length > 0 ? callHooks(hooks, line, warn) : undefined;
  }

  /** Keeps the program alive meanwhile, since all that the work waits for may be news from the sender. */
  async during<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#awaited++ === 0) this.#channel?.keepAlive(true);
    try {
      return await work();
    } finally {
      if (--this.#awaited === 0) this.#channel?.keepAlive(false);
    }
  }

  async flush(ms: number, isLast = false): Promise<Backlog> {
    if (!this.#channel) return { unsent: 0, shed: 0 };
    return this.#shutdown ?? (await this.#flush(ms, isLast)).backlog;
  }

  /** Whether all that was reported before now leaves the queue within this time. */
  async hasSent(ms: number): Promise<boolean> {
    return this.#shutdown ? (await this.#shutdown).unsent === 0 : (await this.#flush(ms, false)).isComplete;
  }

  shutdown(): Promise<Backlog> {
    return (this.#shutdown ??= this.flush(this.settings.drainMs, true).then((backlog) => {
      this.#isClosed = true;
      this.#channel?.close();
      this.#flushes.forEach((resolve) => resolve({ backlog, isComplete: false }));
      return backlog;
    }));
  }

  #flush(ms: number, isLast: boolean): Promise<Flushed> {
    const id = ++this.#serial;
    const flushed = new Promise<Flushed>((resolve) => this.#flushes.set(id, resolve));
    this.send({ flush: { id, ms, isLast } });
    return this.during(() => flushed);
  }

  #hear(news: News): void {
    if (news.type === 'warning') {
      this.settings.warn(news.text);
    } else if (news.type === 'cancel') {
      const ids = new Set(news.runs);
      for (const run of this.#open) if (ids.has(run.id)) run.requestCancellation();
    } else if (news.type === 'receipt') {
      this.#receipts.get(news.receipt)?.(news.wasShed);
      this.#receipts.delete(news.receipt);
    } else {
      this.#flushes.get(news.id)?.(news);
      this.#flushes.delete(news.id);
    }
  }
}

export function randomId(): string {
  // A page that is not on HTTPS has no randomUUID.
  if (typeof crypto.randomUUID === 'function') return crypto.randomUUID().replaceAll('-', '');
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => (byte + 256).toString(16).slice(1)).join('');
}
