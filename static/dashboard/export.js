// Taking things out of the page: to the clipboard, or to a file.
import { h } from '../page/dom.js';
import { icon } from '../page/icons.js';
import { HUB_URL, encodePath, queryString } from './api.js';

const CONFIRMATION_MS = 1500;

/** @param {string} text */
async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page served by plain HTTP has no clipboard API.
  /** @param {ClipboardEvent} event */
  const fill = (event) => {
    event.clipboardData?.setData('text/plain', text);
    event.preventDefault();
  };
  document.addEventListener('copy', fill, { once: true });
  if (!document.execCommand('copy')) throw new Error('The browser refused.');
}

/**
 * @param {string} text
 * @param {string} what
 */
export function copyButton(text, what) {
  /** @param {MouseEvent} event */
  const onclick = async ({ currentTarget }) => {
    const { dataset } = /** @type {HTMLElement} */ (currentTarget);
    dataset.said = await copy(text).then(
      () => 'Copied',
      () => 'Not copied',
    );
    setTimeout(() => delete dataset.said, CONFIRMATION_MS);
  };
  return h(
    'button.quiet.copy',
    { onclick, 'aria-label': `Copy ${what}`, title: `Copy ${what}` },
    icon('copy'),
  );
}

/**
 * @param {string} href
 * @param {string} download the file's name
 */
function fetchToDisk(href, download) {
  Object.assign(document.createElement('a'), { href, download }).click();
}

/**
 * @param {string} name
 * @param {string[]} pieces
 */
export function saveText(name, pieces) {
  const url = URL.createObjectURL(new Blob(pieces, { type: 'application/octet-stream' }));
  fetchToDisk(url, name);
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/**
 * @param {string} what
 * @param {() => unknown} onclick
 */
export const saveButton = (what, onclick) =>
  h(
    'button.quiet',
    { onclick, 'aria-label': `Download ${what}`, title: `Download ${what}` },
    icon('download'),
  );

/**
 * The browser streams the file to disk. It sends no header for a link, so the token joins the
 * address, but only at the click: a copied link never holds it.
 * @param {{ repo: string, path: string }} file
 * @param {string | undefined} token
 * @param {string} [text]
 */
export function downloadLink({ repo, path }, token, text) {
  const { href } = new URL(`artifactory/${encodePath(`${repo}/${path}`)}`, HUB_URL);
  const name = path.split('/').at(-1) ?? path;
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    event.preventDefault();
    fetchToDisk(href + queryString({ access_token: token }), name);
  };
  const props = { href, onclick, download: name, 'aria-label': `Download ${name}` };
  return h(text ? 'a.button.primary' : 'a.button.quiet', props, icon('download'), text);
}
