// What has been written to a stream and not yet acknowledged.
// - Nothing is dropped or reordered.
// - One request is on its way at a time, and what is written meanwhile joins the next.
// - The first failure is final, since a stream cannot go on after a hole.
import { isJson } from '../content-type.js';
import { TracksideError, willPass } from '../error.js';
import { pauseAfter, sleep } from '../pause.js';
import type { Outlet } from './outlet.js';
import { Producer, type ProducerSetup } from './producer.js';

interface Waiter {
  isDone: () => boolean;
  resolve: () => void;
  reject: (error: Error) => void;
}

const BATCH_BYTES = 256 << 10;
/** Lets a burst of small writes share a request. */
const PAUSE_BETWEEN_REQUESTS_MS = 10;
const LONGEST_PAUSE_MS = 1000;
/** In buffers. A job that does not await its writes must not fill the memory. */
const MOST_OVERFLOW = 16;
const [OPENING, COMMA, CLOSING] = [0x5b, 0x2c, 0x5d];

export class StreamBuffer {
  /** The hub has closed the stream, so its readers know how it ended. */
  isShutOut = false;
  readonly #name: string;
  readonly #outlet: Outlet;
  readonly #isJson: boolean;
  readonly #producer: Producer;
  readonly #stop = new AbortController();
  readonly #waiters = new Set<Waiter>();
  #pieces: Uint8Array[] = [];
  #written = 0;
  #acknowledged = 0;
  /** The bytes of the writes that wait for room. */
  #overflow = 0;
  #state: 'new' | 'open' | 'closed' = 'new';
  #isClosing = false;
  #isSending = false;
  #failure: TracksideError | undefined;

  constructor(outlet: Outlet, name: string, setup: Omit<ProducerSetup, 'signal'>) {
    this.#name = name;
    this.#outlet = outlet;
    this.#isJson = isJson(setup.contentType);
    this.#producer = new Producer(outlet.settings.sender, { ...setup, signal: this.#stop.signal });
    void this.#sendAll();
  }

  /** An empty buffer takes any size. */
  hasRoomFor(bytes: number): boolean {
    this.#checkOpen();
    const held = this.#written - this.#acknowledged;
    return held === 0 || held + bytes <= this.#outlet.settings.streamBytes;
  }

  /** Takes the bytes at once, which keeps writes in order. Gives a promise if they are past the limit. */
  add(bytes: Uint8Array): Promise<void> | undefined {
    const hasRoom = this.hasRoomFor(bytes.length);
    if (bytes.length === 0) return undefined;
    if (this.#overflow > MOST_OVERFLOW * this.#outlet.settings.streamBytes) {
      this.giveUp('Too many writes are waiting for room: await each.');
      this.#checkOpen();
    }
    for (const piece of this.#isJson ? [bytes] : cut(bytes)) this.#pieces.push(piece);
    const [before, after] = [this.#written, (this.#written += bytes.length)];
    void this.#sendAll();
    const needed = Math.min(before, after - this.#outlet.settings.streamBytes);
    if (hasRoom) return undefined;
    this.#overflow += bytes.length;
    return this.#until(() => this.#acknowledged >= needed).finally(() => (this.#overflow -= bytes.length));
  }

  /** Resolves once the hub has all that was written before now. */
  flush(): Promise<void> {
    const written = this.#written;
    if (this.#isClosing) return this.#until(() => this.#state === 'closed');
    return this.#until(() => this.#state !== 'new' && this.#acknowledged >= written);
  }

  close(): Promise<void> {
    this.#isClosing = true;
    void this.#sendAll();
    return this.flush();
  }

  giveUp(why: string, cause?: unknown): void {
    const message = `The stream ${this.#name} cannot be written. ${why}`;
    this.#failure ??= new TracksideError('stream_broken', message, { cause });
    this.#pieces = [];
    this.#stop.abort();
    this.#settle();
  }

  #checkOpen(): void {
    if (this.#failure) throw this.#failure;
    if (this.#isClosing) throw new TracksideError('closed', `The stream ${this.#name} is closed.`);
  }

  #until(isDone: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      if (isDone()) resolve();
      else if (this.#failure) reject(this.#failure);
      else this.#waiters.add({ isDone, resolve, reject });
    });
  }

  #settle(): void {
    for (const waiter of this.#waiters) {
      if (waiter.isDone()) waiter.resolve();
      else if (this.#failure) waiter.reject(this.#failure);
      else continue;
      this.#waiters.delete(waiter);
    }
  }

  async #sendAll(): Promise<void> {
    if (this.#isSending) return;
    this.#isSending = true;
    try {
      if (this.#state === 'new') await this.#insist(() => this.#create());
      while (!this.#failure && this.#state === 'open' && (this.#pieces.length > 0 || this.#isClosing)) {
        await this.#sendNext();
        if (this.#written - this.#acknowledged < BATCH_BYTES) await sleep(PAUSE_BETWEEN_REQUESTS_MS);
      }
    } catch (error) {
      this.isShutOut = error instanceof TracksideError && error.code === 'shut_out';
      this.giveUp(error instanceof Error ? error.message : String(error), error);
    }
    this.#isSending = false;
  }

  async #create(): Promise<void> {
    // A hub files the stream under the attempt that it knows of.
    if (!(await this.#outlet.hasSent(LONGEST_PAUSE_MS))) {
      throw new TracksideError('unreachable', "The run's start has not reached the hub.");
    }
    await this.#producer.create();
    this.#state = 'open';
    this.#settle();
  }

  async #sendNext(): Promise<void> {
    let size = 0;
    const count = this.#pieces.findIndex(({ length }, index) => (size += length) > BATCH_BYTES && index > 0);
    const batch = this.#pieces.splice(0, count < 0 ? Infinity : count);
    const [body, closes] = [joined(batch, this.#isJson), this.#isClosing && this.#pieces.length === 0];
    await this.#insist(() => this.#producer.append(body, closes));
    this.#acknowledged += sizeOf(batch);
    if (closes) this.#state = 'closed';
    this.#settle();
  }

  async #insist(request: () => Promise<void>): Promise<void> {
    const deadline = performance.now() + this.#outlet.settings.streamTimeoutMs;
    for (let failures = 0; ; failures++) {
      if (this.#failure) throw this.#failure;
      try {
        return await request();
      } catch (error) {
        const isEarly = this.#state === 'new' && error instanceof TracksideError && error.code === 'not_found';
        if (!(willPass(error) || isEarly) || performance.now() >= deadline) throw error;
        await sleep(pauseAfter(failures, LONGEST_PAUSE_MS), this.#stop.signal);
      }
    }
  }
}

/** Pieces that each fit a request. No cut goes through a character of UTF-8. */
function* cut(bytes: Uint8Array): Generator<Uint8Array> {
  let start = 0;
  while (bytes.length - start > BATCH_BYTES) {
    let end = start + BATCH_BYTES;
    while (((bytes[end] ?? 0) & 0xc0) === 0x80 && end > start + BATCH_BYTES - 3) end--;
    yield bytes.subarray(start, (start = end));
  }
  yield bytes.subarray(start);
}

function sizeOf(pieces: Uint8Array[]): number {
  return pieces.reduce((size, { length }) => size + length, 0);
}

function joined(pieces: Uint8Array[], asList: boolean): Uint8Array<ArrayBuffer> {
  const marks = asList && pieces.length > 0 ? pieces.length + 1 : 0;
  const body = new Uint8Array(sizeOf(pieces) + marks);
  let at = 0;
  for (const piece of pieces) {
    if (marks) body.set([at === 0 ? OPENING : COMMA], at++);
    body.set(piece, at);
    at += piece.length;
  }
  if (marks) body[at] = CLOSING;
  return body;
}
