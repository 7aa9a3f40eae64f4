// Failed attempts in groups: what broke, since when, and for whom.
import { useMemo } from 'preact/hooks';
import { addressOf } from '../../address';
import { count, counted, dayAndMinute, iso } from '../../format';
import type { FailureGroup, Failures } from '../../hub/types';
import { Sparkline } from '../../parts/chart';
import { tagQuery, withTag } from '../../parts/filters';
import { FromNow, Note } from '../../parts/layout';
import { Affected, RunLink, TrainLink } from '../../parts/links';
import { type Column, Table } from '../../parts/table';
import { plainText } from '../../parts/terminal';
import { useFeed } from '../../state/feed';
import { usePage } from '../../state/page';
import { usePoll } from '../../state/poll';
import type { Range } from '../trains/ranges';

const MOST_GROUPS = 200;

export function useFailures(range: Range, { train, tag }: { train: string; tag: string[] }) {
  const mayOperate = usePage().connection.may('operate');
  const filter = { train: train || undefined, ...tagQuery(tag) };
  const query = { ...filter, since: range.since, limit: MOST_GROUPS };
  const { data, reread } = usePoll(
    mayOperate && ['failures', query],
    (api) => api.get('/v1/failures', query),
    range.everyMs,
  );
  useFeed(mayOperate && { ...filter, type: ['Failed', 'Retrying'] }, reread, reread);
  return data;
}

/** A group, with the answer that it came in and the tags that were asked for. */
export interface Counted {
  group: FailureGroup;
  failures: Failures;
  tag: string[];
}

/** The runs of a group, in one bar of its trend or in them all. */
export function runsOf({ group, failures, tag }: Counted, index?: number) {
  const [since, until] = [Date.parse(failures.since), Date.parse(failures.until)];
  const start = since + (index ?? 0) * failures.bucketMs;
  const end = index === undefined ? until : Math.min(start + failures.bucketMs, until);
  return addressOf('runs', { failure: group.id, train: group.trainName, tag, since: iso(start), until: iso(end) });
}

export const isNew = ({ firstSeen }: FailureGroup, { since }: Failures) => Date.parse(firstSeen) >= Date.parse(since);

export const NewMark = () => (
  <span class="new" title="First seen in this span of time">
    New
  </span>
);

export function Trend(props: Counted) {
  const { group, failures } = props;
  return (
    <Sparkline
      name="Trend"
      series={[{ name: 'Failed attempts', tone: 'bad', values: group.trend }]}
      addressAt={(index) => runsOf(props, index)}
      describe={(index) =>
        `${dayAndMinute(Date.parse(failures.since) + index * failures.bucketMs)}: ${counted(group.trend[index], 'failed attempt')}`
      }
    />
  );
}

export const AffectedBy = (props: Counted) => (
  <Affected tags={props.group.tags} addressOfTag={(tag) => runsOf({ ...props, tag: withTag(props.tag, tag) })} />
);

export function FailuresTable({ failures, tag, isOfOneTrain }: Omit<Counted, 'group'> & { isOfOneTrain?: boolean }) {
  const groups = useMemo(
    () => failures.failures.toSorted((a, b) => Number(isNew(b, failures)) - Number(isNew(a, failures))),
    [failures],
  );
  const cause = (group: FailureGroup) => (
    <div class="stacked">
      <div class="wrap where">
        {isNew(group, failures) && <NewMark />}
        {!isOfOneTrain && <TrainLink name={group.trainName} />}
        {group.failureJunction && (
          <span class="clip">
            <span class="muted">at</span> <b>{group.failureJunction}</b>
          </span>
        )}
        {group.failureException && <code class="clip">{group.failureException}</code>}
      </div>
      {group.pattern && (
        <a class="reason" href={addressOf('run', { id: group.sample.externalId })} title={group.pattern}>
          {plainText(group.sample.failureReason ?? group.pattern).slice(0, 1000)}
        </a>
      )}
      <AffectedBy group={group} failures={failures} tag={tag} />
      <div class="line sample">
        <span class="aside">Such as</span>
        <RunLink id={group.sample.externalId} />
      </div>
    </div>
  );
  const amount = (group: FailureGroup) => (
    <a class="amount" href={runsOf({ group, failures, tag })}>
      <b>{count(group.count)}</b>
      {group.runCount !== group.count && <span class="aside"> in {counted(group.runCount, 'run')}</span>}
    </a>
  );
  const columns: Array<Column<FailureGroup>> = [
    {
      name: 'Failure',
      class: 'name cause',
      cell: cause,
      order: (group) => `${group.trainName} ${group.failureJunction ?? ''}`,
    },
    { name: 'Trend', class: 'activity', cell: (group) => <Trend group={group} failures={failures} tag={tag} /> },
    { name: 'Count', class: 'number', cell: amount, order: (group) => group.count },
    {
      name: 'First seen',
      class: 'number',
      cell: (group) => <FromNow time={group.firstSeen} />,
      order: (group) => Date.parse(group.firstSeen),
    },
    {
      name: 'Last seen',
      class: 'number',
      cell: (group) => <FromNow time={group.lastSeen} />,
      order: (group) => Date.parse(group.lastSeen),
    },
  ];
  return (
    <div class="troubles">
      <Table name="Failures" columns={columns} items={groups} keyOf={({ id }) => id} />
      {failures.more && (
        <Note>
          These are the {count(groups.length)} most frequent. Choose a train, a tag or a shorter span to see others.
        </Note>
      )}
    </div>
  );
}
