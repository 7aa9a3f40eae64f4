// The fault campaign as a command. See docs/testing.md.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { serialize } from 'node:v8';
import { newScope } from '../support/scope.js';
import { runCampaign } from './campaign.js';
import { figuresOf } from './figures.js';
import { emptyHistory } from './history.js';
import { PROMISES, check } from './promises/index.js';

const BREACHES_SHOWN = 10;

/** @param {string} line with the time of day, by which to find its place in the hubs' logs */
function say(line) {
  console.log(`${new Date().toISOString().slice(11, 19)}, ${Math.round(process.uptime())} s: ${line}`);
}

/**
 * @param {string} folder
 * @param {import('./history.js').History} history
 */
function keep(folder, history) {
  mkdirSync(folder, { recursive: true });
  for (const hub of new Set(history.output.map((each) => each.hub))) {
    const lives = history.output.filter((each) => each.hub === hub).map(({ text }) => text);
    writeFileSync(join(folder, `${hub}.log`), lives.join('\n'));
  }
  // A long history is too large for one JSON string.
  writeFileSync(join(folder, 'history.v8'), serialize(history));
}

/**
 * @param {import('./history.js').History} history
 * @returns {boolean} whether all promises were kept, and nothing crashed
 */
function report(history) {
  const broken = check(history);
  console.table(figuresOf(history));
  console.table(history.costs);
  for (const promise of Object.keys(PROMISES)) {
    const { breaches = [] } = broken.find((each) => each.promise === promise) ?? {};
    console.log(breaches.length === 0 ? `kept    ${promise}` : `BROKEN  ${promise}, ${breaches.length} times`);
    for (const breach of breaches.slice(0, BREACHES_SHOWN)) console.log(`          ${breach}`);
  }
  for (const crash of history.crashes) console.log(`CRASH   ${crash}`);
  return broken.length + history.crashes.length === 0;
}

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    faults: { type: 'string', default: '500' },
    runs: { type: 'string', default: '100000' },
    rate: { type: 'string', default: '50' },
    bulk: { type: 'string', default: '0' },
    overlap: { type: 'string', default: '4' },
    minutes: { type: 'string', default: '1440' },
    keep: { type: 'string' },
  },
});
const numbers = [values.seed, values.faults, values.runs, values.rate, values.bulk, values.overlap, values.minutes].map(
  Number,
);
if (!numbers.every(Number.isInteger)) throw new Error('Every option but --keep takes a whole number.');
const [seed, faults, runs, rate, bulk, overlap, minutes] = numbers;
const enough = AbortSignal.timeout(minutes * 60_000);

const scope = newScope();
const history = emptyHistory();
let isKept = false;
try {
  await runCampaign(scope, history, { seed, faults, runs, rate, bulk, overlap, enough, say }).finally(scope.close);
  say('Checking');
  isKept = report(history);
  say(`Done, in ${Math.round(process.resourceUsage().maxRSS / 1024)} MiB of memory`);
} finally {
  if (values.keep && !isKept) keep(values.keep, history);
}
process.exitCode = isKept ? 0 : 1;
