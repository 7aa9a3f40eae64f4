import { bearer, environment, filePath, hubAddress, noHub, runPath } from '../address.js';
import { TracksideError, refusalOf, unreachable } from '../error.js';
import type { Junction, Outcome, RunDetails, RunRecord } from '../events.js';
import { Connection, type Status } from './connection.js';
import type { Transport } from './dialler.js';
import { Feed, type Handlers } from './feed.js';
import { tokenFrom, type TokenSource } from './link.js';
import { RUNS_KEYS, checkedCopy, queryString, type Query, type RunsQuery } from './query.js';
import { StreamReader, chunksOf, type Chunk } from './run-stream.js';
import type { WebSocketClass } from './socket-link.js';
import { watch, type WatchOptions } from './watch.js';

export interface Options {
  /** The hub. By default the one that served this module, or in Node `TRACKSIDE_HUB`. */
  url?: string | URL;
  /** A function is asked for each connection and request, and before its token expires. In Node, `TRACKSIDE_TOKEN`. */
  token?: TokenSource;
  /** Without one, as in Node 20, subscriptions use Server-Sent Events. */
  WebSocket?: WebSocketClass;
  /** By default a WebSocket, and Server-Sent Events where that is blocked. */
  transport?: Transport;
}

export interface Subscription {
  readonly cursor: string | undefined;
  close(): void;
}

export interface RequestOptions {
  signal?: AbortSignal;
}

// Under jsdom the global EventTarget may be Node's while the global Event is the page's.
const realm = (globalThis as Partial<typeof globalThis>).document?.defaultView ?? globalThis;
const Emitter: typeof EventTarget = realm.EventTarget;
const StatusEvent = realm.Event;

const METHODS = [
  ...(['subscribe', 'watch', 'getRun', 'listRuns', 'listSteps', 'cancel', 'fetchFile', 'close'] as const),
  ...(['readStream', 'streamReader'] as const),
  ...(['addEventListener', 'removeEventListener', 'dispatchEvent'] as const),
];

/**
 * A hub, to read from. Its subscriptions share one socket, which is open only while there are any.
 * It dispatches a `status` event when `status` or `problem` changes.
 */
export class Trackside extends Emitter {
  declare readonly status: Status;
  /** Why it is reconnecting, once that is known. */
  declare readonly problem: TracksideError | undefined;
  readonly #hub: string | undefined;
  readonly #token: TokenSource;
  readonly #connection: Connection | undefined;
  #closing = new AbortController();

  constructor(options: Options = {}) {
    super();
    const { url, token = environment('TRACKSIDE_TOKEN'), WebSocket = globalThis.WebSocket, transport } = options;
    if (transport !== undefined && transport !== 'sse' && !(transport === 'websocket' && WebSocket)) {
      throw new TypeError('`transport` must be "sse", or "websocket" where there is a `WebSocket` class.');
    }
    const announce = () => void this.dispatchEvent(new StatusEvent('status'));
    this.#hub = hubAddress(url);
    this.#token = token;
    this.#connection = this.#hub ? new Connection(this.#hub, { token, WebSocket, transport }, announce) : undefined;

    // Behind a Proxy, as in Vue's state, `this` would have no private fields.
    for (const name of METHODS) Object.defineProperty(this, name, { value: this[name].bind(this), writable: true });
    Object.defineProperties(this, {
      status: { get: () => this.#connection?.status ?? 'idle' },
      problem: { get: () => this.#connection?.problem },
    });
  }

  /** Follows the events that match, through any number of reconnections. */
  subscribe(query: Query, handlers: Handlers): Subscription {
    const feed = new Feed(query, handlers);
    let isClosed = false;
    if (!this.#connection) queueMicrotask(() => isClosed || feed.refuse(noHub()));
    return {
      get cursor() {
        return feed.cursor;
      },
      close: this.#connection?.add(feed) ?? (() => void (isClosed = true)),
    };
  }

  /**
   * Follows one run, begun or not, and resolves with its outcome. It waits through queues, waits
   * and retries, and rejects only if the hub refuses, the signal aborts or the client is closed.
   */
  watch(run: string, options: WatchOptions = {}): Promise<Outcome> {
    return watch(this, run, options);
  }

  /** A run with its attempts and files, or nothing if the token covers no such run. */
  async getRun(run: string, options?: RequestOptions): Promise<RunDetails | undefined> {
    try {
      return await this.#read(runPath(run), options);
    } catch (error) {
      if (error instanceof TracksideError && error.code === 'not_found') return undefined;
      throw error;
    }
  }

  /** A page of runs, newest first. Pass its `next` as `after` for the following one. */
  async listRuns(query: RunsQuery = {}, options?: RequestOptions): Promise<{ runs: RunRecord[]; next?: string }> {
    return this.#read(`runs?${queryString(checkedCopy(query, RUNS_KEYS))}`, options);
  }

  /** A page of the steps of all a run's attempts, oldest first. */
  async listSteps(
    run: string,
    { after, limit, signal }: RequestOptions & { after?: string; limit?: number } = {},
  ): Promise<{ junctions: Junction[]; next?: string }> {
    return this.#read(runPath(run, '/junctions', queryString({ after, limit })), { signal });
  }

  /** Asks a run to stop, and with `children` its descendants too. Gives false if it had ended. */
  async cancel(run: string, { children, signal }: RequestOptions & { children?: boolean } = {}): Promise<boolean> {
    try {
      const path = runPath(run, '/cancel', children ? 'children=true' : '');
      await (await this.#request('POST', path, signal)).arrayBuffer();
      return true;
    } catch (error) {
      if (error instanceof TracksideError && error.code === 'conflict') return false;
      throw error;
    }
  }

  /** A file that the run attached, by its path in its repository. */
  async fetchFile(run: string, path: string, { signal }: RequestOptions = {}): Promise<Response> {
    return this.#request('GET', runPath(run, `/files/${filePath(path)}`), signal);
  }

  /**
   * A run's stream from its start, as it is written. It waits for the stream to exist, and through any
   * outage. The loop ends if the stream is whole, and otherwise throws `BrokenStreamError`.
   */
  readStream(run: string, name: string, { signal }: RequestOptions = {}): AsyncGenerator<Chunk> {
    return chunksOf(this.streamReader(run, name), name, signal);
  }

  /** @internal */
  streamReader(run: string, name: string): StreamReader {
    const source = { request: this.#request.bind(this), getRun: this.getRun.bind(this), closed: this.#closing.signal };
    return new StreamReader(source, run, name);
  }

  /** Ends every subscription and stream with the error `closed`, and closes the socket. */
  close(): void {
    this.#closing.abort(new TracksideError('closed', 'The client was closed.'));
    this.#closing = new AbortController();
    this.#connection?.close();
  }

  async #read<Body>(path: string, { signal }: RequestOptions = {}): Promise<Body> {
    return (await this.#request('GET', path, signal)).json() as Promise<Body>;
  }

  async #request(method: string, path: string, signal: AbortSignal | undefined): Promise<Response> {
    const hub = this.#hub;
    if (!hub) throw noHub();
    const headers = bearer(await tokenFrom(this.#token));
    // With a cache, Chromium makes a request wait for an earlier one to the same address.
    const cache = path.includes('live=sse') ? 'no-store' : 'default';
    const response = await fetch(`${hub}/v1/${path}`, { method, headers, signal, cache }).catch((cause: unknown) => {
      throw signal?.aborted ? cause : unreachable(hub, cause);
    });
    if (!response.ok) throw await refusalOf(response);
    return response;
  }
}
