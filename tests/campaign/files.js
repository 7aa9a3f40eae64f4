// The federated side of a campaign: changes at every hub, and what each holds in the end.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { until } from '../support/until.js';
import { repeat } from './repeat.js';

/** The south's mode in each repository. */
const REPOSITORIES = { both: 'bidirectional', southbound: 'receiver' };
const CONTESTED_PATHS = 8;
/** Past this many, a write gives way to a delete, so that a soak's disk can stay level. */
const MOST_KEPT = 200;
const TURN_MS = 800;

/** @param {string} text */
const sha256 = (text) => createHash('sha256').update(text).digest('hex');

/** @param {import('./sites.js').Sites} sites */
export async function federate({ stations, doors }) {
  for (const [key, mode] of Object.entries(REPOSITORIES)) {
    const members = [{ url: `${doors.south.url}/artifactory/${key}`, enabled: true, mode }];
    const body = { key, rclass: 'federated', packageType: 'generic', members };
    const path = `/artifactory/api/repositories/${key}`;
    const { status, text } = await stations[0].hub.request('PUT', path, { body });
    assert.ok(status < 300, text);
    await until(`the south to have ${key}`, () => stations[2].hub.read(path));
  }
}

/**
 * Contested paths are changed everywhere, and need only end up the same. Any other path is
 * written once and perhaps deleted, so its fate is known whenever the hub answered.
 * @param {import('../support/scope.js').Owner} owner
 * @param {import('./sites.js').Station[]} stations
 * @param {import('./random.js').Random} random
 * @returns {{ stop(): Promise<import('./history.js').History['fates']> }}
 */
export function startFileChanges(owner, stations, random) {
  /** @type {Map<string, string | undefined>} */
  const fates = new Map();
  /** @type {string[]} */
  const kept = [];
  let written = 0;

  /** @param {import('./sites.js').Station} station */
  const changer = ({ name, site, hub }) => {
    /** @type {(method: string, path: string, body?: string) => Promise<number | undefined>} */
    const send = (method, path, body) =>
      hub.request(method, `/artifactory/${path}`, { body }).then(
        ({ status }) => status,
        () => undefined,
      );
    const content = () => `${name} ${written++}\n`.repeat(1 + random.below(2000));
    const contested = () => `both/contested/${random.below(CONTESTED_PATHS)}`;

    const writeOnce = async () => {
      const [repository, body] = [random.pick(Object.keys(REPOSITORIES)), content()];
      const path = `${repository}/once/${written}`;
      const status = await send('PUT', `${path};by=${name}`, body);
      if (repository === 'southbound' && site === 'south') {
        fates.set(path, undefined);
      } else if (status === 201) {
        fates.set(path, sha256(body));
        kept.push(path);
      }
    };
    const deleteOne = async () => {
      if (kept.length < 4) return;
      const [path] = kept.splice(-1 - random.below(kept.length), 1);
      const status = await send('DELETE', path);
      if (status === 204) fates.set(path, undefined);
      else if (status === undefined || status >= 500) fates.delete(path);
      else kept.push(path);
    };
    const changes = [
      () => (kept.length < MOST_KEPT ? writeOnce() : deleteOne()),
      deleteOne,
      () => send('PUT', contested(), content()),
      () => send('DELETE', contested()),
      () => send('PUT', `api/storage/${contested()}?properties=turn=${written++}`),
    ];
    return () => random.pick(changes)();
  };

  const stops = stations.map((station) => repeat(owner, TURN_MS, changer(station)));
  return {
    async stop() {
      await Promise.all(stops.map((stop) => stop()));
      return [...fates].map(([path, checksum]) => ({ path, sha256: checksum }));
    },
  };
}

/**
 * Every file, with the checksum of the bytes that a download gives.
 * @param {import('./sites.js').Station} station
 */
export async function readHoldings({ name, hub }) {
  /** @type {import('./history.js').History['holdings'][0]['files']} */
  const files = {};
  for (const repository of Object.keys(REPOSITORIES)) {
    for (const { uri } of (await hub.read(`/artifactory/api/storage/${repository}?list&deep=1`)).files) {
      const path = repository + uri;
      const { status, text } = await hub.get(`/artifactory/${path}`);
      const { properties = {} } = (await hub.get(`/artifactory/api/storage/${path}?properties`)).body;
      files[path] = {
        sha256: status === 200 ? sha256(text) : `status ${status}`,
        properties: JSON.stringify(properties),
      };
    }
  }
  return { hub: name, files };
}

/** @param {import('./sites.js').Station} station */
export async function hasNothingToFederate({ hub }) {
  /** @type {{ repositories: Array<{ binaryTasks: any, members: any[] }> }} */
  const { repositories } = await hub.read('/v1/federation');
  return repositories.every(
    ({ binaryTasks, members }) =>
      binaryTasks.waiting + binaryTasks.failing === 0 && members.every(({ queued, parked }) => queued + parked === 0),
  );
}
