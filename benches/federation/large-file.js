import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf } from '../../tests/support/child.js';
import { tempDir } from '../../tests/support/folders.js';
import { PATIENTLY, secondsOf } from '../timing.js';
import { MIB, converged, startPair, watchMemory } from './pair.js';

const CURL = "curl -sS --fail --noproxy '*'";

/** @type {import('./pair.js').Benchmark} */
export async function largeFile(owner, quick) {
  const size = (quick ? 64 : 2048) * MIB;
  const cwd = tempDir(owner);
  /** @param {string} line */
  const shell = (line) => outputOf('bash', ['-o', 'pipefail', '-c', line], { cwd, ...PATIENTLY });
  const sum = await shell(`head -c ${size} /dev/urandom | tee source | sha256sum && sync source`);

  const [origin, member] = await startPair(owner);
  const growth = watchMemory([origin, member]);
  const deploying = await secondsOf(() => shell(`${CURL} -T source ${origin.url}/large`));
  const crossing = await secondsOf(() => converged(member, 1));
  rmSync(join(cwd, 'source'));
  await shell('sync --file-system .');

  const copying = await secondsOf(async () => {
    assert.equal(await shell(`${CURL} ${origin.url}/large | tee copy | sha256sum && sync copy`), sum);
  });
  assert.equal(await member.hub.metric('federation_fetched_bytes_total'), size);
  assert.equal(await shell(`${CURL} ${member.url}/large | sha256sum`), sum);

  return {
    title: `one file of ${size / MIB} MiB; the memory covers its deploy, its crossing and a download from each`,
    figures: [
      { label: 'Deploy to the origin', value: deploying, unit: 's' },
      { label: 'curl | tee FILE | sha256sum, and sync FILE', value: copying, unit: 's' },
      { label: 'From the deploy to verified bytes at the member', value: crossing, unit: 's' },
      { label: 'Ratio to curl', value: crossing / copying, unit: '×', under: 2 },
      ...growth(),
    ],
  };
}
