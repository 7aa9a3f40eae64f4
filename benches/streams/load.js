// Writers and SSE readers on raw sockets, which parse no more than they must: the load shares the
// machine with the server. A chunk is a mark and the time when it was written, in microseconds.
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { defer } from '../../tests/support/scope.js';
import { Hopeless, until } from '../../tests/support/until.js';
import { processorMs } from '../../tests/support/usage.js';

/** @typedef {import('../../tests/support/scope.js').Owner} Owner */
/** @typedef {{ readers: number, rate: number, seconds: number }} Load `readers` and `rate` are for each stream */

const CHUNK_BYTES = 20;
const MARK = '@'.charCodeAt(0);
const ZERO = '0'.charCodeAt(0);
const WARM_UP_SECONDS = 2;
const incoming = Buffer.alloc(1 << 16);
const microseconds = () => Math.round(performance.now() * 1000);

/** What all the sockets of one measurement have seen. */
class Tally {
  written = 0;
  acknowledged = 0;
  /** @type {number[]} in seconds, from a write to each read of it */
  delays = [];
  /** @type {string | undefined} */
  fault;
}

/**
 * @param {Owner} owner
 * @param {number} port
 * @param {Tally} tally
 * @param {(length: number) => void} onBytes they are at the start of `incoming`
 */
async function open(owner, port, tally, onBytes) {
  const callback = (/** @type {number} */ length) => (onBytes(length), true);
  const socket = connect({ port, host: '127.0.0.1', noDelay: true, onread: { buffer: incoming, callback } });
  defer(owner, () => socket.destroy());
  await once(socket, 'connect');
  socket.on('error', () => {}).on('close', () => (tally.fault ??= 'The server closed a connection.'));
  return socket;
}

/**
 * @param {Owner} owner
 * @param {number} port
 * @param {string} path
 * @param {Tally} tally
 */
async function startReader(owner, port, path, tally) {
  let [digitsLeft, time, previous] = [0, 0, 0];
  /** @type {(value?: unknown) => void} */
  let onAnswer;
  const answered = new Promise((resolve) => (onAnswer = resolve));
  const socket = await open(owner, port, tally, (length) => {
    if (previous === 0) onAnswer();
    const now = microseconds();
    for (let at = 0; at < length; at += 1) {
      if (digitsLeft > 0) {
        time = time * 10 + incoming[at] - ZERO;
        if (--digitsLeft > 0) continue;
        if (time <= previous || time > now) tally.fault ??= `A reader of ${path} got a chunk twice, or a damaged one.`;
        tally.delays.push((now - time) / 1e6);
        previous = time;
      } else if (incoming[at] === MARK) {
        digitsLeft = CHUNK_BYTES - 1;
        time = 0;
      }
    }
  });
  socket.write(`GET ${path}?offset=-1&live=sse HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n`);
  await Promise.race([answered, once(socket, 'close')]);
}

/**
 * @param {Owner} owner
 * @param {number} port
 * @param {string} path
 * @param {Tally} tally
 * @returns {Promise<() => void>} appends a chunk, unless the last one is still unanswered
 */
async function startWriter(owner, port, path, tally) {
  const head = `POST ${path} HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: text/plain\r\ncontent-length: ${CHUNK_BYTES}\r\n\r\n@`;
  let isWaiting = false;
  const socket = await open(owner, port, tally, (length) => {
    if (incoming['HTTP/1.1 '.length] !== ZERO + 2) tally.fault ??= incoming.toString('utf8', 0, length);
    isWaiting = false;
    tally.acknowledged += 1;
  });
  return () => {
    if (isWaiting) return;
    isWaiting = true;
    tally.written += 1;
    socket.write(head + `${microseconds()}`.padStart(CHUNK_BYTES - 1, '0'), 'latin1');
  };
}

/**
 * Gives the writers their turns, spread evenly, and waits until every reader has every chunk.
 * @param {Array<() => void>} writers
 * @param {Tally} tally
 * @param {Load} load
 */
async function drive(writers, tally, { readers, rate, seconds }) {
  Object.assign(tally, new Tally(), { fault: tally.fault });
  const start = performance.now();
  for (let turn = 0, elapsed = 0; elapsed < seconds; elapsed = (performance.now() - start) / 1000) {
    for (const due = elapsed * rate * writers.length; turn < due; turn += 1) writers[turn % writers.length]();
    await pause(1);
  }
  await until('every reader to have every chunk', () => {
    if (tally.fault) throw new Hopeless(tally.fault);
    return tally.acknowledged === tally.written && tally.delays.length === tally.written * readers;
  });
}

/**
 * @param {Owner} owner
 * @param {import('./servers.js').Server} server
 * @param {Load} load
 */
export async function measure(owner, { child, port, paths }, load) {
  const tally = new Tally();
  const writers = [];
  for (const path of paths) {
    for (let n = 0; n < load.readers; n += 1) await startReader(owner, port, path, tally);
  }
  for (const path of paths) writers.push(await startWriter(owner, port, path, tally));
  await drive(writers, tally, { ...load, seconds: WARM_UP_SECONDS });

  const [serverBefore, ownBefore] = [processorMs(child), process.cpuUsage()];
  await drive(writers, tally, load);
  const { user, system } = process.cpuUsage(ownBefore);
  const serverMs = processorMs(child) - serverBefore;
  const delays = Float64Array.from(tally.delays).sort();
  const percentile = (/** @type {number} */ share) => delays[Math.ceil(delays.length * share) - 1] * 1000;
  return {
    chunksPerSecond: Math.round(tally.written / load.seconds),
    cpuPerChunk: (serverMs * 1000) / tally.written,
    p50: percentile(0.5),
    p99: percentile(0.99),
    loadPercent: Math.round((user + system) / load.seconds / 10_000),
  };
}
