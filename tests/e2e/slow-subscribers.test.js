import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { describe, test } from 'node:test';
import { event, idsOf, isOutcome, step, uniqueName } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';

const BACKLOG = 1 << 20;
// Every event of a run carries its tags, so these make each step 15 KB. Being random, they
// stay large for the clients that agree on compression.
const tags = Object.fromEntries(Array.from({ length: 30 }, (_, key) => [key, randomBytes(375).toString('base64')]));

/** A hub with a subscriber that reads, and one behind a link that has stopped. */
async function stalledPair(t, protocol, { settings, query } = {}) {
  const hub = await startHub(t, { 'limits.subscriber_backlog': '1MiB', 'limits.stall': '2m', ...settings });
  const link = await startProxy(t, hub.port);
  const slow = await subscribe(t, protocol, link, query, { silenceMs: 120_000 });
  const quick = await subscribe(t, protocol, hub);
  link.stall();
  const sent = [];

  /** The kernel's buffers take about 4 MB first. Each round fits in the quick one's backlog. */
  async function floodUntil(what, isDone, round = manySteps) {
    const publishRound = async () => {
      const events = round(uniqueName('run'));
      sent.push(...events);
      await hub.publish(events);
      await quick.event({ eventId: events.at(-1).eventId });
      return isDone();
    };
    await until(what, publishRound, { everyMs: 0, timeoutMs: 90_000 });
  }
  return { hub, link, slow, quick, sent, floodUntil };
}

function manySteps(id) {
  const steps = Array.from({ length: 30 }, (_, position) => step('JunctionCompleted', id, position));
  return [event('Started', id, { tags }), ...steps, event('Completed', id)];
}

const manyOutcomes = (id) => Array.from({ length: 30 }, (_, n) => event('Completed', `${id}-${n}`, { tags }));

for (const protocol of PROTOCOLS) {
  describe(`a subscriber over ${protocol} that stops reading`, () => {
    test('loses steps and no outcome, is told how many, and slows nobody', async (t) => {
      const { hub, link, slow, quick, sent, floodUntil } = await stalledPair(t, protocol);
      await floodUntil('shedding', async () => {
        assert.ok((await hub.metric('queue_bytes', { queue: 'subscribers' })) <= 2 * BACKLOG);
        return (await hub.metric('queue_shed_total', { queue: 'subscribers', rank: 'step' })) > 30;
      });
      assert.deepEqual(idsOf(quick.events), idsOf(sent));

      link.restore();
      await slow.outcome(sent.at(-1).externalId);
      const kept = new Set(idsOf(slow.events));
      assert.deepEqual(
        idsOf(slow.events),
        idsOf(sent).filter((id) => kept.has(id)),
      );
      assert.deepEqual(idsOf(slow.events.filter(isOutcome)), idsOf(sent.filter(isOutcome)));
      const gaps = slow.notices.filter(({ type, reason }) => type === 'gap' && reason === 'slow');
      assert.equal(
        gaps.reduce((sum, { dropped }) => sum + dropped, 0),
        sent.length - kept.size,
      );
    });

    test('is closed when outcomes alone overflow, with none skipped before that', async (t) => {
      const { hub, link, slow, sent, floodUntil } = await stalledPair(t, protocol);
      await floodUntil('the close', async () => (await hub.metric('subscriptions')) === 1, manyOutcomes);
      link.restore();
      const { code } = await slow.ended();
      if (['websocket', 'graphql'].includes(protocol)) assert.equal(code, 1013);
      assert.deepEqual(idsOf(slow.events), idsOf(sent).slice(0, slow.events.length));
    });

    test('is closed after `limits.stall`, and its backlog is freed', async (t) => {
      // With so much room, only the stall can close it.
      const settings = { 'limits.stall': '2s', 'limits.subscriber_backlog': '200MiB' };
      const { hub, quick, floodUntil } = await stalledPair(t, protocol, { settings });
      await floodUntil('the close', async () => (await hub.metric('subscriptions')) === 1);
      assert.equal(await hub.metric('subscribers_closed_total', { reason: 'too_slow' }), 1);
      // The rest of the write that was under way stays, for the last words to follow it.
      await until('the backlog to go', async () => (await hub.metric('queue_bytes', { queue: 'subscribers' })) < 200_000);
      assert.equal(quick.ending, undefined);
    });

    test('loses nothing of the record feed', async (t) => {
      const { link, slow, sent, floodUntil } = await stalledPair(t, protocol, { query: { after: 'start' } });
      await floodUntil('9 MB', () => sent.length > 600);
      link.restore();
      await slow.outcome(sent.at(-1).externalId);
      assert.deepEqual(idsOf(slow.events), idsOf(sent));
      assert.ok(!slow.notices.some(({ type }) => type === 'gap'));
    });
  });
}

test('`limits.total_backlog` bounds what waits for all subscribers', async (t) => {
  const settings = { 'limits.subscriber_backlog': '64MiB', 'limits.total_backlog': '2MiB' };
  const { hub, quick, sent, floodUntil } = await stalledPair(t, 'websocket', { settings });
  await floodUntil('9 MB', () => sent.length > 600);
  assert.ok((await hub.metric('queue_bytes', { queue: 'subscribers' })) <= 2 * BACKLOG);
  assert.deepEqual(idsOf(quick.events), idsOf(sent));
});
