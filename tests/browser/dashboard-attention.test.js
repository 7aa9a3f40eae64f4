// What whoever is on call sees first: alerts, failures in groups, and the way from a Slack message.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { defer } from '../support/scope.js';
import { until } from '../support/until.js';
import { TENANTS, failedRun, publishIncident } from './incident.js';
import { HOSTILE, PHONE, becomes, button, fitsPhone, link, listsRuns, openPage, region, shows, valueOf } from './pages.js';

test('the opening view has the open alerts, and each group of failures with what, since when and for whom', async (t) => {
  const hub = await startHub(t);
  const page = await openPage(t, hub.url);
  await shows(page.locator('main'), 'No alert is open', 'Nothing has failed', 'No runs yet');
  await hub.publish(event('Queued', 'unharmed', { trainName: 'Billing', tags: { tenant: 'cove' } }));
  await publishIncident(hub);
  await shows(region(page, 'Open alerts'), 'Failing', 'Billing');
  const rows = region(page, 'Failures').locator('tbody tr');
  await becomes(() => rows.locator('.amount').allTextContents(), ['3', '1']);
  await shows(rows.first(), 'New', 'Billing', 'at Charge', 'GatewayError', 'order 1002 timed out', '3 h ago');
  await shows(rows.last(), 'the card has expired', '3 d ago');
  assert.equal(await rows.last().locator('.new').count(), 0);
  assert.deepEqual((await rows.first().locator('.affected a').allTextContents()).sort(), TENANTS);

  const leadsTo = async (act, ids) => {
    await act();
    await becomes(async () => (await page.locator('table[aria-label=Runs] .name a').allTextContents()).sort(), ids);
    await page.goBack();
  };
  await leadsTo(() => rows.first().locator('.amount').click(), ['bill-0', 'bill-1', 'bill-2']);
  await leadsTo(() => rows.last().locator('.amount').click(), ['rare']);
  await leadsTo(() => link(rows.first(), 'bolt').click(), ['bill-1']);
  await leadsTo(() => link(region(page, 'Open alerts'), 'cove').click(), ['bill-2']);
  await leadsTo(() => valueOf(page, 'Failed runs').getByRole('link').click(), ['bill-0', 'bill-1', 'bill-2', 'rare']);
  await leadsTo(async () => {
    await rows.first().scrollIntoViewIfNeeded();
    const { x, y } = await rows.first().locator('.sparkline path').evaluate((path) => DOMPoint.fromPoint(path.getPointAtLength(0)).matrixTransform(path.getScreenCTM()).toJSON());
    await page.mouse.click(x, y - 2);
  }, ['bill-0']);

  await hub.publish(failedRun('bill-3', 0, 'acme', 'order 77 timed out after 1 s'));
  await becomes(() => rows.locator('.amount').allTextContents(), ['4', '1']);
  await page.getByLabel('Tag', { exact: true }).fill('tenant:acme');
  await page.keyboard.press('Enter');
  await becomes(() => rows.locator('.amount').allTextContents(), ['2']);
  await leadsTo(() => rows.locator('.amount').click(), ['bill-0', 'bill-3']);
});

test("a Slack alert's links lead to the failing step, its log line and the affected tenants, on a phone", async (t) => {
  const messages = [];
  const slack = createServer((request, response) => text(request).then((body) => response.end(`${messages.push(body)}`)));
  await once(slack.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => slack.close().closeAllConnections());
  const config = `[[webhooks]]\nname = "slack"\nformat = "slack"\nurl = "http://127.0.0.1:${slack.address().port}/"`;
  const hub = await startHub(t, {}, { config });
  await publishIncident(hub);
  const message = await until('the alert', () => messages[0]);
  const [runLink, trainLink] = [/http:[^|>"]*(?=\|bill-2>)/, /http:[^|>"]*(?=\|Billing>)/].map((pattern) => pattern.exec(message)[0]);

  // The run's link needs no click at all, and the train's one.
  const page = await openPage(t, runLink, PHONE);
  const failure = region(page, 'Failure');
  const tellsAll = async () => {
    await shows(failure, 'Failed at Charge', 'order 1002 timed out', 'gateway said no to bill-2', '3 runs');
    assert.deepEqual((await failure.locator('.affected a').allTextContents()).sort(), TENANTS);
    assert.ok(await fitsPhone(page));
  };
  await tellsAll();
  const { y, height } = await failure.boundingBox();
  assert.ok(y + height <= PHONE.viewport.height, 'All of it is on the first screen');
  await page.goto(trainLink);
  await link(region(page, 'Failures'), 'bill-2').tap();
  await tellsAll();
  await link(failure, 'cove').tap();
  await listsRuns(page, ['bill-2']);
});

test('a train shows its schedule, next run and alerts, and can be muted and retired', async (t) => {
  const hub = await startHub(t);
  const manifest = { schedule: '30 3 1 1 *', timeZone: 'Asia/Tokyo', timeoutSeconds: 600 };
  await hub.publish(event('Manifest', undefined, { trainName: HOSTILE, manifest }), event('Failed', 'r', { trainName: HOSTILE }));
  const page = await openPage(t, `${hub.url}/#/trains/${encodeURIComponent(HOSTILE)}`);
  const schedule = async () => (await hub.read('/v1/schedules')).schedules[0];
  await shows(valueOf(page, 'Schedule'), '30 3 1 1 *', 'Asia/Tokyo');
  await shows(valueOf(page, 'Next run'), '31 Dec', '18:30:00 UTC');
  await shows(region(page, 'Open alerts'), 'Failing');

  await button(page, 'Mute').click();
  await page.getByLabel('For how long').selectOption('4 hours');
  await button(page, 'Mute it').click();
  await shows(page.locator('.heading'), 'Muted until');
  assert.equal(Math.round((Date.parse((await schedule()).mutedUntil) - Date.now()) / 3_600_000), 4);
  await button(page, 'Unmute').click();
  await button(page, 'Mute').waitFor();
  assert.equal((await schedule()).mutedUntil, undefined);

  await button(page, 'Retire the schedule').click();
  await button(page, 'Retire it').click();
  await shows(valueOf(page, 'Not watched'), 'retired');
  await button(page, 'Watch the schedule').click();
  await shows(valueOf(page, 'Next run'), '31 Dec');
  await hub.publish(event('Completed', 'next', { trainName: HOSTILE }));
  await becomes(() => region(page, 'Open alerts').count(), 0);
});

test('a failure that hit many tenants names the first few, and the rest at a click', async (t) => {
  const hub = await startHub(t);
  const tenants = Array.from({ length: 12 }, (_, index) => `shop-${index + 1}`);
  await hub.publish(tenants.map((tenant) => event('Failed', tenant, { tags: { env: 'prod', tenant } })));
  const page = await openPage(t, `${hub.url}/#/runs/shop-1`);
  const affected = () => region(page, 'Failure').locator('.affected :is(a, button)').allTextContents();
  await becomes(affected, [...tenants.slice(0, 5), 'and 7 more', 'prod']);
  await button(page, 'and 7 more').click();
  await becomes(affected, [...tenants, 'prod']);
});
