// A hub under too much load may be late, refuse, or say that it lost something. It may not blame a
// healthy worker. benches/overload.js has these at full size.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { assertFields, assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, isOutcome, step, wholeRun } from '../support/events.js';
import { startHub, trackside } from '../support/hub.js';
import { keepDoing } from '../support/load.js';
import { leaseLapsed } from '../support/markers.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { defer } from '../support/scope.js';
import { standing, standingAfter } from '../support/standing.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const LEASE = { leaseSeconds: 3 };
const names = (prefix, length) => Array.from({ length }, (_, n) => `${prefix}-${n}`);
const tagsOf = (id) => ({ tenant: `of ${id}` });

/** The hole is on every record feed, and in the page that spans it and no later one. */
async function assertGapIsRecorded(t, hub, reason, { cursor, feeds }) {
  const { cursor: later } = await hub.publish(wholeRun('after-the-gap'));
  const replays = await Promise.all(PROTOCOLS.map((protocol) => subscribe(t, protocol, hub, { after: cursor })));
  for (const feed of [...feeds, ...replays]) {
    await feed.outcome('after-the-gap');
    assert.ok(
      feed.notices.some((notice) => notice.type === 'gap' && notice.reason === reason),
      feed.protocol,
    );
  }
  // Nobody knows whose events are missing, so a filter does not hide it.
  const { gaps } = await hub.read('/v1/events', { after: cursor, run: 'after-the-gap' });
  const gap = gaps.find((each) => each.reason === reason);
  assert.ok(Date.parse(gap.since) <= Date.parse(gap.until), JSON.stringify(gaps));
  assert.deepEqual((await hub.read('/v1/events', { after: later })).gaps ?? [], []);
}

async function markPlace(t, hub) {
  const { cursor } = await hub.publish(wholeRun('before-the-gap'));
  return { cursor, feeds: [await subscribe(t, 'sse', hub, { after: cursor })] };
}

await onBothDatabases(defineTests, { concurrency: 2 });

function defineTests(database) {
  test('posts that outrun the record are refused, and fail no run that sends heartbeats', async (t) => {
    const url = await database.create(t);
    const hub = await startHub(t, { 'record.database': url, 'limits.queue_events': 1000 });
    const runs = names('healthy', 20);
    await hub.publish(runs.map((id) => event('Started', id, LEASE)));
    const beats = keepDoing(() => hub.post('/v1/events', { eventType: 'Heartbeat', runs }).then(() => pause(300)));
    defer(t, beats.stop);

    const release = await database.holdWrites(t, url);
    const answers = [];
    const posts = names('client', 12).map(async (client) => {
      const batch = names(client, 200).flatMap((id) => wholeRun(id));
      answers.push({ client, answer: await hub.post('/v1/events', batch) });
    });
    // Asked now, since nothing waits any more once the hub has given these posts up.
    await until('the lag to show', async () => (await hub.metric('record_lag_seconds')) > 0);
    // Another hub's verdict on its own run shows that the jam has outlasted the lease.
    await leaseLapsed(await startHub(t), LEASE.leaseSeconds);
    assert.equal(answers[0]?.answer.status, 503, 'a refusal comes sooner than that');
    await release();
    await Promise.all(posts);

    for (const { client, answer } of answers) {
      if (answer.status === 200) {
        await hub.runInState(`${client}-199`, 'Completed');
      } else {
        assertProblem(answer, 503, /./);
        assert.match(`${answer.headers.get('retry-after')}`, /^[1-9]\d*$/);
      }
    }
    await hub.ready();
    await leaseLapsed(hub, LEASE.leaseSeconds + 1);
    assert.deepEqual((await hub.recorded({ run: runs })).filter(isOutcome), []);
  });

  /** Sends these over the bus while the record takes nothing, to a hub whose queue holds 300. */
  async function overflow(t, recordedFirst, events) {
    const [redis, url] = [await startRedis(t), await database.create(t)];
    const hub = await startHub(t, { 'bus.redis': redis.url, 'record.database': url, 'limits.queue_events': 300 });
    const place = await markPlace(t, hub);
    const live = await subscribe(t, 'websocket', hub);
    for (const part of chunks(recordedFirst)) await hub.publish(part);

    const release = await database.holdWrites(t, url);
    // In parts, so that only the record's queue overflows.
    for (const part of chunks(events)) {
      await redis.publishAll(part);
      await live.event({ eventId: part.at(-1).eventId });
    }
    assert.ok((await hub.metric('queue_shed_total', { queue: 'record' })) > 0);
    await release();
    await until('the record to catch up', async () => (await hub.metric('record_lag_events')) === 0);
    await leaseLapsed(hub, LEASE.leaseSeconds + 1);
    return { hub, live, place };
  }
  const chunks = (events) =>
    Array.from({ length: Math.ceil(events.length / 100) }, (_, n) => events.slice(n * 100, n * 100 + 100));

  test('a run whose start is shed keeps its tags and its outcome, and the record has the hole', async (t) => {
    const runs = names('run', 250);
    const course = (id) => [
      event('Started', id, { ...LEASE, tags: tagsOf(id) }),
      step('JunctionCompleted', id, 0),
      event('Completed', id),
    ];
    const { hub, live, place } = await overflow(t, [], runs.flatMap(course));
    const stored = new Map((await hub.listed()).map((run) => [run.externalId, run]));
    for (const id of runs) {
      assertFields(stored.get(id) ?? {}, { externalId: id, trainState: 'Completed', tags: tagsOf(id) });
      assert.equal(live.eventsOf(id).filter(isOutcome).length, 1, id);
    }
    await assertGapIsRecorded(t, hub, 'record', place);
  });

  test('a run is not judged while its heartbeats wait for the database', async (t) => {
    const url = await database.create(t);
    const hub = await startHub(t, { 'record.database': url });
    await leaseLapsed(hub, 2);
    await hub.publish(event('Started', 'healthy', { leaseSeconds: 2 }));
    const beating = setInterval(() => hub.post('/v1/events', { eventType: 'Heartbeat', runs: ['healthy'] }), 500);
    defer(t, () => clearInterval(beating));
    const release = await database.holdWrites(t, url);
    // The fault itself is a length of time: over the lease, and under the database's deadline.
    await pause(3000);
    await release();
    await leaseLapsed(hub, 2);
    clearInterval(beating);
    assert.equal((await hub.recorded({ run: 'healthy' })).length, 1);
  });

  test('a recorded run keeps its outcome though the queue is full of outcomes', async (t) => {
    const runs = names('run', 900);
    const starts = runs.map((id) => event('Started', id, { ...LEASE, tags: tagsOf(id) }));
    const { hub, live } = await overflow(
      t,
      starts,
      runs.flatMap((id) => [step('JunctionCompleted', id, 0), event('Completed', id)]),
    );
    await until(
      'every run to end',
      async () => (await hub.read('/v1/runs', { state: 'InProgress' })).runs.length === 0,
    );
    const outcomes = new Map((await hub.recorded()).filter(isOutcome).map((each) => [each.externalId, each]));
    for (const id of runs) {
      const { eventType, failureException, tags } = outcomes.get(id);
      assert.equal(failureException ?? eventType, 'Completed', id);
      assert.deepEqual(tags, tagsOf(id));
      await live.until(`${id} to be ${eventType}`, () => standingAfter(live.eventsOf(id)).trainState === eventType);
    }
    assert.deepEqual(
      live.events.filter((each) => runs.includes(each.externalId) && each.failureException === 'WorkerLost'),
      [],
    );
  });

  test('when Redis drops the hub, workers repeat their outcomes, and one that stays unknown is `OutcomeLost`', async (t) => {
    const redis = await startRedis(t);
    const link = await startProxy(t, redis.port);
    const hub = await startHub(t, {
      'bus.redis': `redis://127.0.0.1:${link.port}`,
      'record.database': await database.create(t),
    });
    const place = await markPlace(t, hub);
    const live = await subscribe(t, 'websocket', hub);
    const worker = await startWorker(t, { redis: redis.url, leaseMs: 3000 });
    for (const id of ['repeated', 'living']) {
      worker.start({ id, steps: [{ wait: true }] });
      await hub.runInState(id, 'InProgress');
    }
    await hub.publish(event('Started', 'unknown', LEASE));

    // Redis counts the hub as having heard these, as it does before it drops a slow subscriber.
    link.silence();
    assert.equal(await redis.publish(event('Completed', 'unknown')), 1);
    const listener = await startHub(t, { 'bus.redis': redis.url });
    worker.release('repeated');
    await listener.runInState('repeated', 'Completed');
    await listener.stop();
    link.drop();
    link.restore();

    assertFields(await hub.runInState('unknown', 'Failed'), { failureException: 'OutcomeLost', presumed: true });
    await hub.runInState('repeated', 'Completed');
    await live.outcome('unknown');
    assertFields(await live.outcome('repeated'), { eventType: 'Completed' });
    assert.deepEqual(standingAfter(await hub.recorded({ run: 'living' })), standing('Running'));
    assert.equal(await hub.metric('runs_lost_total', { reason: 'OutcomeLost' }), 1);
    assert.equal(await hub.metric('runs_lost_total', { reason: 'WorkerLost' }), 0);
    await assertGapIsRecorded(t, hub, 'bus', place);

    // A worker that has been heard since the gap has no such excuse.
    await leaseLapsed(hub, 2);
    await worker.kill();
    assertFields(await hub.runInState('living', 'Failed'), { failureException: 'WorkerLost' });
  });
}

test('`trackside publish` waits for as long as `Retry-After` says, and sends the same again', async (t) => {
  const hub = await startHub(t);
  const requests = [];
  const busy = createServer(async (request, response) => {
    const body = await text(request);
    requests.push({ body, at: performance.now() });
    if (requests.length === 1) response.writeHead(503, { 'retry-after': '2' }).end();
    else response.writeHead(200, { 'content-type': 'application/json' }).end((await hub.post('/v1/events', body)).text);
  });
  await once(busy.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => busy.close());

  const address = `http://127.0.0.1:${busy.address().port}`;
  const { code, stderr } = await trackside(['publish', '--hub', address], { input: JSON.stringify(wholeRun('a')) });
  assert.equal(code, 0, stderr);
  assert.equal(requests.length, 2);
  assert.equal(requests[1].body, requests[0].body);
  assert.ok(requests[1].at - requests[0].at >= 1900);
  await hub.runInState('a', 'Completed');
});
