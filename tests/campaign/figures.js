import { LANGUAGES } from '../workers/languages.js';
import { isOutcome, logOfEachSite } from './history.js';
import { unendedLiveRuns } from './promises/endings.js';
import { lastingLiveViews } from './promises/truth.js';

/**
 * How much a campaign put to the test.
 * @param {import('./history.js').History} history
 * @returns {Record<string, number>}
 */
export function figuresOf(history) {
  const { faults, logs, subscribers, probes, floods, lives, gauges, fates, acknowledged } = history;
  const events = logOfEachSite(logs).flat();
  const subscriptions = subscribers
    .flatMap((subscriber) => subscriber.subscriptions)
    .filter(({ frames }) => frames.length);
  const frames = subscriptions.flatMap((subscription) => subscription.frames);
  const memory = gauges.filter(({ what }) => what.startsWith('memory'));
  const beyondReach = [...unendedLiveRuns(history)].filter((each) => each.beyondReach);
  const { streams, deliveries, troubles, costs } = history;
  const runsIn = (/** @type {string} */ language) =>
    lives.filter((life) => life.language === language).reduce((sum, { endings }) => sum + endings.length, 0);
  return {
    faults: faults.length,
    'kinds of fault': new Set(faults).size,
    'runs recorded': new Set(events.filter(isOutcome).map(({ run }) => run)).size,
    ...Object.fromEntries(LANGUAGES.map((language) => [`runs by ${language} workers`, runsIn(language)])),
    'events recorded': events.length,
    'events acknowledged over HTTP': acknowledged.length,
    'presumed outcomes': events.filter(({ presumed }) => presumed).length,
    'runs resumed': events.filter(({ type }) => type === 'Resumed').length,
    subscriptions: subscriptions.length,
    'events delivered': frames.filter(({ id }) => id).length,
    'gap notices': frames.filter(({ type }) => type === 'gap').length,
    corrections: frames.filter(({ correction }) => correction).length,
    'live views of a run compared with a query': [...lastingLiveViews(history)].flatMap(({ runs }) => runs).length,
    probes: probes.length,
    'events shed in floods': floods.reduce((sum, { counted }) => sum + counted, 0),
    'events shed by workers': lives.reduce((sum, { report }) => sum + (report?.shed ?? 0), 0),
    failovers: faults.filter((fault) => fault.includes('fail over')).length,
    'takeovers from a frozen hub': probes.filter(({ kind }) => kind === 'takeover').length,
    streams: streams.length,
    'bytes acknowledged in streams': streams.reduce((sum, { acknowledged }) => sum + acknowledged, 0),
    'requests to webhooks': deliveries.length,
    'of which repeats': deliveries.length - new Set(deliveries.map(({ webhook, id }) => `${webhook} ${id}`)).size,
    'alerts caused': troubles.reduce((sum, { times }) => sum + times, 0),
    'most pages for a read': Math.max(...costs.map(({ pages }) => pages)),
    'files with a known fate': fates.length,
    'most memory of a process, MiB': Math.round(memory.reduce((most, { value }) => Math.max(most, value), 0) / 2 ** 20),
    'runs seen live whose start died with a hub': new Set(beyondReach.map(({ run }) => run)).size,
  };
}
