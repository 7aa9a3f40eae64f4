import assert from 'node:assert/strict';
import { test } from 'node:test';
import { outputOf } from '../support/child.js';
import { event, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { TRACKSIDE_BIN } from '../support/programs.js';
import { startProxy } from '../support/proxy.js';
import { HOSTILE, OUTAGE, PHONE, becomes, link, listsRuns, minutesAgo, openPage, shows } from './pages.js';

const openRuns = (t, hub, options) => openPage(t, `${hub.url}/#/runs`, options);
const rowOf = (page, id) =>
  page.locator('tbody tr', { has: page.getByRole('link', { name: id, exact: true }) });

test('an empty hub shows commands that fill it', async (t) => {
  const hub = await startHub(t);
  const page = await openRuns(t, hub);
  await shows(page.locator('main'), 'No runs yet');
  const [run, curl] = await page.locator('.command code').allTextContents();
  await outputOf('sh', ['-c', curl]);
  await listsRuns(page, ['hello-1']);
  await outputOf('sh', ['-c', run.replace('trackside', '"$0"'), TRACKSIDE_BIN]);
  await becomes(() => page.locator('tbody .state').allTextContents(), ['Completed', 'Completed']);
});

test('a row follows its run from start to outcome, and shows hostile names as text', async (t) => {
  const hub = await startHub(t);
  const page = await openRuns(t, hub);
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
  const page = await openRuns(t, hub);

  await page.getByRole('link', { name: 'Failed' }).click();
  await listsRuns(page, ['invoice', 'order-4', 'order-3', 'order-2']);
  await page.keyboard.press('/');
  await page.keyboard.type('ORD');
  await listsRuns(page, ['order-4', 'order-3', 'order-2']);
  await page.keyboard.type('ER');
  await becomes(() => new URL(page.url()).hash, '#/runs?state=Failed&search=ORDER');
  for (const [name, value, ids] of [
    ['Tag', 'tenant:acme', ['order-4', 'order-2']],
    ['Train', 'Import', ['order-2']],
  ]) {
    await page.getByLabel(name, { exact: true }).fill(value);
    await page.keyboard.press('Enter');
    await listsRuns(page, ids);
  }

  await page.reload();
  await listsRuns(page, ['order-2']);
  assert.equal(await page.getByLabel('Search').inputValue(), 'ORDER');
  await hub.publish(wholeRun('order-5', acme), event('Failed', 'order-6'), event('Failed', 'order-7', acme));
  await listsRuns(page, ['order-7', 'order-2']);
  await page.getByRole('link', { name: 'Remove the filter tenant:acme' }).click();
  await listsRuns(page, ['order-7', 'order-6', 'order-3', 'order-2']);
  await page.getByLabel('Search').fill('nothing');
  await shows(page.locator('main'), 'No runs match');
});

test('history is read page by page', async (t) => {
  const hub = await startHub(t);
  const ids = Array.from({ length: 110 }, (_, index) => `run-${index}`);
  await hub.publish(ids.map((id) => event('Completed', id)));
  ids.reverse();
  const page = await openRuns(t, hub);
  await listsRuns(page, ids.slice(0, 50));
  await page.getByRole('link', { name: 'Older' }).click();
  await listsRuns(page, ids.slice(50, 100));
  await page.getByRole('link', { name: 'Older' }).click();
  await listsRuns(page, ids.slice(100));
  assert.equal(await page.getByRole('link', { name: 'Older' }).count(), 0);
  await page.goBack();
  await listsRuns(page, ids.slice(50, 100));
  await page.getByRole('link', { name: 'Newest' }).click();
  await listsRuns(page, ids.slice(0, 50));
});

test('paused rows hold still, and catch up afterwards', async (t) => {
  const hub = await startHub(t);
  await hub.publish(event('Started', 'first'));
  const page = await openRuns(t, hub);
  await listsRuns(page, ['first']);
  // The frame's subscription, and the list's.
  await becomes(() => hub.metric('subscriptions'), 2);
  await page.getByRole('button', { name: 'Pause' }).click();
  await shows(page.locator('.heading'), 'Paused');
  await hub.publish(event('Completed', 'first'), event('Started', 'second'));
  await shows(page.locator('.heading'), '1 run started since');
  await listsRuns(page, ['first']);
  await shows(rowOf(page, 'first'), 'Running');
  await page.keyboard.press('p');
  await listsRuns(page, ['second', 'first']);
  await shows(rowOf(page, 'first'), 'Completed');
});

test('the keyboard reaches a run, and keeps its place while other runs come', async (t) => {
  const hub = await startHub(t);
  await hub.publish(event('Started', 'mine'));
  const page = await openRuns(t, hub);
  await listsRuns(page, ['mine']);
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

test('on a touch screen, a tap on a state takes along the train and the tag that were typed', async (t) => {
  const hub = await startHub(t);
  const tags = { tenant: 'acme' };
  await hub.publish(wholeRun('whole', { tags }), event('Failed', 'wanted', { tags }), event('Failed', 'untagged'));
  await hub.publish(event('Failed', 'export', { trainName: 'Export', tags }));
  const page = await openRuns(t, hub, PHONE);
  await listsRuns(page, ['export', 'untagged', 'wanted', 'whole']);
  await page.getByLabel('Train', { exact: true }).tap();
  await page.keyboard.type(' import ');
  await link(page, 'Failed').tap();
  await listsRuns(page, ['untagged', 'wanted']);
  assert.equal(new URL(page.url()).hash, '#/runs?state=Failed&train=Import');
  await page.getByLabel('Tag', { exact: true }).tap();
  await page.keyboard.type('tenant: acme ');
  await link(page, 'All').tap();
  await listsRuns(page, ['wanted', 'whole']);
  await page.getByLabel('Search').fill('  WANT ');
  await listsRuns(page, ['wanted']);
});

test('at any width, the id of a run on its second attempt can be read and clicked', async (t) => {
  const hub = await startHub(t);
  const [id, fields] = ['order-2026-1042', { trainName: 'ImportOrdersFromTheShop', tags: { tenant: 'acme', env: 'production' } }];
  await hub.publish(['Started', 'Retrying'].map((type) => event(type, id, fields)), event('Started', id, { ...fields, attempt: 2 }));
  const page = await openRuns(t, hub);
  await page.getByRole('img', { name: 'attempt 2' }).waitFor();
  for (const width of [360, 720, 859, 860, 1000, 1149, 1150, 1440, 900]) {
    await page.setViewportSize({ width, height: 700 });
    const [shown, whole] = await link(page, id).evaluate((it) => [it.clientWidth, it.scrollWidth]);
    assert.ok(shown > 80 && shown === whole, `${shown} of ${whole} px at ${width} px`);
  }
  await link(page, id).click();
  await shows(page.locator('h1'), id);
});

test('each further tag narrows the list, live too', async (t) => {
  const hub = await startHub(t);
  const run = (tenant, env) => event('Started', `${tenant}-${env}`, { tags: { tenant, env } });
  await hub.publish(run('acme', 'test'), run('bolt', 'prod'));
  const page = await openRuns(t, hub);
  const add = async (tag) => {
    await page.getByLabel('Tag', { exact: true }).fill(tag);
    await page.keyboard.press('Enter');
  };
  await add('tenant:acme');
  await listsRuns(page, ['acme-test']);
  await add('env:prod');
  await shows(page.locator('main'), 'No runs match');
  await hub.publish(run('acme', 'prod'), run('acme', 'dev'));
  await listsRuns(page, ['acme-prod']);
  await add('tenant:bolt');
  await listsRuns(page, ['bolt-prod']);
});

test('runs are filtered by time, and sorted by duration', async (t) => {
  const hub = await startHub(t);
  for (const [id, began, ended] of [['old', 200, 190], ['slow', 50, 5], ['quick', 3, 2]]) {
    await hub.publish(event('Started', id, { timestamp: minutesAgo(began) }), event('Completed', id, { timestamp: minutesAgo(ended) }));
  }
  const page = await openRuns(t, hub, { timezoneId: 'Asia/Tokyo' });
  await link(page, 'Duration').click();
  await listsRuns(page, ['slow', 'old', 'quick']);
  await page.getByLabel('Time').selectOption('Last hour');
  await listsRuns(page, ['slow', 'quick']);
  await page.getByLabel('Time').selectOption('Choose times…');
  const inTokyo = (minutes) => minutesAgo(minutes - 9 * 60).toISOString().slice(0, 16);
  await page.getByLabel('From', { exact: true }).fill(inTokyo(240));
  await page.getByLabel('To', { exact: true }).fill(inTokyo(100));
  await listsRuns(page, ['old']);
});

test('a row that has the focus says what the API says, after the hub has been away', async (t) => {
  const hub = await startHub(t);
  const proxy = await startProxy(t, hub.port);
  const progress = (done) => event('Progress', 'again', { progress: { done, total: 10 } });
  await hub.publish(event('Started', 'doomed'), event('Started', 'again'));
  const page = await openPage(t, `${proxy.url}/#/runs?state=InProgress`, { tolerate: OUTAGE });
  await listsRuns(page, ['again', 'doomed']);
  await page.keyboard.press('Tab');
  await link(page, 'doomed').focus();
  await hub.publish(progress(9));
  await shows(rowOf(page, 'again'), '90%');

  proxy.cut();
  await hub.stop();
  await hub.start();
  await hub.publish(event('Failed', 'doomed'), progress(2));
  proxy.restore();
  await shows(rowOf(page, 'doomed'), 'Failed');
  await shows(rowOf(page, 'again'), '20%');
  await shows(page.locator('.top'), 'Live');
  assert.equal(await page.evaluate(() => document.activeElement.textContent), 'doomed');
});

test('Back returns to the same row and filters, though newer runs have filled the page', async (t) => {
  const hub = await startHub(t);
  const failures = (prefix) => Array.from({ length: 60 }, (_, index) => event('Failed', `${prefix}-${index}`));
  await hub.publish(failures('run'));
  const page = await openPage(t, `${hub.url}/#/runs?state=Failed&search=run`);
  const row = link(page, 'run-19');
  await row.scrollIntoViewIfNeeded();
  const before = await row.boundingBox();
  assert.ok((await page.evaluate('scrollY')) > 500);
  await row.click();
  await shows(page.locator('h1'), 'run-19');
  assert.equal(await page.evaluate('scrollY'), 0);
  await hub.publish(failures('later-run'));

  await page.goBack();
  const catchUp = page.getByRole('button', { name: 'The list has changed' });
  await catchUp.waitFor();
  assert.deepEqual(await row.boundingBox(), before);
  assert.equal(await page.getByLabel('Search').inputValue(), 'run');
  await catchUp.click();
  await link(page, 'later-run-59').waitFor();
});
