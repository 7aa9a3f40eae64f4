// Overloads a hub that has its default settings, and counts what it then says that is not so.
//
//   cargo build --release --bins --examples
//   TRACKSIDE_BIN=target/release/trackside TRACKSIDE_WORKER_BIN=target/release/examples/scripted_worker \
//     node benches/overload.js [--quick] [--database sqlite|postgres] [NAME]...
//
// The names are posts, bus-rate and bus-burst. It needs what tests/install provides, and exits with 1
// if a verdict is wrong or a loss is untold. --quick uses small loads, which may overload nothing.
import { parseArgs } from 'node:util';
import { busBurst, busRate } from './overload/bus.js';
import { posts } from './overload/posts.js';
import { DATABASES } from './record.js';
import { choose, runBenchmarks } from './runner.js';

const { values, positionals } = parseArgs({
  options: { quick: { type: 'boolean', default: false }, database: { type: 'string', multiple: true, default: [] } },
  allowPositionals: true,
});
for (const database of choose('database', values.database, DATABASES)) {
  const plan = { database, quick: values.quick };
  // A wrong verdict is wrong at any size.
  await runBenchmarks({ posts, 'bus-rate': busRate, 'bus-burst': busBurst }, positionals, plan, true);
}
