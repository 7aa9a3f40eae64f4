import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { defer } from './scope.js';

/**
 * A request whose body the test writes, or breaks off, and whose path goes exactly as it is given.
 * @param {import('./scope.js').Owner} owner
 * @param {{ port: number }} hub
 * @param {string} path
 * @param {Record<string, string | number>} [headers] without a Content-Length, the body is chunked
 */
export function startUpload(owner, { port }, path, headers = {}) {
  const body = request({ host: '127.0.0.1', port, method: 'PUT', path, headers, agent: false });
  defer(owner, () => body.destroy());
  /** @type {Promise<{ status?: number, text: string }>} with no status if the connection broke */
  const answer = new Promise((resolve) => {
    body.on('error', (error) => resolve({ text: error.message }));
    body.on('response', async (response) => {
      resolve({ status: response.statusCode, text: await text(response).catch(String) });
    });
  });
  body.flushHeaders();
  return { body, answer };
}
