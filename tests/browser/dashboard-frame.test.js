// What holds on every view: signing in, recovery, themes, phones, and a path prefix.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { test } from 'node:test';
import { event, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { defer } from '../support/scope.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { HOSTILE, OUTAGE, PHONE, becomes, fitsPhone, openPage, shows, signIn } from './pages.js';

const guardedHub = (t) => startHub(t, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });

test('a token signs in, lasts through a reload, and goes at sign-out', async (t) => {
  const hub = await guardedHub(t);
  await hub.publish(event('Started', 'r'));
  const page = await openPage(t, `${hub.url}/#/run?id=r`);
  await signIn(page, 'wrong');
  await shows(page.getByRole('alert'), 'refused');
  await signIn(page, mintToken({ scope: 'publish' }));
  await shows(page.getByRole('alert'), 'subscribe');
  await signIn(page, mintToken({ scope: 'operate', sub: HOSTILE }));
  await shows(page.locator('h1'), 'Running');
  await page.reload();
  await shows(page.locator('.top'), HOSTILE);

  await page.getByRole('button', { name: 'Sign out' }).click();
  await shows(page.locator('h1'), 'Sign in');
  assert.equal(await page.evaluate(() => localStorage.length + sessionStorage.length), 0);
});

test('a narrow token sees its own runs and no controls, until it is revoked', async (t) => {
  const hub = await guardedHub(t);
  await hub.publish(event('Started', 'ours', { tags: { tenant: 'acme' } }), event('Started', 'theirs'));
  // A request may be on its way when the token is revoked.
  const page = await openPage(t, hub.url, { tolerate: /status of 401/ });
  await signIn(page, mintToken({ scope: 'subscribe', sub: 'acme', tags: { tenant: 'acme' } }));
  await becomes(() => page.locator('tbody .name').allTextContents(), ['ours']);
  await page.getByRole('link', { name: 'ours' }).click();
  await shows(page.locator('main'), 'need the operate scope');
  assert.equal(await page.getByRole('button', { name: 'Cancel' }).count(), 0);
  await page.getByRole('link', { name: 'Hub', exact: true }).click();
  await shows(page.locator('main'), 'This page needs the operate scope');

  await hub.post('/v1/revocations', { subject: 'acme' });
  await shows(page.locator('main'), 'Sign in', 'refused');
});

test('a lost connection is plain to see, and the page recovers with no reload', async (t) => {
  const hub = await startHub(t);
  const proxy = await startProxy(t, hub.port);
  await hub.publish(event('Started', 'before'));
  const page = await openPage(t, proxy.url, { tolerate: OUTAGE });
  const states = () => page.locator('tbody .state').allTextContents();
  await becomes(states, ['Running']);

  proxy.cut();
  await shows(page.locator('.banners'), 'Connection lost');
  await shows(page.locator('.top'), 'Offline');
  await hub.publish(event('Completed', 'before'), event('Failed', 'meanwhile'));
  assert.deepEqual(await states(), ['Running']);
  proxy.restore();
  await becomes(states, ['Failed', 'Completed']);
  await shows(page.locator('.banners'), 'may have missed');
  await shows(page.locator('.top'), 'Live');
});

test('the theme follows the system until it is switched, and is remembered', async (t) => {
  const hub = await startHub(t);
  const page = await openPage(t, hub.url, { colorScheme: 'dark' });
  const isDark = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.documentElement).backgroundColor)) < 128);
  await shows(page.locator('h1'), 'Runs');
  assert.equal(await isDark(), true);
  await page.getByRole('button', { name: 'Switch between light and dark' }).click();
  await page.reload();
  await becomes(isDark, false);
});

test('no view is wider than a phone, however long the names', async (t) => {
  const hub = await startHub(t);
  const long = 'W'.repeat(400);
  const fields = { trainName: long, tags: { [long]: long }, hostName: long };
  await hub.publish(
    event('Started', long, fields),
    event('JunctionFailed', long, { ...fields, junction: { name: long, position: 0 } }),
    event('Log', long, { message: long }),
    event('Failed', long, {
      ...fields,
      failureJunction: long,
      failureException: long,
      failureReason: long,
      output: long,
    }),
  );
  const page = await openPage(t, hub.url, PHONE);
  const views = {
    [`runs?tag=${long}:${long}`]: '.runs',
    [`run?id=${long}`]: '.logs li',
    trains: '.sparkline',
    [`train?name=${long}`]: '.tiles',
    hub: '.figures',
    nowhere: '.empty',
  };
  for (const [view, landmark] of Object.entries(views)) {
    await page.goto(`${hub.url}/#/${view}`);
    await page.locator(landmark).waitFor();
    assert.ok(await fitsPhone(page), view);
  }
});

test('the dashboard works under a path prefix', async (t) => {
  const hub = await startHub(t);
  await hub.publish(wholeRun('r'));
  const unprefixed = [];
  const server = createServer((client) => {
    const target = connect(hub.port, '127.0.0.1');
    client.on('data', (chunk) => {
      const text = chunk.toString('latin1');
      unprefixed.push(...(text.match(/^[A-Z]+ \/(?!jobs\/)\S*/) ?? []));
      target.write(text.replace(/^([A-Z]+) \/jobs\//, '$1 /'), 'latin1');
    });
    target.pipe(client);
    for (const socket of [client, target]) socket.on('error', () => {});
    client.on('close', () => target.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => void server.close());

  const page = await openPage(t, `http://127.0.0.1:${server.address().port}/jobs/`);
  await shows(page.locator('tbody'), 'Completed');
  await page.getByRole('link', { name: 'GraphQL' }).click();
  await shows(page.locator('.schema'), 'cancelRun');
  assert.deepEqual(unprefixed, []);
});

test("the page's policy would stop markup that got into it", async (t) => {
  const hub = await startHub(t);
  const page = await openPage(t, hub.url, { tolerate: /Content Security Policy/ });
  await page.evaluate(() => {
    window.stopped = [];
    addEventListener('securitypolicyviolation', (event) => window.stopped.push(event.effectiveDirective));
    document.body.insertAdjacentHTML('beforeend', '<img src="data:," style="color:red" onerror="alert(1)">');
  });
  await becomes(() => page.evaluate('stopped.sort()'), ['script-src-attr', 'style-src-attr']);
});
