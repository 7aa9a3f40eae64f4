// Reading a hub's log.
import { toFrame } from './history.js';

/**
 * @param {import('../support/hub.js').Hub} hub
 * @param {import('../support/hub.js').Query} query
 * @param {string} after
 * @returns {AsyncGenerator<{ events: any[], cursor: string }>}
 */
export async function* pagesOfLog(hub, query, after) {
  for (;;) {
    const page = await hub.read('/v1/events', { ...query, after, limit: 1000 });
    if (page.cursor === after) return;
    yield page;
    after = page.cursor;
  }
}

/**
 * @param {import('./sites.js').Station} station
 * @returns {Promise<import('./history.js').History['logs'][0]>}
 */
export async function readLog({ name, site, hub }) {
  const events = [];
  for await (const page of pagesOfLog(hub, { output: false }, 'start')) events.push(...page.events.map(toFrame));
  return { site, hub: name, events };
}
