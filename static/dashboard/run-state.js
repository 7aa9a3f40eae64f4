// Where a run stands, as the hub says, and how that is shown.
import { h } from '../page/dom.js';
import { compact, count } from './format.js';
import { badge } from './parts.js';

/** @typedef {import('./api.js').Run} Run */
/** @typedef {import('./parts.js').Tone} Tone */

/** How long the live feed may be ahead of the record. */
export const LIVE_LEAD_MS = 2000;

/** @type {Record<string, [title: string, cause: string]>} */
export const PRESUMPTIONS = {
  WorkerLost: ['Worker lost', 'The worker stopped renewing its lease'],
  Stale: ['Went silent', 'Nothing was heard of this run for too long'],
  OutcomeLost: ['Outcome lost', 'The hub lost messages as this run fell silent'],
  Superseded: ['Superseded', 'A later attempt began while this one was open'],
};

/** @param {Pick<Run, 'trainState'>} run */
export const isOpen = (run) => run.trainState === 'InProgress' || run.trainState === 'Pending';

/**
 * @param {Partial<Run>} run or an attempt or a junction, under a run's names
 * @returns {[Tone, string]}
 */
export function standing({ trainState, presumed, failureException, phase, retrying, cancelRequested }) {
  if (presumed && trainState !== 'InProgress')
    return ['warning', (PRESUMPTIONS[failureException ?? ''] ?? PRESUMPTIONS.WorkerLost)[0]];
  if (trainState === 'Completed') return ['good', 'Completed'];
  if (trainState === 'Failed') return ['bad', 'Failed'];
  if (trainState === 'Cancelled') return ['stopped', 'Cancelled'];
  if (cancelRequested) return ['stopped', 'Cancelling'];
  if (trainState === 'Pending') return ['retry', 'Queued'];
  if (phase === 'Waiting') return ['retry', 'Waiting'];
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
 * The run as a live event says that it stands.
 * @template {Run} R
 * @param {R} run
 * @param {import('../trackside.js').TracksideEvent} event
 * @returns {R}
 */
export function advanced(run, event) {
  const { trainState, phase, timestamp, presumed, failureJunction, failureException, failureReason } = event;
  // Another attempt is the record's to describe.
  if (event.attempt !== run.attempt || !trainState) return run;
  if (event.eventType === 'Progress') return { ...run, progress: event.progress };
  if (event.junction || event.snapshot) return run;
  const endedAt = isOpen({ trainState }) ? undefined : timestamp;
  const durationMs = endedAt && run.startedAt ? Date.parse(endedAt) - Date.parse(run.startedAt) : undefined;
  const failure = { presumed, failureJunction, failureException, failureReason };
  const state = { trainState, phase, retrying: phase === 'Retrying', endedAt, durationMs };
  return { ...run, ...failure, ...state, heardAt: performance.now() };
}

/** @param {Run} run whether it is as the live feed has it, and the record is still to be read */
export function isAhead(run) {
  return run.heardAt !== undefined;
}

/**
 * The record's version of a run, except where the live feed has only just said otherwise.
 * @template {Run} R
 * @param {R} recorded
 * @param {R | undefined} shown
 * @returns {R}
 */
export function reconciled(recorded, shown) {
  if (shown?.attempt !== recorded.attempt || shown.startedAt !== recorded.startedAt) return recorded;
  const isFresh = performance.now() - (shown.heardAt ?? -Infinity) < LIVE_LEAD_MS;
  if (isFresh && `${standing(shown)}` !== `${standing({ ...recorded, cancelRequested: shown.cancelRequested })}`)
    return shown;
  if (!isOpen(recorded)) return recorded;
  const isFurther = (shown.progress?.done ?? -Infinity) > (recorded.progress?.done ?? -Infinity);
  return isFurther && shown.progress?.total === (recorded.progress ?? shown.progress)?.total
    ? { ...recorded, progress: shown.progress }
    : recorded;
}
