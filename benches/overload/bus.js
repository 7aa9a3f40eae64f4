// More events on Redis than the record can take, and more than the hub can read. Every run completes.
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { startHub } from '../../tests/support/hub.js';
import { publishCommand, startRedis } from '../../tests/support/redis.js';
import { defer } from '../../tests/support/scope.js';
import { subscribe } from '../../tests/support/subscriber.js';
import { startWorker } from '../../tests/support/worker.js';
import { newRecord } from '../record.js';
import { secondsOf } from '../timing.js';
import { caughtUp, gapsIn, leaseSecondsOf, tally } from './verdicts.js';

const EVENTS_IN_A_RUN = 4;
const TURNS_IN_A_SECOND = 20;
const ENDING_MEANWHILE = 200;

/**
 * Only the start has the tags.
 * @param {string} trainName
 * @param {number} number
 * @param {number} leaseSeconds
 * @returns {string[]} a command for each event
 */
function commandsOf(trainName, number, leaseSeconds) {
  const junction = { position: 0, name: 'Load' };
  return [
    { eventType: 'Started', leaseSeconds, tags: { tenant: `t${number % 1000}` } },
    { eventType: 'JunctionStarted', junction },
    { eventType: 'JunctionCompleted', junction },
    { eventType: 'Completed', output: '{"rows":312}' },
  ].map((fields, n) =>
    publishCommand(JSON.stringify({ ...fields, eventId: `${n}`, externalId: `${trainName}-${number}`, trainName })),
  );
}

/**
 * @param {import('../../tests/support/scope.js').Owner} owner
 * @param {import('./verdicts.js').Plan} plan
 */
async function startRig(owner, plan) {
  const leaseSeconds = leaseSecondsOf(plan);
  const redis = await startRedis(owner);
  const hub = await startHub(owner, { 'bus.redis': redis.url, ...(await newRecord(owner, plan.database)).settings });
  const failures = await subscribe(owner, 'websocket', hub, { type: 'Failed', train: ['Flood', 'Plain', 'Worker'] });
  const socket = connect(redis.port, '127.0.0.1').resume();
  defer(owner, () => socket.destroy());

  return {
    redis,
    hub,
    leaseSeconds,
    /** @param {string} commands */
    send: async (commands) => socket.write(commands) || once(socket, 'drain'),
    /**
     * @param {number} first
     * @param {number} length
     */
    floodOf: (first, length) =>
      Array.from({ length }, (_, n) => commandsOf('Flood', first + n, leaseSeconds).join('')).join(''),
    /**
     * @param {number} runs how many the flood had
     * @returns {Promise<import('../runner.js').Figure[]>}
     */
    async judge(runs) {
      await caughtUp(hub, leaseSeconds);
      const [counts, gaps] = [await tally(hub, 'Flood'), await gapsIn(hub)];
      const lost = {
        record: await hub.metric('queue_shed_total', { queue: 'record' }),
        bus: await hub.metric('bus_reconnects_total'),
      };
      const untold = Object.entries(lost).filter(([reason, count]) => count > 0 && !gaps.includes(reason));
      const blamed = failures.events.filter(({ failureException }) => failureException !== 'OutcomeLost');
      return [
        { label: "Events shed by the record's queue", value: lost.record, unit: '' },
        { label: 'Times that Redis dropped the hub', value: lost.bus, unit: '' },
        { label: "The flood's runs that are recorded as Completed", value: (100 * counts.Completed) / runs, unit: '%' },
        { label: 'As OutcomeLost', value: counts.OutcomeLost, unit: '' },
        { label: 'As WorkerLost', value: counts.WorkerLost, unit: '', under: 1 },
        { label: 'As still open', value: counts.InProgress, unit: '', under: 1 },
        // The tags of a start that the hub never heard cannot be kept.
        { label: 'Without their tags', value: counts.untagged, unit: '', under: lost.bus > 0 ? undefined : 1 },
        { label: 'Live failures that blame a worker', value: blamed.length, unit: '', under: 1 },
        { label: 'Gaps in the record', value: gaps.length, unit: '' },
        { label: 'Kinds of loss that have no gap', value: untold.length, unit: '', under: 1 },
      ];
    },
  };
}

/** @type {import('./verdicts.js').Benchmark} */
export async function busRate(owner, plan) {
  const [rate, seconds] = plan.quick ? [8000, 2] : [50_000, 24];
  const { send, floodOf, judge } = await startRig(owner, plan);
  const [turns, runsInATurn] = [seconds * TURNS_IN_A_SECOND, rate / EVENTS_IN_A_RUN / TURNS_IN_A_SECOND];
  const start = performance.now();
  const took = await secondsOf(async () => {
    for (let turn = 0; turn < turns; turn += 1) {
      await send(floodOf(turn * runsInATurn, runsInATurn));
      await pause(Math.max(0, start + ((turn + 1) * 1000) / TURNS_IN_A_SECOND - performance.now()));
    }
  });
  return {
    title: `${rate} events a second on Redis for ${seconds} s, on ${plan.database}`,
    figures: [
      { label: 'The rate that was reached', value: seconds / took, unit: '×' },
      ...(await judge(turns * runsInATurn)),
    ],
  };
}

/** @type {import('./verdicts.js').Benchmark} */
export async function busBurst(owner, plan) {
  const runs = (plan.quick ? 16_000 : 400_000) / EVENTS_IN_A_RUN;
  const { redis, hub, leaseSeconds, send, floodOf, judge } = await startRig(owner, plan);
  if (plan.quick) await redis.command('CONFIG', 'SET', 'client-output-buffer-limit', 'pubsub 32kb 0 0');
  const [first, second] = [floodOf(0, runs * 0.9), floodOf(runs * 0.9, runs * 0.1)];
  const worker = await startWorker(owner, { redis: redis.url, leaseMs: leaseSeconds * 1000 });
  const plain = Array.from({ length: ENDING_MEANWHILE }, (_, n) => commandsOf('Plain', n, leaseSeconds));
  for (const n of plain.keys()) worker.start({ id: `Worker-${n}`, train: 'Worker', steps: [{ wait: true }] });
  await hub.runInState(`Worker-${ENDING_MEANWHILE - 1}`, 'InProgress');
  await send(plain.map(([start]) => start).join(''));
  await hub.runInState(`Plain-${ENDING_MEANWHILE - 1}`, 'InProgress');

  const took = await secondsOf(async () => {
    await send(first);
    for (const n of plain.keys()) worker.release(`Worker-${n}`);
    await send(plain.map((commands) => commands.at(-1)).join('') + second);
  });
  const figures = await judge(runs);
  const [workers, plains] = [await tally(hub, 'Worker'), await tally(hub, 'Plain')];
  return {
    title: `${runs * EVENTS_IN_A_RUN} events at once on Redis, while ${2 * ENDING_MEANWHILE} runs end, on ${plan.database}`,
    figures: [
      { label: 'The burst took', value: took, unit: 's' },
      ...figures,
      {
        label: "A worker's runs that are not Completed",
        value: ENDING_MEANWHILE - workers.Completed,
        unit: '',
        under: 1,
      },
      { label: "A plain publisher's runs that are OutcomeLost", value: plains.OutcomeLost, unit: '' },
      {
        label: 'That are neither that nor Completed',
        value: ENDING_MEANWHILE - plains.Completed - plains.OutcomeLost,
        unit: '',
        under: 1,
      },
    ],
  };
}
