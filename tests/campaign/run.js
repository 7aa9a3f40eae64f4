// The fault campaign as a command. See docs/testing.md.
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { serialize } from 'node:v8';
import { newScope } from '../support/scope.js';
import { runCampaign } from './campaign.js';
import { figuresOf } from './figures.js';
import { PROMISES, check } from './promises/index.js';

const BREACHES_SHOWN = 10;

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
/** @param {string} line */
const say = (line) => console.log(`${Math.round(process.uptime())} s: ${line}`);
const plan = { seed, faults, runs, rate, bulk, overlap, enough, say };
const history = await runCampaign(scope, plan).finally(scope.close);
// A long history is too large for one JSON string.
if (values.keep) writeFileSync(values.keep, serialize(history));

say('Checking');
const broken = check(history);
console.table(figuresOf(history));
console.table(history.costs);
for (const promise of Object.keys(PROMISES)) {
  const { breaches = [] } = broken.find((each) => each.promise === promise) ?? {};
  console.log(breaches.length === 0 ? `kept    ${promise}` : `BROKEN  ${promise}, ${breaches.length} times`);
  for (const breach of breaches.slice(0, BREACHES_SHOWN)) console.log(`          ${breach}`);
}
for (const crash of history.crashes) console.log(`CRASH   ${crash}`);
say('Done');
process.exitCode = broken.length + history.crashes.length > 0 ? 1 : 0;
