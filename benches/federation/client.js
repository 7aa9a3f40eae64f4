// A light HTTP client, since it shares the cores with the hubs.
import assert from 'node:assert/strict';
import { Agent, request } from 'node:http';

/** @typedef {import('./pair.js').Member} Member */
/** @typedef {Array<{ path: string, content: Buffer }>} Files */

export const CONNECTIONS = 64;
const agent = new Agent({ keepAlive: true, timeout: 2000 });

/**
 * @param {Member} member
 * @param {string} path
 * @param {Buffer} [content] to deploy; without it, this is a download
 * @returns {Promise<{ status?: number, bytes: Buffer }>}
 */
export function call({ hub, key }, path, content) {
  return new Promise((resolve, reject) => {
    const options = { agent, host: '127.0.0.1', port: hub.port, path: `/artifactory/${key}/${path}` };
    const sent = request({ ...options, method: content ? 'PUT' : 'GET' }, (response) => {
      /** @type {Buffer[]} */
      const chunks = [];
      response.on('data', (chunk) => chunks.push(chunk));
      response.on('end', () => resolve({ status: response.statusCode, bytes: Buffer.concat(chunks) }));
      response.on('error', reject);
    });
    sent.on('error', reject).end(content);
  });
}

/**
 * @param {Files} files
 * @param {(file: Files[number]) => Promise<void>} work
 */
async function forEach(files, work) {
  const remaining = files.values();
  const lanes = Array.from({ length: CONNECTIONS }, async () => {
    for (const file of remaining) await work(file);
  });
  await Promise.all(lanes);
}

/**
 * @param {Member} member
 * @param {Files} files
 */
export function deployAll(member, files) {
  return forEach(files, async ({ path, content }) => assert.equal((await call(member, path, content)).status, 201));
}

/**
 * Compares every byte.
 * @param {Member} member
 * @param {Files} files
 */
export function verifyAll(member, files) {
  return forEach(files, async ({ path, content }) => {
    assert.ok((await call(member, path)).bytes.equals(content), `${path} differs`);
  });
}
