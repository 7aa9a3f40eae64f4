// The list of runs. The record says which runs are on the page, and live events move them on, so
// the page holds one page of runs however many there are and however fast they come.
import { h, memo } from '../../page/dom.js';
import { icon } from '../../page/icons.js';
import { addressOf } from '../address.js';
import { counted } from '../format.js';
import { empty, heading, loading } from '../parts.js';
import { LIVE_LEAD_MS, advanced, isAhead, isOpen, reconciled } from '../run-state.js';
import { addressWithTag, admits, filterBar, hasAny, readFilters } from './filters.js';
import { runsTable } from './table.js';
import { welcome } from './welcome.js';

/** @typedef {import('../api.js').Run} Run */

const PAGE_SIZE = 50;
const REREAD_MS = 15_000;
const MOST_SUGGESTIONS = 200;
/** Rows keep their places for this long after the pointer moves over them. */
const AIMING_MS = 1500;

/** Trains seen so far, to suggest. They outlive a visit, since each change of filter is a new one. */
let trains = /** @type {string[]} */ ([]);

/** @param {import('../visit.js').Visit} visit */
export function showRuns(visit) {
  const filters = readFilters(visit.params);
  const after = visit.params.get('after');
  /** @type {Map<string, Run> | undefined} */
  let runs;
  /** @type {string | null} */
  let next = null;
  /** @type {{ at: number, started: number } | undefined} */
  let pause;
  let aimedAt = -Infinity;

  // A row must not slide away from under the pointer, or take the keyboard's focus with it.
  const isHeld = () =>
    performance.now() < aimedAt + AIMING_MS || document.querySelector('.runs :focus-visible');
  let isBehind = false;

  const load = async () => {
    if (pause) return;
    const page = await visit.api.get('v1/runs', { ...filters, after, limit: PAGE_SIZE, output: false });
    if (pause) return;
    /** @type {Map<string, Run>} */
    const read = new Map(
      page.runs.map((/** @type {Run} */ run) => [run.externalId, reconciled(run, runs?.get(run.externalId))]),
    );
    isBehind = Boolean(runs && isHeld());
    if (runs && isBehind) runs = new Map([...runs].map(([id, run]) => [id, read.get(id) ?? run]));
    else [runs, next] = [read, page.next];
    const fresh = [...read.values()].map((run) => run.trainName).filter((name) => !trains.includes(name));
    if (fresh.length > 0) trains = [...new Set([...fresh, ...trains])].slice(0, MOST_SUGGESTIONS).sort();
  };
  const interval = () => ([...(runs?.values() ?? [])].some(isAhead) ? LIVE_LEAD_MS : REREAD_MS);
  const reread = visit.poll(load, () => (isBehind ? AIMING_MS : interval()));

  /** @param {import('../../trackside.js').TracksideEvent} event */
  const take = (event) => {
    const run = runs?.get(event.externalId ?? '');
    if (pause) {
      if (event.eventType !== 'Started' || !admits({ ...filters, state: '' }, event)) return;
      pause.started++;
      return visit.redraw();
    }
    if (run) {
      runs?.set(run.externalId, advanced(run, event));
      visit.redraw();
    }
    if (event.eventType !== 'Progress' && (run || (!after && admits(filters, event)))) reread();
  };
  const type = ['Queued', 'Started', 'Progress', 'Waiting', 'Resumed', 'Retrying', 'Completed', 'Failed', 'Cancelled'];
  visit.follow({ type, train: filters.train || undefined, tag: filters.tag[0] && filters.tag }, take, reread);
  visit.tick(1000, () => !pause && [...(runs?.values() ?? [])].some(isOpen));

  const togglePause = () => {
    pause = pause ? undefined : { at: Date.now(), started: 0 };
    reread();
    visit.redraw();
  };
  /** @param {KeyboardEvent} event */
  const shortcut = (event) => {
    if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === 'p') togglePause();
    if (event.key !== '/') return;
    event.preventDefault();
    /** @type {HTMLElement | null} */ (document.querySelector('.search input'))?.focus();
  };
  document.addEventListener('keydown', shortcut, { signal: visit.signal });

  const list = () => {
    if (!runs) return loading();
    if (runs.size === 0 && !hasAny(filters) && !after) return welcome(visit.connection);
    if (runs.size === 0)
      return empty('No runs match', h('a', { href: addressOf('runs') }, 'Clear the filters'));
    const onpointermove = () => (aimedAt = performance.now());
    const rows = runsTable([...runs.values()], pause?.at ?? Date.now(), addressWithTag(filters));
    const pages = [
      after && h('a.button', { href: addressOf('runs', filters) }, 'Newest'),
      next && h('a.button', { key: next, href: addressOf('runs', { ...filters, after: next }) }, 'Older'),
    ];
    return h(
      'div',
      { onpointermove },
      h('div.card', null, rows),
      h('nav.pages', { 'aria-label': 'Pages' }, pages),
    );
  };
  const bar = memo(filterBar(filters, visit.signal));
  visit.show('Runs', () => [
    heading(
      after ? 'Older runs' : 'Runs',
      pause && h('span.muted', null, `Paused. ${counted(pause.started, 'run')} started since.`),
      h(
        'button',
        { onclick: togglePause, 'aria-keyshortcuts': 'p' },
        icon(pause ? 'play' : 'pause'),
        pause ? 'Resume' : 'Pause',
      ),
    ),
    bar(trains),
    list(),
  ]);
}
