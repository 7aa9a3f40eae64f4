// The requests that write one stream, as an idempotent producer of Durable Streams.
import { bearer } from '../address.js';
import { TracksideError, refusalOf, unreachable } from '../error.js';
import type { SenderSettings } from '../sender/message.js';

const PATIENCE_MS = 10_000;
const EPOCHS_IN_AN_ATTEMPT = 2 ** 42;
const MOST_ATTEMPTS = 2047;
let latestMs = 0;

/**
 * Higher for each later writer, which shuts the earlier ones out. The attempt alone will not do: a
 * job that goes on after a wait has the same number, and a hub would drop its chunks as repeats.
 */
export function newEpoch(attempt: number): number {
  latestMs = Math.max(latestMs + 1, Date.now());
  return Math.min(attempt, MOST_ATTEMPTS) * EPOCHS_IN_AN_ATTEMPT + latestMs;
}

export interface ProducerSetup {
  path: string;
  contentType: string;
  epoch: number;
  signal: AbortSignal;
}

/** A call that throws may be made again with the same bytes, and a hub takes them once. */
export class Producer {
  readonly #settings: SenderSettings;
  readonly #setup: ProducerSetup;
  #seq = 0;

  constructor(settings: SenderSettings, setup: ProducerSetup) {
    this.#settings = settings;
    this.#setup = setup;
  }

  create(): Promise<void> {
    return this.#request('PUT', { 'trackside-attempt': `${Math.floor(this.#setup.epoch / EPOCHS_IN_AN_ATTEMPT)}` });
  }

  async append(body: Uint8Array<ArrayBuffer>, closes: boolean): Promise<void> {
    const numbers = { 'producer-epoch': `${this.#setup.epoch}`, 'producer-seq': `${this.#seq}` };
    await this.#request('POST', { 'producer-id': 'run', ...numbers, ...(closes && { 'stream-closed': 'true' }) }, body);
    this.#seq++;
  }

  async #request(method: string, own: Record<string, string>, body?: Uint8Array<ArrayBuffer>): Promise<void> {
    const [{ hub, token }, { path, contentType, signal }] = [this.#settings, this.#setup];
    const headers = { 'content-type': contentType, ...bearer(token), ...own };
    // Not `AbortSignal.any`, which in Node 20 leaves something on a long-lived signal for each call.
    const stop = new AbortController();
    const abort = () => stop.abort();
    const timer = setTimeout(abort, PATIENCE_MS);
    signal.addEventListener('abort', abort);
    try {
      const request = { method, headers, body, redirect: 'error', signal: stop.signal } as const;
      const response = await fetch(`${hub}/v1/${path}`, request).catch((cause: unknown) => {
        throw unreachable(hub, cause);
      });
      if (response.ok) return await response.body?.cancel();
      const refusal = await refusalOf(response);
      throw response.headers.has('stream-closed') ? new TracksideError('shut_out', refusal.message) : refusal;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    }
  }
}
