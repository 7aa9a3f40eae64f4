// Workers of each kind and each library, every one a process of its own, with their faults.
import { createInterface } from 'node:readline';
import { startProxy } from '../support/proxy.js';
import { startWorkerIn } from '../workers/languages.js';
import { THROUGH_FAULTS } from './caller.js';
import { linkFaults, notHoldingRuns, processFaults } from './faults.js';
import { panicsIn } from './sites.js';

/** @typedef {import('./history.js').Life} Life */
/** @typedef {Pick<Life, 'name' | 'site' | 'records' | 'language'> & { streams?: boolean }} Role */

/** An outage of a second or two overflows it. */
const SMALL_QUEUE = 64;

/** A worker through all its lives. */
export class WorkerProcess {
  /** @type {import('../support/child.js').Child} */
  child = /** @type {any} */ (undefined);
  /** @type {Life} */
  life = /** @type {any} */ (undefined);
  takesRuns = false;
  #lives = 0;
  #runs = 0;

  /**
   * @param {import('../support/scope.js').Owner} owner
   * @param {import('./history.js').History} history
   * @param {Role} role
   * @param {Record<string, unknown>} settings
   */
  constructor(owner, history, role, settings) {
    this.owner = owner;
    this.history = history;
    this.role = role;
    this.settings = { leaseMs: 2000, drainMs: 3000, ...settings };
  }

  async start() {
    const { child } = await startWorkerIn(this.owner, this.role.language, this.settings);
    /** @type {Life} */
    const life = { ...this.role, name: `${this.role.name}.${++this.#lives}`, endings: [] };
    createInterface({ input: child.process.stdout }).on('line', (line) => {
      child.stdout = '';
      const { shutdown, ended, outcome } = JSON.parse(line);
      if (shutdown) life.report = shutdown;
      else life.endings.push({ ended, outcome });
    });
    [this.child, this.life, this.takesRuns] = [child, life, true];
  }

  /**
   * Starts a run, or `count` runs, and does not wait.
   * @param {object} script
   * @returns {string} its id
   */
  begin(script) {
    const id = `${this.life.name}:${this.#runs++}`;
    this.child.process.stdin.write(`${JSON.stringify({ id, ...script })}\n`);
    return id;
  }

  /**
   * The same, and waits for the last to end.
   * @param {{ train: string, count: number }} script
   * @returns {Promise<string>} the last one's id
   */
  async run(script) {
    const [from, last] = [this.life.endings.length, `${this.begin(script)}-${script.count - 1}`];
    await this.child.until(`run ${last} to end`, () =>
      this.life.endings.slice(from).some(({ ended }) => ended === last),
    );
    return last;
  }

  stop() {
    this.takesRuns = false;
    this.child.process.stdin.end();
  }

  /** Waits for the process to end, and writes its life into the history. */
  async bury() {
    const { code, stderr } = await this.child.ended(THROUGH_FAULTS);
    const { name } = this.life;
    this.history.lives.push(this.life);
    this.history.crashes.push(
      ...(code ? [`${name} exited with ${code}: ${stderr.slice(-2000)}`] : panicsIn(name, stderr)),
    );
  }

  faults() {
    const { name, streams } = this.role;
    const faults = processFaults(name, {
      signal: (signal) => this.child.signalGroup(signal),
      kill: () => {
        this.takesRuns = false;
        return this.child.kill();
      },
      stop: () => this.stop(),
      revive: () => this.bury().then(() => this.start()),
    });
    // A stream waits for its hub, and the link would be mended only after the restart.
    const spares = streams ? [`${name} to its hub`] : [];
    return faults.map((fault) => (fault.verb === 'restart' ? { ...fault, spares } : fault));
  }
}

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {import('./services.js').Services} services
 * @param {import('./sites.js').Station[]} stations
 * @param {import('./history.js').History} history
 */
export async function startWorkers(owner, services, [north1, north2, south], history) {
  /** @type {import('./faults.js').Fault[]} */
  const links = [];
  /**
   * @param {string} name
   * @param {Life['language']} language
   * @param {import('./sites.js').Station} station
   * @param {{ queue?: number }} [settings] one with a small queue writes no streams
   */
  const caller = async (name, language, { site, hub }, settings = {}) => {
    const link = await startProxy(owner, hub.port);
    links.push(...linkFaults(`${name} to its hub`, link));
    /** @type {Role} */
    const role = { name, site, language, records: 'hub', streams: !settings.queue };
    return new WorkerProcess(owner, history, role, { hub: link.url, ...settings });
  };
  /** @type {(name: string, records: Life['records'], settings?: object) => Promise<WorkerProcess>} */
  const onBus = async (name, records, settings) => {
    const redis = await services.redisFor(name);
    return new WorkerProcess(
      owner,
      history,
      { name, site: 'north', language: 'Rust', records },
      { redis, ...settings },
    );
  };
  const workers = [
    await onBus('recorder', 'itself', { database: await services.databaseFor('recorder') }),
    await onBus('broadcaster', 'bus'),
    await caller('north-caller', 'Rust', north2),
    await caller('south-caller', 'Rust', south, { queue: SMALL_QUEUE }),
    await caller('python-caller', 'Python', north1),
    await caller('typescript-caller', 'TypeScript', north2),
  ];
  await Promise.all(workers.map((worker) => worker.start()));
  return { workers, faults: [...workers.flatMap((worker) => worker.faults()), ...notHoldingRuns(links)] };
}
