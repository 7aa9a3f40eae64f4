// Plots over time: stacked bars, or lines. Series differ by pattern as well as by colour, and the
// pointer or the arrow keys read off any moment's values.
import { h } from '../page/dom.js';
import { roundStep } from './format.js';

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {'good' | 'bad' | 'stopped' | 'running' | 'warning' | 'retry'} tone also picks its pattern
 * @property {Array<number | undefined>} values one for each time
 */

/**
 * @typedef {object} Plot
 * @property {string} name
 * @property {'bars' | 'lines'} kind
 * @property {number[]} times
 * @property {Series[]} series
 * @property {(value: number) => string} formatValue
 * @property {(time: number) => string} formatTime
 * @property {(value: number) => number} [round] picks the distance between grid lines
 * @property {number} [leastTop] the axis goes at least this high
 */

const GRID_LINES = 4;

/** @type {(series: Series[], index: number) => number} */
const sumAt = (series, index) => series.reduce((sum, { values }) => sum + (values[index] ?? 0), 0);

/**
 * @param {number} length
 * @param {Series[]} series
 * @param {number} top
 */
export function bars(length, series, top) {
  const columns = Array.from({ length }, (_, index) => {
    const pieces = series.map(({ tone, values }) => {
      const value = values[index];
      return value ? h('i', { 'data-tone': tone, style: { height: `${(100 * value) / top}%` } }) : null;
    });
    return h('div', null, pieces);
  });
  return h('div.bars', null, columns);
}

/**
 * @param {number} length
 * @param {Series[]} series
 * @param {number} top
 */
function lines(length, series, top) {
  const paths = series.map(({ tone, values }) => {
    const points = values.map((value, index) =>
      value === undefined ? undefined : `${index + 0.5} ${(100 - (100 * value) / top).toFixed(2)}`,
    );
    const joined = points.map((point, index) => (point ? `${points[index - 1] ? 'L' : 'M'}${point}` : ''));
    // A value with no neighbour makes no line, so it gets a dot.
    const lone = points.filter((point, index) => point && !points[index - 1] && !points[index + 1]);
    return [
      h('path.stroke', { 'data-tone': tone, d: joined.join('') }),
      h('path.dots', { 'data-tone': tone, d: lone.map((point) => `M${point}h0`).join('') }),
    ];
  });
  return h(
    'svg',
    { viewBox: `0 0 ${length} 100`, preserveAspectRatio: 'none', 'aria-hidden': 'true' },
    paths,
  );
}

/**
 * @param {() => void} redraw
 * @returns {(plot: Plot) => import('../page/dom.js').Child} remembers the moment being read
 */
export function newChart(redraw) {
  /** @type {number | undefined} */
  let chosen;
  /** @param {number} [index] */
  const choose = (index) => {
    if (index !== chosen) redraw();
    chosen = index;
  };

  return ({
    name,
    kind,
    times,
    series,
    formatValue,
    formatTime,
    round = roundStep,
    leastTop = GRID_LINES,
  }) => {
    const last = times.length - 1;
    const heights =
      kind === 'bars'
        ? times.map((_, index) => sumAt(series, index))
        : series.flatMap(({ values }) => values);
    const highest = Math.max(leastTop, ...heights.map((height) => height ?? 0));
    const step = round(highest / GRID_LINES);
    const steps = Math.ceil(highest / step);
    const at = chosen === undefined ? undefined : Math.min(Math.max(chosen, 0), last);

    /** @param {PointerEvent} event */
    const point = ({ clientX, currentTarget }) => {
      const { left, width } = /** @type {Element} */ (currentTarget).getBoundingClientRect();
      choose(Math.floor(((clientX - left) / width) * times.length));
    };
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => {
      const from = Math.min(Math.max(chosen ?? last, 0), last);
      const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      choose(to);
    };
    const reading = {
      onpointermove: point,
      onpointerdown: point,
      onkeydown,
      onfocus: () => choose(chosen ?? last),
    };
    const leaving = { onpointerleave: () => choose(), onblur: () => choose() };

    const grid = Array.from({ length: steps + 1 }, (_, index) =>
      h(
        'div.rule',
        { style: { bottom: `${(100 * index) / steps}%` } },
        h('span', null, index ? formatValue(index * step) : '0'),
      ),
    );
    const legend = series.map(({ name: label, tone, values }) => {
      const value = at === undefined ? undefined : values[at];
      const figure = at !== undefined && h('b', null, value === undefined ? ' –' : ` ${formatValue(value)}`);
      return h('span', null, h('i', { 'data-tone': tone }), label, figure);
    });
    return h(
      'figure.chart',
      { 'data-kind': kind },
      h(
        'figcaption',
        { 'aria-live': at !== undefined && 'polite' },
        legend,
        at !== undefined && h('b.moment', null, formatTime(times[at])),
      ),
      h(
        'div.plot',
        {
          tabindex: 0,
          role: 'application',
          'aria-label': `${name}. The arrow keys read its values.`,
          ...reading,
          ...leaving,
        },
        grid,
        at !== undefined &&
          h('div.cursor', {
            style: { left: `${(100 * at) / times.length}%`, width: `${100 / times.length}%` },
          }),
        (kind === 'bars' ? bars : lines)(times.length, series, steps * step),
      ),
      h(
        'div.times',
        null,
        [0, last >> 1, last].map((index) => h('span', null, formatTime(times[index]))),
      ),
    );
  };
}
