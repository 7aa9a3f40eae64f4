// A run's attempts, junctions and child runs, as bars on one axis of time.
import { h } from '../../page/dom.js';
import { icon } from '../../page/icons.js';
import { addressOf } from '../address.js';
import { duration, roundDuration } from '../format.js';
import { standing } from '../run-state.js';

/** @typedef {import('../api.js').Run} Run */
/** @typedef {import('../../trackside.js').Junction & { attempt: number }} Junction */
/** @typedef {Partial<Run> & { attempt: number, ending?: string }} Attempt */

/**
 * @typedef {object} Span
 * @property {'attempt' | 'junction' | 'child'} kind
 * @property {import('../../page/dom.js').Child} label
 * @property {Partial<Run>} state
 * @property {number} start NaN where it is not known
 * @property {number} end
 * @property {number} [durationMs]
 */

const TICKS = 5;

/**
 * @param {Span['kind']} kind
 * @param {Span['label']} label
 * @param {Partial<Run>} state
 * @param {number} openUntil where it ends if it has no end of its own
 * @returns {Span}
 */
function span(kind, label, state, openUntil) {
  const ended = Date.parse(state.endedAt ?? '');
  const start = state.startedAt ? Date.parse(state.startedAt) : ended - (state.durationMs ?? 0);
  // The worker's clock may be ahead of this machine's.
  const end = Math.max(state.endedAt ? ended : openUntil, start);
  return {
    kind,
    label,
    state,
    start,
    end,
    durationMs: state.durationMs ?? (state.startedAt ? end - start : undefined),
  };
}

/**
 * A child's id is often a random one, so its train comes first.
 * @param {Run} child
 */
function childLabel({ trainName, externalId: id }) {
  const text = [h('bdi', null, trainName), ' ', h('bdi.muted', null, id)];
  return [icon('child'), h('a.clip', { href: addressOf('run', { id }), title: id }, text)];
}

/**
 * @param {Run & { attempts?: Attempt[] }} run
 * @param {Junction[]} junctions
 * @param {Run[]} children
 * @param {number} now
 */
function spansOf(run, junctions, children, now) {
  const earlier = (run.attempts ?? []).filter(({ attempt }) => attempt < run.attempt);
  const current = { ...run.attempts?.find(({ attempt }) => attempt === run.attempt), ...run };
  /** @type {Attempt[]} */
  const attempts = [
    ...earlier.map((past) => ({
      ...past,
      trainState: past.ending === 'Retrying' ? 'Failed' : (past.ending ?? 'Failed'),
    })),
    current,
  ];
  const starts = attempts.map(({ startedAt }) => Date.parse(startedAt ?? ''));
  /** @param {Run} child */
  const homeOf = (child) =>
    Math.max(
      starts.findLastIndex((start) => start <= Date.parse(child.startedAt ?? '')),
      0,
    );

  return attempts.flatMap((attempt, index) => {
    const label = run.attempt > 1 ? `Attempt ${attempt.attempt}` : run.trainName;
    const whole = span('attempt', h('span.clip', null, label), attempt, starts[index + 1] || now);
    const steps = junctions
      .filter((junction) => junction.attempt === attempt.attempt)
      .map((junction) => {
        // A junction that the worker never ended shares its attempt's fate.
        const fate = junction.endedAt
          ? {}
          : { presumed: attempt.presumed, failureException: attempt.failureException };
        const name = h('span.clip', { title: junction.name }, junction.name);
        return span('junction', name, { ...junction, ...fate, trainState: junction.state }, whole.end || now);
      });
    const offspring = children
      .filter((child) => homeOf(child) === index)
      .map((child) => span('child', childLabel(child), child, now));
    return [whole, ...[...steps, ...offspring].sort((a, b) => a.start - b.start || 0)];
  });
}

/** @param {Parameters<typeof spansOf>} args */
export function timeline(...args) {
  const spans = spansOf(...args);
  const timed = spans.filter(({ start }) => !Number.isNaN(start));
  const from = Math.min(...timed.map(({ start }) => start));
  const length = Math.max(...timed.map(({ end }) => end - from), 1);
  const step = roundDuration(length / TICKS);
  /** @param {number} ms */
  const share = (ms) => `${((100 * ms) / length).toFixed(2)}%`;

  const ticks = Array.from({ length: Math.ceil(length / step) }, (_, index) =>
    h('span', { style: { left: share(index * step) } }, index ? duration(index * step) : '0'),
  );
  const rows = spans.map(({ kind, label, state, start, end, durationMs }) => {
    const [tone, word] = standing(state);
    const title = [word, state.failureException, state.failureReason].filter(Boolean).join(': ');
    const style = { '--from': share(start - from), '--length': share(end - start) };
    return h(
      'li',
      { 'data-kind': kind, 'data-tone': tone, title },
      h('div.line', null, h('span.mark', { role: 'img', 'aria-label': word }, icon(tone)), label),
      h('div.track', null, !Number.isNaN(start) && h('div.bar', { style })),
      h('span.number', null, duration(durationMs)),
    );
  });
  return h(
    'div.timeline',
    { style: { '--step': share(step) } },
    h('div.axis', { 'aria-hidden': 'true' }, h('div', null, ticks)),
    h('ol', null, rows),
  );
}
