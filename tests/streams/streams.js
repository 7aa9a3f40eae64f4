// A run's streams over plain HTTP.
import assert from 'node:assert/strict';
import { EventSource } from 'eventsource';
import { event, uniqueName } from '../support/events.js';
import { queryString } from '../support/hub.js';
import { defer } from '../support/scope.js';
import { until } from '../support/until.js';

/** @typedef {import('../support/hub.js').Hub} Hub */
/** @typedef {import('../support/hub.js').RequestOptions} RequestOptions */

/**
 * The headers with which a worker appends.
 * @param {number} attempt
 * @param {number} seq from 0
 */
export const producer = (attempt, seq) => ({
  headers: { 'producer-id': 'run', 'producer-epoch': `${attempt}`, 'producer-seq': `${seq}` },
});

export class Stream {
  /**
   * @param {Hub} hub
   * @param {string} run
   * @param {string} [name]
   * @param {string} [contentType]
   */
  constructor(hub, run, name = 'answer', contentType = 'text/plain; charset=utf-8') {
    this.hub = hub;
    this.run = run;
    this.name = name;
    this.contentType = contentType;
    this.path = `/v1/runs/${encodeURIComponent(run)}/streams/${name}`;
    this.url = hub.url + this.path;
  }

  /** @param {Hub} hub another of the same record */
  on(hub) {
    return new Stream(hub, this.run, this.name, this.contentType);
  }

  /**
   * @param {string} method
   * @param {RequestOptions} [options]
   */
  request(method, options = {}) {
    const headers = { 'content-type': this.contentType, ...options.headers };
    return this.hub.request(method, this.path, { ...options, headers });
  }

  /**
   * A request that must succeed.
   * @param {string} method
   * @param {RequestOptions} [options]
   * @returns {Promise<string>} the offset of the stream's end
   */
  async #change(method, options) {
    const { status, text, headers } = await this.request(method, options);
    assert.ok(status < 300, `${method} ${this.path}: ${status} ${text}`);
    return `${headers.get('stream-next-offset')}`;
  }

  /** @param {string | Uint8Array} [body] */
  create(body) {
    return this.#change('PUT', { body });
  }

  /**
   * @param {string | Uint8Array} body
   * @param {RequestOptions} [options]
   */
  append(body, options) {
    return this.#change('POST', { ...options, body });
  }

  close() {
    return this.#change('POST', { headers: { 'stream-closed': 'true' } });
  }

  /**
   * @param {import('../support/hub.js').Query} [query]
   * @param {RequestOptions} [options]
   */
  read(query = {}, options = {}) {
    return this.hub.get(this.path + queryString({ offset: '-1', ...query }), options);
  }

  /** @returns {Promise<string | null>} null while it is open */
  async ending() {
    const { status, headers } = await this.request('HEAD');
    assert.equal(status, 200);
    assert.equal(headers.has('stream-closed'), headers.has('trackside-stream-ending'));
    return headers.get('trackside-stream-ending');
  }

  /**
   * Reads by SSE, on one connection, and returns once that is open.
   * @param {import('../support/scope.js').Owner} owner
   * @param {{ offset?: string, token?: string }} [options]
   */
  async follow(owner, { offset = '-1', token = this.hub.token } = {}) {
    const source = new EventSource(this.url + queryString({ offset, live: 'sse', access_token: token }));
    defer(owner, () => source.close());
    let unconfirmed = '';
    const reader = {
      /** What control events have confirmed. */
      text: '',
      /** @type {any} the latest */
      control: undefined,
      isOver: false,
      /** @param {string} text */
      has: (text) =>
        until(
          () => `"${text}" after "${reader.text.slice(-200)}"`,
          () => reader.text.endsWith(text),
        ),
      /** @returns {Promise<any>} the last control event, once the hub has ended the answer */
      ended: () => until('the answer to end', () => reader.isOver && reader.control),
    };
    source.addEventListener('data', ({ data }) => (unconfirmed += data));
    source.addEventListener('control', ({ data }) => {
      reader.text += unconfirmed;
      unconfirmed = '';
      reader.control = JSON.parse(data);
    });
    source.onerror = () => {
      reader.isOver = true;
      // The client sets its timer to reconnect after this handler returns.
      queueMicrotask(() => source.close());
    };
    await until(`a control event from ${this.path}`, () => reader.control);
    return reader;
  }
}

/**
 * Starts a new run, and creates its stream.
 * @param {Hub} hub
 * @param {{ contentType?: string } & Record<string, unknown>} [fields] the rest go on `Started`
 */
export async function newStream(hub, { contentType, ...fields } = {}) {
  const stream = new Stream(hub, uniqueName('run'), 'answer', contentType);
  await hub.publish(event('Started', stream.run, fields));
  await stream.create();
  return stream;
}
