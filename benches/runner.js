// Runs named benchmarks one after another, and prints their figures beside their targets.
import { cpus } from 'node:os';
import { newScope } from '../tests/support/scope.js';

/** @typedef {{ label: string, value: number, unit: string, under?: number }} Figure `under` is its target */
/** @typedef {{ title: string, figures: Figure[] }} Report */

/**
 * @param {string} what
 * @param {string[]} given none stands for all
 * @param {string[]} known
 */
export function choose(what, given, known) {
  const unknown = given.find((name) => !known.includes(name));
  if (unknown) {
    console.error(`There is no ${what} named ${unknown}. Choose from: ${known.join(', ')}.`);
    process.exit(2);
  }
  return given.length > 0 ? given : known;
}

/**
 * A missed target makes the exit status 1.
 * @template Plan
 * @param {Record<string, (owner: import('../tests/support/scope.js').Owner, plan: Plan) => Promise<Report>>} benchmarks
 * @param {string[]} names
 * @param {Plan} plan
 * @param {boolean} isFullSize targets are judged only then
 */
export async function runBenchmarks(benchmarks, names, plan, isFullSize) {
  const chosen = choose('benchmark', names, Object.keys(benchmarks));
  console.log(`${cpus().length} × ${cpus()[0].model}`);
  for (const name of chosen) {
    const scope = newScope();
    try {
      const { title, figures } = await benchmarks[name](scope, plan);
      console.log(`\n${name}: ${title}`);
      for (const { label, value, unit, under } of figures) {
        const judged = under !== undefined && isFullSize;
        const missed = judged && !(value < under);
        const verdict = judged ? `${missed ? 'MISSED' : 'met'}: under ${under}` : '';
        const figure = Number.isInteger(value) ? `${value}` : value.toFixed(2);
        console.log(`  ${label.padEnd(60)}${figure.padStart(10)} ${unit.padEnd(5)}${verdict}`.trimEnd());
        if (missed) process.exitCode = 1;
      }
    } finally {
      await scope.close();
    }
  }
}
