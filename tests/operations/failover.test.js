import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { idsOf, isOutcome } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { keepDoing } from '../support/load.js';
import { startPostgres } from '../support/postgres.js';
import { startCluster, startSentinelGroup } from '../support/redis-groups.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const postgres = await startPostgres({ after });

/** Two hubs with live subscribers on every protocol, and two workers that never rest. */
async function underLoad(t, redis, fault) {
  const database = await postgres.newDatabase();
  const settings = { 'bus.redis': redis, 'record.database': database, 'bus.silence': '3s' };
  const hubs = await Promise.all([0, 1].map(() => startHub(t, settings)));
  const subscribers = await Promise.all(
    hubs.flatMap((hub) => PROTOCOLS.map((protocol) => subscribe(t, protocol, hub))),
  );
  const workers = await Promise.all([0, 1].map(() => startWorker(t, { redis, database })));
  const steps = [{ junction: 'Work', steps: [{ sleepMs: 20 }] }];
  const load = keepDoing((round) =>
    Promise.all(workers.map((worker, index) => worker.run({ id: `run-${index}-${round}`, train: 'Import', steps }))),
  );

  await load.more(20);
  await fault();
  await Promise.all(subscribers.map((subscriber) => subscriber.notice('gap')));
  // Only the bus brings a start to the live feed, so this shows that every host has moved.
  for (const [index, worker] of workers.entries()) {
    let probes = 0;
    await until('the bus to carry events again', async () => {
      await worker.run({ id: `probe-${index}-${probes++}`, train: `Probe${index}` });
      const isProbe = ({ eventType, trainName }) => eventType === 'Started' && trainName === `Probe${index}`;
      return subscribers.every(({ events }) => events.some(isProbe));
    });
  }
  await load.more(20);
  await load.stop();
  for (const worker of workers) await worker.shutdown();

  const recorded = (await hubs[0].recorded()).filter(isOutcome);
  assert.equal(recorded.length, workers.flatMap((worker) => worker.endings()).length);
  for (const subscriber of subscribers) {
    const outcomes = () => subscriber.events.filter(isOutcome);
    await subscriber.until('every recorded outcome', () => outcomes().length >= recorded.length);
    assert.deepEqual(idsOf(outcomes()).sort(), idsOf(recorded).sort());
  }
  for (const hub of hubs) await hub.ready();
}

describe('live subscribers get every recorded outcome, once, through', { concurrency: 2 }, () => {
  test("the death of Sentinel's master", async (t) => {
    const { url, master, sentinel } = await startSentinelGroup(t);
    await underLoad(t, url, async () => {
      await master.stop();
      await sentinel.child.printed(/\+switch-master/);
    });
  });

  test("a freeze of Sentinel's master, which closes no socket", async (t) => {
    const { url, master, sentinel } = await startSentinelGroup(t);
    await underLoad(t, url, async () => {
      master.freeze();
      await sentinel.child.printed(/\+switch-master/);
    });
  });

  test('the loss of the Cluster node that the hubs listen to', async (t) => {
    const { url, nodes } = await startCluster(t);
    await underLoad(t, url, async () => {
      const listeners = await Promise.all(nodes.map((node) => node.command('PUBSUB', 'CHANNELS', 'trax.lifecycle')));
      const used = nodes.filter((_, index) => listeners[index] !== '');
      await Promise.all(used.map((node) => node.stop()));
    });
  });
});
