// The page's address: `#/VIEW?KEY=VALUE`. Names are values, so that they may hold any character.
import { type Query, queryString } from './hub/api';

export interface Address {
  /** Empty for the opening view. */
  view: string;
  params: URLSearchParams;
}

/** `#/runs/ID` and `#/trains/NAME` are easy to write by hand. */
const SHORT_FORMS = new Map([
  ['runs', ['run', 'id']],
  ['trains', ['train', 'name']],
]);

export const addressOf = (view: string, query: Query = {}) => `#/${view}${queryString(query)}`;

function decoded(text: string) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function currentAddress(): Address {
  const [, view = '', name, query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const params = new URLSearchParams(query);
  const [single, key] = (name && SHORT_FORMS.get(view)) || [];
  if (!single) return { view, params };
  params.set(key, decoded(name));
  return { view: single, params };
}

/**
 * Leaves the history as it is. Unlike `location.replace` it takes effect at once, so that the
 * redraw cannot undo a key that was typed in between.
 */
export function replaceAddress(address: string) {
  history.replaceState(history.state, '', address);
  dispatchEvent(new HashChangeEvent('hashchange'));
}
