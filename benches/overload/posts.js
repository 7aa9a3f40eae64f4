// Healthy runs send heartbeats over HTTP, while other clients post more than the record can take.
import { setTimeout as pause } from 'node:timers/promises';
import { repeat } from '../../tests/campaign/repeat.js';
import { event, isOutcome, runsOf } from '../../tests/support/events.js';
import { startHub } from '../../tests/support/hub.js';
import { newRecord } from '../record.js';
import { percentileMs, secondsOf, secondsOfEach } from '../timing.js';
import { caughtUp, leaseSecondsOf } from './verdicts.js';

const HEALTHY_RUNS = 200;

/** @type {import('./verdicts.js').Benchmark} */
export async function posts(owner, plan) {
  const { database, quick } = plan;
  const [clients, batchEvents, seconds] = quick ? [16, 1000, 3] : [database === 'sqlite' ? 200 : 64, 4000, 15];
  const leaseSeconds = leaseSecondsOf(plan);
  const hub = await startHub(owner, (await newRecord(owner, database)).settings);
  const healthy = Array.from({ length: HEALTHY_RUNS }, (_, n) => `healthy-${n}`);
  await hub.publish(healthy.map((id) => event('Started', id, { trainName: 'Healthy', leaseSeconds })));

  /** @param {string} id */
  const beat = (id) => hub.post('/v1/events', { eventType: 'Heartbeat', runs: [id] }).catch(() => undefined);
  const atRest = await secondsOfEach(HEALTHY_RUNS, (n) => beat(healthy[n]));
  /** @type {number[]} */
  const beats = [];
  const everyMs = (leaseSeconds * 1000) / 3;
  for (const [n, id] of healthy.entries()) {
    const turn = async () => beats.push(await secondsOf(() => beat(id)));
    setTimeout(() => repeat(owner, everyMs, turn), (n * everyMs) / HEALTHY_RUNS);
  }
  let worstLag = 0;
  repeat(owner, 250, async () => (worstLag = Math.max(worstLag, await hub.metric('record_lag_events').catch(() => 0))));

  // Made once, since the clients share the cores with the hub.
  const template = Array.from({ length: batchEvents }, (_, n) =>
    JSON.stringify(event(n % 2 ? 'Completed' : 'Started', `@-${n >> 1}`, { eventId: `${n}` })),
  ).join('\n');
  /** @type {Record<'taken' | 'refused' | 'failed', number[]>} */
  const answers = { taken: [], refused: [], failed: [] };
  const end = performance.now() + seconds * 1000;
  /** @param {number} client */
  const flood = async (client) => {
    for (let round = 0; performance.now() < end; round += 1) {
      const [body, start] = [template.replaceAll('@', `flood-${client}-${round}`), performance.now()];
      const answer = await hub.post('/v1/events', body).catch(() => undefined);
      const retryAfter = answer?.status === 503 ? Number(answer.headers.get('retry-after')) : 0;
      answers[answer?.status === 200 ? 'taken' : retryAfter ? 'refused' : 'failed'].push(
        (performance.now() - start) / 1000,
      );
      if (answer?.status !== 200) await pause(retryAfter * 1000 || 1000);
    }
  };
  await Promise.all(Array.from({ length: clients }, (_, client) => flood(client)));
  const during = [...beats];
  await caughtUp(hub, leaseSeconds);

  const blamed = new Set(runsOf((await hub.recorded({ train: 'Healthy' })).filter(isOutcome))).size;
  return {
    title: `${clients} clients post batches of ${batchEvents} events for ${seconds} s, on ${database}`,
    figures: [
      { label: `Of ${HEALTHY_RUNS} healthy runs, failed`, value: blamed, unit: '', under: 1 },
      { label: 'Posts taken', value: answers.taken.length, unit: '' },
      { label: 'Posts refused with Retry-After', value: answers.refused.length, unit: '' },
      { label: 'Posts that failed in another way', value: answers.failed.length, unit: '', under: 1 },
      { label: 'A post that is taken, p99', value: percentileMs(answers.taken, 0.99), unit: 'ms' },
      { label: 'A refusal, p99', value: percentileMs(answers.refused, 0.99), unit: 'ms' },
      { label: 'A heartbeat, p99', value: percentileMs(during, 0.99), unit: 'ms' },
      {
        label: 'A heartbeat, against one at rest, medians',
        value: percentileMs(during, 0.5) / percentileMs(atRest, 0.5),
        unit: '×',
      },
      { label: 'The most that record_lag_events showed', value: worstLag, unit: '' },
    ],
  };
}
