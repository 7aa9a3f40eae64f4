// The filters of a list. The address is the only place where they are kept.
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Icon } from '../../shared/icon';
import { addressOf, replaceAddress } from '../address';
import { dayAndSecond, iso, isSameDay, searchable, toSecond } from '../format';
import type { Query } from '../hub/api';
import { useLatest, usePage } from '../state/page';
import { usePoll } from '../state/poll';

const TYPING_PAUSE_MS = 250;
const SPANS = { '15m': 'Last 15 minutes', '1h': 'Last hour', '24h': 'Last 24 hours', '7d': 'Last 7 days' };

export interface Filters extends Query {
  search: string;
  train: string;
  tag: string[];
  since: string;
  until: string;
}

export function readFilters(params: URLSearchParams): Filters {
  const [search, train, since, until] = ['search', 'train', 'since', 'until'].map((key) => params.get(key) ?? '');
  return { search, train, tag: params.getAll('tag'), since, until };
}

const keyOf = (tag: string) => tag.split(':')[0];

/** A run has one value for a key, so a new value takes the old one's place. */
export const withTag = (tags: string[], tag: string) => [...tags.filter((other) => keyOf(other) !== keyOf(tag)), tag];

/** To the hub, repeats of `tag` are alternatives. Here each tag narrows. */
export function tagQuery(tags: string[]) {
  if (tags.length === 1) return { tag: tags };
  const query: Record<`tag.${string}`, string[]> = {};
  for (const tag of tags) (query[`tag.${keyOf(tag)}`] ??= []).push(tag.slice(keyOf(tag).length + 1));
  return query;
}

/** What is in a box. It follows the address, except for spaces that the address leaves out. */
function useDraft(applied: string) {
  const [draft, setDraft] = useState(applied);
  useLayoutEffect(() => setDraft((text) => (text.trim() === applied.trim() ? text : applied)), [applied]);
  return [draft, setDraft] as const;
}

interface SearchProps {
  label: string;
  placeholder: string;
  value: string;
  /** Called at each key, and `apply` after a pause. */
  onType?: (text: string) => void;
  apply: (text: string) => void;
}

export function SearchBox({ label, placeholder, value, onType, apply }: SearchProps) {
  const [draft, setDraft] = useDraft(value);
  const latest = useLatest(apply);
  const timer = useRef<number | undefined>(undefined);
  useLayoutEffect(() => () => clearTimeout(timer.current), []);
  const type = (text: string) => {
    setDraft(text);
    onType?.(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => latest.current(text.trim()), TYPING_PAUSE_MS);
  };
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        autocomplete="off"
        aria-label={label}
        placeholder={placeholder}
        value={draft}
        onInput={(event) => type(event.currentTarget.value)}
      />
    </label>
  );
}

export const Chip = ({ text, href }: { text: string; href: string }) => (
  <a class="chip" href={href} aria-label={`Remove the filter ${text}`} title={text}>
    <span class="clip">{text}</span>
    <Icon name="close" />
  </a>
);

const isTime = (text: string) => /^\d{4}-/.test(text) && !Number.isNaN(Date.parse(text));

/** As a `datetime-local` box holds it. */
const localTime = (time: string) =>
  isTime(time) ? iso(Date.parse(time) - new Date(time).getTimezoneOffset() * 60_000).slice(0, 19) : '';

function spanText({ since, until }: Filters) {
  if (!until) return isTime(since) ? `Since ${dayAndSecond(since)}` : `Last ${since}`;
  if (!isTime(since) || !isTime(until))
    return since ? `${since} to ${until}` : `Before ${isTime(until) ? dayAndSecond(until) : until}`;
  return `${dayAndSecond(since)} to ${(isSameDay(since, until) ? toSecond : dayAndSecond)(until)}`;
}

function TimeFilter({ filters, anyTime, go }: { filters: Filters; anyTime: string; go: (change: Query) => void }) {
  const [isEditing, setEditing] = useState(false);
  const isUsual = !filters.until && (!filters.since || filters.since in SPANS);
  const choose = (since: string) => {
    setEditing(since === 'edit');
    if (since !== 'edit' && since !== 'own') go({ since, until: '' });
  };
  const end = (key: 'since' | 'until', label: string) => (
    <label class="check muted">
      {label}
      <input
        type="datetime-local"
        step="1"
        defaultValue={localTime(filters[key])}
        onChange={({ currentTarget: { value } }) => go({ [key]: value && iso(value) })}
      />
    </label>
  );
  return (
    <>
      <select
        aria-label="Time"
        value={isEditing ? 'edit' : isUsual ? filters.since : 'own'}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        <option value="">{anyTime}</option>
        {Object.entries(SPANS).map(
          ([value, text]) =>
            text !== anyTime && (
              <option key={value} value={value}>
                {text}
              </option>
            ),
        )}
        {!isUsual && <option value="own">{spanText(filters)}</option>}
        <option value="edit">Choose times…</option>
      </select>
      {isEditing && (
        <div class="chips">
          {end('since', 'From')}
          {end('until', 'To')}
        </div>
      )}
    </>
  );
}

type AddressWith = (change: Query) => string;

interface Props {
  view: string;
  filters: Filters;
  /** Each of these three gives the bar its control: a placeholder, and the name of the widest span. */
  search?: string;
  anyTime?: string;
  hasTags?: boolean;
  /** Trains that the page shows, to suggest before the hub has listed them all. */
  trains?: string[];
  /** The view's own controls and chips. */
  controls?: (addressWith: AddressWith) => ComponentChildren;
  chips?: Array<false | '' | [text: string, removal: Query]>;
}

/** Whatever is chosen here takes along what has been typed, whether or not Enter was pressed. */
export function FilterBar({ view, filters, search, anyTime, hasTags, trains = [], controls, chips = [] }: Props) {
  const { connection } = usePage();
  const [searchDraft, setSearchDraft] = useDraft(filters.search);
  const [trainDraft, setTrainDraft] = useDraft(filters.train);
  const [tagDraft, setTagDraft] = useState('');
  const [isSuggesting, setSuggesting] = useState(false);
  const listed = usePoll(
    isSuggesting && connection.may('subscribe') && ['suggestions'],
    (api) => api.get('/v1/trains', { since: '7d' }),
    Infinity,
  );
  const names = [...new Set([...(listed.data?.trains ?? []).map(({ trainName }) => trainName), ...trains])];

  const typedTrain =
    trainDraft === filters.train || names.includes(trainDraft)
      ? trainDraft
      : (names.find((name) => searchable(name) === searchable(trainDraft)) ?? trainDraft.trim());
  const [, key, value] = /^(.+?)\s*:\s*(.*)$/s.exec(tagDraft.trim()) ?? [];
  const tag = key ? withTag(filters.tag, `${key}:${value}`) : filters.tag;
  const addressWith: AddressWith = (change) =>
    addressOf(view, { ...filters, search: searchDraft.trim(), train: typedTrain, tag, ...change });
  const go = (change: Query) => location.assign(addressWith(change));

  const addTag = ({ currentTarget: box }: { currentTarget: HTMLInputElement }) => {
    box.setCustomValidity(key || !tagDraft.trim() ? '' : 'Write a tag as key:value.');
    if (box.reportValidity()) go({});
  };
  // The box empties only once the address has the tag, so that no link is ever without it.
  const appliedTags = filters.tag.join('\n');
  const isDraftApplied = useLatest(filters.tag.includes(`${key}:${value}`));
  useLayoutEffect(() => setTagDraft((text) => (isDraftApplied.current ? '' : text)), [appliedTags, isDraftApplied]);

  const removable = [
    ...filters.tag.map((it): [string, Query] => [it, { tag: filters.tag.filter((other) => other !== it) }]),
    ...chips,
  ].filter((chip) => !!chip);
  const plainBox = { autocomplete: 'off', autocapitalize: 'off', spellcheck: false } as const;
  return (
    <div class="filters" role="search">
      {controls?.(addressWith)}
      {search && (
        <SearchBox
          label="Search"
          placeholder={search}
          value={filters.search}
          onType={setSearchDraft}
          apply={(text) => replaceAddress(addressOf(view, { ...filters, search: text }))}
        />
      )}
      <input
        {...plainBox}
        list="trains"
        placeholder="Train"
        aria-label="Train"
        value={trainDraft}
        onFocus={() => setSuggesting(true)}
        onInput={(event) => setTrainDraft(event.currentTarget.value)}
        onChange={() => go({})}
      />
      <datalist id="trains">
        {isSuggesting && names.slice(0, 1000).map((name) => <option key={name} value={name} />)}
      </datalist>
      {hasTags && (
        <input
          {...plainBox}
          placeholder="Tag key:value"
          aria-label="Tag"
          value={tagDraft}
          onInput={(event) => setTagDraft(event.currentTarget.value)}
          onChange={addTag}
        />
      )}
      {anyTime && <TimeFilter filters={filters} anyTime={anyTime} go={go} />}
      {removable.length > 0 && (
        <div class="chips">
          {removable.map(([text, removal]) => (
            <Chip key={text} text={text} href={addressWith(removal)} />
          ))}
        </div>
      )}
    </div>
  );
}
