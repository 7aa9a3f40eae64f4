/** Something that the hub refused, or why it could not be asked. */
export class TracksideError extends Error {
  override name = 'TracksideError';
  /** Such as `unauthorized`, `bad_filter`, `not_found` or `unreachable`. */
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

const CODES: Record<number, string> = {
  400: 'bad_request',
  401: 'unauthorized',
  403: 'forbidden',
  404: 'not_found',
  408: 'unavailable',
  409: 'conflict',
  410: 'gone',
  413: 'too_large',
  414: 'too_large',
  429: 'too_many_requests',
  431: 'too_large',
};

/** The error that an answer other than a success stands for. */
export async function refusalOf(response: Response): Promise<TracksideError> {
  const { status } = response;
  const problem = (await response.json().catch(() => null)) as {
    detail?: string;
    errors?: Array<{ message?: string }>;
  } | null;
  const detail = problem?.detail ?? problem?.errors?.[0]?.message ?? `The hub answered ${status}.`;
  return new TracksideError(CODES[status] ?? (status >= 500 ? 'unavailable' : 'refused'), detail);
}

/** The error for a request that got no answer. */
export function unreachable(hub: string, cause?: unknown): TracksideError {
  // Node's fetch says only "fetch failed", and keeps the reason one level down.
  const reason = (cause as { cause?: { message?: string } } | undefined)?.cause?.message;
  return new TracksideError('unreachable', `The hub at ${hub} cannot be reached${reason ? `: ${reason}` : '.'}`, {
    cause,
  });
}

/** Whether the same request may succeed later. */
export function willPass(error: unknown): boolean {
  return error instanceof TracksideError && ['unreachable', 'unavailable', 'too_many_requests'].includes(error.code);
}
