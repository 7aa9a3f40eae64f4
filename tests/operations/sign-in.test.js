// Signing in at a real OpenID provider. tests/browser has the same in browsers.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertFields, assertProblem } from '../support/assertions.js';
import { event, runsOf, uniqueName, wholeRun } from '../support/events.js';
import { exchange, UPGRADE } from '../support/exchange.js';
import { queryString, startHub } from '../support/hub.js';
import { startPrefixingNginx } from '../support/nginx.js';
import { CLIENT, startOidcProvider, Visitor } from '../support/oidc.js';
import { freePort } from '../support/ports.js';
import { startPostgres } from '../support/postgres.js';
import { openSocket } from '../support/socket.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { until } from '../support/until.js';

const APP = 'https://app.example.com';
const ROLES = [
  { group: 'on-call', scope: 'operate' },
  { group: 'acme', scope: 'subscribe', tags: { tenant: 'acme' } },
  { group: 'builders', scope: 'subscribe cancel', trains: ['Build'] },
];
const USERS = {
  ada: { groups: ['staff', 'on-call'] },
  bob: { groups: ['builders', 'acme'] },
  cy: { groups: 'builders' },
  dee: { groups: ['staff'], scope: 'admin' },
  eve: { realm: { roles: ['on-call'] } },
  fay: { groups: ['on-call'] },
  gus: { groups: [...Array.from({ length: 200 }, () => uniqueName('a-group-with-a-long-name')), 'on-call'] },
};

/** A hub and its provider. `publicUrl` is by default the hub's own address. */
async function startSite(owner, { publicUrl, settings, oidc, ...providerOptions } = {}) {
  const port = await freePort();
  publicUrl ??= `http://127.0.0.1:${port}`;
  const provider = await startOidcProvider(owner, { publicUrls: [publicUrl], users: USERS, ...providerOptions });
  const config = provider.config(ROLES, oidc);
  const hub = await startHub(owner, { public_url: publicUrl, ...settings }, { port, config });
  return { provider, hub, config };
}

const sessionCookieIn = ({ setCookies }) => setCookies.find((line) => /^trackside_session=[^;]/.test(line));
const toCallback = (visitor, hub, form, next) => visitor.authorize(`${hub.url}/auth/login${queryString({ next })}`, form);
/** As the proxy at `public_url` would pass it on. */
const comeBack = (visitor, hub, callback) => visitor.visit(`${hub.url}/auth/callback${callback.search}`);

async function signIn(hub, user, next) {
  const visitor = new Visitor();
  const answer = await comeBack(visitor, hub, await toCallback(visitor, hub, { user }, next));
  return { ...answer, cookie: sessionCookieIn(answer)?.split(';')[0] };
}

/** The options of a request as one of the hub's pages makes it. */
const fromPage = (hub, { cookie }) => ({ token: null, headers: { cookie, origin: hub.url, 'sec-fetch-site': 'same-origin' } });
const sessionOf = (hub, user) => hub.get('/v1/session', fromPage(hub, user));
const socketOf = (t, hub, { cookie }, path = '/ws', protocols = []) =>
  openSocket(t, hub.wsUrl + path, { origin: hub.url, headers: { cookie }, protocols });

function assertTurnedAway(answer, hub, reason) {
  assert.equal(sessionCookieIn(answer), undefined);
  assert.equal(`${answer.location?.origin}${answer.location?.pathname}`, `${hub.url}/`, answer.text);
  assert.match(answer.location.searchParams.get('sign_in_error'), reason);
}

const { hub, provider } = await startSite({ after }, { settings: { 'auth.secret': SECRET, 'auth.allowed_origins': APP } });
hub.token = mintToken({ scope: 'admin' });
await hub.publish(
  event('Started', 'acme-1', { tags: { tenant: 'acme' } }),
  event('Started', 'globex-1', { tags: { tenant: 'globex' }, trainName: 'Build' }),
);

describe('signing in', () => {
  test('is offered to anyone, and only by a hub that has a provider', async (t) => {
    const plain = await startHub(t, { 'auth.secret': SECRET });
    assert.deepEqual((await hub.get('/auth/methods', { token: null })).body, { oidc: true });
    assert.deepEqual(await plain.read('/auth/methods'), { oidc: false });
    assertProblem(await plain.get('/auth/login'), 404, /auth\.oidc/);
  });

  test('asks for a code, with PKCE and a new state and nonce each time', async () => {
    const [first, second] = await Promise.all([0, 1].map(() => new Visitor().visit(`${hub.url}/auth/login`)));
    assert.equal(first.location.origin, provider.issuer);
    assertFields(Object.fromEntries(first.location.searchParams), {
      client_id: CLIENT.id,
      client_secret: undefined,
      response_type: 'code',
      code_challenge_method: 'S256',
      redirect_uri: `${hub.url}/auth/callback`,
    });
    for (const name of ['state', 'nonce', 'code_challenge']) {
      assert.notEqual(first.location.searchParams.get(name), second.location.searchParams.get(name), name);
    }
  });

  test('ends on the page that was asked for, with a cookie that scripts cannot read', async () => {
    const ada = await signIn(hub, 'ada', '#/runs/a%2Fb?tab=logs&x=1');
    assert.equal(`${ada.location}`, `${hub.url}/#/runs/a%2Fb?tab=logs&x=1`);
    for (const attribute of [/; HttpOnly/i, /; SameSite=Lax/i]) assert.match(sessionCookieIn(ada), attribute);
    assert.doesNotMatch(sessionCookieIn(ada), /; (Secure|Domain)/i);
    const { body } = await sessionOf(hub, ada);
    assertFields(body, { subject: 'ada', cookie: true });
    assert.equal(Math.round((Date.parse(body.expiresAt) - Date.parse(body.now)) / 3_600_000), 12);
  });

  test('never ends on another site', async () => {
    for (const next of [APP, '//app.example.com', '/v1/runs', '@app.example.com', '#/a\r\nset-cookie: a=b', '#/é🚂']) {
      const { location, cookie } = await signIn(hub, 'ada', next);
      assert.ok(cookie, next);
      assert.equal(location.href.split('#')[0], `${hub.url}/`, next);
    }
  });

  test('works in two tabs at once', async () => {
    const visitor = new Visitor();
    const callbacks = [];
    for (const next of ['#/a', '#/b']) callbacks.push(await toCallback(visitor, hub, { user: 'ada' }, next));
    for (const [index, page] of ['#/a', '#/b'].entries()) {
      assert.equal(`${(await comeBack(visitor, hub, callbacks[index])).location}`, `${hub.url}/${page}`);
    }
  });

  test('that the user declines says so', async () => {
    const visitor = new Visitor();
    assertTurnedAway(await comeBack(visitor, hub, await toCallback(visitor, hub, { decline: 'yes' })), hub, /access_denied|declined/);
  });

  test('can be finished only once, and only by the browser that began it', async () => {
    const [own, other] = [new Visitor(), new Visitor()];
    const callback = await toCallback(own, hub, { user: 'ada' });
    const othersCallback = await toCallback(other, hub, { user: 'bob' });
    assertTurnedAway(await comeBack(new Visitor(), hub, callback), hub, /./);
    othersCallback.searchParams.set('code', (await toCallback(new Visitor(), hub, { user: 'ada' })).searchParams.get('code'));
    assertTurnedAway(await comeBack(other, hub, othersCallback), hub, /./);
    assert.ok(sessionCookieIn(await comeBack(own, hub, callback)));
    assertTurnedAway(await comeBack(own, hub, callback), hub, /./);
  });

  test('leaves no secret in the log', async () => {
    const visitor = new Visitor();
    const callback = await toCallback(visitor, hub, { user: 'ada' });
    const session = /=([^;]+)/.exec(sessionCookieIn(await comeBack(visitor, hub, callback)))[1];
    await comeBack(visitor, hub, callback);
    for (const secret of [CLIENT.secret, callback.searchParams.get('code'), session]) {
      assert.ok(!(hub.child.stdout + hub.child.stderr).includes(secret));
    }
  });
});

describe('roles', () => {
  const seenBy = async (user) => runsOf((await hub.get('/v1/runs?state=InProgress', fromPage(hub, user))).body.runs).sort();

  test('give the scope and the narrowing of the first that fits', async () => {
    const [ada, bob, cy] = await Promise.all(['ada', 'bob', 'cy'].map((user) => signIn(hub, user)));
    assert.deepEqual(await Promise.all([ada, bob, cy].map(seenBy)), [['acme-1', 'globex-1'], ['acme-1'], ['globex-1']]);
    const cancel = async (user, id) => (await hub.post(`/v1/runs/${id}/cancel`, undefined, fromPage(hub, user))).status;
    assert.deepEqual([await cancel(bob, 'acme-1'), await cancel(cy, 'acme-1'), await cancel(cy, 'globex-1')], [403, 404, 202]);
    assertProblem(await hub.request('DELETE', '/v1/runs/acme-1', fromPage(hub, ada)), 403, /admin/);
  });

  test('are all that counts: a user with none is refused, whatever else the provider says', async () => {
    for (const user of ['dee', 'eve']) assertTurnedAway(await signIn(hub, user), hub, /group|role/);
  });

  test('are found among 200 groups, and the cookie stays small enough for a browser', async () => {
    assert.ok(sessionCookieIn(await signIn(hub, 'gus')).length < 4096);
  });

  test('may come from a nested claim that only userinfo has, at a provider that wants the secret posted', async (t) => {
    const site = await startSite(t, { claimsInIdToken: false, clientAuth: 'client_secret_post', oidc: { groups_claim: 'realm.roles' } });
    assert.ok((await sessionOf(site.hub, await signIn(site.hub, 'eve'))).body.scopes?.includes('operate'));
    assertTurnedAway(await signIn(site.hub, 'ada'), site.hub, /group|role/);
    assertProblem(await site.hub.get('/v1/runs'), 401, /token/);
  });
});

describe('the cookie', () => {
  test("opens sockets and event streams, which keep to the role's tenant", async (t) => {
    const bob = await signIn(hub, 'bob');
    const [plain, graphql] = [await socketOf(t, hub, bob), await socketOf(t, hub, bob, '/graphql', ['graphql-transport-ws'])];
    graphql.send({ type: 'connection_init' });
    assert.equal((await graphql.next()).type, 'connection_ack');
    await plain.next(({ type }) => type === 'subscribed');
    await hub.publish(['globex', 'acme'].flatMap((tenant) => wholeRun(`${tenant}-2`, { tags: { tenant } })));
    assert.equal((await plain.next(({ eventType }) => eventType)).externalId, 'acme-2');
    assert.equal((await exchange(`${hub.url}/sse`, fromPage(hub, bob))).status, 200);
  });

  test('is found among others, and gives way to an Authorization header', async () => {
    const cookie = `theme=dark; ${(await signIn(hub, 'ada')).cookie}; other_trackside_session=x`;
    const ask = (token) => hub.get('/v1/session', { ...fromPage(hub, { cookie }), token });
    assertFields((await ask(null)).body, { subject: 'ada' });
    assertFields((await ask(mintToken({ scope: 'subscribe', sub: 'pasted' }))).body, { subject: 'pasted', cookie: undefined });
    assert.equal((await ask('not a token')).status, 401);
  });

  test("is of no use to another site's page, even one that may call with a token", async () => {
    const ada = await signIn(hub, 'ada');
    const OTHERS = {
      'an unknown origin': { origin: 'https://elsewhere.example' },
      'an allowed origin': { origin: APP },
      'a sandboxed frame': { origin: 'null' },
      'an image or a script on another site': { 'sec-fetch-site': 'cross-site', 'sec-fetch-mode': 'no-cors' },
      'one on a neighbouring site': { 'sec-fetch-site': 'same-site', 'sec-fetch-mode': 'no-cors' },
      'another port, behind a proxy that drops the port': { origin: 'http://127.0.0.1:1', host: '127.0.0.1' },
    };
    const REQUESTS = ['GET /v1/runs', 'GET /sse', 'GET /ws', 'POST /v1/runs/acme-1/cancel'];
    for (const [who, sent] of Object.entries(OTHERS)) {
      for (const [method, path] of REQUESTS.map((line) => line.split(' '))) {
        const headers = { cookie: ada.cookie, ...sent, ...(path === '/ws' && UPGRADE) };
        const { status } = await exchange(hub.url + path, { method, headers });
        assert.ok([401, 403].includes(status), `${who} got ${status} from ${path}`);
      }
      const logout = await exchange(`${hub.url}/auth/logout`, { method: 'POST', headers: { cookie: ada.cookie, ...sent } });
      assert.equal(logout.headers['set-cookie'], undefined, who);
    }
    assert.equal((await sessionOf(hub, ada)).status, 200);
    assert.equal((await hub.read('/v1/runs/acme-1')).cancelRequested, undefined);
  });

  test('cannot be altered, nor made of what /auth/login sets', async () => {
    const { cookie } = await signIn(hub, 'bob');
    const middle = cookie.length >> 1;
    const altered = cookie.slice(0, middle) + (cookie[middle] === 'A' ? 'B' : 'A') + cookie.slice(middle + 1);
    const { setCookies } = await new Visitor().visit(`${hub.url}/auth/login`);
    const renamed = setCookies[0].split(';')[0].replace(/^[^=]+/, 'trackside_session');
    for (const each of [altered, renamed]) assert.equal((await sessionOf(hub, { cookie: each })).status, 401);
  });

  test('is Secure under https, and leads back under a path prefix', async (t) => {
    const site = await startSite(t, { publicUrl: 'https://jobs.example.com/trackside' });
    const url = await startPrefixingNginx(t, site.hub, 'proxy_set_header Host jobs.example.com;');
    const ada = await signIn({ url }, 'ada', '#/runs');
    assert.equal(`${ada.location}`, 'https://jobs.example.com/trackside/#/runs');
    assert.match(sessionCookieIn(ada), /; Secure/i);
    const headers = { cookie: ada.cookie, origin: 'https://jobs.example.com' };
    assert.equal((await exchange(`${url}/v1/runs`, { headers })).status, 200);
  });
});

describe('a session', () => {
  test('ends after `session`, with its sockets', async (t) => {
    const site = await startSite(t, { oidc: { session: '3s' } });
    const ada = await signIn(site.hub, 'ada');
    assert.equal((await (await socketOf(t, site.hub, ada)).closed()).code, 4403);
    assert.equal((await sessionOf(site.hub, ada)).status, 401);
  });

  test('ends when its subject is revoked', async () => {
    const fay = await signIn(hub, 'fay');
    assert.equal((await hub.post('/v1/revocations', { subject: 'fay' })).status, 204);
    await until('the refusal', async () => (await sessionOf(hub, fay)).status === 401);
  });

  test('may begin on one hub and go on on another, and signing out ends it on both and no other', async (t) => {
    const { hub: first, config } = await startSite(t, { settings: { 'record.database': (await startPostgres(t)).url } });
    const { public_url, 'record.database': database } = first.settings;
    const second = await startHub(t, { public_url, 'record.database': database }, { config });
    const visitor = new Visitor();
    const answer = await comeBack(visitor, second, await toCallback(visitor, first, { user: 'ada' }));
    const [laptop, phone] = [{ cookie: sessionCookieIn(answer).split(';')[0] }, await signIn(first, 'ada')];
    // Both hubs stand behind one address, which the page's requests name.
    const via = (target, { cookie }, method, path) =>
      exchange(target.url + path, { method, headers: { cookie, origin: public_url, host: new URL(public_url).host } });
    const statuses = (user) => Promise.all([first, second].map(async (each) => (await via(each, user, 'GET', '/v1/runs')).status));
    assert.deepEqual(await statuses(laptop), [200, 200]);
    const socket = await socketOf(t, first, laptop);

    const { status, headers } = await via(second, laptop, 'POST', '/auth/logout');
    assert.equal(status, 204);
    assert.match(`${headers['set-cookie']}`, /trackside_session=;.*Max-Age=0/i);
    assert.equal((await socket.closed()).code, 4403);
    await until('both to refuse it', async () => `${await statuses(laptop)}` === '401,401');
    await first.kill();
    await first.start();
    assert.deepEqual([await statuses(laptop), await statuses(phone)], [[401, 401], [200, 200]]);
    assert.equal((await via(first, laptop, 'POST', '/auth/logout')).status, 204);
  });

  test('outlasts an outage of the provider, in which a hub still starts and says why nobody can sign in', async (t) => {
    const site = await startSite(t);
    const ada = await signIn(site.hub, 'ada');
    site.provider.isDown = true;
    await site.hub.kill();
    await site.hub.start();
    assert.equal((await sessionOf(site.hub, ada)).status, 200);
    assertTurnedAway(await new Visitor().visit(`${site.hub.url}/auth/login`), site.hub, /provider|issuer/);
    site.provider.isDown = false;
    await until('signing in to work', async () => (await signIn(site.hub, 'ada')).cookie);
  });

  test('is not given with the wrong client secret, and the page is told why', async (t) => {
    const site = await startSite(t, { oidc: { client_secret: 'another secret, which the provider does not know' } });
    assertTurnedAway(await signIn(site.hub, 'ada'), site.hub, /invalid_client|client_secret/);
  });
});
