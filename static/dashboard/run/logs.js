// A run's log, followed as it grows. Only its end is kept in the page; the whole can be downloaded.
import { element, h, render } from '../../page/dom.js';
import { report } from '../action.js';
import { reasonFor, runPath } from '../api.js';
import { saveButton, saveText } from '../export.js';
import { counted, toMillisecond } from '../format.js';
import { card, note } from '../parts.js';

/** @typedef {{ timestamp: string, level: string, target?: string, message: string }} Line */

const PAGE_SIZE = 1000;
const KEPT_LINES = 2000;
const LEVELS = ['trace', 'debug', 'info', 'warn', 'error'];
// eslint-disable-next-line no-control-regex -- A command's colours and cursor moves start with ESC.
const TERMINAL_CODES = /\u001b\[[\d;?]*[A-Za-z]/g;

/**
 * @param {import('../api.js').Api} api
 * @param {string} id
 * @param {string} [after]
 * @returns {AsyncGenerator<{ logs: Line[], cursor: string }>} pages, up to the present end
 */
async function* pagesOf(api, id, after) {
  for (;;) {
    const page = await api.get(runPath(id, '/logs', { after, limit: PAGE_SIZE }));
    yield page;
    if (page.logs.length < PAGE_SIZE) return;
    after = page.cursor;
  }
}

/**
 * @param {import('../api.js').Api} api
 * @param {string} id
 */
async function download(api, id) {
  const pieces = [];
  try {
    for await (const { logs } of pagesOf(api, id)) {
      pieces.push(logs.map(({ timestamp, level, message }) => `${timestamp} ${level} ${message}\n`).join(''));
    }
    saveText(`${id}.log`, pieces);
  } catch (error) {
    if (!api.signal.aborted) report(`The log could not be read. ${reasonFor(error)}`, 'bad');
  }
}

/**
 * @param {Line} line
 * @param {number} key
 */
const row = ({ timestamp, level, target, message }, key) =>
  h(
    'li',
    { key, 'data-level': level },
    h('time', { datetime: timestamp }, toMillisecond(timestamp)),
    h('span.level', { title: target }, level),
    h('span.message', null, message.replace(TERMINAL_CODES, '')),
  );

/**
 * @param {import('../visit.js').Visit} visit
 * @param {string} id
 * @param {() => boolean} isGrowing
 */
export function followLogs(visit, id, isGrowing) {
  /** @type {Array<Line & { key: number, shape?: import('../../page/dom.js').Shape }>} */
  let lines = [];
  /** @type {string | undefined} */
  let cursor;
  let [total, shown, isRead] = [0, 0, false];
  const filter = { text: '', level: 'trace' };
  const list = element(h('ol.logs', { tabindex: 0, 'aria-label': 'Log lines' }));

  const draw = () => {
    const isAtEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 24;
    const matching = lines.filter(
      ({ level, message }) =>
        LEVELS.indexOf(level) >= LEVELS.indexOf(filter.level) && message.toLowerCase().includes(filter.text),
    );
    shown = matching.length;
    render(
      list,
      matching.map((line) => (line.shape ??= row(line, line.key))),
    );
    // Whoever has scrolled back is reading, and is left where they are.
    if (isAtEnd) requestAnimationFrame(() => (list.scrollTop = list.scrollHeight));
    visit.redraw();
  };
  const load = async () => {
    const before = total;
    let drawnAt = performance.now();
    for await (const page of pagesOf(visit.api, id, cursor)) {
      lines = [...lines, ...page.logs.map((line) => ({ ...line, key: total++ }))].slice(-KEPT_LINES);
      cursor = page.cursor;
      // A run that writes faster than this reads would otherwise never be drawn.
      if (performance.now() - drawnAt < 1000) continue;
      draw();
      drawnAt = performance.now();
    }
    isRead = true;
    if (total > before) draw();
  };
  const reread = visit.poll(load, () => (isGrowing() ? 500 : 15_000));

  /** @param {keyof typeof filter} key */
  const setting = (key) => (/** @type {{ target: HTMLInputElement }} */ event) => {
    filter[key] = event.target.value.toLowerCase();
    draw();
  };
  const controls = [
    h('input', {
      type: 'search',
      placeholder: 'Filter',
      'aria-label': 'Filter the log',
      oninput: setting('text'),
    }),
    h(
      'select',
      { 'aria-label': 'Lowest level', onchange: setting('level') },
      LEVELS.map((value, index) => h('option', { value }, index ? `From ${value}` : 'All levels')),
    ),
    saveButton('the log', () => download(visit.api, id)),
  ];
  const describe = () =>
    card(
      'Logs',
      total > 0 && controls,
      total > KEPT_LINES &&
        note(`${counted(total - KEPT_LINES, 'earlier line')} left out here. The download has them all.`),
      list,
      shown === 0 && note(!isRead ? 'Loading…' : total > 0 ? 'No line matches.' : 'Nothing has been logged.'),
    );
  return { describe, reread };
}
