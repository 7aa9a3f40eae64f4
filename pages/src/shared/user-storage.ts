// What the browser keeps for a user, until that user signs out in any tab.
//
// A tab cannot empty another's storage, and may be asleep when told to. So the tabs share a mark,
// which a sign-out removes, and a tab throws away what it kept under a mark that is gone.
import { HUB_URL, read, write } from './storage';

// Hubs under different prefixes of one origin keep their users apart.
const [TOKEN, DRAFT, MARK] = ['token', 'draft', 'mark'].map((name) => `trackside.${name} ${HUB_URL.pathname}`);

function emptyThisTab() {
  for (const key of [TOKEN, DRAFT, MARK]) write('sessionStorage', key, undefined);
}

function hasMissedSignOut() {
  const own = read('sessionStorage', MARK);
  return own !== undefined && own !== read('localStorage', MARK);
}

function readOwn(key: string) {
  if (hasMissedSignOut()) emptyThisTab();
  return read('sessionStorage', key);
}

/** Makes this tab one of those that a sign-out reaches. */
export function joinTabs() {
  if (hasMissedSignOut()) emptyThisTab();
  const mark = read('localStorage', MARK) ?? `${Math.random()}`;
  write('localStorage', MARK, mark);
  write('sessionStorage', MARK, mark);
}

export const savedToken = () => readOwn(TOKEN) ?? read('localStorage', TOKEN);

export function saveToken(token: string, beyondThisTab: boolean) {
  joinTabs();
  write('sessionStorage', TOKEN, token);
  write('localStorage', TOKEN, beyondThisTab ? token : undefined);
}

/** For a token that the hub refuses. Another tab may have a good one. */
export function forgetToken(token: string) {
  for (const place of ['sessionStorage', 'localStorage'] as const) {
    if (read(place, TOKEN) === token) write(place, TOKEN, undefined);
  }
}

export const savedDraft = () => readOwn(DRAFT);

export function saveDraft(draft: string) {
  joinTabs();
  write('sessionStorage', DRAFT, draft);
}

export function signOutOfAllTabs() {
  emptyThisTab();
  for (const key of [TOKEN, MARK]) write('localStorage', key, undefined);
}

/** Calls `signedOut` when another tab signs out. Gives the function that stops listening. */
export function onSignOut(signedOut: () => void) {
  const stop = new AbortController();
  const check = () => {
    if (!hasMissedSignOut()) return;
    emptyThisTab();
    signedOut();
  };
  addEventListener('storage', check, { signal: stop.signal });
  addEventListener('pageshow', check, { signal: stop.signal });
  return () => stop.abort();
}
