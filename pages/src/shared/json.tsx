// JSON as it was sent. It is never parsed into values, which would round large numbers, reorder
// keys and drop repeated ones: only the space between its tokens changes.
import { useMemo } from 'preact/hooks';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}:,]|[^\s"[\]{}:,]+/g;
/** Past these, colours and then the text itself would make the page slow. */
const COLOURED_CHARACTERS = 30_000;
const SHOWN_CHARACTERS = 200_000;

/** The text of each member of an object, or of each item of an array. */
export function members(json: string) {
  const found = new Map<string | number, string>();
  let [depth, start, previous] = [0, 0, ''];
  let key: string | undefined;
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

/** Its tokens, with new lines and indents between them. */
function* indented(json: string) {
  let [depth, previous] = [0, ''];
  for (const [token] of json.matchAll(TOKEN)) {
    const [opened, closes] = [previous === '{' || previous === '[', token === '}' || token === ']'];
    depth += Number(opened) - Number(closes);
    if (opened !== closes || previous === ',') yield `\n${'  '.repeat(Math.max(depth, 0))}`;
    yield token === ':' ? ': ' : token;
    previous = token;
  }
}

function coloured(token: string, index: number, tokens: string[]) {
  if (token.startsWith('"')) return <span class={tokens[index + 1] === ': ' ? 'key' : 'string'}>{token}</span>;
  return /^[\w-]/.test(token) ? <span class="literal">{token}</span> : token;
}

export function JsonBlock({ json }: { json: string }) {
  return useMemo(() => {
    const tokens = [];
    let length = 0;
    for (const token of indented(json)) {
      tokens.push(token.slice(0, SHOWN_CHARACTERS - length));
      if ((length += token.length) > SHOWN_CHARACTERS) break;
    }
    return (
      <>
        <pre class="json" tabIndex={0}>
          {length > COLOURED_CHARACTERS ? tokens.join('') : tokens.map(coloured)}
        </pre>
        {length > SHOWN_CHARACTERS && <p class="note">This is only the beginning: it is too long to show whole.</p>}
      </>
    );
  }, [json]);
}
