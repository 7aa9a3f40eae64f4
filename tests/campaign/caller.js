// A client that outlasts faults: it tries a site's hubs in turn until one gives a final answer.
import { setTimeout as pause } from 'node:timers/promises';
import { until } from '../support/until.js';

/** What a frozen hub was sent is given up by then, and reaches it late. It doubles, for a slow machine. */
const FIRST_PATIENCE_MS = 3000;
/** For whatever has to outlast any series of faults. */
export const THROUGH_FAULTS = { timeoutMs: 180_000, everyMs: 1000 };

/**
 * @param {import('./sites.js').Station[]} stations
 * @param {string} site
 */
export function callerAt(stations, site) {
  const hubs = stations.filter((station) => station.site === site).map(({ hub }) => hub);
  let turn = 0;
  /** @type {import('../support/hub.js').Hub['request']} */
  const request = (method, path, options) => {
    let patienceMs = FIRST_PATIENCE_MS;
    const tryNext = async () => {
      const sent = hubs[turn++ % hubs.length].request(method, path, options);
      const answer = await Promise.race([sent, pause(patienceMs, undefined, { ref: false })]);
      if (!answer) patienceMs *= 2;
      if (!answer || answer.status >= 500) throw new Error(answer?.text ?? 'No answer came.');
      return answer;
    };
    return until(`the ${site} to answer ${method} ${path}`, tryNext, THROUGH_FAULTS);
  };
  return {
    request,
    /** @param {object[]} body */
    async publish(...body) {
      const { status, text } = await request('POST', '/v1/events', { body });
      if (status !== 200) throw new Error(`The ${site} refused events: ${status} ${text}`);
    },
  };
}

/** @typedef {ReturnType<typeof callerAt>} Caller */
