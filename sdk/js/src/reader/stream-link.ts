import { bearer } from '../address.js';
import { refusalOf } from '../error.js';
import type { TracksideEvent } from '../events.js';
import { EventStreamParser } from './event-stream.js';
import { PULSE_MS, tokenFrom, type Frame, type Link, type LinkOwner, type Loss } from './link.js';
import type { Request, TokenSource } from './link.js';
import { outputSource } from './output-source.js';
import { queryString } from './query.js';

interface Stream {
  stop: AbortController;
  /** Absent until it is answered: a browser holds requests back past its limit for one host. */
  silentPulses?: number;
}

/** The hub pings an idle stream every 15 s. */
const MOST_SILENT_PULSES = 3;
const TOKEN_ERRORS = ['unauthorized', 'forbidden', 'token_expired'];
const SUBSCRIPTION_ERRORS = ['bad_filter', 'too_large', 'too_many_requests'];

/** Each subscription on Server-Sent Events of its own, by `fetch`, which can send the token in a header. */
export class StreamLink implements Link {
  isReady = false;
  readonly #hub: string;
  readonly #owner: LinkOwner;
  readonly #streams = new Map<string, Stream>();
  readonly #pulse = setInterval(() => this.#checkPulse(), PULSE_MS);
  #token: string | undefined;
  #hasHeard = false;
  #isOver = false;
  #silentPulses = 0;

  constructor(hub: string, token: TokenSource, owner: LinkOwner) {
    this.#hub = hub;
    this.#owner = owner;
    const begin = (first: string | undefined) => {
      if (this.#isOver) return;
      this.#token = first;
      this.isReady = true;
      owner.ready();
    };
    tokenFrom(token).then(begin, () => this.#lose('no_token'));
  }

  subscribe(id: string, request: Request): void {
    const stream = { stop: new AbortController() };
    const end = () => this.#streams.get(id) === stream && this.#lose();
    this.#streams.set(id, stream);
    this.#read(id, stream, request).then(end, end);
  }

  unsubscribe(id: string): void {
    this.#streams.get(id)?.stop.abort();
    this.#streams.delete(id);
  }

  close(): void {
    this.#isOver = true;
    clearInterval(this.#pulse);
    for (const id of this.#streams.keys()) this.unsubscribe(id);
  }

  async #read(id: string, stream: Stream, request: Request): Promise<void> {
    const { signal } = stream.stop;
    const headers = { accept: 'text/event-stream', ...bearer(this.#token) };
    // With a cache, Chromium makes a request wait for an earlier one to the same address.
    const response = await fetch(`${this.#hub}/sse?${queryString(request)}`, { headers, signal, cache: 'no-store' });
    if (!response.ok || !response.body) {
      const { code, message } = await refusalOf(response);
      if (!signal.aborted) this.#heedError(id, code === 'bad_request' ? 'bad_filter' : code, message);
      return;
    }
    const [reader, parser] = [response.body.getReader(), new EventStreamParser()];
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      stream.silentPulses = this.#silentPulses = 0;
      for (const { data } of parser.push(chunk.value)) {
        const frame = frameOf(data);
        this.#hasHeard = true;
        if (signal.aborted) return;
        if (frame.type === 'error') return this.#heedError(id, frame.code, frame.message);
        this.#pass(id, frame);
      }
    }
  }

  /** A handler's mistake is reported as it would be on a WebSocket, and does not end the stream. */
  #pass(id: string, frame: Frame): void {
    try {
      this.#owner.frame(id, frame);
    } catch (error) {
      queueMicrotask(() => {
        throw error;
      });
    }
  }

  #heedError(id: string, code: string, message: string): void {
    if (TOKEN_ERRORS.includes(code)) return this.#lose('token_refused', message);
    if (!SUBSCRIPTION_ERRORS.includes(code)) return this.#lose(undefined, message);
    this.unsubscribe(id);
    this.#pass(id, { type: 'error', code, message });
  }

  #checkPulse(): void {
    let longest = ++this.#silentPulses;
    for (const stream of this.#streams.values()) {
      if (stream.silentPulses !== undefined) longest = Math.max(longest, ++stream.silentPulses);
    }
    if (longest > MOST_SILENT_PULSES) this.#lose();
  }

  #lose(cause: Loss['cause'] = this.#hasHeard ? 'dropped' : 'unopened', complaint?: string): void {
    if (this.#isOver) return;
    this.close();
    this.#owner.lost({ cause, complaint });
  }
}

function frameOf(text: string): Frame {
  const message = JSON.parse(text) as Frame | TracksideEvent;
  if (!('eventType' in message)) return message;
  if ('output' in message) message.outputJson = outputSource(text, 1);
  return { type: 'event', event: message };
}
