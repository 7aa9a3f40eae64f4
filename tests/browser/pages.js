// Pages in Chromium. A test fails if its page logs an error, throws, or runs a user's text.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { after } from 'node:test';
import { startChromium } from '../support/chromium.js';
import { defer } from '../support/scope.js';
import { PATIENCE_MS, until } from '../support/until.js';

/** Markup, a URL's special characters, a right-to-left override and an emoji, in one name. */
export const HOSTILE = `<img src=x onerror=alert(1)>"'&amp;/../?a=b#c%20\\ \u202egnp.exe 🚂`;

/** The same, without the slashes that no file's name can have. */
export const HOSTILE_FILE = `<img src=x onerror=alert(1)>"'&amp;?a=b#c%20;d=e \u202egnp.exe 🚂`;

/** What Chromium itself logs when a test cuts the network or stops the hub. */
export const OUTAGE = /WebSocket connection to .* failed|net::ERR_/;

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };

const browser = await startChromium({ after });

/**
 * @param {import('node:test').TestContext} t
 * @param {string} url
 * @param {{ tolerate?: RegExp, prepare?: Function } & import('playwright-core').BrowserContextOptions} [options]
 */
export async function openPage(t, url, { tolerate, prepare, ...options } = {}) {
  const context = await browser.newContext({ locale: 'en-GB', timezoneId: 'UTC', ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const complaints = [];
  page.on('console', (message) => message.type() === 'error' && complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.stack));
  page.on('dialog', (dialog) => complaints.push(`A script opened a dialog: ${dialog.message()}`));
  page.on('request', (request) => {
    if (!/^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url())) complaints.push(`Loaded ${request.url()}`);
  });
  defer(t, async () => {
    const unexpected = complaints.filter((text) => !tolerate?.test(text));
    await context.close();
    assert.deepEqual(unexpected, []);
  });
  await prepare?.(page);
  await page.goto(url);
  return page;
}

/**
 * An application's own site, on another origin than its hub's, with a strict policy.
 * @param {import('../support/scope.js').Owner} owner
 * @returns {Promise<string>} its origin
 */
export async function startSite(owner) {
  const server = createServer((_, response) => {
    response.setHeader('content-type', 'text/html');
    response.setHeader(
      'content-security-policy',
      'default-src http://127.0.0.1:* ws://127.0.0.1:*; img-src data:',
    );
    response.end('<!doctype html><link rel="icon" href="data:,"><title>An application</title>');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(owner, () => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/**
 * Waits until `read` gives `expected`.
 * @param {() => unknown} read
 * @param {unknown} expected
 */
export function becomes(read, expected) {
  return until(JSON.stringify(expected), async () => {
    assert.deepEqual(await read(), expected);
    return true;
  });
}

/**
 * Waits until the elements' text holds each of `texts`, exactly.
 * @param {import('playwright-core').Locator} locator
 * @param {string[]} texts
 */
export function shows(locator, ...texts) {
  return until(`${locator} to show ${texts.join(' and ')}`, async () => {
    const shown = (await locator.allTextContents()).join('\n');
    for (const text of texts) assert.ok(shown.includes(text), `It shows: ${shown.slice(0, 2000)}`);
    return true;
  });
}

/**
 * The value beside a name in a list of facts or figures.
 * @param {import('playwright-core').Locator | import('playwright-core').Page} within
 * @param {string} name
 */
export const valueOf = (within, name) => within.locator(`dt:text-is(${JSON.stringify(name)}) + dd`);

/**
 * @param {import('playwright-core').Page} page
 * @param {string} name
 */
export const region = (page, name) => page.getByRole('region', { name, exact: true });

/** @param {import('playwright-core').Page} page */
export const fitsPhone = async (page) =>
  (await page.evaluate(() => document.documentElement.scrollWidth)) <= PHONE.viewport.width;

/**
 * @param {import('playwright-core').Page} page
 * @param {string} token
 */
export async function signIn(page, token) {
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
}

/**
 * The text of the file that a click downloads.
 * @param {import('playwright-core').Locator} control
 */
export async function downloaded(control) {
  const [download] = await Promise.all([control.page().waitForEvent('download'), control.click()]);
  return readFileSync(await download.path(), 'utf8');
}
