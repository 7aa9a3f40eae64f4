import assert from 'node:assert/strict';
import { test } from 'node:test';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startWorker } from '../support/worker.js';
import { HOSTILE, becomes, button, downloaded, link, listsRuns, minutesAgo, openPage, region, shows, valueOf } from './pages.js';

const openRun = (t, hub, id) => openPage(t, `${hub.url}/#/run?${new URLSearchParams({ id })}`);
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

  await link(page, 'Thumbnail child').click();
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

test('a lost worker does not look like a failure, and a true outcome replaces it', async (t) => {
  const hub = await startHub(t, { 'runs.lease': '1s' });
  await hub.publish(event('Started', 'lost', { leaseSeconds: 1 }), event('Failed', 'failed'));
  const page = await openPage(t, `${hub.url}/#/runs`);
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

test('a question closes with its page, and nothing is sent', async (t) => {
  const hub = await startHub(t);
  await hub.publish(event('Started', 'r'));
  const page = await openPage(t, `${hub.url}/#/runs`);
  await link(page, 'r').click();
  await button(page, 'Cancel').click();
  await page.getByRole('dialog').waitFor();
  await page.goBack();
  await listsRuns(page, ['r']);
  assert.equal(await page.locator('dialog, .toast').count(), 0);
  await link(page, 'r').click();
  await shows(page.locator('h1'), 'Running');
  assert.equal(await page.locator('dialog').count(), 0);
});

test('a run shows its queue time, waits and reasons, beside the usual durations and a link to its trace', async (t) => {
  const hub = await startHub(t, { 'dashboard.trace_url': 'https://traces.example/t/{traceId}?view=1' });
  const start = minutesAgo(30).getTime();
  const at = (minutes, fields) => ({ timestamp: new Date(start + minutes * 60_000), ...fields });
  for (let index = 0; index < 20; index++) await hub.publish(event('Started', `usual-${index}`, at(0)), event('Completed', `usual-${index}`, at(1)));
  const traceId = '0af7651916cd43dd8448eb211c80319c';
  const second = { attempt: 2, traceparent: `00-${traceId}-b7ad6b7169203331-01` };
  await hub.publish(
    event('Queued', 'r', at(0)),
    event('Started', 'r', at(2)),
    event('Retrying', 'r', at(3, { failureException: 'Timeout', failureReason: HOSTILE })),
    event('Started', 'r', at(4, second)),
    event('Waiting', 'r', at(5, { ...second, reason: 'approval' })),
  );
  const page = await openRun(t, hub, 'r');
  await shows(page.locator('.timeline'), 'Waiting for approval');
  await hub.publish(event('Resumed', 'r', at(12, second)), event('Completed', 'r', at(14, second)));

  const rows = () => page.locator('.timeline li').evaluateAll((items) => items.map((item) => [...item.querySelectorAll('.clip, .number')].map((it) => it.textContent).join(': ')));
  await becomes(rows, ['In the queue: 2 min', 'Attempt 1: 1 min', 'Attempt 2: 10 min', 'Waited for approval: 7 min']);
  assert.ok(await page.getByText(`Timeout: ${HOSTILE}`).isVisible());
  await shows(valueOf(page, 'In the queue'), '2 min');
  await shows(valueOf(page, 'Waited'), '7 min');
  await shows(valueOf(page, 'Usually'), '1 min, and 95% within 1 min');
  await shows(valueOf(page, 'Duration'), '10 min', 'Slower than usual');
  assert.equal(await link(page, traceId).getAttribute('href'), `https://traces.example/t/${traceId}?view=1`);
});

test('a stream is shown as it grows, begins again with a retry, and says when it was cut short', async (t) => {
  const hub = await startHub(t);
  await hub.publish(event('Started', HOSTILE));
  const write = async (method, name, body, type = 'text/plain', headers = {}) => {
    const path = `/v1/runs/-/streams/${name}?${new URLSearchParams({ id: HOSTILE })}`;
    const { status, text } = await hub.request(method, path, { body, headers: { 'content-type': type, ...headers } });
    assert.ok(status < 300, text);
  };
  const page = await openRun(t, hub, HOSTILE);
  const [card, text] = [region(page, 'Streams'), () => page.locator('.stream').textContent()];
  const bytes = Buffer.from('<b>Hello 🚂');
  await write('PUT', 'answer', bytes.subarray(0, -2));
  await becomes(text, '<b>Hello ');
  await write('POST', 'answer', bytes.subarray(-2));
  await becomes(text, '<b>Hello 🚂');
  await shows(card, 'Growing');

  await hub.publish(event('Retrying', HOSTILE), event('Started', HOSTILE, { attempt: 2 }));
  await write('PUT', 'answer');
  await write('POST', 'answer', 'Again');
  await becomes(text, 'Again');
  await write('PUT', 'tools/calls', '[{"n":12345678901234567890},{"n":2}]', 'application/json', { 'stream-closed': 'true' });
  await hub.publish(event('Failed', HOSTILE, { attempt: 2 }));
  await shows(card, 'Cut short: the run failed');
  assert.equal(await saved(page, 'stream'), 'Again');
  await card.getByLabel('Stream', { exact: true }).selectOption('tools/calls');
  await becomes(text, '{"n":12345678901234567890}\n{"n":2}\n');
  await shows(card, 'Whole');
});
