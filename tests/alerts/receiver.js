import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { freePort } from '../support/ports.js';
import { defer } from '../support/scope.js';
import { until } from '../support/until.js';

/** @typedef {{ path: string, headers: Record<string, string>, text: string, body: any, at: number }} Delivery */
/** @typedef {number | { status: number, headers: Record<string, string> } | 'never'} Answer */

/**
 * The far end of a webhook, which keeps what it is sent.
 * @param {import('../support/scope.js').Owner} owner
 * @param {(delivery: Delivery) => Answer} [answer]
 */
export async function startReceiver(owner, answer = () => 200) {
  const port = await freePort();
  const receiver = {
    url: `http://127.0.0.1:${port}`,
    /** A test may change it. */
    answer,
    /** @type {Delivery[]} every request */
    tried: [],
    /** @type {Delivery[]} those that were answered with success */
    accepted: [],
    /**
     * Waits until it has accepted at least so many.
     * @param {number} count
     */
    got: (count) =>
      until(
        () => `${count} deliveries, with ${receiver.accepted.length} of ${receiver.tried.length} accepted`,
        () => receiver.accepted.length >= count && receiver.accepted,
        { everyMs: 20 },
      ),
    /** @returns {any[]} the accepted events */
    events: () => receiver.accepted.map(({ body }) => body.data),
  };

  const server = createServer(async (request, response) => {
    // A hub that is killed leaves half a request.
    const sent = await text(request).catch(() => undefined);
    if (sent === undefined) return;
    const headers = /** @type {Record<string, string>} */ (request.headers);
    const delivery = { path: `${request.url}`, headers, text: sent, body: sent && JSON.parse(sent), at: Date.now() };
    receiver.tried.push(delivery);
    const given = receiver.answer(delivery);
    if (given === 'never') return;
    const reply = typeof given === 'number' ? { status: given, headers: {} } : given;
    if (reply.status < 300) receiver.accepted.push(delivery);
    response.writeHead(reply.status, reply.headers).end();
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  defer(owner, () => server.close().closeAllConnections());
  return receiver;
}

export const WEBHOOK_SECRET = `whsec_${Buffer.from('a secret for webhooks in tests').toString('base64')}`;

/**
 * One `[[webhooks]]` table of a settings file.
 * @param {{ name?: string, url: string, secret?: string, filter?: string, format?: string }} keys
 */
export function webhookTable(keys) {
  const lines = Object.entries({ name: 'pager', secret: WEBHOOK_SECRET, ...keys })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
  return `[[webhooks]]\n${lines.join('')}`;
}
