// The dashboard's tie to its hub: who is signed in, whether the socket is up, and what was missed.
import { Trackside } from '../trackside.js';
import { Api, HUB_URL, Refusal } from './api.js';

const GAP_SHOWN_MS = 30_000;
const SESSION_RETRY_MS = 2000;

/** Dispatches `change`. */
export class Connection extends EventTarget {
  /** @type {{ accessControl: boolean, subject?: string, scopes: string[] } | undefined} */
  session;
  /** Why the hub will not have this token. @type {string | undefined} */
  refusal;
  /** Whether the hub takes this page for another site's, as it does behind a proxy that hides Host. */
  isForeign = false;
  /** @type {{ reason?: string, dropped: number } | undefined} */
  gap;
  #stop = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #gapTimer;

  /** @param {string | undefined} token */
  constructor(token) {
    super();
    this.token = token;
    this.client = new Trackside({ url: HUB_URL, token });
    this.client.addEventListener('status', () => {
      if (this.client.status === 'reconnecting' && !this.session) void this.#tryOrigin();
      this.#announce();
    });
    // A subscription to a rare event holds the socket open on every view, and tries the token.
    this.client.subscribe(
      { type: 'RepositoryDeleted', live: true },
      {
        onNotice: (notice) => (notice.type === 'subscribed' ? this.#readSession() : this.heed(notice)),
        onError: ({ message }) => this.refuse(message),
      },
    );
  }

  get isUp() {
    return this.client.status === 'connected';
  }

  /** @param {string} scope */
  may(scope) {
    return this.session?.accessControl === false || Boolean(this.session?.scopes.includes(scope));
  }

  /** @param {import('../trackside.js').Notice} notice */
  heed({ type, reason, dropped = 0 }) {
    if (type !== 'gap') return;
    this.gap = { reason, dropped: dropped + (this.gap?.dropped ?? 0) };
    clearTimeout(this.#gapTimer);
    this.#gapTimer = setTimeout(this.dismissGap, GAP_SHOWN_MS);
    this.#announce();
  }

  dismissGap = () => {
    this.gap = undefined;
    this.#announce();
  };

  /** @param {string} reason */
  refuse(reason) {
    this.refusal ??= reason;
    this.#announce();
  }

  close() {
    this.#stop.abort();
    this.client.close();
  }

  /** A browser does not say why a WebSocket failed, and sends no Origin with a page's own GET. */
  async #tryOrigin() {
    const answer = await new Api(undefined, this.#stop.signal).send('OPTIONS', 'healthz').catch((error) => error);
    this.isForeign = answer instanceof Refusal && answer.message.includes('auth.allowed_origins');
    this.#announce();
  }

  async #readSession() {
    try {
      this.session = await new Api(this.token, this.#stop.signal).get('v1/session');
      this.#announce();
    } catch (error) {
      if (error instanceof Refusal && [401, 403].includes(error.status)) this.refuse(error.message);
      else if (this.isUp) setTimeout(() => this.#readSession(), SESSION_RETRY_MS);
    }
  }

  #announce() {
    if (!this.#stop.signal.aborted) this.dispatchEvent(new Event('change'));
  }
}
