// One page of runs. The record says which runs are on it and live events move them on, so it holds
// one page however many runs there are and however fast they come.
import { useState } from 'preact/hooks';
import type { Query as FeedQuery, TracksideEvent } from 'trackside';
import { useRedrawSoon } from '../../../shared/redraw';
import type { Api, Query } from '../../hub/api';
import type { Maybe, Run } from '../../hub/types';
import { useFeed } from '../../state/feed';
import { LIVE_LEAD_MS, LiveRuns } from '../../state/live-runs';
import { usePoll } from '../../state/poll';

const REREAD_MS = 15_000;
const HELD_REREAD_MS = 1500;
/** Proxies refuse long addresses. */
const QUERY_CHARACTERS = 4000;
const TYPES = ['Queued', 'Started', 'Progress', 'Waiting', 'Resumed', 'Retrying', 'Completed', 'Failed', 'Cancelled'];

interface Listed {
  runs: Run[];
  next: Maybe<string>;
  /** Whether the rows are held in their places, and the record lists others by now. */
  isBehind?: boolean;
}

interface Options {
  query: Query;
  feed: FeedQuery;
  /** Hears each event, and says whether its run may have joined the list. */
  mayJoin: (event: TracksideEvent) => boolean;
  /** Whether the rows must keep their places. */
  isHeld: () => boolean;
}

async function readByIds(api: Api, ids: string[]) {
  const batches: string[][] = [];
  let length = Infinity;
  for (const id of ids) {
    const own = encodeURIComponent(id).length + 5;
    if ((length += own) > QUERY_CHARACTERS) length = batches.push([]) && own;
    batches.at(-1)!.push(id);
  }
  const pages = await Promise.all(batches.map((run) => api.get('/v1/runs', { run, limit: run.length, output: false })));
  return pages.flatMap(({ runs }) => runs);
}

export function useListedRuns({ query, feed, mayJoin, isHeld }: Options) {
  const [live] = useState(() => new LiveRuns());
  const redrawSoon = useRedrawSoon();

  const load = async (api: Api, shown: Listed | undefined): Promise<Listed> => {
    const { runs, next } = await api.get('/v1/runs', { ...query, output: false });
    const ids = shown?.runs.map(({ externalId }) => externalId) ?? [];
    const isSame = runs.length === ids.length && runs.every(({ externalId }, index) => externalId === ids[index]);
    if (!shown || isSame || ids.length === 0 || !isHeld()) return { runs, next };
    // A row that is held still says what the record says, even once its run has left this page.
    const read = new Map(runs.map((run) => [run.externalId, run]));
    for (const run of await readByIds(
      api,
      ids.filter((id) => !read.has(id)),
    ))
      read.set(run.externalId, run);
    return { runs: ids.flatMap((id) => read.get(id) ?? []), next: shown.next, isBehind: true };
  };
  const { data, reread } = usePoll<Listed>(
    ['runs', query],
    (api, shown) => live.caughtUpBy(() => load(api, shown)),
    ({ isBehind }) => (isBehind ? HELD_REREAD_MS : live.isAhead ? LIVE_LEAD_MS : REREAD_MS),
  );

  const shownIds = new Set(data?.runs.map(({ externalId }) => externalId));
  const take = (event: TracksideEvent) => {
    const [isShown, wasAhead] = [shownIds.has(event.externalId ?? ''), live.isAhead];
    if (isShown) {
      live.hear(event);
      redrawSoon();
    }
    if (event.eventType === 'Progress' ? isShown && !wasAhead : mayJoin(event) || isShown) reread();
  };
  useFeed({ ...feed, type: TYPES }, take, reread);
  return { ...data, runs: data?.runs.map((run) => live.over(run)), reread };
}
