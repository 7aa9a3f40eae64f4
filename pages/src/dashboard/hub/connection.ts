// The dashboard's tie to its hub: who is signed in, whether the socket is up, and what was missed.
import { type Notice, Trackside } from 'trackside';
import { HUB_URL } from '../../shared/storage';
import { Api, isRefusal } from './api';
import type { Session } from './types';

const GAP_SHOWN_MS = 30_000;
const SESSION_RETRY_MS = 2000;

const identity = ({ subject, scopes, narrowed }: Session) => JSON.stringify([subject, scopes, narrowed]);

/** Dispatches `change`, and `replaced` if its cookie has become another user's. */
export class Connection extends EventTarget {
  session?: Session;
  /** Why the hub will not have this user. */
  refusal?: string;
  /** Whether the hub takes this page for another site's, as it does behind a proxy that hides Host. */
  isForeign = false;
  gap?: { reason?: string; dropped: number };
  readonly token?: string;
  readonly client: Trackside;
  #stop = new AbortController();
  #gapTimer?: number;
  #clockAheadMs = 0;

  constructor(token: string | undefined) {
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
        onNotice: (notice) => (notice.type === 'subscribed' ? void this.#readSession() : this.heed(notice)),
        onError: ({ message }) => this.refuse(message),
      },
    );
    // While the tab was away, the clock may have been set, or someone else have signed in.
    const onReturn = () => !document.hidden && this.isUp && void this.#readSession();
    document.addEventListener('visibilitychange', onReturn, { signal: this.#stop.signal });
  }

  get isUp() {
    return this.client.status === 'connected';
  }

  /** By the hub's clock. */
  now() {
    return Date.now() + this.#clockAheadMs;
  }

  may(scope: string) {
    return this.session?.accessControl === false || Boolean(this.session?.scopes.includes(scope));
  }

  get isNarrowed() {
    return Boolean(this.session?.narrowed?.length);
  }

  /** Alerts and schedules are of whole trains, so someone who sees only some of a train's runs gets none. */
  get seesAlerts() {
    return this.may('operate') && !this.session?.narrowed?.some((by) => by === 'runs' || by === 'tags');
  }

  heed({ type, reason, dropped = 0 }: Notice) {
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

  refuse(reason: string) {
    this.refusal ??= reason;
    this.#announce();
    this.close();
  }

  close() {
    this.#stop.abort();
    this.client.close();
  }

  /** A browser does not say why a WebSocket failed, and sends no Origin with a page's own GET. */
  async #tryOrigin() {
    const answer = await new Api(undefined, this.#stop.signal)
      .send('OPTIONS', '/healthz')
      .catch((error: unknown) => error);
    this.isForeign = isRefusal(answer, 403) && answer.message.includes('auth.allowed_origins');
    this.#announce();
  }

  async #readSession() {
    try {
      const asked = Date.now();
      const session = await new Api(this.token, this.#stop.signal).get('/v1/session');
      if (this.session && identity(session) !== identity(this.session)) {
        return void this.dispatchEvent(new Event('replaced'));
      }
      // The hub read its clock at some time in between. If that fits this clock, the two agree.
      const hubTime = Date.parse(session.now);
      this.#clockAheadMs = hubTime - Math.min(Math.max(hubTime, asked), Date.now()) || 0;
      this.session = session;
      this.#announce();
    } catch (error) {
      if (isRefusal(error, 401, 403)) this.refuse(error.message);
      else if (this.isUp) setTimeout(() => void this.#readSession(), SESSION_RETRY_MS);
    }
  }

  #announce() {
    if (!this.#stop.signal.aborted) this.dispatchEvent(new Event('change'));
  }
}
