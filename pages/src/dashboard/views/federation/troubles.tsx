// What is parked, failing or overruled in a federated repository, and the cures.
import { useState } from 'preact/hooks';
import { count, counted } from '../../format';
import type { Repository } from '../../hub/types';
import { ActionButton } from '../../parts/action';
import { Note, When } from '../../parts/layout';
import { type Column, Table } from '../../parts/table';
import { usePoll } from '../../state/poll';

export const FEDERATION_API = '/artifactory/api/federation';
export const EVERY_MS = 2000;

interface Stuck {
  path: string;
  reason: string;
  attempts: number;
  member?: string;
  parkedAt?: string;
}

interface Conflict {
  path: string;
  winner: { member: string; sha256?: string };
  loser: { member: string; checksums?: { sha256: string } };
  recordedAt: string;
}

const wrapped = (text?: string) => <span class="wrapped">{text}</span>;

const PATH: Column<{ path: string }> = {
  name: 'Path',
  class: 'name',
  cell: ({ path }) => wrapped(path || '(the repository’s settings)'),
  order: ({ path }) => path,
};
const FAILURES: Array<Column<Stuck>> = [
  PATH,
  { name: 'Reason', class: 'long', cell: ({ reason }) => wrapped(reason), order: ({ reason }) => reason },
  { name: 'Attempts', class: 'number', cell: ({ attempts }) => count(attempts), order: ({ attempts }) => attempts },
];
const PARKED: Array<Column<Stuck>> = [
  ...FAILURES,
  { name: 'Member', class: 'long', cell: ({ member }) => wrapped(member), order: ({ member }) => member },
  {
    name: 'Parked',
    class: 'number',
    cell: ({ parkedAt }) => <When time={parkedAt} />,
    order: ({ parkedAt }) => Date.parse(parkedAt ?? ''),
  },
];

const version = (member: string, sha256?: string) => (
  <>
    <code title={sha256}>{sha256?.slice(0, 12) ?? 'a delete'}</code> from {wrapped(member)}
  </>
);

const CONFLICTS: Array<Column<Conflict>> = [
  PATH,
  { name: 'Kept', class: 'long', cell: ({ winner }) => version(winner.member, winner.sha256) },
  { name: 'Overruled', class: 'long', cell: ({ loser }) => version(loser.member, loser.checksums?.sha256) },
  {
    name: 'Recorded',
    class: 'number',
    cell: ({ recordedAt }) => <When time={recordedAt} />,
    order: ({ recordedAt }) => Date.parse(recordedAt),
  },
];

const KINDS = {
  parked: { title: 'Parked events', columns: PARKED, list: 'parked/KEY', retry: ['POST', 'recovery'] },
  failures: {
    title: 'Failing binary tasks',
    columns: FAILURES,
    list: 'binaries/failures/list?repoKey=KEY',
    retry: ['PUT', 'binaries/failures/replay'],
  },
};

export function StuckList({
  repoKey,
  kind,
  reread,
}: {
  repoKey: string;
  kind: keyof typeof KINDS;
  reread: () => void;
}) {
  const {
    title,
    columns,
    list,
    retry: [method, route],
  } = KINDS[kind];
  const path = `${FEDERATION_API}/${list.replace('KEY', encodeURIComponent(repoKey))}`;
  const { data } = usePoll([path], (api) => api.getAs<Record<typeof kind, Stuck[]>>(path), EVERY_MS);
  return (
    <>
      <header>
        <h3>{title}</h3>
        <ActionButton
          label="Retry"
          perform={(api) => api.send(method, `${FEDERATION_API}/${route}`, { query: { repoKey } })}
          done={`${title} are being tried again.`}
          reread={reread}
        />
      </header>
      <Table name={title} columns={columns} items={data?.[kind] ?? []} />
    </>
  );
}

export function Conflicts({ repository: { key, conflicts: listed = 0 } }: { repository: Repository }) {
  const [isUnfolded, setUnfolded] = useState(false);
  const path = `${FEDERATION_API}/conflicts/${encodeURIComponent(key)}`;
  const conflicts = usePoll(isUnfolded && [path], (api) => api.getAs<{ conflicts: Conflict[] }>(path), EVERY_MS).data
    ?.conflicts;
  return (
    <details onToggle={(event) => setUnfolded(event.currentTarget.open)}>
      <summary>{counted(listed, 'conflict')}: two members changed one path at once</summary>
      {conflicts ? <Table name="Conflicts" columns={CONFLICTS} items={conflicts} /> : <Note>Loading…</Note>}
    </details>
  );
}
