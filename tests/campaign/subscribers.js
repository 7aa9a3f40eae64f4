// Starts subscriber-process.js for each protocol, keeps what it prints, and gives its faults.
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { startChild } from '../support/child.js';
import { startProxy } from '../support/proxy.js';
import { PROTOCOLS } from '../support/subscriber.js';
import { linkFaults, notHoldingRuns, processFaults } from './faults.js';
import { TRAIN } from './load.js';
import { OpenRuns } from './open-runs.js';

/** @typedef {import('./history.js').Subscription} Subscription */

const PROGRAM = fileURLToPath(new URL('subscriber-process.js', import.meta.url));

/** A subscriber through all its lives. Each begins where the printed history ends. */
export class SubscriberProcess {
  /** @type {import('../support/child.js').Child} */
  child = /** @type {any} */ (undefined);
  /** As the live feed shows them. */
  runs = new OpenRuns();
  cursor = 'start';

  /**
   * @param {import('../support/scope.js').Owner} owner
   * @param {import('../support/subscriber.js').Protocol} protocol
   * @param {string} site
   * @param {Array<{ name: string, link: import('../support/proxy.js').Proxy }>} hubs
   */
  constructor(owner, protocol, site, hubs) {
    const name = `${site}-${protocol}`;
    this.owner = owner;
    this.protocol = protocol;
    this.hubs = hubs;
    /** Nobody else pays for a flood of this train. */
    this.ownTrain = `Flood-${name}`;
    /** @type {import('./history.js').SubscriberHistory} */
    this.history = { name, site, trains: [TRAIN, this.ownTrain], subscriptions: [] };
  }

  start() {
    const { subscriptions, trains } = this.history;
    const hubs = this.hubs.map(({ name, link }) => ({ name, url: link.url }));
    const orders = { protocol: this.protocol, hubs, trains, cursor: this.cursor, open: [...this.runs.open] };
    const child = startChild(this.owner, process.execPath, [PROGRAM, JSON.stringify(orders)]);
    const first = subscriptions.length;
    createInterface({ input: child.process.stdout }).on('line', (line) => {
      child.stdout = '';
      const { number, frame, ...news } = JSON.parse(line);
      const subscription = (subscriptions[first + number] ??= { ...news, frames: [] });
      if (frame) this.#note(subscription, frame);
      else Object.assign(subscription, news);
    });
    this.child = child;
  }

  /**
   * @param {Subscription} subscription
   * @param {import('./history.js').Frame} frame
   */
  #note(subscription, frame) {
    subscription.frames.push(frame);
    if (subscription.feed === 'record') this.cursor = frame.cursor ?? this.cursor;
    else this.runs.note(frame);
  }

  /** @param {Subscription['feed']} feed */
  latest(feed) {
    return this.history.subscriptions.findLast((subscription) => subscription.feed === feed);
  }

  faults() {
    const { name, subscriptions } = this.history;
    const links = this.hubs.map(({ link }) => link);
    const own = processFaults(name, {
      signal: (signal) => this.child.signal(signal),
      kill: async () => {
        await this.child.kill();
        for (const subscription of subscriptions) subscription.endedAt ??= Date.now();
      },
      revive: async () => this.start(),
    });
    const [cut, silence, stall] = linkFaults(name, ...links);
    // Stock clients differ in whether they notice silence, so the link is closed for them.
    const hangUp = () => links.forEach((link) => (link.drop(), link.restore()));
    return notHoldingRuns([...own, cut, { ...silence, lift: hangUp }, { ...stall, slows: this }]);
  }
}

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {import('./sites.js').Station[]} stations
 */
export async function startSubscribers(owner, stations) {
  /** @type {Array<[import('../support/subscriber.js').Protocol, string]>} */
  const kinds = PROTOCOLS.map((protocol) => [protocol, 'north']);
  kinds.push(['websocket', 'south']);
  const subscribers = [];
  for (const [index, [protocol, site]] of kinds.entries()) {
    const hubs = [];
    for (const { name, hub } of stations.filter((station) => station.site === site)) {
      hubs.push({ name, link: await startProxy(owner, hub.port) });
    }
    subscribers.push(new SubscriberProcess(owner, protocol, site, index % 2 ? hubs.reverse() : hubs));
  }
  subscribers.forEach((subscriber) => subscriber.start());
  for (const subscriber of subscribers) {
    await subscriber.child.until('its subscription', () => subscriber.latest('live')?.frames.length);
  }
  return subscribers;
}
