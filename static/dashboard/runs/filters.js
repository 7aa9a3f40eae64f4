// Which runs are listed. The address is the only place where that is kept.
import { h } from '../../page/dom.js';
import { icon } from '../../page/icons.js';
import { addressOf, replaceAddress } from '../address.js';
import { choices } from '../parts.js';

/** @typedef {{ state: string, search: string, train: string, parent: string, tag: string[] }} Filters */

const STATES = {
  '': 'All',
  Pending: 'Queued',
  InProgress: 'Running',
  Completed: 'Completed',
  Failed: 'Failed',
  Cancelled: 'Cancelled',
};
const TYPING_PAUSE_MS = 250;

/**
 * @param {URLSearchParams} params
 * @returns {Filters}
 */
export function readFilters(params) {
  const [state, search, train, parent] = ['state', 'search', 'train', 'parent'].map(
    (key) => params.get(key) ?? '',
  );
  return { state, search, train, parent, tag: params.getAll('tag') };
}

/** @param {Filters} filters */
export const hasAny = (filters) => Object.values(filters).some((value) => value.length > 0);

/**
 * Whether an event's run could belong in the list. The hub has applied `train` and `tag` already.
 * @param {Filters} filters
 * @param {import('../../trackside.js').TracksideEvent} event
 */
export function admits({ state, search, parent }, { trainState, externalId, trainName, parentId }) {
  const isFound = !search || `${externalId}\n${trainName}`.toLowerCase().includes(search.toLowerCase());
  return isFound && (!state || state === trainState) && (!parent || parent === parentId);
}

/** @param {Filters} filters */
export const addressWithTag = (filters) => (/** @type {string} */ tag) =>
  addressOf('runs', { ...filters, tag: [...new Set([...filters.tag, tag])] });

/**
 * @param {Filters} filters
 * @param {AbortSignal} signal
 * @returns {(trains: string[]) => import('../../page/dom.js').Child} takes the trains to suggest
 */
export function filterBar(filters, signal) {
  /** @param {Partial<Filters>} change */
  const address = (change) => addressOf('runs', { ...filters, ...change });
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let typing;
  signal.addEventListener('abort', () => clearTimeout(typing));

  /** @param {{ target: HTMLInputElement }} event */
  const search = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => replaceAddress(address({ search: target.value })), TYPING_PAUSE_MS);
  };
  /** @param {{ target: HTMLInputElement }} event */
  const chooseTrain = ({ target }) => location.assign(address({ train: target.value }));
  /** @param {{ target: HTMLInputElement }} event */
  const addTag = ({ target }) => {
    target.setCustomValidity(target.value.includes(':') || !target.value ? '' : 'Write a tag as key:value.');
    if (!target.reportValidity() || !target.value) return;
    location.assign(addressWithTag(filters)(target.value));
    target.value = '';
  };
  /** @type {(text: string, change: Partial<Filters>) => import('../../page/dom.js').Child} */
  const chip = (text, change) =>
    h(
      'a.chip',
      { href: address(change), 'aria-label': `Remove the filter ${text}` },
      h('span.clip', null, text),
      icon('close'),
    );

  const states = Object.entries(STATES).map(([state, text]) => ({
    text,
    href: address({ state }),
    isChosen: state === filters.state,
  }));
  const searchProps = { type: 'search', placeholder: 'Search ids and trains', 'aria-label': 'Search' };
  return (trains) =>
    h(
      'div.filters',
      { role: 'search' },
      choices('State', states),
      h(
        'label.search',
        null,
        icon('search'),
        h('input', { ...searchProps, value: filters.search, oninput: search }),
      ),
      h('input', {
        list: 'trains',
        placeholder: 'Train',
        'aria-label': 'Train',
        value: filters.train,
        onchange: chooseTrain,
      }),
      h(
        'datalist',
        { id: 'trains' },
        trains.map((value) => h('option', { value })),
      ),
      h('input', { placeholder: 'Tag, as key:value', 'aria-label': 'Tag', onchange: addTag }),
      filters.tag.map((tag) => chip(tag, { tag: filters.tag.filter((other) => other !== tag) })),
      filters.parent && chip(`children of ${filters.parent}`, { parent: '' }),
    );
}
