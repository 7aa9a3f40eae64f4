// A released site and a new one, in one federation.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { archiveOf, numbered, under } from '../support/archives.js';
import { outputOf } from '../support/child.js';
import { apart, federate, settled, startSite } from '../support/federation.js';
import { until } from '../support/until.js';
import { RELEASED_HUB, startUpgraded } from './release.js';

/** The repository is created at the site that is named first. */
async function startMembers(t, creator = 'released') {
  const settings = { 'federation.auto_full_sync': false };
  const sites = { released: await startSite(t, settings, RELEASED_HUB), new: await startSite(t, settings) };
  return federate([sites[creator], sites[creator === 'new' ? 'released' : 'new']]);
}

async function deployAll(member, files) {
  const waiting = Object.entries(files);
  const uploader = async () => {
    while (waiting.length > 0) await member.deploy(...waiting.pop());
  };
  await Promise.all(Array.from({ length: 8 }, uploader));
}

async function allHold(members, files) {
  await settled(members);
  for (const member of members) {
    await member.fetchedAll();
    await member.holds(files);
  }
}

for (const sender of ['released', 'new']) {
  test(`many small files, a large one, properties and deletes leave the ${sender} site`, async (t) => {
    const members = await startMembers(t, sender);
    const [from, to] = members;
    const kept = { ...under('kept', numbered(400, 'kept')), large: randomBytes(8 << 20), empty: '' };
    const all = { ...kept, ...under('folder', numbered(100, 'folder')), single: 'single' };
    await deployAll(from, all);
    await allHold(members, all);

    await from.setProperties('large', { stage: 'live' });
    await from.delete('single');
    await from.delete('folder');
    await allHold(members, kept);
    await to.hasProperties('large', { stage: ['live'] });
  });

  test(`a Full Sync from the ${sender} site brings what left its queue`, async (t) => {
    const members = await startMembers(t, sender);
    const [from, to] = members;
    const same = under('same', numbered(50, 'same'));
    await deployAll(from, { ...same, changed: 'old', deleted: 'deleted' });
    await settled(members);
    await apart([to], async () => {
      await deployAll(from, { changed: 'new', added: 'added' });
      await from.delete('deleted');
      await from.hub.stop();
      await from.hub.start({ 'federation.retention': '1s' });
      await from.link(to, { status: 'PENDING_FS', queued: 0 });
      await from.hub.stop();
      await from.hub.start({ 'federation.retention': '1h' });
    });
    // The command gives up at once on a link whose last try failed.
    await from.link(to, { error: undefined });
    await outputOf(from.hub.binary, ['federation', 'full-sync', from.key, '--hub', from.hub.url]);
    await allHold(members, { ...same, changed: 'new', added: 'added' });
  });
}

test('a folder that is published, and then replaced, reaches the released site', async (t) => {
  const members = await startMembers(t, 'new');
  for (const edition of [numbered(300, 'first'), numbered(300, 'second', 150)]) {
    await members[0].publish('model/all.tar', await archiveOf(t, edition), { replace: true });
    await allHold(members, under('model', edition));
  }
});

test('both sites pick one winner of a conflict, and keep their queues when the released one is upgraded', async (t) => {
  const members = await startMembers(t);
  const [released, current] = members;
  await apart(members, async () => {
    await released.deploy('contested', 'earlier');
    await current.deploy('contested', 'later');
  });
  await allHold(members, { contested: 'later' });
  await until('the conflict to be listed', async () => [...(await released.conflicts()), ...(await current.conflicts())][0]);

  await apart(members, async () => {
    await released.deploy('queued-there', 'there');
    await current.deploy('queued-here', 'here');
    assert.equal((await released.hub.stop()).code, 0);
    await startUpgraded(released.hub);
  });
  const files = { contested: 'later', 'queued-there': 'there', 'queued-here': 'here' };
  await allHold(members, files);
  const model = numbered(20, 'model');
  await released.publish('model/all.tar', await archiveOf(t, model));
  await allHold(members, { ...files, ...under('model', model) });
});
