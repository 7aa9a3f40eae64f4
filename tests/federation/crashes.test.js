// Three hubs converge byte for byte, whatever happened to them.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { describe, test } from 'node:test';
import { apart, isTransferOf, settled, startFederation } from '../support/federation.js';
import { storedFiles } from '../support/repository.js';
import { until } from '../support/until.js';
import { startUpload } from '../support/upload.js';

const SIZE = 4 << 20;
const hasPartOnDisk = ({ hub }) =>
  until('a part on disk', () => storedFiles(hub.dataDir).some(({ size }) => size >= SIZE / 4));

async function crash(...members) {
  await Promise.all(members.map(({ hub }) => hub.kill()));
  await Promise.all(members.map(({ hub }) => hub.start()));
}

/** Each member has every byte itself: none can borrow from another while they are compared. */
async function assertConverged(members, files) {
  await settled(members);
  for (const member of members) await member.fetchedAll();
  await apart(members, () => Promise.all(members.map((member) => member.holds(files))));
}

describe('three hubs converge', { concurrency: true }, () => {
  test('after kill -9 in mid-upload, which leaves the old version and no debris', async (t) => {
    const members = await startFederation(t, 3, { 'artifacts.collect_after': '500ms' });
    const [a] = members;
    await a.deploy('file', 'old');
    const { body, answer } = startUpload(t, a.hub, a.route('file'), { 'content-length': SIZE });
    body.write(randomBytes(SIZE - 1));
    await hasPartOnDisk(a);
    await crash(a);
    assert.equal((await answer).status, undefined);
    await assertConverged(members, { file: 'old' });
    await until('the part to go', () => storedFiles(a.hub.dataDir).every(({ size }) => size < SIZE / 4));
  });

  test('after kill -9 of sender and receivers in mid-transfer', async (t) => {
    const members = await startFederation(t, 3);
    const [a, b, c] = members;
    const content = randomBytes(SIZE);
    a.gateway.fault = (exchange) => isTransferOf(content)(exchange) && { pauseAfter: SIZE / 2 };
    await a.deploy('file', content);
    await Promise.all([b, c].map(hasPartOnDisk));
    await Promise.all(members.map(({ hub }) => hub.kill()));
    await a.gateway.restore();
    await Promise.all(members.map(({ hub }) => hub.start()));
    await assertConverged(members, { file: content });
    assert.ok(a.transfersOf(content).some(({ status }) => status === 206));
  });

  test('on all that was acknowledged, though each is killed while all are written to', async (t) => {
    const members = await startFederation(t, 3);
    const [acknowledged, deleted, unsure] = [{}, new Set(), {}];
    let [writing, count] = [true, 0];
    const writers = members.map(async (member, index) => {
      for (let number = 0; writing; number++) {
        const [path, content] = [`from-${index}/${number}`, randomBytes(number % 7 === 0 ? 300_000 : 300)];
        try {
          await member.deploy(path, content);
          if (number % 3 === 2) await member.delete(path).then(() => deleted.add(path));
          else acknowledged[path] = content;
          count++;
        } catch (error) {
          if (error instanceof assert.AssertionError) throw error;
          unsure[path] = content;
          await until('the hub to be back', () => member.settings());
        }
      }
    });
    const crashes = async () => {
      for (const member of members) {
        const target = count + 15;
        await until('more writes', () => count >= target, { everyMs: 5 });
        await crash(member);
      }
    };
    await Promise.all([...writers, crashes().finally(() => (writing = false))]);

    await settled(members);
    const listed = await members[0].listing();
    const landed = Object.entries(unsure).filter(([path]) => path in listed);
    assert.ok(deleted.size > 0);
    await assertConverged(members, { ...acknowledged, ...Object.fromEntries(landed) });
  });

  test('by themselves after an outage longer than the retention, with no deleted file back', async (t) => {
    const members = await startFederation(t, 3, { 'federation.retention': '2s', 'record.retention': '2s' });
    const [a, b, c] = members;
    const before = { kept: 'kept', changed: 'old', 'gone/at-a': '1', 'gone/at-c': '2' };
    for (const [path, content] of Object.entries(before)) await a.deploy(path, content);
    await assertConverged(members, before);

    const [changed, added] = [randomBytes(1 << 20), randomBytes(1 << 20)];
    await apart(members, async () => {
      await a.delete('gone/at-a');
      await b.deploy('changed', changed);
      await c.delete('gone/at-c');
      await c.deploy('added', added);
      for (const member of members)
        await until('its log to be purged', async () => (await member.history()).length === 0);
      await crash(...members);
    });
    await Promise.all(members.map((member) => member.holds({ kept: 'kept', changed, added })));
    await assertConverged(members, { kept: 'kept', changed, added });
  });
});
