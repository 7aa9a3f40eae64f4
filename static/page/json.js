// JSON as it was sent. It is never parsed into values, which would round large numbers, reorder
// keys and drop repeated ones: only the space between its tokens changes.
import { h } from './dom.js';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}:,]|[^\s"[\]{}:,]+/g;
/** Past these, colours and then the text itself would make the page slow. */
const COLOURED_CHARACTERS = 30_000;
const SHOWN_CHARACTERS = 200_000;

/**
 * The text of each member of an object, or of each item of an array.
 * @param {string} json
 * @returns {Map<string | number, string>}
 */
export function members(json) {
  const found = new Map();
  let [depth, start, previous] = [0, 0, ''];
  /** @type {string | undefined} */
  let key;
  for (const { 0: token, index } of json.matchAll(TOKEN)) {
    const closes = token === '}' || token === ']';
    if (depth === 1 && token === ':') [key, start] = [JSON.parse(previous), index + 1];
    if (depth === 1 && (closes || token === ',')) {
      const value = json.slice(start, index).trim();
      if (value) found.set(key ?? found.size, value);
      start = index + 1;
    }
    if ((token === '{' || token === '[') && ++depth === 1) start = index + 1;
    if (closes) depth--;
    previous = token;
  }
  return found;
}

/**
 * @param {string} json
 * @returns {Generator<string>} its tokens, with new lines and indents between them
 */
function* indented(json) {
  let [depth, previous] = [0, ''];
  for (const [token] of json.matchAll(TOKEN)) {
    const [opened, closes] = [previous === '{' || previous === '[', token === '}' || token === ']'];
    depth += Number(opened) - Number(closes);
    if (opened !== closes || previous === ',') yield `\n${'  '.repeat(Math.max(depth, 0))}`;
    yield token === ':' ? ': ' : token;
    previous = token;
  }
}

/** @param {string} json */
export function jsonBlock(json) {
  const tokens = [];
  let length = 0;
  for (const token of indented(json)) {
    tokens.push(token.slice(0, SHOWN_CHARACTERS - length));
    if ((length += token.length) > SHOWN_CHARACTERS) break;
  }
  return [
    h('pre.json', { tabindex: 0 }, length > COLOURED_CHARACTERS ? tokens.join('') : tokens.map(coloured)),
    length > SHOWN_CHARACTERS &&
      h('p.note', null, 'This is only the beginning: it is too long to show whole.'),
  ];
}

/**
 * @param {string} token
 * @param {number} index
 * @param {string[]} tokens
 */
function coloured(token, index, tokens) {
  if (token.startsWith('"')) return h(tokens[index + 1] === ': ' ? 'span.key' : 'span.string', null, token);
  return /^[\w-]/.test(token) ? h('span.literal', null, token) : token;
}
