// What a program wrote for a terminal: its colours are shown, and its other codes left out.
import Anser from 'anser';
import type { ComponentChildren } from 'preact';
import { searchable } from '../format';

/* eslint-disable no-control-regex -- These patterns are about control characters. */
/** Titles and links; control sequences, whole or cut short; other escapes; bells and the like. */
const CODES =
  /\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b\[[0-?]*[ -/]*[@-~]?|\x1b[ -/]*[0-~]?|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]/g;
const COLOUR = /^\x1b\[[\d;]*m$/;
/* eslint-enable no-control-regex */

/** A progress bar redraws its line after each return. Every drawing is kept, as a search may find it. */
const withoutReturns = (text: string) => text.replace(/^\r+|\r+$/g, '').replace(/\r+\n?/g, '\n');

export const plainText = (text: string) => withoutReturns(text.replace(CODES, ''));

/** Where a search's words are in a text, as the hub finds them. */
function matches(text: string, search: string) {
  const words = searchable(search).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const found = words ? [...text.matchAll(new RegExp(words.replaceAll(' ', '\\s+'), 'giu'))] : [];
  return found.map(({ index, 0: match }) => [index, index + match.length]);
}

/** A piece of a text, which begins at `offset` in it. */
function marked(piece: string, offset: number, ranges: number[][]) {
  const parts: ComponentChildren[] = [];
  let done = 0;
  for (const range of ranges) {
    const [start, end] = range.map((at) => Math.min(Math.max(at - offset, 0), piece.length));
    if (start === end) continue;
    parts.push(piece.slice(done, start), <mark>{piece.slice(start, end)}</mark>);
    done = end;
  }
  return [...parts, piece.slice(done)];
}

export function TerminalText({ text, search = '' }: { text: string; search?: string }) {
  const coloured = withoutReturns(text.replace(CODES, (code) => (COLOUR.test(code) ? code : '')));
  if (!coloured.includes('\x1b')) return <>{marked(coloured, 0, matches(coloured, search))}</>;
  const pieces = Anser.ansiToJson(coloured, { remove_empty: true });
  const ranges = matches(pieces.map(({ content }) => content).join(''), search);
  let offset = 0;
  return pieces.map(({ content, fg, bg, decorations }, index) => {
    const parts = marked(content, offset, ranges);
    offset += content.length;
    const style = { '--ink': fg ? `rgb(${fg})` : undefined, '--paper': bg ? `rgb(${bg})` : undefined };
    return (
      <span
        key={index}
        data-look={[fg && 'ink', bg && 'paper', ...decorations].filter(Boolean).join(' ')}
        style={style}
      >
        {parts}
      </span>
    );
  });
}
