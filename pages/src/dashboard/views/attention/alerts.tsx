// The alerts that are open.
import type { ComponentChildren } from 'preact';
import { addressOf } from '../../address';
import { counted } from '../../format';
import type { Alert } from '../../hub/types';
import { Badge, Card, FromNow } from '../../parts/layout';
import { Affected, RunLink, TrainLink } from '../../parts/links';
import { type Column, Table } from '../../parts/table';
import { plainText } from '../../parts/terminal';
import { usePage } from '../../state/page';
import { usePoll } from '../../state/poll';

const EVERY_MS = 3000;

export function useAlerts(train?: string) {
  return usePoll(
    usePage().connection.seesAlerts && ['alerts', train],
    async (api) =>
      (await api.get('/v1/alerts', { train })).alerts.sort((a, b) => Date.parse(b.since) - Date.parse(a.since)),
    EVERY_MS,
  );
}

export const AlertBadge = ({ kind }: Pick<Alert, 'kind'>) => (
  <Badge tone={kind === 'Failing' ? 'bad' : 'warning'}>{kind}</Badge>
);

function cause({ kind, trainName, summary, runs, tags }: Alert) {
  const state = kind === 'Failing' ? 'Failed' : 'InProgress';
  return (
    <div class="stacked">
      <TrainLink name={trainName} />
      <p>{plainText(summary)}</p>
      <Affected tags={tags} addressOfTag={(tag) => addressOf('runs', { state, train: trainName, tag })} />
      {runs.length > 0 && (
        <div class="line sample">
          <span class="aside">Such as</span>
          <RunLink id={runs.at(-1)!} />
          {runs.length > 1 && (
            <a class="aside" href={addressOf('runs', { run: runs })}>
              The latest {counted(runs.length, 'run')}
            </a>
          )}
        </div>
      )}
    </div>
  );
}

export function AlertsCard({
  alerts,
  actionFor,
}: {
  alerts: Alert[];
  actionFor?: (alert: Alert) => ComponentChildren;
}) {
  const columns: Array<Column<Alert> | false> = [
    { name: 'Alert', class: 'kind', cell: ({ kind }) => <AlertBadge kind={kind} />, order: ({ kind }) => kind },
    { name: 'Train', class: 'name cause', cell: cause, order: ({ trainName }) => trainName },
    {
      name: 'Since',
      class: 'number',
      cell: ({ since }) => <FromNow time={since} />,
      order: ({ since }) => Date.parse(since),
    },
    !!actionFor && { name: 'Action', class: 'number unlabelled', cell: actionFor },
  ];
  return (
    <Card title="Open alerts">
      <div class="troubles">
        <Table name="Open alerts" columns={columns} items={alerts} keyOf={({ id }) => id} />
      </div>
    </Card>
  );
}
