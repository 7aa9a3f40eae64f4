// The views of trains and of the hub.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { SQLITE } from '../support/databases.js';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startRedis } from '../support/redis.js';
import { defer } from '../support/scope.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { HOSTILE, PHONE, becomes, button, link, listsRuns, minutesAgo, openPage, region, shows, valueOf } from './pages.js';

test('a train has its manifest, its figures, and plots that the keyboard can read', async (t) => {
  const hub = await startHub(t);
  const [trainName, end] = [HOSTILE, Date.now() - 1000];
  const runs = [100, 200, 400, 3000].flatMap((ms) => [
    event('Started', `r${ms}`, { trainName, timestamp: new Date(end - ms) }),
    event(ms === 3000 ? 'Failed' : 'Completed', `r${ms}`, { trainName, timestamp: new Date(end) }),
  ]);
  const manifest = {
    description: `About ${HOSTILE}`,
    schedule: '0 3 * * *',
    maxRetries: 0,
    properties: { owner: 'BIG' },
  };
  const manifests = [
    event('Manifest', undefined, { trainName, manifest }),
    event('Manifest', undefined, { trainName: 'Idle', manifest: {} }),
  ];
  await hub.post(
    '/v1/events',
    JSON.stringify([...runs, ...manifests]).replace('"BIG"', '12345678901234567890'),
  );

  const page = await openPage(t, `${hub.url}/#/trains`);
  const cells = (row) => page.locator('tbody tr').nth(row).locator('.figure').allTextContents();
  await becomes(() => cells(0), ['0', '4', '25%', '1', '200 ms', '3 s']);
  assert.deepEqual(await cells(1), ['0', '0', '–', '0', '–', '–']);
  await page.getByRole('link', { name: '24h' }).click();
  await shows(page.locator('main'), 'per half hour');
  await page.locator('tbody a').first().click();
  await shows(valueOf(page, 'Description'), `About ${HOSTILE}`);
  await shows(valueOf(page, 'Retries'), '0');
  await shows(valueOf(page, 'owner'), '12345678901234567890');

  const readings = {
    Throughput: ['Completed 3', 'Failed 1'],
    'Failure rate': ['Failed 25%'],
    Duration: ['Median 200 ms', 'p99 3 s'],
  };
  for (const [name, texts] of Object.entries(readings)) {
    const card = page.getByRole('region', { name });
    await card.locator('.plot').focus();
    await page.keyboard.press('Home');
    await shows(card.locator('figcaption'), name === 'Throughput' ? 'Failed 0' : '–');
    await page.keyboard.press('End');
    // The runs may have ended just before the latest half hour began.
    const bars = page.getByRole('region', { name: 'Throughput' }).locator('.bars > div');
    if ((await bars.last().locator('i').count()) === 0) await page.keyboard.press('ArrowLeft');
    await shows(card.locator('figcaption'), ...texts);
  }
  await valueOf(page, 'Failed').getByRole('link').click();
  await listsRuns(page, ['r3000']);
});

test('the hub view counts connections by protocol, and tells of a lost bus and its gap', async (t) => {
  const redis = await startRedis(t);
  const hub = await startHub(t, { 'bus.redis': redis.url });
  for (const protocol of PROTOCOLS) await subscribe(t, protocol, hub);
  await redis.publish('not an event');
  const page = await openPage(t, `${hub.url}/#/hub`);
  const counts = page.getByRole('region', { name: 'Connections by protocol' }).locator('dd');
  await becomes(() => counts.allTextContents(), ['2', '1', '1', '1']);
  await shows(valueOf(page, 'Unreadable messages'), '1');
  await shows(valueOf(page, 'Record'), 'Up');

  await redis.stop();
  await shows(valueOf(page, 'Bus'), 'Down');
  await shows(valueOf(page, 'Hub'), 'Not ready');
  await redis.start();
  await shows(valueOf(page, 'Bus'), 'Up');
  await shows(page.locator('.banners'), 'The hub lost its bus');
  await page.getByRole('button', { name: 'Dismiss' }).click();
  await becomes(() => page.locator('.banner').count(), 0);
});

test('the hub view says what was shed, and where', async (t) => {
  const redis = await startRedis(t);
  const hub = await startHub(t, { 'bus.redis': redis.url, 'limits.queue_events': 16 });
  await redis.stop();
  for (let position = 0; position < 100; position++) {
    await hub.publish(event('JunctionStarted', 'r', { junction: { name: 'step', position } }));
  }
  const page = await openPage(t, `${hub.url}/#/hub`);
  const row = page.locator('tbody tr', { has: page.getByText('bus', { exact: true }) });
  await until('the page to agree with the hub', async () => {
    const { depth, shed } = (await hub.read('/v1/status')).queues.find(({ name }) => name === 'bus');
    const shown = await row.locator('[data-label="Depth"], [data-label="Steps shed"]').allTextContents();
    assert.deepEqual(shown, [`${depth}`, `${shed.step}`]);
    return shed.step > 0;
  });
});

test('each figure and each point of a plot leads to exactly the runs that it counts', async (t) => {
  const hub = await startHub(t);
  // Runs in the first and the last millisecond of one minute, and just outside it.
  const minute = Math.floor(minutesAgo(20) / 60_000) * 60_000;
  const ending = (type, id, end, ms = 100, fields = {}) => [event('Started', id, { ...fields, timestamp: new Date(end - ms) }), event(type, id, { ...fields, timestamp: new Date(end) })];
  await hub.publish(
    ending('Failed', 'too-old', minutesAgo(70).getTime()),
    ending('Failed', 'before', minute - 1, 300),
    ending('Failed', 'first', minute, 400),
    ending('Completed', 'last', minute + 59_999, 200),
    ending('Cancelled', 'after', minute + 60_000),
    ending('Failed', 'other-train', minute + 5, 100, { trainName: 'Export' }),
    ending('Retrying', 'retried', minute + 300_000),
    event('Started', 'retried', { attempt: 2 }),
  );
  const address = `${hub.url}/#/train?name=Import&since=1h`;
  const page = await openPage(t, address);
  const leadsTo = async (act, ids) => {
    await act();
    await listsRuns(page, ids);
    await page.goBack();
  };
  const tiles = { Running: ['retried'], Completed: ['last'], Failed: ['first', 'before'], 'Failed attempts': ['retried', 'first', 'before'], Cancelled: ['after'], p95: ['first', 'before', 'last', 'after'] };
  for (const [name, ids] of Object.entries(tiles)) {
    if (name !== 'p95') await becomes(() => valueOf(page, name).textContent(), `${ids.length}`);
    await leadsTo(() => valueOf(page, name).getByRole('link').click(), ids);
  }

  const column = (tab) => region(tab, 'Throughput').locator('.bars > div:has([data-series=Completed])');
  await leadsTo(() => column(page).locator('[data-series=Failed]').click(), ['first']);
  await leadsTo(() => column(page).click({ position: { x: 3, y: 3 } }), ['last', 'first']);
  const place = await column(page).evaluate((bar) => [...bar.parentNode.children].indexOf(bar));
  await leadsTo(async () => {
    await region(page, 'Failure rate').locator('.plot').press('Home');
    for (let index = 1; index < place; index++) await page.keyboard.press('ArrowRight');
    // The plot may have moved on by a minute.
    await becomes(async () => {
      const isThere = /Failed 50%/.test(await region(page, 'Failure rate').locator('figcaption').textContent());
      return isThere || void (await page.keyboard.press('ArrowRight'));
    }, true);
    await page.keyboard.press('Enter');
  }, ['first']);

  await link(page.locator('.trail'), 'Trains').click();
  const row = page.locator('tbody tr', { has: link(page, 'Import') });
  await leadsTo(() => row.locator('[data-label="Ended"] a').click(), ['after', 'last', 'first', 'before']);
  await leadsTo(async () => {
    const bar = await row.locator('.sparkline [data-tone=stopped]').evaluate((path) => {
      const { x, y } = path.getPointAtLength(0).matrixTransform(path.getScreenCTM());
      return [x, y - 2];
    });
    await page.mouse.click(...bar);
  }, ['after']);

  const phone = await openPage(t, address, PHONE);
  await column(phone).tap();
  await link(phone, 'Completed 1').tap();
  await listsRuns(phone, ['last']);
});

test('a quiet train that fails comes first of many, and the table sorts and searches them all', async (t) => {
  const hub = await startHub(t);
  const busy = Array.from({ length: 210 }, (_, index) => [0, 1].map((copy) => event('Completed', `${index}-${copy}`, { trainName: `busy-${index}` })));
  await hub.publish(busy.flat(), event('Failed', 'f', { trainName: 'quiet' }));
  await hub.publish(['Started', 'Retrying'].map((type) => event(type, 'r', { trainName: 'retried' })));
  const page = await openPage(t, `${hub.url}/#/trains`);
  const begins = (names) => becomes(async () => (await page.locator('tbody .name a').allTextContents()).slice(0, 3), names);
  await begins(['quiet', 'retried', 'busy-0']);
  await button(page, 'Train').click();
  await begins(['busy-0', 'busy-1', 'busy-2']);
  await button(page, 'Train').click();
  await begins(['retried', 'quiet', 'busy-209']);
  await page.getByLabel('Search').fill(' BUSY-15');
  await begins(['busy-159', 'busy-158', 'busy-157']);
});

test('while the record is behind, its queue has every event that waits', async (t) => {
  const [redis, database] = [await startRedis(t), await SQLITE.create(t)];
  const hub = await startHub(t, { 'bus.redis': redis.url, 'record.database': database });
  const page = await openPage(t, `${hub.url}/#/hub`);
  const depth = () => page.locator('tbody tr', { has: page.getByText('record', { exact: true }) }).locator('[data-label=Depth]').textContent();
  await becomes(depth, '0');
  const release = await SQLITE.holdWrites(t, database);
  for (let index = 0; index < 30; index++) await redis.publish(JSON.stringify(event('Started', `r${index}`)));
  const posted = hub.publish(Array.from({ length: 12 }, (_, index) => event('Started', `p${index}`)));
  await becomes(depth, '42');
  await release();
  await posted;
  await becomes(depth, '0');
});

test('the hub view says which webhook is failing and why, and what was set aside', async (t) => {
  let status = 503;
  const receiver = createServer((_, response) => response.writeHead(status).end());
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => receiver.close().closeAllConnections());
  const config = `[[webhooks]]\nname = "pager"\nformat = "slack"\nfilter = "type=Failed"\nurl = "http://127.0.0.1:${receiver.address().port}/"`;
  const hub = await startHub(t, {}, { config });
  const page = await openPage(t, `${hub.url}/#/hub`);
  const card = region(page, 'Webhooks');
  await shows(card, 'pager', 'Up');
  const failure = event('Failed', 'r');
  await hub.publish(failure);
  await shows(card, 'Failing', '503');
  status = 422;
  await card.getByText('1 event set aside').click();
  await shows(page.getByRole('table', { name: 'Set aside' }), failure.eventId, '422');
});
