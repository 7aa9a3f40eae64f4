import assert from 'node:assert/strict';
import { test } from 'node:test';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startWorker } from '../support/worker.js';
import { HOSTILE, becomes, downloaded, openPage, region, shows, valueOf } from './pages.js';

const openRun = (t, hub, id) => openPage(t, `${hub.url}/#/run?${new URLSearchParams({ id })}`);
const log = (id, message, level = 'info') => event('Log', id, { message, level });
const saved = (page, what) => downloaded(page.getByRole('button', { name: `Download the ${what}` }));

test('the timeline has attempts, junctions and child runs, and the failure says where it was', async (t) => {
  const hub = await startHub(t);
  const page = await openRun(t, hub, 'r');
  await shows(page.locator('main'), 'not in the record');
  const worker = await startWorker(t, { hub: hub.url });
  const steps = [
    { junction: 'Fetch', steps: [{ sleepMs: 20 }, { failUntilAttempt: 2 }] },
    { child: { id: 'child', train: 'Thumbnail', steps: [{ sleepMs: 20 }] } },
    { junction: HOSTILE, steps: [{ wait: true }, { fail: `because ${HOSTILE}` }] },
  ];
  worker.start({ id: 'r', train: 'Import', retries: 1, steps });

  const rows = () =>
    page
      .locator('.timeline li')
      .evaluateAll((items) =>
        items.map(
          (item) => `${item.querySelector('.clip').textContent}: ${item.querySelector('.mark').ariaLabel}`,
        ),
      );
  const course = (end) => [
    'Attempt 1: Failed',
    'Fetch: Failed',
    `Attempt 2: ${end}`,
    'Fetch: Completed',
    'Thumbnail child: Completed',
    `${HOSTILE}: ${end}`,
  ];
  await becomes(rows, course('Running'));
  worker.release('r');
  await becomes(rows, course('Failed'));
  await shows(region(page, 'Failure'), `Failed at ${HOSTILE}`, `because ${HOSTILE}`);
  const lefts = await page
    .locator('[data-kind=junction] .bar')
    .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().left));
  assert.ok(lefts[0] < lefts[1] && lefts[1] <= lefts[2], `${lefts}`);
  assert.equal(await page.getByRole('button', { name: 'Cancel' }).count(), 0);

  await page.getByRole('link', { name: 'child' }).click();
  await shows(valueOf(page, 'Train'), 'Thumbnail');
  await shows(valueOf(page, 'Parent'), 'r');
});

test('input and output are shown, and downloaded, exactly as they were sent', async (t) => {
  const hub = await startHub(t);
  const output = `{"2":12345678901234567890123,"1":[1.10,{}],"1":${JSON.stringify(HOSTILE)}}`;
  const run = '"externalId":"r","trainName":"Import"';
  const lines = `{"eventType":"Started",${run},"input":9007199254740993}\n{"eventType":"Completed",${run},"output":${output}}`;
  assert.equal((await hub.post('/v1/events', lines)).status, 200);
  const page = await openRun(t, hub, 'r');

  const indented = `{\n  "2": 12345678901234567890123,\n  "1": [\n    1.10,\n    {}\n  ],\n  "1": ${JSON.stringify(HOSTILE)}\n}`;
  assert.equal(await region(page, 'Output').locator('pre').textContent(), indented);
  assert.equal(await region(page, 'Input').locator('pre').textContent(), '9007199254740993');
  assert.equal(await saved(page, 'output'), output);

  const long = 'x'.repeat(500_000);
  await hub.publish(event('Completed', '..', { output: long }));
  await page.goto(`${hub.url}/#/run?id=..`);
  await shows(region(page, 'Output'), 'only the beginning');
  assert.equal(await saved(page, 'output'), `"${long}"`);
});

test('logs come live, as text, can be filtered, and are bounded in the page but not in the download', async (t) => {
  const hub = await startHub(t);
  await hub.publish(event('Started', 'r'), log('r', HOSTILE));
  const page = await openRun(t, hub, 'r');
  const messages = () => page.locator('.logs .message').allTextContents();
  await becomes(messages, [HOSTILE]);
  await hub.publish(log('r', '\u001b[31mdisk full\u001b[0m', 'error'));
  await becomes(messages, [HOSTILE, 'disk full']);
  await page.getByLabel('Lowest level').selectOption('warn');
  await becomes(messages, ['disk full']);
  await page.getByLabel('Lowest level').selectOption('trace');
  await page.getByLabel('Filter the log').fill('<IMG');
  await becomes(messages, [HOSTILE]);
  await page.getByLabel('Filter the log').fill('');

  await hub.publish(Array.from({ length: 2100 }, (_, index) => log('r', `line ${index}`)));
  await shows(region(page, 'Logs').locator('.note'), '102 earlier lines');
  assert.equal(await page.locator('.logs li').count(), 2000);
  await becomes(
    () =>
      page.locator('.logs').evaluate((list) => list.scrollHeight - list.scrollTop - list.clientHeight < 2),
    true,
  );
  assert.equal((await saved(page, 'log')).trimEnd().split('\n').length, 2102);
});

test('a lost worker does not look like a failure, and a true outcome replaces it', async (t) => {
  const hub = await startHub(t, { 'runs.lease': '1s' });
  await hub.publish(event('Started', 'lost', { leaseSeconds: 1 }), event('Failed', 'failed'));
  const page = await openPage(t, hub.url);
  await becomes(() => page.locator('tbody .state').allTextContents(), ['Failed', 'Worker lost']);
  const shapes = await page
    .locator('tbody .state path')
    .evaluateAll((paths) => paths.map((path) => path.getAttribute('d')));
  assert.notEqual(shapes[0], shapes[1]);

  await page.getByRole('link', { name: 'lost' }).click();
  await shows(region(page, 'Failure'), 'Worker lost', 'presumes');
  await hub.publish(event('Completed', 'lost'));
  await shows(page.locator('h1'), 'Completed');
  assert.equal(await region(page, 'Failure').count(), 0);
});

test('Cancel asks first, and only a yes reaches the hub', async (t) => {
  const hub = await startHub(t);
  await hub.publish(event('Started', HOSTILE));
  const page = await openRun(t, hub, HOSTILE);
  const posts = [];
  page.on('request', (request) => request.method() === 'POST' && posts.push(request.url()));
  for (const answer of ['Let it run', 'Cancel the run']) {
    await page.getByRole('button', { name: 'Cancel', exact: true }).click();
    await page.getByRole('button', { name: answer }).click();
  }
  await shows(page.locator('h1'), 'Cancelling');
  assert.equal(posts.length, 1);
  assert.equal((await hub.runInState(HOSTILE, 'InProgress')).cancelRequested, true);
});

test('a run with many junctions shows them a batch at a time', async (t) => {
  const hub = await startHub(t);
  const steps = Array.from({ length: 230 }, (_, position) =>
    event('JunctionCompleted', 'r', { junction: { name: `step ${position}`, position } }),
  );
  await hub.publish(event('Started', 'r'), steps, event('Completed', 'r'));
  const page = await openRun(t, hub, 'r');
  await becomes(() => page.locator('[data-kind=junction]').count(), 200);
  await page.getByRole('button', { name: 'More junctions' }).click();
  await becomes(() => page.locator('[data-kind=junction]').count(), 230);
});
