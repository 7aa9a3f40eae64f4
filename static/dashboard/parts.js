// The pieces that views are built from.
import { h } from '../page/dom.js';
import { icon } from '../page/icons.js';
import { addressOf } from './address.js';
import { copyButton } from './export.js';
import { fullTime, recentTime } from './format.js';

/** @typedef {import('../page/dom.js').Child} Child */
/** @typedef {'running' | 'good' | 'bad' | 'warning' | 'stopped' | 'retry'} Tone */

/**
 * A state, told three ways: by a word, a shape and a colour.
 * @param {Tone} tone
 * @param {string} text
 */
export const badge = (tone, text) => h('span.badge', { 'data-tone': tone }, icon(tone), text);

/**
 * @param {Child} title
 * @param {Child[]} actions
 */
export const heading = (title, ...actions) =>
  h('div.heading', null, h('h1', null, title), h('div.actions', null, actions));

/**
 * @param {string} title
 * @param {Child} actions
 * @param {Child[]} body
 */
export function card(title, actions, ...body) {
  const header = h('header', null, h('h2', null, title), h('div.actions', null, actions));
  return h('section.card', { key: title, 'aria-label': title }, header, body);
}

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const empty = (title, ...advice) => h('div.empty', null, h('h2', null, title), h('div', null, advice));

export const loading = () => h('p.loading', null, 'Loading…');

/** @param {string} text */
export const note = (text) => h('p.note', null, text);

/** @param {string} line */
export const command = (line) =>
  h('div.command', null, h('code', null, line), copyButton(line, 'the command'));

/** @param {Array<[string, Child]>} pairs those without a value are left out */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h(
    'dl.facts',
    null,
    known.map(([name, value]) => [h('dt', null, name), h('dd', null, value)]),
  );
}

/** @param {Array<[name: string, value: Child, detail?: Child]>} figures */
export function tiles(figures) {
  const each = figures.map(([name, value, detail]) =>
    h('div.card', null, h('dt', null, name), h('dd', null, value), detail && h('dd.detail', null, detail)),
  );
  return h('dl.tiles', null, each);
}

/**
 * @template Item
 * @typedef {[name: string, cell: (item: Item) => Child, classes?: string]} Column
 */

/**
 * On a phone each row becomes a block, whose cells are labelled by `data-label`.
 * @template Item
 * @param {string} name
 * @param {Array<Column<Item>>} columns
 * @param {Item[]} items
 * @param {(item: Item) => unknown} [keyOf]
 */
export function table(name, columns, items, keyOf) {
  const head = columns.map(([label, , classes = '']) => h(`th${classes}`, { scope: 'col' }, label));
  const rows = items.map((item) => {
    const cells = columns.map(([label, cell, classes = '']) =>
      h(`td${classes}`, { 'data-label': label }, cell(item)),
    );
    return h('tr', { key: keyOf?.(item) }, cells);
  });
  return h('table', { 'aria-label': name }, h('thead', null, h('tr', null, head)), h('tbody', null, rows));
}

/**
 * One choice among a few, each with an address of its own.
 * @param {string} name
 * @param {Array<{ text: string, href: string, isChosen: boolean }>} options
 */
export function choices(name, options) {
  const links = options.map(({ text, href, isChosen }) =>
    h('a', { href, 'aria-current': isChosen && 'true' }, text),
  );
  return h('div.choices', { role: 'group', 'aria-label': name }, links);
}

/** @param {Child[]} steps */
export const trail = (...steps) =>
  h(
    'nav.trail',
    { 'aria-label': 'Breadcrumb' },
    steps.map((step) => step && h('span', null, step)),
  );

/** @param {string | undefined} time */
export const when = (time) => time && h('time', { datetime: time, title: fullTime(time) }, recentTime(time));

/** @param {string} id */
export const runLink = (id) => h('a.clip', { href: addressOf('run', { id }), title: id }, id);

/** @param {string} name */
export const trainLink = (name) => h('a.clip', { href: addressOf('train', { name }), title: name }, name);

/**
 * @param {string} repo
 * @param {string} path
 * @param {string} [text]
 */
export const fileLink = (repo, path, text = path) =>
  h('a.clip', { href: addressOf('files', { repo, path }), title: text }, text);

/**
 * @param {Record<string, string> | undefined} tags
 * @param {(tag: string) => string} [addressFor]
 */
export function tagLinks(tags = {}, addressFor = (tag) => addressOf('runs', { tag })) {
  return Object.entries(tags).map(([key, value]) => {
    const tag = `${key}:${value}`;
    return h(
      'a.tag.clip',
      { href: addressFor(tag), title: tag },
      h('bdi.muted', null, key),
      ':',
      h('bdi', null, value),
    );
  });
}
