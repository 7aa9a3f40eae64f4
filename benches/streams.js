// Streams, beside the Rust server `durable-streams`, under the same load and at the same durability.
//
//   cargo build --release && cargo install durable-streams@0.1.5
//   TRACKSIDE_BIN=target/release/trackside node benches/streams.js [OPTION]... [NAME]...
//
//   many      --count streams, each with one live reader
//   shared    one stream with --count live readers
//
//   --count 1000   --rate 50 (chunks a second, for each stream)   --seconds 10   --rounds 3
//
// DURABLE_STREAMS_BIN names the peer if it is not on PATH. The servers take turns, and each figure is
// the median of the rounds. At the full count and rate, a missed target makes the exit status 1.
// A writer skips its turn while its last append is unanswered, so compare the chunks that were written
// with those offered. If the load takes most of a core, the delays are partly its own.
import { parseArgs } from 'node:util';
import { newScope } from '../tests/support/scope.js';
import { runBenchmarks } from './runner.js';
import { measure } from './streams/load.js';
import { startPeer, startTrackside } from './streams/servers.js';

/** @typedef {{ count: number, rate: number, seconds: number, rounds: number }} Plan */
/** @typedef {Awaited<ReturnType<typeof measure>>} Result */

const FULL = { count: 1000, rate: 50 };

/** @type {Array<[keyof Result, string, string]>} */
const MEASURES = [
  ['chunksPerSecond', 'chunks written', '/s'],
  ['cpuPerChunk', 'CPU for a chunk', 'µs'],
  ['p50', 'median from write to read', 'ms'],
  ['p99', 'p99 from write to read', 'ms'],
  ['loadPercent', "the load's own share of a core", '%'],
];

/**
 * @param {Plan} plan
 * @param {number} streams
 * @param {number} readers of each stream
 * @param {{ cpu: number, p99?: number }} targets as ratios to the peer
 * @returns {Promise<import('./runner.js').Report>}
 */
async function compare({ rate, seconds, rounds }, streams, readers, targets) {
  /** @type {Result[][]} */
  const [ours, theirs] = [[], []];
  for (let round = 0; round < rounds; round += 1) {
    for (const start of [startTrackside, startPeer]) {
      const scope = newScope();
      try {
        const result = await measure(scope, await start(scope, streams), { readers, rate, seconds });
        (start === startPeer ? theirs : ours).push(result);
      } finally {
        await scope.close();
      }
    }
  }
  const median = (/** @type {Result[]} */ results, /** @type {keyof Result} */ key) =>
    results.map((result) => result[key]).sort((x, y) => x - y)[results.length >> 1];
  const ratio = (/** @type {keyof Result} */ key) => median(ours, key) / median(theirs, key);
  return {
    title: `${streams} × ${readers} streams and readers, offered ${streams * rate} chunks of 20 bytes a second`,
    figures: [
      ...MEASURES.flatMap(([key, label, unit]) => [
        { label: `Trackside: ${label}`, value: median(ours, key), unit },
        { label: `durable-streams: ${label}`, value: median(theirs, key), unit },
      ]),
      { label: 'CPU for a chunk, against the peer', value: ratio('cpuPerChunk'), unit: '×', under: targets.cpu },
      { label: 'p99, against the peer', value: ratio('p99'), unit: '×', under: targets.p99 },
    ],
  };
}

const { values, positionals } = parseArgs({
  options: {
    count: { type: 'string', default: `${FULL.count}` },
    rate: { type: 'string', default: `${FULL.rate}` },
    seconds: { type: 'string', default: '10' },
    rounds: { type: 'string', default: '3' },
  },
  allowPositionals: true,
});
const plan = /** @type {Plan} */ (Object.fromEntries(Object.entries(values).map(([key, text]) => [key, Number(text)])));
await runBenchmarks(
  {
    many: () => compare(plan, plan.count, 1, { cpu: 1, p99: 1.5 }),
    shared: () => compare(plan, 1, plan.count, { cpu: 0.5 }),
  },
  positionals,
  plan,
  plan.count >= FULL.count && plan.rate >= FULL.rate,
);
