// Redis and PostgreSQL, with their faults.
import { readFileSync } from 'node:fs';
import { startPostgres } from '../support/postgres.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { defer } from '../support/scope.js';
import { until } from '../support/until.js';
import { linkFaults, notHoldingRuns, processFaults } from './faults.js';

/** @typedef {import('../support/scope.js').Owner} Owner */

/**
 * @param {number} pid
 * @param {NodeJS.Signals} signal
 */
function signalIfAlive(pid, signal) {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'ESRCH') throw error;
  }
}

/**
 * @param {Owner} owner
 * @param {import('../support/postgres.js').Postgres} postgres
 */
async function postgresFaults(owner, postgres) {
  const ask = async () => parseInt(await postgres.sql("SELECT pg_read_file('postmaster.pid')"), 10);
  let postmaster = await ask();
  /** @type {number[]} */
  let frozen = [];
  // Each backend leads its own group. The postmaster is stopped first, so that it starts no more.
  const freeze = () => {
    process.kill(postmaster, 'SIGSTOP');
    const backends = readFileSync(`/proc/${postmaster}/task/${postmaster}/children`, 'utf8').match(/\d+/g) ?? [];
    frozen = [...backends.map(Number), postmaster];
    frozen.forEach((pid) => signalIfAlive(pid, 'SIGSTOP'));
  };
  /** @param {NodeJS.Signals} signal */
  const release = (signal) => frozen.splice(0).forEach((pid) => signalIfAlive(pid, signal));
  defer(owner, () => release('SIGCONT'));
  return processFaults('PostgreSQL', {
    signal: (signal) => (signal === 'SIGSTOP' ? freeze() : release(signal)),
    kill() {
      freeze();
      release('SIGKILL');
    },
    stop: () => process.kill(postmaster, 'SIGINT'),
    async revive() {
      await postgres.stop();
      // It refuses to start while a killed backend still has the shared memory.
      await until('PostgreSQL to start', () =>
        postgres.start().then(
          () => true,
          () => false,
        ),
      );
      postmaster = await ask();
    },
  });
}

/** @param {Owner} owner */
export async function startServices(owner) {
  const [redis, postgres] = await Promise.all([startRedis(owner), startPostgres(owner)]);
  const redisFaults = processFaults('Redis', {
    signal: (signal) => (signal === 'SIGSTOP' ? redis.freeze() : redis.thaw()),
    kill: redis.stop,
    revive: redis.start,
  });
  const faults = [...notHoldingRuns(redisFaults), ...(await postgresFaults(owner, postgres))];
  return {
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
      const link = await startProxy(owner, postgres.port);
      faults.push(...linkFaults(`${user} to PostgreSQL`, link));
      return `postgres://postgres@127.0.0.1:${link.port}/postgres`;
    },
  };
}

/** @typedef {Awaited<ReturnType<typeof startServices>>} Services */
