// Pages in Chromium or Firefox. A test fails if its page logs an error, throws, or runs a user's text.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { after } from 'node:test';
import { startChromium } from '../support/chromium.js';
import { program } from '../support/programs.js';
import { defer } from '../support/scope.js';
import { PATIENCE_MS, until } from '../support/until.js';

/** Markup, a URL's special characters, a right-to-left override and an emoji, in one name. */
export const HOSTILE = `<img src=x onerror=alert(1)>"'&amp;/../?a=b#c%20\\ \u202egnp.exe 🚂`;

/** The same, without the slashes that no file's name can have. */
export const HOSTILE_FILE = `<img src=x onerror=alert(1)>"'&amp;?a=b#c%20;d=e \u202egnp.exe 🚂`;

/** What Chromium itself logs when a test cuts the network or stops the hub. */
export const OUTAGE = /WebSocket connection to .* failed|net::ERR_/;

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };

const chromium = await startChromium({ after });

/**
 * The machine's own Firefox, driven by WebDriver BiDi. `$FIREFOX` names another.
 * @param {import('../support/scope.js').Owner} owner
 */
export async function startFirefox(owner) {
  // The newest Playwright sends a command that Firefox ESR does not have.
  const { firefox } = await import('playwright-for-firefox-esr');
  const executablePath = process.env.FIREFOX ?? program('firefox-esr');
  const browser = await firefox.launch({ channel: 'moz-firefox', executablePath });
  defer(owner, () => browser.close());
  return browser;
}

/**
 * @param {import('node:test').TestContext} t
 * @param {string} url
 * @param {{ tolerate?: RegExp, prepare?: Function, browser?: import('playwright-core').Browser } & import('playwright-core').BrowserContextOptions} [options]
 */
export async function openPage(t, url, { tolerate, prepare, browser = chromium, ...options } = {}) {
  const context = await browser.newContext({ locale: 'en-GB', timezoneId: 'UTC', ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const complaints = [];
  // Further tabs of the context are held to the same rules.
  context.on('page', (tab) => {
    tab.on('console', (message) => message.type() === 'error' && complaints.push(`${message.text()} (${message.location().url})`));
    tab.on('pageerror', (error) => complaints.push(error.stack));
    tab.on('dialog', (dialog) => complaints.push(`A script opened a dialog: ${dialog.message()}`));
    tab.on('request', (request) => {
      if (!/^(blob:)?https?:\/\/(127\.0\.0\.1|localhost):/.test(request.url())) complaints.push(`Loaded ${request.url()}`);
    });
  });
  const page = await context.newPage();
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

/**
 * Waits until the list of runs has exactly these, in this order.
 * @param {import('playwright-core').Page} page
 * @param {string[]} ids
 */
export const listsRuns = (page, ids) =>
  becomes(() => page.locator('table[aria-label=Runs] .name a').allTextContents(), ids);

/**
 * @param {import('playwright-core').Locator | import('playwright-core').Page} within
 * @param {string} name
 */
export const link = (within, name) => within.getByRole('link', { name, exact: true });

/**
 * @param {import('playwright-core').Locator | import('playwright-core').Page} within
 * @param {string} name
 */
export const button = (within, name) => within.getByRole('button', { name, exact: true });

/** @param {number} minutes */
export const minutesAgo = (minutes) => new Date(Date.now() - minutes * 60_000);
