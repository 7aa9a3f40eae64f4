import type { Progress } from '../events.js';
import { textOf } from '../worker/text.js';

/** What a job gave to `updateProgress`: a percentage, a text, `{ done, total, message }`, or anything. */
export function progressOf(value: unknown): Progress {
  if (typeof value === 'number') return value <= 100 ? { done: value, total: 100 } : { done: value };
  const { done, total, message } = (value ?? {}) as Partial<Progress>;
  return typeof done === 'number' ? { done, total, message } : { done: 0, message: textOf(value) };
}
