// The opening view: what needs attention.
import { addressOf } from '../../address';
import { count, percent, sum } from '../../format';
import type { Train } from '../../hub/types';
import { FilterBar, readFilters } from '../../parts/filters';
import { Badge, Card, Heading, Loading, Note, Tile, Tiles, When } from '../../parts/layout';
import { usePage, useTitle } from '../../state/page';
import { usePoll } from '../../state/poll';
import { useHold } from '../runs/hold';
import { useListedRuns } from '../runs/listed-runs';
import { RunsTable } from '../runs/table';
import { Welcome } from '../runs/welcome';
import { readSchedules } from '../trains/declared';
import { type Range, RangeChoices, rangeOf } from '../trains/ranges';
import { MuteButton } from '../trains/schedule';
import { FAILED, WITH_FAILED_ATTEMPT, ended } from '../trains/statistics';
import { AlertsCard, useAlerts } from './alerts';
import { FailuresTable, useFailures } from './failures';

const LATEST_RUNS = 8;
const TOTALS_EVERY_MS = 5000;
const MUTES_EVERY_MS = 30_000;

function Totals({ range }: { range: Range }) {
  const { data } = usePoll(
    ['totals', range.since],
    (api) => api.get('/v1/trains', { since: range.since }),
    TOTALS_EVERY_MS,
  );
  const total = (figure: (train: Train) => number) => data && sum(data.trains.map(figure));
  const span = { since: data?.since, until: data?.until };
  const failed = total((train) => train.failed);
  return (
    <Tiles>
      <Tile
        name="Failed runs"
        href={addressOf('runs', { ...FAILED, ...span })}
        tone={!!failed && 'bad'}
        detail={failed ? `${percent(failed / total(ended)!)} of those that ended` : `in the last ${range.words}`}
      >
        {count(failed)}
      </Tile>
      <Tile
        name="Failed attempts"
        href={addressOf('runs', { ...WITH_FAILED_ATTEMPT, ...span })}
        detail="retried ones too"
      >
        {count(total((train) => train.failedAttempts ?? 0))}
      </Tile>
      <Tile name="Running" href={addressOf('runs', { state: 'InProgress' })} detail="now">
        {count(total((train) => train.running))}
      </Tile>
      <Tile name="Queued" href={addressOf('runs', { state: 'Pending' })} detail="now">
        {count(total((train) => train.queued))}
      </Tile>
    </Tiles>
  );
}

function OpenAlerts() {
  const alerts = useAlerts().data;
  const schedules = usePoll(!!alerts?.length && ['schedules'], (api) => readSchedules(api), MUTES_EVERY_MS);
  if (!alerts?.length)
    return (
      <p class="card all-clear">
        {alerts ? <Badge tone="good">No alert is open</Badge> : <span class="muted">Loading…</span>}
      </p>
    );
  const actionFor = ({ trainName }: { trainName: string }) => {
    const until = schedules.data?.get(trainName)?.mutedUntil;
    return until ? (
      <span class="muted">
        Muted until <When time={until} />
      </span>
    ) : (
      <MuteButton train={trainName} reread={schedules.reread} />
    );
  };
  return <AlertsCard alerts={alerts} actionFor={actionFor} />;
}

function LatestRuns() {
  const { isHeld, holder } = useHold();
  const { runs } = useListedRuns({ query: { limit: LATEST_RUNS }, feed: {}, mayJoin: () => true, isHeld });
  if (!runs) return <Loading />;
  if (runs.length === 0) return <Welcome />;
  return (
    <Card title="Latest runs" actions={<a href={addressOf('runs')}>All runs</a>}>
      <div {...holder}>
        <RunsTable name="Latest runs" runs={runs} />
      </div>
    </Card>
  );
}

export function AttentionView({ params }: { params: URLSearchParams }) {
  useTitle('Attention');
  const { seesAlerts } = usePage().connection;
  const range = rangeOf(params, '24h');
  const filters = readFilters(params);
  const { train, tag } = filters;
  const failures = useFailures(range, filters);
  const isFiltered = Boolean(train) || tag.length > 0;
  const filterBar = (isFiltered || !!failures?.failures.length) && (
    <FilterBar
      view="attention"
      filters={filters}
      hasTags
      trains={failures?.failures.map(({ trainName }) => trainName)}
    />
  );
  return (
    <>
      <Heading title="Attention">
        <RangeChoices range={range} view="attention" query={{ train, tag }} />
      </Heading>
      {seesAlerts ? (
        <OpenAlerts />
      ) : (
        <p class="card all-clear muted">Alerts are about whole trains, and you see only some of their runs.</p>
      )}
      <Totals range={range} />
      <Card title="Failures" actions={filterBar}>
        {failures?.failures.length ? (
          <FailuresTable failures={failures} tag={tag} />
        ) : (
          <Note>
            {failures
              ? `Nothing ${isFiltered ? 'that matches ' : ''}has failed in the last ${range.words}.`
              : 'Loading…'}
          </Note>
        )}
      </Card>
      <LatestRuns />
    </>
  );
}
