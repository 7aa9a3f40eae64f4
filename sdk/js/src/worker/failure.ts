import type { Failure } from '../events.js';
import { shortened, textOf, usableName } from './text.js';

/** The reason of a run's `signal`, and what `step` throws once the run has been asked to stop. */
export class CancelledError extends Error {
  override name = 'CancelledError';

  constructor() {
    super('The run was cancelled.');
  }
}

const MOST_CAUSES = 5;

/** Whatever was thrown, as an event's fields. */
export function failureOf(thrown: unknown): Pick<Failure, 'failureException' | 'failureReason'> {
  try {
    if (!isError(thrown)) return { failureException: 'Error', failureReason: shortened(thrown) };
    // A subclass that sets no name is still best known by its own.
    const name = thrown.name === 'Error' ? thrown.constructor?.name : thrown.name;
    const accounts: string[] = [];
    for (let error: unknown = thrown; error !== undefined && accounts.length <= MOST_CAUSES;) {
      accounts.push(isError(error) ? accountOf(error) : textOf(error));
      error = isError(error) ? error.cause : undefined;
    }
    const [reason, heading] = [accounts.join('\nCaused by: '), `${thrown.name}: `];
    const failureReason = shortened(reason.startsWith(heading) ? reason.slice(heading.length) : reason);
    return { failureException: usableName(name || 'Error'), failureReason };
  } catch {
    return { failureException: 'Error' };
  }
}

/** Not by `instanceof`, which fails for an error from another realm. */
function isError(value: unknown): value is Error {
  const { name, message } = (value ?? {}) as Partial<Error>;
  return typeof name === 'string' && typeof message === 'string';
}

function accountOf({ message, stack }: Error): string {
  if (!stack) return message;
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}
