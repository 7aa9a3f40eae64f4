// Links to the things that the dashboard shows.
import { useState } from 'preact/hooks';
import { addressOf } from '../address';
import { count, counted } from '../format';
import type { Maybe } from '../hub/types';
import { naturalOrder } from './table';

const [SHOWN_KEYS, SHOWN_VALUES] = [3, 5];

type AddressOfTag = (tag: string) => string;

export const RunLink = ({ id, log }: { id: string; log?: string }) => (
  <a class="clip" href={addressOf('run', { id, log })} title={id}>
    {id}
  </a>
);

export const TrainLink = ({ name, since }: { name: string; since?: string }) => (
  <a class="clip" href={addressOf('train', { name, since })} title={name}>
    {name}
  </a>
);

export const FileLink = ({ repo, path, text }: { repo: string; path: string; text: string }) => (
  <a class="wrapped" href={addressOf('files', { repo, path })}>
    {text}
  </a>
);

export function TagLinks({
  tags,
  addressOfTag = (tag) => addressOf('runs', { tag }),
}: {
  tags: Maybe<Record<string, string>>;
  addressOfTag?: AddressOfTag;
}) {
  return Object.entries(tags ?? {}).map(([key, value]) => (
    <a key={key} class="tag clip" href={addressOfTag(`${key}:${value}`)} title={`${key}:${value}`}>
      <bdi class="muted">{key}</bdi>:<bdi>{value}</bdi>
    </a>
  ));
}

/** Whom some runs were for: the values of each of their tags, with tenants first. */
export function Affected({
  tags,
  addressOfTag,
}: {
  tags: Maybe<Record<string, string[]>>;
  addressOfTag: AddressOfTag;
}) {
  const [isWhole, setWhole] = useState(false);
  const all = Object.entries(tags ?? {}).sort(([a], [b]) => Number(b === 'tenant') - Number(a === 'tenant'));
  if (all.length === 0) return null;
  const more = (hidden: number, text: string) =>
    !isWhole &&
    hidden > 0 && (
      <button class="plain" onClick={() => setWhole(true)}>
        and {text}
      </button>
    );
  return (
    <div class="affected wrap" role="group" aria-label="Affected">
      {all.slice(0, isWhole ? undefined : SHOWN_KEYS).map(([key, values]) => (
        <span key={key} class="wrap">
          <span class="clip muted">{key}</span>
          {values
            .toSorted(naturalOrder)
            .slice(0, isWhole ? undefined : SHOWN_VALUES)
            .map((value) => (
              <a key={value} class="tag clip" href={addressOfTag(`${key}:${value}`)} title={`${key}:${value}`}>
                {value}
              </a>
            ))}
          {more(values.length - SHOWN_VALUES, `${count(values.length - SHOWN_VALUES)} more`)}
        </span>
      ))}
      {more(all.length - SHOWN_KEYS, counted(all.length - SHOWN_KEYS, 'other tag'))}
    </div>
  );
}
