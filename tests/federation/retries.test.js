// A change that a member rejects is retried, parked and healed. An outage is none of these.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { FEDERATION, apart, federate, startSite } from '../support/federation.js';
import { succeeds } from '../support/repository.js';
import { until } from '../support/until.js';

const TOO_LARGE = 'x'.repeat(2000);

/** Two members, of which the second has rejected `poison` until it was parked. */
async function poisoned(t, settings) {
  const sender = startSite(t, { 'federation.max_retries': 2, ...settings });
  const [a, b] = await federate(await Promise.all([sender, startSite(t, { 'limits.artifact': '1KiB' })]));
  await a.deploy('poison', TOO_LARGE);
  await a.link(b, { status: 'ERROR', parked: 1 });
  return [a, b];
}

async function raiseLimit({ hub }) {
  await hub.stop();
  await hub.start({ 'limits.artifact': '1MiB' });
}

describe('retries', { concurrency: 4 }, () => {
  test('a rejected change is parked after federation.max_retries, in view, and other paths go on', async (t) => {
    const [a, b] = await poisoned(t);
    assert.equal(b.gateway.mentioning('poison').length, 3);
    await a.deploy('fine', 'small');
    await b.holds({ fine: 'small' });

    await a.hub.kill();
    await a.hub.start();
    const [parked] = await a.parked();
    assertFields(parked, { member: b.url, path: 'poison' });
    assert.match(parked.reason, /limits\.artifact/);
    await until('the metric', async () => (await a.hub.metric('federation_parked_events')) === 1);
    const { mirrorEventsStatusInfo } = await a.hub.read(`${FEDERATION}/status/repo/${a.key}`);
    assertFields(mirrorEventsStatusInfo[0], { errorEvents: 1 });
  });

  test('recovery retries what is parked', async (t) => {
    const [a, b] = await poisoned(t);
    await raiseLimit(b);
    await succeeds(a.hub.post(`${FEDERATION}/recovery?repoKey=${a.key}`));
    await b.holds({ poison: TOO_LARGE });
    await a.sentAllTo(b);
  });

  test('healing retries what is parked, every federation.heal_interval', async (t) => {
    const [a, b] = await poisoned(t, { 'federation.heal_interval': '1s' });
    await raiseLimit(b);
    await b.holds({ poison: TOO_LARGE });
    await a.sentAllTo(b);
  });

  test('a newer state of the path takes the place of the parked one', async (t) => {
    const [a, b] = await poisoned(t);
    await a.deploy('poison', 'cured');
    await b.holds({ poison: 'cured' });
    await a.sentAllTo(b);
    assert.deepEqual(await a.parked(), []);
  });

  test('a member that is down, or behind a failing proxy, spends no retries', async (t) => {
    const settings = { 'federation.max_retries': 1, 'federation.binary_retries': 1 };
    const [a, b] = await federate(await Promise.all([startSite(t, settings), startSite(t, settings)]));
    const content = Buffer.alloc(2 << 20);
    await apart([b], async () => {
      await a.deploy('patient', content);
      assert.ok((await a.link(b, { status: 'NOT_AVAILABLE', queued: 1 })).error);
    });
    b.gateway.fault = () => ({ answer: { status: 502, body: '<h1>Bad Gateway</h1>' } });
    await until('four more tries', () => b.gateway.mentioning('patient').length >= 4);
    await a.link(b, { status: 'NOT_AVAILABLE', queued: 1, parked: 0 });

    a.gateway.fault = () => ({ answer: { status: 502 } });
    await b.gateway.restore();
    await until('four tries for the bytes', () => a.transfersOf(content).length >= 4);
    await a.gateway.restore();
    await b.fetchedAll();
    await b.holds({ patient: content });
  });
});
