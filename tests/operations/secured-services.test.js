import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, describe, test } from 'node:test';
import { makeCertificates } from '../support/certificates.js';
import { wholeRun } from '../support/events.js';
import { exchange } from '../support/exchange.js';
import { tempDir } from '../support/folders.js';
import { settingsAsEnv, startHub, trackside } from '../support/hub.js';
import { signingKey, startIdentityProvider } from '../support/identity-provider.js';
import { freePort } from '../support/ports.js';
import { startPostgres } from '../support/postgres.js';
import { startSentinel } from '../support/redis-groups.js';
import { startRedis } from '../support/redis.js';
import { openSocket } from '../support/socket.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

const { ca, cert, key } = await makeCertificates({ after });
const TRUSTING = { SSL_CERT_FILE: ca };
const DISTRUSTING = { SSL_CERT_FILE: (await makeCertificates({ after })).ca };
const PASSWORD = 'p@ss/word';
const IN_URL = encodeURIComponent(PASSWORD);

async function check(t, settings, env = TRUSTING) {
  const { code, stdout, stderr } = await trackside(['check'], {
    env: { ...settingsAsEnv(settings), ...env },
    cwd: tempDir(t),
  });
  return { code, said: stdout + stderr };
}

async function assertCheckFails(t, settings, cause, env) {
  const { code, said } = await check(t, settings, env);
  assert.equal(code, 1, said);
  assert.match(said, cause);
}

/** A run's start crosses the bus one way, and its cancellation the other. */
async function assertBusWorks(t, url) {
  const { code, said } = await check(t, { 'bus.redis': url });
  assert.equal(code, 0, said);
  const hub = await startHub(t, { 'bus.redis': url }, { env: TRUSTING });
  const subscriber = await subscribe(t, 'websocket', hub);
  const worker = await startWorker(t, { redis: url, leaseMs: 6000 }, { env: TRUSTING });
  worker.start({ id: 'a', train: 'Import', steps: [{ wait: true }] });
  await hub.runInState('a', 'InProgress');
  await hub.post('/v1/runs/a/cancel');
  await subscriber.event({ externalId: 'a', eventType: 'Cancelled' });
}

describe('the bus works, and `check` says whether it will, on', { concurrency: 3 }, () => {
  test('Valkey', async (t) => assertBusWorks(t, (await startRedis(t, { server: 'valkey-server' })).url));

  test('Redis with a password', async (t) => {
    const { port } = await startRedis(t, { args: ['--requirepass', PASSWORD] });
    await assertBusWorks(t, `redis://:${IN_URL}@127.0.0.1:${port}`);
    await assertCheckFails(t, { 'bus.redis': `redis://:wrong@127.0.0.1:${port}` }, /password|auth/i);
  });

  test('Redis with an ACL user that has only the rights which the first release asked for', async (t) => {
    const redis = await startRedis(t);
    const user = (name, rights) => redis.command('ACL', 'SETUSER', name, 'on', `>${PASSWORD}`, ...rights.split(' '));
    await user('trackside', '&trax.lifecycle &trax.lifecycle.control +publish +subscribe +ping +role');
    await user('elsewhere', '&other +publish +subscribe +ping');
    await user('listener', 'allchannels +subscribe +ping');
    await redis.command('ACL', 'SETUSER', 'default', 'off');
    const url = (name) => `redis://${name}:${IN_URL}@127.0.0.1:${redis.port}`;
    await assertBusWorks(t, url('trackside'));
    for (const name of ['elsewhere', 'listener']) await assertCheckFails(t, { 'bus.redis': url(name) }, /permission/i);
  });

  test('Redis over TLS, whose certificate must be trusted', async (t) => {
    const port = await freePort();
    await startRedis(t, {
      args: ['--tls-port', `${port}`, '--tls-cert-file', cert, '--tls-key-file', key, '--tls-auth-clients', 'no'],
    });
    await assertBusWorks(t, `rediss://127.0.0.1:${port}`);
    await assertCheckFails(t, { 'bus.redis': `rediss://127.0.0.1:${port}` }, /certificate/i, DISTRUSTING);
  });

  test('Sentinel, with one password for it and another for the master', async (t) => {
    const master = await startRedis(t, { args: ['--requirepass', PASSWORD] });
    const { port } = await startSentinel(t, master.port, [`sentinel auth-pass main ${PASSWORD}`, 'requirepass second']);
    await assertBusWorks(t, `redis+sentinel://:${IN_URL}@127.0.0.1:${port}/main?sentinel_password=second`);
    await assertCheckFails(
      t,
      { 'bus.redis': `redis+sentinel://:${IN_URL}@127.0.0.1:${port}/other?sentinel_password=second` },
      /master/i,
    );
  });
});

test('hubs and workers use a PostgreSQL that demands TLS and a password, as an ordinary user', async (t) => {
  const postgres = await startPostgres(t);
  const data = await postgres.sql('SHOW data_directory');
  const rules = "('host all postgres 127.0.0.1/32 trust'), ('hostssl all all 127.0.0.1/32 scram-sha-256')";
  for (const statement of [
    `CREATE ROLE trackside LOGIN PASSWORD '${PASSWORD}'`,
    'CREATE DATABASE trackside OWNER trackside',
    `COPY (VALUES ${rules}) TO '${data}/pg_hba.conf'`,
  ]) {
    await postgres.sql(statement);
  }
  await postgres.offerTls({ cert, key });

  const server = `postgres://trackside:${IN_URL}@127.0.0.1:${postgres.port}/trackside`;
  const database = `${server}?sslmode=verify-full&sslrootcert=${ca}`;
  assert.equal((await check(t, { 'record.database': database }, DISTRUSTING)).code, 0);
  const hub = await startHub(t, { 'record.database': database });
  await (await startWorker(t, { database })).run({ id: 'a', train: 'Import' });
  await hub.runInState('a', 'Completed');

  await assertCheckFails(t, { 'record.database': `${server}?sslmode=disable` }, /encryption/);
  await assertCheckFails(t, { 'record.database': `${server}?sslmode=verify-full` }, /certificate/i, DISTRUSTING);
  await assertCheckFails(t, { 'record.database': database.replace(IN_URL, 'wrong') }, /password/);
});

describe('HTTPS on the listener', () => {
  test('serves requests, sockets, streams, workers and commands, and no plain HTTP', async (t) => {
    const hub = await startHub(t, { 'tls.cert': cert, 'tls.key': key }, { ready: false });
    const [, url] = await hub.child.printed(/listening on (https:\S+)/);
    const trust = { ca: readFileSync(ca) };
    await assert.rejects(hub.get('/healthz'));
    await until('readiness', async () => (await exchange(`${url}/readyz`, trust)).status === 200);
    assert.equal((await exchange(`${url}/sse`, trust)).status, 200);

    const socket = await openSocket(t, `${url.replace('https', 'wss')}/ws`, trust);
    await socket.next();
    // More than a TLS record holds.
    const output = 'x'.repeat(500_000);
    await (await startWorker(t, { hub: url }, { env: TRUSTING })).run({ id: 'a', train: 'Import', output });
    assert.equal((await socket.next(({ eventType }) => eventType === 'Completed')).output, output);
    assert.equal((await trackside(['tail', '--hub', url, '--run', 'a'], { env: TRUSTING })).code, 0);

    const refused = await trackside(['publish', '--hub', url], {
      env: DISTRUSTING,
      input: JSON.stringify(wholeRun('b')),
    });
    assert.match(refused.stderr, /certificate/i);
  });

  test('is not begun with half a pair, a missing file or the wrong key', async (t) => {
    const otherKey = (await makeCertificates(t)).key;
    await assertCheckFails(t, { 'tls.cert': cert }, /tls\.key/);
    await assertCheckFails(t, { 'tls.cert': 'absent.pem', 'tls.key': key }, /absent\.pem/);
    await assertCheckFails(t, { 'tls.cert': cert, 'tls.key': otherKey }, /tls\./);
  });
});

test('`check` tries the key set, and reports every service that fails', async (t) => {
  const provider = await startIdentityProvider(t, [signingKey('a')]);
  assert.equal((await check(t, { 'auth.jwks_url': provider.url })).code, 0);
  provider.isDown = true;
  const { code, said } = await check(t, {
    'auth.jwks_url': provider.url,
    'bus.redis': `redis://127.0.0.1:${await freePort()}`,
  });
  assert.equal(code, 1);
  for (const cause of [/500/, /refused/i]) assert.match(said, cause);
});
