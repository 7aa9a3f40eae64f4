// One repository of a hub, through the routes under /artifactory.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { uniqueName } from './events.js';
import { PATIENCE_MS, until } from './until.js';

/** @typedef {import('./hub.js').Hub} Hub */
/** @typedef {string | Uint8Array} Content */

/**
 * @param {Content} content
 * @param {string} [algorithm]
 */
export const digest = (content, algorithm = 'sha256') => createHash(algorithm).update(content).digest('hex');

/** @param {Content} content */
export const checksumsOf = (content) => ({
  sha1: digest(content, 'sha1'),
  md5: digest(content, 'md5'),
  sha256: digest(content),
});

/**
 * What `Repository.listing` gives for these files.
 * @param {Record<string, Content>} files
 */
export const listingOf = (files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [path, digest(content)]));

/** @param {string} path */
const encode = (path) => path.split('/').map(encodeURIComponent).join('/');

/**
 * The body of an answer that must be a success.
 * @param {ReturnType<Hub['request']>} request
 */
export async function succeeds(request) {
  const { status, text, body } = await request;
  assert.ok(status >= 200 && status < 300, `${status} ${text}`);
  return body;
}

/**
 * An answer is an error in Artifactory's form, with this status and a message that names the cause.
 * @param {{ status?: number, text: string }} response
 * @param {number} status
 * @param {RegExp} [cause]
 */
export function assertRefusal(response, status, cause = /./) {
  assert.equal(response.status, status, response.text.slice(0, 500));
  const [error] = JSON.parse(response.text).errors;
  assert.equal(error.status, status);
  assert.match(error.message, cause);
}

/**
 * The files in a data directory besides the database: blobs, whole or in part.
 * @param {string} dataDir
 */
export function storedFiles(dataDir) {
  if (!existsSync(dataDir)) return [];
  return readdirSync(dataDir, { recursive: true, encoding: 'utf8' }).flatMap((name) => {
    const stats = statSync(join(dataDir, name), { throwIfNoEntry: false });
    return stats?.isFile() && name.includes('/') ? [{ path: join(dataDir, name), size: stats.size }] : [];
  });
}

export class Repository {
  /**
   * @param {Hub} hub
   * @param {string} key
   */
  constructor(hub, key) {
    this.hub = hub;
    this.key = key;
    /** Its name as a member. */
    this.url = `${hub.settings['federation.public_url'] ?? hub.url}/artifactory/${key}`;
    this.settingsRoute = `/artifactory/api/repositories/${key}`;
  }

  /**
   * @param {string} path
   * @param {string} [api] such as `storage`; without one, the file itself
   */
  route(path, api) {
    return `/artifactory/${api ? `api/${api}/` : ''}${this.key}/${encode(path)}`;
  }

  /** @param {object} [settings] */
  async create(settings) {
    const body = { key: this.key, rclass: 'local', packageType: 'generic', ...settings };
    await succeeds(this.hub.request('PUT', this.settingsRoute, { body }));
    return this;
  }

  settings() {
    return this.hub.read(this.settingsRoute);
  }

  /** @param {object} changes */
  configure(changes) {
    return succeeds(this.hub.post(this.settingsRoute, changes));
  }

  destroy() {
    return succeeds(this.hub.request('DELETE', this.settingsRoute));
  }

  /**
   * A deploy that may be refused.
   * @param {string} path
   * @param {Content} [body]
   * @param {import('./hub.js').RequestOptions & { matrix?: string }} [options]
   */
  put(path, body, { matrix = '', ...options } = {}) {
    return this.hub.request('PUT', this.route(path) + matrix, { body, ...options });
  }

  /** @param {Parameters<Repository['put']>} args */
  deploy(...args) {
    return succeeds(this.put(...args));
  }

  /**
   * An upload that is unpacked into the folder of `path`, and may be refused.
   * @param {string} path
   * @param {Content} archive
   * @param {Parameters<Repository['put']>[2] & { replace?: boolean }} [options]
   */
  explode(path, archive, { replace, matrix = '', headers, ...options } = {}) {
    return this.put(path, archive, {
      matrix: replace ? `${matrix}?replace=true` : matrix,
      headers: { 'x-explode-archive': 'true', ...headers },
      ...options,
    });
  }

  /** @param {Parameters<Repository['explode']>} args */
  publish(...args) {
    return succeeds(this.explode(...args));
  }

  /** @param {string} path */
  delete(path) {
    return succeeds(this.hub.request('DELETE', this.route(path)));
  }

  /**
   * @param {string} path
   * @param {import('./hub.js').RequestOptions} [options]
   */
  get(path, options) {
    return this.hub.get(this.route(path), options);
  }

  /**
   * The bytes of a file that must be there.
   * @param {string} path
   */
  async download(path) {
    const response = await fetch(this.hub.url + this.route(path), {
      headers: this.hub.token ? { authorization: `Bearer ${this.hub.token}` } : {},
      signal: AbortSignal.timeout(2 * PATIENCE_MS),
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    if (response.status !== 200) assert.fail(`GET ${path}: ${response.status} ${bytes}`);
    return bytes;
  }

  /** @param {string} path */
  info(path) {
    return this.hub.read(this.route(path, 'storage'));
  }

  /**
   * @param {string} path
   * @returns {Promise<Record<string, string[]>>}
   */
  async properties(path) {
    const response = await this.hub.get(`${this.route(path, 'storage')}?properties`);
    if (response.status === 200) return response.body.properties;
    assertRefusal(response, 404, /No properties could be found/);
    return {};
  }

  /**
   * @param {string} path
   * @param {Record<string, string | string[] | null>} props null removes one
   */
  setProperties(path, props) {
    return succeeds(this.hub.request('PATCH', this.route(path, 'metadata'), { body: { props } }));
  }

  /** @returns {Promise<Record<string, string>>} each file's SHA-256, by its path. It fetches no bytes. */
  async listing() {
    /** @type {{ files: Array<{ uri: string, sha2: string }> }} */
    const { files } = await this.hub.read(`${this.route('', 'storage')}?list&deep=1`);
    return Object.fromEntries(files.map(({ uri, sha2 }) => [uri.slice(1), sha2]));
  }

  /**
   * Waits until these are its only files, and then compares their bytes.
   * @param {Record<string, Content>} files
   */
  async holds(files) {
    const expected = listingOf(files);
    await this.hub.child.until(`${this.url} to hold its files`, async () => {
      assert.deepEqual(await this.listing(), expected);
      for (const path of Object.keys(files)) assert.equal(digest(await this.download(path)), expected[path], path);
      return true;
    });
  }

  /**
   * Waits until it lists these files and no others. It fetches no bytes.
   * @param {Record<string, Content>} files
   */
  listsOnly(files) {
    const expected = listingOf(files);
    return this.hub.child.until(`${this.url} to list its files`, async () => {
      assert.deepEqual(await this.listing(), expected);
      return true;
    });
  }

  /**
   * Waits until it lists the path with this content. It fetches no bytes.
   * @param {string} path
   * @param {Content} content
   */
  lists(path, content) {
    const sha256 = digest(content);
    return this.hub.child.until(
      `${path} at ${this.url}`,
      async () => (await this.info(path)).checksums.sha256 === sha256,
    );
  }

  /**
   * Waits until the path has these properties and no others.
   * @param {string} path
   * @param {Record<string, string[]>} properties
   */
  hasProperties(path, properties) {
    return until(`the properties of ${path} at ${this.url}`, async () => {
      assert.deepEqual(await this.properties(path), properties);
      return true;
    });
  }

  /** @returns {Promise<string[]>} its artifact events so far, each as `Created PATH` */
  async history() {
    const events = await this.hub.recorded({ repo: this.key });
    return events
      .filter(({ path }) => path)
      .map(({ eventType, path }) => `${eventType.replace('Artifact', '')} ${path}`);
  }
}

/**
 * A new local repository.
 * @param {Hub} hub
 * @param {object} [settings]
 */
export function createRepository(hub, settings) {
  return new Repository(hub, uniqueName('repo')).create(settings);
}
