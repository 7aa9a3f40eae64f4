// A page of an application that imports the client from its hub.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { pipeline } from 'node:stream';
import { after } from 'node:test';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { defer } from '../support/scope.js';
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

/**
 * A proxy that refuses WebSockets, and answers 502 while its hub is down.
 * @param {import('../support/scope.js').Owner} owner
 * @param {number} port the hub's
 */
export async function startPlainProxy(owner, port) {
  const proxy = { url: '', paths: [], failures: 0 };
  const server = createServer((incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    proxy.paths.push(path);
    const onward = request({ host: '127.0.0.1', port, method, path, headers, agent: false }, (answer) => {
      pipeline(answer, outgoing.writeHead(answer.statusCode, answer.headers), () => {});
    });
    onward.on('error', () => {
      if (outgoing.headersSent) return;
      proxy.failures++;
      outgoing.writeHead(502).end();
    });
    incoming.pipe(onward);
  });
  server.on('upgrade', (_, socket) => socket.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(owner, () => void server.close().closeAllConnections());
  proxy.url = `http://127.0.0.1:${server.address().port}`;
  return proxy;
}
