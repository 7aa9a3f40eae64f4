// Workers of each kind that has a process of its own, with their faults.
import { startProxy } from '../support/proxy.js';
import { startWorker } from '../support/worker.js';
import { linkFaults, notHoldingRuns, processFaults } from './faults.js';
import { panicsIn } from './sites.js';

/** @typedef {import('./history.js').Life} Life */

/** An outage of a second or two overflows it. */
const SMALL_QUEUE = 64;

/** A worker through all its lives. */
export class WorkerProcess {
  /** @type {import('../support/worker.js').Worker} */
  current = /** @type {any} */ (undefined);
  takesRuns = false;
  #lives = 0;
  #runs = 0;

  /**
   * @param {import('../support/scope.js').Owner} owner
   * @param {import('./history.js').History} history
   * @param {Pick<Life, 'name' | 'site' | 'records'>} role
   * @param {Record<string, unknown>} settings
   */
  constructor(owner, history, role, settings) {
    this.owner = owner;
    this.history = history;
    this.role = role;
    this.settings = { leaseMs: 2000, drainMs: 3000, ...settings };
  }

  async start() {
    this.current = await startWorker(this.owner, this.settings);
    this.#lives += 1;
    this.takesRuns = true;
  }

  nextId() {
    return `${this.role.name}.${this.#lives}:${this.#runs++}`;
  }

  stop() {
    this.takesRuns = false;
    this.current.child.process.stdin.end();
  }

  /** Waits for the process to end, and writes its life into the history. */
  async bury() {
    const { stdout, stderr } = await this.current.child.ended();
    const name = `${this.role.name}.${this.#lives}`;
    const report = /^\{"shutdown".*\}$/m.exec(stdout.slice(-500))?.[0];
    const endings = this.current.endings();
    this.history.lives.push({ ...this.role, name, endings, report: report && JSON.parse(report).shutdown });
    this.history.crashes.push(...panicsIn(name, stderr));
  }

  faults() {
    return processFaults(this.role.name, {
      signal: (signal) => this.current.child.signal(signal),
      kill: () => {
        this.takesRuns = false;
        return this.current.kill();
      },
      stop: () => this.stop(),
      revive: () => this.bury().then(() => this.start()),
    });
  }
}

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {import('./services.js').Services} services
 * @param {import('./sites.js').Station[]} stations
 * @param {import('./history.js').History} history
 */
export async function startWorkers(owner, services, stations, history) {
  const toNorth = await startProxy(owner, stations[1].hub.port);
  const toSouth = await startProxy(owner, stations[2].hub.port);
  const recording = { redis: await services.redisFor('recorder'), database: await services.databaseFor('recorder') };
  /** @type {Array<[WorkerProcess['role'], Record<string, unknown>]>} */
  const kinds = [
    [{ name: 'recorder', site: 'north', records: 'itself' }, recording],
    [{ name: 'broadcaster', site: 'north', records: 'bus' }, { redis: await services.redisFor('broadcaster') }],
    [{ name: 'north-caller', site: 'north', records: 'hub' }, { hub: toNorth.url }],
    [
      { name: 'south-caller', site: 'south', records: 'hub' },
      { hub: toSouth.url, queue: SMALL_QUEUE },
    ],
  ];
  const workers = kinds.map(([role, settings]) => new WorkerProcess(owner, history, role, settings));
  await Promise.all(workers.map((worker) => worker.start()));
  const links = [...linkFaults('north-caller to its hub', toNorth), ...linkFaults('south-caller to its hub', toSouth)];
  return { workers, faults: [...workers.flatMap((worker) => worker.faults()), ...notHoldingRuns(links)] };
}
