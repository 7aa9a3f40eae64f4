// What must not slow a post: other runs that are open, its own run's length, and a distant hub.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { repeat } from '../../tests/campaign/repeat.js';
import { event, step, uniqueName, wholeRun } from '../../tests/support/events.js';
import { startHub } from '../../tests/support/hub.js';
import { freePort } from '../../tests/support/ports.js';
import { startRedis } from '../../tests/support/redis.js';
import { defer } from '../../tests/support/scope.js';
import { processorMs } from '../../tests/support/usage.js';
import { newRecord } from '../record.js';
import { percentileMs, secondsOf, secondsOfEach } from '../timing.js';
import { publishPatiently } from './fill.js';

const DISTANCE_MS = 20;
const BATCH = 200;

/**
 * How long each post takes, for a publisher that sends one after another.
 * @param {import('./fill.js').Hub} hub
 * @param {number} runs the benchmark's size; at its full size this outlasts a round of heartbeats
 */
async function timePosts(hub, runs) {
  const seconds = [];
  for (const end = performance.now() + Math.min(10_000, 1000 + runs / 100); performance.now() < end;)
    seconds.push(await secondsOf(() => publishPatiently(hub, wholeRun(uniqueName('unrelated')))));
  return seconds;
}

/** @type {import('./fill.js').Benchmark} */
export async function openRuns(owner, { database, runs }) {
  const hub = await startHub(owner, (await newRecord(owner, database)).settings);
  const alone = await timePosts(hub, runs);
  const workers = Array.from({ length: runs / 10 / BATCH }, (_, worker) =>
    Array.from({ length: BATCH }, (_, n) => `open-${worker}-${n}`),
  );
  for (const ids of workers)
    await publishPatiently(
      hub,
      ids.map((id) => event('Started', id, { leaseSeconds: 3600 })),
    );

  const [before, restMs] = [processorMs(hub.child), Math.min(5000, 1000 + runs / 200)];
  await pause(restMs);
  const busy = (processorMs(hub.child) - before) / restMs;
  const resting = await timePosts(hub, runs);
  // Each run is named every 5 s, as it is under the default lease.
  let turn = 0;
  const beat = () => publishPatiently(hub, [{ eventType: 'Heartbeat', runs: workers[turn++ % workers.length] }]);
  const lanes = Math.min(workers.length, 25);
  for (let lane = 0; lane < lanes; lane += 1) repeat(owner, (5000 * lanes) / workers.length, beat);
  const beating = await timePosts(hub, runs);

  return {
    title: `${workers.length * BATCH} open runs, on ${database}`,
    figures: [
      { label: "The hub's share of a core at rest", value: busy * 100, unit: '%' },
      { label: 'An unrelated post with none open, p99', value: percentileMs(alone, 0.99), unit: 'ms' },
      ...Object.entries({ 'at rest': resting, 'sending heartbeats': beating }).flatMap(([state, seconds]) => [
        { label: `With all of them ${state}, p99`, value: percentileMs(seconds, 0.99), unit: 'ms' },
        { label: '  the slowest', value: percentileMs(seconds, 1), unit: 'ms' },
        {
          label: '  the time for a post, against none open',
          value: alone.length / seconds.length,
          unit: '×',
          under: seconds === resting ? 1.5 : undefined,
        },
      ]),
    ],
  };
}

/** @type {import('./fill.js').Benchmark} */
export async function longRun(owner, { database, runs }) {
  const hub = await startHub(owner, (await newRecord(owner, database)).settings);
  const batches = Math.max(20, Math.min(300, Math.ceil((runs * 0.06) / BATCH)));
  await hub.publish(event('Started', 'long'));
  const seconds = await secondsOfEach(batches, (turn) =>
    publishPatiently(
      hub,
      Array.from({ length: BATCH }, (_, n) => step('JunctionCompleted', 'long', turn * BATCH + n)),
    ),
  );
  const [first, last] = [seconds.slice(0, 10), seconds.slice(-10)].map((part) => percentileMs(part, 0.5));
  return {
    title: `one run of ${batches * BATCH} steps, in batches of ${BATCH}, on ${database}`,
    figures: [
      { label: 'The first ten batches, median', value: first, unit: 'ms' },
      { label: 'The last ten, against those', value: last / first, unit: '×', under: 2 },
    ],
  };
}

/**
 * A link to a loopback port, over which a round trip takes DISTANCE_MS.
 * @param {import('../../tests/support/scope.js').Owner} owner
 * @param {number} targetPort
 */
async function startLongLink(owner, targetPort) {
  const later = (/** @type {() => unknown} */ act) => setTimeout(act, DISTANCE_MS / 2);
  const server = createServer({ noDelay: true }, (client) => {
    const target = connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [client, target],
      [target, client],
    ]) {
      from.on('data', (chunk) => later(() => to.write(chunk)));
      from.on('error', () => {}).on('close', () => later(() => to.destroy()));
    }
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  defer(owner, () => server.close());
  return port;
}

/** @type {import('./fill.js').Benchmark} */
export async function distantHub(owner, { database, runs }) {
  const [redis, { settings }] = [await startRedis(owner), await newRecord(owner, database)];
  const far = new URL(settings['record.database']);
  far.port = `${await startLongLink(owner, Number(far.port))}`;
  const hub = await startHub(owner, { 'bus.redis': redis.url, ...settings });
  const alone = await timePosts(hub, runs);
  await startHub(owner, { 'bus.redis': redis.url, 'record.database': far.href });
  const beside = await timePosts(hub, runs);
  return {
    title: `one publisher, and an idle hub that is ${DISTANCE_MS} ms from ${database}`,
    figures: [
      { label: 'A post without that hub, median', value: percentileMs(alone, 0.5), unit: 'ms' },
      { label: 'With it, p99', value: percentileMs(beside, 0.99), unit: 'ms' },
      {
        label: 'The time for a post with it, against without',
        value: alone.length / beside.length,
        unit: '×',
        under: 1.3,
      },
    ],
  };
}
