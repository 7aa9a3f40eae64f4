// A run's attempts, waits, junctions and child runs, as bars on one axis of time.
import type { ComponentChildren } from 'preact';
import { Icon } from '../../../shared/icon';
import { addressOf } from '../../address';
import { duration, roundDuration } from '../../format';
import type { Maybe, Run, RunDetails } from '../../hub/types';
import type { Tone } from '../../parts/layout';
import { presumptionOf, standing } from '../../parts/run-state';
import { TerminalText } from '../../parts/terminal';
import { isOpen } from '../../state/live-runs';
import { useNow } from '../../state/page';
import { type Course, type Wait, attemptsOf, waitsOf } from './course';

const TICKS = 5;

interface Span {
  kind: 'attempt' | 'junction' | 'child' | 'wait';
  label: ComponentChildren;
  look: [Tone, string];
  /** NaN where it is not known. */
  start: number;
  end: number;
  durationMs: Maybe<number>;
  /** Why it failed. */
  reason?: string;
}

/** `openUntil` is where it ends if it has no end of its own. */
function span(kind: Span['kind'], label: ComponentChildren, state: Partial<Run>, openUntil: number): Span {
  const ended = Date.parse(state.endedAt ?? '');
  const start = state.startedAt ? Date.parse(state.startedAt) : ended - (state.durationMs ?? 0);
  // The worker's clock may be ahead of the hub's.
  const end = Math.max(state.endedAt ? ended : openUntil, start);
  return {
    kind,
    label,
    look: standing(state),
    start,
    end,
    durationMs: state.durationMs ?? (state.startedAt ? end - start : undefined),
  };
}

const Name = ({ text }: { text: string }) => (
  <span class="clip" title={text}>
    {text}
  </span>
);

function waitSpan({ reason, startedAt, endedAt }: Wait, now: number): Span {
  const text = reason ? `${endedAt ? 'Waited' : 'Waiting'} for ${reason}` : 'In the queue';
  return {
    ...span('wait', <Name text={text} />, { startedAt, endedAt }, now),
    look: ['waiting', reason ? 'Waiting' : 'Queued'],
  };
}

/** A child's id is often a random one, so its train comes first. */
const childLabel = ({ trainName, externalId: id }: Run) => (
  <>
    <Icon name="child" />
    <a class="clip" href={addressOf('run', { id })} title={id}>
      <bdi>{trainName}</bdi> <bdi class="muted">{id}</bdi>
    </a>
  </>
);

const reasonOf = (state: Partial<Run>) =>
  state.presumed
    ? presumptionOf(state)[1]
    : [state.failureJunction && `At ${state.failureJunction}`, state.failureException, state.failureReason]
        .filter(Boolean)
        .join(': ');

function spansOf(run: RunDetails, { junctions, children, waits }: Course, now: number) {
  const [attempts, allWaits] = [attemptsOf(run), waitsOf(run, waits.events)];
  const starts = attempts.map(({ startedAt }) => Date.parse(startedAt ?? ''));
  const homeOf = (child: Run) =>
    Math.max(
      starts.findLastIndex((start) => start <= Date.parse(child.startedAt ?? child.queuedAt ?? '')),
      0,
    );

  return attempts.flatMap((attempt, index) => {
    const whole = span(
      'attempt',
      <Name text={run.attempt > 1 ? `Attempt ${attempt.attempt}` : run.trainName} />,
      attempt,
      starts[index + 1] || now,
    );
    // The failure that stands has a card of its own.
    if (attempt.attempt < run.attempt || run.trainState !== 'Failed') whole.reason = reasonOf(attempt);
    const steps = junctions.items
      .filter((junction) => junction.attempt === attempt.attempt)
      .map(({ name, state, startedAt, endedAt, durationMs }) => {
        // A junction that the worker never ended shares its attempt's fate.
        const fate = endedAt ? {} : { presumed: attempt.presumed, failureException: attempt.failureException };
        return span(
          'junction',
          <Name text={name} />,
          { ...fate, trainState: state ?? undefined, startedAt, endedAt, durationMs },
          whole.end || now,
        );
      });
    const offspring = children.runs
      .toReversed()
      .filter((child) => homeOf(child) === index)
      .map((child) => ({ ...span('child', childLabel(child), child, now), reason: reasonOf(child) }));
    const ownWaits = (isQueue: boolean) =>
      allWaits
        .filter((wait) => wait.attempt === attempt.attempt && !wait.reason === isQueue)
        .map((wait) => waitSpan(wait, now));
    return [
      ...ownWaits(true),
      whole,
      ...[...steps, ...ownWaits(false), ...offspring].sort((a, b) => a.start - b.start || 0),
    ];
  });
}

export function Timeline({ run, course }: { run: RunDetails; course: Course }) {
  const spans = spansOf(run, course, useNow(250, isOpen(run) || course.children.runs.some(isOpen)));
  const timed = spans.filter(({ start }) => !Number.isNaN(start));
  const from = Math.min(...timed.map(({ start }) => start));
  const length = Math.max(...timed.map(({ end }) => end - from), 1);
  const step = roundDuration(length / TICKS);
  const share = (ms: number) => `${((100 * ms) / length).toFixed(2)}%`;
  return (
    <div class="timeline" style={{ '--step': share(step) }}>
      <div class="axis" aria-hidden="true">
        <div>
          {Array.from({ length: Math.ceil(length / step) }, (_, index) => (
            <span key={index} style={{ left: share(index * step) }}>
              {index ? duration(index * step) : '0'}
            </span>
          ))}
        </div>
      </div>
      <ol>
        {spans.map(({ kind, label, look: [tone, word], start, end, durationMs, reason }, index) => (
          <li key={index} data-kind={kind} data-tone={tone}>
            <div class="line">
              <span class="mark" role="img" aria-label={word} title={word}>
                <Icon name={tone} />
              </span>
              {label}
            </div>
            <div class="track">
              {!Number.isNaN(start) && (
                <div class="bar" style={{ '--from': share(start - from), '--length': share(end - start) }} />
              )}
            </div>
            <span class="number">{duration(durationMs)}</span>
            {reason && (
              <p class="why terminal">
                <TerminalText text={reason.slice(0, 2000)} />
              </p>
            )}
          </li>
        ))}
      </ol>
    </div>
  );
}
