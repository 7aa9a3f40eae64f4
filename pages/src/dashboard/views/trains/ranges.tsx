// The spans of time that figures are shown for.
import { addressOf } from '../../address';
import { dayAndMinute, toMinute, toSecond } from '../../format';
import type { Query } from '../../hub/api';
import { Choices } from '../../parts/layout';

const RANGES = [
  { since: '15m', words: '15 minutes', bucketSeconds: 15, per: '15 seconds', formatTime: toSecond, everyMs: 3000 },
  { since: '1h', words: 'hour', bucketSeconds: 60, per: 'minute', formatTime: toMinute, everyMs: 5000 },
  { since: '24h', words: '24 hours', bucketSeconds: 1800, per: 'half hour', formatTime: dayAndMinute, everyMs: 15_000 },
  { since: '7d', words: '7 days', bucketSeconds: 10_800, per: '3 hours', formatTime: dayAndMinute, everyMs: 60_000 },
];

export type Range = (typeof RANGES)[number];

export function rangeOf(params: URLSearchParams, usual: string) {
  const named = (name: string | null) => RANGES.find(({ since }) => since === name);
  return named(params.get('since')) ?? named(usual)!;
}

export const RangeChoices = ({ range, view, query }: { range: Range; view: string; query?: Query }) => (
  <Choices
    name="Span of time"
    options={RANGES.map(({ since }) => ({
      text: since,
      href: addressOf(view, { ...query, since }),
      isChosen: since === range.since,
    }))}
  />
);
