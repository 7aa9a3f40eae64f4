// What a connection asks of a transport.
import type { Notice, TracksideEvent } from '../events.js';
import type { Query } from './query.js';

export type TokenSource = string | (() => string | Promise<string>) | undefined;

/** A subscription, in the keys of the hub's query. */
export type Request = Omit<Query, 'live'>;

export type Frame =
  | Notice
  | { type: 'event'; event: TracksideEvent }
  | { type: 'cursor'; cursor: string }
  | { type: 'error'; code: string; message: string };

export interface Loss {
  /** `unopened`: the hub was never heard. `no_token`: the application's function failed. */
  cause: 'dropped' | 'unopened' | 'no_token' | 'token_refused' | 'too_large';
  /** The hub's last word on why. */
  complaint?: string;
}

export interface LinkOwner {
  ready(): void;
  frame(id: string, frame: Frame): void;
  lost(loss: Loss): void;
}

/** One try at a connection, from asking for a token to its end. */
export interface Link {
  readonly isReady: boolean;
  subscribe(id: string, request: Request): void;
  unsubscribe(id: string): void;
  close(): void;
}

/** Pulses are counted, not timed, so that a hidden tab's slowed timers do not look like silence. */
export const PULSE_MS = 10_000;

export async function tokenFrom(source: TokenSource): Promise<string | undefined> {
  return typeof source === 'function' ? source() : source;
}
