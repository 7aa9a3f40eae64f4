import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertFields, assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, runsOf, step, typesOf, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';

await onBothDatabases((database) => {
  test('retention forgets finished runs, spares open ones, and expires cursors', async (t) => {
    const url = await database.create(t);
    const hub = await startHub(t, { 'record.database': url, 'record.retention': '2s', 'federation.retention': '2s' });
    const line = (id) => event('Log', id, { message: `from ${id}` });
    const expired = await hub.publish(event('Started', 'open'), step('JunctionStarted', 'open', 0), line('open'));
    const finished = Array.from({ length: 700 }, (_, n) => [
      ...wholeRun(`old-${n}`, { tags: { n: `${n}` } }),
      line(`old-${n}`),
    ]);
    const newest = await hub.publish(finished.flat());

    await until('the old runs to go', async () => (await hub.read('/v1/runs')).runs.length === 1);
    assert.deepEqual(runsOf((await hub.read('/v1/runs')).runs), ['open']);
    assert.equal((await hub.read('/v1/runs/open/logs')).logs.length, 1);
    assert.deepEqual((await hub.read('/v1/runs', { tag: 'n:699' })).runs, []);

    assertProblem(await hub.get(`/v1/events?after=${expired.cursor}`), 410, /cursor/);
    assert.deepEqual(await hub.recorded({ after: newest.cursor }), [], 'a reader that had everything is not reset');
    for (const protocol of PROTOCOLS) {
      const subscriber = await subscribe(t, protocol, hub, { after: expired.cursor });
      await subscriber.notice('cursor');
      assert.equal(subscriber.frames[1].type, 'reset');
      assert.deepEqual(typesOf(subscriber.events), ['Started', 'JunctionStarted']);
    }

    // An id that is used again shows what was left behind under it.
    await hub.publish(event('Started', 'old-699'));
    assertFields(await hub.read('/v1/runs/old-699'), { attempt: 1, tags: undefined });
    assert.deepEqual((await hub.read('/v1/runs/old-699/logs')).logs, []);
  });

  test('retention forgets the earlier attempts of an id that stays in use', async (t) => {
    const url = await database.create(t);
    const hub = await startHub(t, { 'record.database': url, 'record.retention': '1s', 'federation.retention': '1s' });
    const line = (message) => event('Log', 'nightly', { message });
    await hub.publish(wholeRun('nightly'), line('first'));
    const ended = Date.now();
    await until('a later millisecond', () => Date.now() > ended + 1);
    await hub.publish(event('Started', 'nightly'), line('second'));
    await until('the first attempt to go', async () => {
      const [{ attempts }, { logs }] = [await hub.read('/v1/runs/nightly'), await hub.read('/v1/runs/nightly/logs')];
      return attempts.length === 1 && logs.length === 1;
    });
    assert.equal((await hub.runInState('nightly', 'InProgress')).attempt, 2);
    assert.equal((await hub.read('/v1/runs/nightly/logs')).logs[0].message, 'second');
  });
});
