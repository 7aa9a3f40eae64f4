// The runs that a campaign posts over HTTP. Each is a list of turns, and a turn is the events that
// it adds to one request.
import { event, step } from '../support/events.js';

/** @typedef {Array<Array<{ eventId: string }>>} Course */

const LEASE = { leaseSeconds: 1 };
/** Outlasts that lease. */
const SILENCE = Array.from({ length: 9 }, () => []);

/** @type {Array<(id: string) => Course>} */
export const COURSES = [
  (id) => [
    [
      event('Started', id, { seq: 1 }),
      step('JunctionCompleted', id, 0, { seq: 2 }),
      event('Completed', id, { seq: 3 }),
    ],
  ],
  (id) => [[event('Queued', id, { waitSeconds: 2 })], [event('Started', id)], [event('Completed', id)]],
  (id) => [[event('Queued', id, { waitSeconds: 2 })], [event('Cancelled', id)]],
  // Its clock is ahead, and its start is overtaken.
  (id) => [
    [event('Completed', id)],
    [event('Started', id, { timestamp: new Date(Date.now() + 60_000).toISOString() })],
  ],
  // Its id is used again.
  (id) => ['Started', 'Failed', 'Started', 'Completed'].map((type) => [event(type, id)]),
  // Two runs overlap under one id.
  (id) => [
    [event('Started', id, { metadataId: 1 })],
    [event('Started', id, { metadataId: 2 })],
    [event('Completed', id, { metadataId: 2 })],
    [event('Failed', id, { metadataId: 1 })],
  ],
  (id) => [
    [event('Started', id, LEASE), event('Waiting', id, { reason: 'children', waitSeconds: 5 })],
    ...SILENCE,
    [event('Resumed', id)],
    [event('Completed', id)],
  ],
  // It is presumed lost, and returns.
  (id) => [
    [event('Started', id, LEASE)],
    ...SILENCE,
    [event('Progress', id, { progress: { done: 1 } })],
    [event('Completed', id)],
  ],
  // It is lost, and delivered again.
  (id) => [
    [event('Started', id, { ...LEASE, redeliverSeconds: 5, attempt: 1 })],
    ...SILENCE,
    [event('Started', id, { attempt: 2 })],
    [event('Completed', id, { attempt: 2 })],
  ],
  // It is lost for good.
  (id) => [[event('Started', id, { ...LEASE, redeliverSeconds: 1 })]],
];
