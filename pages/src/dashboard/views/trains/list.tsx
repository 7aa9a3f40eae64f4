// Every train that has a manifest, or has run lately. Those in trouble come first.
import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { addressOf, replaceAddress } from '../../address';
import { compact, count, counted, duration, percent, searchable } from '../../format';
import type { Query } from '../../hub/api';
import type { Maybe, Train } from '../../hub/types';
import { Chart, Sparkline } from '../../parts/chart';
import { SearchBox } from '../../parts/filters';
import { Card, Empty, FromNow, Heading, Loading, Note } from '../../parts/layout';
import { TrainLink } from '../../parts/links';
import { type Column, Table, naturalOrder } from '../../parts/table';
import { usePage, useTitle } from '../../state/page';
import { usePoll } from '../../state/poll';
import { AlertBadge, useAlerts } from '../attention/alerts';
import { readManifests, readSchedules } from './declared';
import { RangeChoices, rangeOf } from './ranges';
import {
  ENDED,
  FAILED,
  TIMED,
  WITH_FAILED_ATTEMPT,
  ended,
  failureRate,
  idleTrain,
  outcomeSeries,
  readStatistics,
  talliesAt,
} from './statistics';

const DECLARED_EVERY_MS = 15_000;

export function TrainsView({ params }: { params: URLSearchParams }) {
  useTitle('Trains');
  const { connection } = usePage();
  const mayOperate = connection.may('operate');
  const range = rangeOf(params, '1h');
  const search = params.get('search') ?? '';
  const statistics = usePoll(['statistics', range.since], (api) => readStatistics(api, range), range.everyMs).data;
  const manifests = usePoll(['manifests'], readManifests, DECLARED_EVERY_MS).data;
  const schedules = usePoll(
    connection.seesAlerts && ['schedules'],
    (api) => readSchedules(api),
    DECLARED_EVERY_MS,
  ).data;
  const alerts = useAlerts().data;

  const trains = useMemo(() => {
    const all = new Map([...(manifests?.keys() ?? [])].map((name) => [name, idleTrain(name)]));
    for (const train of statistics?.trains ?? []) all.set(train.trainName, train);
    const alerted = new Set(alerts?.map(({ trainName }) => trainName));
    for (const name of alerted) if (!all.has(name)) all.set(name, idleTrain(name));
    const trouble = (train: Train) =>
      alerted.has(train.trainName) ? 3 : train.failed ? 2 : train.failedAttempts ? 1 : 0;
    const share = (train: Train) => failureRate(train) ?? 0;
    return [...all.values()]
      .filter(({ trainName }) => searchable(trainName).includes(searchable(search)))
      .sort((a, b) => trouble(b) - trouble(a) || share(b) - share(a) || naturalOrder(a.trainName, b.trainName));
  }, [statistics, manifests, alerts, search]);

  const body = () => {
    if (!statistics) return <Loading />;
    if (trains.length === 0 && !search) {
      return (
        <Empty title="No trains in this span of time">
          A train appears when it runs, or when a worker declares its manifest.
        </Empty>
      );
    }
    const { times, runsAt } = statistics;
    const name = ({ trainName }: Train) => (
      <>
        <div class="line">
          <TrainLink name={trainName} since={range.since} />
          {alerts?.map((alert) => alert.trainName === trainName && <AlertBadge key={alert.id} kind={alert.kind} />)}
        </div>
        <span class="clip muted">{manifests?.get(trainName)?.description}</span>
      </>
    );
    const activity = (train: Train) => (
      <Sparkline
        name={`Ended runs of ${train.trainName}`}
        series={outcomeSeries([train], statistics)}
        addressAt={(index) => runsAt({ ...ENDED, train: train.trainName }, index)}
        describe={(index) =>
          `${range.formatTime(times[index])}: ${counted(ended(talliesAt(train, times)[index]!), 'run')}`
        }
      />
    );
    const figure = (
      name: string,
      order: (train: Train) => Maybe<number>,
      format: (value: Maybe<number>) => ComponentChildren,
      query?: Query,
    ): Column<Train> => ({
      name,
      order,
      class: 'number figure',
      cell(train) {
        const [value, href] = [
          order(train),
          query
            ? runsAt({ ...query, train: train.trainName })
            : addressOf('runs', { train: train.trainName, state: 'InProgress' }),
        ];
        return value ? (
          <a href={href} data-tone={query === FAILED ? 'bad' : undefined}>
            {format(value)}
          </a>
        ) : (
          format(value)
        );
      },
    });
    const nextRun = ({ trainName }: Train) => schedules?.get(trainName)?.nextRunAt;
    const columns: Array<Column<Train> | false> = [
      { name: 'Train', class: 'name widest', cell: name, order: (train) => train.trainName },
      { name: 'Activity', class: 'activity', cell: activity },
      figure('Running', (train) => train.running, count),
      figure('Ended', ended, count, ENDED),
      figure('Failure rate', failureRate, percent, FAILED),
      mayOperate && figure('Failed attempts', (train) => train.failedAttempts ?? 0, count, WITH_FAILED_ATTEMPT),
      figure('Median', (train) => train.p50Ms, duration, TIMED),
      figure('p95', (train) => train.p95Ms, duration, TIMED),
      trains.some(nextRun) && {
        name: 'Next run',
        class: 'number',
        order: nextRun,
        cell: (train) => nextRun(train) && <FromNow time={nextRun(train)!} />,
      },
    ];
    const find = (text: string) => replaceAddress(addressOf('trains', { since: params.get('since'), search: text }));
    return (
      <>
        <Card title="Throughput" actions={<span class="muted">runs ended per {range.per}</span>}>
          <Chart
            name="Throughput"
            kind="bars"
            times={times}
            series={outcomeSeries(statistics.trains, statistics)}
            addressAt={(index) => runsAt(ENDED, index)}
            formatValue={compact}
            formatTime={range.formatTime}
          />
        </Card>
        <Card
          title="Each train"
          actions={<SearchBox label="Search" placeholder="Search trains" value={search} apply={find} />}
        >
          {trains.length > 0 ? (
            <Table name="Trains" columns={columns} items={trains} keyOf={(train) => train.trainName} />
          ) : (
            <Note>No train matches.</Note>
          )}
        </Card>
      </>
    );
  };
  return (
    <>
      <Heading title="Trains">
        <RangeChoices range={range} view="trains" query={{ search }} />
      </Heading>
      {body()}
    </>
  );
}
