// What is in a folder.
import { useMemo } from 'preact/hooks';
import { Icon } from '../../../shared/icon';
import { addressOf, replaceAddress } from '../../address';
import { bytes, dateAndMinute, fullTime, searchable } from '../../format';
import { encodePath } from '../../hub/api';
import { DownloadLink } from '../../parts/download';
import { SearchBox } from '../../parts/filters';
import { Card, Empty, Note } from '../../parts/layout';
import { FileLink } from '../../parts/links';
import { type Column, Table, naturalOrder } from '../../parts/table';

export interface Entry {
  /** Its name, after a slash. */
  uri: string;
  folder: boolean;
  size: number;
  lastModified?: string;
}

export function FolderCard({
  repo,
  path,
  entries,
  search,
}: {
  repo: string;
  path: string;
  entries: Entry[];
  search: string;
}) {
  const ordered = useMemo(
    () => entries.toSorted((a, b) => Number(b.folder) - Number(a.folder) || naturalOrder(a.uri, b.uri)),
    [entries],
  );
  const matching = useMemo(
    () => ordered.filter(({ uri }) => searchable(uri.slice(1)).includes(searchable(search))),
    [ordered, search],
  );
  if (entries.length === 0) return <Empty title="This folder is empty" />;

  const pathOf = ({ uri }: Entry) => (path + uri).replace(/^\//, '');
  const columns: Array<Column<Entry>> = [
    {
      name: 'Name',
      class: 'name',
      cell: (entry) => (
        <div class="line">
          <Icon name={entry.folder ? 'folder' : 'file'} />
          <FileLink repo={repo} path={pathOf(entry)} text={entry.uri.slice(1)} />
        </div>
      ),
      order: ({ uri }) => uri,
    },
    {
      name: 'Size',
      class: 'number',
      cell: ({ folder, size }) => !folder && bytes(size),
      order: ({ folder, size }) => (folder ? undefined : size),
    },
    {
      name: 'Modified',
      class: 'number',
      cell: ({ lastModified: time }) =>
        time && (
          <time dateTime={time} title={fullTime(time)}>
            {dateAndMinute(time)}
          </time>
        ),
      order: ({ lastModified: time }) => (time ? Date.parse(time) : undefined),
    },
    {
      name: 'Download',
      class: 'number unlabelled',
      cell: (entry) =>
        !entry.folder && (
          <DownloadLink path={`/artifactory/${encodePath(`${repo}/${pathOf(entry)}`)}`} fileName={entry.uri.slice(1)} />
        ),
    },
  ];
  const find = (text: string) => replaceAddress(addressOf('files', { repo, path, search: text }));
  return (
    <Card
      title="Contents"
      actions={<SearchBox label="Filter" placeholder="Filter by name" value={search} apply={find} />}
    >
      {matching.length > 0 ? (
        <Table name="Files" columns={columns} items={matching} keyOf={({ uri }) => uri} />
      ) : (
        <Note>No name matches.</Note>
      )}
    </Card>
  );
}
