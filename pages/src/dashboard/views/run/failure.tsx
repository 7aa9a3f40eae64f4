// Why a run failed, on one card: the step, the error, the log just before it, and who else it hit.
import { Icon } from '../../../shared/icon';
import { counted, iso } from '../../format';
import type { Api } from '../../hub/api';
import type { Run } from '../../hub/types';
import { FromNow } from '../../parts/layout';
import { presumptionOf, standing } from '../../parts/run-state';
import { TerminalText } from '../../parts/terminal';
import { usePage } from '../../state/page';
import { usePoll } from '../../state/poll';
import { AffectedBy, type Counted, NewMark, Trend, isNew, runsOf } from '../attention/failures';
import { Line, isAtLeast } from '../logs/lines';
import type { Log } from './log';

const HOUR_MS = 3_600_000;
const EXCERPT_LINES = 3;
const MOST_GROUPS = 200;
const MOST_CANDIDATES = 10;
const REREAD_MS = 15_000;

/** The run's group over a day: the last one, or for an old run the one around its end. */
async function readGroup(api: Api, { externalId: id, ...run }: Run, now: number): Promise<Counted | null> {
  const endedAt = Date.parse(run.endedAt ?? '') || now;
  const span =
    endedAt > now - 23 * HOUR_MS
      ? { since: '24h' }
      : { since: iso(endedAt - 12 * HOUR_MS), until: iso(endedAt + 12 * HOUR_MS) };
  const failures = await api.get('/v1/failures', { train: run.trainName, ...span, limit: MOST_GROUPS });
  const alike = failures.failures.filter(
    (group) => group.failureJunction == run.failureJunction && group.failureException == run.failureException,
  );
  // An earlier attempt may be in another group, so the hub is asked about the moment of this failure.
  const moment = { run: id, since: iso(endedAt), until: iso(endedAt + 1), output: false };
  const candidates = alike.sort((a, b) => Number(b.runs.includes(id)) - Number(a.runs.includes(id)));
  for (const group of candidates.slice(0, MOST_CANDIDATES)) {
    if (alike.length === 1 && group.runs.includes(id)) return { group, failures, tag: [] };
    if ((await api.get('/v1/runs', { ...moment, failure: group.id })).runs.length > 0)
      return { group, failures, tag: [] };
  }
  return null;
}

function SameFailure({ run }: { run: Run }) {
  const { connection } = usePage();
  const key: [string, ...unknown[]] = ['group', run.attempt, run.endedAt];
  // The page may hear of a failure before the record has it.
  const { data } = usePoll(
    connection.may('operate') && key,
    (api) => readGroup(api, run, connection.now()),
    (found) => (found ? REREAD_MS : 3000),
  );
  if (!data) return null;
  const { group, failures } = data;
  const isLastDay = Date.parse(failures.until) > connection.now() - HOUR_MS;
  return (
    <div class="same-failure" role="group" aria-label="The same failure">
      <div class="stacked">
        <p>
          {isNew(group, failures) && <NewMark />} This failure hit{' '}
          <a href={runsOf(data)}>{counted(group.runCount, 'run')}</a>{' '}
          {isLastDay ? 'in the last 24 hours' : 'within 12 hours of this one'}. It was first seen{' '}
          <FromNow time={group.firstSeen} />.
        </p>
        <AffectedBy {...data} />
      </div>
      <Trend {...data} />
    </div>
  );
}

/** The last lines of the attempt, and its last error if that came before them. */
function excerpt({ startedAt }: Run, { lines, isWhole }: Log) {
  const own = lines.filter(({ timestamp }) => !(Date.parse(timestamp) < Date.parse(startedAt ?? '')));
  const last = own.slice(-EXCERPT_LINES);
  const error = own.findLast(isAtLeast('error'));
  const isEarlier = error && !last.includes(error);
  if (!isWhole || last.length === 0) return null;
  return (
    <ol class="logs" aria-label="The last log lines">
      {isEarlier && (
        <>
          <Line line={error} />
          <li class="muted">⋯</li>
        </>
      )}
      {last.map((line, index) => (
        <Line key={index} line={line} />
      ))}
    </ol>
  );
}

export function FailureCard({ run, log }: { run: Run; log?: Log }) {
  const [tone, title] = standing(run);
  return (
    <section class="failure" data-tone={tone} aria-label="Failure">
      <h2>
        <Icon name={tone} />
        <span>
          {title}
          {run.failureJunction && (
            <>
              {' '}
              at <bdi>{run.failureJunction}</bdi>
            </>
          )}
        </span>
      </h2>
      {run.presumed ? (
        <p>
          {presumptionOf(run)[1]}, so the hub presumes that the run failed. If its true outcome arrives, that replaces
          this one.
        </p>
      ) : (
        <>
          {run.failureException && (
            <p>
              <code>{run.failureException}</code>
            </p>
          )}
          {run.failureReason && (
            <pre class="terminal" tabIndex={0}>
              <TerminalText text={run.failureReason} />
            </pre>
          )}
        </>
      )}
      {log && excerpt(run, log)}
      <SameFailure run={run} />
    </section>
  );
}
