// The facts of a file or a folder.
import { bytes, counted, fullTime } from '../../format';
import { CopyButton } from '../../parts/copy';
import { Card, type Fact, Facts, Note } from '../../parts/layout';
import { RunLink } from '../../parts/links';

const CHECKSUMS = { sha256: 'SHA-256', sha1: 'SHA-1', md5: 'MD5' };

/** As Artifactory's storage API gives it. */
export interface Item {
  size?: string;
  mimeType?: string;
  created?: string;
  createdBy?: string;
  lastModified?: string;
  modifiedBy?: string;
  checksums?: Record<string, string>;
  properties?: Record<string, string[]>;
  children?: unknown[];
}

const exactSize = (size: number) => (size < 1024 ? counted(size, 'byte') : `${bytes(size)} (${counted(size, 'byte')})`);

export function ItemCards({ item, more = [] }: { item: Item; more?: Fact[] }) {
  const { size, created, lastModified, checksums } = item;
  const details: Fact[] = [
    ['Size', size !== undefined && exactSize(Number(size))],
    ...more,
    ['Type', item.mimeType],
    ['Created', created && fullTime(created)],
    ['Modified', lastModified && fullTime(lastModified)],
    ['Modified by', item.modifiedBy],
  ];
  const properties = Object.entries(item.properties ?? {}).map(([key, values]): Fact => [
    key,
    values.map((value) =>
      key === 'trackside.run' ? <RunLink key={value} id={value} /> : <div key={value}>{value}</div>,
    ),
  ]);
  const digest = (key: string, name: string) =>
    checksums && (
      <div class="line">
        <code class="wrapped">{checksums[key]}</code>
        <CopyButton text={checksums[key]} what={`the ${name}`} />
      </div>
    );
  return (
    <>
      <Card title="Details">
        <Facts facts={details} />
      </Card>
      <Card title="Properties">{properties.length > 0 ? <Facts facts={properties} /> : <Note>It has none.</Note>}</Card>
      {checksums && (
        <Card title="Checksums">
          <Facts facts={Object.entries(CHECKSUMS).map(([key, name]) => [name, digest(key, name)])} />
        </Card>
      )}
    </>
  );
}
