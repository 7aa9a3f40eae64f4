// A page of an application that imports the client from its hub.
import { after } from 'node:test';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { becomes, openPage, startSite } from './pages.js';

const site = await startSite({ after });

/**
 * The page has `Trackside`, and `handlers` that write what they are given to `seen`, as short
 * lines. It reaches the hub through `proxy`.
 * @param {import('node:test').TestContext} t
 * @param {import('../support/hub.js').Settings} [settings]
 * @param {Parameters<typeof openPage>[2] & { token?: string }} [options] `token` is for the test's own requests
 */
export async function openApplication(t, settings = {}, { token, ...options } = {}) {
  const hub = await startHub(t, { 'auth.allowed_origins': [site], ...settings }, { token });
  const proxy = await startProxy(t, hub.port);
  const page = await openPage(t, site, options);
  const sockets = [];
  page.on('websocket', (socket) => sockets.push(socket));
  await page.evaluate(async (url) => {
    const { Trackside } = await import(`${url}/trackside.js`);
    const seen = [];
    const handlers = {
      onEvent: (event) => seen.push(`${event.eventType} ${event.externalId}`),
      onNotice: (notice) => seen.push([notice.type, notice.reason].join(' ').trim()),
      onError: (error) => seen.push(`error ${error.code}`),
    };
    Object.assign(window, { Trackside, seen, handlers });
  }, proxy.url);
  return {
    hub,
    proxy,
    page,
    sockets,
    /** Waits until the handlers have been given exactly this. */
    hasSeen: (...lines) => becomes(() => page.evaluate('seen'), lines),
    /** Waits for the status of the page's `client`. */
    hasStatus: (status) => becomes(() => page.evaluate('client.status'), status),
  };
}
