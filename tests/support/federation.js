// Sites that federate: each is a hub behind its own gateway.
import assert from 'node:assert/strict';
import { assertFields } from './assertions.js';
import { uniqueName } from './events.js';
import { startGateway } from './gateway.js';
import { startHub } from './hub.js';
import { freePort } from './ports.js';
import { Repository, digest, succeeds } from './repository.js';
import { until } from './until.js';

/** @typedef {import('./hub.js').Hub & { gateway: import('./gateway.js').Gateway }} Site */
/** @typedef {import('./hub.js').Settings} Settings */

export const FEDERATION_SECRET = 'a secret that the members share';
export const FEDERATION = '/artifactory/api/federation';

/**
 * @param {import('./scope.js').Owner} owner
 * @param {Settings} [settings]
 * @param {import('./hub.js').HubOptions} [options]
 * @returns {Promise<Site>}
 */
export async function startSite(owner, settings, options) {
  const port = await freePort();
  const gateway = await startGateway(owner, port);
  const brisk = {
    'federation.secret': FEDERATION_SECRET,
    'federation.public_url': gateway.url,
    'federation.grace_period': '20ms',
    'federation.retry_pause': '20ms',
  };
  return Object.assign(await startHub(owner, { ...brisk, ...settings }, { ...options, port }), { gateway });
}

/** A federated repository at one site. */
export class Member extends Repository {
  /**
   * @param {Site} site
   * @param {string} key
   */
  constructor(site, key) {
    super(site, key);
    this.gateway = site.gateway;
  }

  /** @returns {Promise<any>} its entry in /v1/federation */
  async status() {
    /** @type {{ repositories: Array<{ key: string }> }} */
    const { repositories } = await this.hub.read('/v1/federation');
    return repositories.find(({ key }) => key === this.key);
  }

  /**
   * Waits until its link to another member has these fields.
   * @param {{ url: string }} other
   * @param {Record<string, unknown>} fields
   */
  link(other, fields) {
    return this.hub.child.until(
      `the link from ${this.url} to ${other.url} to have ${JSON.stringify(fields)}`,
      async () => {
        const link = (await this.status()).members.find((/** @type {any} */ { url }) => url === other.url);
        assertFields(link, fields);
        return link;
      },
    );
  }

  /**
   * Waits until the other member has acknowledged all that this one has for it.
   * @param {{ url: string }} other
   */
  sentAllTo(other) {
    return this.link(other, { status: 'HEALTHY', queued: 0, parked: 0 });
  }

  /** Waits until it has the bytes of every file that it lists. */
  fetchedAll() {
    const hasNone = async () => (assert.deepEqual((await this.status()).binaryTasks, { waiting: 0, failing: 0 }), true);
    // Hundreds of files, each synced by itself, take a loaded machine longer than most waits.
    return this.hub.child.until(`${this.url} to end its binary tasks`, hasNone, { timeoutMs: 120_000 });
  }

  /**
   * The requests for these bytes that it has had from other members.
   * @param {import('./repository.js').Content} content
   */
  transfersOf(content) {
    return this.gateway.exchanges.filter(isTransferOf(content));
  }

  /** @returns {Promise<any[]>} */
  async parked() {
    return (await this.hub.read(`${FEDERATION}/parked/${this.key}`)).parked;
  }

  /** @returns {Promise<any[]>} */
  async conflicts() {
    return (await this.hub.read(`${FEDERATION}/conflicts/${this.key}`)).conflicts;
  }

  /** @returns {Promise<any[]>} */
  async failedBinaries() {
    return (await this.hub.read(`${FEDERATION}/binaries/failures/list`, { repoKey: this.key })).failures;
  }

  /** @param {string} [query] */
  fullSync(query = '') {
    return succeeds(this.hub.post(`${FEDERATION}/fullSync/${this.key}${query}`));
  }
}

/**
 * @param {import('./repository.js').Content} content
 * @returns {(exchange: import('./gateway.js').Exchange) => boolean}
 */
export function isTransferOf(content) {
  const sha256 = digest(content);
  return ({ url }) => url.includes(sha256);
}

/**
 * Waits until every link between these members is healthy and has nothing to send.
 * @param {Member[]} members
 */
export async function settled(members) {
  // What one member applies, it may then relay, so one quiet round proves nothing.
  for (let round = 0; round < 2; round++) {
    for (const from of members) {
      for (const to of members) if (from !== to) await from.sentAllTo(to);
    }
  }
}

/**
 * Creates a repository at the first site, with all of them as members, and waits for the rest.
 * @param {Site[]} sites
 * @param {{ modes?: string[], priority?: string }} [settings] a mode for each site
 */
export async function federate(sites, { modes = [], ...settings } = {}) {
  const key = uniqueName('shared');
  const members = sites.map((site) => new Member(site, key));
  const entries = members.map(({ url }, index) => ({ url, enabled: true, mode: modes[index] }));
  await members[0].create({ rclass: 'federated', members: entries, ...settings });
  for (const member of members) await until(`${member.url} to be created`, () => member.settings());
  await settled(members);
  return members;
}

/**
 * New sites with one repository between them.
 * @param {import('./scope.js').Owner} owner
 * @param {number} count
 * @param {Settings} [settings] for every site
 */
export async function startFederation(owner, count, settings) {
  return federate(await Promise.all(Array.from({ length: count }, () => startSite(owner, settings))));
}

/**
 * While `work` runs, nobody can reach these members.
 * @param {Member[]} members
 * @param {() => Promise<unknown>} work
 */
export async function apart(members, work) {
  for (const { gateway } of members) gateway.cut();
  await work();
  for (const { gateway } of members) await gateway.restore();
}

/**
 * @param {Member} member
 * @returns {(exchange: import('./gateway.js').Exchange) => boolean}
 */
export function isFrom({ url }) {
  return ({ headers }) => headers['x-trackside-member'] === url;
}
