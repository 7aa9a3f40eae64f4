// A stream is kept for as long as its run, and no longer.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { onBothDatabases } from '../support/databases.js';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { until } from '../support/until.js';
import { newStream } from './streams.js';

const MIB = 1 << 20;
const isGone = async (stream) => (await stream.request('HEAD')).status === 404;

/** An id that is used again shows what was left behind under it. */
async function assertNothingLeft(stream) {
  await stream.hub.publish(event('Started', stream.run));
  assert.deepEqual(await stream.hub.read(`/v1/runs/${stream.run}/streams`), { streams: [] });
  await stream.create();
  assert.equal((await stream.read()).text, '');
}

await onBothDatabases(
  (database) => {
    const start = async (t, settings) => startHub(t, { 'record.database': await database.create(t), ...settings });

    test("erasing a run erases its streams and ends their readers, and leaves another's", async (t) => {
      const hub = await start(t);
      const [erased, kept] = await Promise.all(['ada', 'bob'].map((who) => newStream(hub, { tags: { who } })));
      for (const stream of [erased, kept]) await stream.append('personal');
      const reader = await erased.follow(t);
      assert.deepEqual((await hub.request('DELETE', '/v1/runs?tag.who=ada')).body, { deleted: 1 });
      assert.equal((await erased.read()).status, 404);
      assert.equal((await erased.request('POST', { body: 'more' })).status, 404);
      assert.ok(!['Finished', 'Completed'].includes((await reader.ended()).ending));
      assert.equal((await kept.read()).text, 'personal');
      await assertNothingLeft(erased);
    });

    test('deleting a stream ends its readers', async (t) => {
      const stream = await newStream(await start(t));
      const polling = stream.read({ offset: await stream.append('a'), live: 'long-poll' });
      const reader = await stream.follow(t);
      assert.equal((await stream.request('DELETE')).status, 204);
      assert.equal((await reader.ended()).ending, undefined);
      assert.equal((await polling).status, 404);
    });

    test("retention takes a finished run's streams, and spares an open one's", async (t) => {
      const hub = await start(t, { 'record.retention': '1s', 'federation.retention': '1s' });
      const [open, finished] = [await newStream(hub), await newStream(hub)];
      for (const stream of [open, finished]) await stream.append('text');
      await hub.publish(event('Completed', finished.run));
      await until('the stream to go', () => isGone(finished));
      assert.equal((await open.read()).text, 'text');
      await assertNothingLeft(finished);
    });

    test('streams count towards `record.max_size`, and the oldest go first', async (t) => {
      const hub = await start(t, { 'record.max_size': '4MiB' });
      const streams = [];
      for (let turn = 0; turn < 24; turn += 1) {
        const stream = await until('a stream', () => newStream(hub, { contentType: 'application/octet-stream' }));
        await until('an append', () => stream.append(randomBytes(MIB / 2)));
        if (turn > 0) await until('an outcome', () => hub.publish(event('Completed', stream.run)));
        streams.push(stream);
      }
      await until('the record to shrink', () => isGone(streams[15]));
      assert.deepEqual(await Promise.all([0, 1, 23].map((n) => isGone(streams[n]))), [false, true, false]);
    });
  },
  { concurrency: true },
);
