import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { signingKey, startIdentityProvider } from '../support/identity-provider.js';
import { startPostgres } from '../support/postgres.js';
import { startRedis } from '../support/redis.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { until } from '../support/until.js';

const API_KEY = 'a-key-that-has-leaked';
const P256_ORDER = 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n;

const file = { after };
const key = signingKey('a');
const [postgres, redis, provider] = await Promise.all([
  startPostgres(file),
  startRedis(file),
  startIdentityProvider(file, [key]),
]);
const settings = {
  'auth.secret': SECRET,
  'auth.jwks_url': provider.url,
  'bus.redis': redis.url,
  'record.database': postgres.url,
};
const options = {
  token: mintToken({ scope: 'admin' }),
  config: `auth.api_keys = [{ name = "ci", key = "${API_KEY}", scope = "subscribe" }]`,
};
const hubs = await Promise.all([0, 1].map(() => startHub(file, settings, options)));
const [first, second] = hubs;

const reader = (claims) => mintToken({ scope: 'subscribe', sub: uniqueName('user'), ...claims });
const revoke = async (what) => assert.equal((await first.post('/v1/revocations', what)).status, 204);
const ask = (hub, token) => hub.get('/v1/runs', { token });

describe('revoking', { concurrency: 3 }, () => {
  const [leaked, sibling] = [1, 2].map((jti) => reader({ sub: 'ada', jti: `ada-${jti}` }));
  const CASES = {
    'a token': [{ token: leaked }, leaked, sibling],
    'a `jti`': [{ jti: 'bob-1' }, reader({ jti: 'bob-1' }), reader({ jti: 'bob-2' })],
    'a subject': [{ subject: 'eve' }, reader({ sub: 'eve' }), reader({ sub: 'evelyn' })],
    'an API key': [{ token: API_KEY }, API_KEY, reader()],
  };
  for (const [name, [what, revoked, spared]] of Object.entries(CASES)) {
    test(`${name} closes its connections on every hub and protocol, and no others`, async (t) => {
      const everywhere = (token) =>
        Promise.all(hubs.flatMap((hub) => PROTOCOLS.map((way) => subscribe(t, way, hub, {}, { token }))));
      const [doomed, others] = [await everywhere(revoked), await everywhere(spared)];
      await revoke(what);
      for (const subscriber of doomed) {
        const ending = await subscriber.ended();
        assert.match(JSON.stringify([ending, subscriber.notices]), /revoked/);
        if (['websocket', 'graphql'].includes(subscriber.protocol)) assert.equal(ending.code, 4403);
      }
      for (const hub of hubs) assertProblem(await ask(hub, revoked), 401, /revoked/);
      const id = uniqueName('later');
      await second.publish(wholeRun(id));
      await Promise.all(others.map((subscriber) => subscriber.outcome(id)));
    });
  }

  test('a subject spares the tokens that it is given later, if they say when that was', async () => {
    await revoke({ subject: 'dan' });
    await until('a new token to work', async () => (await ask(first, reader({ sub: 'dan' }))).status === 200);
    assertProblem(await ask(first, reader({ sub: 'dan', iat: undefined })), 401, /revoked/);
  });

  test('an ES256 token covers the other valid spelling of its signature', async () => {
    const token = key.mint();
    const [header, payload, signature] = token.split('.');
    const bytes = Buffer.from(signature, 'base64url');
    bytes.write((P256_ORDER - BigInt(`0x${bytes.toString('hex', 32)}`)).toString(16).padStart(64, '0'), 32, 'hex');
    const twin = `${header}.${payload}.${bytes.toString('base64url')}`;
    assert.equal((await ask(first, twin)).status, 200);
    await revoke({ token });
    assertProblem(await ask(first, twin), 401, /revoked/);
  });

  test('holds from the first request of a hub that starts later, and the record has no token', async (t) => {
    const token = reader();
    await revoke({ token });
    assertProblem(await ask(await startHub(t, settings, { ready: false }), token), 401, /revoked/);
    const stored = await postgres.sql('SELECT name FROM trackside.revocations');
    assert.match(stored, /token:/);
    assert.ok(!stored.includes(token.split('.')[2]));
  });
});
