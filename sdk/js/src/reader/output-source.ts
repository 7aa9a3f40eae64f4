/** The text of an event's `output`, before `JSON.parse` rounds its numbers. */
export function outputSource(json: string, eventDepth: number): string | undefined {
  let [depth, start, previous] = [0, 0, ''];
  for (const { 0: token, index } of json.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}:,]/g)) {
    if (depth === eventDepth && start && (token === ',' || token === '}')) return json.slice(start, index).trim();
    if (depth === eventDepth && token === ':' && previous === '"output"') start = index + 1;
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    previous = token;
  }
  return undefined;
}
