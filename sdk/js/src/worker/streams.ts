// A run's streams, as its job sees them.
import { streamPath } from '../address.js';
import { isJson } from '../content-type.js';
import { TracksideError } from '../error.js';
import { sleep } from '../pause.js';
import { CancelledError } from './failure.js';
import { toWholeJson } from './json.js';
import { refuseUnknown } from './options.js';
import type { Outlet } from './outlet.js';
import type { RunStream, StreamOptions } from './run.js';
import { StreamBuffer } from './stream-buffer.js';

const TEXT = 'text/plain; charset=utf-8';
let encoder: InstanceType<typeof TextEncoder> | undefined;
/** Made when first needed, since jsdom has none and must still load the package. */
const utf8 = (text: string): Uint8Array => (encoder ??= new TextEncoder()).encode(text);

/** The streams of one attempt, which reach the hub before its end does. */
export class Streams {
  readonly #outlet: Outlet;
  readonly #run: { id: string; epoch: number; signal: AbortSignal };
  readonly #byName = new Map<string, { stream: RunStream; buffer: StreamBuffer }>();
  readonly #onCancel = new Set<() => void>();

  constructor(outlet: Outlet, run: { id: string; epoch: number; signal: AbortSignal }) {
    this.#outlet = outlet;
    this.#run = run;
    run.signal.addEventListener('abort', this.#cancel);
  }

  open(name: string, { contentType, ...unknown }: StreamOptions = {}): RunStream {
    refuseUnknown(unknown);
    const { stream } = this.#byName.get(name) ?? this.#create(name, contentType ?? TEXT);
    if (contentType !== undefined && contentType !== stream.contentType) {
      throw new TypeError(`The stream ${name} is open as ${stream.contentType}.`);
    }
    return stream;
  }

  /** Throws if one has lost bytes, and a run that completed would pass it off as whole. */
  async flush(): Promise<void> {
    for (const { stream, buffer } of this.#byName.values()) {
      await stream.flush().catch((error: unknown) => {
        if (!buffer.isShutOut) throw error;
      });
    }
  }

  /** Sends what it can in `drainSeconds`, and takes no more writes. */
  async drain(): Promise<void> {
    const done = new AbortController();
    void Promise.allSettled([...this.#byName.values()].map(({ buffer }) => buffer.flush())).then(() => done.abort());
    await sleep(this.#outlet.settings.drainMs, done.signal);
    this.abandon();
  }

  abandon(): void {
    this.#run.signal.removeEventListener('abort', this.#cancel);
    for (const { buffer } of this.#byName.values()) buffer.giveUp('Its attempt has ended.');
  }

  readonly #cancel = (): void => this.#onCancel.forEach((cancel) => cancel());

  #create(name: string, contentType: string): { stream: RunStream; buffer: StreamBuffer } {
    if (!/^[!-~]+\/[ -~]+$/.test(contentType)) throw new TypeError(`${contentType} is not a content type.`);
    const { id, epoch } = this.#run;
    const buffer = new StreamBuffer(this.#outlet, name, { path: streamPath(id, name), contentType, epoch });
    const encode = isJson(contentType) ? this.#encodeValue : encodeBytes;
    const stream: RunStream = {
      name,
      contentType,
      write: (data) => {
        const bytes = encode(data);
        return this.#wait(() => buffer.add(bytes));
      },
      tryWrite: (data) => {
        const bytes = encode(data);
        if (buffer.hasRoomFor(bytes.length)) return void buffer.add(bytes);
        throw new TracksideError('stream_full', `The buffer of the stream ${name} is full.`);
      },
      flush: () => this.#wait(() => buffer.flush()),
      close: () => this.#wait(() => buffer.close()),
    };
    const opened = { stream, buffer };
    this.#byName.set(name, opened);
    return opened;
  }

  readonly #encodeValue = (value: unknown): Uint8Array =>
    utf8(toWholeJson(value, this.#outlet.settings.rules.redacted));

  /** A cancellation ends the wait. */
  #wait(begin: () => Promise<void> | undefined): Promise<void> {
    const waited = new Promise<void>((resolve, reject) => {
      const pending = begin();
      if (!pending) return resolve();
      const cancel = () => reject(new CancelledError());
      this.#onCancel.add(cancel);
      void pending.then(resolve, reject).then(() => this.#onCancel.delete(cancel));
      // Later, so that what is already done does not count as a wait.
      if (this.#run.signal.aborted) queueMicrotask(cancel);
    });
    // A write that is not awaited must not bring the process down. The run's end has the failure too.
    waited.catch(() => {});
    return waited;
  }
}

function encodeBytes(data: unknown): Uint8Array {
  if (typeof data === 'string') return utf8(data);
  // A copy, since the caller may fill its array again.
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
  throw new TypeError('A stream takes a text or bytes, unless its `contentType` is "application/json".');
}
