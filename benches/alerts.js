// What many schedules cost a hub at rest, and how soon an alert that is due reaches its webhook.
//
//   cargo build --release
//   TRACKSIDE_BIN=target/release/trackside node benches/alerts.js [--database sqlite|postgres] [NAME]...
//
// The names are rest and delay. It needs what tests/install provides, and exits with 1 if it misses a
// target. With fewer --schedules or --seconds, it judges nothing.
import { setTimeout as pause } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { judgedFor, manifest, openAlerts, runEnding } from '../tests/alerts/alerts.js';
import { startReceiver, webhookTable } from '../tests/alerts/receiver.js';
import { event } from '../tests/support/events.js';
import { startHub } from '../tests/support/hub.js';
import { processorMs } from '../tests/support/usage.js';
import { DATABASES, newRecord } from './record.js';
import { choose, runBenchmarks } from './runner.js';
import { percentileMs } from './timing.js';

/** @typedef {import('../tests/support/hub.js').Hub} Hub */
/** @typedef {import('../tests/support/scope.js').Owner} Owner */
/** @typedef {{ database: string, schedules: number, seconds: number }} Plan */

const FULL = { schedules: 10_000, seconds: 30 };
const ZONES = ['UTC', 'Europe/Berlin', 'America/New_York', 'Asia/Kolkata', 'Australia/Sydney'];
const ALERTS_OF_A_KIND = 30;

/**
 * @param {Owner} owner
 * @param {Plan} plan
 */
async function startPaging(owner, { database }) {
  const pager = await startReceiver(owner);
  const { settings } = await newRecord(owner, database);
  const config = webhookTable({ url: pager.url, filter: 'type=AlertRaised' });
  const hub = await startHub(owner, { ...settings, 'alerts.catch_up': '1s' }, { config });
  return { hub, pager };
}

/**
 * Daily schedules in several zones, each between 2 and 23 hours away.
 * @param {Hub} hub
 * @param {number} count
 */
async function declareSchedules(hub, count) {
  const hours = ZONES.map((timeZone) =>
    Number(new Date().toLocaleString('en', { timeZone, hour: 'numeric', hourCycle: 'h23' })),
  );
  const manifests = Array.from({ length: count }, (_, n) => {
    const zone = n % ZONES.length;
    const schedule = `${n % 59} ${(hours[zone] + 3 + (n % 19)) % 24} * * *`;
    return manifest(`Job${n}`, { schedule, timeZone: ZONES[zone], timeoutSeconds: 3600 });
  });
  await hub.publish(manifests);
  await judgedFor(hub, 2);

  let watched = 0;
  for (let after; after !== null;) {
    /** @type {{ schedules: Array<{ nextRunAt?: string }>, next?: string }} */
    const { schedules, next } = await hub.read('/v1/schedules', { after, limit: 500 });
    watched += schedules.filter(({ nextRunAt }) => nextRunAt).length;
    after = next ?? null;
  }
  if (watched !== count) throw new Error(`The hub watches ${watched} of ${count} schedules.`);
}

/**
 * @param {Hub} hub
 * @param {number} seconds
 */
async function percentOfCore({ child }, seconds) {
  const before = processorMs(child);
  await pause(seconds * 1000);
  return (processorMs(child) - before) / seconds / 10;
}

/**
 * @param {Owner} owner
 * @param {Plan} plan
 */
async function rest(owner, plan) {
  const { hub } = await startPaging(owner, plan);
  const [empty, emptyBytes] = [await percentOfCore(hub, plan.seconds), hub.child.residentBytes()];
  await declareSchedules(hub, plan.schedules);
  const loaded = await percentOfCore(hub, plan.seconds);
  const missed = (await openAlerts(hub)).filter(({ kind }) => kind === 'Missed');
  return {
    title: `${plan.schedules} schedules on ${plan.database}, for ${plan.seconds} s`,
    figures: [
      { label: 'The hub with no schedule, of one core', value: empty, unit: '%' },
      { label: 'The hub with them, of one core', value: loaded, unit: '%', under: 1 },
      { label: 'Memory that they added', value: (hub.child.residentBytes() - emptyBytes) / 2 ** 20, unit: 'MiB' },
      { label: 'False alerts', value: missed.length, unit: '', under: 1 },
    ],
  };
}

/** @type {Record<string, (hub: Hub, trainName: string) => Promise<number>>} each gives the time when its alert is due */
const CAUSES = {
  async Missed(hub, trainName) {
    const time = new Date((Math.ceil(Date.now() / 1000) + 2) * 1000);
    const schedule = `${time.getUTCSeconds()} ${time.getUTCMinutes()} * * * *`;
    await hub.publish(manifest(trainName, { schedule, startGraceSeconds: 1 }));
    return time.getTime() + 1000;
  },
  async Overdue(hub, trainName) {
    const now = new Date();
    const started = event('Started', trainName, { trainName, timestamp: now.toISOString() });
    await hub.publish(manifest(trainName, { timeoutSeconds: 2 }), started);
    return now.getTime() + 2000;
  },
  async Failing(hub, trainName) {
    const now = Date.now();
    await hub.publish(runEnding('Failed', trainName));
    return now;
  },
};

/**
 * @param {Owner} owner
 * @param {Plan} plan
 */
async function delay(owner, plan) {
  const { hub, pager } = await startPaging(owner, plan);
  await declareSchedules(hub, plan.schedules);
  await pager.got(1);
  const figures = [];
  for (const [kind, cause] of Object.entries(CAUSES)) {
    const before = pager.accepted.length;
    const due = new Map();
    for (let turn = 0; turn < ALERTS_OF_A_KIND; turn += 1) {
      due.set(`${kind}${turn}`, await cause(hub, `${kind}${turn}`));
      // Out of step with any timer of the hub's.
      await pause(137);
    }
    const deliveries = (await pager.got(before + ALERTS_OF_A_KIND)).slice(before);
    const seconds = deliveries.map(({ at, body }) => (at - due.get(body.data.trainName)) / 1000);
    if (!seconds.every((late) => late >= 0)) throw new Error(`An alert came before it was due: ${seconds}`);
    figures.push(
      { label: `${kind}, median`, value: Math.round(percentileMs(seconds, 0.5)), unit: 'ms' },
      { label: `${kind}, slowest`, value: Math.round(percentileMs(seconds, 1)), unit: 'ms', under: 2000 },
    );
  }
  return { title: `from due to the webhook, beside ${plan.schedules} schedules on ${plan.database}`, figures };
}

const { values, positionals } = parseArgs({
  options: {
    schedules: { type: 'string', default: `${FULL.schedules}` },
    seconds: { type: 'string', default: `${FULL.seconds}` },
    database: { type: 'string', multiple: true, default: [] },
  },
  allowPositionals: true,
});
for (const database of choose('database', values.database, DATABASES)) {
  const plan = { database, schedules: Number(values.schedules), seconds: Number(values.seconds) };
  await runBenchmarks(
    { rest, delay },
    positionals,
    plan,
    plan.schedules >= FULL.schedules && plan.seconds >= FULL.seconds,
  );
}
