/* global Trackside, seen */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { event } from '../support/events.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { openApplication } from './application.js';
import { HOSTILE, OUTAGE, becomes, shows } from './pages.js';

async function addElement(page, attributes) {
  await page.evaluate((attributes) => {
    const element = document.createElement('trackside-run');
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.addEventListener('outcome', ({ detail }) => seen.push(detail.eventType));
    document.body.append(element);
  }, attributes);
  const element = page.locator('trackside-run').nth((await page.locator('trackside-run').count()) - 1);
  return (part) => element.locator(`[part=${part}]`);
}

test('the element shows progress, steps and the outcome, as text, through a lost connection', async (t) => {
  const { hub, proxy, page, hasSeen } = await openApplication(t, {}, { tolerate: OUTAGE });
  const part = await addElement(page, { run: 'r' });
  await shows(part('state'), 'Waiting');
  await hub.publish(
    event('Started', 'r'),
    event('JunctionCompleted', 'r', { junction: { name: 'Read', position: 0 } }),
    event('JunctionStarted', 'r', { junction: { name: HOSTILE, position: 1 } }),
    event('Progress', 'r', { progress: { done: 1, total: 4, message: HOSTILE } }),
  );
  await becomes(() => part('step').allTextContents(), ['✓ Read', `▸ ${HOSTILE}`]);
  await shows(part('message'), `1 of 4 · ${HOSTILE}`);
  assert.equal(await part('progress').getAttribute('value'), '0.25');

  proxy.cut();
  await shows(part('connection'), 'Connection lost');
  assert.equal(await part('state').textContent(), 'Running');
  await hub.post(
    '/v1/events',
    '{"eventType":"Completed","externalId":"r","trainName":"Import","output":[9007199254740993]}',
  );
  proxy.restore();
  await hasSeen('Completed');
  await shows(part('output'), '[9007199254740993]');
  assert.deepEqual(await part('step').allTextContents(), ['✓ Read', `· ${HOSTILE}`]);
  assert.equal(await part('connection').textContent(), '');
});

test('a lost worker is shown as such, until its true outcome comes', async (t) => {
  const { hub, page, hasSeen } = await openApplication(t, { 'runs.lease': '1s' });
  const part = await addElement(page, { run: 'r' });
  await hub.publish(event('Started', 'r', { leaseSeconds: 1 }));
  await shows(part('state'), 'Worker lost');
  await hub.publish(event('Completed', 'r'));
  await shows(part('state'), 'Completed');
  await hasSeen('Failed', 'Completed');
});

test('elements share a socket, follow their attributes, and let go when they are removed', async (t) => {
  const { hub, page, sockets } = await openApplication(t);
  await hub.publish(['a', 'b', 'c'].map((id) => event('Started', id, { trainName: `Train ${id}` })));
  const [first, second] = [await addElement(page, { run: 'a' }), await addElement(page, { run: 'b' })];
  await shows(first('train'), 'Train a');
  await shows(second('train'), 'Train b');
  await page.evaluate(() => document.querySelector('trackside-run').setAttribute('run', 'c'));
  await shows(first('train'), 'Train c');
  assert.equal(sockets.length, 1);
  await page.evaluate(() => document.body.replaceChildren());
  await becomes(() => hub.metric('connections'), 0);
});

test('an element says that it was refused, and takes a token or a client', async (t) => {
  const token = mintToken({ scope: 'admin' });
  const { hub, page } = await openApplication(t, { 'auth.secret': SECRET }, { token });
  await hub.publish(event('Started', 'r'));
  const [refused, admitted] = [
    await addElement(page, { run: 'r' }),
    await addElement(page, { run: 'r', token }),
  ];
  await shows(refused('connection'), 'Cannot follow this run');
  await shows(admitted('state'), 'Running');
  await page.evaluate((token) => {
    document.querySelector('trackside-run').client = new Trackside({ token: () => token });
  }, token);
  await shows(refused('state'), 'Running');
});
