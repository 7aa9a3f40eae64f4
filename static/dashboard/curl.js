// The commands that an empty view offers.
import { HUB_URL } from './api.js';
import { command } from './parts.js';

/**
 * @param {import('./connection.js').Connection} connection
 * @param {string} flags
 * @param {string} route
 * @param {object} [body]
 */
export function curl({ session }, flags, route, body) {
  const token = session?.accessControl && '-H "Authorization: Bearer $TOKEN"';
  const json = body && `-H 'Content-Type: application/json' -d '${JSON.stringify(body)}'`;
  return command(['curl', flags, HUB_URL + route, token, json].filter(Boolean).join(' '));
}
