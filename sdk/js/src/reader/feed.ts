import type { TracksideError } from '../error.js';
import type { Notice, TracksideEvent } from '../events.js';
import type { Frame, Request } from './link.js';
import { QUERY_KEYS, checkedCopy, type Query } from './query.js';
import { isOutdated, phaseOf } from './standing.js';

export interface Handlers {
  onEvent?: (event: TracksideEvent) => void;
  onNotice?: (notice: Notice) => void;
  /** The subscription is refused, and is over. */
  onError?: (error: TracksideError) => void;
}

const REMEMBERED = 4096;

/** What one subscription must remember from one connection to the next. */
export class Feed {
  cursor: string | undefined;
  isSubscribed = false;
  readonly #query: Query;
  readonly #handlers: Handlers;
  #hasBegun = false;
  /** Without a cursor, a reconnection repeats the snapshot. */
  readonly #seen = new Set<string>();
  readonly #standings = new Map<string, { attempt: number; summary: string }>();

  constructor(query: Query, handlers: Handlers) {
    if (query.live && query.after) throw new TypeError('The live feed has no cursor: leave out "live" or "after".');
    this.#query = checkedCopy(query, QUERY_KEYS);
    this.#handlers = handlers;
    if (query.after !== 'now' && query.after !== 'start') this.cursor = query.after;
  }

  request(): Request {
    const { live, after = 'now', ...filter } = this.#query;
    return { ...filter, after: live ? undefined : (this.cursor ?? after) };
  }

  take(frame: Frame): void {
    if (frame.type === 'event') {
      this.#deliver(frame.event);
    } else if (frame.type === 'cursor') {
      this.cursor = frame.cursor;
    } else if (frame.type === 'gap') {
      const { type, reason, dropped } = frame;
      this.#handlers.onNotice?.(dropped ? { type, reason, dropped } : { type, reason });
    } else if (frame.type === 'reset') {
      this.#seen.clear();
      this.#standings.clear();
      this.#handlers.onNotice?.({ type: 'reset' });
    } else if (frame.type === 'subscribed') {
      const { type, ignored } = frame;
      const missedSome = this.#hasBegun && !this.cursor && this.#query.after !== 'start';
      this.isSubscribed = this.#hasBegun = true;
      this.#handlers.onNotice?.(ignored?.length ? { type, ignored } : { type });
      if (missedSome) this.#handlers.onNotice?.({ type: 'gap', reason: 'connection' });
    }
  }

  refuse(error: TracksideError): void {
    if (this.#handlers.onError) this.#handlers.onError(error);
    else if (error.code !== 'closed') console.error(error);
  }

  #deliver(event: TracksideEvent): void {
    if (event.cursor) this.cursor = event.cursor;
    if (this.#query.run || this.#query.snapshot) {
      const changesStanding = this.#noteStanding(event);
      // An event that was seen before is news again if the run has come back to it.
      if (!event.cursor && this.#wasSeen(event) && !event.correction && !(event.snapshot && changesStanding)) return;
    }
    this.#handlers.onEvent?.(event);
  }

  #wasSeen({ externalId, eventId }: TracksideEvent): boolean {
    const identity = `${externalId}\n${eventId}`;
    if (this.#seen.has(identity)) return true;
    this.#seen.add(identity);
    forgetOldest(this.#seen);
    return false;
  }

  #noteStanding(event: TracksideEvent): boolean {
    const { externalId = '', attempt = 0, trainState } = event;
    const before = this.#standings.get(externalId);
    if (isOutdated(event, before?.attempt ?? 0)) return false;
    const summary = `${attempt} ${trainState} ${phaseOf(event)}`;
    this.#standings.set(externalId, { attempt, summary });
    forgetOldest(this.#standings);
    return summary !== before?.summary;
  }
}

function forgetOldest(memory: Set<string> | Map<string, unknown>): void {
  if (memory.size > REMEMBERED) memory.delete(memory.keys().next().value ?? '');
}
