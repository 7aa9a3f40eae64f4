// The views of trains and of the hub.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startRedis } from '../support/redis.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { HOSTILE, becomes, openPage, shows, valueOf } from './pages.js';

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
  const cells = (row) => page.locator('tbody tr').nth(row).locator('.number').allTextContents();
  await becomes(() => cells(0), ['0', '4', '25%', '200 ms', '3 s']);
  assert.deepEqual(await cells(1), ['0', '0', '–', '–', '–']);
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
  await becomes(() => page.locator('tbody .name').allTextContents(), ['r3000']);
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
