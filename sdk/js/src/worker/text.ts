// A hub's limits on names and texts, applied before an event is made, so that none is refused.
import { utf8Length } from '../sender/message.js';

const LONGEST_NAME = 512;
const LONGEST_TEXT = 16 << 10;
const MOST_TAGS = 32;

export type Tags = Record<string, string | number | boolean | null | undefined>;

export function checkedName(field: string, name: unknown): string {
  if (typeof name === 'string' && name !== '' && !name.includes('\0') && utf8Length(name) <= LONGEST_NAME) return name;
  throw new TypeError(`${field} must be a text of 1 to ${LONGEST_NAME} bytes, with no NUL.`);
}

/** Tags as texts, without those that have no value. */
export function checkedTags(tags: Tags | undefined): Record<string, string> | undefined {
  const entries = Object.entries(tags ?? {}).filter(([, value]) => value !== undefined && value !== null);
  if (entries.length > MOST_TAGS) throw new TypeError(`A run can have ${MOST_TAGS} tags, not ${entries.length}.`);
  const texts = entries.map(([key, value]) => {
    const text = typeof value === 'object' ? undefined : String(value);
    return [checkedName("A tag's key", key), text === '' ? text : checkedName(`The tag "${key}"`, text)];
  });
  return texts.length > 0 ? (Object.fromEntries(texts) as Record<string, string>) : undefined;
}

/** For a name whose fault must not fail the job. */
export function usableName(given: unknown): string {
  let name = (textOf(given).split('\0', 1)[0] ?? '').slice(0, LONGEST_NAME);
  while (utf8Length(name) >= LONGEST_NAME) name = name.slice(0, -1);
  return name || '(unnamed)';
}

/** A long text keeps its start and its end, where a traceback has its error. */
export function shortened(given: unknown): string {
  const [text, half] = [textOf(given), LONGEST_TEXT / 2 - 32];
  if (text.length <= LONGEST_TEXT) return text;
  return `${text.slice(0, half)}\n… ${text.length - 2 * half} characters left out …\n${text.slice(-half)}`;
}

export function textOf(value: unknown): string {
  try {
    if (value instanceof Error) return value.toString();
    return typeof value === 'string' ? value : (JSON.stringify(value) ?? typeof value);
  } catch {
    return Object.prototype.toString.call(value);
  }
}

export function validTraceparent(header: string | undefined): string | undefined {
  return /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/.test(header ?? '') ? header : undefined;
}
