import { chromium } from 'playwright-core';
import { program } from './programs.js';
import { defer } from './scope.js';

/**
 * The machine's own Chromium, headless. `$CHROMIUM` names another.
 * @param {import('./scope.js').Owner} owner
 * @param {string[]} [args]
 */
export async function startChromium(owner, args = []) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? program('chromium'),
    // Playwright already turns off background networking, updates and sync.
    args: ['--disable-gpu', '--disable-quic', ...args],
  });
  defer(owner, () => browser.close());
  return browser;
}
