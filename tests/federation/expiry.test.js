// Files that go by their age.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { describe, test } from 'node:test';
import { wrongClock } from '../support/clock.js';
import { apart, federate, settled, startSite } from '../support/federation.js';
import { startHub } from '../support/hub.js';
import { createRepository, storedFiles } from '../support/repository.js';
import { until } from '../support/until.js';

const EAGER = { 'artifacts.collect_after': '200ms' };
const TEN_MINUTES = { expireAfterSeconds: 600 };

/** Two members with one clock, whose files last for ten minutes. */
async function expiring(t, modes) {
  const clock = await wrongClock(t, '+0');
  const sites = await Promise.all([1, 2].map(() => startSite(t, EAGER, { env: clock.env })));
  const [a, b] = await federate(sites, { modes, ...TEN_MINUTES });
  return { a, b, clock };
}

describe('expiry', { concurrency: 4 }, () => {
  test('counts from the last deploy, is told to subscribers, and frees the disk', async (t) => {
    const clock = await wrongClock(t, '+0');
    const hub = await startHub(t, EAGER, { env: clock.env });
    const [repo, lasting] = [await createRepository(hub, TEN_MINUTES), await createRepository(hub)];
    const large = randomBytes(1 << 20);
    await lasting.deploy('old', 'x');
    await repo.deploy('dir/old', large);
    for (const path of ['tagged', 'renewed']) await repo.deploy(path, 'x');
    clock.jump('+6m');
    await repo.setProperties('tagged', { stage: 'qa' });
    await repo.deploy('renewed', 'x');
    clock.jump('+12m');
    await repo.listsOnly({ renewed: 'x' });
    const deletions = (await repo.history()).filter((line) => line.startsWith('Deleted'));
    assert.deepEqual(deletions.sort(), ['Deleted dir/old', 'Deleted tagged']);
    assert.equal((await repo.settings()).usedBytes, 1);
    await until('the bytes to go', () => storedFiles(hub.dataDir).every(({ size }) => size !== large.length));
    await lasting.holds({ old: 'x' });

    await repo.deploy('dir/old', 'again');
    await repo.configure({ expireAfterSeconds: null });
    await lasting.configure(TEN_MINUTES);
    await lasting.deploy('new', 'x');
    clock.jump('+30m');
    await lasting.listsOnly({});
    await repo.holds({ renewed: 'x', 'dir/old': 'again' });
  });

  test('happens at each site though the link is cut, and is no conflict', async (t) => {
    const { a, b, clock } = await expiring(t);
    await a.deploy('shared', 'x');
    await settled([a, b]);
    await apart([a, b], async () => {
      await a.deploy('never-sent', 'x');
      clock.jump('+12m');
      for (const member of [a, b]) await member.listsOnly({});
    });
    await settled([a, b]);
    for (const member of [a, b]) {
      await member.holds({});
      assert.deepEqual(await member.conflicts(), []);
    }
    assert.deepEqual(await b.history(), ['Created shared', 'Deleted shared']);
    assert.deepEqual((await a.fullSync('?isDry=true')).resultPaths, []);
  });

  test('loses to a deploy that a cut-off site made before it', async (t) => {
    const { a, b, clock } = await expiring(t);
    await a.deploy('file', 'old');
    await settled([a, b]);
    await apart([a, b], async () => {
      clock.jump('+6m');
      await b.deploy('file', 'renewed');
      clock.jump('+12m');
      await a.listsOnly({});
    });
    await settled([a, b]);
    for (const member of [a, b]) {
      await member.holds({ file: 'renewed' });
      assert.deepEqual(await member.conflicts(), []);
    }
  });

  test('happens at a receiver too, whose source is gone', async (t) => {
    const { a, b, clock } = await expiring(t, ['bidirectional', 'receiver']);
    await a.deploy('file', 'x');
    await b.holds({ file: 'x' });
    await a.hub.kill();
    clock.jump('+12m');
    await b.listsOnly({});
  });
});
