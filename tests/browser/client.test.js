/* global Trackside, client, handlers, outcome, seen, subscriptions */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { event, wholeRun } from '../support/events.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { until } from '../support/until.js';
import { openApplication, startPlainProxy } from './application.js';
import { HOSTILE, OUTAGE, becomes } from './pages.js';

const watch = (page, id, live) =>
  page.evaluate(
    ([id, live]) => {
      window.client = new Trackside();
      window.outcome = client.watch(id, { ...handlers, live });
      outcome.then(() => seen.push('resolved'), handlers.onError);
    },
    [id, live],
  );
const subscribe = (page, query, options) =>
  page.evaluate(
    ([query, options]) => void (window.client = new Trackside(options)).subscribe(query, handlers),
    [query, options],
  );

const guarded = [{ 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) }];

test('watch follows a run that has not begun to its outcome, and then closes the socket', async (t) => {
  const { hub, page, hasSeen, hasStatus } = await openApplication(t);
  await watch(page, HOSTILE);
  await hasSeen('subscribed');
  await hub.publish(wholeRun('another'), event('Started', HOSTILE), event('Retrying', HOSTILE));
  await hub.publish(event('Started', HOSTILE), event('Failed', HOSTILE, { failureException: 'Full' }));

  const types = ['Started', 'Retrying', 'Started', 'Failed'];
  await hasSeen('subscribed', ...types.map((type) => `${type} ${HOSTILE}`), 'resolved');
  assert.equal((await page.evaluate('outcome')).failureException, 'Full');
  await hasStatus('idle');
  await becomes(() => hub.metric('connections'), 0);
});

test('a late watch gets the outcome, with its output exactly as it was sent', async (t) => {
  const { hub, page } = await openApplication(t);
  const output = '{"2":12345678901234567890123,"1":[1.10,1e400],"output":"a \\"},{[ \\\\","e":{}}';
  const fields = '"eventType":"Completed","externalId":"r","trainName":"output","tags":{"output":"x"}';
  assert.equal((await hub.post('/v1/events', `{${fields},"output":${output}}`)).status, 200);
  await watch(page, 'r');
  assert.equal(await page.evaluate(async () => (await outcome).outputJson), output);
  assert.deepEqual(await page.evaluate(async () => (await outcome).output.e), {});
});

test('subscriptions share one socket, and one that closes or is refused leaves the others', async (t) => {
  const { hub, page, sockets, hasSeen } = await openApplication(t);
  await page.evaluate(() => {
    const client = new Trackside();
    const { onEvent, onError } = handlers;
    const queries = [{ train: 'A' }, { train: 'B' }, { tag: 'k:v', type: ['Failed'] }, { type: 'Nonsense' }];
    window.subscriptions = queries.map((query) =>
      client.subscribe({ ...query, after: 'start' }, { onEvent, onError }),
    );
    subscriptions[1].close();
  });
  await hasSeen('error bad_filter');
  await hub.publish(
    event('Started', 'b', { trainName: 'B', tags: { k: 'v' } }),
    event('Started', 'a', { trainName: 'A' }),
  );
  await hasSeen('error bad_filter', 'Started a');
  await hub.publish(event('Failed', 'b', { trainName: 'B' }));
  await hasSeen('error bad_filter', 'Started a', 'Failed b');
  assert.equal(sockets.length, 1);
});

test('a subscription resumes by its cursor, with nothing missed and nothing repeated', async (t) => {
  const { hub, proxy, page, hasSeen, hasStatus } = await openApplication(t, {}, { tolerate: OUTAGE });
  await subscribe(page, {});
  await hasSeen('subscribed');
  await hub.publish(event('Started', 'a'));
  await hasSeen('subscribed', 'Started a');
  proxy.cut();
  await hasStatus('reconnecting');
  await hub.publish(event('Completed', 'a'), event('Started', 'b'));
  proxy.restore();
  await hasSeen('subscribed', 'Started a', 'subscribed', 'Completed a', 'Started b');
  await hasStatus('connected');
});

test('a killed hub is not a finished run, and the live feed repeats no snapshot after it', async (t) => {
  const { hub, page, hasSeen, hasStatus } = await openApplication(t, {}, { tolerate: OUTAGE });
  await hub.publish(event('Started', 'r'));
  await watch(page, 'r', true);
  await hasSeen('subscribed', 'Started r');
  await hub.kill();
  await hasStatus('reconnecting');
  await hub.start();
  const resumed = ['subscribed', 'Started r', 'subscribed', 'gap connection'];
  await hasSeen(...resumed);
  await hub.publish(event('Completed', 'r'));
  await hasSeen(...resumed, 'Completed r', 'resolved');
});

test('a cursor from another record gives a reset, and then the open runs', async (t) => {
  const { hub, page, hasSeen } = await openApplication(t, {}, { tolerate: OUTAGE });
  await subscribe(page, {});
  await hasSeen('subscribed');
  await hub.publish(event('Started', 'old'));
  await hasSeen('subscribed', 'Started old');
  await hub.stop();
  await hub.start({ data_dir: `${hub.dataDir}-new` });
  await hub.publish(event('Started', 'new'));
  await hasSeen('subscribed', 'Started old', 'subscribed', 'reset', 'Started new');
});

test('a socket that has gone silent is replaced', async (t) => {
  const prepare = (page) => page.clock.install();
  const { hub, proxy, page, hasSeen } = await openApplication(t, {}, { tolerate: OUTAGE, prepare });
  await subscribe(page, { after: 'start' });
  await hasSeen('subscribed');
  proxy.silence();
  proxy.restore();
  await hub.publish(event('Started', 'r'));
  await page.clock.runFor(20_000);
  await hasSeen('subscribed', 'subscribed', 'Started r');
});

test('clients that lost one hub come back at different moments', async (t) => {
  const { proxy, page } = await openApplication(t, {}, { tolerate: OUTAGE });
  await page.evaluate(() => {
    for (let count = 0; count < 8; count++) new Trackside().subscribe({}, handlers);
  });
  await becomes(() => page.evaluate('seen.length'), 8);
  await page.evaluate(() => {
    const { setTimeout } = window;
    window.pauses = [];
    window.setTimeout = (callback, ms) => (window.pauses.push(ms), setTimeout(callback, ms));
  });
  proxy.drop();
  await becomes(() => page.evaluate('seen.length'), 16);
  assert.ok(new Set(await page.evaluate('pauses')).size >= 8);
});

test('a tab whose timers have stopped reconnects as soon as it is shown again', async (t) => {
  const prepare = (page) => page.clock.install({ time: 0 });
  const { hub, proxy, page, hasSeen, hasStatus } = await openApplication(
    t,
    {},
    { tolerate: OUTAGE, prepare },
  );
  await page.clock.pauseAt(3_600_000);
  await subscribe(page, { after: 'start' });
  await hasSeen('subscribed');
  proxy.drop();
  await hasStatus('reconnecting');
  await hub.publish(event('Completed', 'r'));
  await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));
  await hasSeen('subscribed', 'subscribed', 'Completed r');
});

test('a token is renewed through the callback, on the same socket', async (t) => {
  const prepare = (page) => page.clock.install();
  const { hub, page, sockets, hasSeen } = await openApplication(t, guarded[0], { ...guarded[1], prepare });
  const expiries = [];
  await page.exposeFunction('newToken', () => {
    expiries.push(Math.ceil(Date.now() / 1000) + (expiries.length === 0 ? 5 : 3600));
    return mintToken({ scope: 'subscribe', exp: expiries.at(-1) });
  });
  await page.evaluate(() => void new Trackside({ token: window.newToken }).subscribe({}, handlers));
  await hasSeen('subscribed');
  // This leaves most of the token's life for a busy machine to renew it in.
  await page.clock.runFor(4000);
  await until('the first token to expire', () => Date.now() > expiries[0] * 1000 + 200);
  await hub.publish(event('Started', 'r'));
  await hasSeen('subscribed', 'Started r');
  assert.equal(expiries.length, 2);
  assert.equal(sockets.length, 1);
  assert.doesNotMatch(sockets[0].url(), /token/);
});

test('a callback that fails, and then gives an expired token, is asked again', async (t) => {
  const { page, hasSeen } = await openApplication(t, ...guarded);
  const tokens = [mintToken({ scope: 'subscribe' }, { ttlSeconds: -5 }), mintToken({ scope: 'subscribe' })];
  await page.evaluate((tokens) => {
    const answers = [() => Promise.reject(new Error('offline')), () => tokens[0], () => tokens[1]];
    new Trackside({ token: () => answers.shift()() }).subscribe({}, handlers);
  }, tokens);
  await hasSeen('subscribed');
});

test('watch rejects when the token is refused, the signal aborts or the client closes', async (t) => {
  const { page } = await openApplication(t, ...guarded);
  const reasons = await page.evaluate(
    (token) => {
      const [closing, stop] = [new Trackside({ token }), new AbortController()];
      const watches = [
        new Trackside().watch('r'),
        new Trackside({ token: 'wrong' }).watch('r'),
        new Trackside({ token: () => 'wrong' }).watch('r'),
        new Trackside({ token }).watch('r', { signal: stop.signal, onNotice: () => stop.abort('enough') }),
        closing.watch('r', { onNotice: () => closing.close() }),
      ];
      return Promise.all(watches.map((watch) => watch.catch((error) => error.code ?? error)));
    },
    mintToken({ scope: 'subscribe' }),
  );
  assert.deepEqual(reasons, ['unauthorized', 'unauthorized', 'unauthorized', 'enough', 'closed']);
});

test('subscriptions that meet the rate limit are asked for again', async (t) => {
  const [settings, options] = guarded;
  const { page, hasSeen } = await openApplication(t, { ...settings, 'limits.requests_per_second': 2 }, options);
  await page.evaluate(
    (token) => {
      window.client = new Trackside({ token });
      for (const train of 'abcde') client.subscribe({ train }, handlers);
    },
    mintToken({ scope: 'subscribe', sub: 'ada' }),
  );
  await hasSeen(...Array(5).fill('subscribed'));
});

test('where WebSockets are blocked it uses Server-Sent Events, and resumes them after a 502', async (t) => {
  const tolerate = new RegExp(`${OUTAGE.source}|CORS policy|502`);
  const { hub, page, hasSeen, hasStatus } = await openApplication(t, guarded[0], { ...guarded[1], tolerate });
  const front = await startPlainProxy(t, hub.port);
  await subscribe(page, {}, { url: front.url, token: mintToken({ scope: 'subscribe' }) });
  await hasSeen('subscribed');
  await hub.publish(event('Started', 'r'));
  await hasSeen('subscribed', 'Started r');
  await hub.kill();
  await hasStatus('reconnecting');
  await until('a 502', () => front.failures > 0);
  await hub.start();
  await hub.publish(event('Completed', 'r'));
  await hasSeen('subscribed', 'Started r', 'subscribed', 'Completed r');
  assert.ok(front.paths.some((path) => path.startsWith('/sse?')));
  assert.doesNotMatch(front.paths.join(), /token/);
});
