// What a campaign saw. The checker reads this and nothing else.

/**
 * @typedef {object} Frame an event or a notice, with only the fields that the checker reads
 * @property {string} type an event's type, or a notice's
 * @property {string} [id] events only
 * @property {string} [run]
 * @property {string} [train]
 * @property {string} [state]
 * @property {string} [phase]
 * @property {number} [attempt]
 * @property {number} [seq]
 * @property {boolean} [presumed]
 * @property {boolean} [correction]
 * @property {boolean} [snapshot]
 * @property {string} [cursor]
 * @property {number} [dropped]
 * @property {number} [happenedAt] an event's timestamp, in ms
 * @property {number} [at] when the subscriber got it, in ms
 */

/**
 * @typedef {object} Subscription one connection of a subscriber
 * @property {'live' | 'record' | 'named'} feed `named` asks by `run=` for what a reconnection left open
 * @property {string} hub
 * @property {Frame[]} frames
 * @property {number} [endedAt] absent if it lasted to the end of the campaign
 */

/**
 * @typedef {object} SubscriberHistory
 * @property {string} name
 * @property {string} site
 * @property {string[]} trains its filter
 * @property {Subscription[]} subscriptions in the order that they were opened
 */

/**
 * @typedef {object} Life one process of a worker
 * @property {string} name its runs' ids begin with this and a colon
 * @property {string} site
 * @property {'Rust' | 'Python' | 'TypeScript'} language
 * @property {'itself' | 'bus' | 'hub'} records
 * @property {Array<{ ended: string, outcome: string }>} endings
 * @property {{ unsent: number, unrecorded: number, shed: number }} [report] absent if it was killed
 */

/**
 * @typedef {object} Flood events published at a subscriber that had stopped reading
 * @property {string} subscriber
 * @property {number} subscription its index
 * @property {string[]} ids
 * @property {number} counted by how much the hub's count of shed events rose
 */

/**
 * @typedef {object} Answer what one hub said of its runs at the end
 * @property {string} site
 * @property {string} hub
 * @property {Map<string, string>} queried how each run stands
 * @property {{ runs: string[], frames: Frame[] }} late what a subscriber asked for by `run=`, and got
 */

/**
 * @typedef {object} StreamRead
 * @property {string} text
 * @property {string} [ending] absent if the stream was open
 * @property {number} [refusal] the status that ended the reading
 */

/**
 * @typedef {object} WrittenStream
 * @property {string} site
 * @property {string} run
 * @property {Life['language'] | 'HTTP'} writer
 * @property {string} written all that may have been sent
 * @property {number} acknowledged how much of that the hub is known to have taken
 * @property {string} [ending] the only right one, if the faults have no say in it
 * @property {string} [refusal] of an append that should have been taken
 * @property {Record<string, StreamRead>} reads by reader
 */

/**
 * @typedef {object} Delivery one request to a webhook's receiver
 * @property {string} site
 * @property {string} webhook
 * @property {string} id
 * @property {number} sentAt in seconds
 * @property {string} signature
 * @property {string} text
 * @property {boolean} isAccepted
 */

/**
 * @typedef {object} Alerts what one hub said of its alerts at the end
 * @property {string} site
 * @property {string} hub
 * @property {Array<{ type: string, id: string, train: string, kind: string, alert: string }>} events
 * @property {string[]} open
 */

/**
 * @typedef {object} History
 * @property {string[]} faults
 * @property {Array<{ hub: string, text: string }>} output what each process of a hub logged
 * @property {string[]} crashes of processes that no fault had stopped
 * @property {Array<{ kind: 'run' | 'delivery' | 'commit' | 'takeover', subject: string, during: string,
 *   failure?: string }>} probes work that had to finish before a fault was lifted
 * @property {Life[]} lives
 * @property {Array<{ site: string, id: string }>} acknowledged events that got a 200
 * @property {Array<{ site: string, hub: string, events: Frame[] }>} logs as each hub gave them at the end
 * @property {Answer[]} answers
 * @property {SubscriberHistory[]} subscribers
 * @property {Flood[]} floods
 * @property {Array<{ what: string, value: number, limit: number }>} gauges
 * @property {Array<{ path: string, sha256?: string }>} fates paths whose last acknowledged change is
 *   known; without a checksum, it was a delete or a refusal
 * @property {Array<{ hub: string, files: Record<string, { sha256: string, properties: string }> }>} holdings
 * @property {Array<{ what: string, pages: number, limit: number }>} costs of reads
 * @property {WrittenStream[]} streams
 * @property {Delivery[]} deliveries in the order that they came
 * @property {Array<{ site: string, train: string, kind: string, times: number }>} troubles causes for alerts
 * @property {Alerts[]} alerts
 */

/** @returns {History} */
export function emptyHistory() {
  return {
    faults: [],
    output: [],
    crashes: [],
    probes: [],
    lives: [],
    acknowledged: [],
    logs: [],
    answers: [],
    subscribers: [],
    floods: [],
    gauges: [],
    fates: [],
    holdings: [],
    costs: [],
    streams: [],
    deliveries: [],
    troubles: [],
    alerts: [],
  };
}

/**
 * @param {any} sent a frame as /ws gives it
 * @returns {Frame}
 */
export function toFrame(sent) {
  const { eventType, eventId, externalId, trainName, trainState, attempt, seq, presumed, cursor, dropped } = sent;
  if (!eventType) return { type: sent.type, cursor, dropped };
  return {
    type: eventType,
    id: eventId,
    run: externalId,
    train: trainName,
    state: trainState,
    phase: sent.phase,
    attempt,
    seq,
    presumed,
    correction: sent.correction,
    snapshot: sent.snapshot,
    cursor,
    happenedAt: Date.parse(sent.timestamp),
  };
}

/** @param {Frame} frame */
export const isOutcome = ({ type }) => type === 'Completed' || type === 'Failed' || type === 'Cancelled';

/** @param {Frame} frame */
export const isOpen = ({ state }) => state === 'Pending' || state === 'InProgress';

/**
 * An id need only be unique in its run.
 * @param {Frame} event
 */
export const identity = ({ run, id }) => `${run} ${id}`;

/**
 * As its first hub gave it.
 * @param {History['logs']} logs
 */
export const logOfEachSite = (logs) => [
  ...new Map(logs.toReversed().map(({ site, events }) => [site, events])).values(),
];
