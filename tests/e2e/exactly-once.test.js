import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { onBothDatabases } from '../support/databases.js';
import { idsOf, isOutcome, typesOf, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { repaired } from '../support/markers.js';
import { startRedis } from '../support/redis.js';
import { openSocket } from '../support/socket.js';
import { connect, subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));

await onBothDatabases((database) => {
  async function twoHubs(t) {
    const [redis, url] = [await startRedis(t), await database.create(t)];
    const hubs = await times(2, () => startHub(t, { 'bus.redis': redis.url, 'record.database': url }));
    return { redis, url, hubs };
  }

  test('subscribing before, during and after a 1 ms run gives its outcome once, 1,000 times', async (t) => {
    const { redis, url, hubs } = await twoHubs(t);
    // The first commits before it broadcasts; the hubs record for the second, some time later.
    const workers = [
      await startWorker(t, { redis: redis.url, database: url }),
      await startWorker(t, { redis: redis.url }),
    ];

    const lanes = await times(8, async (lane) => {
      const [hub, worker] = [hubs[lane % 2], workers[Math.floor(lane / 4)]];
      // Every subscription stays open to the end, to catch a repeat that comes late.
      const clients = await times(5, () => openSocket(t, `${hub.wsUrl}/ws?manual=true`));
      for (let n = 0; n < 125; n++) {
        const [run, client] = [`run-${lane}-${n}`, clients[n % 5]];
        const join = (when) => client.send({ type: 'subscribe', id: `${run} ${when}`, run });
        join('before');
        await client.next(({ id }) => id === `${run} before`);
        const ended = worker.run({ id: run, train: 'Quick', steps: [{ sleepMs: 1 }] });
        await pause(n % 4);
        join('during');
        await ended;
        join('after');
      }
      return clients;
    });

    const outcomes = () =>
      lanes.flat().flatMap(({ messages }) => messages.filter(({ event }) => event && isOutcome(event)));
    const served = () => new Set(outcomes().map(({ id }) => id)).size;
    await until(
      () => `3,000 outcomes, with ${served()} here`,
      () => served() === 3000,
    );
    await repaired(t, url, await times(2, (n) => subscribe(t, 'websocket', hubs[n])));
    assert.equal(outcomes().length, 3000);
    for (const { messages } of lanes.flat()) {
      const over = new Set();
      for (const { id, event } of messages.filter(({ type }) => type === 'event')) {
        assert.ok(!over.has(id), `${id} got ${event.eventType} after its outcome`);
        if (isOutcome(event)) over.add(id);
      }
    }
  });

  test('with Redis stopped for a whole run, a live subscriber gets its start and its outcome from the record, once', async (t) => {
    const { redis, url, hubs } = await twoHubs(t);
    const worker = await startWorker(t, { redis: redis.url, database: url });
    const subscribers = await times(2, (n) => subscribe(t, 'websocket', hubs[n]));
    await redis.stop();
    await worker.run({ id: 'unheard', train: 'Import', output: { rows: 3 } });
    for (const subscriber of subscribers) assert.deepEqual((await subscriber.outcome('unheard')).output, { rows: 3 });
    await until('the repair to be counted', async () => (await hubs[0].metric('outcomes_repaired_total')) === 1);

    // Now the worker's queue brings the same start and outcome.
    await redis.start();
    await times(2, (n) => hubs[n].ready());
    await worker.run({ id: 'heard', train: 'Import' });
    await worker.shutdown();
    await repaired(t, url, subscribers);
    for (const subscriber of subscribers)
      assert.deepEqual(typesOf(subscriber.eventsOf('unheard')), ['Started', 'Completed']);
  });

  test('with 8 writers and hubs killed at random, readers that resume get every event once, in one order', async (t) => {
    const { hubs } = await twoHubs(t);
    const anyHub = () => hubs[randomInt(hubs.length)];
    const acknowledged = [];
    let isWriting = true;
    t.after(() => (isWriting = false));

    const writers = times(8, async (writer) => {
      const own = [];
      for (let n = 0; isWriting; n++) {
        const events = wholeRun(`run-${writer}-${n}`);
        await until('an acknowledgement', () => anyHub().publish(events));
        own.push(...idsOf(events));
        acknowledged.push(...idsOf(events));
      }
      return own;
    });

    const readers = Promise.all(
      ['websocket', 'sse'].map(async (protocol) => {
        const events = [];
        for (let after = 'start'; events.at(-1)?.externalId !== 'last';) {
          const feed = connect(t, protocol, anyHub(), { after });
          await until('the end of a feed', () => feed.ending || feed.eventsOf('last').length === 2, {
            timeoutMs: 120_000,
          });
          assert.ok(!feed.notices.some(({ type }) => ['reset', 'gap'].includes(type)));
          events.push(...feed.events);
          after = feed.cursor ?? after;
        }
        return idsOf(events);
      }),
    );

    for (let kills = 0; kills < 8; kills++) {
      const goal = acknowledged.length + randomInt(50, 250);
      await until('more writes', () => acknowledged.length >= goal);
      const victim = anyHub();
      await victim.kill();
      await victim.start();
    }
    isWriting = false;
    const written = await writers;
    await hubs[0].publish(wholeRun('last'));

    const record = idsOf(await hubs[1].recorded());
    assert.deepEqual(record.slice(0, -2).sort(), acknowledged.sort());
    for (const read of await readers) assert.deepEqual(read, record);
    for (const own of written) {
      const isOwn = new Set(own);
      assert.deepEqual(
        record.filter((id) => isOwn.has(id)),
        own,
      );
    }
  });
});
