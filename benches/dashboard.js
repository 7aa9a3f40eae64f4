// Measures the dashboard in Chromium: how long each view takes to open, with 1,000 stored runs and
// then with 1,000,000, and how it answers while the hub takes 2,000 events a second.
//
//   cargo build --release
//   TRACKSIDE_BIN=target/release/trackside node benches/dashboard.js [--runs N] [--tries N] [--seconds N] [--postgres]
//
// It needs what tests/install provides, and exits with 1 if a view opens slowly, is sluggish or grows.
// --seconds is each view's time under load, and 0 leaves that part out.
import { setTimeout as pause } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startChromium } from '../tests/support/chromium.js';
import { event } from '../tests/support/events.js';
import { startHub } from '../tests/support/hub.js';
import { startPostgres } from '../tests/support/postgres.js';
import { Repository } from '../tests/support/repository.js';
import { newScope } from '../tests/support/scope.js';
import { RUNS_IN_A_POST, publishPatiently, runNumbered } from './reads/fill.js';

/** @typedef {import('../tests/support/hub.js').Hub} Hub */
/** @typedef {Awaited<ReturnType<Awaited<ReturnType<typeof startChromium>>['newPage']>>} Page */

const { values: flags } = parseArgs({
  options: {
    runs: { type: 'string', default: '1000000' },
    tries: { type: 'string', default: '5' },
    seconds: { type: 'string', default: '30' },
    postgres: { type: 'boolean', default: false },
  },
});
const [STORED_RUNS, TRIES, SECONDS] = [flags.runs, flags.tries, flags.seconds].map(Number);
const FEW_RUNS = 1000;
const SLOWEST_OPENING_MS = 300;
/** Each view, with all that it must show to count as open. */
const OPENINGS = {
  attention: ['[aria-label=Failures] .affected', '.tiles [data-tone=bad]', '[aria-label="Open alerts"] td', '.runs td'],
  runs: ['.runs td'],
  'runs?state=Failed&train=Train0&since=24h': ['.runs td'],
  'runs?failure=any&since=24h': ['.runs td'],
  'runs?sort=duration': ['.runs td'],
  'runs?tag=tenant:t5': ['.runs td'],
  'runs/run-23': ['.timeline li', '.failure .logs', '.same-failure', 'a[href*="sort=duration"]'],
  trains: ['.sparkline', '.bars i'],
  'trains?since=7d': ['.sparkline', '.bars i'],
  'trains/Train0': ['.bars i', '[aria-label=Failures] td', '[aria-label=Manifest]'],
  logs: ['.found li'],
  'logs?search=timed+out': ['.found mark'],
  'files?repo=reports': ['[aria-label=Files] td'],
  federation: ['.empty'],
  hub: ['[aria-label=Queues] td', '[aria-label=Webhooks]'],
};
const EVENTS_PER_SECOND = 2000;
const BATCHES_PER_SECOND = 20;
const LOADED_VIEWS = ['attention', 'runs', 'runs?search=live&state=Failed', 'run?id=watched', 'trains', 'hub'];
/** Interaction to Next Paint counts as good up to here. */
const SLOWEST_KEY_MS = 200;
const MOST_GROWTH_MIB = 2;

/** @param {number} number */
const fieldsOf = (number) => ({ trainName: `Train${number % 12}`, tags: { tenant: `t${number % 40}` } });
/** @param {number} number */
const outcomeOf = (number) => (number % 23 === 0 ? 'Failed' : 'Completed');

/**
 * Runs that end evenly over the last 23 hours, so that a view of a day has them all. One in 23 fails,
 * in one of five ways, and logs why.
 * @param {Hub} hub
 * @param {number} from
 * @param {number} to
 */
async function storeRuns(hub, from, to) {
  const now = Date.now();
  /** @param {number} number */
  const run = (number) => {
    const end = now - ((to - 1 - number) / (to - from)) * 23 * 3_600_000;
    const events = runNumbered(number).map((it) => ({ ...it, timestamp: new Date(end) }));
    const [start, outcome] = [events[0], events[events.length - 1]];
    start.timestamp = new Date(end - (number % 5000));
    if (outcome.eventType !== 'Failed') return events;
    const failureReason = `order ${number} timed out at the ${['bank', 'shop', 'depot', 'port', 'mill'][number % 5]}`;
    const line = { ...outcome, ...event('Log', outcome.externalId, { trainName: outcome.trainName }), output: undefined };
    return [
      ...events.slice(0, -1),
      { ...line, level: 'error', message: failureReason },
      { ...outcome, failureJunction: 'step 2', failureException: 'Timeout', failureReason },
    ];
  };
  let next = from;
  const client = async () => {
    for (let first; (first = next) < to; ) {
      next += RUNS_IN_A_POST;
      const length = Math.min(RUNS_IN_A_POST, to - first);
      await publishPatiently(hub, Array.from({ length }, (_, offset) => run(first + offset)).flat());
    }
  };
  await Promise.all([client(), client(), client()]);
}

/**
 * Runs in the page: gives the time, by its clock, of the end of the first frame that has them all.
 * @param {string[]} selectors
 * @returns {Promise<number>}
 */
function shownAt(selectors) {
  return new Promise((resolve) => {
    const observer = new globalThis.MutationObserver(() => {
      if (!selectors.every((selector) => globalThis.document.querySelector(selector))) return;
      observer.disconnect();
      globalThis.requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    });
    observer.observe(globalThis.document, { subtree: true, childList: true, attributes: true });
    setTimeout(() => resolve(Infinity), 60_000);
  });
}

/**
 * For each view, the median time to open it by a link from outside, which loads the page, and by a click within.
 * @param {ReturnType<Page['context']>} context
 * @param {Hub} hub
 */
async function timeOpenings(context, hub) {
  /** @param {number[]} times */
  const median = (times) => Math.round(times.sort((a, b) => a - b)[times.length >> 1]);
  /** @type {Record<string, { link: number, click: number }>} */
  const results = {};
  for (const [view, selectors] of Object.entries(OPENINGS)) {
    const page = await context.newPage();
    const shown = `(${shownAt})(${JSON.stringify(selectors)})`;
    await page.addInitScript(`globalThis.shown = ${shown}`);
    const [links, clicks] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])];
    while (links.length < TRIES) {
      await page.goto(`${hub.url}/healthz`);
      await page.goto(`${hub.url}/#/${view}`, { waitUntil: 'commit' });
      links.push(await page.evaluate('shown'));
      await page.goto(`${hub.url}/#/nowhere`);
      await page.getByText('There is no such page').waitFor();
      const click = `const began = performance.now(); location.hash = '#/${view}'; return (await ${shown}) - began;`;
      clicks.push(await page.evaluate(`(async () => { ${click} })()`));
    }
    results[view] = { link: median(links), click: median(clicks) };
    await page.close();
  }
  return results;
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

/**
 * @param {string} view
 * @param {Array<string | false>} faults
 */
function judge(view, faults) {
  if (!faults.some(Boolean)) return;
  console.error(`${view}: ${faults.filter(Boolean).join('; ')}`);
  process.exitCode = 1;
}

/**
 * @param {Page} page
 * @param {Hub} hub
 */
async function measureUnderLoad(page, hub) {
  await page.addInitScript(timeKeys);
  const load = startTraffic(hub);
  /** @type {Record<string, Awaited<ReturnType<typeof measure>>>} */
  const results = {};
  for (const view of LOADED_VIEWS) {
    await page.goto(`${hub.url}/#/${view}`);
    await page.locator('main .card').first().waitFor();
    results[view] = await measure(page, load);
  }
  load.isOn = false;
  await load.done;
  console.table(results);
  for (const [view, result] of Object.entries(results)) {
    judge(view, [
      result['events/s'] < EVENTS_PER_SECOND * 0.95 && 'the hub did not take the whole load',
      result['key p99 ms'] > SLOWEST_KEY_MS && `a key waited over ${SLOWEST_KEY_MS} ms`,
      result['growth MiB'] > MOST_GROWTH_MIB && `the heap grew by over ${MOST_GROWTH_MIB} MiB`,
    ]);
  }
}

const scope = newScope();
try {
  const database = flags.postgres ? await (await startPostgres(scope)).newDatabase() : undefined;
  const hub = await startHub(scope, { 'record.database': database });
  const context = await (await startChromium(scope)).newContext({ viewport: { width: 1440, height: 900 } });
  const reports = await new Repository(hub, 'reports').create();
  for (let number = 0; number < 2000; number += 20) {
    await Promise.all(Array.from({ length: 20 }, (_, offset) => reports.deploy(`build-${number + offset}`, 'content')));
  }
  await hub.publish(event('Failed', 'alerting', { trainName: 'Nightly' }));

  await storeRuns(hub, 0, FEW_RUNS);
  const few = await timeOpenings(context, hub);
  await storeRuns(hub, FEW_RUNS, STORED_RUNS);
  const many = await timeOpenings(context, hub);
  const rows = Object.entries(many).map(([view, { link, click }]) => [
    view,
    {
      'link ms': link,
      'click ms': click,
      [`click ms at ${FEW_RUNS}`]: few[view].click,
      ratio: Number((click / few[view].click).toFixed(1)),
    },
  ]);
  console.log(`Opening each view, with ${STORED_RUNS} stored runs`);
  console.table(Object.fromEntries(rows));
  for (const [view, { link, click }] of Object.entries(many)) {
    judge(view, [Math.max(link, click) > SLOWEST_OPENING_MS && `it took over ${SLOWEST_OPENING_MS} ms to open`]);
  }
  if (SECONDS > 0) await measureUnderLoad(await context.newPage(), hub);
} finally {
  await scope.close();
}
