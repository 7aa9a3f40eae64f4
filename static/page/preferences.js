// What the browser keeps between visits: the token and the theme. A browser may forbid storage,
// and then they last as long as the page.
import { h } from './dom.js';
import { icon } from './icons.js';

/** @typedef {'localStorage' | 'sessionStorage'} Place */

// Hubs under different prefixes of one origin keep their tokens apart.
const TOKEN = `trackside.token ${new URL('../..', import.meta.url).pathname}`;
const THEME = 'trackside.theme';

/**
 * @param {Place} place
 * @param {string} key
 */
function read(place, key) {
  try {
    return window[place].getItem(key) ?? undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {Place} place
 * @param {string} key
 * @param {string | undefined} value
 */
function write(place, key, value) {
  try {
    if (value) window[place].setItem(key, value);
    else window[place].removeItem(key);
  } catch {
    // Forbidden or full.
  }
}

export const savedToken = () => read('sessionStorage', TOKEN) ?? read('localStorage', TOKEN);

/**
 * @param {string | undefined} token
 * @param {boolean} [beyondThisTab]
 */
export function saveToken(token, beyondThisTab = false) {
  write('sessionStorage', TOKEN, token);
  write('localStorage', TOKEN, beyondThisTab ? token : undefined);
}

const { dataset } = document.documentElement;
dataset.theme = read('localStorage', THEME) ?? 'system';

/** Switching back to the system's theme follows the system again. */
function switchTheme() {
  const opposite = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark';
  dataset.theme = dataset.theme === opposite ? 'system' : opposite;
  write('localStorage', THEME, dataset.theme);
}

export function themeButton() {
  const label = 'Switch between light and dark';
  return h('button.quiet', { 'aria-label': label, title: label, onclick: switchTheme }, icon('theme'));
}
