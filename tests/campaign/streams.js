// Streams that are written and followed over HTTP, and what the hubs hold of every stream in the end.
import { setTimeout as pause } from 'node:timers/promises';
import { producer } from '../streams/streams.js';
import { event } from '../support/events.js';
import { THROUGH_FAULTS, callerAt } from './caller.js';
import { TRAIN } from './load.js';
import { repeat } from './repeat.js';
import { SITES } from './sites.js';

/** @typedef {import('./history.js').WrittenStream} WrittenStream */
/** @typedef {import('./history.js').StreamRead} StreamRead */
/** @typedef {import('./caller.js').Caller} Caller */

const ENDINGS = ['Finished', 'Completed', 'Failed', 'Cancelled', 'Lost'];
const APPENDS = 5;
const APPEND_EVERY_MS = 200;
const TEXT = { 'content-type': 'text/plain' };

/** @param {string} run */
const pathOf = (run) => `/v1/runs/${run}/streams/answer`;

/**
 * Reads to the stream's end or, unless it is to wait for more, to what there is.
 * @param {Pick<Caller, 'request'>} source
 * @param {string} run
 * @param {{ waits: boolean }} manner
 * @returns {Promise<StreamRead>}
 */
async function read(source, run, { waits }) {
  const deadline = Date.now() + THROUGH_FAULTS.timeoutMs;
  for (let [text, offset] = ['', '-1']; ;) {
    const answer = await source.request('GET', `${pathOf(run)}?offset=${offset}${waits ? '&live=long-poll' : ''}`);
    if (answer.status >= 300) return { text, refusal: answer.status };
    [text, offset] = [text + answer.text, `${answer.headers.get('stream-next-offset')}`];
    const ending = answer.headers.get('trackside-stream-ending') ?? undefined;
    const isAtEnd = answer.headers.has('stream-up-to-date');
    if (isAtEnd && (ending || !waits || Date.now() > deadline)) return { text, ending };
  }
}

/**
 * @param {Caller} caller
 * @param {WrittenStream} stream
 */
async function write(caller, stream) {
  const { run, ending } = stream;
  /** @type {(seq: number, body: string, more?: object) => Promise<boolean>} */
  const append = async (seq, body, more) => {
    stream.written += body;
    const headers = { ...TEXT, ...producer(1, seq).headers, ...more };
    const { status, text } = await caller.request('POST', pathOf(run), { body, headers });
    if (status < 300) stream.acknowledged = stream.written.length;
    else if (status !== 409 || ending !== 'Lost') stream.refusal = `${status} ${text}`;
    return status < 300;
  };
  for (let seq = 0; seq < APPENDS; seq += 1) {
    if (!(await append(seq, `${run} ${seq};`.repeat(1 + seq ** 2)))) break;
    await pause(APPEND_EVERY_MS);
  }
  if (ending === 'Finished') await append(APPENDS, 'the end', { 'stream-closed': 'true' });
  if (ending === 'Lost') return;
  await caller.publish(event(ending === 'Finished' ? 'Completed' : `${ending}`, run, { trainName: TRAIN }));
}

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {import('./sites.js').Station[]} stations
 * @param {WrittenStream[]} streams
 * @returns {() => Promise<unknown>} stops them
 */
export function startStreams(owner, stations, streams) {
  /** @param {string} site */
  const writerAt = (site) => {
    let begun = 0;
    const writeOne = async () => {
      const [ending, run] = [ENDINGS[begun % ENDINGS.length], `stream.${site}:${begun++}`];
      const caller = callerAt(stations, site);
      await caller.publish(event('Started', run, { trainName: TRAIN, leaseSeconds: ending === 'Lost' ? 1 : 600 }));
      const { status, text } = await caller.request('PUT', pathOf(run), { headers: TEXT });
      if (status === 409 && ending === 'Lost') return;
      if (status >= 300) throw new Error(`The stream of ${run} was not created: ${status} ${text}`);
      /** @type {WrittenStream} */
      const stream = { site, run, writer: 'HTTP', ending, written: '', acknowledged: 0, reads: {} };
      streams.push(stream);
      const following = read(callerAt(stations, site), run, { waits: true });
      [stream.reads['its follower']] = await Promise.all([following, write(caller, stream)]);
    };
    return repeat(owner, APPEND_EVERY_MS, writeOne);
  };
  const stops = SITES.map(writerAt);
  return () => Promise.all(stops.map((stop) => stop()));
}

/**
 * @param {import('./sites.js').Station} station
 * @param {WrittenStream[]} streams
 */
export async function readStreams(station, streams) {
  const caller = callerAt([station], station.site);
  for (const { run, reads } of streams.filter(({ site }) => site === station.site)) {
    reads[station.name] = await read(caller, run, { waits: false });
  }
}
