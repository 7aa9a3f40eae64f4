import assert from 'node:assert/strict';
import { test } from 'node:test';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { HOSTILE, becomes, button, downloaded, link, openPage, region, shows } from './pages.js';

const openRun = (t, hub, id) => openPage(t, `${hub.url}/#/run?${new URLSearchParams({ id })}`);
const log = (id, message, level = 'info') => event('Log', id, { message, level });
const saved = (page, what) => downloaded(button(page, `Download the ${what}`));

test('logs come live, as text, and are bounded in the page but not in a search or the download', async (t) => {
  const hub = await startHub(t);
  await hub.publish(event('Started', 'r'), log('r', HOSTILE));
  const page = await openRun(t, hub, 'r');
  const messages = () => page.locator('.logs .message').allTextContents();
  await becomes(messages, [HOSTILE]);
  await hub.publish(log('r', '\u001b[31mdisk full\u001b[0m', 'error'));
  await becomes(messages, [HOSTILE, 'disk full']);
  await page.getByLabel('Lowest level').selectOption('warn');
  await becomes(messages, ['disk full']);
  await page.getByLabel('Lowest level').selectOption('All levels');
  await page.getByLabel('Search the log').fill('<IMG');
  await becomes(messages, [HOSTILE]);
  await page.getByLabel('Search the log').fill('');

  await hub.publish(Array.from({ length: 2100 }, (_, index) => log('r', `line ${index}`)));
  await shows(region(page, 'Logs').locator('.note'), '102 earlier lines');
  assert.equal(await page.locator('.logs li').count(), 2000);
  await becomes(
    () =>
      page.locator('.logs').evaluate((list) => list.scrollHeight - list.scrollTop - list.clientHeight < 2),
    true,
  );
  await page.getByLabel('Search the log').fill('  DISK   Full ');
  await becomes(messages, ['disk full']);
  await page.getByLabel('Search the log').fill('nowhere');
  await shows(region(page, 'Logs'), 'No line matches');
  await page.getByLabel('Search the log').fill('');
  await page.getByLabel('Lowest level').selectOption('error');
  await becomes(messages, ['disk full']);
  assert.equal((await saved(page, 'log')).trimEnd().split('\n').length, 2102);
});

test("a terminal's colours are shown, and its other codes are not", async (t) => {
  const hub = await startHub(t);
  const lines = {
    '\u001b[1;31mred\u001b[0m \u001b[38;5;34mgreen\u001b[39m \u001b[38;2;0;0;255mblue\u001b[m plain': 'red green blue plain',
    '\u001b]0;a title\u0007\u001b[2K\u001b[?25l\u001b(Bwiped\u0007\r': 'wiped',
    '\u001b]8;;https://example.com\u001b\\a link\u001b]8;;\u001b\\ cut \u001b[3': 'a link cut ',
  };
  await hub.publish(event('Started', 'r'), Object.keys(lines).map((line) => log('r', line)));
  const page = await openRun(t, hub, 'r');
  await becomes(() => page.locator('.logs .message').allTextContents(), Object.values(lines));
  const strongest = (text) =>
    page.getByText(text, { exact: true }).evaluate((span) => {
      const canvas = new OffscreenCanvas(1, 1).getContext('2d');
      canvas.fillStyle = getComputedStyle(span).color;
      canvas.fillRect(0, 0, 1, 1);
      const channels = [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
      return Math.max(...channels) - Math.min(...channels) > 50 && ['red', 'green', 'blue'][channels.indexOf(Math.max(...channels))];
    });
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme });
    for (const colour of ['red', 'green', 'blue']) assert.equal(await strongest(colour), colour);
  }
});

test("every run's log is searched, and a line leads to its place in its run", async (t) => {
  const hub = await startHub(t);
  await hub.publish(event('Started', 'a'), log('a', 'Größe: disk \u001b[31mfull\u001b[0m', 'error'), log('a', 'other'));
  await hub.publish(event('Started', 'b', { trainName: 'Export' }));
  await hub.publish(Array.from({ length: 130 }, (_, index) => ({ ...log('b', `disk full ${index}`), trainName: 'Export' })));
  const page = await openPage(t, `${hub.url}/#/logs`);
  const owners = () => page.locator('.whose a:first-child').allTextContents();
  await page.getByLabel('Search').fill(' Disk  FULL ');
  await becomes(() => page.locator('mark').count(), 100);
  await button(page, 'Search further back').click();
  await becomes(owners, [...Array(130).fill('b'), 'a']);
  await shows(page.locator('main'), '131 lines. That is all.');
  await page.getByLabel('Lowest level').selectOption('warn');
  await becomes(owners, ['a']);
  await page.getByLabel('Train', { exact: true }).fill('Export');
  await page.keyboard.press('Enter');
  await shows(page.locator('main'), 'No line matches');
  await page.goBack();

  await link(page, 'a').click();
  await becomes(() => region(page, 'Logs').locator('.message').allTextContents(), ['Größe: disk full']);
  assert.equal((await region(page, 'Logs').locator('mark').allTextContents()).join(''), 'disk full');
});
