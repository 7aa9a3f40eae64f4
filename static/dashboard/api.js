// The hub's REST API, as the signed-in user.

/**
 * @typedef {object} Run
 * @property {string} externalId
 * @property {string} trainName
 * @property {string} trainState
 * @property {number} attempt
 * @property {string} [startedAt]
 * @property {string} [endedAt]
 * @property {number} [durationMs]
 * @property {Record<string, string>} [tags]
 * @property {string} [parentId]
 * @property {string} [traceparent]
 * @property {{ done: number, total?: number, message?: string }} [progress]
 * @property {string} [failureJunction]
 * @property {string} [failureException]
 * @property {string} [failureReason]
 * @property {boolean} [presumed]
 * @property {string} [phase]
 * @property {string} [waitReason]
 * @property {number} [heardAt] when the page took its state from a live event
 * @property {boolean} [retrying]
 * @property {boolean} [cancelRequested]
 * @property {boolean} [unlisted]
 * @property {string} [executor]
 * @property {string} [hostName]
 * @property {string} [hostEnvironment]
 */

/** @typedef {Record<string, string | number | boolean | string[] | null | undefined>} Query */

/** The page is the hub's root, which may be under a prefix. */
export const HUB_URL = new URL('.', location.href);

const PATIENCE_MS = 30_000;

/** The hub's refusal. Any other error from a request means that the hub was not reached. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} body
   */
  constructor(status, body) {
    super(explanation(body) ?? `The hub answered with status ${status}.`);
    this.status = status;
  }
}

/**
 * @param {string} body a problem document, or Artifactory's list of errors
 * @returns {string | undefined}
 */
function explanation(body) {
  try {
    const { detail, errors } = JSON.parse(body);
    return detail ?? errors?.[0]?.message;
  } catch {
    return undefined;
  }
}

/**
 * @param {Query} query a list repeats its key, and what is empty is left out
 * @returns {string} empty, or starting with `?`
 */
export function queryString(query) {
  const search = new URLSearchParams();
  for (const [key, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) if (value !== '') search.append(key, `${value}`);
  }
  return `${search}` && `?${search}`;
}

/** @param {string} path a repository's key and a path in it */
export const encodePath = (path) => path.split('/').map(encodeURIComponent).join('/');

/**
 * Browsers and proxies rewrite slashes and dots in a path, however they are escaped, so an id that
 * has them goes in the query.
 * @param {string} id
 * @param {string} [rest] of the path
 * @param {Query} [query]
 */
export const runPath = (id, rest = '', query = {}) =>
  /[/\\]|^\.+$/.test(id)
    ? `v1/runs/-${rest}${queryString({ id, ...query })}`
    : `v1/runs/${encodeURIComponent(id)}${rest}${queryString(query)}`;

export class Api {
  /**
   * @param {string | undefined} token
   * @param {AbortSignal} signal ends every request
   */
  constructor(token, signal) {
    this.token = token;
    this.signal = signal;
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {Query} [query]
   * @returns {Promise<string>} the answer as it was sent
   */
  async send(method, path, query = {}) {
    this.signal.throwIfAborted();
    // A signal for each request, since a view's own lasts all day and would collect listeners.
    const request = new AbortController();
    const abort = () => request.abort();
    const timer = setTimeout(abort, PATIENCE_MS);
    this.signal.addEventListener('abort', abort);
    try {
      const response = await fetch(new URL(path + queryString(query), HUB_URL), {
        method,
        headers: this.token ? { authorization: `Bearer ${this.token}` } : {},
        cache: 'no-store',
        signal: request.signal,
      });
      const text = await response.text();
      if (!response.ok) throw new Refusal(response.status, text);
      return text;
    } finally {
      clearTimeout(timer);
      this.signal.removeEventListener('abort', abort);
    }
  }

  /**
   * @param {string} path
   * @param {Query} [query]
   * @returns {Promise<any>}
   */
  async get(path, query) {
    return JSON.parse(await this.send('GET', path, query));
  }
}

/** @param {unknown} error from a request */
export const reasonFor = (error) =>
  error instanceof Refusal ? error.message : 'The hub could not be reached.';
