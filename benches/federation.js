// Measures federation between two hubs on this machine, against rsync and curl in the same run.
//
//   cargo build --release
//   TRACKSIDE_BIN=target/release/trackside node benches/federation.js [--quick] [NAME]...
//
// The names are latency, small-files, large-file and full-sync. It needs what tests/install
// provides, and 7 GiB in $TMPDIR, which should be on a real disk. It exits with 1 if a wrong byte
// arrives or a target is missed. --quick uses small sizes, at which targets are not judged.
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { newScope } from '../tests/support/scope.js';
import { fullSync } from './federation/full-sync.js';
import { largeFile } from './federation/large-file.js';
import { latency } from './federation/latency.js';
import { smallFiles } from './federation/small-files.js';

/** @type {Record<string, import('./federation/pair.js').Benchmark>} */
const BENCHMARKS = { latency, 'small-files': smallFiles, 'large-file': largeFile, 'full-sync': fullSync };

const { values, positionals } = parseArgs({ options: { quick: { type: 'boolean' } }, allowPositionals: true });
const quick = values.quick ?? false;
const unknown = positionals.find((name) => !(name in BENCHMARKS));
if (unknown) {
  console.error(`There is no benchmark named ${unknown}. Choose from: ${Object.keys(BENCHMARKS).join(', ')}.`);
  process.exit(2);
}

console.log(`${cpus().length} × ${cpus()[0].model}`);
for (const name of positionals.length > 0 ? positionals : Object.keys(BENCHMARKS)) {
  const scope = newScope();
  try {
    const { title, figures } = await BENCHMARKS[name](scope, quick);
    console.log(`\n${name}: ${title}`);
    for (const { label, value, unit, under } of figures) {
      const judged = under !== undefined && !quick;
      const missed = judged && !(value < under);
      const verdict = judged ? `${missed ? 'MISSED' : 'met'}: under ${under}` : '';
      const figure = Number.isInteger(value) ? `${value}` : value.toFixed(2);
      console.log(`  ${label.padEnd(48)}${figure.padStart(10)} ${unit.padEnd(5)}${verdict}`.trimEnd());
      if (missed) process.exitCode = 1;
    }
  } finally {
    await scope.close();
  }
}
