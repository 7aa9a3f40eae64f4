// What holds on every view: recovery, themes, phones, and a path prefix.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { test } from 'node:test';
import { wrongClock } from '../support/clock.js';
import { event, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { defer } from '../support/scope.js';
import { OUTAGE, PHONE, becomes, fitsPhone, openPage, shows, valueOf } from './pages.js';

test('a lost connection is plain to see, and the page recovers with no reload', async (t) => {
  const hub = await startHub(t);
  const proxy = await startProxy(t, hub.port);
  await hub.publish(event('Started', 'before'));
  const page = await openPage(t, `${proxy.url}/#/runs`, { tolerate: OUTAGE });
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
  await shows(page.locator('h1'), 'Attention');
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
    [`run?id=${long}`]: '.same-failure',
    attention: '.troubles .affected',
    logs: '.logs li',
    trains: '.sparkline',
    [`train?name=${long}`]: '.tiles',
    hub: '.figures',
    nowhere: '.empty',
  };
  for (const [view, landmark] of Object.entries(views)) {
    await page.goto(`${hub.url}/#/${view}`);
    await page.locator(landmark).first().waitFor();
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

test("times follow the hub's clock, and not the browser's", async (t) => {
  const hub = await startHub(t, {}, { env: (await wrongClock(t, '-3d')).env });
  const hubTime = Date.now() - 3 * 86_400_000;
  await hub.publish(event('Started', 'open', { timestamp: new Date(hubTime - 150_000) }), event('Failed', 'failed'));
  const page = await openPage(t, `${hub.url}/#/run?id=open`);
  await becomes(async () => /^[2-9] min/.test(await valueOf(page, 'Duration').textContent()), true);
  await page.goto(`${hub.url}/#/train?name=Import&since=15m`);
  await becomes(() => page.locator('.bars i[data-series=Failed]').count(), 1);
  await becomes(async () => /^(just now|\d min ago)$/.test(await page.locator('[data-label="Last seen"]').textContent()), true);
});
