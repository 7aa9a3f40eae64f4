// A night on call in each browser, on a hub as a company runs it: PostgreSQL, TLS and OpenID Connect.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { makeCertificates } from '../support/certificates.js';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startOidcProvider } from '../support/oidc.js';
import { freePort } from '../support/ports.js';
import { startPostgres } from '../support/postgres.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { TENANTS, publishIncident } from './incident.js';
import { becomes, button, link, listsRuns, openPage, region, shows, startFirefox, valueOf } from './pages.js';

const owner = { after };
const [postgres, { cert, key }, port] = await Promise.all([startPostgres(owner), makeCertificates(owner), freePort()]);
const url = `https://127.0.0.1:${port}`;
const provider = await startOidcProvider(owner, { publicUrls: [url], users: { ada: { groups: ['on-call'] } } });
const shared = { 'record.database': await postgres.newDatabase(), 'auth.secret': SECRET };
// The test publishes through a second hub on the same database, which needs no certificate.
const publisher = await startHub(owner, shared, { token: mintToken({ scope: 'admin' }) });
const config = provider.config([{ group: 'on-call', scope: 'operate' }]);
await startHub(owner, { ...shared, public_url: url, 'tls.cert': cert, 'tls.key': key }, { port, config, ready: false });
await publishIncident(publisher);

for (const name of ['Chromium', 'Firefox']) {
  test(`in ${name} at 900 px, from an alert's link through signing in to the cause, and out again`, async (t) => {
    const browser = name === 'Firefox' ? await startFirefox(t) : undefined;
    const options = { browser, ignoreHTTPSErrors: true, viewport: { width: 900, height: 800 }, tolerate: /status of 40[14]/ };
    const page = await openPage(t, `${url}/#/runs/bill-2`, options);
    await link(page, 'Sign in with your company account').click();
    await page.getByLabel('User').fill('ada');
    await button(page, 'Continue').click();
    const failure = region(page, 'Failure');
    await shows(failure, 'Failed at Charge', 'gateway said no to bill-2', ...TENANTS);
    const { secure, httpOnly } = (await page.context().cookies()).find((cookie) => cookie.name.endsWith('trackside_session'));
    assert.deepEqual({ secure, httpOnly }, { secure: true, httpOnly: true });
    await link(failure, '3 runs').click();
    await listsRuns(page, ['bill-2', 'bill-1', 'bill-0']);
    assert.ok((await link(page, 'bill-1').boundingBox()).width > 25);

    await publisher.publish(event('Started', name));
    await page.goto(`${url}/#/runs/${name}`);
    await publisher.publish(event('Progress', name, { progress: { done: 1, total: 4 } }));
    await shows(page.locator('.run-progress'), '25%');
    await button(page, 'Cancel').click();
    await button(page, 'Cancel the run').click();
    await shows(page.locator('h1'), 'Cancelling');

    const views = { Attention: 'timed out', Runs: 'bill-1', Trains: 'Billing', Logs: 'gateway said no', Files: 'No repositories', Hub: 'Webhooks' };
    for (const [view, text] of Object.entries(views)) {
      await link(page.locator('.top'), view).click();
      await shows(page.locator('main'), view, text);
      assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 900, view);
    }
    await shows(valueOf(page, 'Record'), 'Up');
    await button(page, 'Sign out').click();
    await becomes(() => page.locator('h1').textContent(), 'Sign in');
  });
}
