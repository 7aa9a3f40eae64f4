// One federated repository: its members, what is parked or failing, and the cures.
import { h } from '../../page/dom.js';
import { actionButton } from '../action.js';
import { addressOf } from '../address.js';
import { count, counted, duration } from '../format.js';
import { badge, card, note, table, when } from '../parts.js';

/**
 * @typedef {object} Member
 * @property {string} url
 * @property {string} mode
 * @property {boolean} enabled
 * @property {string} status
 * @property {number} lagMs
 * @property {number} queued
 * @property {number} parked
 * @property {string} [error]
 * @property {{ compared: number, total: number, differing: number }} [fullSync]
 */

/**
 * @typedef {object} Repository
 * @property {string} key
 * @property {string} priority
 * @property {string} mode
 * @property {number} files
 * @property {{ waiting: number, failing: number }} binaryTasks
 * @property {Member[]} members
 * @property {any[]} [parked]
 * @property {any[]} [failures]
 * @property {any[]} [conflicts]
 */

/** @typedef {{ api: import('../api.js').Api, reread(): void, unfold(isOpen: boolean): void }} Controls */
/** @typedef {Array<import('../parts.js').Column<any>>} Columns */

export const FEDERATION_API = 'artifactory/api/federation';
const MOST_ROWS = 100;

/** @type {Record<string, [import('../parts.js').Tone, string]>} */
const STATUSES = {
  HEALTHY: ['good', 'Healthy'],
  DELAYED: ['warning', 'Delayed'],
  NOT_AVAILABLE: ['bad', 'Unreachable'],
  ERROR: ['bad', 'Has parked events'],
  PENDING_FS: ['warning', 'Needs a Full Sync'],
  FULL_SYNC_RUNNING: ['retry', 'Full Sync running'],
  DISABLED: ['stopped', 'Disabled'],
};

/** @param {string} text */
const wrapped = (text) => h('span.wrapped', null, text);

/** @type {Columns} */
const PARKED = [
  ['Path', ({ path }) => wrapped(path || '(the repository’s settings)'), '.name'],
  ['Member', ({ member }) => wrapped(member), '.long'],
  ['Reason', ({ reason }) => wrapped(reason), '.long'],
  ['Attempts', ({ attempts }) => count(attempts), '.number'],
  ['Parked', ({ parkedAt }) => when(parkedAt), '.number'],
];
/** @type {Columns} */
const FAILURES = [
  ['Path', ({ path }) => wrapped(path), '.name'],
  ['Reason', ({ reason }) => wrapped(reason), '.long'],
  ['Attempts', ({ attempts }) => count(attempts), '.number'],
];
/** @type {(member: string, sha256: string | undefined) => import('../../page/dom.js').Child} */
const version = (member, sha256) => [
  h('code', { title: sha256 }, sha256?.slice(0, 12) ?? 'a delete'),
  ' from ',
  wrapped(member),
];
/** @type {Columns} */
const CONFLICTS = [
  ['Path', ({ path }) => wrapped(path), '.name'],
  ['Kept', ({ winner }) => version(winner.member, winner.sha256), '.long'],
  ['Overruled', ({ loser }) => version(loser.member, loser.checksums?.sha256), '.long'],
  ['Recorded', ({ recordedAt }) => when(recordedAt), '.number'],
];

/**
 * @param {string} name
 * @param {Columns} columns
 * @param {unknown[]} items
 */
const listing = (name, columns, items) => [
  table(name, columns, items.slice(0, MOST_ROWS)),
  items.length > MOST_ROWS && note(`These are the first ${MOST_ROWS}.`),
];

/** @param {Member} member */
function memberName({ url, error, fullSync }) {
  const progress =
    fullSync &&
    `Full Sync: ${count(fullSync.compared)} of ${count(fullSync.total)} compared, ${count(fullSync.differing)} differing`;
  return [wrapped(url), [error, progress].map((text) => text && h('div.wrapped.muted', null, text))];
}

/**
 * @param {Repository} repository
 * @param {Controls} controls
 */
export function repositoryCard(repository, { api, reread, unfold }) {
  const { key, members, binaryTasks, parked = [], failures = [], conflicts } = repository;
  /** @param {Member} member */
  const fullSync = ({ url, enabled }) =>
    enabled &&
    actionButton({
      label: 'Full Sync',
      question: {
        title: 'Start a Full Sync?',
        text: `Every path of ${key} is compared with ${url}. Newer files and deletes are carried across.`,
        yes: 'Start it',
        no: 'Not now',
      },
      perform: () =>
        api.send('POST', `${FEDERATION_API}/fullSync/${encodeURIComponent(key)}`, { mirror: url }),
      done: 'The Full Sync has started.',
      reread,
    });
  /** @type {(title: string, method: string, route: string) => import('../../page/dom.js').Child} */
  const retryHeader = (title, method, route) => {
    const perform = () => api.send(method, `${FEDERATION_API}/${route}`, { repoKey: key });
    const retry = actionButton({ label: 'Retry', perform, done: `${title} are being tried again.`, reread });
    return h('header', { key: title }, h('h3', null, title), retry);
  };
  /** @type {Array<import('../parts.js').Column<Member>>} */
  const columns = [
    ['Member', memberName, '.name'],
    ['Link', ({ status }) => badge(...(STATUSES[status] ?? ['warning', status]))],
    ['Mode', ({ mode }) => mode],
    ['Lag', ({ lagMs }) => duration(lagMs), '.number'],
    ['Queued', ({ queued }) => count(queued), '.number'],
    ['Parked', (member) => count(member.parked), '.number'],
    ['Action', fullSync, '.number.unlabelled'],
  ];
  const summary = [
    repository.mode,
    `${repository.priority} priority`,
    `${counted(binaryTasks.waiting, 'binary task')} waiting`,
  ];
  return card(
    key,
    [
      h('span.muted', null, summary.join(' · ')),
      h('a.button', { href: addressOf('files', { repo: key }) }, counted(repository.files, 'file')),
    ],
    members.length > 0
      ? table('Members', columns, members, ({ url }) => url)
      : note('It has no other member.'),
    parked.length > 0 && [
      retryHeader('Parked events', 'POST', 'recovery'),
      listing('Parked events', PARKED, parked),
    ],
    failures.length > 0 && [
      retryHeader('Failing binary tasks', 'PUT', 'binaries/failures/replay'),
      listing('Failing binary tasks', FAILURES, failures),
    ],
    h(
      'details',
      { ontoggle: (/** @type {{ target: HTMLDetailsElement }} */ { target }) => unfold(target.open) },
      h('summary', null, 'Conflicts'),
      conflicts?.length
        ? listing('Conflicts', CONFLICTS, conflicts)
        : note(conflicts ? 'No two members have changed one path at once.' : 'Loading…'),
    ),
  );
}
