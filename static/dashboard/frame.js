// What is on every view: the top bar, and the banners for a lost connection or a gap.
import { h } from '../page/dom.js';
import { icon } from '../page/icons.js';
import { themeButton } from '../page/preferences.js';
import { addressOf } from './address.js';
import { counted } from './format.js';

/** @typedef {import('./connection.js').Connection} Connection */

const SECTIONS = { runs: 'Runs', trains: 'Trains', files: 'Files', federation: 'Federation', hub: 'Hub' };
const STATUSES = { idle: 'Offline', connecting: 'Connecting', connected: 'Live', reconnecting: 'Offline' };

/** @type {Record<string, string>} */
const GAPS = {
  slow: 'This page fell behind, and missed',
  bus: 'The hub lost its bus, and may have missed',
  connection: 'The connection is back. This page may have missed',
};

/**
 * @param {Connection} connection
 * @param {string | undefined} current the section
 * @param {{ signOut(): void, skip(): void }} actions
 */
export function topBar({ session, refusal, client, isUp }, current, { signOut, skip }) {
  const isIn = session && !refusal;
  const links = Object.entries(SECTIONS).map(([section, name]) =>
    h('a', { href: addressOf(section), 'aria-current': section === current && 'page' }, name),
  );
  return [
    h('button.skip', { onclick: skip }, 'Skip to the content'),
    h('a.brand', { href: addressOf('runs') }, h('img', { src: 'assets/icon.svg', alt: '' }), 'Trackside'),
    isIn && h('nav', { 'aria-label': 'Views' }, links, h('a', { href: 'graphql' }, 'GraphQL')),
    h(
      'div.tools',
      null,
      !refusal && h('span.link-state', { 'data-up': isUp }, STATUSES[client.status]),
      isIn && session.subject && h('span.subject.clip', { title: session.subject }, session.subject),
      isIn && session.accessControl && h('button.quiet', { key: 'out', onclick: signOut }, 'Sign out'),
      themeButton(),
    ),
  ];
}

/** @param {Connection} connection */
export function banners({ session, refusal, client, isForeign, gap, dismissGap }) {
  if (isForeign) {
    const text =
      'The hub takes this page for another site’s. Have the proxy pass Host on (in nginx, ' +
      `proxy_set_header Host $http_host), or add ${location.origin} to auth.allowed_origins. Then reload.`;
    return h('p.banner', { 'data-tone': 'bad' }, icon('bad'), h('span', null, text));
  }
  if (refusal) return null;
  if (client.status === 'reconnecting') {
    const text = session
      ? 'Connection lost. What you see may be out of date. Reconnecting…'
      : 'The hub’s WebSocket cannot be reached. If there is a proxy, it must pass WebSockets. Trying again…';
    return h('p.banner', { 'data-tone': 'bad' }, icon('bad'), h('span', null, text));
  }
  if (!gap) return null;
  const missed = gap.dropped ? counted(gap.dropped, 'live event') : 'some live events';
  return h(
    'p.banner',
    { 'data-tone': 'warning' },
    icon('warning'),
    h(
      'span',
      null,
      `${GAPS[gap.reason ?? ''] ?? 'This page missed'} ${missed}. The view is read again from the record.`,
    ),
    h('button.quiet', { onclick: dismissGap, 'aria-label': 'Dismiss' }, icon('close')),
  );
}
