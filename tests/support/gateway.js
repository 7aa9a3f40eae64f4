import { once } from 'node:events';
import { Agent, createServer, request as forward } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { freePort } from './ports.js';
import { defer } from './scope.js';

/**
 * @typedef {object} Exchange a request that came to the gateway
 * @property {string} method
 * @property {string} url
 * @property {import('node:http').IncomingHttpHeaders} headers
 * @property {Buffer} body
 * @property {number} at when it came, by `performance.now()`
 * @property {number} [status] the hub's, once it has answered
 * @property {number} answerBytes how much of the answer has been passed on
 */

/**
 * @typedef {object} Fault what the gateway does to one exchange
 * @property {{ status: number, headers?: Record<string, string>, body?: string }} [answer] in the hub's place
 * @property {Promise<unknown>} [wait] before the hub gets the request
 * @property {boolean} [loseAnswer] the hub gets the request, and the caller a closed connection
 * @property {number} [pauseAfter] bytes of the answer, after which the rest waits for `resume`
 * @property {Promise<unknown>} [resume] without one, for ever
 * @property {boolean} [corrupt] changes the last byte of each part of the answer
 */

/**
 * @param {import('node:http').IncomingMessage} answer
 * @param {import('node:http').ServerResponse} response
 * @param {Exchange} exchange
 * @param {Fault} fault
 */
async function passOn(answer, response, exchange, { pauseAfter = Infinity, resume, corrupt }) {
  response.writeHead(Number(answer.statusCode), answer.headers).flushHeaders();
  for await (const chunk of answer) {
    if (exchange.answerBytes >= pauseAfter) await (resume ?? new Promise(() => {}));
    if (corrupt) chunk[chunk.length - 1] ^= 1;
    exchange.answerBytes += chunk.length;
    if (!response.write(chunk)) await once(response, 'drain');
  }
  response.end();
}

/**
 * An HTTP proxy in front of a hub, by which the other members reach it. A test reads what they
 * asked, and spoils the exchanges that it chooses.
 * @param {import('./scope.js').Owner} owner
 * @param {number} targetPort
 */
export async function startGateway(owner, targetPort) {
  const port = await freePort();
  // A connection kept to a hub that has since restarted would fail a request for no reason.
  const agent = new Agent({ keepAlive: false });

  /**
   * @param {import('node:http').IncomingMessage} request
   * @param {import('node:http').ServerResponse} response
   */
  async function relay(request, response) {
    const { method = '', url = '', headers } = request;
    /** @type {Exchange} */
    const exchange = { method, url, headers, at: performance.now(), body: await buffer(request), answerBytes: 0 };
    gateway.exchanges.push(exchange);
    const fault = gateway.fault?.(exchange) || {};
    if (fault.answer) return void response.writeHead(fault.answer.status, fault.answer.headers).end(fault.answer.body);
    await fault.wait;
    const onward = forward({ host: '127.0.0.1', port: gateway.targetPort, method, path: url, headers, agent });
    onward.on('error', () => response.destroy());
    response.on('close', () => onward.destroy());
    const [answer] = await once(onward.end(exchange.body), 'response');
    exchange.status = answer.statusCode;
    if (fault.loseAnswer) response.destroy();
    else await passOn(answer, response, exchange, fault);
  }

  const server = createServer({ noDelay: true, keepAliveTimeout: 0, requestTimeout: 0 }, (request, response) => {
    relay(request, response).catch(() => response.destroy());
  });

  const gateway = {
    url: `http://127.0.0.1:${port}`,
    /** A test may change it. */
    targetPort,
    /** @type {Exchange[]} */
    exchanges: [],
    /** @type {((exchange: Exchange) => Fault | false | undefined) | undefined} */
    fault: undefined,
    /**
     * The exchanges whose address or body holds the text.
     * @param {string} text
     */
    mentioning: (text) => gateway.exchanges.filter((exchange) => mentions(exchange, text)),
    /** Closes the present connections, and lets new ones through. */
    drop: () => server.closeAllConnections(),
    /** Closes the present connections, and stops listening. */
    cut() {
      server.close();
      server.closeAllConnections();
    },
    /** Listens again, with no fault. */
    async restore() {
      gateway.fault = undefined;
      if (!server.listening) await once(server.listen(port, '127.0.0.1'), 'listening');
    },
  };

  await gateway.restore();
  defer(owner, gateway.cut);
  return gateway;
}

/**
 * @param {Exchange} exchange
 * @param {string} text
 */
export const mentions = ({ url, body }, text) => url.includes(text) || body.includes(text);

/** A promise that the test settles, for a fault's `wait` or `resume`. */
export function latch() {
  let open = () => {};
  const opened = new Promise((resolve) => (open = () => resolve(undefined)));
  return { open, opened };
}

/** @typedef {Awaited<ReturnType<typeof startGateway>>} Gateway */
