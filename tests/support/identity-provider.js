import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { freePort } from './ports.js';
import { defer } from './scope.js';
import { mintToken } from './tokens.js';

const GENERATORS = {
  RS256: () => generateKeyPairSync('rsa', { modulusLength: 2048 }),
  ES256: () => generateKeyPairSync('ec', { namedCurve: 'P-256' }),
  ES512: () => generateKeyPairSync('ec', { namedCurve: 'P-521' }),
  EdDSA: () => generateKeyPairSync('ed25519'),
};

/**
 * @param {string | undefined} kid
 * @param {keyof typeof GENERATORS} [alg]
 */
export function signingKey(kid, alg = 'ES256') {
  const { publicKey, privateKey } = GENERATORS[alg]();
  return {
    publicKey,
    jwk: { ...publicKey.export({ format: 'jwk' }), kid, alg, use: 'sig' },
    /** @param {Record<string, unknown>} [claims] */
    mint: (claims) => mintToken({ scope: 'subscribe', ...claims }, { key: privateKey, header: { kid } }),
  };
}

/**
 * Serves a key set. A test may change `keys` and `isDown`.
 * @param {import('./scope.js').Owner} owner
 * @param {Array<{ jwk: object }>} keys
 */
export async function startIdentityProvider(owner, keys) {
  const port = await freePort();
  const provider = { url: `http://127.0.0.1:${port}/jwks.json`, keys, isDown: false, requests: 0 };
  const server = createServer((_, response) => {
    provider.requests += 1;
    response.writeHead(provider.isDown ? 500 : 200, { 'content-type': 'application/json', connection: 'close' });
    response.end(JSON.stringify({ keys: provider.keys.map(({ jwk }) => jwk) }));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  defer(owner, () => server.close().closeAllConnections());
  return provider;
}
