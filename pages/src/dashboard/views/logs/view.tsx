// A search of every run's log.
import { counted, dayAndSecond } from '../../format';
import type { Api } from '../../hub/api';
import type { FoundLine, Maybe } from '../../hub/types';
import { FilterBar, readFilters } from '../../parts/filters';
import { Empty, Heading, Loading } from '../../parts/layout';
import { RunLink, TrainLink } from '../../parts/links';
import { useRemembered, useTitle } from '../../state/page';
import { usePoll } from '../../state/poll';
import { LevelSelect, Line } from './lines';

const LINES_AT_ONCE = 100;
/** The hub reads a bounded part of the record for each request. After these, the page asks whether to go on. */
const REQUESTS_AT_ONCE = 50;

interface Found {
  lines: FoundLine[];
  next: Maybe<string>;
  requests: number;
}

export function LogsView({ params }: { params: URLSearchParams }) {
  useTitle('Logs');
  const filters = { ...readFilters(params), tag: [], level: params.get('level') ?? '' };
  const query = { ...filters, search: filters.search.trim(), since: filters.since || (filters.until ? '' : '24h') };
  const [round, setRound] = useRemembered('searches', 0);
  const identity = JSON.stringify([query, round]);
  const [asked, ask] = useRemembered('further', { identity, lines: LINES_AT_ONCE, requests: REQUESTS_AT_ONCE });
  const wanted = asked.identity === identity ? asked : { lines: LINES_AT_ONCE, requests: REQUESTS_AT_ONCE };

  const isSearching = ({ lines, next, requests }: Found) =>
    Boolean(next) && lines.length < wanted.lines && requests < wanted.requests;
  const load = async (api: Api, before: Found | undefined) => {
    if (before && !isSearching(before)) return before;
    const { logs, next } = await api.get('/v1/logs', { ...query, after: before?.next, limit: LINES_AT_ONCE });
    return { lines: [...(before?.lines ?? []), ...logs], next, requests: (before?.requests ?? 0) + 1 };
  };
  const { data: found, reread } = usePoll(['lines', identity], load, (found) => (isSearching(found) ? 0 : Infinity));

  const results = ({ lines, next, requests }: Found) => {
    if (lines.length === 0 && !next)
      return <Empty title="No line matches">Every line in this span of time was searched.</Empty>;
    const goOn = () => {
      ask({ identity, lines: lines.length + LINES_AT_ONCE, requests: requests + REQUESTS_AT_ONCE });
      reread();
    };
    return (
      <div class="card">
        <ol class="logs found" aria-label="Log lines">
          {lines.map((line, index) => (
            <Line key={index} line={line} search={query.search} formatTime={dayAndSecond}>
              <span class="whose">
                <RunLink id={line.externalId} log={query.search} />
                <TrainLink name={line.trainName} />
              </span>
            </Line>
          ))}
        </ol>
        <p class="note more" role="status">
          {counted(lines.length, 'line')}
          {next ? ' so far. ' : '. That is all.'}
          {next &&
            (isSearching({ lines, next, requests }) ? (
              'Searching…'
            ) : (
              <button onClick={goOn}>Search further back</button>
            ))}
        </p>
      </div>
    );
  };
  return (
    <>
      <Heading title="Logs">
        <button onClick={() => setRound(round + 1)}>Search again</button>
      </Heading>
      <FilterBar
        view="logs"
        filters={{ ...filters, since: filters.since === '24h' && !filters.until ? '' : filters.since }}
        search="Search every run’s log"
        anyTime="Last 24 hours"
        trains={found?.lines.map(({ trainName }) => trainName)}
        controls={(addressWith) => (
          <LevelSelect level={filters.level} choose={(level) => location.assign(addressWith({ level }))} />
        )}
      />
      {found ? results(found) : <Loading />}
    </>
  );
}
