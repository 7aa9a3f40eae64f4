import { Icon } from '../../../shared/icon';
import { duration } from '../../format';
import type { Run } from '../../hub/types';
import { When } from '../../parts/layout';
import { RunLink, TagLinks, TrainLink } from '../../parts/links';
import { ProgressBar, StateBadge, elapsedMs } from '../../parts/run-state';
import { type Column, Table } from '../../parts/table';
import { plainText } from '../../parts/terminal';
import { isOpen } from '../../state/live-runs';
import { useNow } from '../../state/page';

function progressOrFailure(run: Run) {
  if (run.phase === 'Waiting' && run.waitReason) return <span class="clip muted">For {run.waitReason}</span>;
  if (isOpen(run)) return run.progress && <ProgressBar progress={run.progress} />;
  const text = plainText(
    [run.failureJunction, run.failureReason?.slice(0, 500) ?? run.failureException].filter(Boolean).join(': '),
  );
  return (
    text && (
      <span class="clip muted" title={text}>
        {text}
      </span>
    )
  );
}

const name = ({ externalId, parentId }: Run) => (
  <div class="line">
    {parentId && (
      <span class="child-mark" role="img" title={`A child of ${parentId}`} aria-label={`A child of ${parentId}`}>
        <Icon name="child" />
      </span>
    )}
    <RunLink id={externalId} />
  </div>
);

const state = (run: Run) => (
  <>
    <StateBadge run={run} />
    {run.attempt > 1 && (
      <span class="attempt" role="img" title={`Attempt ${run.attempt}`} aria-label={`attempt ${run.attempt}`}>
        ×{run.attempt}
      </span>
    )}
  </>
);

interface Props {
  name?: string;
  runs: Run[];
  /** Stops the clock. */
  pausedAt?: number;
  addressOfTag?: (tag: string) => string;
  /** For a list that the hub sorts. */
  sorting?: { sort: string; addressOfSort: (sort: string) => string };
}

export function RunsTable({ name: title = 'Runs', runs, pausedAt, addressOfTag, sorting }: Props) {
  const now = useNow(1000, !pausedAt && runs.some(isOpen));
  const sortLink = (sort: string) => sorting && { href: sorting.addressOfSort(sort), isChosen: sorting.sort === sort };
  const columns: Array<Column<Run>> = [
    { name: 'State', class: 'state', cell: state },
    { name: 'Run', class: 'name', cell: name },
    { name: 'Train', class: 'train', cell: (run) => <TrainLink name={run.trainName} /> },
    { name: 'Progress', class: 'how-far', cell: progressOrFailure },
    {
      name: 'Tags',
      class: 'tags',
      cell: ({ tags }) =>
        tags && (
          <div class="line">
            <TagLinks tags={tags} addressOfTag={addressOfTag} />
          </div>
        ),
    },
    {
      name: 'Started',
      class: 'number started',
      cell: (run) => <When time={run.startedAt ?? run.queuedAt} />,
      sortLink: sortLink(''),
    },
    {
      name: 'Duration',
      class: 'number duration',
      cell: (run) => duration(elapsedMs(run, pausedAt ?? now)),
      sortLink: sortLink('duration'),
    },
  ];
  return (
    <div class="runs">
      <Table name={title} columns={columns} items={runs} keyOf={(run) => run.externalId} />
    </div>
  );
}
