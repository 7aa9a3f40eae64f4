import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { outputOf } from '../support/child.js';
import { onBothDatabases } from '../support/databases.js';
import { event, idsOf, isOutcome, wholeRun } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { startHub, trackside } from '../support/hub.js';
import { leaseLapsed } from '../support/markers.js';
import { startPostgres } from '../support/postgres.js';
import { startRedis } from '../support/redis.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const serve = (t, url) => trackside(['serve', '--listen', '127.0.0.1:0', '--database', url], { cwd: tempDir(t) });

await onBothDatabases((database) => {
  test('a record that needs a newer version is refused untouched, and one that allows this version is used', async (t) => {
    const url = await database.create(t);
    const hub = await startHub(t, { 'record.database': url });
    await hub.publish(wholeRun('a'));
    await hub.stop();

    await database.sql(url, 'UPDATE meta SET version = 999, oldest_user = 999');
    const before = await database.sql(url, 'SELECT * FROM meta');
    const { code, stderr } = await serve(t, url);
    assert.equal(code, 1);
    assert.match(stderr, /999/);
    assert.equal(await database.sql(url, 'SELECT * FROM meta'), before);

    await database.sql(url, 'UPDATE meta SET oldest_user = 1');
    await hub.start();
    await hub.publish(wholeRun('b'));
    assert.equal((await hub.recorded()).length, 4);
    assert.equal(await database.sql(url, 'SELECT version FROM meta'), '999');
  });

  test('an event that the database will never take is no outage, and holds up no other', async (t) => {
    const [url, redis] = [await database.create(t), await startRedis(t)];
    const hub = await startHub(t, { 'record.database': url, 'bus.redis': redis.url });
    await database.sql(
      url,
      url.startsWith('sqlite')
        ? `CREATE TRIGGER picky BEFORE INSERT ON runs WHEN NEW.external_id = 'bad'
           BEGIN SELECT RAISE(ABORT, 'not this one'); END`
        : `CREATE FUNCTION picky() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''not this one''; END';
           CREATE TRIGGER picky BEFORE INSERT ON runs FOR EACH ROW WHEN (NEW.external_id = 'bad')
           EXECUTE FUNCTION picky()`,
    );
    assertProblem(await hub.post('/v1/events', event('Completed', 'bad')), 422, /not this one/);
    for (const id of ['before', 'bad', 'after']) await redis.publish(event('Completed', id));
    for (const id of ['before', 'after']) await hub.runInState(id, 'Completed');
    await until('the loss to be in the record', async () => (await hub.read('/v1/events')).gaps?.length === 1);
    assert.equal((await hub.get('/readyz')).status, 200);
    assert.doesNotMatch(hub.child.stderr, /cannot write to the record/);
  });
});

describe('when the database fails', { concurrency: true }, () => {
  test('a file that is no database is refused', async (t) => {
    const path = join(tempDir(t), 'notes.txt');
    writeFileSync(path, 'Not a database.\n'.repeat(100));
    const { code, stderr } = await serve(t, `sqlite://${path}`);
    assert.equal(code, 1);
    assert.match(stderr, /not a database/);
  });

  test('with PostgreSQL down, posts get 503, the live feed and runs go on, and nothing is lost', async (t) => {
    const [redis, postgres] = [await startRedis(t), await startPostgres(t)];
    const database = await postgres.newDatabase();
    const hub = await startHub(t, { 'bus.redis': redis.url, 'record.database': database });
    const worker = await startWorker(t, { redis: redis.url, database, leaseMs: 3000 });
    worker.start({ id: 'living', train: 'Import', steps: [{ wait: true }] });
    await hub.runInState('living', 'InProgress');
    const live = await subscribe(t, 'websocket', hub);
    const feed = await subscribe(t, 'websocket', hub, { after: 'start' });

    await postgres.stop();
    assertProblem(await hub.post('/v1/events', wholeRun('refused')), 503, /record|database/);
    assertProblem(await hub.get('/v1/runs'), 503, /record|database/);
    await until('the hub to be unready', async () => (await hub.get('/readyz')).body.record === 'down');
    await worker.run({ id: 'during', train: 'Import', count: 50 });
    await redis.publish(event('Completed', 'from-the-bus'));
    await Promise.all([live.outcome('during-49'), live.outcome('from-the-bus')]);
    // Another hub's verdict on its own run shows that the outage has outlasted the lease.
    await leaseLapsed(await startHub(t), 3);

    await postgres.start();
    await hub.ready();
    await Promise.all([feed.outcome('during-49'), feed.outcome('from-the-bus')]);
    await leaseLapsed(hub, 4);
    assert.equal(feed.events.filter((each) => isOutcome(each) && !each.presumed).length, 51);
    assert.deepEqual(feed.eventsOf('living').filter(isOutcome), []);
    assert.deepEqual([...live.eventsOf('refused'), ...feed.eventsOf('refused')], []);
  });

  test('with the disk full, posts get 503 and no false acknowledgement, until there is room', async (t) => {
    // With the signal ignored, a write past the limit on a file's size fails as on a full disk.
    const hub = await startHub(t, {}, { launcher: ['sh', '-c', 'trap "" XFSZ; exec "$@"', 'sh'] });
    const limitFiles = (bytes) => outputOf('prlimit', ['--pid', `${hub.child.process.pid}`, `--fsize=${bytes}:`]);
    await limitFiles(2_000_000);
    const acknowledged = [];
    const refusal = await until('the disk to fill', async () => {
      const events = wholeRun(`run-${acknowledged.length}`, { output: 'x'.repeat(200_000) });
      const response = await hub.post('/v1/events', events);
      if (response.status === 200) acknowledged.push(...events);
      return response.status !== 200 && response;
    });
    assertProblem(refusal, 503, /record|database/);

    await limitFiles('unlimited');
    const later = wholeRun('later');
    await until('a write to succeed', () => hub.publish(later));
    await hub.kill();
    await hub.start();
    assert.deepEqual(idsOf(await hub.recorded()), idsOf([...acknowledged, ...later]));
  });
});
