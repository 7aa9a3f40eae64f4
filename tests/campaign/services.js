// Redis and PostgreSQL, and the links to them, with their faults.
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { DATABASE, startDatabase } from './database.js';
import { linkFaults, notHoldingRuns, processFaults } from './faults.js';

/** @param {import('../support/scope.js').Owner} owner */
export async function startServices(owner) {
  const [redis, database] = await Promise.all([startRedis(owner), startDatabase(owner)]);
  const redisFaults = processFaults('Redis', {
    signal: (signal) => (signal === 'SIGSTOP' ? redis.freeze() : redis.thaw()),
    kill: redis.stop,
    revive: redis.start,
  });
  const faults = [...notHoldingRuns(redisFaults), ...database.faults];
  return {
    database,
    /** Grows with each link. */
    faults,
    /** @param {string} user */
    async redisFor(user) {
      const link = await startProxy(owner, redis.port);
      faults.push(...notHoldingRuns(linkFaults(`${user} to Redis`, link)));
      return `redis://127.0.0.1:${link.port}`;
    },
    /** @param {string} user */
    async databaseFor(user) {
      const { url, links } = await database.connect();
      faults.push(...linkFaults(`${user} to ${DATABASE}`, links));
      return url;
    },
  };
}

/** @typedef {Awaited<ReturnType<typeof startServices>>} Services */
