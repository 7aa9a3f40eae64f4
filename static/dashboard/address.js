// The page's address: `#/VIEW?KEY=VALUE`. Names are always values, never part of the path, so that
// they may hold any character.
import { queryString } from './api.js';

/**
 * @param {string} view
 * @param {import('./api.js').Query} [query]
 */
export const addressOf = (view, query = {}) => `#/${view}${queryString(query)}`;

export function currentAddress() {
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { view: view || 'runs', params: new URLSearchParams(query) };
}

/**
 * Leaves the history as it is. Unlike `location.replace` it takes effect at once, so that the
 * redraw cannot undo a key that was typed in between.
 * @param {string} address
 */
export function replaceAddress(address) {
  history.replaceState(null, '', address);
  dispatchEvent(new HashChangeEvent('hashchange'));
}
