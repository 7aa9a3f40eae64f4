// Any value as JSON that a hub takes.
import { utf8Length } from '../sender/message.js';

export interface OutputRules {
  /** In lower case. */
  redacted: ReadonlySet<string>;
  maxBytes: number;
}

const DEEPEST = 100;
class TooLarge extends Error {}
class TooDeep extends Error {}

const truncated = (maxBytes: number): string => `{"_truncated":true,"_maxBytes":${maxBytes}}`;

/** `JSON.stringify`, with U+FFFD for half a character, which it would write as an escape. */
export function stringify(value: unknown): string {
  const json = JSON.stringify(value);
  return json.includes('\\ud') ? json.replace(/\\\\|\\ud[89a-f]../g, (found) => (found[2] ? '\ufffd' : found)) : json;
}

/** An input or an output as JSON, or nothing for `null` and `undefined`. It never throws. */
export function toJson(value: unknown, rules: OutputRules): string | undefined {
  try {
    const json = new Writer(rules).write(value);
    if (json === undefined || json === 'null') return undefined;
    return utf8Length(json) > rules.maxBytes ? truncated(rules.maxBytes) : json;
  } catch (error) {
    if (error instanceof TooLarge) return truncated(rules.maxBytes);
    // The error's own text is left out, since it may quote a field that is to be redacted.
    const why = error instanceof TooDeep ? 'nested too deeply' : 'reading it threw an error';
    return stringify({ _unserializable: true, _error: why });
  }
}

/** A stream's value, which is never replaced by a note. */
export function toWholeJson(value: unknown, redacted: ReadonlySet<string>): string {
  try {
    return new Writer({ redacted, maxBytes: Infinity }).write(value) ?? 'null';
  } catch (error) {
    throw error instanceof TooDeep ? new TypeError('The value is nested too deeply.') : error;
  }
}

class Writer {
  readonly #rules: OutputRules;
  readonly #ancestors: object[] = [];
  /** At most the length so far, so that a huge value is given up early. */
  #spent = 0;

  constructor(rules: OutputRules) {
    this.#rules = rules;
  }

  write(given: unknown): string | undefined {
    const value = typeof given === 'object' && given !== null ? this.#plain(given) : given;
    this.#spend(typeof value === 'string' ? value.length : 0);
    if (typeof value === 'bigint') return value.toString();
    if (typeof value === 'number' && !Number.isFinite(value)) return `"${value}"`;
    if (value === undefined || typeof value === 'function' || typeof value === 'symbol') return undefined;
    if (typeof value !== 'object' || value === null) return stringify(value);
    if (this.#ancestors.includes(given as object)) return '"[Circular]"';
    if (this.#ancestors.push(given as object) > DEEPEST) throw new TooDeep();
    const json = Array.isArray(value) ? this.#array(value) : this.#object(value);
    this.#ancestors.pop();
    return json;
  }

  #array(items: unknown[]): string {
    this.#spend(items.length);
    return `[${Array.from(items, (item) => this.write(item) ?? 'null').join(',')}]`;
  }

  #object(object: object): string {
    const members: string[] = [];
    for (const key of Object.keys(object)) {
      const isRedacted = this.#rules.redacted.has(key.toLowerCase());
      const json = isRedacted ? '{"_redacted":true}' : this.write(object[key as keyof object]);
      if (json === undefined) continue;
      this.#spend(key.length + 1);
      members.push(`${stringify(key)}:${json}`);
    }
    return `{${members.join(',')}}`;
  }

  /** What stands for an object that JSON has no form for, or would write as `{}`. */
  #plain(value: object): unknown {
    if (value instanceof ArrayBuffer) return this.#base64(new Uint8Array(value));
    if (value instanceof Uint8Array) return this.#base64(value);
    if ('toJSON' in value && typeof value.toJSON === 'function') return (value.toJSON as () => unknown)();
    if (value instanceof Map) return Object.fromEntries(Array.from(value, ([key, item]) => [String(key), item]));
    if (value instanceof Set || ArrayBuffer.isView(value)) return Array.from(value as Iterable<unknown>);
    if (value instanceof Error) return { ...value, name: value.name, message: value.message };
    if (value instanceof RegExp) return value.toString();
    if (value instanceof Number || value instanceof String || value instanceof Boolean) return value.valueOf();
    return value;
  }

  #base64(bytes: Uint8Array): string {
    if (bytes.length > this.#rules.maxBytes) throw new TooLarge();
    return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
  }

  #spend(length: number): void {
    if ((this.#spent += length) > this.#rules.maxBytes) throw new TooLarge();
  }
}
