// Federated repositories: how each link to a member is doing, and what is stuck.
import { h } from '../../page/dom.js';
import { curl } from '../curl.js';
import { count } from '../format.js';
import { command, empty, heading, loading, tiles } from '../parts.js';
import { FEDERATION_API, repositoryCard } from './repository.js';

/** @typedef {import('./repository.js').Repository} Repository */

const EVERY_MS = 2000;

/**
 * @param {boolean} isEnabled
 * @param {import('../connection.js').Connection} connection
 */
function invitation(isEnabled, connection) {
  const settings = { rclass: 'federated', members: [{ url: 'https://OTHER-HUB/artifactory/reports' }] };
  return isEnabled
    ? empty(
        'No federated repositories',
        h('p', null, 'Create one that names the other members:'),
        curl(connection, '-X PUT', 'artifactory/api/repositories/reports', settings),
      )
    : empty(
        'Federation is off',
        h('p', null, 'To keep files the same at several sites, give each hub the same secret:'),
        command('TRACKSIDE_FEDERATION__SECRET="$SECRET" trackside serve'),
      );
}

/** @param {import('../visit.js').Visit} visit */
export function showFederation(visit) {
  const { api } = visit;
  /** @type {{ enabled: boolean, publicUrl: string, repositories: Repository[] } | undefined} */
  let federation;
  /** Repositories whose conflicts are unfolded, and so are read. @type {Set<string>} */
  const unfolded = new Set();

  /** @param {Repository} repository */
  const withTroubles = async (repository) => {
    const { key, members, binaryTasks } = repository;
    const escaped = encodeURIComponent(key);
    const lists = await Promise.all([
      members.some(({ parked }) => parked > 0) && api.get(`${FEDERATION_API}/parked/${escaped}`),
      binaryTasks.failing > 0 && api.get(`${FEDERATION_API}/binaries/failures/list`, { repoKey: key }),
      unfolded.has(key) && api.get(`${FEDERATION_API}/conflicts/${escaped}`),
    ]);
    return Object.assign(repository, ...lists);
  };
  const load = async () => {
    const read = await api.get('v1/federation');
    federation = { ...read, repositories: await Promise.all(read.repositories.map(withTroubles)) };
  };
  const reread = visit.poll(load, () => EVERY_MS);

  const body = () => {
    if (!federation) return loading();
    const { enabled, repositories } = federation;
    if (repositories.length === 0) return invitation(enabled, visit.connection);
    const links = repositories.flatMap(({ members }) => members);
    /** @param {number[]} values */
    const total = (values) => count(values.reduce((sum, value) => sum + value, 0));
    const tasks = repositories.map(({ binaryTasks }) => binaryTasks);
    return [
      tiles([
        ['Healthy links', `${links.filter(({ status }) => status === 'HEALTHY').length} of ${links.length}`],
        ['Queued events', total(links.map(({ queued }) => queued))],
        ['Parked events', total(links.map(({ parked }) => parked))],
        [
          'Binary tasks',
          total(tasks.map(({ waiting }) => waiting)),
          `${total(tasks.map(({ failing }) => failing))} failing`,
        ],
      ]),
      repositories.map((repository) => {
        /** @param {boolean} isOpen */
        const unfold = (isOpen) => {
          unfolded[isOpen ? 'add' : 'delete'](repository.key);
          reread();
        };
        return repositoryCard(repository, { api, reread, unfold });
      }),
    ];
  };
  visit.show('Federation', () => [
    heading(
      'Federation',
      federation?.enabled && h('span.muted', null, 'This member is ', h('code', null, federation.publicUrl)),
    ),
    body(),
  ]);
}
