// Measures the dashboard in Chromium while a hub with 100,000 stored runs takes 2,000 events a second.
//
//   cargo build --release
//   TRACKSIDE_BIN=target/release/trackside node benches/dashboard.js [SECONDS_FOR_EACH_VIEW]
//
// It needs what tests/install provides, and exits with 1 if a view is sluggish or its memory grows.
import { setTimeout as pause } from 'node:timers/promises';
import { startChromium } from '../tests/support/chromium.js';
import { event } from '../tests/support/events.js';
import { startHub } from '../tests/support/hub.js';
import { newScope } from '../tests/support/scope.js';

/** @typedef {import('../tests/support/hub.js').Hub} Hub */
/** @typedef {Awaited<ReturnType<Awaited<ReturnType<typeof startChromium>>['newPage']>>} Page */

const STORED_RUNS = 100_000;
const EVENTS_PER_SECOND = 2000;
const BATCHES_PER_SECOND = 20;
const SECONDS = Number(process.argv[2] ?? 60);
const VIEWS = ['runs', 'runs?search=live&state=Failed', 'run?id=watched', 'trains', 'hub'];
/** Interaction to Next Paint counts as good up to here. */
const SLOWEST_KEY_MS = 200;
const MOST_GROWTH_MIB = 2;

/** @param {number} number */
const fieldsOf = (number) => ({ trainName: `Train${number % 12}`, tags: { tenant: `t${number % 40}` } });
/** @param {number} number */
const outcomeOf = (number) => (number % 23 === 0 ? 'Failed' : 'Completed');

/** @param {Hub} hub */
async function storeRuns(hub) {
  const now = Date.now();
  for (let first = 0; first < STORED_RUNS; first += 2000) {
    const runs = Array.from({ length: 2000 }, (_, offset) => {
      const number = first + offset;
      const end = now - ((STORED_RUNS - number) / STORED_RUNS) * 86_400_000;
      return [
        event('Started', `stored-${number}`, {
          ...fieldsOf(number),
          timestamp: new Date(end - (number % 5000)),
        }),
        event(outcomeOf(number), `stored-${number}`, { ...fieldsOf(number), timestamp: new Date(end) }),
      ];
    });
    await hub.publish(runs.flat());
  }
}

/**
 * Runs of four events that overlap, and one long run that reports progress and logs. The list of
 * runs subscribes to all of these types, so the page gets every event.
 * @returns {Generator<{ eventType: string }, never>}
 */
function* traffic() {
  yield event('Started', 'watched');
  for (let number = 0; ; number++) {
    yield event('Started', `live-${number}`, fieldsOf(number));
    for (const done of [1, 2, 3].filter((done) => number >= done * 10)) {
      const older = number - done * 10;
      yield done < 3
        ? event('Progress', `live-${older}`, { ...fieldsOf(older), progress: { done, total: 3 } })
        : event(outcomeOf(older), `live-${older}`, { ...fieldsOf(older), output: { rows: older } });
    }
    if (number % 5 > 0) continue;
    yield event('Progress', 'watched', { progress: { done: number, total: 1e6 } });
    yield event('Log', 'watched', { message: `Copied table ${number}` });
  }
}

/** @param {Hub} hub */
function startTraffic(hub) {
  const [events, began] = [traffic(), performance.now()];
  const load = { sent: 0, isOn: true };
  const send = async () => {
    while (load.isOn) {
      const due = ((performance.now() - began) * EVENTS_PER_SECOND) / 1000;
      const batch = [];
      while (load.sent < due && batch.length < EVENTS_PER_SECOND) {
        const { value } = events.next();
        batch.push(value);
        // Log lines reach no subscriber, so they are sent on top of the rate.
        if (value.eventType !== 'Log') load.sent++;
      }
      await Promise.all([batch.length > 0 && hub.publish(batch), pause(1000 / BATCHES_PER_SECOND)]);
    }
  };
  return Object.assign(load, { done: send() });
}

/** Runs in the page: notes the time from each key to the end of the next frame. */
function timeKeys() {
  /** @type {number[]} */
  const waits = [];
  Object.assign(globalThis, { waits });
  globalThis.addEventListener('keydown', ({ timeStamp }) =>
    globalThis.requestAnimationFrame(() => setTimeout(() => waits.push(performance.now() - timeStamp))),
  );
}

/**
 * @param {Page} page
 * @param {{ sent: number }} load
 */
async function measure(page, load) {
  const devtools = await page.context().newCDPSession(page);
  // Processor time, which other programs on the machine disturb less than the time on the clock.
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const sample = async () => {
    await devtools.send('HeapProfiler.collectGarbage');
    const { metrics } = await devtools.send('Performance.getMetrics');
    const figures = Object.fromEntries(metrics.map(({ name, value }) => [name, value]));
    return Object.assign(figures, { sent: load.sent, at: performance.now() });
  };
  // A third of the time lets the page fill what it keeps, and its code be compiled.
  await pause((SECONDS * 1000) / 3);
  const before = await sample();
  for (const end = performance.now() + (SECONDS * 2000) / 3; performance.now() < end; await pause(100)) {
    await page.keyboard.press('Shift');
  }
  const waits = /** @type {number[]} */ (await page.evaluate('waits.splice(0)')).sort((a, b) => a - b);
  const after = await sample();
  const seconds = (after.at - before.at) / 1000;
  await devtools.detach();
  /** @param {number} bytes */
  const mebibytes = (bytes) => Number((bytes / 2 ** 20).toFixed(1));
  return {
    'events/s': Math.round((after.sent - before.sent) / seconds),
    'key p50 ms': Math.round(waits[waits.length >> 1]),
    'key p99 ms': Math.round(waits[Math.floor(waits.length * 0.99)]),
    'busy %': Math.round((100 * (after.TaskDuration - before.TaskDuration)) / seconds),
    'heap MiB': mebibytes(after.JSHeapUsedSize),
    'growth MiB': mebibytes(after.JSHeapUsedSize - before.JSHeapUsedSize),
    'nodes before': before.Nodes,
    'nodes after': after.Nodes,
  };
}

const scope = newScope();
try {
  const hub = await startHub(scope);
  await storeRuns(hub);
  const context = await (await startChromium(scope)).newContext({ viewport: { width: 1440, height: 900 } });
  const page = await context.newPage();
  await page.addInitScript(timeKeys);
  const load = startTraffic(hub);
  /** @type {Record<string, Awaited<ReturnType<typeof measure>>>} */
  const results = {};
  for (const view of VIEWS) {
    await page.goto(`${hub.url}/#/${view}`);
    await page.locator('main .card').first().waitFor();
    results[view] = await measure(page, load);
  }
  load.isOn = false;
  await load.done;
  console.table(results);
  for (const [view, result] of Object.entries(results)) {
    const faults = [
      result['events/s'] < EVENTS_PER_SECOND * 0.95 && 'the hub did not take the whole load',
      result['key p99 ms'] > SLOWEST_KEY_MS && `a key waited over ${SLOWEST_KEY_MS} ms`,
      result['growth MiB'] > MOST_GROWTH_MIB && `the heap grew by over ${MOST_GROWTH_MIB} MiB`,
    ].filter(Boolean);
    if (faults.length === 0) continue;
    console.error(`${view}: ${faults.join('; ')}`);
    process.exitCode = 1;
  }
} finally {
  await scope.close();
}
