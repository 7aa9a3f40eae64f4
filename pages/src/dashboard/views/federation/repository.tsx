// One federated repository, and its link to each member.
import { addressOf } from '../../address';
import { count, counted, duration } from '../../format';
import type { Link, Repository } from '../../hub/types';
import { ActionButton } from '../../parts/action';
import { Badge, Card, Note, type Tone } from '../../parts/layout';
import { type Column, Table } from '../../parts/table';
import { Conflicts, FEDERATION_API, StuckList } from './troubles';

const STATUSES: Record<string, [Tone, string]> = {
  HEALTHY: ['good', 'Healthy'],
  DELAYED: ['warning', 'Delayed'],
  NOT_AVAILABLE: ['bad', 'Unreachable'],
  ERROR: ['bad', 'Has parked events'],
  PENDING_FS: ['warning', 'Needs a Full Sync'],
  FULL_SYNC_RUNNING: ['retry', 'Full Sync running'],
  DISABLED: ['stopped', 'Disabled'],
};

const member = ({ url, error, fullSync }: Link) => (
  <>
    <span class="wrapped">{url}</span>
    {error && <p class="muted">{error}</p>}
    {fullSync && (
      <p class="muted">
        Full Sync: {count(fullSync.compared)} of {count(fullSync.total)} compared, {count(fullSync.differing)} differing
      </p>
    )}
  </>
);

function state({ status }: Link) {
  const [tone, word] = STATUSES[status] ?? ['warning', status];
  return <Badge tone={tone}>{word}</Badge>;
}

export function RepositoryCard({ repository, reread }: { repository: Repository; reread: () => void }) {
  const { key, members, binaryTasks } = repository;
  const fullSync = ({ url, enabled }: Link) =>
    enabled && (
      <ActionButton
        label="Full Sync"
        question={{
          title: 'Start a Full Sync?',
          text: `Every path of ${key} is compared with ${url}. Newer files and deletes are carried across.`,
          yes: 'Start it',
          no: 'Not now',
        }}
        perform={(api) =>
          api.send('POST', `${FEDERATION_API}/fullSync/${encodeURIComponent(key)}`, { query: { mirror: url } })
        }
        done="The Full Sync has been asked for."
        reread={reread}
      />
    );
  const columns: Array<Column<Link>> = [
    { name: 'Member', class: 'name', cell: member, order: ({ url }) => url },
    { name: 'Link', cell: state, order: ({ status }) => status },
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
        <Table name="Members" columns={columns} items={members} keyOf={({ url }) => url} />
      ) : (
        <Note>It has no other member.</Note>
      )}
      {members.some(({ parked }) => parked > 0) && <StuckList repoKey={key} kind="parked" reread={reread} />}
      {binaryTasks.failing > 0 && <StuckList repoKey={key} kind="failures" reread={reread} />}
      <Conflicts repository={repository} />
    </Card>
  );
}
