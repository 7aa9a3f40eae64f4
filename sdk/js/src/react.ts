// Hooks for React 18 and later. They connect only once mounted, so a server renders their first state.
import { useMemo, useSyncExternalStore } from 'react';
import type { Trackside } from './reader/client.js';
import { followRun, type FollowedRun } from './view/follow-run.js';
import { followRuns, type FollowedRuns, type RunsFilter } from './view/follow-runs.js';
import { NO_STREAM, followStream, type FollowedStream } from './view/follow-stream.js';

export type { FollowedRun, FollowedRuns, FollowedStream, RunsFilter };
export type { RunView } from './view/run-view.js';

/** Follows one run, begun or not, through all its attempts. With no id it follows nothing. */
export function useRun(id: string | null | undefined, hub: Trackside): FollowedRun {
  checkHub(hub);
  const store = useMemo(() => {
    if (!id) return newStore<FollowedRun>({ status: 'idle' }, () => () => {});
    return newStore<FollowedRun>({ status: 'connecting' }, (onChange) => followRun(hub, id, onChange));
  }, [hub, id]);
  return useSyncExternalStore(store.subscribe, store.current, store.first);
}

/** The newest runs that match, kept current. The filter may be a new object at each render. */
export function useRuns(filter: RunsFilter, hub: Trackside): FollowedRuns {
  checkHub(hub);
  const text = JSON.stringify(filter);
  const store = useMemo(() => {
    const first: FollowedRuns = { status: 'connecting', runs: [], isLoading: true };
    return newStore(first, (onChange) => followRuns(hub, JSON.parse(text) as RunsFilter, onChange));
  }, [hub, text]);
  return useSyncExternalStore(store.subscribe, store.current, store.first);
}

/** A run's stream, from its start. It starts over when a later attempt does. With no id it follows nothing. */
export function useRunStream(id: string | null | undefined, name: string, hub: Trackside): FollowedStream {
  checkHub(hub);
  const store = useMemo(() => {
    if (!id) return newStore<FollowedStream>({ ...NO_STREAM, status: 'idle' }, () => () => {});
    return newStore(NO_STREAM, (onChange) => followStream(hub, id, name, onChange));
  }, [hub, id, name]);
  return useSyncExternalStore(store.subscribe, store.current, store.first);
}

function checkHub(hub: Trackside | undefined): void {
  if (typeof hub?.subscribe !== 'function') {
    throw new TypeError('The last argument must be a `new Trackside(…)`, made outside the component.');
  }
}

function newStore<State>(first: State, start: (onChange: (state: State) => void) => () => void) {
  let state = first;
  return {
    first: () => first,
    current: () => state,
    subscribe: (notify: () => void) =>
      start((next) => {
        state = next;
        notify();
      }),
  };
}
