import { pauseAfter, sleep } from '../pause.js';
import type { Trackside } from '../reader/client.js';
import { isWhole, type StreamEnding, type StreamNews } from '../reader/run-stream.js';
import { phaseOf } from '../reader/standing.js';
import { asTracksideError, type Following } from './following.js';

export interface FollowedStream extends Following {
  /** All that the latest attempt has written. It is empty in a JSON stream, which has `items`. */
  text: string;
  items: readonly unknown[];
  /** `waiting` until there is something to show. `broken`: it has ended, and is not whole. */
  state: 'waiting' | 'streaming' | 'finished' | 'broken';
  ending?: StreamEnding;
}

export const NO_STREAM: FollowedStream = { status: 'connecting', text: '', items: [], state: 'waiting' };
const LONGEST_PAUSE_MS = 5000;

/** The stream after some news. It is the same object if nothing has changed. */
function advance(before: FollowedStream, news: StreamNews): FollowedStream {
  if (news.type === 'connection') {
    const status = news.problem ? 'reconnecting' : 'connected';
    return status === before.status && !news.problem ? before : { ...before, status, error: news.problem };
  }
  if (news.type === 'end') {
    const { ending } = news;
    return ending === before.ending ? before : { ...before, state: isWhole(ending) ? 'finished' : 'broken', ending };
  }
  if (news.startsOver) return { ...NO_STREAM, status: before.status };
  const more = news.items.length > 0 ? { items: [...before.items, ...news.items] } : { text: before.text + news.text };
  return { ...before, ...more, state: 'streaming', ending: undefined };
}

/** Follows a run's stream through all its attempts, until the function that it returns is called. */
export function followStream(hub: Trackside, id: string, name: string, onChange: (stream: FollowedStream) => void) {
  const [reader, stop] = [hub.streamReader(id, name), new AbortController()];
  let followed = NO_STREAM;
  let [attempt, isRetrying, hasNews] = [1, false, false];
  let wake = new AbortController();

  // A later attempt may replace a stream that has ended, and only the run's events tell of one.
  const watchRun = () => {
    const onEvent = (event: Parameters<typeof phaseOf>[0]) => {
      const [latest, isOpen] = [event.attempt ?? 1, phaseOf(event) !== 'Ended'];
      if (latest === 1 || latest < attempt || (latest === attempt && isOpen === isRetrying)) return;
      [attempt, isRetrying, hasNews] = [latest, isOpen, true];
      wake.abort();
    };
    return hub.subscribe({ run: id, live: true, output: false }, { onEvent, onError: () => {} });
  };
  let subscription: ReturnType<typeof watchRun> | undefined;

  const follow = async () => {
    for (let checks = 0; !stop.signal.aborted; checks++) {
      hasNews = false;
      for await (const news of reader.read(stop.signal)) {
        const next = advance(followed, news);
        if (next !== followed && !stop.signal.aborted) onChange((followed = next));
      }
      if (stop.signal.aborted) return;
      subscription ??= watchRun();
      wake = new AbortController();
      if (!hasNews) await sleep(isRetrying ? pauseAfter(checks, LONGEST_PAUSE_MS) : Infinity, wake.signal);
      if (hasNews) checks = 0;
    }
  };
  follow().catch((cause: unknown) => {
    subscription?.close();
    const state = followed.ending ? followed.state : 'broken';
    if (!stop.signal.aborted) onChange({ ...followed, status: 'refused', error: asTracksideError(cause), state });
  });

  return (): void => {
    stop.abort();
    wake.abort();
    subscription?.close();
  };
}
