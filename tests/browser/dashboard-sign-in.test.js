// Signing in and out, by token and by OpenID Connect.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startOidcProvider } from '../support/oidc.js';
import { freePort } from '../support/ports.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { publishIncident } from './incident.js';
import { HOSTILE, becomes, button, link, listsRuns, openPage, region, shows, signIn } from './pages.js';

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
  assert.equal(await link(page, 'Hub').count(), 0);
  await page.goto(`${hub.url}/#/hub`);
  await shows(page.locator('main'), 'This page needs the operate scope');

  await hub.post('/v1/revocations', { subject: 'acme' });
  await shows(page.locator('main'), 'Sign in', 'refused');
});

test("someone on call for one tenant sees its failures, and is not told that all is well with the others'", async (t) => {
  const hub = await guardedHub(t);
  await publishIncident(hub);
  const page = await openPage(t, hub.url);
  await signIn(page, mintToken({ scope: 'operate', tags: { tenant: 'acme' } }));
  await becomes(() => region(page, 'Failures').locator('.affected a').allTextContents(), ['acme']);
  await shows(page.locator('main'), 'Alerts are about whole trains');
  assert.equal(await link(page, 'Hub').count(), 0);
  await link(region(page, 'Failures'), 'Billing').click();
  await shows(region(page, 'Manifest'), 'No worker has declared');
  assert.equal(await page.locator('.problem').or(button(page, 'Mute')).count(), 0);
});

test('a tenant who signs in after an admin finds nothing of the admin', async (t) => {
  const hub = await guardedHub(t);
  await hub.publish(event('Started', 'ours', { tags: { tenant: 'acme' } }));
  await hub.publish(event('Failed', 'secret-run', { trainName: 'SecretTrain' }));
  const page = await openPage(t, `${hub.url}/#/runs`, { tolerate: /status of 401/ });
  const suggests = async (trains) => {
    await page.getByLabel('Train', { exact: true }).focus();
    await becomes(() => page.locator('datalist option').evaluateAll((all) => all.map(({ value }) => value)), trains);
  };
  await signIn(page, hub.token);
  await suggests(['Import', 'SecretTrain']);
  await link(page, 'secret-run').click();
  await shows(page.locator('h1'), 'Failed');
  await button(page, 'Sign out').click();
  await shows(page.locator('h1'), 'Sign in');
  // From here on, not even for a moment.
  await page.evaluate(() => {
    const look = () => (window.hasLeaked ||= /secret/i.test(document.querySelector('main').innerHTML.replace('hub’s secret', '') + document.title + location.hash));
    new MutationObserver(look).observe(document.body, { subtree: true, childList: true, characterData: true });
    look();
  });

  await signIn(page, mintToken({ scope: 'subscribe', tags: { tenant: 'acme' } }));
  await listsRuns(page, ['ours']);
  await page.goBack();
  await listsRuns(page, ['ours']);
  await suggests(['Import']);
  assert.equal(await page.evaluate('hasLeaked'), false);
});

test('signing out in one tab signs out the others, the explorer, and a tab that was elsewhere', async (t) => {
  const hub = await guardedHub(t);
  // The page that is elsewhere names no icon, so the browser guesses at one.
  const first = await openPage(t, hub.url, { tolerate: /status of 401|favicon/ });
  const [second, explorer, away] = await Promise.all([1, 2, 3].map(() => first.context().newPage()));
  for (const tab of [first, second, explorer, away]) {
    await tab.goto(hub.url);
    await signIn(tab, hub.token);
    await shows(tab.locator('h1'), 'Attention');
  }
  await link(explorer, 'GraphQL').click();
  await explorer.getByRole('textbox', { name: 'Operation' }).fill('{ private: __typename }');
  await shows(explorer.locator('.schema'), 'cancelRun');
  await away.goto(`${hub.url}/healthz`);

  await button(first, 'Sign out').click();
  await shows(second.locator('h1'), 'Sign in');
  await shows(explorer.locator('.schema'), 'Give a token');
  assert.doesNotMatch(await explorer.getByRole('textbox', { name: 'Operation' }).inputValue(), /private/);
  await away.goBack();
  await shows(away.locator('h1'), 'Sign in');
  await second.reload();
  await shows(second.locator('h1'), 'Sign in');
});

test("a company's account signs in to the page that was asked for, by a cookie that scripts cannot read", async (t) => {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const provider = await startOidcProvider(t, { publicUrls: [url], users: { ada: { groups: ['on-call'] } } });
  const config = provider.config([{ group: 'on-call', scope: 'operate' }]);
  const hub = await startHub(t, { public_url: url, 'auth.secret': SECRET }, { port, config, token: mintToken({ scope: 'admin' }) });
  await hub.publish(event('Started', HOSTILE));
  const page = await openPage(t, `${url}/#/runs/${encodeURIComponent(HOSTILE)}`, { tolerate: /status of 40[14]/ });
  const begin = () => link(page, 'Sign in with your company account').click();

  await begin();
  await button(page, 'Decline').click();
  await shows(page.getByRole('alert'), 'Signing in failed', 'access_denied');
  await begin();
  await page.getByLabel('User').fill('ada');
  await button(page, 'Continue').click();
  await shows(page.locator('h1'), HOSTILE, 'Running');
  await shows(page.locator('.top'), 'ada', 'Live');
  assert.doesNotMatch(await page.evaluate('document.cookie'), /trackside/);
  await button(page, 'Cancel').click();
  await button(page, 'Cancel the run').click();
  await shows(page.locator('h1'), 'Cancelling');

  const other = await page.context().newPage();
  await other.goto(`${url}/graphql`);
  await shows(other.locator('.schema'), 'cancelRun');
  await other.goto(url);
  await shows(other.locator('h1'), 'Attention');
  await button(page, 'Sign out').click();
  for (const tab of [page, other]) await shows(tab.locator('h1'), 'Sign in');
  await page.reload();
  await signIn(page, hub.token);
  await shows(page.locator('h1'), 'Attention');
});
