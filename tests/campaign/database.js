// PostgreSQL with a synchronous standby, and its faults.
import { readFileSync } from 'node:fs';
import { startPostgres } from '../support/postgres.js';
import { defer, newScope } from '../support/scope.js';
import { until } from '../support/until.js';
import { processFaults } from './faults.js';
import { startLinks } from './links.js';

/** @typedef {import('../support/scope.js').Owner} Owner */

export const DATABASE = 'PostgreSQL';

const SETTINGS = {
  shared_preload_libraries: 'pg_stat_statements',
  // A standby finds its restarted primary soon, and the log that it has missed.
  wal_retrieve_retry_interval: '100ms',
  wal_keep_size: '128MB',
  // A killed server has little to replay.
  checkpoint_timeout: '30s',
};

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
 * One server, which can be frozen and killed with all its backends.
 * @param {Owner} owner
 * @param {{ url: string }} [standbyOf]
 */
async function startServer(owner, standbyOf) {
  const scope = newScope();
  defer(owner, scope.close);
  const postgres = await startPostgres(scope, { standbyOf });
  let postmaster = 0;
  const findPostmaster = async () => {
    postmaster = parseInt(await postgres.sql("SELECT pg_read_file('postmaster.pid')"), 10);
  };
  await findPostmaster();
  /** @type {number[]} */
  let frozen = [];
  // Each backend leads its own group. The postmaster is stopped first, so that it starts no more.
  const freeze = () => {
    if (frozen.length > 0) return;
    process.kill(postmaster, 'SIGSTOP');
    const backends = readFileSync(`/proc/${postmaster}/task/${postmaster}/children`, 'utf8').match(/\d+/g) ?? [];
    frozen = [...backends.map(Number), postmaster];
    frozen.forEach((pid) => signalIfAlive(pid, 'SIGSTOP'));
  };
  /** @param {NodeJS.Signals} signal */
  const release = (signal) => frozen.splice(0).forEach((pid) => signalIfAlive(pid, signal));
  defer(owner, () => release('SIGCONT'));
  return {
    ...postgres,
    freeze,
    thaw: () => release('SIGCONT'),
    kill: () => (freeze(), release('SIGKILL')),
    askToStop: () => process.kill(postmaster, 'SIGINT'),
    async revive() {
      await postgres.stop();
      // It refuses to start while a killed backend still has the shared memory.
      await until('PostgreSQL to start', () => postgres.start().then(() => true));
      await findPostmaster();
    },
    /** Frees its disk. */
    discard: scope.close,
  };
}

/** @typedef {Awaited<ReturnType<typeof startServer>>} Server */

/**
 * Once this commit has come back, the standby has every earlier one.
 * @param {Server} primary
 */
async function waitForStandby(primary) {
  const isInStep = async () => (await primary.sql('SELECT sync_state FROM pg_stat_replication')) === 'sync';
  await until('a synchronous standby', isInStep, { timeoutMs: 120_000 });
  await primary.sql("SELECT pg_logical_emit_message(true, 'campaign', '')");
}

/**
 * The copy is made first, so that it will not wait for a standby of its own when it is promoted.
 * @param {Owner} owner
 * @param {Server} primary
 */
async function addStandby(owner, primary) {
  const standby = await startServer(owner, primary);
  await primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'");
  await primary.sql('SELECT pg_reload_conf()');
  await waitForStandby(primary);
  return standby;
}

/** @param {Owner} owner */
export async function startDatabase(owner) {
  let primary = await startServer(owner);
  for (const [name, value] of Object.entries(SETTINGS)) await primary.sql(`ALTER SYSTEM SET ${name} = '${value}'`);
  await primary.revive();
  await primary.sql('CREATE EXTENSION pg_stat_statements');
  let standby = await addStandby(owner, primary);
  /** @type {import('./links.js').Links[]} */
  const allLinks = [];

  // A new standby takes the address of the old primary, as a machine that is set up again would.
  const failOver = async (/** @type {() => void} */ killOldPrimary) => {
    const old = primary;
    await standby.sql('SELECT pg_promote()');
    primary = standby;
    standby = await addStandby(owner, primary);
    killOldPrimary();
    await old.discard();
    for (const links of allLinks) links.redirect(old.port, standby.port);
  };

  return {
    primary: () => primary,
    /** A URL that lists both servers, each behind a link. */
    async connect() {
      const links = await startLinks(owner, [primary.port, standby.port]);
      allLinks.push(links);
      return { links, url: `postgres://postgres@${links.ports.map((port) => `127.0.0.1:${port}`)}/postgres` };
    },
    /** @type {import('./faults.js').Fault[]} */
    faults: [
      ...processFaults(DATABASE, {
        signal: (signal) => (signal === 'SIGSTOP' ? primary.freeze() : primary.thaw()),
        kill: () => primary.kill(),
        stop: () => primary.askToStop(),
        revive: () => primary.revive().then(() => waitForStandby(primary)),
      }),
      {
        target: DATABASE,
        verb: 'kill and fail over',
        comesFirst: true,
        begin: () => primary.kill(),
        lift: () => failOver(() => {}),
      },
      {
        target: DATABASE,
        verb: 'freeze and fail over',
        begin: () => primary.freeze(),
        lift: () => failOver(primary.kill),
      },
    ],
  };
}

/** @typedef {Awaited<ReturnType<typeof startDatabase>>} Database */
