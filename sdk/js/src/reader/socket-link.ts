import { LONGEST_TIMER_MS } from '../pause.js';
import { PULSE_MS, tokenFrom, type Frame, type Link, type LinkOwner, type Loss } from './link.js';
import type { Request, TokenSource } from './link.js';
import { outputSource } from './output-source.js';

/** The browser's class, or that of the package `ws`. */
export type WebSocketClass = new (url: string) => unknown;

type SocketFrame = (Frame | { type: 'authenticated' | 'pong' }) & { id?: string };

/** Some networks neither pass a WebSocket nor refuse it. */
const OPENING_MS = 5000;
const LEAST_RENEWAL_MS = 250;
const CLOSE_CAUSES: Record<number, Loss['cause']> = { 1009: 'too_large', 4403: 'token_refused' };
/** The hub closes the socket after these errors, and the close code says what to do. */
const BEFORE_A_CLOSE = ['unauthorized', 'token_expired', 'too_slow', 'restarting'];

/** Every subscription on one WebSocket. */
export class SocketLink implements Link {
  isReady = false;
  readonly #tokenSource: TokenSource;
  readonly #owner: LinkOwner;
  readonly #pulse = setInterval(() => this.#checkPulse(), PULSE_MS);
  #socket: WebSocket | undefined;
  #token: string | undefined;
  #complaint: string | undefined;
  #hasHeard = false;
  #isOver = false;
  #silentPulses = 0;
  /** First the limit on opening, and then the token's renewal. */
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(hub: string, token: TokenSource, Socket: WebSocketClass, owner: LinkOwner) {
    this.#tokenSource = token;
    this.#owner = owner;
    tokenFrom(token)
      .then(
        (first) => this.#open(`${hub.replace(/^http/, 'ws')}/ws?manual=true`, first, Socket),
        () => this.#lose('no_token'),
      )
      .catch(() => this.#lose());
  }

  subscribe(id: string, { type, ...request }: Request): void {
    this.#send({ ...request, type: 'subscribe', id, types: type });
  }

  unsubscribe(id: string): void {
    this.#send({ type: 'unsubscribe', id });
  }

  close(): void {
    this.#isOver = true;
    clearInterval(this.#pulse);
    clearTimeout(this.#timer);
    this.#socket?.close();
  }

  #send(message: object): void {
    if (this.#socket?.readyState === 1) this.#socket.send(JSON.stringify(message));
  }

  #open(url: string, token: string | undefined, Socket: WebSocketClass): void {
    if (this.#isOver) return;
    const socket = (this.#socket = new Socket(url) as WebSocket);
    this.#token = token;
    this.#timer = setTimeout(() => this.#lose(), OPENING_MS);
    socket.onopen = () => {
      clearTimeout(this.#timer);
      // The token goes in a message, which keeps it out of proxies' logs.
      if (token) this.#send({ type: 'auth', token });
      else this.#becomeReady();
    };
    socket.onmessage = ({ data }) => this.#read(String(data));
    socket.onclose = ({ code }) => this.#lose(CLOSE_CAUSES[code]);
    socket.onerror = () => this.#lose();
  }

  #read(text: string): void {
    if (this.#isOver) return;
    const frame = JSON.parse(text) as SocketFrame;
    this.#hasHeard = true;
    this.#silentPulses = 0;
    if (frame.type === 'authenticated') {
      this.#planRenewal();
      this.#becomeReady();
    } else if (frame.type === 'error' && (!frame.id || BEFORE_A_CLOSE.includes(frame.code))) {
      this.#complaint = frame.message;
    } else if (frame.id) {
      if (frame.type === 'event' && 'output' in frame.event) frame.event.outputJson = outputSource(text, 2);
      this.#owner.frame(frame.id, frame as Frame);
    }
  }

  #becomeReady(): void {
    if (this.isReady || this.#isOver) return;
    this.isReady = true;
    this.#owner.ready();
  }

  // If this comes too late, the hub closes the socket and the next connection has a new token.
  #planRenewal(): void {
    const left = lifeLeftMs(this.#token ?? '');
    if (typeof this.#tokenSource !== 'function' || !left || this.#isOver) return;
    const renew = () =>
      void tokenFrom(this.#tokenSource).then(
        (token) => this.#send({ type: 'auth', token: (this.#token = token) }),
        () => this.#planRenewal(),
      );
    clearTimeout(this.#timer);
    this.#timer = setTimeout(renew, Math.min(Math.max(left * 0.6, LEAST_RENEWAL_MS), LONGEST_TIMER_MS));
  }

  #checkPulse(): void {
    if (++this.#silentPulses > 1) this.#lose(this.#socket ? undefined : 'no_token');
    else if (this.isReady) this.#send({ type: 'ping' });
  }

  #lose(cause: Loss['cause'] = this.#hasHeard ? 'dropped' : 'unopened'): void {
    if (this.#isOver) return;
    this.close();
    this.#owner.lost({ cause, complaint: this.#complaint });
  }
}

/** How long a JWT that the hub has just accepted will last, if it says. */
function lifeLeftMs(token: string): number | undefined {
  try {
    const claims = atob((token.split('.')[1] ?? '').replaceAll('-', '+').replaceAll('_', '/'));
    const { exp, iat } = JSON.parse(claims) as { exp: number; iat: number };
    // This machine's clock may be wrong either way; the token's whole life does not depend on it.
    const estimates = [exp * 1000 - Date.now(), (exp - iat) * 1000].filter((ms) => ms > 0);
    return estimates.length > 0 ? Math.min(...estimates) : undefined;
  } catch {
    return undefined;
  }
}
