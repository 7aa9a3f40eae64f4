// Members that were written to apart pick the same winner, whatever their clocks say.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { wrongClock } from '../support/clock.js';
import { apart, federate, settled, startFederation, startSite } from '../support/federation.js';
import { trackside } from '../support/hub.js';
import { checksumsOf, digest } from '../support/repository.js';
import { until } from '../support/until.js';

/** Two members, of which the second has a wrong clock. */
async function skewed(t, offset, settings) {
  const clock = await wrongClock(t, offset);
  const [a, b] = await federate(
    await Promise.all([startSite(t, settings), startSite(t, settings, { env: clock.env })]),
  );
  return { a, b, clock };
}

async function bothHold(members, files) {
  await settled(members);
  for (const member of members) await member.holds(files);
}

describe('conflicts', { concurrency: 4 }, () => {
  for (const first of ['winner', 'loser']) {
    test(`of two deploys the later wins, and both sites list the loser once when the ${first} arrives first`, async (t) => {
      const [a, b] = await startFederation(t, 2);
      await apart([a, b], async () => {
        await a.deploy('file', 'earlier');
        await a.link(b, { status: 'NOT_AVAILABLE' });
        await b.deploy('file', 'later');
        const [from, to] = first === 'winner' ? [b, a] : [a, b];
        await to.gateway.restore();
        await from.sentAllTo(to);
      });
      await bothHold([a, b], { file: 'later' });
      for (const member of [a, b]) {
        const [conflict, ...others] = await member.conflicts();
        assert.deepEqual(others, []);
        assert.equal(conflict.path, 'file');
        assertFields(conflict.winner, { sha256: digest('later'), member: b.url });
        assertFields(conflict.loser, { checksums: checksumsOf('earlier'), size: 7, member: a.url });
        assertFields(await member.status(), { conflicts: 1 });
        assert.match((await trackside(['federation', 'status', '--hub', member.hub.url])).stdout, /\b1 conflict/);
      }
    });
  }

  test('both sites list a conflict though the reply that told of it was lost', async (t) => {
    const [a, b] = await startFederation(t, 2);
    await apart([a, b], async () => {
      await a.deploy('file', 'earlier');
      await a.link(b, { status: 'NOT_AVAILABLE' });
      await b.deploy('file', 'later');
      await a.gateway.restore();
      a.gateway.fault = () => ({ loseAnswer: true });
      await a.lists('file', 'later');
    });
    await bothHold([a, b], { file: 'later' });
    for (const member of [a, b]) assertFields(await member.status(), { conflicts: 1 });
  });

  test('a change that follows another is no conflict, and wins though its clock is behind', async (t) => {
    const { a, b } = await skewed(t, '-30m');
    for (const path of ['updated', 'deleted']) await a.deploy(path, 'first');
    await bothHold([a, b], { updated: 'first', deleted: 'first' });
    await b.hub.kill();
    await b.hub.start();
    await b.deploy('updated', 'second');
    await b.delete('deleted');
    await bothHold([a, b], { updated: 'second' });
    for (const member of [a, b]) assert.deepEqual(await member.conflicts(), []);
  });

  test('a clock that is set back across a restart undoes nothing', async (t) => {
    const { a, b, clock } = await skewed(t, '+30m');
    const { created } = await b.deploy('file', 'first');
    assert.ok(Date.parse(created) > Date.now() + 20 * 60_000);
    await bothHold([a, b], { file: 'first' });
    await b.hub.kill();
    clock.jump('-30m');
    await b.hub.start();
    await b.deploy('file', 'second');
    await bothHold([a, b], { file: 'second' });
  });

  test('a change from beyond federation.max_clock_skew is held and reported', async (t) => {
    const { a, b, clock } = await skewed(t, '+0', { 'federation.max_clock_skew': '10m', 'federation.max_retries': 1 });
    clock.jump('+30m');
    await b.deploy('from-the-future', 'x');
    await b.link(a, { status: 'ERROR', parked: 1 });
    assert.match((await b.parked())[0].reason, /clock/);
    await a.holds({});
  });

  test('a clock that jumps a year ahead purges no queue', async (t) => {
    const { a, b, clock } = await skewed(t, '+0', { 'federation.auto_full_sync': false });
    await apart([a], async () => {
      await b.deploy('queued', 'x');
      await b.link(a, { status: 'NOT_AVAILABLE' });
      clock.jump('+365d');
      await a.gateway.restore();
      a.gateway.fault = () => ({ answer: { status: 503 } });
      await until('the sender to try again', () => a.gateway.mentioning('queued').length >= 3);
      clock.jump('+0');
    });
    await bothHold([a, b], { queued: 'x' });
  });

  test('a later property edit neither restores old content nor revives a deleted file', async (t) => {
    const [a, b] = await startFederation(t, 2);
    for (const path of ['updated', 'deleted']) await a.deploy(path, 'old');
    await bothHold([a, b], { updated: 'old', deleted: 'old' });
    await apart([a, b], async () => {
      await a.deploy('updated', 'new');
      await a.delete('deleted');
      await a.link(b, { status: 'NOT_AVAILABLE' });
      for (const path of ['updated', 'deleted']) await b.setProperties(path, { stage: 'qa' });
    });
    await bothHold([a, b], { updated: 'new' });
    assert.deepEqual(await a.properties('updated'), await b.properties('updated'));
  });

  test('deleting a folder spares a file that was put in it elsewhere', async (t) => {
    const [a, b] = await startFederation(t, 2);
    await a.deploy('folder/');
    await a.deploy('folder/old', 'old');
    await bothHold([a, b], { 'folder/old': 'old' });
    await apart([a, b], async () => {
      await b.deploy('folder/new', 'new');
      await a.delete('folder');
    });
    await bothHold([a, b], { 'folder/new': 'new' });
    for (const member of [a, b])
      assert.deepEqual((await member.info('folder')).children, [{ uri: '/new', folder: false }]);
  });

  test('a file and a folder of one name end as one of them, the same everywhere', async (t) => {
    const members = await startFederation(t, 3);
    const [a, b] = members;
    await apart(members, async () => {
      await a.deploy('x', 'file');
      await b.deploy('x/inside', 'nested');
      await b.deploy('y/deep/inside', 'nested');
      await a.deploy('y', 'file');
    });
    await settled(members);
    await until('the members to agree', async () => {
      const [first, ...rest] = await Promise.all(members.map((member) => member.listing()));
      for (const listing of rest) assert.deepEqual(listing, first);
      assert.deepEqual(
        Object.keys(first)
          .map((path) => path[0])
          .sort(),
        ['x', 'y'],
      );
      return true;
    });
    const losers = (await Promise.all(members.map((member) => member.conflicts()))).flat();
    assert.deepEqual([...new Set(losers.map(({ path }) => path[0]))].sort(), ['x', 'y']);
  });

  test('a file that replaces a folder is no conflict, though it overtakes the deletes', async (t) => {
    const [a, b] = await startFederation(t, 2, { 'federation.grace_period': '2s' });
    await a.deploy('x/inside', 'nested');
    await b.lists('x/inside', 'nested');
    await a.delete('x');
    await a.deploy('x', 'file');
    await bothHold([a, b], { x: 'file' });
  });
});
