// A subscriber as the manual asks for one: on the record feed it resumes from its cursor, and on
// the live feed it asks by `run=` for the runs that it had open. It prints all that it gets.
import { CLIENTS } from '../support/protocols.js';
import { toFrame } from './history.js';
import { OpenRuns } from './open-runs.js';

/**
 * @typedef {object} Orders
 * @property {keyof typeof CLIENTS} protocol
 * @property {Array<{ name: string, url: string }>} hubs
 * @property {string[]} trains
 * @property {string} cursor
 * @property {Array<[string, number]>} open
 */

const RECONNECT_MS = 200;
const RUNS_IN_A_QUERY = 100;

/** @type {Orders} */
const orders = JSON.parse(process.argv[2]);
const runs = new OpenRuns(orders.open);
let { cursor } = orders;
let opened = 0;

/** @param {object} line */
const print = (line) => process.stdout.write(`${JSON.stringify(line)}\n`);

/**
 * @param {import('./history.js').Subscription['feed']} feed
 * @param {Orders['hubs'][0]} hub
 * @param {import('../support/hub.js').Query} query
 * @param {(frame: import('./history.js').Frame) => void} onFrame
 * @param {() => void} onEnd
 * @returns {() => void} ends it
 */
function subscribe(feed, hub, query, onFrame, onEnd) {
  const number = opened++;
  let isOver = false;
  const end = () => {
    if (isOver) return;
    isOver = true;
    print({ number, endedAt: Date.now() });
    close();
    onEnd();
  };
  /** @param {any} sent */
  const take = (sent) => {
    if (isOver) return;
    const frame = { ...toFrame(sent), at: Date.now() };
    print({ number, frame });
    onFrame(frame);
  };
  print({ number, feed, hub: hub.name });
  const close = CLIENTS[orders.protocol]({ url: hub.url, query }, take, end);
  return end;
}

/** @param {number} turn */
const hubAt = (turn) => orders.hubs[turn % orders.hubs.length];

/** @param {number} turn */
function followRecord(turn) {
  subscribe(
    'record',
    hubAt(turn),
    { train: orders.trains, after: cursor },
    (frame) => (cursor = frame.cursor ?? cursor),
    () => setTimeout(followRecord, RECONNECT_MS, turn + 1),
  );
}

/** @param {number} turn */
function followLive(turn) {
  /** @type {Array<() => void>} */
  const helpers = [];
  const end = subscribe(
    'live',
    hubAt(turn),
    { train: orders.trains },
    (frame) => {
      runs.note(frame);
      const left = frame.type === 'subscribed' ? [...runs.open.keys()] : [];
      while (left.length > 0) helpers.push(askFor(left.splice(0, RUNS_IN_A_QUERY), hubAt(turn), end));
    },
    () => {
      helpers.forEach((endHelper) => endHelper());
      setTimeout(followLive, RECONNECT_MS, turn + 1);
    },
  );
}

/**
 * @param {string[]} names
 * @param {Orders['hubs'][0]} hub
 * @param {() => void} onLost
 */
function askFor(names, hub, onLost) {
  const isDone = () => !names.some((name) => runs.open.has(name));
  const end = subscribe(
    'named',
    hub,
    { run: names },
    (frame) => {
      runs.note(frame);
      if (isDone()) end();
    },
    () => isDone() || onLost(),
  );
  return end;
}

followLive(0);
followRecord(1);
