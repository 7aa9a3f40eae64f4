import { TracksideError } from '../error.js';
import { pauseAfter } from '../pause.js';
import { Dialler, type DialOptions } from './dialler.js';
import type { Feed } from './feed.js';
import type { Frame, Link, Loss } from './link.js';

export type Status = 'idle' | 'connecting' | 'connected' | 'reconnecting';

const LONGEST_PAUSE_MS = 10_000;
const RATE_PAUSE_MS = 1000;
const MOST_REFUSED_TOKENS = 3;
const page = globalThis as Partial<typeof globalThis>;

/** Keeps subscriptions going through any number of links, for as long as there are any. */
export class Connection {
  status: Status = 'idle';
  /** Why it is reconnecting, once that is known. */
  problem: TracksideError | undefined;
  readonly #dialler: Dialler;
  readonly #canRenewToken: boolean;
  readonly #announce: () => void;
  readonly #feeds = new Map<string, Feed>();
  #lastId = 0;
  #link: Link | undefined;
  #retry: ReturnType<typeof setTimeout> | undefined;
  /** Changes with each link and each stop, so that a late diagnosis is known as such. */
  #round = 0;
  #failures = 0;
  #refusals = 0;

  constructor(hub: string, options: DialOptions, announce: () => void) {
    this.#dialler = new Dialler(hub, options);
    this.#canRenewToken = typeof options.token === 'function';
    this.#announce = announce;
  }

  /** Returns the function that ends the subscription. */
  add(feed: Feed): () => void {
    const id = String(++this.#lastId);
    this.#feeds.set(id, feed);
    if (this.#link?.isReady) this.#link.subscribe(id, feed.request());
    else if (this.status === 'idle') this.#start();
    return () => {
      if (this.#link?.isReady && this.#feeds.has(id)) this.#link.unsubscribe(id);
      this.#forget(id);
    };
  }

  close(): void {
    this.#refuse([...this.#feeds.keys()], new TracksideError('closed', 'The client was closed.'));
    this.#stopIfUnused();
  }

  #start(): void {
    this.#failures = this.#refusals = 0;
    page.addEventListener?.('online', this.#hurry);
    page.document?.addEventListener('visibilitychange', this.#hurry);
    this.#connect();
    this.#setStatus('connecting');
  }

  #stopIfUnused(): void {
    if (this.#feeds.size > 0) return;
    page.removeEventListener?.('online', this.#hurry);
    page.document?.removeEventListener('visibilitychange', this.#hurry);
    clearTimeout(this.#retry);
    this.#round++;
    this.#link?.close();
    this.#link = undefined;
    this.#setStatus('idle');
  }

  /** A hidden tab's timers may be a minute late, so don't wait for one when the user is back. */
  readonly #hurry = (): void => {
    if (!this.#link && !page.document?.hidden) this.#connect();
  };

  #connect(): void {
    clearTimeout(this.#retry);
    this.#round++;
    this.#link = this.#dialler.dial({
      ready: () => this.#feeds.forEach((feed, id) => this.#link?.subscribe(id, feed.request())),
      frame: (id, frame) => this.#route(id, frame),
      lost: (loss) => this.#recover(loss),
    });
  }

  #route(id: string, frame: Frame): void {
    if (frame.type === 'error') {
      if (frame.code === 'too_many_requests') return this.#askAgain(id);
      return this.#refuse([id], new TracksideError(frame.code, frame.message));
    }
    if (frame.type === 'subscribed') {
      this.#failures = this.#refusals = 0;
      this.#dialler.succeeded();
      this.#setStatus('connected');
    }
    this.#feeds.get(id)?.take(frame);
  }

  #askAgain(id: string): void {
    const link = this.#link;
    const ask = () => {
      const feed = this.#feeds.get(id);
      // A new link has asked for itself.
      if (feed && link === this.#link) link?.subscribe(id, feed.request());
    };
    setTimeout(ask, RATE_PAUSE_MS * (1 + Math.random()));
  }

  #recover(loss: Loss): void {
    const unanswered = [...this.#feeds].filter(([, feed]) => !feed.isSubscribed).map(([id]) => id);
    this.#feeds.forEach((feed) => (feed.isSubscribed = false));
    this.#link = undefined;
    if (loss.cause === 'unopened') void this.#diagnoseAndRetry(loss);
    else this.#planRetry();

    let { problem } = this;
    if (loss.cause === 'no_token') {
      problem = new TracksideError('no_token', "The application's function gave no token.");
    } else if (loss.cause === 'too_large') {
      this.#refuse(unanswered, new TracksideError('too_large', "The query is larger than the hub's limits.frame."));
    } else if (loss.cause === 'token_refused' && !(this.#canRenewToken && this.#refusals++ < MOST_REFUSED_TOKENS)) {
      const error = new TracksideError('unauthorized', loss.complaint ?? 'The hub refused the token.');
      this.#refuse([...this.#feeds.keys()], error);
    }
    if (this.#feeds.size > 0) this.#setStatus('reconnecting', problem);
  }

  async #diagnoseAndRetry(loss: Loss): Promise<void> {
    const round = this.#round;
    const problem = await this.#dialler.diagnose(loss);
    if (round !== this.#round) return;
    if (problem) this.#planRetry();
    else this.#connect();
    this.#setStatus('reconnecting', problem);
  }

  #planRetry(): void {
    this.#retry = setTimeout(() => this.#connect(), pauseAfter(this.#failures++, LONGEST_PAUSE_MS));
  }

  #refuse(ids: string[], error: TracksideError): void {
    const feeds = ids.flatMap((id) => this.#feeds.get(id) ?? []);
    ids.forEach((id) => this.#forget(id));
    feeds.forEach((feed) => feed.refuse(error));
  }

  #forget(id: string): void {
    this.#feeds.delete(id);
    // Swapping one subscription for another keeps the socket.
    queueMicrotask(() => this.#stopIfUnused());
  }

  #setStatus(status: Status, problem?: TracksideError): void {
    if (status === this.status && problem?.message === this.problem?.message) return;
    this.status = status;
    this.problem = problem;
    this.#announce();
  }
}
