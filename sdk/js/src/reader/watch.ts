import type { Notice, Outcome, TracksideEvent } from '../events.js';
import type { Trackside } from './client.js';
import type { Handlers } from './feed.js';
import { isOutcome, isOutdated } from './standing.js';

export interface WatchOptions extends Omit<Handlers, 'onError'> {
  signal?: AbortSignal;
  live?: boolean;
}

export function watch(
  hub: Trackside,
  run: string,
  { onEvent, onNotice, signal, live }: WatchOptions,
): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    if (typeof run !== 'string' || !run) throw new TypeError("watch() needs a run's id.");
    if (signal?.aborted) throw signal.reason;
    let attempt = 0;
    const finish = <Value>(settle: (value: Value) => void, value: Value) => {
      subscription.close();
      signal?.removeEventListener('abort', abort);
      settle(value);
    };
    const abort = () => finish(reject, signal?.reason);
    const follow = (event: TracksideEvent) => {
      if (isOutdated(event, attempt)) return;
      attempt = event.attempt ?? attempt;
      if (isOutcome(event)) finish(resolve, event);
      onEvent?.(event);
    };
    const heed = (notice: Notice) => {
      if (notice.type === 'reset') attempt = 0;
      onNotice?.(notice);
    };
    const onError = (error: Error) => finish(reject, error);
    const subscription = hub.subscribe({ run, live }, { onEvent: follow, onNotice: heed, onError });
    signal?.addEventListener('abort', abort);
  });
}
