// A browser of repositories, their folders and their files.
import { h } from '../../page/dom.js';
import { icon } from '../../page/icons.js';
import { addressOf } from '../address.js';
import { Refusal, encodePath } from '../api.js';
import { curl } from '../curl.js';
import { downloadLink } from '../export.js';
import { bytes, count } from '../format.js';
import { empty, fileLink, heading, loading, table, trail, when } from '../parts.js';
import { fileCards } from './file.js';

/** @typedef {import('../visit.js').Visit} Visit */
/** @typedef {{ uri: string, folder: boolean, size: number, lastModified?: string }} Entry */

const REREAD_MS = 30_000;
const ROWS_AT_ONCE = 200;

/** @param {Visit} visit */
export function showFiles(visit) {
  const repo = visit.params.get('repo');
  const path = (visit.params.get('path') ?? '').split('/').filter(Boolean).join('/');
  if (repo) showPath(visit, repo, path);
  else showRepositories(visit);
}

/** @param {Visit} visit */
function showRepositories(visit) {
  /** @type {Array<{ key: string, type: string, description?: string }> | undefined} */
  let repositories;
  const reread = visit.poll(
    async () => (repositories = await visit.api.get('artifactory/api/repositories')),
    () => REREAD_MS,
  );
  visit.follow({ type: ['RepositoryCreated', 'RepositoryUpdated', 'RepositoryDeleted'] }, reread, reread);

  const advice = [
    h('p', null, 'Create one, and put a file in it:'),
    curl(visit.connection, '-X PUT', 'artifactory/api/repositories/reports', { rclass: 'local' }),
    curl(visit.connection, '-T report.pdf', 'artifactory/reports/report.pdf'),
  ];
  const body = () => {
    if (!repositories) return loading();
    if (repositories.length === 0) return empty('No repositories', advice);
    /** @type {Array<import('../parts.js').Column<typeof repositories[number]>>} */
    const columns = [
      [
        'Repository',
        ({ key }) => h('div.line', null, icon('folder'), fileLink(key, '', key)),
        '.name.widest',
      ],
      ['Kind', ({ type }) => type.toLowerCase()],
      ['Description', ({ description }) => description && h('span.wrapped', null, description), '.long'],
    ];
    return h(
      'div.card',
      null,
      table('Repositories', columns, repositories, ({ key }) => key),
    );
  };
  visit.show('Files', () => [heading('Files'), body()]);
}

/**
 * @param {Visit} visit
 * @param {string} repo
 * @param {string} path
 */
function showPath(visit, repo, path) {
  const { api, connection } = visit;
  const route = `artifactory/api/storage/${encodePath(`${repo}/${path}`)}`;
  /** @type {import('./file.js').FileInfo | null | undefined} null if there is nothing at the path */
  let info;
  /** @type {Entry[] | undefined} a folder's */
  let entries;
  let shownRows = ROWS_AT_ONCE;

  const load = async () => {
    try {
      const read = await api.get(route);
      /** @type {Entry[] | undefined} */
      const files = read.children && (await api.get(`${route}?list&listFolders=1`)).files;
      [info, entries] = [
        read,
        files?.sort((a, b) => Number(b.folder) - Number(a.folder) || a.uri.localeCompare(b.uri)),
      ];
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      info = null;
    }
  };
  const reread = visit.poll(load, () => REREAD_MS);
  visit.follow({ repo }, (event) => (event.path ?? path).startsWith(path) && reread(), reread);

  /** @param {Entry} entry */
  const pathOf = ({ uri }) => (path + uri).replace(/^\//, '');
  /** @type {Array<import('../parts.js').Column<Entry>>} */
  const columns = [
    [
      'Name',
      (entry) =>
        h(
          'div.line',
          null,
          icon(entry.folder ? 'folder' : 'file'),
          fileLink(repo, pathOf(entry), entry.uri.slice(1)),
        ),
      '.name.widest',
    ],
    ['Size', ({ folder, size }) => !folder && bytes(size), '.number'],
    ['Modified', ({ folder, lastModified }) => !folder && when(lastModified), '.number'],
    [
      'Download',
      (entry) => !entry.folder && downloadLink({ repo, path: pathOf(entry) }, connection.token),
      '.number.unlabelled',
    ],
  ];
  const showMore = () => {
    shownRows += ROWS_AT_ONCE;
    visit.redraw();
  };
  const body = () => {
    if (info === undefined) return loading();
    if (info === null) return empty('There is nothing at this path', 'It may have been deleted.');
    if (!entries) return fileCards(info);
    if (entries.length === 0) return empty('This folder is empty');
    return [
      h(
        'div.card',
        null,
        table('Files', columns, entries.slice(0, shownRows), ({ uri }) => uri),
      ),
      entries.length > shownRows &&
        h('div.pages', null, h('button', { onclick: showMore }, `Show more of ${count(entries.length)}`)),
    ];
  };

  const names = [repo, ...path.split('/').filter(Boolean)];
  const above = names
    .slice(0, -1)
    .map((name, index) => fileLink(repo, names.slice(1, index + 1).join('/'), name));
  const title = names[names.length - 1];
  visit.show(title, () => [
    trail(h('a', { href: addressOf('files') }, 'Files'), ...above),
    heading(
      h('bdi', null, title),
      info && !entries && downloadLink({ repo, path }, connection.token, 'Download'),
    ),
    body(),
  ]);
}
