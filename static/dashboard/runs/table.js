import { h } from '../../page/dom.js';
import { icon } from '../../page/icons.js';
import { duration } from '../format.js';
import { runLink, table, tagLinks, trainLink, when } from '../parts.js';
import { elapsedMs, isOpen, progressBar, stateBadge } from '../run-state.js';

/** @typedef {import('../api.js').Run} Run */

/** @param {Run} run */
function progressOrFailure(run) {
  if (run.phase === 'Waiting' && run.waitReason) return h('span.clip.muted', null, `For ${run.waitReason}`);
  if (isOpen(run)) return progressBar(run);
  const text = [run.failureJunction, run.failureReason ?? run.failureException].filter(Boolean).join(': ');
  return text && h('span.clip.muted', { title: text }, text);
}

/** @param {string} parentId */
function childMark(parentId) {
  const title = `A child of ${parentId}`;
  return h('span.child-mark', { role: 'img', title, 'aria-label': title }, icon('child'));
}

/**
 * @param {Run[]} runs
 * @param {number} now
 * @param {(tag: string) => string} [addressWithTag]
 */
export function runsTable(runs, now, addressWithTag) {
  /** @param {Run} run */
  const name = (run) =>
    h(
      'div.line',
      null,
      run.parentId && childMark(run.parentId),
      runLink(run.externalId),
      run.attempt > 1 && h('span.aside', null, `attempt ${run.attempt}`),
    );
  /** @type {Array<import('../parts.js').Column<Run>>} */
  const columns = [
    ['State', stateBadge, '.state'],
    ['Run', name, '.name'],
    ['Train', (run) => trainLink(run.trainName), '.train'],
    ['Progress', progressOrFailure, '.how-far'],
    ['Tags', (run) => run.tags && h('div.line', null, tagLinks(run.tags, addressWithTag)), '.tags'],
    ['Started', (run) => when(run.startedAt), '.number.started'],
    ['Duration', (run) => duration(elapsedMs(run, now)), '.number.duration'],
  ];
  return h(
    'div.runs',
    null,
    table('Runs', columns, runs, (run) => run.externalId),
  );
}
