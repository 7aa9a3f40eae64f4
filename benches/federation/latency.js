import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { until } from '../../tests/support/until.js';
import { percentileMs, secondsOf } from '../timing.js';
import { call } from './client.js';
import { startPair } from './pair.js';

const SIZE = 4096;
/** Between files, so that each finds the hubs idle. */
const REST_MS = 40;

/** @type {import('./pair.js').Benchmark} */
export async function latency(owner, quick) {
  const count = quick ? 30 : 500;
  const [origin, member] = await startPair(owner);
  /** @type {number[]} */
  const deploys = [];
  /** @type {number[]} */
  const crossings = [];
  for (let number = 0; number < count; number++) {
    const [path, content] = [`file-${number}`, randomBytes(SIZE)];
    const cross = async () => {
      deploys.push(await secondsOf(async () => assert.equal((await call(origin, path, content)).status, 201)));
      await until(path, async () => (await call(member, path)).bytes.equals(content), { everyMs: 2 });
    };
    crossings.push(await secondsOf(cross));
    await pause(REST_MS);
  }
  return {
    title: `${count} files of ${SIZE} bytes, one at a time, from the start of the deploy`,
    figures: [
      { label: 'Acknowledged by the origin, median', value: percentileMs(deploys, 0.5), unit: 'ms' },
      { label: 'Downloaded from the member, median', value: percentileMs(crossings, 0.5), unit: 'ms' },
      { label: 'Downloaded from the member, p99', value: percentileMs(crossings, 0.99), unit: 'ms', under: 250 },
      { label: 'Ratio of the medians', value: percentileMs(crossings, 0.5) / percentileMs(deploys, 0.5), unit: '×' },
    ],
  };
}
