// A browser of repositories, their folders and their files.
import { Icon } from '../../../shared/icon';
import { addressOf } from '../../address';
import { bytes, counted, duration, sum } from '../../format';
import { type Api, encodePath, isRefusal } from '../../hub/api';
import { Curl } from '../../parts/copy';
import { DownloadLink } from '../../parts/download';
import { Badge, Empty, Heading, Loading, Trail } from '../../parts/layout';
import { FileLink } from '../../parts/links';
import { type Column, Table } from '../../parts/table';
import { useFeed } from '../../state/feed';
import { useTitle } from '../../state/page';
import { usePoll } from '../../state/poll';
import { type Entry, FolderCard } from './folder';
import { type Item, ItemCards } from './item';

const REREAD_MS = 30_000;
const NEARLY_FULL = 0.9;
const LISTING_CHANGES = ['Repository', 'Artifact'].flatMap((what) =>
  ['Created', 'Updated', 'Deleted'].map((how) => what + how),
);

interface Listed {
  key: string;
  type: string;
  description?: string;
  usedBytes: number;
  quotaBytes?: number;
  expireAfterSeconds?: number;
}

function usage({ usedBytes, quotaBytes }: Listed) {
  if (!quotaBytes) return bytes(usedBytes);
  const text = `${bytes(usedBytes)} of ${bytes(quotaBytes)}`;
  if (usedBytes < NEARLY_FULL * quotaBytes) return text;
  return usedBytes < quotaBytes ? (
    <Badge tone="warning">Nearly full: {text}</Badge>
  ) : (
    <Badge tone="bad">Full: {text}</Badge>
  );
}

const COLUMNS: Array<Column<Listed>> = [
  {
    name: 'Repository',
    class: 'name widest',
    cell: ({ key }) => (
      <div class="line">
        <Icon name="folder" />
        <FileLink repo={key} path="" text={key} />
      </div>
    ),
    order: ({ key }) => key,
  },
  { name: 'Kind', cell: ({ type }) => type.toLowerCase(), order: ({ type }) => type },
  {
    name: 'Description',
    class: 'long',
    cell: ({ description }) => description && <span class="wrapped">{description}</span>,
  },
  { name: 'Used', class: 'number', cell: usage, order: ({ usedBytes }) => usedBytes },
  {
    name: 'Files expire',
    class: 'number',
    cell: ({ expireAfterSeconds: seconds }) => (seconds ? `after ${duration(seconds * 1000)}` : 'never'),
    order: ({ expireAfterSeconds }) => expireAfterSeconds,
  },
];

function Repositories() {
  useTitle('Files');
  const { data, reread } = usePoll(
    ['repositories'],
    (api) => api.getAs<Listed[]>('/artifactory/api/repositories'),
    REREAD_MS,
  );
  useFeed({ type: LISTING_CHANGES }, reread, reread);
  const advice = (
    <Empty title="No repositories">
      <p>Create one, and put a file in it:</p>
      <Curl flags="-X PUT" path="/artifactory/api/repositories/reports" body={{ rclass: 'local' }} />
      <Curl flags="-T report.pdf" path="/artifactory/reports/report.pdf" />
    </Empty>
  );
  return (
    <>
      <Heading title="Files" />
      {!data ? (
        <Loading />
      ) : data.length === 0 ? (
        advice
      ) : (
        <div class="card">
          <Table name="Repositories" columns={COLUMNS} items={data} keyOf={({ key }) => key} />
        </div>
      )}
    </>
  );
}

/** Null if there is nothing at the path. */
async function readPath(api: Api, place: string) {
  const route = `/artifactory/api/storage/${encodePath(place)}`;
  try {
    const item = await api.getAs<Item>(route);
    return {
      item,
      entries: item.children && (await api.getAs<{ files: Entry[] }>(`${route}?list&listFolders=1`)).files,
    };
  } catch (error) {
    if (isRefusal(error, 404)) return null;
    throw error;
  }
}

function Path({ repo, path, search }: { repo: string; path: string; search: string }) {
  const names = [repo, ...path.split('/').filter(Boolean)];
  const [title, place] = [names.at(-1)!, `${repo}/${path}`];
  useTitle(title);
  const { data, reread } = usePoll(['path'], (api) => readPath(api, place), REREAD_MS);
  useFeed({ repo }, (event) => (event.path ?? path).startsWith(path) && reread(), reread);

  const body = () => {
    if (data === undefined) return <Loading />;
    if (data === null) return <Empty title="There is nothing at this path">It may have been deleted.</Empty>;
    const { item, entries } = data;
    if (!entries)
      return (
        <div class="halves">
          <ItemCards item={item} />
        </div>
      );
    const files = entries.filter(({ folder }) => !folder);
    const folders = entries.length > files.length ? `${counted(entries.length - files.length, 'folder')}, and ` : '';
    const holds = `${folders}${counted(files.length, 'file')} of ${bytes(sum(files.map(({ size }) => size)))}`;
    return (
      <div class="columns">
        <FolderCard repo={repo} path={path} entries={entries} search={search} />
        <div class="stack">
          <ItemCards item={item} more={[['Holds', holds]]} />
        </div>
      </div>
    );
  };
  const above = names
    .slice(0, -1)
    .map((name, index) => <FileLink repo={repo} path={names.slice(1, index + 1).join('/')} text={name} />);
  return (
    <>
      <Trail steps={[<a href={addressOf('files')}>Files</a>, ...above]} />
      <Heading title={<bdi>{title}</bdi>}>
        {data && !data.entries && (
          <DownloadLink path={`/artifactory/${encodePath(place)}`} fileName={title} text="Download" />
        )}
      </Heading>
      {body()}
    </>
  );
}

export function FilesView({ params }: { params: URLSearchParams }) {
  const repo = params.get('repo');
  const path = (params.get('path') ?? '').split('/').filter(Boolean).join('/');
  return repo ? <Path repo={repo} path={path} search={params.get('search') ?? ''} /> : <Repositories />;
}
