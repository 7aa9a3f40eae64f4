// The real `trackside` binary, as a hub and as a client command.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runChild, startChild } from './child.js';
import { tempDir } from './folders.js';
import { freePort } from './ports.js';
import { TRACKSIDE_BIN } from './programs.js';
import { PATIENCE_MS, until } from './until.js';

/** @typedef {Record<string, string | number | boolean | string[] | undefined>} Settings */
/** @typedef {Record<string, string | number | boolean | string[] | undefined>} Query */

/**
 * @typedef {object} HubOptions
 * @property {string} [binary] another build than this checkout's
 * @property {string} [command] `serve` or `demo`
 * @property {string[]} [args]
 * @property {string} [config] the text of a settings file
 * @property {Record<string, string>} [env]
 * @property {string[]} [launcher] a command that runs the binary, such as `prlimit …`
 * @property {number} [port]
 * @property {string} [token] sent with this object's own requests
 * @property {boolean} [ready] false to return once it listens, without waiting for /readyz
 */

/**
 * @typedef {object} RequestOptions
 * @property {any} [body] text and bytes are sent as they are, anything else as JSON
 * @property {string | null} [token] null sends none
 * @property {Record<string, string>} [headers]
 */

/**
 * @param {Settings} settings by their keys in the file: `{ 'runs.lease': '2s' }`
 * @returns {Record<string, string>}
 */
export function settingsAsEnv(settings) {
  return Object.fromEntries(
    Object.entries(settings)
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => [`TRACKSIDE_${key.toUpperCase().replaceAll('.', '__')}`, `${value}`]),
  );
}

/**
 * @param {Query} query a list repeats its key
 * @returns {string} empty, or starting with `?`
 */
export function queryString(query) {
  const search = new URLSearchParams();
  for (const [key, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) search.append(key, `${value}`);
  }
  return search.size > 0 ? `?${search}` : '';
}

/**
 * Runs a `trackside` command to its end.
 * @param {string[]} args
 * @param {Parameters<typeof runChild>[2]} [options]
 */
export function trackside(args, options) {
  return runChild(TRACKSIDE_BIN, args, options);
}

/** A hub that keeps its address and its data when it is stopped and started. */
export class Hub {
  /** @type {import('./child.js').Child} the current process */
  child = /** @type {any} */ (undefined);
  #owner;
  #options;

  /**
   * @param {import('./scope.js').Owner} owner
   * @param {number} port
   * @param {Settings} settings
   * @param {HubOptions} options
   */
  constructor(owner, port, settings, options) {
    this.#owner = owner;
    this.#options = options;
    /** The next start uses this. */
    this.binary = options.binary ?? TRACKSIDE_BIN;
    this.port = port;
    this.url = `http://127.0.0.1:${port}`;
    this.wsUrl = `ws://127.0.0.1:${port}`;
    this.token = options.token;
    this.folder = tempDir(owner);
    this.dataDir = `${settings.data_dir ?? join(this.folder, 'data')}`;
    /** @type {Settings} */
    this.settings = { listen: `127.0.0.1:${port}`, data_dir: this.dataDir, 'shutdown.spread': '100ms', ...settings };
  }

  /** @param {Settings} [changes] to the settings of the last start */
  async start(changes = {}) {
    const { command = 'serve', args = [], launcher = [], config, ready = true } = this.#options;
    const env = { ...settingsAsEnv(Object.assign(this.settings, changes)), ...this.#options.env };
    if (config !== undefined) {
      env.TRACKSIDE_CONFIG = join(this.folder, 'trackside.toml');
      writeFileSync(env.TRACKSIDE_CONFIG, config);
    }
    const [first, ...rest] = [...launcher, this.binary, command, ...args];
    this.child = startChild(this.#owner, first, rest, { env, cwd: this.folder });
    await this.child.printed(/Trackside is listening on/);
    if (ready) await this.ready();
  }

  /** Waits until /readyz answers 200. */
  ready() {
    return this.child.until('the hub to be ready', async () => (await this.get('/readyz')).status === 200);
  }

  /** By SIGTERM. */
  stop() {
    return this.child.stop();
  }

  /** By SIGKILL. */
  kill() {
    return this.child.kill();
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} [options]
   * @returns {Promise<{ status: number, headers: Headers, text: string, body: any }>} `body` is
   *   the value of a JSON answer, or else the text
   */
  async request(method, path, { body, token = this.token, headers } = {}) {
    const isRaw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
    const sent = new Headers(headers);
    if (token && !sent.has('authorization')) sent.set('authorization', `Bearer ${token}`);
    if (!isRaw && !sent.has('content-type')) sent.set('content-type', 'application/json');
    const response = await fetch(this.url + path, {
      method,
      headers: sent,
      body: isRaw ? /** @type {any} */ (body) : JSON.stringify(body),
      signal: AbortSignal.timeout(2 * PATIENCE_MS),
    });
    const text = await response.text();
    const isJson = text !== '' && /[/+]json/.test(response.headers.get('content-type') ?? '');
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : text };
  }

  /**
   * @param {string} path
   * @param {RequestOptions} [options]
   */
  get(path, options) {
    return this.request('GET', path, options);
  }

  /**
   * @param {string} path
   * @param {any} [body]
   * @param {RequestOptions} [options]
   */
  post(path, body, options) {
    return this.request('POST', path, { ...options, body });
  }

  /**
   * The body of a GET that must succeed.
   * @param {string} path
   * @param {Query} [query]
   */
  async read(path, query = {}) {
    const { status, text, body } = await this.get(path + queryString(query));
    assert.equal(status, 200, `GET ${path}: ${status} ${text}`);
    return body;
  }

  /**
   * Sends events that must be accepted.
   * @param {Array<object | object[]>} events
   * @returns {Promise<{ accepted: number, cursor: string, cancel: string[] }>}
   */
  async publish(...events) {
    const { status, text, body } = await this.post('/v1/events', events.flat());
    assert.equal(status, 200, `POST /v1/events: ${status} ${text}`);
    return body;
  }

  /**
   * Waits until the record has the run in that state, and returns it.
   * @param {string} id
   * @param {string} trainState
   */
  runInState(id, trainState) {
    return until(`run ${id} to be ${trainState}`, async () => {
      const run = await this.read(`/v1/runs/${encodeURIComponent(id)}`);
      assert.equal(run.trainState, trainState);
      return run;
    });
  }

  /**
   * Every recorded event that matches, page by page.
   * @param {Query} [query]
   * @returns {Promise<any[]>}
   */
  async recorded(query = {}) {
    const events = [];
    for (let after = query.after ?? 'start'; ; ) {
      const page = await this.read('/v1/events', { limit: 1000, ...query, after });
      events.push(...page.events);
      if (page.events.length === 0 && page.cursor === after) return events;
      after = page.cursor;
    }
  }

  /**
   * Every run that matches, page by page. A page of large runs ends before its `limit`.
   * @param {Query} [query]
   * @returns {Promise<any[]>}
   */
  async listed(query = {}) {
    const runs = [];
    let after;
    do {
      const page = await this.read('/v1/runs', { limit: 500, ...query, after });
      runs.push(...page.runs);
      after = page.next;
    } while (after);
    return runs;
  }

  /**
   * @param {string} query
   * @param {object} [variables]
   * @returns {Promise<{ data?: any, errors?: any[] }>}
   */
  async graphql(query, variables) {
    return (await this.post('/graphql', { query, variables })).body;
  }

  /**
   * The sum of a metric's series that have these labels.
   * @param {string} name without `trackside_`
   * @param {Record<string, string>} [labels]
   */
  async metric(name, labels = {}) {
    const wanted = Object.entries(labels).map(([key, value]) => `${key}="${value}"`);
    return `${await this.read('/metrics')}`
      .split('\n')
      .filter((line) => line.split(/[{ ]/)[0] === `trackside_${name}`)
      .filter((line) => wanted.every((label) => line.includes(label)))
      .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }
}

/**
 * @param {import('./scope.js').Owner} owner
 * @param {Settings} [settings] by their keys in the file: `{ 'bus.redis': redis.url }`
 * @param {HubOptions} [options]
 */
export async function startHub(owner, settings = {}, options = {}) {
  const hub = new Hub(owner, options.port ?? (await freePort()), settings, options);
  await hub.start();
  return hub;
}
