import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { signingKey, startIdentityProvider } from '../support/identity-provider.js';
import { subscribe } from '../support/subscriber.js';
import { mintToken, SECRET } from '../support/tokens.js';

async function hubThatTrusts(t, keys, settings) {
  const provider = await startIdentityProvider(t, keys);
  const hub = await startHub(t, { 'auth.jwks_url': provider.url, ...settings });
  const ask = (token) => hub.get('/v1/runs', { token });
  return { provider, hub, ask, status: async (token) => (await ask(token)).status };
}

describe("an identity provider's keys", { concurrency: 2 }, () => {
  test('may be RSA, EC or Ed25519, beside a secret and a key of an unknown kind', async (t) => {
    const keys = ['RS256', 'ES256', 'EdDSA'].map((alg) => signingKey(alg, alg));
    const { status } = await hubThatTrusts(t, [{ jwk: { kty: 'new' } }, ...keys], { 'auth.secret': SECRET });
    for (const key of keys) assert.equal(await status(key.mint()), 200, key.jwk.alg);
    assert.equal(await status(mintToken({ scope: 'subscribe' })), 200);
    assert.equal(await status(signingKey('ES256').mint()), 401);
  });

  test('are held to the issuer and the audience', async (t) => {
    const key = signingKey('a');
    const { ask, status } = await hubThatTrusts(t, [key], { 'auth.issuer': 'id', 'auth.audience': 'hub' });
    assert.equal(await status(key.mint({ iss: 'id', aud: 'hub' })), 200);
    assertProblem(await ask(key.mint({ iss: 'other', aud: 'hub' })), 401, /issuer/);
    assertProblem(await ask(key.mint({ iss: 'id', aud: 'other' })), 401, /audience/);
  });

  test('are never taken for a shared secret', async (t) => {
    const key = signingKey('a', 'RS256');
    const shared = { jwk: { kty: 'oct', kid: 'b', k: Buffer.from(SECRET).toString('base64url') } };
    const { status } = await hubThatTrusts(t, [key, shared]);
    const pem = key.publicKey.export({ type: 'spki', format: 'pem' });
    assert.equal(await status(mintToken({ scope: 'admin' }, { key: pem, header: { kid: 'a' } })), 401);
    assert.equal(await status(mintToken({ scope: 'admin' }, { header: { kid: 'b' } })), 401);
  });

  for (const [naming, [before, next]] of Object.entries({ 'a new `kid`': ['a', 'b'], 'no `kid`': [] })) {
    test(`rotate with ${naming}: the new works at once, the old is dropped, and sockets stay`, async (t) => {
      const [old, fresh] = [signingKey(before), signingKey(next)];
      const { provider, hub, status } = await hubThatTrusts(t, [old]);
      const subscriber = await subscribe(t, 'websocket', hub, {}, { token: old.mint() });
      provider.keys = [fresh];
      hub.token = fresh.mint({ scope: 'publish' });
      await hub.publish(wholeRun('later'));
      await subscriber.outcome('later');
      assert.equal(await status(old.mint()), 401);
    });
  }

  test('are not fetched for each token that names an unknown one', async (t) => {
    const { provider, status } = await hubThatTrusts(t, [signingKey('a')]);
    const tokens = Array.from({ length: 60 }, (_, index) => signingKey(`unknown-${index}`).mint());
    assert.deepEqual(new Set(await Promise.all(tokens.map(status))), new Set([401]));
    assert.ok(provider.requests < tokens.length / 2, `${provider.requests} fetches`);
  });

  test('still work while the provider is down, and an unknown one gets 503 until it is back', async (t) => {
    const [known, unknown] = [signingKey('a'), signingKey('b')];
    const { provider, ask, status } = await hubThatTrusts(t, [known]);
    assert.equal(await status(known.mint()), 200);
    Object.assign(provider, { isDown: true, keys: [known, unknown] });
    assertProblem(await ask(unknown.mint()), 503, /jwks_url/);
    assert.equal(await status(known.mint()), 200);
    provider.isDown = false;
    assert.equal(await status(unknown.mint()), 200);
  });
});
