import { request as plain } from 'node:http';
import { request as secure } from 'node:https';

/** The headers that ask for a WebSocket. */
export const UPGRADE = {
  connection: 'upgrade',
  upgrade: 'websocket',
  'sec-websocket-version': '13',
  'sec-websocket-key': Buffer.alloc(16).toString('base64'),
};

/**
 * One request on a connection of its own. Unlike `fetch`, it sends any header, trusts a given
 * authority, and returns from a WebSocket or an event stream as soon as that opens.
 * @param {string} url
 * @param {import('node:https').RequestOptions & { body?: object | string }} [options]
 * @returns {Promise<{ status?: number, headers: import('node:http').IncomingHttpHeaders, text: string }>}
 */
export function exchange(url, { body, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const request = (url.startsWith('https') ? secure : plain)(url, { agent: false, ...options });
    let text = '';
    /** @param {import('node:http').IncomingMessage} response */
    const finish = ({ statusCode, headers, socket }) => {
      resolve({ status: statusCode, headers, text });
      socket?.destroy();
    };
    request.on('error', reject).on('upgrade', finish);
    request.on('response', (response) => {
      response.on('error', reject).on('end', () => finish(response));
      if (response.headers['content-type'] === 'text/event-stream') finish(response);
      else response.setEncoding('utf8').on('data', (chunk) => (text += chunk));
    });
    if (typeof body === 'object') request.setHeader('content-type', 'application/json');
    request.end(typeof body === 'object' ? JSON.stringify(body) : body);
  });
}
