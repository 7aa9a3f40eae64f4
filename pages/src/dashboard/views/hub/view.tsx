// The hub that serves this page: its bus, record, connections, queues and webhooks.
import { bytes, compact, count, counted, duration, sum, toSecond } from '../../format';
import type { Api } from '../../hub/api';
import type { Status } from '../../hub/types';
import { Chart } from '../../parts/chart';
import { Badge, Card, Facts, Heading, Loading, Note, Tile, Tiles } from '../../parts/layout';
import { type Column, Table } from '../../parts/table';
import { usePage, useTitle } from '../../state/page';
import { usePoll } from '../../state/poll';
import { Loss, WebhooksCard } from './webhooks';

const EVERY_MS = 2000;
const KEPT_SAMPLES = 90;
const PROTOCOLS = { websocket: 'WebSocket', sse: 'Server-Sent Events', graphql: 'GraphQL', signalr: 'SignalR' };

const QUEUES: Record<string, string> = {
  bus: 'Waiting to go to other hubs',
  record: 'Waiting for the database',
  fanout: 'Waiting to be matched to subscriptions',
  subscribers: 'Waiting for slow subscribers',
  handlers: 'Waiting for the program’s own handlers',
};

type Queue = Status['queues'][number];

const QUEUE_COLUMNS: Array<Column<Queue>> = [
  {
    name: 'Queue',
    class: 'name widest',
    cell: ({ name }) => (
      <>
        <b>{name}</b>
        <p class="muted">{QUEUES[name]}</p>
      </>
    ),
    order: ({ name }) => name,
  },
  { name: 'Depth', class: 'number', cell: ({ depth }) => count(depth), order: ({ depth }) => depth },
  { name: 'Size', class: 'number', cell: (queue) => bytes(queue.bytes), order: (queue) => queue.bytes },
  ...(
    [
      ['Steps shed', 'step'],
      ['Starts shed', 'lifecycle'],
      ['Outcomes shed', 'outcome'],
    ] as const
  ).map(([name, kind]): Column<Queue> => ({
    name,
    class: 'number',
    cell: ({ shed }) => <Loss amount={shed[kind]} />,
    order: ({ shed }) => shed[kind],
  })),
];

/** The hub gives totals, so rates begin when the view opens. */
interface Watched {
  status: Status;
  samples: Array<{ time: number; rates: number[] }>;
}

const UpOrDown = ({ isUp }: { isUp: boolean }) => <Badge tone={isUp ? 'good' : 'bad'}>{isUp ? 'Up' : 'Down'}</Badge>;

const lines = (...texts: string[]) => texts.map((text) => <div key={text}>{text}</div>);

function Figures({ status, samples }: Watched) {
  const { bus, record, connections, queues } = status;
  const lag =
    record.lagEvents > 0
      ? `${counted(record.lagEvents, 'event')} and ${duration(record.lagSeconds * 1000)} behind`
      : 'up to date';
  const series = (
    [
      ['Events taken in', 'running'],
      ['Deliveries', 'retry'],
    ] as const
  ).map(([name, tone], index) => ({ name, tone, values: samples.map(({ rates }) => rates[index]) }));
  return (
    <>
      <Tiles>
        <Tile
          name="Hub"
          detail={lines(`version ${status.version}`, `up for ${duration(Math.max(status.uptimeSeconds, 1) * 1000)}`)}
        >
          <Badge tone={status.ready ? 'good' : 'bad'}>{status.ready ? 'Ready' : 'Not ready'}</Badge>
        </Tile>
        <Tile name="Bus" detail={lines(bus.kind, counted(bus.reconnects, 'reconnection'))}>
          <UpOrDown isUp={bus.up} />
        </Tile>
        <Tile name="Record" detail={lines(record.kind, lag)}>
          <UpOrDown isUp={record.up} />
        </Tile>
        <Tile name="Connections" detail={counted(status.subscriptions, 'subscription')}>
          {count(sum(Object.values(connections)))}
        </Tile>
      </Tiles>
      <div class="columns">
        <div class="stack">
          <WebhooksCard />
          <Card title="Queues">
            <Table name="Queues" columns={QUEUE_COLUMNS} items={queues} />
            <Note>A full queue sheds steps, progress and logs first, then starts and retries, and outcomes last.</Note>
          </Card>
          <Card title="Traffic" actions={<span class="muted">per second, since this view opened</span>}>
            <Chart
              name="Traffic"
              kind="lines"
              times={samples.map(({ time }) => time)}
              series={series}
              formatValue={compact}
              formatTime={toSecond}
            />
          </Card>
        </div>
        <div class="stack figures">
          <Card title="Connections by protocol">
            <Facts facts={Object.entries(PROTOCOLS).map(([key, name]) => [name, count(connections[key])])} />
          </Card>
          <Card title="Since the hub started">
            <Facts
              facts={[
                ['Events taken in', count(status.events)],
                ['Deliveries', count(status.deliveries)],
                ['Duplicates dropped', count(status.duplicates)],
                ['Unreadable messages', <Loss amount={bus.unreadable} />],
                ['Runs presumed lost', <Loss amount={status.lostRuns} />],
                ['Outcomes repaired', count(status.repaired)],
              ]}
            />
          </Card>
        </div>
      </div>
    </>
  );
}

export function HubView() {
  useTitle('Hub');
  const { connection } = usePage();
  const load = async (api: Api, before: Watched | undefined): Promise<Watched> => {
    const [status, time] = [await api.get('/v1/status'), connection.now()];
    if (!before)
      return {
        status,
        samples: Array.from({ length: KEPT_SAMPLES }, (_, index) => ({
          time: time - (KEPT_SAMPLES - 1 - index) * EVERY_MS,
          rates: [],
        })),
      };
    const seconds = Math.max(time - before.samples.at(-1)!.time, 1) / 1000;
    // A restart takes the totals back to nothing.
    const rates = (['events', 'deliveries'] as const).map(
      (key) => Math.max(status[key] - before.status[key], 0) / seconds,
    );
    return { status, samples: [...before.samples.slice(1), { time, rates }] };
  };
  const { data } = usePoll(['status'], load, EVERY_MS);
  return (
    <>
      <Heading title="Hub" />
      {data ? <Figures {...data} /> : <Loading />}
    </>
  );
}
