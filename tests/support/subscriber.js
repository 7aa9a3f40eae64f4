// One interface over the four subscriber protocols.
import { isOutcome } from './events.js';
import { CLIENTS } from './protocols.js';
import { defer } from './scope.js';
import { Hopeless, until } from './until.js';

/** @typedef {keyof typeof CLIENTS} Protocol */

export const PROTOCOLS = /** @type {Protocol[]} */ (Object.keys(CLIENTS));

export class Subscriber {
  /** @type {any[]} events and notices, in the order that they came */
  frames = [];
  /** @type {any[]} */
  events = [];
  /** @type {any[]} */
  notices = [];
  /** @type {string | undefined} the latest one seen */
  cursor;
  /** @type {import('./protocols.js').Ending | undefined} */
  ending;

  /**
   * @param {Protocol} protocol
   * @param {Parameters<import('./protocols.js').Connect>[0]} target
   */
  constructor(protocol, target) {
    this.protocol = protocol;
    this.close = CLIENTS[protocol](
      target,
      (frame) => {
        this.frames.push(frame);
        (frame.eventType ? this.events : this.notices).push(frame);
        this.cursor = frame.cursor ?? this.cursor;
      },
      (ending) => (this.ending ??= ending),
    );
  }

  /**
   * Like `until`, but fails at once if the subscription ends, and shows the latest frames.
   * @template T
   * @param {string} what
   * @param {() => T} condition
   * @param {{ timeoutMs?: number }} [options]
   */
  until(what, condition, options) {
    const describe = () => {
      const latest = this.frames.slice(-5).map((frame) => JSON.stringify(frame).slice(0, 400));
      return `${what} on ${this.protocol}. The last of ${this.frames.length} frames:\n${latest.join('\n')}\n`;
    };
    const check = () => {
      const value = condition();
      if (value || !this.ending) return value;
      throw new Hopeless(`Ended (${JSON.stringify(this.ending)}) before ${describe()}`);
    };
    return until(describe, check, { everyMs: 20, ...options });
  }

  /**
   * Waits for an event that has these fields.
   * @param {Record<string, unknown>} fields
   */
  event(fields) {
    const wanted = Object.entries(fields);
    const find = () => this.events.find((event) => wanted.every(([name, value]) => event[name] === value));
    return this.until(JSON.stringify(fields), find);
  }

  /**
   * Waits for a notice.
   * @param {string} type
   */
  notice(type) {
    return this.until(`a ${type} notice`, () => this.notices.find((notice) => notice.type === type));
  }

  /**
   * Waits for a run's first outcome.
   * @param {string} id
   * @param {{ timeoutMs?: number }} [options]
   */
  outcome(id, options) {
    return this.until(`the outcome of ${id}`, () => this.eventsOf(id).find(isOutcome), options);
  }

  /** @param {string} id */
  eventsOf(id) {
    return this.events.filter((event) => event.externalId === id);
  }

  /** Waits until the hub refuses or ends the subscription. */
  ended() {
    return this.until('the end', () => this.ending);
  }
}

/**
 * Connects, and does not wait: for a subscription that may be refused.
 * @param {import('./scope.js').Owner} owner
 * @param {Protocol} protocol
 * @param {{ url: string, token?: string }} hub or a proxy in front of one
 * @param {import('./hub.js').Query} [query] the keys of /ws; a list repeats its key
 * @param {{ token?: string | null, silenceMs?: number }} [options] the hub's own token by default; null sends none
 */
export function connect(owner, protocol, hub, query = {}, { token = hub.token, silenceMs } = {}) {
  const subscriber = new Subscriber(protocol, { url: hub.url, query, token: token ?? undefined, silenceMs });
  defer(owner, subscriber.close);
  return subscriber;
}

/**
 * Connects, and waits for `subscribed`.
 * @param {Parameters<typeof connect>} args
 */
export async function subscribe(...args) {
  const subscriber = connect(...args);
  await subscriber.notice('subscribed');
  return subscriber;
}
