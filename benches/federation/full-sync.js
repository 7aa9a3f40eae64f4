import assert from 'node:assert/strict';
import { trackside } from '../../tests/support/hub.js';
import { PATIENTLY, secondsOf } from '../timing.js';
import { deployAll, verifyAll } from './client.js';
import { converged, startPair, watchMemory } from './pair.js';

/** @type {import('./pair.js').Benchmark} */
export async function fullSync(owner, quick) {
  const count = quick ? 2000 : 100_000;
  const files = Array.from({ length: count }, (_, number) => ({
    path: `folder-${number % 300}/file-${number}`,
    content: Buffer.from(`the content of file ${number}`),
  }));
  const members = await startPair(owner);
  const [origin, member] = members;
  await deployAll(origin, files);
  await converged(member, count);
  await Promise.all([origin.sentAllTo(member), member.sentAllTo(origin)]);
  // New processes, so that memory left over from the filling hides no growth.
  await Promise.all(members.map(({ hub }) => hub.stop()));
  await Promise.all(members.map(({ hub }) => hub.start()));
  await Promise.all([origin.sentAllTo(member), member.sentAllTo(origin)]);

  const growth = watchMemory(members);
  const seconds = await secondsOf(async () => {
    const { code, stderr } = await trackside(
      ['federation', 'full-sync', origin.key, '--hub', origin.hub.url],
      PATIENTLY,
    );
    assert.equal(code, 0, stderr);
  });
  const memory = growth();
  await converged(member, count);
  const fetched = await Promise.all(members.map(({ hub }) => hub.metric('federation_fetched_bytes_total')));
  assert.deepEqual(fetched, [0, 0]);
  await origin.hub.kill();
  await verifyAll(member, files);

  return {
    title: `${count} files that both members have`,
    figures: [
      { label: 'trackside federation full-sync', value: seconds, unit: 's' },
      { label: 'Bytes of blobs moved', value: fetched[0] + fetched[1], unit: 'B' },
      ...memory,
    ],
  };
}
