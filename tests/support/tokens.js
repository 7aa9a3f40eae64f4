// Tokens made as an application would make them, without Trackside's own code.
import { createHmac, sign } from 'node:crypto';

/** For a hub's `auth.secret`. */
export const SECRET = 'a secret for tests, of 32 bytes or more';

/** @param {object} value */
const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

/**
 * A JWT. `iat` is now and `exp` an hour away, unless the claims say otherwise; `undefined` leaves
 * one out.
 * @param {Record<string, unknown>} claims
 * @param {object} [options]
 * @param {string | import('node:crypto').KeyObject} [options.key] a secret for HS256, or a private
 *   key for RS256, ES256, ES512 or EdDSA
 * @param {number} [options.ttlSeconds]
 * @param {Record<string, unknown>} [options.header] such as `kid`
 */
export function mintToken(claims, { key = SECRET, ttlSeconds = 3600, header } = {}) {
  const now = Math.floor(Date.now() / 1000);
  /** @type {Record<string, string>} */
  const algorithms = { rsa: 'RS256', ec: 'ES256', ed25519: 'EdDSA' };
  const isLarge = typeof key !== 'string' && key.asymmetricKeyDetails?.namedCurve === 'secp521r1';
  const alg = typeof key === 'string' ? 'HS256' : isLarge ? 'ES512' : algorithms[`${key.asymmetricKeyType}`];
  const payload = { iat: now, exp: now + ttlSeconds, ...claims };
  const signed = `${encode({ alg, typ: 'JWT', ...header })}.${encode(payload)}`;
  const signature =
    typeof key === 'string'
      ? createHmac('sha256', key).update(signed).digest()
      : sign(alg === 'EdDSA' ? null : 'sha' + alg.slice(2), Buffer.from(signed), { key, dsaEncoding: 'ieee-p1363' });
  return `${signed}.${signature.toString('base64url')}`;
}
