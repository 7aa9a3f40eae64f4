// The north site has two hubs on Redis and PostgreSQL; the south site has one on SQLite.
import { tempDir } from '../support/folders.js';
import { Hub } from '../support/hub.js';
import { freePort } from '../support/ports.js';
import { startProxy } from '../support/proxy.js';
import { defer } from '../support/scope.js';
import { until } from '../support/until.js';
import { DATABASE } from './database.js';
import { SURVIVING_A_FULL_DISK, diskFault, linkFaults, processFaults } from './faults.js';
import { startWebhooks } from './webhooks.js';

/** @typedef {{ name: string, site: string, hub: Hub }} Station */

export const SITES = ['north', 'south'];
export const NORTH_HUBS = ['north-1', 'north-2'];
/** The targets of all faults that keep a hub of the north from its record. */
export const NORTH_RECORD = [DATABASE, ...NORTH_HUBS.flatMap((name) => [name, `${name} to ${DATABASE}`])];

/** Small, so that a campaign reaches them. */
export const LIMITS = {
  'limits.subscriber_backlog': 512 << 10,
  'limits.total_backlog': 4 << 20,
  'limits.queue_events': 20_000,
  'limits.queue_bytes': 32 << 20,
};

/** Short, so that a campaign need not wait long for what heals by itself. */
const PACE = {
  'bus.silence': '3s',
  'runs.lease': '2s',
  'runs.stale_after': '5s',
  'alerts.catch_up': '500ms',
  'alerts.settle': '1ms',
  'limits.long_poll': '1s',
  'federation.grace_period': '200ms',
  'federation.retry_pause': '200ms',
  'federation.heal_interval': '3s',
  'artifacts.collect_after': '20s',
};

/**
 * @param {Station} station
 * @param {import('./history.js').History} history
 */
function keepOutput({ name, hub }, { output, crashes }) {
  output.push({ hub: name, text: hub.child.stderr });
  crashes.push(...panicsIn(name, hub.child.stderr));
}

/**
 * @param {Station} station
 * @param {import('./history.js').History} history
 */
function hubFaults(station, history) {
  const { name, hub } = station;
  const controls = {
    signal: (/** @type {NodeJS.Signals} */ signal) => hub.child.signal(signal),
    kill: () => hub.kill(),
    stop: () => hub.child.signal('SIGTERM'),
    async revive() {
      await hub.child.ended();
      keepOutput(station, history);
      // A hub does not start while its database is away.
      await until(`${name} to start`, () =>
        hub.start().then(
          () => true,
          () => false,
        ),
      );
    },
  };
  return [...processFaults(name, controls), diskFault(name, () => hub.child.process.pid)];
}

/**
 * @param {string} name
 * @param {string} stderr
 */
export const panicsIn = (name, stderr) => (stderr.match(/panicked at.*\n.*/g) ?? []).map((text) => `${name} ${text}`);

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {import('./services.js').Services} services
 * @param {import('./history.js').History} history
 * @param {import('../support/hub.js').Settings} [changes]
 */
export async function startSites(owner, services, history, changes) {
  const { deliveries } = history;
  const ports = [await freePort(), await freePort(), await freePort()];
  const doors = { north: await startProxy(owner, ports[0]), south: await startProxy(owner, ports[2]) };
  const webhooks = {
    north: await startWebhooks(owner, 'north', deliveries),
    south: await startWebhooks(owner, 'south', deliveries),
  };
  const northFiles = tempDir(owner);
  /** @type {Station[]} */
  const stations = [];
  for (const [index, name] of [...NORTH_HUBS, 'south'].entries()) {
    const site = name === 'south' ? 'south' : 'north';
    const shared = site === 'north' && {
      'bus.redis': await services.redisFor(name),
      'record.database': await services.databaseFor(name),
      data_dir: northFiles,
    };
    const member = { 'federation.secret': 'what the two sites share', 'federation.public_url': doors[site].url };
    const settings = { ...LIMITS, ...PACE, ...member, ...shared, ...changes };
    const { config } = webhooks[site];
    const hub = new Hub(owner, ports[index], settings, { config, launcher: SURVIVING_A_FULL_DISK, ready: false });
    stations.push({ name, site, hub });
  }
  await Promise.all(stations.map(({ hub }) => hub.start().then(() => hub.ready())));
  defer(owner, () => stations.forEach((station) => keepOutput(station, history)));
  return {
    stations,
    /** By these the sites reach each other. */
    doors,
    /** Sends the south's next connections to the other hub of the north, as a load balancer might. */
    turnDoor: () => (doors.north.targetPort = doors.north.targetPort === ports[0] ? ports[1] : ports[0]),
    faults: [
      ...stations.flatMap((station) => hubFaults(station, history)),
      ...linkFaults('south to north', doors.north),
      ...linkFaults('north to south', doors.south),
      ...webhooks.north.faults,
      ...webhooks.south.faults,
    ],
  };
}

/** @typedef {Awaited<ReturnType<typeof startSites>>} Sites */
