// The list of runs.
import { useLayoutEffect, useState } from 'preact/hooks';
import type { TracksideEvent } from 'trackside';
import { Icon } from '../../../shared/icon';
import { useRedrawSoon } from '../../../shared/redraw';
import { addressOf } from '../../address';
import { counted, searchable } from '../../format';
import type { Run } from '../../hub/types';
import { FilterBar, readFilters, tagQuery, withTag } from '../../parts/filters';
import { Choices, Empty, Heading, Loading } from '../../parts/layout';
import { useLatest, usePage, useTitle } from '../../state/page';
import { useHold } from './hold';
import { useListedRuns } from './listed-runs';
import { RunsTable } from './table';
import { Welcome } from './welcome';

const PAGE_SIZE = 50;
const STATES = {
  '': 'All',
  Pending: 'Queued',
  InProgress: 'Running',
  Completed: 'Completed',
  Failed: 'Failed',
  Cancelled: 'Cancelled',
};

function readRunFilters(params: URLSearchParams) {
  const [parent, failure, sort, min_duration] = ['parent', 'failure', 'sort', 'min_duration'].map(
    (key) => params.get(key) ?? '',
  );
  return {
    state: params.getAll('state'),
    ...readFilters(params),
    run: params.getAll('run'),
    parent,
    failure,
    min_duration,
    sort,
  };
}

type RunFilters = ReturnType<typeof readRunFilters>;

/** Whether an event's run could belong in the list. The hub has applied `train` and `tag` already. */
function admits({ state, search, parent, run, failure }: RunFilters, event: TracksideEvent) {
  return (
    searchable(`${event.externalId}\n${event.trainName}`).includes(searchable(search)) &&
    (state.length === 0 || state.includes(event.trainState ?? '')) &&
    (run.length === 0 || run.includes(event.externalId ?? '')) &&
    (!parent || parent === event.parentId) &&
    (!failure || ['Failed', 'Retrying'].includes(event.eventType))
  );
}

function useShortcuts(togglePause: () => void) {
  const latest = useLatest(togglePause);
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent) => {
      if ((event.target as Element).matches('input, select') || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === 'p') latest.current();
      if (event.key !== '/') return;
      event.preventDefault();
      document.querySelector<HTMLElement>('.search input')?.focus();
    };
    document.addEventListener('keydown', press);
    return () => document.removeEventListener('keydown', press);
  }, [latest]);
}

export function RunsView({ params }: { params: URLSearchParams }) {
  useTitle('Runs');
  const { connection } = usePage();
  const redrawSoon = useRedrawSoon();
  const { isHeld, holder } = useHold();
  const filters = readRunFilters(params);
  const after = params.get('after');
  const [lastPause, setPause] = useState<{ of: string; runs?: Run[]; at: number; started: number }>();
  const pause = lastPause?.of === `${params}` ? lastPause : undefined;

  const { tag, ...rest } = filters;
  const listed = useListedRuns({
    query: { ...rest, search: rest.search.trim(), ...tagQuery(tag), after, limit: PAGE_SIZE },
    feed: { train: filters.train || undefined, ...tagQuery(tag) },
    isHeld,
    mayJoin(event) {
      if (pause && event.eventType === 'Started' && admits({ ...filters, state: [] }, event)) {
        pause.started++;
        redrawSoon();
      }
      return !pause && !after && !filters.until && admits(filters, event);
    },
  });
  const runs = pause?.runs ?? listed.runs;
  const togglePause = () => {
    setPause(pause ? undefined : { of: `${params}`, runs, at: connection.now(), started: 0 });
    listed.reread();
  };
  useShortcuts(togglePause);
  const catchUp = () => {
    scrollTo(0, 0);
    listed.reread();
  };

  const address = (change: Partial<RunFilters> & { after?: string }) => addressOf('runs', { ...filters, ...change });
  const list = () => {
    if (!runs) return <Loading />;
    if (runs.length === 0 && params.size === 0) return <Welcome />;
    if (runs.length === 0)
      return (
        <Empty title="No runs match">
          <a href={addressOf('runs')}>Clear the filters</a>
        </Empty>
      );
    const [first, further] = filters.sort ? ['Longest', 'Shorter'] : ['Newest', 'Older'];
    return (
      <>
        <div class="card" {...holder}>
          <RunsTable
            runs={runs}
            pausedAt={pause?.at}
            addressOfTag={(added) => address({ tag: withTag(tag, added) })}
            sorting={{ sort: filters.sort, addressOfSort: (sort) => address({ sort }) }}
          />
        </div>
        <nav class="pages" aria-label="Pages">
          {after && (
            <a class="button" href={address({})}>
              {first}
            </a>
          )}
          {listed.next && (
            <a class="button" href={address({ after: listed.next })}>
              {further}
            </a>
          )}
        </nav>
        {listed.isBehind && !pause && scrollY > 0 && (
          <button class="primary catch-up" onClick={catchUp}>
            The list has changed. Go to its top
          </button>
        )}
      </>
    );
  };
  return (
    <>
      <Heading title={after && !filters.sort ? 'Older runs' : 'Runs'}>
        {pause && <span class="muted">Paused. {counted(pause.started, 'run')} started since.</span>}
        <button onClick={togglePause} aria-keyshortcuts="p">
          <Icon name={pause ? 'play' : 'pause'} />
          {pause ? 'Resume' : 'Pause'}
        </button>
      </Heading>
      <FilterBar
        view="runs"
        filters={filters}
        search="Search ids and trains"
        anyTime="Any time"
        hasTags
        trains={runs?.map(({ trainName }) => trainName)}
        controls={(addressWith) => (
          <Choices
            name="State"
            options={Object.entries(STATES).map(([state, text]) => ({
              text,
              href: addressWith({ state }),
              isChosen: state ? filters.state.includes(state) : filters.state.length === 0,
            }))}
          />
        )}
        chips={[
          filters.parent && [`children of ${filters.parent}`, { parent: '' }],
          filters.failure && [
            filters.failure === 'any' ? 'with a failed attempt' : 'with one kind of failure',
            { failure: '' },
          ],
          filters.min_duration && [`at least ${filters.min_duration}`, { min_duration: '' }],
          filters.run.length > 0 && [counted(filters.run.length, 'chosen run'), { run: [] }],
        ]}
      />
      {list()}
    </>
  );
}
