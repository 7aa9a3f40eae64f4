import { after, before } from 'node:test';
import { startHub } from './hub.js';
import { startRedis } from './redis.js';
import { newScope } from './scope.js';
import { watchEveryWay } from './views.js';

/**
 * @param {import('./scope.js').Owner} owner
 * @param {import('./databases.js').Database} database
 * @param {import('./hub.js').Settings} [settings]
 */
async function startWatchedSite(owner, database, settings) {
  const [redis, url] = [await startRedis(owner), await database.create(owner)];
  const shared = { 'bus.redis': redis.url, 'record.database': url, ...settings };
  const hubs = [await startHub(owner, shared), await startHub(owner, shared)];
  return { redis, url, hubs, hub: hubs[0], ...(await watchEveryWay(owner, hubs)) };
}

/**
 * Two hubs on one bus and one record, watched in every way, for the tests of the enclosing suite.
 * The object is filled in before the first of them.
 * @param {import('./databases.js').Database} database
 * @param {import('./hub.js').Settings} [settings]
 */
export function watchedSite(database, settings) {
  const scope = newScope();
  const site = /** @type {Awaited<ReturnType<typeof startWatchedSite>>} */ ({});
  before(async () => void Object.assign(site, await startWatchedSite(scope, database, settings)));
  after(scope.close);
  return site;
}
