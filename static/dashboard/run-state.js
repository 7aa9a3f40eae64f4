// Where a run stands: how events move it on, and how that is shown.
import { h } from '../page/dom.js';
import { compact, count } from './format.js';
import { badge } from './parts.js';

/** @typedef {import('./api.js').Run} Run */
/** @typedef {import('./parts.js').Tone} Tone */

export const OUTCOMES = ['Completed', 'Failed', 'Cancelled'];

/** @param {Pick<Run, 'trainState'>} run */
export const isOpen = (run) => run.trainState === 'InProgress';

/**
 * @param {Partial<Run>} run or an attempt or a junction, under a run's names
 * @returns {[Tone, string]}
 */
export function standing({ trainState, presumed, failureException, retrying, cancelRequested }) {
  if (presumed) return ['warning', failureException === 'Stale' ? 'Went silent' : 'Worker lost'];
  if (trainState === 'Completed') return ['good', 'Completed'];
  if (trainState === 'Failed') return ['bad', 'Failed'];
  if (trainState === 'Cancelled') return ['stopped', 'Cancelled'];
  if (cancelRequested) return ['stopped', 'Cancelling'];
  return retrying ? ['retry', 'Retrying'] : ['running', 'Running'];
}

/** @param {Partial<Run>} run */
export const stateBadge = (run) => badge(...standing(run));

/**
 * @param {Run} run
 * @param {number} now
 */
export function elapsedMs(run, now) {
  if (!isOpen(run)) return run.durationMs;
  // In whole seconds: finer digits would only flicker.
  return run.startedAt
    ? Math.max(Math.floor((now - Date.parse(run.startedAt)) / 1000), 0) * 1000 || undefined
    : undefined;
}

/** @param {Run} run */
export function progressBar({ progress }) {
  if (!progress) return null;
  const { done, total, message } = progress;
  const share = total ? Math.min(Math.max(done / total, 0), 1) : undefined;
  const amount = total ? `${count(done)} of ${count(total)}` : compact(done);
  return h(
    'div.progress',
    { title: [amount, message].filter(Boolean).join(' · ') },
    share !== undefined && h('progress', { value: share, 'aria-label': 'Progress' }),
    h('span.amount', null, share === undefined ? amount : `${Math.floor(share * 100)}%`),
    h('span.clip.muted', null, message ?? (total ? amount : '')),
  );
}

/**
 * The run after a live event.
 * @template {Run} R
 * @param {R} run
 * @param {import('../trackside.js').TracksideEvent} event
 * @returns {R}
 */
export function advanced(run, event) {
  const { eventType, timestamp, progress, presumed, failureJunction, failureException, failureReason } =
    event;
  // Another attempt is the record's to describe.
  if (event.attempt !== run.attempt || !(isOpen(run) || run.presumed)) return run;
  if (eventType === 'Progress') return { ...run, progress };
  if (eventType === 'Retrying') return { ...run, retrying: true };
  if (!OUTCOMES.includes(eventType)) return run;
  const durationMs = run.startedAt ? Date.parse(timestamp) - Date.parse(run.startedAt) : undefined;
  const failure = { presumed, failureJunction, failureException, failureReason };
  return { ...run, ...failure, trainState: eventType, endedAt: timestamp, durationMs };
}

/**
 * The record's version of a run, except where the live feed is ahead of it: a run never goes back.
 * @template {Run} R
 * @param {R} recorded
 * @param {R | undefined} shown
 * @returns {R}
 */
export function reconciled(recorded, shown) {
  if (shown?.attempt !== recorded.attempt || shown.startedAt !== recorded.startedAt) return recorded;
  if (!isOpen(recorded)) return recorded;
  if (!isOpen(shown)) return shown;
  const isAhead = (shown.progress?.done ?? -Infinity) > (recorded.progress?.done ?? -Infinity);
  return isAhead && shown.progress?.total === (recorded.progress ?? shown.progress)?.total
    ? { ...recorded, progress: shown.progress }
    : recorded;
}
