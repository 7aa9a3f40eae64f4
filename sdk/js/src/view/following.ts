import { TracksideError } from '../error.js';
import type { Trackside } from '../reader/client.js';
import type { Status } from '../reader/connection.js';
import type { Handlers } from '../reader/feed.js';
import type { Query } from '../reader/query.js';

export interface Following {
  /** `refused` is final: what is shown will change no more. */
  status: Status | 'refused';
  /** Why it is refused or reconnecting, once that is known. */
  error?: TracksideError;
}

/** Subscribes, and tells how the subscription fares. Returns the function that ends it. */
export function follow(
  hub: Trackside,
  query: Query,
  handlers: Omit<Handlers, 'onError'>,
  onChange: (following: Following) => void,
): () => void {
  const tell = () => onChange({ status: hub.status, error: hub.problem });
  const onError = (error: TracksideError) => {
    hub.removeEventListener('status', tell);
    onChange({ status: 'refused', error });
  };
  const subscription = hub.subscribe(query, { ...handlers, onError });
  hub.addEventListener('status', tell);
  tell();
  return () => {
    hub.removeEventListener('status', tell);
    subscription.close();
  };
}

export function asTracksideError(cause: unknown): TracksideError {
  if (cause instanceof TracksideError) return cause;
  return new TracksideError('unavailable', cause instanceof Error ? cause.message : String(cause), { cause });
}
