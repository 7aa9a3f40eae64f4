// Following a run's stream, over as many connections as it takes.
import { streamPath } from '../address.js';
import { isJson } from '../content-type.js';
import { TracksideError, willPass } from '../error.js';
import type { RunRecord } from '../events.js';
import { pauseAfter, sleep } from '../pause.js';
import { EventStreamParser } from './event-stream.js';

/** `Finished` if its writer closed it, and otherwise how its run ended. The first two are whole. */
export type StreamEnding = 'Finished' | 'Completed' | 'Failed' | 'Cancelled' | 'Lost';

/** The next part of a stream. */
export interface Chunk {
  bytes: Uint8Array;
  /** `bytes` as UTF-8. A character that two chunks share comes with the second. */
  text: string;
  /** In a JSON stream, its values. */
  items: unknown[];
  /** A later attempt has begun again, so drop the chunks before this one. */
  startsOver: boolean;
}

/** A stream that ended before it was whole. Its `code` is `stream_broken`. */
export class BrokenStreamError extends TracksideError {
  readonly ending: StreamEnding;

  constructor(name: string, ending: StreamEnding) {
    super('stream_broken', `The stream ${name} broke off: ${ending}.`);
    this.ending = ending;
  }
}

export const isWhole = (ending: StreamEnding): boolean => ending === 'Finished' || ending === 'Completed';

/** What a reader needs of its client. */
export interface StreamSource {
  closed: AbortSignal;
  request(method: string, path: string, signal: AbortSignal): Promise<Response>;
  getRun(run: string, options: { signal: AbortSignal }): Promise<RunRecord | undefined>;
}

interface Control {
  streamNextOffset: string;
  streamClosed?: boolean;
  ending?: StreamEnding;
  attemptOffset?: string;
}

export type StreamNews =
  | ({ type: 'chunk' } & Chunk)
  /** With no problem, the hub has answered again. */
  | { type: 'connection'; problem?: TracksideError }
  | { type: 'end'; ending: StreamEnding };

const START = '-1';
const SILENCE_MS = 45_000;
const LONGEST_PAUSE_MS = 5000;
const LONGEST_PAUSE_FOR_STREAM_MS = 1000;

/** Gives the latest attempt's bytes, once each. */
export class StreamReader {
  readonly #source: StreamSource;
  readonly #run: string;
  readonly #name: string;
  #offset = START;
  #attemptOffset: string | undefined;
  #isJson: boolean | undefined;
  #decoder = newDecoder();
  #hasGiven = false;
  #failures = 0;

  constructor(source: StreamSource, run: string, name: string) {
    this.#source = source;
    this.#run = run;
    this.#name = name;
  }

  /** Up to the stream's end. Called again, it goes on from there, and finds a stream that replaced it. */
  async *read(own?: AbortSignal): AsyncGenerator<StreamNews> {
    const { closed } = this.#source;
    const signal = AbortSignal.any(own ? [own, closed] : [closed]);
    let ended: RunRecord | undefined;
    for (let absences = 0; ;) {
      signal.throwIfAborted();
      const stop = new AbortController();
      const abort = () => stop.abort();
      signal.addEventListener('abort', abort);
      try {
        if (yield* this.#connect(stop)) return;
      } catch (error) {
        signal.throwIfAborted();
        const code = error instanceof TracksideError ? error.code : undefined;
        if (code === 'gone' && this.#offset !== START) {
          this.#isJson = undefined;
          yield* this.#startOver(undefined);
        } else if (code === 'not_found' && this.#offset === START) {
          // The run may have made the stream just before its end, so it is asked for once more.
          if (ended?.trainState === 'Completed') throw error;
          if (ended) {
            yield { type: 'end', ending: ended.trainState === 'Cancelled' ? 'Cancelled' : 'Failed' };
            return;
          }
          yield { type: 'connection' };
          const run = await this.#source.getRun(this.#run, { signal: stop.signal }).catch(() => undefined);
          if (run?.phase === 'Ended') ended = run;
          else await sleep(pauseAfter(absences++, LONGEST_PAUSE_FOR_STREAM_MS), signal);
        } else if (error instanceof TracksideError && willPass(error)) {
          yield { type: 'connection', problem: error };
          await sleep(pauseAfter(this.#failures++, LONGEST_PAUSE_MS), signal);
        } else {
          throw error;
        }
      } finally {
        signal.removeEventListener('abort', abort);
        abort();
      }
    }
  }

  /** One connection. Gives whether the stream has ended. */
  async *#connect(stop: AbortController): AsyncGenerator<StreamNews, boolean> {
    const patiently = async <Result>(pending: Promise<Result>): Promise<Result> => {
      const timer = setTimeout(() => stop.abort(), SILENCE_MS);
      try {
        return await pending;
      } catch (cause) {
        throw cause instanceof TracksideError ? cause : lostConnection(cause);
      } finally {
        clearTimeout(timer);
      }
    };
    const ask = (method: string, query?: string) =>
      patiently(this.#source.request(method, streamPath(this.#run, this.#name, query), stop.signal));
    this.#isJson ??= isJson((await ask('HEAD')).headers.get('content-type') ?? '');
    // As plain text, an event cannot hold a carriage return.
    const { body, headers } = await ask('GET', `encoding=base64&live=sse&offset=${encodeURIComponent(this.#offset)}`);
    if (!body) throw lostConnection();
    const decode = headers.get('stream-sse-data-encoding') === 'base64' ? fromBase64 : fromText;
    const [reader, parser, first] = [body.getReader(), new EventStreamParser(), this.#offset];
    yield { type: 'connection' };

    // Data counts only with the control event after it, which says where to go on from.
    const held: Uint8Array[] = [];
    for (let next = await patiently(reader.read()); !next.done; next = await patiently(reader.read())) {
      for (const { name, data } of parser.push(next.value)) {
        if (name === 'data') held.push(decode(data));
        if (name !== 'control') continue;
        const { streamNextOffset, streamClosed, ending = 'Finished', attemptOffset } = JSON.parse(data) as Control;
        this.#failures = 0;
        if (attemptOffset !== undefined && attemptOffset !== this.#attemptOffset) {
          yield* this.#startOver(attemptOffset);
          return false;
        }
        this.#offset = streamNextOffset;
        for (const bytes of held.splice(0)) yield* this.#give(bytes, true);
        if (!streamClosed) continue;
        yield* this.#give(new Uint8Array(), false);
        yield { type: 'end', ending };
        return true;
      }
    }
    // A hub ends a connection now and then. One that ends at once must not be hammered.
    if (this.#offset === first) await sleep(pauseAfter(this.#failures++, LONGEST_PAUSE_MS), stop.signal);
    return false;
  }

  *#give(bytes: Uint8Array, hasMore: boolean): Generator<StreamNews> {
    const text = this.#decoder.decode(bytes, { stream: hasMore });
    const items = this.#isJson && text ? (JSON.parse(text) as unknown[]) : [];
    if (this.#isJson ? items.length === 0 : bytes.length === 0 && !text) return;
    this.#hasGiven = true;
    yield { type: 'chunk', bytes, text, items, startsOver: false };
  }

  *#startOver(attemptOffset: string | undefined): Generator<StreamNews> {
    [this.#offset, this.#attemptOffset, this.#decoder] = [attemptOffset ?? START, attemptOffset, newDecoder()];
    if (this.#hasGiven) yield { type: 'chunk', bytes: new Uint8Array(), text: '', items: [], startsOver: true };
    this.#hasGiven = false;
  }
}

export async function* chunksOf(reader: StreamReader, name: string, signal?: AbortSignal): AsyncGenerator<Chunk> {
  for await (const { type, ...news } of reader.read(signal)) {
    if (type === 'chunk') yield news as Chunk;
    if ('ending' in news && !isWhole(news.ending)) throw new BrokenStreamError(name, news.ending);
  }
}

const newDecoder = () => new TextDecoder('utf-8', { ignoreBOM: true });
const fromText = (data: string): Uint8Array => new TextEncoder().encode(data);
const fromBase64 = (data: string): Uint8Array => Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0));

function lostConnection(cause?: unknown): TracksideError {
  return new TracksideError('unreachable', 'The connection to the hub was lost.', { cause });
}
