// One train: its alerts, its failures, how its runs have gone, and its schedule.
import { Icon } from '../../../shared/icon';
import { addressOf } from '../../address';
import { compact, count, duration, percent, roundDuration } from '../../format';
import { Chart } from '../../parts/chart';
import { Card, Heading, Loading, Tile, Tiles, Trail, When } from '../../parts/layout';
import { usePage, useTitle } from '../../state/page';
import { usePoll } from '../../state/poll';
import { AlertsCard, useAlerts } from '../attention/alerts';
import { FailuresTable, useFailures } from '../attention/failures';
import { readManifests, readSchedules } from './declared';
import { type Range, RangeChoices, rangeOf } from './ranges';
import { ManifestCard, MuteButton, UnmuteButton } from './schedule';
import {
  ENDED,
  FAILED,
  type Statistics,
  TIMED,
  WITH_FAILED_ATTEMPT,
  failureRate,
  idleTrain,
  outcomeSeries,
  readStatistics,
  talliesAt,
} from './statistics';

const DECLARED_EVERY_MS = 15_000;

function Figures({
  name,
  statistics: {
    trains: [train = idleTrain(name)],
    runsAt,
  },
}: {
  name: string;
  statistics: Statistics;
}) {
  const open = (state: string) => addressOf('runs', { train: name, state });
  return (
    <Tiles>
      <Tile
        name="Running"
        href={open('InProgress')}
        detail={train.queued > 0 && <a href={open('Pending')}>and {count(train.queued)} queued</a>}
      >
        {count(train.running)}
      </Tile>
      <Tile name="Completed" href={runsAt({ state: 'Completed' })}>
        {count(train.completed)}
      </Tile>
      <Tile
        name="Failed"
        href={runsAt(FAILED)}
        tone={train.failed > 0 && 'bad'}
        detail={train.failed > 0 && `${percent(failureRate(train))} of those that ended`}
      >
        {count(train.failed)}
      </Tile>
      {usePage().connection.may('operate') && (
        <Tile name="Failed attempts" href={runsAt(WITH_FAILED_ATTEMPT)} detail="retried ones too">
          {count(train.failedAttempts ?? 0)}
        </Tile>
      )}
      <Tile name="Cancelled" href={runsAt({ state: 'Cancelled' })}>
        {count(train.cancelled)}
      </Tile>
      <Tile name="Median" href={runsAt(TIMED)}>
        {duration(train.p50Ms)}
      </Tile>
      <Tile name="p95" href={runsAt(TIMED)} detail={train.p99Ms != null && `p99 is ${duration(train.p99Ms)}`}>
        {duration(train.p95Ms)}
      </Tile>
    </Tiles>
  );
}

function Plots({ name, range, statistics }: { name: string; range: Range; statistics: Statistics }) {
  const {
    trains: [train = idleTrain(name)],
    times,
    runsAt,
  } = statistics;
  const tallies = talliesAt(train, times);
  const axis = { times, formatTime: range.formatTime };
  const [endedAt, failedAt, timedAt] = [ENDED, FAILED, TIMED].map((query) => (index: number) => runsAt(query, index));
  const percentiles = (
    [
      ['Median', 'running', 'p50Ms'],
      ['p95', 'retry', 'p95Ms'],
      ['p99', 'warning', 'p99Ms'],
    ] as const
  ).map(([name, tone, key]) => ({ name, tone, values: tallies.map((tally) => tally?.[key]), addressAt: timedAt }));
  return (
    <>
      <Card title="Throughput" actions={<span class="muted">runs ended per {range.per}</span>}>
        <Chart
          {...axis}
          name="Throughput"
          kind="bars"
          series={outcomeSeries([train], statistics)}
          addressAt={endedAt}
          formatValue={compact}
        />
      </Card>
      <Card title="Failure rate" actions={<span class="muted">of the runs that ended</span>}>
        <Chart
          {...axis}
          name="Failure rate"
          kind="lines"
          series={[{ name: 'Failed', tone: 'bad', values: tallies.map(failureRate), addressAt: failedAt }]}
          addressAt={failedAt}
          formatValue={percent}
          leastTop={0.04}
        />
      </Card>
      <Card title="Duration" actions={<span class="muted">percentiles</span>}>
        <Chart
          {...axis}
          name="Duration"
          kind="lines"
          series={percentiles}
          addressAt={timedAt}
          formatValue={duration}
          round={roundDuration}
        />
      </Card>
    </>
  );
}

export function TrainView({ params }: { params: URLSearchParams }) {
  const name = params.get('name')!;
  useTitle(name);
  const { connection } = usePage();
  // A link from an alert names no span, and its train may run only once a day.
  const range = rangeOf(params, '24h');
  const statistics = usePoll(
    ['statistics', range.since],
    (api) => readStatistics(api, range, name),
    range.everyMs,
  ).data;
  const manifests = usePoll(['manifests'], readManifests, DECLARED_EVERY_MS).data;
  const schedules = usePoll(
    connection.seesAlerts && ['schedules'],
    (api) => readSchedules(api, name),
    DECLARED_EVERY_MS,
  );
  const alerts = useAlerts(name);
  const failures = useFailures(range, { train: name, tag: [] });
  const schedule = schedules.data?.get(name);
  const controls = { train: name, reread: () => [schedules, alerts].forEach((poll) => poll.reread()) };

  return (
    <>
      <Trail steps={[<a href={addressOf('trains', { since: params.get('since') })}>Trains</a>]} />
      <Heading title={<bdi>{name}</bdi>}>
        {schedule?.mutedUntil && (
          <span class="line muted" role="note">
            <Icon name="muted" />
            <span>
              Muted until <When time={schedule.mutedUntil} />
            </span>
          </span>
        )}
        {schedules.data && (schedule?.mutedUntil ? <UnmuteButton {...controls} /> : <MuteButton {...controls} />)}
        <a class="button" href={addressOf('runs', { train: name })}>
          See its runs
        </a>
        {connection.may('operate') && (
          <a class="button" href={addressOf('logs', { train: name, since: range.since })}>
            Its logs
          </a>
        )}
        <RangeChoices range={range} view="train" query={{ name }} />
      </Heading>
      {alerts.data && alerts.data.length > 0 && <AlertsCard alerts={alerts.data} />}
      {statistics ? (
        <>
          <Figures name={name} statistics={statistics} />
          {failures && failures.failures.length > 0 && (
            <Card title="Failures">
              <FailuresTable failures={failures} tag={[]} isOfOneTrain />
            </Card>
          )}
          <div class="halves">
            <Plots name={name} range={range} statistics={statistics} />
            {manifests && <ManifestCard {...controls} manifest={manifests.get(name)} schedule={schedule} />}
          </div>
        </>
      ) : (
        <Loading />
      )}
    </>
  );
}
