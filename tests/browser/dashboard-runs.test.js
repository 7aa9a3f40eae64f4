import assert from 'node:assert/strict';
import { test } from 'node:test';
import { outputOf } from '../support/child.js';
import { event, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { TRACKSIDE_BIN } from '../support/programs.js';
import { HOSTILE, becomes, openPage, shows } from './pages.js';

const lists = (page, ids) => becomes(() => page.locator('tbody .name a').allTextContents(), ids);
const rowOf = (page, id) =>
  page.locator('tbody tr', { has: page.getByRole('link', { name: id, exact: true }) });

test('an empty hub shows commands that fill it', async (t) => {
  const hub = await startHub(t);
  const page = await openPage(t, hub.url);
  await shows(page.locator('main'), 'No runs yet');
  const [run, curl] = await page.locator('.command code').allTextContents();
  await outputOf('sh', ['-c', curl]);
  await lists(page, ['hello-1']);
  await outputOf('sh', ['-c', run.replace('trackside', '"$0"'), TRACKSIDE_BIN]);
  await becomes(() => page.locator('tbody .state').allTextContents(), ['Completed', 'Completed']);
});

test('a row follows its run from start to outcome, and shows hostile names as text', async (t) => {
  const hub = await startHub(t);
  const page = await openPage(t, hub.url);
  const fields = { trainName: `T${HOSTILE}`, tags: { [`k${HOSTILE}`]: `v${HOSTILE}` } };
  await hub.publish(event('Started', HOSTILE, { ...fields, timestamp: new Date(Date.now() - 90_000) }));
  const row = page.locator('tbody tr');
  await shows(row, 'Running', `T${HOSTILE}`, `k${HOSTILE}:v${HOSTILE}`, '1 min');
  await hub.publish(
    event('Progress', HOSTILE, { ...fields, progress: { done: 2, total: 5, message: `m${HOSTILE}` } }),
  );
  await shows(row, '40%', `m${HOSTILE}`);
  await hub.publish(
    event('Failed', HOSTILE, { ...fields, failureJunction: 'Load', failureReason: `r${HOSTILE}` }),
  );
  await shows(row, 'Failed', `Load: r${HOSTILE}`);

  await row.locator('.tag').click();
  await shows(page.locator('.chip'), `k${HOSTILE}:v${HOSTILE}`);
  await row.locator('.name a').click();
  await shows(page.locator('h1'), HOSTILE, 'Failed');
  assert.equal(await page.locator('main img').count(), 0);
});

test('filters and search are kept in the address, and apply to live runs too', async (t) => {
  const hub = await startHub(t);
  const acme = { tags: { tenant: 'acme' } };
  await hub.publish(wholeRun('order-1', acme), event('Failed', 'order-2', acme), event('Failed', 'order-3'));
  await hub.publish(
    event('Failed', 'order-4', { ...acme, trainName: 'Export' }),
    event('Failed', 'invoice', acme),
  );
  const page = await openPage(t, hub.url);

  await page.getByRole('link', { name: 'Failed' }).click();
  await lists(page, ['invoice', 'order-4', 'order-3', 'order-2']);
  await page.keyboard.press('/');
  await page.keyboard.type('ORD');
  await lists(page, ['order-4', 'order-3', 'order-2']);
  await page.keyboard.type('ER');
  await becomes(() => new URL(page.url()).hash, '#/runs?state=Failed&search=ORDER');
  for (const [name, value, ids] of [
    ['Tag', 'tenant:acme', ['order-4', 'order-2']],
    ['Train', 'Import', ['order-2']],
  ]) {
    await page.getByLabel(name, { exact: true }).fill(value);
    await page.keyboard.press('Enter');
    await lists(page, ids);
  }

  await page.reload();
  await lists(page, ['order-2']);
  assert.equal(await page.getByLabel('Search').inputValue(), 'ORDER');
  await hub.publish(wholeRun('order-5', acme), event('Failed', 'order-6'), event('Failed', 'order-7', acme));
  await lists(page, ['order-7', 'order-2']);
  await page.getByRole('link', { name: 'Remove the filter tenant:acme' }).click();
  await lists(page, ['order-7', 'order-6', 'order-3', 'order-2']);
  await page.getByLabel('Search').fill('nothing');
  await shows(page.locator('main'), 'No runs match');
});

test('history is read page by page', async (t) => {
  const hub = await startHub(t);
  const ids = Array.from({ length: 110 }, (_, index) => `run-${index}`);
  await hub.publish(ids.map((id) => event('Completed', id)));
  ids.reverse();
  const page = await openPage(t, hub.url);
  await lists(page, ids.slice(0, 50));
  await page.getByRole('link', { name: 'Older' }).click();
  await lists(page, ids.slice(50, 100));
  await page.getByRole('link', { name: 'Older' }).click();
  await lists(page, ids.slice(100));
  assert.equal(await page.getByRole('link', { name: 'Older' }).count(), 0);
  await page.goBack();
  await lists(page, ids.slice(50, 100));
  await page.getByRole('link', { name: 'Newest' }).click();
  await lists(page, ids.slice(0, 50));
});

test('paused rows hold still, and catch up afterwards', async (t) => {
  const hub = await startHub(t);
  await hub.publish(event('Started', 'first'));
  const page = await openPage(t, hub.url);
  await lists(page, ['first']);
  // The frame's subscription, and the list's.
  await becomes(() => hub.metric('subscriptions'), 2);
  await page.getByRole('button', { name: 'Pause' }).click();
  await shows(page.locator('.heading'), 'Paused');
  await hub.publish(event('Completed', 'first'), event('Started', 'second'));
  await shows(page.locator('.heading'), '1 run started since');
  await lists(page, ['first']);
  await shows(rowOf(page, 'first'), 'Running');
  await page.keyboard.press('p');
  await lists(page, ['second', 'first']);
  await shows(rowOf(page, 'first'), 'Completed');
});

test('the keyboard reaches a run, and keeps its place while other runs come', async (t) => {
  const hub = await startHub(t);
  await hub.publish(event('Started', 'mine'));
  const page = await openPage(t, hub.url);
  await lists(page, ['mine']);
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await becomes(async () => {
    await page.keyboard.press('Tab');
    return page.evaluate(() => document.activeElement.textContent);
  }, 'mine');

  await hub.publish(
    Array.from({ length: 60 }, (_, index) => event('Started', `other-${index}`)),
    event('Completed', 'mine'),
  );
  await shows(rowOf(page, 'mine'), 'Completed');
  await page.keyboard.press('Enter');
  await shows(page.locator('h1'), 'mine');
});
