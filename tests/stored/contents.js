// Everything that a hub shows of what it has stored, through its routes.
import { createHash } from 'node:crypto';
import { ALERT_TYPES, openAlerts } from '../alerts/alerts.js';
import { Stream } from '../streams/streams.js';

/** @typedef {import('../support/hub.js').Hub} Hub */

/** @param {string} text */
const sha256Of = (text) => createHash('sha256').update(text).digest('hex');

/**
 * @param {Hub} hub
 * @param {string} run
 */
async function readStreams(hub, run) {
  /** @type {{ streams: { name: string }[] }} */
  const { streams } = await hub.read(`/v1/runs/${encodeURIComponent(run)}/streams`);
  return Promise.all(
    streams.map(async (listed) => {
      const { text, headers } = await new Stream(hub, run, listed.name).read();
      return { ...listed, sha256: sha256Of(text), end: headers.get('stream-next-offset') };
    }),
  );
}

/** @param {Hub} hub */
async function readAlerts(hub) {
  const { schedules } = await hub.read('/v1/schedules');
  const { failures } = await hub.read('/v1/failures', { since: '2000-01-01T00:00:00Z', until: '2100-01-01T00:00:00Z' });
  // These depend on the time of asking.
  for (const schedule of schedules) delete schedule.nextRunAt;
  for (const group of failures) delete group.trend;
  return { open: await openAlerts(hub), events: await hub.recorded({ type: ALERT_TYPES }), schedules, failures };
}

/** @param {Hub} hub */
async function readRuns(hub) {
  /** @type {Record<string, unknown>} */
  const runs = {};
  for (const { externalId } of (await hub.read('/v1/runs', { limit: 500 })).runs) {
    const path = `/v1/runs/${encodeURIComponent(externalId)}`;
    const [run, { junctions }, { logs }] = await Promise.all(
      ['', '/junctions', '/logs'].map((part) => hub.read(path + part)),
    );
    runs[externalId] = { run, junctions, logs, streams: await readStreams(hub, externalId) };
  }
  return runs;
}

/**
 * @param {Hub} hub
 * @param {string} key
 */
async function readRepository(hub, key) {
  const api = '/artifactory/api';
  /** @type {Record<string, unknown>} */
  const files = {};
  for (const { uri, size, lastModified } of (await hub.read(`${api}/storage/${key}?list&deep=1`)).files) {
    const { properties } = (await hub.get(`${api}/storage/${key}${uri}?properties`)).body;
    const { text } = await hub.get(`/artifactory/${key}${uri}`);
    files[uri] = { size, lastModified, properties, sha256: sha256Of(text) };
  }
  const settings = await hub.read(`${api}/repositories/${key}`);
  if (settings.rclass !== 'federated') return { settings, files };
  const { conflicts } = await hub.read(`${api}/federation/conflicts/${key}`);
  return { settings, files, conflicts };
}

/** @param {Hub} hub */
export async function readContents(hub) {
  /** @type {Record<string, unknown>} */
  const repositories = {};
  for (const { key } of await hub.read('/artifactory/api/repositories'))
    repositories[key] = await readRepository(hub, key);
  const { manifests } = await hub.read('/v1/manifests');
  return { events: await hub.recorded(), runs: await readRuns(hub), manifests, repositories, alerts: await readAlerts(hub) };
}

/**
 * A later version may add fields to what it shows.
 * @param {any} then
 * @param {any} now
 * @returns {any}
 */
export function withFieldsOf(then, now) {
  if (typeof then !== 'object' || typeof now !== 'object' || !then || !now) return now;
  if (Array.isArray(now)) return now.map((item, index) => withFieldsOf(then[index], item));
  return Object.fromEntries(Object.keys(then).map((name) => [name, withFieldsOf(then[name], now[name])]));
}
