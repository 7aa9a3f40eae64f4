// Fills a record with runs of three junctions, one tag and 200 bytes of output.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { event, step } from '../../tests/support/events.js';
import { until } from '../../tests/support/until.js';
import { PATIENTLY } from '../timing.js';

/** @typedef {import('../../tests/support/hub.js').Hub} Hub */
/** @typedef {{ database: string, runs: number }} Plan */
/** @typedef {(owner: import('../../tests/support/scope.js').Owner, plan: Plan) => Promise<import('../runner.js').Report>} Benchmark */

export const EVENTS_IN_A_RUN = 8;
export const RUNS_OF_A_TENANT = 10;
export const RUNS_IN_A_POST = 250;
const CLIENTS = 4;

/** @param {number} number */
export function runNumbered(number) {
  const [id, fields] = [`run-${number}`, { trainName: `Train${number % 12}` }];
  return [
    event('Started', id, { ...fields, tags: { tenant: `t${Math.floor(number / RUNS_OF_A_TENANT)}` } }),
    ...[0, 1, 2].flatMap((n) => [step('JunctionStarted', id, n, fields), step('JunctionCompleted', id, n, fields)]),
    event(number % 23 === 0 ? 'Failed' : 'Completed', id, { ...fields, output: randomBytes(99).toString('hex') }),
  ];
}

/**
 * Sends it again while the hub is too busy for it.
 * @param {Hub} hub
 * @param {object[]} events
 */
export async function publishPatiently(hub, events) {
  const body = JSON.stringify(events);
  const post = () => hub.post('/v1/events', body).then((answer) => answer.status !== 503 && answer);
  const answer = await until('a post to be taken', post, PATIENTLY);
  assert.equal(answer.status, 200, answer.text);
  return { cursor: `${answer.body.cursor}`, bytes: body.length };
}

export class Filler {
  runs = 0;
  postedBytes = 0;
  /** @type {string[]} for each post, a cursor from before it */
  #cursors = [];
  #latest = 'start';

  /**
   * @param {Hub} hub
   * @param {number} runs how many the record is to have
   */
  async fillTo(hub, runs) {
    const client = async () => {
      while (this.runs < runs) {
        const first = this.runs;
        this.runs += RUNS_IN_A_POST;
        this.#cursors.push(this.#latest);
        const events = Array.from({ length: RUNS_IN_A_POST }, (_, n) => runNumbered(first + n)).flat();
        const { cursor, bytes } = await publishPatiently(hub, events);
        this.#latest = cursor;
        this.postedBytes += bytes;
      }
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
  }

  /** @param {number} number a run's */
  cursorBefore(number) {
    return this.#cursors[Math.floor(number / RUNS_IN_A_POST)];
  }
}
