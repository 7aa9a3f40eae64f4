// One federated repository, and its link to each member.
import { addressOf } from '../../address';
import { count, counted, duration, fullTime } from '../../format';
import type { Link, Maybe, Repository } from '../../hub/types';
import { Badge, Card, Note, type Tone } from '../../parts/layout';
import { type Column, Table } from '../../parts/table';
import { useNow } from '../../state/page';
import { FullSyncButton, FullSyncs } from './full-sync';
import { Conflicts, StuckList } from './troubles';

const STATUSES: Record<string, [Tone, string]> = {
  HEALTHY: ['good', 'Healthy'],
  DELAYED: ['warning', 'Delayed'],
  NOT_AVAILABLE: ['bad', 'Unreachable'],
  ERROR: ['bad', 'Rejects changes'],
  PENDING_FS: ['warning', 'Needs a Full Sync'],
  FULL_SYNC_RUNNING: ['retry', 'Full Sync running'],
  DISABLED: ['stopped', 'Disabled'],
};

const remarks = (link: Link) => (
  <>
    {link.reason && <p class="wrapped">{link.reason}</p>}
    <FullSyncs link={link} />
  </>
);

/** To the second, since an idle member is asked after every few. */
function LastHeard({ time }: { time: Maybe<string> }) {
  const now = useNow(1000, true);
  if (!time) return <>never</>;
  const seconds = Math.round((now - Date.parse(time)) / 1000);
  return (
    <time dateTime={time} title={fullTime(time)}>
      {seconds < 1 ? 'just now' : `${duration(seconds * 1000)} ago`}
    </time>
  );
}

function state({ status }: Link) {
  const [tone, word] = STATUSES[status] ?? ['warning', status];
  return <Badge tone={tone}>{word}</Badge>;
}

export function RepositoryCard({ repository, reread }: { repository: Repository; reread: () => void }) {
  const { key, members, binaryTasks } = repository;
  const fullSync = ({ url, enabled }: Link) => enabled && <FullSyncButton repoKey={key} url={url} reread={reread} />;
  const columns: Array<Column<Link>> = [
    { name: 'Member', class: 'name', cell: ({ url }) => <span class="wrapped">{url}</span>, order: ({ url }) => url },
    { name: 'Link', cell: state, order: ({ status }) => status },
    {
      name: 'Last heard',
      class: 'number',
      cell: ({ lastHeardAt }) => <LastHeard time={lastHeardAt} />,
      order: ({ lastHeardAt }) => Date.parse(lastHeardAt ?? '') || 0,
    },
    { name: 'Mode', cell: ({ mode }) => mode },
    { name: 'Lag', class: 'number', cell: ({ lagMs }) => duration(lagMs), order: ({ lagMs }) => lagMs },
    { name: 'Queued', class: 'number', cell: ({ queued }) => count(queued), order: ({ queued }) => queued },
    { name: 'Parked', class: 'number', cell: ({ parked }) => count(parked), order: ({ parked }) => parked },
    { name: 'Action', class: 'number unlabelled', cell: fullSync },
  ];
  const actions = (
    <>
      <span class="muted">
        {repository.mode} · {repository.priority} priority · {counted(binaryTasks.waiting, 'binary task')} waiting
      </span>
      <a class="button" href={addressOf('files', { repo: key })}>
        {counted(repository.files, 'file')}
      </a>
    </>
  );
  return (
    <Card title={key} actions={actions}>
      {members.length > 0 ? (
        <Table name="Members" columns={columns} items={members} keyOf={({ url }) => url} remarks={remarks} />
      ) : (
        <Note>It has no other member.</Note>
      )}
      {members.some(({ parked }) => parked > 0) && <StuckList repoKey={key} kind="parked" reread={reread} />}
      {binaryTasks.failing > 0 && <StuckList repoKey={key} kind="failures" reread={reread} />}
      {!!repository.conflicts && <Conflicts repository={repository} />}
    </Card>
  );
}
