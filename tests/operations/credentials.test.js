import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertFields, assertProblem } from '../support/assertions.js';
import { event, runsOf, wholeRun } from '../support/events.js';
import { exchange, UPGRADE } from '../support/exchange.js';
import { tempDir } from '../support/folders.js';
import { settingsAsEnv, startHub, trackside } from '../support/hub.js';
import { openSocket } from '../support/socket.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { startWorker } from '../support/worker.js';

const AUTH = { 'auth.secret': SECRET, 'auth.issuer': 'the-app', 'auth.audience': 'the-hub' };
const [BUILDER, READER] = ['the-key-of-the-builder', 'the-key-of-the-reader'];
const KEYS = `
  [[auth.api_keys]]
  name = "builder"
  key = "${BUILDER}"
  scope = "publish"
  trains = ["Build"]
  [[auth.api_keys]]
  name = "reader"
  key = "${READER}"
  scope = "subscribe"`;

const mint = (claims, options) => mintToken({ scope: 'subscribe', iss: 'the-app', aud: 'the-hub', ...claims }, options);
const hub = await startHub({ after }, AUTH, { config: KEYS, token: mint({ scope: 'admin' }) });
const session = (token) => hub.get('/v1/session', { token });
const claimsOf = (token) => JSON.parse(Buffer.from(token.split('.')[1], 'base64url'));
const minutesOf = ({ iat, exp }) => Math.round((exp - iat) / 60);

describe('a token is refused, with the cause, if it', () => {
  const [header, payload, signature] = mint().split('.');
  const FAULTS = {
    'has expired, however lately': [mint({}, { ttlSeconds: 0 }), /expired/],
    'never expires': [mint({ exp: undefined }), /exp/],
    'is not valid yet': [mint({ nbf: Math.floor(Date.now() / 1000) + 600 }), /nbf/],
    'has another issuer': [mint({ iss: 'another' }), /issuer/],
    'has another audience': [mint({ aud: 'another' }), /audience/],
    'has no audience': [mint({ aud: undefined }), /aud/],
    'is narrowed by a claim of the wrong type': [mint({ runs: 'order-1' }), /type/],
    'was changed after it was signed': [`${header}.${mint({ scope: 'admin' }).split('.')[1]}.${signature}`, /signed/],
    'is not signed': [`${Buffer.from('{"alg":"none"}').toString('base64url')}.${payload}.`, /not signed/],
    'is no token at all': ['hello', /JWT/],
  };
  for (const [fault, [token, cause]] of Object.entries(FAULTS)) {
    test(fault, async () => {
      const answer = await session(token);
      assertProblem(answer, 401, cause);
      assert.equal(answer.headers.get('www-authenticate'), 'Bearer');
    });
  }
});

test("an identity provider's own scopes and other audiences do no harm", async () => {
  const { body } = await session(mint({ sub: 'ada', scope: 'openid operate email', aud: ['an-api', 'the-hub'] }));
  assertFields(body, { accessControl: true, subject: 'ada', scopes: ['subscribe', 'operate'] });
});

describe('a token may come', () => {
  test("as `access_token`, as Basic's password or in X-JFrog-Art-Api", async () => {
    const token = mint();
    assert.equal((await exchange(`${hub.url}/ws?access_token=${token}`, { headers: UPGRADE })).status, 101);
    for (const options of [{ auth: `anyone:${token}` }, { headers: { 'x-jfrog-art-api': token } }]) {
      assert.equal((await exchange(`${hub.url}/v1/runs`, options)).status, 200);
    }
  });

  for (const [key, prefix] of Object.entries({ authToken: '', bearer: '', Authorization: 'Bearer ' })) {
    test(`as \`${key}\` in connection_init`, async (t) => {
      const socket = await openSocket(t, `${hub.wsUrl}/graphql`, { protocols: ['graphql-transport-ws'] });
      socket.send({ type: 'connection_init', payload: { [key]: prefix + mint() } });
      assert.equal((await socket.next()).type, 'connection_ack');
    });
  }

  test('as the first message of a manual socket, which gets nothing before it', async (t) => {
    const [patient, hasty] = await Promise.all([0, 1].map(() => openSocket(t, `${hub.wsUrl}/ws?manual=true`)));
    patient.send({ type: 'auth', token: mint() });
    for (const socket of [patient, hasty]) socket.send({ type: 'subscribe', id: 'a' });
    await patient.next(({ type }) => type === 'subscribed');
    assert.equal((await hasty.closed()).code, 4403);
  });
});

describe('API keys', () => {
  test('serve a worker, and a subscriber on each protocol', async (t) => {
    const subscribers = await Promise.all(
      PROTOCOLS.map((protocol) => subscribe(t, protocol, hub, {}, { token: READER })),
    );
    const worker = await startWorker(t, { hub: hub.url, token: BUILDER });
    await worker.run({ id: 'build-1', train: 'Build' });
    for (const subscriber of subscribers) assert.equal((await subscriber.outcome('build-1')).eventType, 'Completed');
  });

  test('are held to their scope and their narrowing', async () => {
    assertFields((await session(BUILDER)).body, { subject: 'builder', scopes: ['publish'], expiresAt: undefined });
    assertProblem(await hub.get('/v1/runs', { token: BUILDER }), 403, /subscribe/);
    assertProblem(await hub.post('/v1/events', event('Started', 'import-1'), { token: BUILDER }), 403, /import-1/);
    assertProblem(await session(BUILDER.slice(0, -1)), 401, /API key/);
  });

  test('alone turn access control on, and then no JWT will do', async (t) => {
    const keysOnly = await startHub(t, {}, { config: KEYS });
    const statuses = [null, mint(), mint({}, { key: '' }), READER].map((token) => keysOnly.get('/v1/runs', { token }));
    assert.deepEqual(
      (await Promise.all(statuses)).map(({ status }) => status),
      [401, 401, 401, 200],
    );
  });
});

test('without `auth` settings, credentials are ignored', async (t) => {
  const open = await startHub(t, {}, { token: 'nonsense' });
  assertFields(await open.read('/v1/session'), {
    accessControl: false,
    scopes: ['subscribe', 'publish', 'operate', 'admin'],
  });
});

describe('trackside token', () => {
  const token = (flags, settings = AUTH) => trackside(['token', ...flags.split(' ')], { env: settingsAsEnv(settings) });

  test('puts its flags, the issuer and the audience in the claims', async () => {
    const { stdout } = await token(
      '--scope subscribe --run a --run b --train T --tag k=v --repo r --subject ada --ttl 2h',
    );
    const claims = claimsOf(stdout);
    assertFields(claims, { scope: 'subscribe', runs: ['a', 'b'], trains: ['T'], tags: { k: 'v' }, repos: ['r'] });
    assertFields(claims, { sub: 'ada', iss: 'the-app', aud: 'the-hub' });
    assert.equal(minutesOf(claims), 120);
  });

  test('prints one line that the hub takes, good for 15 minutes', async () => {
    await hub.publish(wholeRun('mine'), wholeRun('theirs'));
    const { stdout } = await token('--scope subscribe --run mine');
    assert.match(stdout, /^[\w.-]+\n$/);
    assert.deepEqual(runsOf((await hub.get('/v1/runs', { token: stdout.trim() })).body.runs), ['mine']);
    assert.equal(minutesOf(claimsOf(stdout)), 15);
  });

  test('refuses an unknown scope, a short secret and no secret', async () => {
    for (const [exit, cause] of [
      [await token('--scope everything'), /subscribe/],
      [await token('--scope admin', { 'auth.secret': 'short' }), /auth\.secret/],
      [await token('--scope admin', {}), /auth\.secret/],
    ]) {
      assert.notEqual(exit.code, 0);
      assert.equal(exit.stdout, '');
      assert.match(exit.stderr, cause);
    }
  });
});

test('a hub does not start with a secret that is short or empty', async (t) => {
  for (const secret of ['short', '']) {
    const env = settingsAsEnv({ 'auth.secret': secret, listen: '127.0.0.1:0' });
    const { code, stderr } = await trackside(['serve'], { env, cwd: tempDir(t) });
    assert.notEqual(code, 0);
    assert.match(stderr, /auth\.secret/);
  }
});
