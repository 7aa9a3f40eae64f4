// Trackside's client for browsers and Node. It is one file, so that a page can import it from a hub.
//
//   import { Trackside } from "https://hub.example/trackside.js";
//   const hub = new Trackside();
//   const outcome = await hub.watch("order-1042", { onEvent: console.log });

/**
 * @typedef {object} Junction One step of a run.
 * @property {string} name
 * @property {TrainState} state
 * @property {number} [position] From 0. A step's start and end share it.
 * @property {string} [startedAt]
 * @property {string} [endedAt]
 * @property {number} [durationMs]
 * @property {string} [failureException]
 */

/** @typedef {"InProgress" | "Completed" | "Failed" | "Cancelled"} TrainState */

/**
 * @typedef {object} TracksideEvent Fields without a value are left out.
 * @property {string} eventId
 * @property {string} eventType
 * @property {string} timestamp
 * @property {string} [externalId] The run. Artifact and repository events have none.
 * @property {string} [trainName]
 * @property {TrainState} [trainState]
 * @property {number} [attempt]
 * @property {number} [seq]
 * @property {number} [metadataId]
 * @property {string} [parentId]
 * @property {string} [traceparent]
 * @property {number} [leaseSeconds]
 * @property {Record<string, string>} [tags]
 * @property {{done: number, total?: number, message?: string}} [progress]
 * @property {Junction} [junction]
 * @property {unknown} [output] As `JSON.parse` reads it, which rounds large numbers.
 * @property {string} [outputJson] The output's JSON text, exactly as it was sent.
 * @property {string} [failureJunction]
 * @property {string} [failureException]
 * @property {string} [failureReason]
 * @property {boolean} [presumed] The hub inferred this failure; a true outcome may follow.
 * @property {string} [executor]
 * @property {string} [hostName]
 * @property {string} [hostEnvironment]
 * @property {string} [repo]
 * @property {string} [path]
 * @property {number} [size]
 * @property {{sha256: string, sha1: string, md5: string}} [checksums]
 * @property {Record<string, string[]>} [properties]
 * @property {string} [cursor]
 * @property {boolean} [snapshot] State from before the subscription.
 */

/**
 * @typedef {object} Notice
 * @property {"subscribed" | "gap" | "reset"} type `subscribed` comes after each reconnection too.
 * @property {"slow" | "bus" | "connection"} [reason] Why there is a gap.
 * @property {number} [dropped]
 */

/**
 * @typedef {object} Query A list holds alternatives, and all the keys must match.
 * @property {string | string[]} [run]
 * @property {string | string[]} [train]
 * @property {string | string[]} [type]
 * @property {string | string[]} [tag] As `KEY:VALUE`.
 * @property {string | string[]} [repo]
 * @property {boolean} [snapshot] Start with the state of each open run.
 * @property {boolean} [output] `false` leaves outputs out.
 * @property {string} [after] `"now"` (the default), `"start"` or a cursor.
 * @property {boolean} [live] Read the live feed: it is faster, has no cursor, and may have gaps.
 */

/**
 * @typedef {object} Handlers
 * @property {(event: TracksideEvent) => void} [onEvent]
 * @property {(notice: Notice) => void} [onNotice]
 * @property {(error: TracksideError) => void} [onError] The subscription is refused, and is over.
 */

/** @typedef {{readonly cursor: string | undefined, close(): void}} Subscription */
/** @typedef {"idle" | "connecting" | "connected" | "reconnecting"} Status */

/**
 * @typedef {object} Options
 * @property {string | URL} [url] The hub. By default, the one that served this module.
 * @property {string | (() => string | Promise<string>)} [token] A function is asked for each
 *   connection, and again before its token expires.
 * @property {new (url: string) => any} [WebSocket] For a runtime that has none, such as Node 20.
 */

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;
const RATE_PAUSE_MS = 1000;
const PULSE_MS = 10_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const MOST_REFUSED_TOKENS = 3;
const REMEMBERED_EVENTS = 4096;
const CLOSE_TOO_LARGE = 1009;
const CLOSE_TOKEN_REFUSED = 4403;
const OUTCOMES = ['Completed', 'Failed', 'Cancelled'];
const QUERY_KEYS = ['run', 'train', 'type', 'tag', 'repo', 'snapshot', 'output', 'after', 'live'];
/** The hub closes the socket after these errors, and the close code says what to do. */
const BEFORE_A_CLOSE = ['unauthorized', 'token_expired', 'too_slow', 'restarting'];

/** A refusal that trying again would not cure. A lost connection is never one. */
export class TracksideError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.name = 'TracksideError';
    /** The hub's error code, such as `unauthorized` or `bad_filter`; or `too_large`, or `closed`. */
    this.code = code;
  }
}

/** What one subscription must remember from one connection to the next. */
class Feed {
  /** @type {string | undefined} */
  cursor;
  isSubscribed = false;
  #hasBegun = false;
  /** Without a cursor, a reconnection repeats the snapshot. @type {Set<string>} */
  #seen = new Set();

  /**
   * @param {Query} query
   * @param {Handlers} handlers
   */
  constructor(query, handlers) {
    // A misspelt key or a missing id would otherwise subscribe to everything.
    for (const [key, value] of Object.entries(query)) {
      if (!QUERY_KEYS.includes(key))
        throw new TypeError(`Unknown key "${key}": use ${QUERY_KEYS.join(', ')}.`);
      if (Array.isArray(value) && value.length === 0) throw new TypeError(`"${key}" is an empty list.`);
    }
    if (query.live && query.after)
      throw new TypeError('The live feed has no cursor: leave out "live" or "after".');
    this.query = structuredClone(query);
    this.handlers = handlers;
    if (query.after !== 'now' && query.after !== 'start') this.cursor = query.after;
  }

  /** @param {string} id */
  request(id) {
    const { type, live, after = 'now', ...filter } = this.query;
    return {
      ...filter,
      type: 'subscribe',
      id,
      types: type,
      after: live ? undefined : (this.cursor ?? after),
    };
  }

  /**
   * @param {any} frame
   * @param {string} text
   */
  take(frame, text) {
    const { type, reason, dropped } = frame;
    if (type === 'event') return this.#deliver(frame.event, text);
    if (type === 'cursor') this.cursor = frame.cursor;
    if (type === 'gap') this.handlers.onNotice?.(dropped ? { type, reason, dropped } : { type, reason });
    if (type === 'reset') {
      this.#seen.clear();
      this.handlers.onNotice?.({ type });
    }
    if (type === 'subscribed') {
      const missedSome = this.#hasBegun && !this.cursor && this.query.after !== 'start';
      this.isSubscribed = this.#hasBegun = true;
      this.handlers.onNotice?.({ type });
      if (missedSome) this.handlers.onNotice?.({ type: 'gap', reason: 'connection' });
    }
  }

  /**
   * @param {TracksideEvent} event
   * @param {string} text
   */
  #deliver(event, text) {
    if (event.cursor) this.cursor = event.cursor;
    else if (this.query.run || this.query.snapshot) {
      const identity = `${event.externalId}\n${event.eventId}`;
      if (this.#seen.has(identity)) return;
      this.#seen.add(identity);
      if (this.#seen.size > REMEMBERED_EVENTS) this.#seen.delete(this.#seen.values().next().value ?? '');
    }
    if ('output' in event) event.outputJson = outputSource(text);
    this.handlers.onEvent?.(event);
  }
}

/**
 * The text of `event.output` in a frame, before `JSON.parse` rounds its numbers.
 * @param {string} frame
 */
function outputSource(frame) {
  let [depth, start, previous] = [0, 0, ''];
  for (const { 0: token, index } of frame.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}:,]/g)) {
    if (depth === 2 && start && (token === ',' || token === '}')) return frame.slice(start, index).trim();
    if (depth === 2 && token === ':' && previous === '"output"') start = index + 1;
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    previous = token;
  }
  return undefined;
}

/**
 * How long a JWT that the hub has just accepted will last, or NaN if it does not say.
 * @param {string} token
 */
function lifeLeftMs(token) {
  try {
    const { exp, iat } = JSON.parse(atob(token.split('.')[1].replaceAll('-', '+').replaceAll('_', '/')));
    // This machine's clock may be wrong either way; the token's whole life does not depend on it.
    const estimates = [exp * 1000 - Date.now(), (exp - iat) * 1000].filter((ms) => ms > 0);
    return estimates.length > 0 ? Math.min(...estimates) : NaN;
  } catch {
    return NaN;
  }
}

/** One try at a connection, from asking for a token to the socket's end. */
class Link {
  isReady = false;
  /** The hub's last word on why it closes. */
  complaint = '';
  /** @type {WebSocket | undefined} */
  #socket;
  #token = '';
  #isOver = false;
  #silentPulses = 0;
  // Pulses are counted, not timed, so a hidden tab's slowed timers do not look like silence.
  #pulse = setInterval(() => this.#checkPulse(), PULSE_MS);
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #renewal;
  #options;
  #owner;

  /**
   * @param {Options & {url: string, WebSocket: {}}} options
   * @param {{ready(): void, frame(frame: any, text: string): void, lost(code?: number): void}} owner
   */
  constructor(options, owner) {
    this.#options = options;
    this.#owner = owner;
    this.#open().catch(() => this.#lose());
  }

  /** @param {object} message */
  send(message) {
    if (this.#socket?.readyState === 1) this.#socket.send(JSON.stringify(message));
  }

  close() {
    this.#isOver = true;
    clearInterval(this.#pulse);
    clearTimeout(this.#renewal);
    this.#socket?.close();
  }

  async #askForToken() {
    const { token } = this.#options;
    this.#token = (typeof token === 'function' ? await token() : token) ?? '';
  }

  async #open() {
    await this.#askForToken();
    if (this.#isOver) return;
    /** @type {WebSocket} */
    const socket = (this.#socket = new this.#options.WebSocket(this.#options.url));
    // The token goes in a message, which keeps it out of proxies' logs.
    socket.onopen = () =>
      this.#token ? this.send({ type: 'auth', token: this.#token }) : this.#becomeReady();
    socket.onmessage = ({ data }) => this.#read(String(data));
    socket.onclose = ({ code }) => this.#lose(code);
    socket.onerror = () => this.#lose();
  }

  /** @param {string} text */
  #read(text) {
    if (this.#isOver) return;
    this.#silentPulses = 0;
    const frame = JSON.parse(text);
    if (frame.type === 'authenticated') {
      this.#planRenewal();
      this.#becomeReady();
    } else if (frame.type === 'error' && (!frame.id || BEFORE_A_CLOSE.includes(frame.code))) {
      this.complaint = frame.message;
    } else {
      this.#owner.frame(frame, text);
    }
  }

  #becomeReady() {
    if (this.isReady || this.#isOver) return;
    this.isReady = true;
    this.#owner.ready();
  }

  // If this comes too late, the hub closes the socket and the next connection has a new token.
  #planRenewal() {
    const left = lifeLeftMs(this.#token);
    if (typeof this.#options.token !== 'function' || !left || this.#isOver) return;
    const renew = () =>
      this.#askForToken().then(
        () => this.send({ type: 'auth', token: this.#token }),
        () => this.#planRenewal(),
      );
    clearTimeout(this.#renewal);
    this.#renewal = setTimeout(renew, Math.min(Math.max(left * 0.6, FIRST_PAUSE_MS), LONGEST_TIMER_MS));
  }

  #checkPulse() {
    if (++this.#silentPulses > 1) this.#lose();
    else if (this.isReady) this.send({ type: 'ping' });
  }

  /** @param {number} [code] */
  #lose(code) {
    if (this.#isOver) return;
    this.close();
    this.#owner.lost(code);
  }
}

/**
 * A hub. Its subscriptions share one socket, which is open for as long as there are any.
 * It dispatches a `status` event when {@link Trackside.status} changes.
 */
export class Trackside extends EventTarget {
  #options;
  /** @type {Map<string, Feed>} */
  #feeds = new Map();
  #lastId = 0;
  /** @type {Link | undefined} */
  #link;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #retry;
  #failures = 0;
  #refusals = 0;
  /** @type {Status} */
  #status = 'idle';

  /** @param {Options} [options] */
  constructor({ url, token, WebSocket = globalThis.WebSocket } = {}) {
    super();
    const base = new URL(url ?? import.meta.url.replace(/[^/]*$/, ''), globalThis.location?.href);
    if (!/^(http|ws)s?:$/.test(base.protocol))
      throw new TypeError("Give the hub's http(s) address as `url`.");
    if (!WebSocket)
      throw new TypeError('This runtime has no WebSocket: pass the one from "ws" as `WebSocket`.');
    const address = `${base.origin.replace(/^http/, 'ws')}${base.pathname.replace(/\/$/, '')}/ws?manual=true`;
    this.#options = { url: address, token, WebSocket };
  }

  /** @returns {Status} */
  get status() {
    return this.#status;
  }

  /**
   * Follows the events that match, through any number of reconnections.
   * @param {Query} query
   * @param {Handlers} handlers
   * @returns {Subscription}
   */
  subscribe(query, handlers) {
    const [id, feed] = [String(++this.#lastId), new Feed(query, handlers)];
    this.#feeds.set(id, feed);
    if (this.#link?.isReady) this.#link.send(feed.request(id));
    else if (this.#status === 'idle') this.#start();
    return {
      get cursor() {
        return feed.cursor;
      },
      close: () => {
        if (this.#link?.isReady && this.#feeds.has(id)) this.#link.send({ type: 'unsubscribe', id });
        this.#forget(id);
      },
    };
  }

  /**
   * Follows one run, begun or not, and resolves with its outcome: Completed, Failed or Cancelled.
   * It rejects only if the hub refuses, the signal aborts or the client is closed.
   * @param {string} run
   * @param {Omit<Handlers, "onError"> & {signal?: AbortSignal, live?: boolean}} [options]
   * @returns {Promise<TracksideEvent>}
   */
  watch(run, { onEvent, onNotice, signal, live } = {}) {
    return new Promise((resolve, reject) => {
      if (typeof run !== 'string' || !run) throw new TypeError("watch() needs a run's id.");
      signal?.throwIfAborted();
      let attempt = 0;
      /** @type {<T>(settle: (value: T) => void, value: T) => void} */
      const finish = (settle, value) => {
        subscription.close();
        signal?.removeEventListener('abort', abort);
        settle(value);
      };
      const abort = () => finish(reject, signal?.reason);
      /** @param {TracksideEvent} event */
      const follow = (event) => {
        // The record also holds what came late, such as the end of an earlier attempt.
        if ((event.attempt ?? attempt) < attempt) return;
        attempt = event.attempt ?? attempt;
        if (OUTCOMES.includes(event.eventType)) finish(resolve, event);
        onEvent?.(event);
      };
      /** @param {Notice} notice */
      const heed = (notice) => {
        if (notice.type === 'reset') attempt = 0;
        onNotice?.(notice);
      };
      const handlers = { onEvent: follow, onNotice: heed, onError: finish.bind(null, reject) };
      const subscription = this.subscribe({ run, live }, handlers);
      signal?.addEventListener('abort', abort);
    });
  }

  /** Ends every subscription with the error `closed`, and closes the socket. */
  close() {
    this.#refuse([...this.#feeds.keys()], new TracksideError('closed', 'The client was closed.'));
    this.#stopIfUnused();
  }

  #start() {
    this.#failures = this.#refusals = 0;
    globalThis.addEventListener?.('online', this.#hurry);
    globalThis.document?.addEventListener('visibilitychange', this.#hurry);
    this.#connect();
    this.#setStatus('connecting');
  }

  #stopIfUnused() {
    if (this.#feeds.size > 0) return;
    globalThis.removeEventListener?.('online', this.#hurry);
    globalThis.document?.removeEventListener('visibilitychange', this.#hurry);
    clearTimeout(this.#retry);
    this.#link?.close();
    this.#link = undefined;
    this.#setStatus('idle');
  }

  /** A hidden tab's timers may be a minute late, so don't wait for one when the user is back. */
  #hurry = () => {
    if (!this.#link && !globalThis.document?.hidden) this.#connect();
  };

  #connect() {
    clearTimeout(this.#retry);
    this.#link = new Link(this.#options, {
      ready: () => this.#feeds.forEach((feed, id) => this.#link?.send(feed.request(id))),
      frame: (frame, text) => this.#route(frame, text),
      lost: (code) => this.#recover(code),
    });
  }

  /**
   * @param {any} frame
   * @param {string} text
   */
  #route(frame, text) {
    if (frame.code === 'too_many_requests') return this.#askAgain(frame.id);
    if (frame.type === 'error')
      return this.#refuse([frame.id], new TracksideError(frame.code, frame.message));
    if (frame.type === 'subscribed') {
      this.#failures = this.#refusals = 0;
      this.#setStatus('connected');
    }
    this.#feeds.get(frame.id)?.take(frame, text);
  }

  /** @param {string} id */
  #askAgain(id) {
    const link = this.#link;
    const ask = () => {
      const feed = this.#feeds.get(id);
      // A new link has asked for itself.
      if (feed && link === this.#link) link?.send(feed.request(id));
    };
    setTimeout(ask, RATE_PAUSE_MS * (1 + Math.random()));
  }

  /** @param {number} [code] */
  #recover(code) {
    const complaint = this.#link?.complaint;
    const unanswered = [...this.#feeds].filter(([, feed]) => !feed.isSubscribed).map(([id]) => id);
    this.#feeds.forEach((feed) => (feed.isSubscribed = false));
    this.#link = undefined;
    const longest = Math.min(FIRST_PAUSE_MS * 2 ** this.#failures++, LONGEST_PAUSE_MS);
    this.#retry = setTimeout(() => this.#connect(), longest * (0.25 + 0.75 * Math.random()));
    const mayTryAnother = typeof this.#options.token === 'function' && this.#refusals < MOST_REFUSED_TOKENS;
    if (code === CLOSE_TOKEN_REFUSED && !mayTryAnother) {
      const error = new TracksideError('unauthorized', complaint || 'The hub refused the token.');
      this.#refuse([...this.#feeds.keys()], error);
    } else if (code === CLOSE_TOKEN_REFUSED) {
      this.#refusals++;
    } else if (code === CLOSE_TOO_LARGE) {
      this.#refuse(
        unanswered,
        new TracksideError('too_large', "The query is larger than the hub's limits.frame."),
      );
    }
    if (this.#feeds.size > 0) this.#setStatus('reconnecting');
  }

  /**
   * @param {string[]} ids
   * @param {TracksideError} error
   */
  #refuse(ids, error) {
    const feeds = ids.flatMap((id) => this.#feeds.get(id) ?? []);
    ids.forEach((id) => this.#forget(id));
    for (const { handlers } of feeds) {
      if (handlers.onError) handlers.onError(error);
      else if (error.code !== 'closed') console.error(error);
    }
  }

  /** @param {string} id */
  #forget(id) {
    this.#feeds.delete(id);
    // Swapping one subscription for another keeps the socket.
    queueMicrotask(() => this.#stopIfUnused());
  }

  /** @param {Status} status */
  #setStatus(status) {
    if (status === this.#status) return;
    this.#status = status;
    this.dispatchEvent(new Event('status'));
  }
}

const SHOWN_STEPS = 100;
const SHOWN_OUTPUT = 20_000;
/** @type {Record<string, string>} */
const MARKS = { InProgress: '▸', Completed: '✓', Failed: '✕', Cancelled: '⊘' };
/** @type {Record<string, string>} */
const STATE_NAMES = { InProgress: 'Running', WorkerLost: 'Worker lost', Waiting: 'Waiting for the run' };
const RUN_STYLE = `
  :host { display: block; padding: .75em 1em; border: 1px solid #8885; border-radius: .5em; }
  :host([hidden]), [hidden], :empty:not(progress) { display: none; }
  header { display: flex; gap: 1em; justify-content: space-between; }
  * { overflow-wrap: anywhere; unicode-bidi: isolate; }
  progress { display: block; width: 100%; margin-top: .5em; }
  p, ol, pre { margin: .5em 0 0; padding: 0; list-style: none; }
  pre { max-height: 16em; overflow: auto; white-space: pre-wrap; }
  [part=state] { flex: none; font-weight: 600; }
  :host([state=Completed]) [part=state] { color: color-mix(in srgb, #16a34a 70%, currentColor); }
  :host([state=Failed]) [part=state] { color: color-mix(in srgb, #ef4444 70%, currentColor); }
  :host([state=WorkerLost]) { border-style: dashed; }`;

/** Elements with the same `hub` and `token` share a client. @type {Map<string, Trackside>} */
const sharedClients = new Map();

/**
 * @param {string | undefined} url
 * @param {string | undefined} token
 */
function sharedClient(url, token) {
  const key = JSON.stringify([url, token]);
  const known = sharedClients.get(key);
  if (known) return known;
  const client = new Trackside({ url, token });
  client.addEventListener('status', () => client.status === 'idle' && sharedClients.delete(key));
  sharedClients.set(key, client);
  return client;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} name
 */
function part(tag, name) {
  const element = document.createElement(tag);
  element.setAttribute('part', name);
  return element;
}

/** `<trackside-run run="ID" hub="URL" token="…">`: a run's progress, steps and outcome. */
function defineRunElement() {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(RUN_STYLE);

  class RunElement extends HTMLElement {
    static observedAttributes = ['run', 'hub', 'token'];
    #parts = {
      train: part('strong', 'train'),
      state: part('span', 'state'),
      progress: part('progress', 'progress'),
      message: part('p', 'message'),
      steps: part('ol', 'steps'),
      output: part('pre', 'output'),
      connection: part('p', 'connection'),
    };
    /** @type {Map<number | string, HTMLElement>} */
    #steps = new Map();
    #attempt = 0;
    /** @type {Trackside | undefined} */
    #client;
    /** @type {(() => void) | undefined} */
    #stop;
    #isPlanned = false;

    constructor() {
      super();
      const { train, state, progress, message, steps, output, connection } = this.#parts;
      const root = this.attachShadow({ mode: 'open' });
      const header = document.createElement('header');
      header.append(train, state);
      state.role = connection.role = 'status';
      progress.ariaLabel = 'Progress';
      root.adoptedStyleSheets = [sheet];
      root.append(header, progress, message, steps, output, connection);
      // A page may have set the property before this module was loaded.
      this.#client = this.client;
      delete this.client;
    }

    /** Replaces `hub` and `token`, for a token that must be renewed. */
    get client() {
      return this.#client;
    }

    set client(client) {
      this.#client = client;
      this.#planRestart();
    }

    connectedCallback() {
      this.#planRestart();
    }

    disconnectedCallback() {
      this.#planRestart();
    }

    attributeChangedCallback() {
      this.#planRestart();
    }

    #planRestart() {
      if (!this.#isPlanned) queueMicrotask(() => this.#restart());
      this.#isPlanned = true;
    }

    #restart() {
      this.#isPlanned = false;
      this.#stop?.();
      const [run, hub, token] = RunElement.observedAttributes.map(
        (name) => this.getAttribute(name) || undefined,
      );
      const { train, connection } = this.#parts;
      this.#begin(0);
      this.#setState('Waiting');
      train.textContent = run ?? '';
      connection.textContent = '';
      if (!run || !this.isConnected) return;
      const client = this.#client ?? sharedClient(hub, token);
      const showStatus = () => {
        connection.textContent = client.status === 'reconnecting' ? 'Connection lost. Reconnecting…' : '';
      };
      /** @param {TracksideError} error */
      const onError = (error) => {
        this.#stop?.();
        connection.textContent = `Cannot follow this run: ${error.message}`;
      };
      const subscription = client.subscribe(
        { run, live: true },
        { onEvent: (event) => this.#show(event), onError },
      );
      client.addEventListener('status', showStatus);
      showStatus();
      this.#stop = () => {
        client.removeEventListener('status', showStatus);
        subscription.close();
      };
    }

    /** @param {number} attempt */
    #begin(attempt) {
      const { progress, message, steps, output } = this.#parts;
      this.#attempt = attempt;
      this.#steps.clear();
      for (const element of [message, steps, output]) element.replaceChildren();
      progress.removeAttribute('value');
    }

    /** @param {string} state */
    #setState(state) {
      const name = (STATE_NAMES[state] ?? state) + (this.#attempt > 1 ? ` (attempt ${this.#attempt})` : '');
      this.setAttribute('state', state);
      if (this.#parts.state.textContent !== name) this.#parts.state.textContent = name;
      this.#parts.progress.hidden = state !== 'InProgress';
    }

    /** @param {TracksideEvent} event */
    #show(event) {
      const { eventType, attempt = 1, progress, junction } = event;
      const parts = this.#parts;
      if (attempt < this.#attempt) return;
      if (attempt > this.#attempt) this.#begin(attempt);
      parts.train.textContent = event.trainName ?? '';
      if (junction) this.#showStep(junction);
      if (progress) {
        const { done, total, message } = progress;
        if (total) parts.progress.value = done / total;
        parts.message.textContent = [total ? `${done} of ${total}` : done, message]
          .filter(Boolean)
          .join(' · ');
      }
      if (OUTCOMES.includes(eventType)) this.#showOutcome(event);
      else if (eventType === 'Retrying') this.#setState(eventType);
      else if (event.trainState === 'InProgress') this.#setState('InProgress');
    }

    /** @param {Junction} junction */
    #showStep({ position, name, state }) {
      const item = this.#steps.get(position ?? name) ?? this.#parts.steps.appendChild(part('li', 'step'));
      this.#steps.set(position ?? name, item);
      item.dataset.state = state;
      item.textContent = `${MARKS[state]} ${name}`;
      item.ariaLabel = `${name}: ${STATE_NAMES[state] ?? state}`;
      if (this.#steps.size <= SHOWN_STEPS) return;
      const [[oldest, oldestItem]] = this.#steps;
      oldestItem.remove();
      this.#steps.delete(oldest);
    }

    /** @param {TracksideEvent} event */
    #showOutcome(event) {
      const { failureJunction, failureException, failureReason, outputJson = '' } = event;
      this.#setState(event.presumed ? 'WorkerLost' : event.eventType);
      const failure = [failureJunction, failureException, failureReason];
      this.#parts.message.textContent = failure.filter(Boolean).join(': ');
      this.#parts.output.textContent =
        outputJson.slice(0, SHOWN_OUTPUT) + (outputJson[SHOWN_OUTPUT] ? '…' : '');
      // A step whose end was not seen is no longer running, and how it ended is not known.
      for (const item of this.#steps.values()) {
        if (item.dataset.state !== 'InProgress') continue;
        item.textContent = `·${item.textContent?.slice(1)}`;
        item.ariaLabel = null;
        delete item.dataset.state;
      }
      // A worker that was presumed lost may yet report its true outcome.
      if (!event.presumed) this.#stop?.();
      this.dispatchEvent(new CustomEvent('outcome', { detail: event, bubbles: true }));
    }
  }
  customElements.define('trackside-run', RunElement);
}

if (globalThis.customElements && !customElements.get('trackside-run')) defineRunElement();
