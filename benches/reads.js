// Measures a large record against a small one in the same run: its reads, its room, and what it costs at rest.
//
//   cargo build --release
//   TRACKSIDE_BIN=target/release/trackside node benches/reads.js [--runs N] [--database sqlite|postgres] [NAME]...
//
// The names are stored, open-runs, long-run and distant-hub. It needs what tests/install provides, and
// 4 GiB in $TMPDIR, which should be on a real disk. It exits with 1 if a target is missed. The other
// sizes follow --runs, and targets are judged from its default, 1,000,000.
import { parseArgs } from 'node:util';
import { stored } from './reads/stored.js';
import { distantHub, longRun, openRuns } from './reads/writes.js';
import { DATABASES } from './record.js';
import { choose, runBenchmarks } from './runner.js';

const FULL_SIZE = 1_000_000;

const { values, positionals } = parseArgs({
  options: {
    runs: { type: 'string', default: `${FULL_SIZE}` },
    database: { type: 'string', multiple: true, default: [] },
  },
  allowPositionals: true,
});
const runs = Number(values.runs);
if (!(runs >= 2000 && runs % 1000 === 0)) {
  console.error('--runs takes a multiple of 1000, from 2000.');
  process.exit(2);
}
const benchmarks = { stored, 'open-runs': openRuns, 'long-run': longRun, 'distant-hub': distantHub };
for (const database of choose('database', values.database, DATABASES)) {
  // A SQLite file is never far from its hub.
  const names = choose('benchmark', positionals, Object.keys(benchmarks)).filter(
    (name) => name !== 'distant-hub' || database === 'postgres',
  );
  if (names.length > 0) await runBenchmarks(benchmarks, names, { database, runs }, runs >= FULL_SIZE);
}
