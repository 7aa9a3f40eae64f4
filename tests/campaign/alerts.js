// Trains that get into trouble and out of it again, one for each kind of alert at each site.
import { ALERT_TYPES, manifest, openAlerts, runEnding } from '../alerts/alerts.js';
import { event } from '../support/events.js';
import { defer } from '../support/scope.js';
import { until } from '../support/until.js';
import { THROUGH_FAULTS, callerAt } from './caller.js';
import { pagesOfLog } from './log.js';
import { SITES } from './sites.js';

/** @typedef {import('./history.js').History} History */

/**
 * @typedef {object} Trouble
 * @property {Record<string, unknown>} declared the train's manifest
 * @property {(trainName: string, id: string) => object[]} cause
 * @property {(trainName: string, id: string) => object[]} cure
 */

/** @type {Record<string, Trouble>} */
const TROUBLES = {
  Failing: {
    declared: {},
    cause: (train, id) => runEnding('Failed', train, { id }),
    cure: (train, id) => runEnding('Completed', train, { id: `${id}.cure` }),
  },
  Overdue: {
    declared: { timeoutSeconds: 1 },
    cause: (trainName, id) => [event('Started', id, { trainName, leaseSeconds: 600 })],
    cure: (trainName, id) => [event('Completed', id, { trainName })],
  },
  Missed: {
    declared: { schedule: '@every 2s', startGraceSeconds: 1 },
    cause: () => [],
    cure: (train, id) => runEnding('Completed', train, { id }),
  },
};

/**
 * Each cause waits for its alert, and each cure for that alert's end, so the record must have
 * exactly one pair for each. A wait that runs out ends the series, and is left to the checker.
 * @param {import('./caller.js').Caller} caller
 * @param {History['troubles'][0]} trouble
 * @param {AbortSignal} enough
 */
async function recur(caller, trouble, enough) {
  const { train, kind } = trouble;
  /** @type {(isWanted: (id?: string) => boolean) => Promise<{ id?: string } | undefined>} */
  const waitForAlert = (isWanted) => {
    const look = async () => {
      const id = (await caller.request('GET', `/v1/alerts?train=${train}`)).body.alerts[0]?.id;
      return isWanted(id) && { id };
    };
    return until(`the alert of ${train} to change`, look, THROUGH_FAULTS).catch(() => undefined);
  };
  for (let isLast = false; !isLast;) {
    const run = `${train}:${trouble.times++}`;
    const cause = TROUBLES[kind].cause(train, run);
    if (cause.length > 0) await caller.publish(...cause);
    const raised = await waitForAlert((id) => id !== undefined);
    isLast = enough.aborted || !raised;
    // A schedule that stayed would be missed again.
    if (isLast && kind === 'Missed') await caller.request('DELETE', `/v1/trains/${train}/schedule`);
    else await caller.publish(...TROUBLES[kind].cure(train, run));
    if (!(await waitForAlert((id) => id !== raised?.id))) return;
  }
}

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {import('./sites.js').Station[]} stations
 * @param {History['troubles']} troubles
 * @returns {Promise<() => Promise<unknown>>} stops them
 */
export async function startTroubles(owner, stations, troubles) {
  for (const site of SITES) {
    for (const [kind, { declared }] of Object.entries(TROUBLES)) {
      const train = `${kind}-${site}`;
      await callerAt(stations, site).publish(manifest(train, declared));
      troubles.push({ site, train, kind, times: 0 });
    }
  }
  const enough = new AbortController();
  const series = Promise.all(
    troubles.map((trouble) => recur(callerAt(stations, trouble.site), trouble, enough.signal)),
  );
  // Whoever stops them gets the error.
  series.catch(() => {});
  const stop = () => (enough.abort(), series);
  defer(owner, stop);
  return stop;
}

/**
 * A read by type passes over the whole log, so each goes on from the last.
 * @param {import('./sites.js').Station} station
 * @returns {() => Promise<History['alerts'][0]>}
 */
export function alertReader({ name, site, hub }) {
  /** @type {History['alerts'][0]['events']} */
  const events = [];
  let cursor = 'start';
  return async () => {
    for await (const page of pagesOfLog(hub, { type: ALERT_TYPES }, cursor)) {
      for (const { eventType, eventId, trainName, alert } of page.events)
        events.push({ type: eventType, id: eventId, train: trainName, kind: alert.kind, alert: alert.id });
      cursor = page.cursor;
    }
    return { site, hub: name, events: [...events], open: (await openAlerts(hub)).map(({ id }) => id) };
  };
}
