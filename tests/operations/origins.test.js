import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { event } from '../support/events.js';
import { exchange, UPGRADE } from '../support/exchange.js';
import { tempDir } from '../support/folders.js';
import { settingsAsEnv, startHub, trackside } from '../support/hub.js';
import { createRepository } from '../support/repository.js';
import { mintToken, SECRET } from '../support/tokens.js';

const APP = 'https://app.example.com';
const plain = await startHub({ after });
const named = await startHub({ after }, { 'auth.allowed_origins': [APP], 'auth.allowed_hosts': ['hub.example.com'] });

/** The statuses of all the ways in which a page can subscribe, read or publish. */
async function statuses(hub, headers, id = 'a') {
  const socket = { headers: { ...UPGRADE, 'sec-websocket-protocol': 'graphql-transport-ws', ...headers } };
  // A page can send text/plain to any site without asking first.
  const post = {
    method: 'POST',
    body: JSON.stringify(event('Started', id)),
    headers: { 'content-type': 'text/plain', ...headers },
  };
  const answers = await Promise.all([
    ...['/ws', '/graphql', '/hubs/trax-events'].map((path) => exchange(hub.url + path, socket)),
    ...['/sse', '/v1/runs'].map((path) => exchange(hub.url + path, { headers })),
    exchange(`${hub.url}/v1/events`, post),
  ]);
  return answers.map(({ status }) => status);
}
const [SERVED, REFUSED] = [[101, 101, 101, 200, 200, 200], Array(6).fill(403)];

describe('a hub with no settings', () => {
  test('serves programs, and its own pages under any name of loopback', async () => {
    assert.deepEqual(await statuses(plain, {}), SERVED);
    for (const name of ['127.0.0.1', 'localhost', '[::1]']) {
      const host = `${name}:${plain.port}`;
      assert.deepEqual(await statuses(plain, { host, origin: `http://${host}` }), SERVED, host);
    }
  });

  test('lets no page of another origin subscribe or publish', async () => {
    for (const origin of [APP, 'null', `http://127.0.0.1:${named.port}`, `${plain.url}.example.com`]) {
      assert.deepEqual(await statuses(plain, { origin }, 'forged'), REFUSED, origin);
    }
    assert.equal((await plain.get('/v1/runs/forged')).status, 404);
  });

  test('knows its own pages behind a proxy that drops the port, or that sends X-Forwarded-Host', async () => {
    const origin = 'http://localhost:8080';
    assert.deepEqual(await statuses(plain, { origin, host: 'localhost' }), SERVED);
    assert.deepEqual(await statuses(plain, { origin, 'x-forwarded-host': 'localhost:8080' }), SERVED);
    assert.deepEqual(await statuses(plain, { origin, host: 'localhost', 'sec-fetch-site': 'same-site' }), REFUSED);
    assert.deepEqual(await statuses(plain, { origin: APP, 'x-forwarded-host': 'app.example.com' }), REFUSED);
  });

  test('refuses a foreign Host, as DNS rebinding sends it', async () => {
    for (const host of [`example.com:${plain.port}`, 'localhost.example.com', '127.0.0.1.example.com']) {
      assert.deepEqual(await statuses(plain, { host, origin: `http://${host}` }), REFUSED, host);
      assert.deepEqual(await statuses(plain, { host }), REFUSED, host);
    }
  });

  test('does not listen beyond loopback, and says what it would take', async (t) => {
    for (const listen of ['0.0.0.0:0', '[::]:0']) {
      // An origin is no credential.
      const env = settingsAsEnv({ listen, 'auth.allowed_origins': APP });
      const { code, stdout, stderr } = await trackside(['serve'], { env, cwd: tempDir(t) });
      assert.notEqual(code, 0);
      assert.equal(stdout, '');
      assert.match(stderr, /--allow-anonymous/);
    }
  });
});

test('--allow-anonymous takes any address or bare name as Host, but no name that a site could own', async (t) => {
  const hub = await startHub(t, { 'auth.allow_anonymous': true });
  for (const host of ['192.0.2.7:7400', '[2001:db8::1]', 'trackside:7400'])
    assert.deepEqual(await statuses(hub, { host }), SERVED, host);
  assert.deepEqual(await statuses(hub, { host: 'example.com', origin: 'http://example.com' }), REFUSED);
});

test('with credentials or --allow-anonymous, an address beyond loopback is accepted', async (t) => {
  // `check` applies the same rule as `serve`, and exposes nothing.
  const check = async (flags, settings = {}) =>
    (await trackside(['check', '--listen', '0.0.0.0:0', ...flags], { env: settingsAsEnv(settings), cwd: tempDir(t) }))
      .code;
  assert.deepEqual(
    [await check([]), await check(['--allow-anonymous']), await check([], { 'auth.secret': SECRET })],
    [1, 0, 0],
  );
});

describe('auth.allowed_origins', () => {
  test('opens sockets, streams and posts to exactly the origins that it names', async () => {
    assert.deepEqual(await statuses(named, { origin: APP }), SERVED);
    for (const origin of ['http://app.example.com', `${APP}:8443`, `${APP}.example.org`, 'https://example.com']) {
      assert.deepEqual(await statuses(named, { origin }), REFUSED, origin);
    }
  });

  test("lets a page read the headers of the hub's answers", async () => {
    const repository = await createRepository(named);
    await repository.deploy('file', 'some bytes');
    const { headers } = await exchange(named.url + repository.route('file'), { headers: { origin: APP, range: 'bytes=0-3' } });
    const exposed = headers['access-control-expose-headers'].split(/, */);
    const own = Object.keys(headers).filter((name) => /^x-(checksum|artifactory)/.test(name));
    assert.ok(own.includes('x-checksum-sha256'));
    for (const name of [...own, 'etag', 'content-range', 'retry-after']) assert.ok(exposed.includes(name), name);
  });

  test('lets a page send a token, with no token on the preflight, and read a refusal', async (t) => {
    const hub = await startHub(t, { 'auth.secret': SECRET, 'auth.allowed_origins': APP });
    const asking = { 'access-control-request-method': 'POST', 'access-control-request-headers': 'authorization' };
    const preflight = (origin) =>
      exchange(`${hub.url}/v1/events`, { method: 'OPTIONS', headers: { origin, ...asking } });
    const { status, headers } = await preflight(APP);
    assert.deepEqual(
      [status, headers['access-control-allow-origin'], headers['access-control-allow-headers']],
      [200, APP, 'authorization'],
    );
    assert.equal((await preflight('https://example.com')).headers['access-control-allow-origin'], undefined);

    const refusal = await exchange(`${hub.url}/v1/runs`, { headers: { origin: APP } });
    assert.deepEqual([refusal.status, refusal.headers['access-control-allow-origin']], [401, APP]);
    const authorization = `Bearer ${mintToken({ scope: 'admin' })}`;
    assert.deepEqual(await statuses(hub, { origin: 'https://example.com', authorization }), REFUSED);
    assert.deepEqual(await statuses(hub, { host: 'any.example.com', authorization }), SERVED);
  });
});

test('auth.allowed_hosts adds names, whose own pages then work', async () => {
  assert.deepEqual(await statuses(named, { host: 'hub.example.com', origin: 'https://hub.example.com' }), SERVED);
  assert.deepEqual(await statuses(named, { host: 'other.example.com' }), REFUSED);
});
