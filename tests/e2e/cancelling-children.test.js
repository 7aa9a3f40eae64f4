import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, runsOf, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startRedis } from '../support/redis.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { startWorker } from '../support/worker.js';

const cancel = (hub, id, options) => hub.post(`/v1/runs/${id}/cancel?children=true`, undefined, options);
const asked = async (hub) =>
  runsOf((await hub.listed()).filter(({ cancelRequested }) => cancelRequested)).sort();

await onBothDatabases((database) => {
  const start = async (t, settings, options) =>
    startHub(t, { 'record.database': await database.create(t), ...settings }, options);

  test('`children=true` asks every open descendant to stop, and no other run', async (t) => {
    const hub = await start(t);
    await hub.publish(
      event('Started', 'top'),
      event('Started', 'parent', { parentId: 'top' }),
      event('Waiting', 'parent', { reason: 'children' }),
      event('Started', 'sibling', { parentId: 'top' }),
      event('Started', 'running', { parentId: 'parent' }),
      event('Queued', 'queued', { parentId: 'parent' }),
      wholeRun('ended', { parentId: 'parent' }),
      event('Started', 'under-the-ended', { parentId: 'ended' }),
    );
    assert.equal((await hub.post('/v1/runs/parent/cancel')).status, 202);
    assert.deepEqual(await asked(hub), ['parent']);

    assert.equal((await cancel(hub, 'parent')).status, 202);
    assert.deepEqual(await asked(hub), ['parent', 'queued', 'running', 'under-the-ended']);
    assert.deepEqual((await hub.publish(event('Started', 'queued'))).cancel, ['queued']);
    assertProblem(await hub.post('/v1/runs/parent/cancel?children=perhaps'), 400, /children/);
  });

  test('it reaches the end of a long chain, and survives runs that are their own ancestors', async (t) => {
    const hub = await start(t);
    const ring = Array.from({ length: 150 }, (_, n) => event('Started', `n${n}`, { parentId: `n${(n + 149) % 150}` }));
    await hub.publish(ring);
    assert.equal((await cancel(hub, 'n0')).status, 202);
    assert.deepEqual(await asked(hub), runsOf(ring).sort());
  });

  test("it spares a child that the caller's token does not cover", async (t) => {
    const hub = await start(t, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
    const [acme, globex] = ['acme', 'globex'].map((tenant) => ({ tags: { tenant } }));
    await hub.publish(
      event('Started', 'parent', acme),
      event('Started', 'own', { parentId: 'parent', ...acme }),
      event('Started', 'foreign', { parentId: 'parent', ...globex }),
    );
    assert.equal((await cancel(hub, 'parent', { token: mintToken({ scope: 'operate', ...acme }) })).status, 202);
    assert.deepEqual(await asked(hub), ['own', 'parent']);
  });

  test('a child on a worker of its own is stopped', async (t) => {
    const redis = await startRedis(t);
    const hub = await start(t, { 'bus.redis': redis.url });
    const worker = await startWorker(t, { redis: redis.url, leaseMs: 4500 });
    await hub.publish(event('Started', 'parent'), event('Queued', 'child', { parentId: 'parent' }));
    worker.start({ id: 'child', train: 'Import', steps: [{ wait: true }] });
    await hub.runInState('child', 'InProgress');
    await cancel(hub, 'parent');
    assert.equal((await worker.ended('child')).outcome, 'Cancelled');
  });
});
