// The two stored sites, which are members of one federation: the north on PostgreSQL, the south on SQLite.
import { startReceiver, webhookTable } from '../alerts/receiver.js';
import { Hub } from '../support/hub.js';
import { freePort } from '../support/ports.js';
import { startProxy } from '../support/proxy.js';
import { SECRET, mintToken } from '../support/tokens.js';

const CENTURY = '36500d';
/** Nothing that is stored is too old or too new, whenever the test runs. */
export const TIMELESS = {
  'record.retention': CENTURY,
  'runs.stale_after': CENTURY,
  'alerts.catch_up': CENTURY,
  'federation.retention': CENTURY,
  'federation.max_clock_skew': CENTURY,
};

export const SITES = /** @type {const} */ (['north', 'south']);
export const REVOKED_TOKEN = mintToken({ scope: 'admin', jti: 'revoked', iat: 1_700_000_000, exp: 4_900_000_000 });

/**
 * Members' URLs are stored, and ports differ from one test to the next. So the URLs name no real
 * host, and each hub has the other as its HTTP proxy. Those links begin cut.
 * Each site has a webhook for the alerts of the train Bill.
 * @param {import('../support/scope.js').Owner} owner
 * @param {Record<'north' | 'south', import('../support/hub.js').Settings>} storage
 */
export async function startSites(owner, storage) {
  const ports = [await freePort(), await freePort()];
  const links = [await startProxy(owner, ports[1]), await startProxy(owner, ports[0])];
  links.forEach((link) => link.cut());
  const pagers = { north: await startReceiver(owner), south: await startReceiver(owner) };
  const [north, south] = SITES.map((site, index) => {
    const settings = {
      ...TIMELESS,
      ...storage[site],
      'auth.secret': SECRET,
      'federation.secret': 'what the two sites share',
      'federation.public_url': `http://${site}.invalid`,
      'federation.retry_pause': '100ms',
      'federation.grace_period': '10ms',
      'runs.lease': '2s',
      'alerts.settle': '1ms',
    };
    const { url } = links[index];
    const env = { HTTP_PROXY: url, http_proxy: url, NO_PROXY: '127.0.0.1', no_proxy: '127.0.0.1' };
    const config = webhookTable({ url: pagers[site].url, filter: 'type=AlertRaised&type=AlertResolved&train=Bill' });
    return new Hub(owner, ports[index], settings, { env, config, token: mintToken({ scope: 'admin', sub: 'ada' }) });
  });
  await Promise.all([north.start(), south.start()]);
  return {
    hubs: { north, south },
    pagers,
    join: () => links.forEach((link) => link.restore()),
    part: () => links.forEach((link) => link.cut()),
  };
}

/**
 * How many changes and binaries a hub has yet to send or fetch.
 * @param {Hub} hub
 * @returns {Promise<number>}
 */
export async function outstanding(hub) {
  const [{ binaryTasks, members }] = (await hub.read('/v1/federation')).repositories;
  return binaryTasks.waiting + binaryTasks.failing + members[0].queued + members[0].parked;
}
