// What the TypeScript package adds to a job. Usage: node benches/typescript.js [run|step|progress]...
import assert from 'node:assert/strict';
import { Reporter } from '../sdk/js/dist/node.js';
import { startHub } from '../tests/support/hub.js';
import { defer } from '../tests/support/scope.js';
import { runBenchmarks } from './runner.js';
import { percentileMs, secondsOf } from './timing.js';

/** A round fits in the default queue, so that no event takes the cheaper way of being shed. */
const CALLS = 1000;
const ROUNDS = 20;
const job = async () => ({ rows: 312 });

/** @param {() => unknown} call */
async function repeat(call) {
  for (let count = 0; count < CALLS; count++) await call();
}

/**
 * @param {string} title
 * @param {(reporter: Reporter) => Promise<unknown>} round
 * @param {number} [under] microseconds
 */
function benchmark(title, round, under) {
  return async (/** @type {import('../tests/support/scope.js').Owner} */ owner) => {
    const reporter = new Reporter({ url: (await startHub(owner)).url, drainSeconds: 60 });
    defer(owner, () => reporter.shutdown());
    const [waited, spent] = /** @type {number[][]} */ ([[], []]);
    for (let count = 0; count < ROUNDS; count++) {
      const bare = await secondsOf(() => repeat(job));
      const before = process.cpuUsage();
      waited.push((await secondsOf(() => round(reporter))) - bare);
      assert.deepEqual(await reporter.flush(), { unsent: 0, shed: 0 });
      const { user, system } = process.cpuUsage(before);
      spent.push((user + system) / 1e6 - bare);
    }
    const medianOf = (/** @type {number[]} */ seconds) => (percentileMs(seconds, 0.5) * 1000) / CALLS;
    return {
      title: `${title}, in the median of ${ROUNDS} rounds of ${CALLS}`,
      figures: [
        { label: "added to the job's time", value: medianOf(waited), unit: 'µs', under },
        { label: "processor time, with the sender's thread", value: medianOf(spent), unit: 'µs' },
      ],
    };
  };
}

const options = { tags: { tenant: 'acme' } };
const benchmarks = {
  run: benchmark('a run with no steps', (reporter) => repeat(() => reporter.run('Import', options, job)), 100),
  step: benchmark('a step', (reporter) => reporter.run('Import', (run) => repeat(() => run.step('Read', job)))),
  progress: benchmark('a report of progress', (reporter) =>
    reporter.run('Import', (run) => repeat(() => run.progress(1, 2))),
  ),
};
await runBenchmarks(benchmarks, process.argv.slice(2), undefined, true);
