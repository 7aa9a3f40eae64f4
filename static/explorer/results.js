// The answers to the latest operation, newest first, exactly as the hub sent them.
import { element, h, render } from '../page/dom.js';
import { jsonBlock } from '../page/json.js';

const KEPT_RESULTS = 50;
const DRAW_EVERY_MS = 100;

export function resultsPane() {
  const status = element(h('span.muted', { role: 'status' }));
  const body = element(h('div.results', null, h('p.note', null, 'Run an operation to see its answer.')));
  /** @type {Array<{ key: number, json: string, shape?: import('../page/dom.js').Shape }>} */
  let results = [];
  let [received, isDrawPlanned] = [0, false];

  const draw = () => {
    isDrawPlanned = false;
    render(
      body,
      results.map((result) => (result.shape ??= h('div', { key: result.key }, jsonBlock(result.json)))),
    );
  };
  return {
    status,
    body,
    /** @param {string} text */
    say: (text) => render(status, text),
    clear() {
      results = [];
      draw();
    },
    /** @param {string} json */
    add(json) {
      results = [{ key: received++, json }, ...results.slice(0, KEPT_RESULTS - 1)];
      if (!isDrawPlanned) setTimeout(draw, DRAW_EVERY_MS);
      isDrawPlanned = true;
    },
  };
}
