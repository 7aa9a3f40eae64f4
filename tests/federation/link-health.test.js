// A link says when its member was last heard, what is wrong with it, and how its Full Sync ended.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { apart, federate, settled, startFederation, startSite } from '../support/federation.js';
import { trackside } from '../support/hub.js';
import { until } from '../support/until.js';

const WATCHFUL = { 'federation.check_interval': '200ms' };
const command = ({ hub }, ...args) => trackside(['federation', ...args, '--hub', hub.url]);

/** Waits until a field of the link has a time after `since`. */
const linkAfter = (from, to, since, timeOf) =>
  until('a later time on the link', async () => {
    const link = await from.link(to, {});
    return Date.parse(timeOf(link)) >= since && link;
  });

describe('a link', { concurrency: 4 }, () => {
  test('that is idle hears from its member, notices its death, and says why', async (t) => {
    const [a, b] = await startFederation(t, 2, WATCHFUL);
    const idleSince = Date.now();
    assertFields(await linkAfter(a, b, idleSince, (link) => link.lastHeardAt), { status: 'HEALTHY', reason: undefined });

    b.gateway.cut();
    await b.hub.kill();
    const diedBy = Date.now();
    // A request that was under way at the cut fails first, for another reason.
    const { lastHeardAt, reason } = await until('a refused connection to be named', async () => {
      const link = await a.link(b, { status: 'NOT_AVAILABLE', queued: 0 });
      return /refused|nothing listens/i.test(link.reason) && link;
    });
    assert.ok(Date.parse(lastHeardAt) >= idleSince && Date.parse(lastHeardAt) <= diedBy, lastHeardAt);
    assert.doesNotMatch(reason, /os error|error sending request/);
    const { stdout } = await command(a, 'status');
    assert.ok(stdout.includes(reason) && /heard/.test(stdout), stdout);

    await a.hub.kill();
    await a.hub.start();
    assert.ok((await a.link(b, { status: 'NOT_AVAILABLE' })).lastHeardAt);
    await b.hub.start();
    await b.gateway.restore();
    await linkAfter(a, b, diedBy, (link) => link.lastHeardAt);
    await a.link(b, { status: 'HEALTHY', reason: undefined });
  });

  test("does not take a proxy's answer for its member's, and names a wrong secret", async (t) => {
    const [a, b] = await startFederation(t, 2, WATCHFUL);
    await b.hub.kill();
    const diedBy = Date.now();
    b.gateway.fault = () => ({ answer: { status: 502, body: '<h1>Bad Gateway</h1>' } });
    const says = (cause) => until(`the reason ${cause}`, async () => cause.test((await a.link(b, {})).reason));
    await says(/502/);
    assert.ok(Date.parse((await a.link(b, { status: 'NOT_AVAILABLE' })).lastHeardAt) <= diedBy);
    await b.hub.start({ 'federation.secret': 'another secret altogether' });
    await b.gateway.restore();
    await says(/secret/);
  });

  test('is in ERROR from the first rejection, and names the file and the cause', async (t) => {
    const patient = startSite(t, { 'federation.retry_pause': '1h' });
    const [a, b] = await federate(await Promise.all([patient, startSite(t, { 'limits.artifact': '1KiB' })]));
    await a.deploy('poison', 'x'.repeat(2000));
    const { reason } = await a.link(b, { status: 'ERROR', rejected: 1, parked: 0 });
    assert.match(reason, /poison.*limits\.artifact/);
  });

  test('that is disabled says so', async (t) => {
    const [a, b] = await startFederation(t, 2);
    await a.configure({ members: [{ url: a.url }, { url: b.url, enabled: false }] });
    assert.match((await a.link(b, { status: 'DISABLED' })).reason, /enabled|disabled/);
  });
});

describe("a Full Sync's result", { concurrency: 4 }, () => {
  /** Waits for a Full Sync each way that ended after `since`. */
  async function results(from, to, since) {
    await linkAfter(from, to, since, (link) => link.lastFullSync.endedAt);
    await linkAfter(from, to, since, (link) => link.lastFullSyncBack.endedAt);
    return from.link(to, { fullSyncPending: false });
  }

  test('says what was compared and what differed, each way, at both sites and after a restart', async (t) => {
    const [a, b] = await startFederation(t, 2, { 'federation.auto_full_sync': false });
    for (const path of ['same-1', 'same-2']) await a.deploy(path, 'x');
    await settled([a, b]);
    await apart([a, b], async () => {
      for (const path of ['a-1', 'a-2', 'a-3']) await a.deploy(path, 'x');
      await a.hub.stop();
      await a.hub.start({ 'federation.retention': '1s' });
      await a.link(b, { status: 'PENDING_FS', queued: 0 });
      await a.hub.stop();
      await a.hub.start({ 'federation.retention': '1h' });
    });
    assert.match((await a.link(b, { status: 'PENDING_FS', fullSyncPending: false })).reason, /Full Sync/);

    const askedAt = Date.now();
    await a.fullSync();
    const { lastFullSync, lastFullSyncBack } = await results(a, b, askedAt);
    assertFields(lastFullSync, { compared: 5, differing: 3, parked: 0 });
    assertFields(lastFullSyncBack, { differing: 0, parked: 0 });
    assert.ok(askedAt <= Date.parse(lastFullSync.startedAt) && lastFullSync.startedAt <= lastFullSync.endedAt);
    assert.deepEqual(await b.listing(), await a.listing());
    await b.link(a, { lastFullSync: lastFullSyncBack, lastFullSyncBack: lastFullSync });

    await a.hub.kill();
    await a.hub.start();
    await a.link(b, { lastFullSync });
    assert.match((await command(a, 'status')).stdout, /Full Sync.*\b5\b.*\b3\b/);
  });

  test('does not come on a dead link, which says that it waits and why, and runs it on its return', async (t) => {
    const [a, b] = await startFederation(t, 2, WATCHFUL);
    await a.deploy('file', 'x');
    await settled([a, b]);
    let backAt;
    await apart([b], async () => {
      const { lastFullSync } = await a.link(b, { status: 'NOT_AVAILABLE' });
      const { message } = await a.fullSync();
      assert.match(message, /wait/);
      assert.match(message, /refused|nothing listens/i);
      await a.link(b, { status: 'NOT_AVAILABLE', fullSyncPending: true, lastFullSync });
      assert.equal((await command(a, 'full-sync', a.key)).code, 1);
      backAt = Date.now();
    });
    assertFields((await results(a, b, backAt)).lastFullSync, { compared: 1, differing: 0 });
  });

  test('counts what the member would not take', async (t) => {
    const sender = startSite(t, { 'federation.max_retries': 1 });
    const [a, b] = await federate(await Promise.all([sender, startSite(t, { 'limits.artifact': '1KiB' })]));
    await a.deploy('poison', 'x'.repeat(2000));
    await a.link(b, { parked: 1 });
    const askedAt = Date.now();
    assert.equal((await command(a, 'full-sync', a.key)).code, 1);
    const link = await results(a, b, askedAt);
    assertFields(link.lastFullSync, { differing: 1, parked: 1 });
    assert.equal(link.status, 'ERROR');
  });
});
