// Streams across several hubs, crashes and slow readers.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { onBothDatabases } from '../support/databases.js';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startPostgres } from '../support/postgres.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { until } from '../support/until.js';
import { newStream, producer } from './streams.js';

const words = (count, prefix = 'w') => Array.from({ length: count }, (_, n) => `${prefix}${n} `);

await onBothDatabases(
  (database) => {
    test('an append is neither acknowledged nor read before its commit', async (t) => {
      const url = await database.create(t);
      const hub = await startHub(t, { 'record.database': url });
      const stream = await newStream(hub);
      const reader = await stream.follow(t);
      const release = await database.holdWrites(t, url);
      let isAcknowledged = false;
      const appending = stream.append('held').then(() => (isAcknowledged = true));
      for (let turn = 0; turn < 20; turn += 1) await hub.read('/healthz');
      assert.deepEqual([isAcknowledged, reader.text], [false, '']);
      await release();
      await appending;
      await reader.has('held');
    });

    test('what was acknowledged survives kill -9, and a producer that resends writes each chunk once', async (t) => {
      const hub = await startHub(t, { 'record.database': await database.create(t) });
      const stream = await newStream(hub);
      const chunks = words(60);
      let acknowledged = 0;
      const writing = (async () => {
        for (const [seq, chunk] of chunks.entries()) {
          await until(`chunk ${seq}`, () => stream.append(chunk, producer(1, seq)));
          acknowledged += 1;
        }
      })();
      for (const count of [15, 35]) {
        await until(`${count} chunks`, () => acknowledged >= count, { everyMs: 2 });
        await hub.kill();
        await hub.start();
      }
      await writing;
      await hub.kill();
      await hub.start();
      assert.equal((await stream.request('POST', { body: chunks[59], ...producer(1, 59) })).status, 204);
      assert.equal((await stream.read()).text, chunks.join(''));
    });
  },
  { concurrency: true },
);

describe('several hubs', { concurrency: true }, async () => {
  for (const withBus of [true, false]) {
    test(`serve one stream ${withBus ? 'with' : 'without'} a bus, and a reader moves with no hole or repeat`, async (t) => {
      const postgres = await startPostgres(t);
      const settings = {
        'record.database': postgres.url,
        'bus.redis': withBus ? (await startRedis(t)).url : undefined,
      };
      const hubs = [await startHub(t, settings), await startHub(t, settings)];
      const first = await newStream(hubs[0]);
      const both = [first, first.on(hubs[1])];
      const readers = await Promise.all(both.map((stream) => stream.follow(t)));

      // One producer takes turns at the hubs, and sends each chunk to both.
      const chunks = words(20);
      for (const [seq, chunk] of chunks.entries()) {
        const offset = await both[seq % 2].append(chunk, producer(1, seq));
        const other = both[(seq + 1) % 2];
        assert.equal((await other.read()).headers.get('stream-next-offset'), offset, 'a write is read at once');
        assert.equal((await other.request('POST', { body: chunk, ...producer(1, seq) })).status, 204);
      }
      // Then two writers race.
      const racing = [words(15, 'a'), words(15, 'b')];
      await Promise.all(
        both.map(async (stream, n) => {
          for (const chunk of racing[n]) await stream.append(chunk);
        }),
      );
      const { text, headers } = await first.read();
      assert.ok(text.startsWith(chunks.join('')));
      assert.deepEqual([text.match(/a\d+ /g), text.match(/b\d+ /g)], racing);
      const polling = both[1].read({ offset: headers.get('stream-next-offset'), live: 'long-poll' });
      for (const reader of readers) await reader.has(text);
      await first.append('polled ');
      assert.equal((await polling).text, 'polled ');

      await hubs[0].kill();
      await both[1].append('after the kill');
      const moved = await both[1].follow(t, { offset: (await readers[0].ended()).streamNextOffset });
      await hubs[0].start();
      await hubs[0].publish(event('Completed', first.run));
      for (const reader of [moved, readers[1]]) assert.equal((await reader.ended()).ending, 'Completed');
      const whole = `${text}polled after the kill`;
      assert.deepEqual([readers[0].text + moved.text, readers[1].text], [whole, whole]);
    });
  }

  test('let a reader that stalls delay no other, and give it every byte later', async (t) => {
    const hub = await startHub(t, { 'limits.subscriber_backlog': '256KiB' });
    const link = await startProxy(t, hub.port);
    const stream = await newStream(hub);
    const distant = stream.on({ url: link.url });
    let slow = await distant.follow(t);
    const quick = await stream.follow(t);
    link.stall();
    const chunks = words(48).map((word) => word.padEnd(256 << 10, '.'));
    for (const chunk of chunks) await stream.append(chunk);
    await stream.close();
    await quick.ended();
    link.restore();
    // The hub may have closed its connection. It then goes on from its offset, as any client does.
    let text = '';
    for (;;) {
      const { streamClosed, streamNextOffset } = await slow.ended();
      text += slow.text;
      if (streamClosed) break;
      slow = await distant.follow(t, { offset: streamNextOffset });
    }
    assert.ok(text === chunks.join('') && quick.text === text, `${text.length} and ${quick.text.length} bytes`);
  });

  test('end their readers at shutdown without calling the stream closed', async (t) => {
    const hub = await startHub(t);
    const stream = await newStream(hub);
    const polling = stream.read({ offset: await stream.append('a'), live: 'long-poll' }).catch(() => undefined);
    const reader = await stream.follow(t);
    assert.equal((await hub.stop()).code, 0);
    assert.equal((await reader.ended()).streamClosed, undefined);
    assert.ok(!(await polling)?.headers.has('stream-closed'));
  });
});
