// A reader at any site sees all of a published folder, or none of it.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { describe, test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { archiveOf, numbered, under } from '../support/archives.js';
import { Member, apart, federate, isFrom, settled, startFederation, startSite } from '../support/federation.js';
import { latch, mentions } from '../support/gateway.js';
import { keepDoing } from '../support/load.js';
import { assertRefusal, createRepository, listingOf } from '../support/repository.js';
import { until } from '../support/until.js';

// Letters are slow, so a part that one of them brought would stay in view.
const SMALL_BATCHES = { 'federation.batch_size': 5 };
// A reader that never rests would take a core from the hubs.
const READER_PAUSE_MS = 50;
const [FIRST, SECOND] = [numbered(40, 'first'), numbered(40, 'second', 20)];

const publish = async (t, member, files) => member.publish('model/all.tar', await archiveOf(t, files), { replace: true });

/**
 * Lists each member over and over, and also before each letter that it gets.
 * @returns a function that ends this, and fails if `model` was ever anything but one of the editions
 */
function watch(t, members, editions) {
  const wholes = [{}, ...editions].map((files) => listingOf(under('model', files)));
  const parts = [];
  async function look(member) {
    const seen = Object.entries(await member.listing().catch(() => ({}))).filter(([path]) => path.startsWith('model/'));
    if (wholes.some((whole) => isDeepStrictEqual(whole, Object.fromEntries(seen)))) return;
    parts.push(`${member.url} listed ${seen.length} files`);
  }
  for (const member of members) member.gateway.fault = ({ method }) => method === 'POST' && { wait: look(member) };
  const readers = members.map((member) => keepDoing(() => look(member).then(() => pause(READER_PAUSE_MS))));
  const stop = () => Promise.all(readers.map((reader) => reader.stop()));
  t.after(stop);
  return async () => {
    await stop();
    assert.deepEqual([...new Set(parts)], []);
  };
}

async function allList(members, files) {
  for (const member of members) await member.listsOnly(under('model', files));
}

describe('a published folder is whole', { concurrency: 2 }, () => {
  test('at three sites, when it is larger than a batch, and when it is replaced from another site', async (t) => {
    const members = await startFederation(t, 3, SMALL_BATCHES);
    const assertNoPart = watch(t, members, [FIRST, SECOND]);
    await publish(t, members[0], FIRST);
    await allList(members, FIRST);
    await publish(t, members[1], SECOND);
    await allList(members, SECOND);
    await settled(members);
    await assertNoPart();
    for (const member of members) {
      await member.holds(under('model', SECOND));
      assert.deepEqual(await member.conflicts(), []);
    }
  });

  test('when it is larger than any ordinary letter', async (t) => {
    const members = await startFederation(t, 2);
    const files = numbered(300, 'many');
    await members[0].publish('model/all.tar', await archiveOf(t, files), { matrix: `;note=${'x'.repeat(5000)}` });
    await allList(members, files);
    const [{ body }] = members[1].gateway.mentioning('"model/');
    assert.ok(body.length > 1 << 20);
    assert.equal(JSON.parse(body).changes.length, 300);
  });

  test('when some of its paths rest in their grace period, and others do not', async (t) => {
    const members = await startFederation(t, 2, { ...SMALL_BATCHES, 'federation.grace_period': '2s' });
    const second = await archiveOf(t, SECOND);
    const assertNoPart = watch(t, members, [FIRST, SECOND]);
    await publish(t, members[0], FIRST);
    await members[0].sentAllTo(members[1]);
    await members[0].publish('model/all.tar', second, { replace: true });
    await allList(members, SECOND);
    await assertNoPart();
  });

  test('when it is relayed', async (t) => {
    const [a, b, c] = await startFederation(t, 3, SMALL_BATCHES);
    const assertNoPart = watch(t, [b, c], [FIRST, SECOND]);
    const { fault } = c.gateway;
    c.gateway.fault = (exchange) => (isFrom(a)(exchange) ? { answer: { status: 502 } } : fault(exchange));
    for (const edition of [FIRST, SECOND]) {
      await publish(t, a, edition);
      await allList([b, c], edition);
    }
    await assertNoPart();
  });

  test('after an outage in which it was replaced, and one of its files was changed alone', async (t) => {
    const [a, b] = await startFederation(t, 2, SMALL_BATCHES);
    await publish(t, a, FIRST);
    await allList([b], FIRST);
    const [edited, removed] = Object.keys(SECOND);
    const last = { ...SECOND, [edited]: 'edited' };
    delete last[removed];
    b.gateway.cut();
    for (let n = 0; n < 3; n++) await a.deploy(`before-${n}`, 'x');
    await publish(t, a, SECOND);
    await a.deploy(`model/${edited}`, 'edited');
    await a.delete(`model/${removed}`);
    const assertNoPart = watch(t, [b], [FIRST, last]);
    const { fault } = b.gateway;
    await b.gateway.restore();
    b.gateway.fault = fault;
    await a.sentAllTo(b);
    await assertNoPart();
    assert.deepEqual(await b.listing(), await a.listing());
  });

  test('at a new member, though it spans the pages of the Full Sync', async (t) => {
    const [first, second] = await Promise.all([startSite(t), startSite(t)]);
    const a = new Member(first, (await createRepository(first)).key);
    const b = new Member(second, a.key);
    const files = numbered(1100, 'synced');
    await publish(t, a, files);
    const assertNoPart = watch(t, [b], [files]);
    await a.configure({ rclass: 'federated', members: [{ url: b.url }] });
    await allList([b], files);
    await settled([a, b]);
    await assertNoPart();
  });

  test('or absent, at a member that rejects one of its files, and other paths go on', async (t) => {
    const sender = startSite(t, { ...SMALL_BATCHES, 'federation.max_retries': 1 });
    const [a, b] = await federate(await Promise.all([sender, startSite(t, { 'limits.artifact': '1KiB' })]));
    await publish(t, a, FIRST);
    await allList([b], FIRST);
    const heavy = { ...SECOND, weights: randomBytes(2000) };
    const assertNoPart = watch(t, [b], [FIRST, heavy]);
    await publish(t, a, heavy);
    assert.match((await a.link(b, { status: 'ERROR', queued: 0 })).reason, /limits\.artifact/);
    await a.deploy('other', 'x');
    await b.holds({ ...under('model', FIRST), other: 'x' });
    await assertNoPart();

    // Taking the one file out frees the rest, which were parked with it.
    const assertStillNoPart = watch(t, [b], [FIRST, SECOND]);
    await a.delete('model/weights');
    await b.holds({ ...under('model', SECOND), other: 'x' });
    await a.sentAllTo(b);
    await assertStillNoPart();
  });

  test('when its letter is lost, and its sender is killed', async (t) => {
    const [a, b] = await startFederation(t, 2, SMALL_BATCHES);
    b.gateway.fault = (exchange) => mentions(exchange, '"model/') && { wait: latch().opened };
    await publish(t, a, FIRST);
    await until('the letter', () => b.gateway.mentioning('"model/').length);
    await a.hub.kill();
    const assertNoPart = watch(t, [b], [FIRST]);
    await a.hub.start();
    await b.holds(under('model', FIRST));
    await assertNoPart();
  });
});

test('two sites that publish one folder apart settle it path by path', async (t) => {
  const [a, b] = await startFederation(t, 2);
  await apart([a, b], async () => {
    await publish(t, a, { both: 'earlier', 'only-a': 'a' });
    await publish(t, b, { both: 'later', 'only-b': 'b' });
  });
  await settled([a, b]);
  for (const member of [a, b]) {
    await member.holds(under('model', { both: 'later', 'only-a': 'a', 'only-b': 'b' }));
    assert.deepEqual((await member.conflicts()).map(({ path }) => path), ['model/both']);
  }
});

test('a receiver publishes nothing', async (t) => {
  const [, b] = await federate(await Promise.all([startSite(t), startSite(t)]), { modes: ['bidirectional', 'receiver'] });
  assertRefusal(await b.explode('model/all.tar', await archiveOf(t, FIRST)), 403, /receiver/);
  await b.holds({});
});
