// Reading the record again and again, one request at a time, while the page can be seen.
import { useLayoutEffect, useMemo } from 'preact/hooks';
import { useRedraw } from '../../shared/redraw';
import { Api, isRefusal, reasonFor } from '../hub/api';
import { useLatest, usePage } from './page';

const LEAST_REST_MS = 400;
const MOST_REST_MS = 5000;
/** A hub that is slow to answer is asked less often: for a fifth of the time at most. */
const REST_PER_WORK = 4;
/** The record may trail the live feed, so a change is read a second time after this. */
const SECOND_LOOK_MS = 1200;
const RETRY_MS = 3000;

export interface Poll<Data> {
  /** Undefined until it has been read. */
  data?: Data;
  /** Says that something has changed, so that the next read comes soon. */
  reread: () => void;
}

/**
 * @param key a name that is unique on the page, then whatever `load` depends on. Under a new key the
 *   data begins afresh, and an answer for the old one is never seen. `false` reads nothing.
 * @param everyMs 0 goes straight on with a long read, and `Infinity` stops
 */
export function usePoll<Data>(
  key: [name: string, ...unknown[]] | false,
  load: (api: Api, previous: Data | undefined) => Promise<Data>,
  everyMs: number | ((data: Data) => number),
): Poll<Data> {
  const { connection, memory, setProblem } = usePage();
  const redraw = useRedraw();
  const latest = useLatest({ load, everyMs, memory });
  const [name, identity] = key ? [key[0], JSON.stringify(key)] : [];

  const poll = useMemo(() => {
    const kept = latest.current.memory.get(name ?? '') as { identity: string; data: Data } | undefined;
    const made = {
      identity,
      data: kept?.identity === identity ? kept?.data : undefined,
      soon: () => {},
      reread: () => made.soon(),
    };
    return made;
  }, [name, identity, latest]);
  if (name) memory.set(name, poll);

  useLayoutEffect(() => {
    if (!poll.identity) return;
    const stop = new AbortController();
    const { signal } = stop;
    const api = new Api(connection.token, signal);
    let [looksOwed, restUntil, isLoading] = [0, 0, false];
    let timer: number | undefined;

    const plan = (ms: number) => {
      clearTimeout(timer);
      if (ms < Infinity) timer = setTimeout(() => void look(), Math.max(ms, restUntil - performance.now()));
    };
    const look = async () => {
      if (document.hidden || !connection.isUp) return;
      const began = performance.now();
      [isLoading, looksOwed] = [true, Math.max(looksOwed - 1, 0)];
      let usual = RETRY_MS;
      try {
        const data = await latest.current.load(api, poll.data);
        if (signal.aborted) return;
        const { everyMs } = latest.current;
        [poll.data, usual] = [data, typeof everyMs === 'number' ? everyMs : everyMs(data)];
        setProblem(poll);
        redraw();
      } catch (error) {
        if (signal.aborted) return;
        if (isRefusal(error, 401)) return connection.refuse(error.message);
        setProblem(poll, reasonFor(error));
      }
      const now = performance.now();
      const rest = Math.min(Math.max(LEAST_REST_MS, (now - began) * REST_PER_WORK), MOST_REST_MS);
      [isLoading, restUntil] = [false, usual === 0 ? 0 : now + rest];
      plan([usual, Math.min(SECOND_LOOK_MS, usual), 0][looksOwed]);
    };
    poll.soon = () => {
      if (looksOwed < 2 && !isLoading) plan(0);
      looksOwed = 2;
    };
    const resume = () => isLoading || plan(0);
    document.addEventListener('visibilitychange', resume, { signal });
    connection.addEventListener('change', resume, { signal });
    void look();
    return () => {
      stop.abort();
      clearTimeout(timer);
      poll.soon = () => {};
      setProblem(poll);
    };
  }, [poll, connection, latest, redraw, setProblem]);
  return poll;
}
