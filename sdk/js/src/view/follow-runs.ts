import { willPass } from '../error.js';
import type { Notice, RunEvent, TracksideEvent } from '../events.js';
import { pauseAfter, sleep } from '../pause.js';
import type { Trackside } from '../reader/client.js';
import { FILTER_KEYS, checkedCopy, type Filter } from '../reader/query.js';
import { asTracksideError, follow, type Following } from './following.js';
import { advance, viewOf, type RunView } from './run-view.js';

export interface RunsFilter extends Filter {
  /** How many of the newest runs to keep: 50 by default, and 500 at most. */
  limit?: number;
}

export interface FollowedRuns extends Following {
  /** Newest first. */
  runs: readonly RunView[];
  /** True until the first list has come, or has been refused. */
  isLoading: boolean;
}

const MOST_HELD_EVENTS = 10_000;
const LONGEST_PAUSE_MS = 10_000;

/** The list after an event. */
export function advanceList(runs: readonly RunView[], event: RunEvent, limit: number): readonly RunView[] {
  const index = runs.findIndex(({ externalId }) => externalId === event.externalId);
  const before = runs[index];
  const run = advance(before, { ...event, junction: undefined } as RunEvent);
  if (before) return run === before ? runs : runs.map((other) => (other === before ? run : other));
  // Any other event may be of an old run that a full list has no room for.
  const isNew = runs.length < limit || ['Queued', 'Started'].includes(event.eventType);
  return isNew ? [run, ...runs].slice(0, limit) : runs;
}

/** Lists runs and keeps them current, until the function that it returns is called. */
export function followRuns(hub: Trackside, given: RunsFilter, onChange: (followed: FollowedRuns) => void): () => void {
  const { limit = 50, ...filter } = checkedCopy(given, [...FILTER_KEYS, 'limit']);
  let followed: FollowedRuns = { status: 'connecting', runs: [], isLoading: true };
  /** The events since the list was asked for, which may be newer than its answer. */
  let held: RunEvent[] | undefined;
  let [hasSubscribed, isOver] = [false, false];

  const update = (change: Partial<FollowedRuns>) => {
    if (isOver) return;
    followed = { ...followed, ...change };
    if (followed.status === 'refused') [isOver, followed.isLoading] = [true, false];
    onChange(followed);
  };

  const load = async (failures: number): Promise<void> => {
    const events: RunEvent[] = (held = []);
    try {
      const page = await hub.listRuns({ ...filter, limit });
      if (held !== events) return;
      held = undefined;
      let runs: readonly RunView[] = page.runs.map(viewOf);
      for (const event of events) runs = advanceList(runs, event, limit);
      update({ runs, isLoading: false, error: hub.problem });
    } catch (cause) {
      const error = asTracksideError(cause);
      update(willPass(error) ? { error } : { error, status: 'refused' });
      if (isOver) return stop();
      await sleep(pauseAfter(failures, LONGEST_PAUSE_MS));
      if (held === events && !isOver) return load(failures + 1);
    }
  };

  const onEvent = (event: TracksideEvent) => {
    if (event.externalId === undefined || event.trainState === undefined) return;
    if (held && held.push(event as RunEvent) > MOST_HELD_EVENTS) void load(0);
    const runs = held ? followed.runs : advanceList(followed.runs, event as RunEvent, limit);
    if (runs !== followed.runs) update({ runs });
  };
  // The record feed resumes by its cursor, so a reconnection needs no new list.
  const onNotice = ({ type }: Notice) => {
    if (type === 'reset' || !hasSubscribed) void load(0);
    hasSubscribed = true;
  };

  const stop = follow(hub, filter, { onEvent, onNotice }, update);
  return () => {
    isOver = true;
    stop();
  };
}
