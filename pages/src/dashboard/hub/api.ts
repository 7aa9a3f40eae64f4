// The hub's REST API, as the signed-in user. A session's cookie goes with each request by itself.
import { HUB_URL } from '../../shared/storage';
import type { Answer, Maybe, Route } from './types';

export type Query = Record<string, Maybe<string | number | boolean | readonly string[]>>;

interface Options {
  query?: Query;
  json?: object;
  headers?: Record<string, string>;
  patienceMs?: number;
}

/** The hub's refusal. Any other error from a request means that the hub was not reached. */
export class Refusal extends Error {
  status: number;

  constructor(status: number, body: string) {
    super(explanation(body) ?? `The hub answered with status ${status}.`);
    this.status = status;
  }
}

/** The body is a problem document, or Artifactory's list of errors. */
function explanation(body: string): string | undefined {
  try {
    const { detail, errors } = JSON.parse(body);
    return detail ?? errors?.[0]?.message;
  } catch {
    return undefined;
  }
}

export const isRefusal = (error: unknown, ...statuses: number[]): error is Refusal =>
  error instanceof Refusal && statuses.includes(error.status);

export const reasonFor = (error: unknown) =>
  error instanceof Refusal ? error.message : 'The hub could not be reached.';

/** Empty, or starting with `?`. A list repeats its key, and what is empty is left out. */
export function queryString(query: Query) {
  const search = new URLSearchParams();
  for (const [key, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) if (value !== '') search.append(key, `${value}`);
  }
  return `${search}` && `?${search}`;
}

export const encodePath = (path: string) => path.split('/').map(encodeURIComponent).join('/');

/** Browsers and proxies rewrite slashes and dots in a path, however they are escaped. */
const fitsPath = (name: string) => !/[/\\]|^\.+$/.test(name);

/** An id that does not fit in a path goes in the query. */
export const runPath = (id: string, rest = '') =>
  fitsPath(id) ? `/v1/runs/${encodeURIComponent(id)}${rest}` : `/v1/runs/-${rest}${queryString({ id })}`;

export const trainPath = (name: string, rest: string) => `/v1/trains/${encodeURIComponent(name)}${rest}`;

export function urlOf(path: string, query: Query = {}) {
  const search = queryString(query);
  return new URL(`.${path}${path.includes('?') ? search.replace('?', '&') : search}`, HUB_URL);
}

type RunPart = 'junctions' | 'logs' | 'streams';

export class Api {
  token: string | undefined;
  /** Ends every request. */
  signal: AbortSignal;

  constructor(token: string | undefined, signal: AbortSignal) {
    this.token = token;
    this.signal = signal;
  }

  async request<Result>(
    method: string,
    path: string,
    { query, json, headers, patienceMs = 30_000 }: Options,
    read: (response: Response) => Promise<Result>,
  ) {
    this.signal.throwIfAborted();
    // A signal for each request, since a page's own lasts all day and would collect listeners.
    const request = new AbortController();
    const abort = () => request.abort();
    const timer = setTimeout(abort, patienceMs);
    this.signal.addEventListener('abort', abort);
    try {
      const response = await fetch(urlOf(path, query), {
        method,
        headers: {
          ...headers,
          ...(this.token && { authorization: `Bearer ${this.token}` }),
          ...(json && { 'content-type': 'application/json' }),
        },
        body: json && JSON.stringify(json),
        cache: 'no-store',
        signal: request.signal,
      });
      if (!response.ok) throw new Refusal(response.status, await response.text());
      return await read(response);
    } finally {
      clearTimeout(timer);
      this.signal.removeEventListener('abort', abort);
    }
  }

  /** The answer as it was sent. */
  send(method: string, path: string, options: Options = {}) {
    return this.request(method, path, options, (response) => response.text());
  }

  /** For Artifactory's routes, whose answers the OpenAPI file does not describe. */
  async getAs<Body>(path: string, query?: Query): Promise<Body> {
    return JSON.parse(await this.send('GET', path, { query }));
  }

  get<Path extends Route>(path: Path, query?: Query) {
    return this.getAs<Answer<Path>>(path, query);
  }

  getOfRun<Part extends RunPart>(id: string, part: Part, query?: Query) {
    return this.getAs<Answer<`/v1/runs/{externalId}/${Part}`>>(runPath(id, `/${part}`), query);
  }
}
