import { TracksideError } from '../error.js';
import type { Link, LinkOwner, Loss, TokenSource } from './link.js';
import { probe } from './probe.js';
import { SocketLink, type WebSocketClass } from './socket-link.js';
import { StreamLink } from './stream-link.js';

export type Transport = 'websocket' | 'sse';

export interface DialOptions {
  token: TokenSource;
  WebSocket: WebSocketClass | undefined;
  transport: Transport | undefined;
}

const PROBE_MS = 5000;
/** One failure may be a hub that was just starting. Two, each while HTTP works, are the network. */
const FAILURES_THAT_MEAN_BLOCKED = 2;

/** Chooses the transport of each new link, by what became of the ones before. */
export class Dialler {
  readonly #hub: string;
  readonly #options: DialOptions;
  #socketFailures = 0;
  #latest: Transport = 'websocket';

  constructor(hub: string, options: DialOptions) {
    this.#hub = hub;
    this.#options = options;
  }

  dial(owner: LinkOwner): Link {
    const { token, WebSocket, transport } = this.#options;
    const isBlocked = this.#socketFailures >= FAILURES_THAT_MEAN_BLOCKED;
    if (WebSocket && (transport ? transport === 'websocket' : !isBlocked)) {
      this.#latest = 'websocket';
      return new SocketLink(this.#hub, token, WebSocket, owner);
    }
    this.#latest = 'sse';
    // The network may change, so a WebSocket gets one try before the next stream.
    this.#socketFailures = FAILURES_THAT_MEAN_BLOCKED - 1;
    return new StreamLink(this.#hub, token, owner);
  }

  /** The latest link works. */
  succeeded(): void {
    if (this.#latest === 'websocket') this.#socketFailures = 0;
  }

  /** Finds out why the latest link never opened. It gives nothing if only WebSockets are at fault. */
  async diagnose({ complaint }: Loss): Promise<TracksideError | undefined> {
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(), PROBE_MS);
    const transport = this.#latest;
    const problem = await probe(this.#hub, stop.signal);
    clearTimeout(timer);
    if (problem) return problem;
    if (transport === 'websocket' && !this.#options.transport) {
      this.#socketFailures++;
      return undefined;
    }
    const message = `${this.#hub} answers, but gives no events. ${complaint ?? 'Is it a Trackside hub?'}`;
    return new TracksideError('unavailable', message);
  }
}
