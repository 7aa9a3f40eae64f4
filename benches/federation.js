// Measures federation between two hubs on this machine, against rsync and curl in the same run.
//
//   cargo build --release
//   TRACKSIDE_BIN=target/release/trackside node benches/federation.js [--quick] [NAME]...
//
// The names are latency, small-files, large-file and full-sync. It needs what tests/install
// provides, and 7 GiB in $TMPDIR, which should be on a real disk. It exits with 1 if a wrong byte
// arrives or a target is missed. --quick uses small sizes, at which targets are not judged.
import { parseArgs } from 'node:util';
import { fullSync } from './federation/full-sync.js';
import { largeFile } from './federation/large-file.js';
import { latency } from './federation/latency.js';
import { smallFiles } from './federation/small-files.js';
import { runBenchmarks } from './runner.js';

/** @type {Record<string, import('./federation/pair.js').Benchmark>} */
const BENCHMARKS = { latency, 'small-files': smallFiles, 'large-file': largeFile, 'full-sync': fullSync };

const { values, positionals } = parseArgs({ options: { quick: { type: 'boolean' } }, allowPositionals: true });
const quick = values.quick ?? false;
await runBenchmarks(BENCHMARKS, positionals, quick, !quick);
