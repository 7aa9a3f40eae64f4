// Tokens in the shapes that identity providers really give them.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { settingsAsEnv, startHub, trackside } from '../support/hub.js';
import { signingKey, startIdentityProvider } from '../support/identity-provider.js';
import { defer } from '../support/scope.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { until } from '../support/until.js';

const [key, largeKey] = [signingKey('a'), signingKey('b', 'ES512')];
const provider = await startIdentityProvider({ after }, [key, largeKey]);
const BOUND = { iss: 'https://id.example.com/', aud: 'trackside' };
const settings = { 'auth.secret': SECRET, 'auth.issuer': BOUND.iss, 'auth.audience': BOUND.aud };
const hub = await startHub({ after }, { ...settings, 'auth.jwks_url': provider.url, 'auth.scope_prefix': 'trackside:' });

const issued = (claims) => key.mint({ ...BOUND, ...claims });
const ask = (token, target = hub) => target.get('/v1/session', { token });
const secondsAhead = (seconds) => Math.floor(Date.now() / 1000) + seconds;

async function sessionOf(token, target) {
  const { status, text, body } = await ask(token, target);
  assert.equal(status, 200, text);
  return body;
}

const SHAPES = {
  '`scope` as a list': { scope: ['openid', 'subscribe', 'publish'] },
  '`scp` as text': { scope: undefined, scp: 'subscribe publish' },
  '`scp` as a list': { scope: undefined, scp: ['subscribe', 'publish'] },
  'the prefix on some': { scope: 'trackside:subscribe publish' },
  "the prefix, beside another application's": { scope: undefined, scp: ['trackside:subscribe', 'trackside:publish', 'mail:admin'] },
};
for (const [shape, claims] of Object.entries(SHAPES)) {
  test(`scopes are read from ${shape}`, async () => {
    assert.deepEqual((await sessionOf(issued(claims))).scopes.sort(), ['publish', 'subscribe']);
  });
}

test('a prefix that the hub was not given grants nothing', async (t) => {
  const plain = await startHub(t, { 'auth.jwks_url': provider.url });
  assert.deepEqual((await sessionOf(key.mint({ scope: 'trackside:admin subscribe' }), plain)).scopes, ['subscribe']);
});

test('scopes of another type are refused', async () => {
  for (const scope of [7, { admin: true }]) assertProblem(await ask(issued({ scope })), 401, /claim/);
});

test('a numeric `sub` is a subject like any other, and can be revoked', async () => {
  const [token, other] = [issued({ sub: 1042 }), issued({ sub: 1043 })];
  assert.equal((await sessionOf(token)).subject, '1042');
  assert.equal((await hub.post('/v1/revocations', { subject: '1042' }, { token: issued({ scope: 'operate' }) })).status, 204);
  await until('the revocation', async () => (await ask(token)).status === 401);
  await sessionOf(other);
});

test('`nbf` may be under a minute ahead, and `exp` still has no leeway', async () => {
  await sessionOf(issued({ nbf: secondsAhead(30), iat: secondsAhead(30) }));
  assertProblem(await ask(issued({ nbf: secondsAhead(120) })), 401, /nbf/);
  assertProblem(await ask(issued({ exp: secondsAhead(-1) })), 401, /expired/);
});

test('ES512 is checked like the other algorithms', async () => {
  await sessionOf(largeKey.mint(BOUND));
  assertProblem(await ask(signingKey('b', 'ES512').mint(BOUND)), 401, /not signed/);
  assertProblem(await ask(largeKey.mint({ ...BOUND, iss: 'other' })), 401, /issuer/);
  assertProblem(await ask(largeKey.mint({ ...BOUND, aud: 'other' })), 401, /audience/);
  assertProblem(await ask(largeKey.mint({ ...BOUND, exp: secondsAhead(-1) })), 401, /expired/);
});

test('a key set is found behind redirects, and a circle of them is given up', async (t) => {
  const moves = { '/old': '/newer', '/newer': provider.url, '/circle': '/circle' };
  const mover = createServer((request, response) => response.writeHead(302, { location: moves[request.url] }).end());
  await once(mover.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => mover.close().closeAllConnections());
  const hubAt = (path) => startHub(t, { 'auth.jwks_url': `http://127.0.0.1:${mover.address().port}${path}` });
  await sessionOf(key.mint(), await hubAt('/old'));
  assertProblem(await ask(key.mint(), await hubAt('/circle')), 503, /jwks_url/);
});

test("with `auth.issuer` set, the manual's recipes for `auth.secret` work, and a provider must still name it", async () => {
  await sessionOf(mintToken({ scope: 'subscribe', sub: 'ada', tags: { tenant: 'acme' }, aud: 'trackside' }));
  await sessionOf((await trackside(['token', '--scope', 'subscribe'], { env: settingsAsEnv(settings) })).stdout.trim());
  assertProblem(await ask(issued({ iss: undefined })), 401, /iss/);
  assertProblem(await ask(issued({ aud: undefined })), 401, /aud/);
});
