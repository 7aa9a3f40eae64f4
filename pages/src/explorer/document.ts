// The operations in the editor's text, which may be unfinished.

const LEXEME = /"""[^]*?"""|"(?:[^"\\\n]|\\.)*"|#.*|\.\.\.|[$@]?\w+|[{}()]/g;

export interface Definition {
  kind: string;
  name?: string;
  start: number;
  end: number;
  /** The fragments that it uses. */
  spreads: string[];
}

function definitionsOf(text: string) {
  const found: Array<{ start: number; end: number; words: string[] }> = [];
  let [depth, isBetween] = [0, true];
  for (const { 0: lexeme, index } of text.matchAll(LEXEME)) {
    if (/^["#]/.test(lexeme)) continue;
    if (isBetween) found.push({ start: index, end: text.length, words: [] });
    found.at(-1)!.words.push(lexeme);
    depth = Math.max(depth + Number('{('.includes(lexeme)) - Number('})'.includes(lexeme)), 0);
    isBetween = depth === 0 && lexeme === '}';
    if (isBetween) found.at(-1)!.end = index + 1;
  }
  return found.map(({ words, ...place }): Definition => {
    const [kind, name] = words[0] === '{' ? ['query'] : words;
    return {
      ...place,
      kind,
      name: /^\w/.test(name ?? '') ? name : undefined,
      spreads: words.filter((_, index) => words[index - 1] === '...'),
    };
  });
}

export const operationsOf = (text: string) => definitionsOf(text).filter(({ kind }) => kind !== 'fragment');

/** The one that the caret is in, or else the last one before it, or else the first. */
export const operationAt = (operations: Definition[], caret: number): Definition | undefined =>
  operations.findLast(({ start }) => start <= caret) ?? operations[0];

export const labelOf = ({ kind, name, start }: Definition, text: string) =>
  name ?? `the ${kind} on line ${text.slice(0, start).split('\n').length}`;

/**
 * The operation and its fragments alone, so that a mistake in another does not stop it. The rest
 * becomes spaces, which keeps the places that an error names.
 */
export function isolated(operation: Definition, text: string) {
  const fragments = definitionsOf(text).filter(({ kind }) => kind === 'fragment');
  const needed = new Set([operation]);
  for (const { spreads } of needed) {
    for (const fragment of fragments) if (spreads.includes(fragment.name ?? '')) needed.add(fragment);
  }
  const isNeeded = (index: number) => [...needed].some(({ start, end }) => start <= index && index < end);
  return text.replace(/\S/g, (character, index: number) => (isNeeded(index) ? character : ' '));
}
