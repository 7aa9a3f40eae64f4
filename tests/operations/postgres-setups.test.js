// PostgreSQL as it is really run: behind a pooler, replicated, failing over, and with TLS.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { makeCertificates } from '../support/certificates.js';
import { runChild } from '../support/child.js';
import { event, runsOf, step, wholeRun } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { startHub, trackside } from '../support/hub.js';
import { keepDoing } from '../support/load.js';
import { leaseLapsed } from '../support/markers.js';
import { startPgBouncer } from '../support/pgbouncer.js';
import { freePort } from '../support/ports.js';
import { startPostgres } from '../support/postgres.js';
import { program } from '../support/programs.js';
import { startProxy } from '../support/proxy.js';
import { Repository } from '../support/repository.js';
import { defer } from '../support/scope.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const certificates = await makeCertificates({ after });
const postgres = await startPostgres({ after });
await postgres.sql('ALTER SYSTEM SET wal_level = logical');
await postgres.offerTls(certificates);

async function check(t, url) {
  const { code, stdout, stderr } = await trackside(['check', '--database', url], { cwd: tempDir(t) });
  return { passes: code === 0, said: stdout + stderr };
}

/** Every kind of write and read, by two hubs that start together and share no bus. */
async function assertRecordWorks(t, url) {
  const settings = { 'record.database': url, data_dir: tempDir(t) };
  const [first, second] = await Promise.all([startHub(t, settings), startHub(t, settings)]);
  const feed = await subscribe(t, 'websocket', second, { after: 'start' });
  const ids = Array.from({ length: 12 }, (_, n) => `run-${n}`);
  for (const type of ['Started', 'Failed', 'Started', 'Completed']) {
    const send = (id, n) =>
      [first, second][n % 2].publish(
        event(type, id, { tags: { tenant: 'acme' } }),
        step('JunctionStarted', id, 0),
        event('Log', id, { message: type }),
      );
    await Promise.all(ids.map(send));
  }
  for (const externalId of ids) await feed.event({ externalId, eventType: 'Completed' });
  assert.equal((await second.read('/v1/runs', { tag: 'tenant:acme' })).runs.length, ids.length);
  assert.equal((await second.read('/v1/runs/run-0/logs')).logs.length, 4);
  assert.equal((await second.read('/v1/trains')).trains[0].completed, ids.length);

  await (await startWorker(t, { database: url })).run({ id: 'by-a-worker' });
  await feed.outcome('by-a-worker');
  await first.publish(event('Started', 'open', { leaseSeconds: 600 }), {
    eventType: 'Manifest',
    trainName: 'Import',
    manifest: {},
  });
  assert.equal((await second.post('/v1/runs/open/cancel')).status, 202);
  assert.deepEqual((await first.publish({ eventType: 'Heartbeat', runs: ['open'] })).cancel, ['open']);
  await leaseLapsed(first, 0.5);
  const files = await new Repository(first, 'files').create();
  await files.deploy('a', 'a', { matrix: ';trackside.run=run-0' });
  await files.delete('a');
  assert.equal((await first.request('DELETE', '/v1/runs/run-0')).status, 200);

  await second.stop();
  await first.stop();
  await first.start({ 'record.retention': '1s', 'federation.retention': '1s' });
  await until('retention', async () => runsOf((await first.read('/v1/runs')).runs).join() === 'open');
  await first.stop();
}

describe('PostgreSQL', { concurrency: 4 }, () => {
  test('behind PgBouncer in session mode', async (t) => {
    const url = (await startPgBouncer(t, postgres, { mode: 'session', size: 50 }))(await postgres.newDatabase());
    const { passes, said } = await check(t, url);
    assert.ok(passes, said);
    await assertRecordWorks(t, url);
  });

  test("behind PgBouncer in transaction mode, where nothing is left in other applications' sessions", async (t) => {
    const size = 3;
    const url = (await startPgBouncer(t, postgres, { mode: 'transaction', size }))(await postgres.newDatabase());
    // PgBouncer itself sets the settings that are left out here, for each client.
    const leftovers = `
      SELECT name FROM pg_settings WHERE source = 'session'
        AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone', 'standard_conforming_strings')
      UNION ALL SELECT pg_listening_channels()
      UNION ALL SELECT statement FROM pg_prepared_statements
      UNION ALL SELECT 'a lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`;
    const assertNoLeftovers = async () => {
      for (let session = 0; session < size; session += 1) assert.equal(await postgres.sql(leftovers, url), '');
    };
    const { passes, said } = await check(t, url);
    assert.ok(passes, said);
    await assertNoLeftovers();
    await assertRecordWorks(t, url);
    await assertNoLeftovers();
  });

  test('with a publication FOR ALL TABLES', async (t) => {
    const url = await postgres.newDatabase();
    await postgres.sql('CREATE PUBLICATION everything FOR ALL TABLES', url);
    await assertRecordWorks(t, url);
    const withoutIdentity = `
      SELECT relname FROM pg_class WHERE relnamespace = 'trackside'::regnamespace AND relkind = 'r'
        AND relpersistence = 'p' AND relreplident = 'd'
        AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)`;
    assert.equal(await postgres.sql(withoutIdentity, url), '');
  });

  for (const [when, clients] of Object.entries({ 'at rest': 0, 'under load': 4 })) {
    test(`that goes silent ${when} is given up, and its successor is used`, async (t) => {
      const link = await startProxy(t, postgres.port);
      const url = (await postgres.newDatabase()).replace(`:${postgres.port}/`, `:${link.port}/`);
      const hub = await startHub(t, { 'record.database': url });
      const other = await startHub(t, { 'record.database': url.replace(`:${link.port}/`, `:${postgres.port}/`) });
      const feed = await subscribe(t, 'websocket', hub, { after: 'start' });
      const acknowledged = [];
      const loads = Array.from({ length: clients }, (_, client) =>
        keepDoing(async (round) => {
          const [{ status }] = await Promise.all([
            hub.post('/v1/events', wholeRun(`${client}-${round}`)),
            hub.get('/v1/runs'),
          ]);
          if (status === 200) acknowledged.push(`${client}-${round}`);
        }),
      );
      defer(t, () => Promise.all(loads.map((load) => load.stop())));
      await Promise.all([hub.publish(wholeRun('first')), ...loads.map((load) => load.more(3))]);

      link.silence();
      for (const answer of await Promise.all([hub.post('/v1/events', wholeRun('unheard')), hub.get('/v1/runs')]))
        assertProblem(answer, 503, /record|database/);
      await until('the hub to be unready', async () => (await hub.get('/readyz')).body.record === 'down');
      // The silent hub may have held the writers' lock.
      await until('the other hub to write', () => other.publish(wholeRun('elsewhere')), { timeoutMs: 60_000 });

      link.restore();
      await until('the hub to write', () => hub.publish(wholeRun('last')), { timeoutMs: 60_000 });
      await hub.ready();
      await Promise.all(loads.map((load) => load.stop()));
      for (const id of ['elsewhere', 'last', ...acknowledged]) await feed.outcome(id);
    });
  }

  test('that is not in UTF-8, or is read-only, fails `check` and is not served', async (t) => {
    for (const [name, statements, cause] of [
      ['latin', ["CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0"], /UTF-?8/],
      ['ascii', ["CREATE DATABASE ascii ENCODING 'SQL_ASCII' TEMPLATE template0"], /UTF-?8/],
      [
        'frozen',
        ['CREATE DATABASE frozen', 'ALTER DATABASE frozen SET default_transaction_read_only = on'],
        /read.only/,
      ],
    ]) {
      for (const statement of statements) await postgres.sql(statement);
      const url = postgres.url.replace(/postgres$/, name);
      const { passes, said } = await check(t, url);
      assert.equal(passes, false, said);
      assert.match(said, cause);
      const served = await trackside(['serve', '--listen', '127.0.0.1:0', '--database', url], { cwd: tempDir(t) });
      assert.equal(served.code, 1);
      assert.match(served.stderr, cause);
    }
  });

  test('with a standby, which fails `check` alone, and takes over in a URL that lists both', async (t) => {
    const primary = await startPostgres(t);
    const standby = await startPostgres(t, { standbyOf: primary });
    const alone = await check(t, standby.url);
    assert.equal(alone.passes, false, alone.said);
    assert.match(alone.said, /standby|read.only/);

    const hosts = [await freePort(), standby.port, primary.port].map((port) => `127.0.0.1:${port}`);
    const hub = await startHub(t, {
      'record.database': `postgres://postgres@${hosts}/postgres?target_session_attrs=read-write`,
    });
    const { cursor } = await hub.publish(wholeRun('before'));
    // A clean stop sends the standby all of the log first.
    await primary.stop();
    await standby.sql('SELECT pg_promote()');
    await until('the hub to write', () => hub.publish(wholeRun('after')));
    assert.deepEqual(runsOf(await hub.recorded({ after: cursor })), ['after', 'after']);
  });

  test('has its URL read as psql reads it', async (t) => {
    const [right, wrong] = [certificates.ca, (await makeCertificates(t)).ca];
    const [up, down] = [postgres.port, await freePort()];
    // The certificate names 127.0.0.1, and not localhost.
    for (const [rest, connects] of Object.entries({
      [`127.0.0.1:${down},127.0.0.1:${up}/postgres`]: true,
      [`127.0.0.1:${up},127.0.0.1:${down}/postgres`]: true,
      [`127.0.0.1:${down},localhost:${down}/postgres`]: false,
      [`/postgres?host=127.0.0.1,127.0.0.1&port=${down},${up}`]: true,
      [`127.0.0.1:${up}/postgres?sslmode=require`]: true,
      [`127.0.0.1:${up}/postgres?sslmode=require&sslrootcert=${right}`]: true,
      [`127.0.0.1:${up}/postgres?sslmode=require&sslrootcert=${wrong}`]: false,
      [`localhost:${up}/postgres?sslmode=require&sslrootcert=${right}`]: true,
      [`localhost:${up}/postgres?sslmode=verify-ca&sslrootcert=${right}`]: true,
      [`localhost:${up}/postgres?sslmode=verify-full&sslrootcert=${right}`]: false,
    })) {
      const url = `postgres://postgres@${rest}`;
      const [psql, { passes, said }] = [await runChild(program('psql'), ['-Xc', 'SELECT', url]), await check(t, url)];
      assert.deepEqual({ psql: psql.code === 0, hub: passes }, { psql: connects, hub: connects }, `${url}\n${said}`);
    }
  });
});
