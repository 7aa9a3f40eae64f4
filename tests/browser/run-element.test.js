/* global Trackside, seen */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startChild } from '../support/child.js';
import { event, step, wholeRun } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { startRedis } from '../support/redis.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { bundleForPage } from '../typescript/source.js';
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
  assert.equal(await refused('state').textContent(), 'Unavailable');
  await shows(admitted('state'), 'Running');
  await page.evaluate((token) => {
    document.querySelector('trackside-run').client = new Trackside({ token: () => token });
  }, token);
  await shows(refused('state'), 'Running');
});

test('the element shows a queue, a wait, its end and a redelivery as the hub tells them', async (t) => {
  const { hub, page, hasSeen } = await openApplication(t, { 'runs.lease': '1s' });
  const part = await addElement(page, { run: 'r' });
  const says = (state, message) => becomes(() => page.locator('[part=state], [part=message]').allTextContents(), [state, message]);
  await hub.publish(event('Queued', 'r'));
  await says('Queued', '');
  await hub.publish(event('Started', 'r'), event('Waiting', 'r', { reason: HOSTILE }));
  await says('Waiting', HOSTILE);
  assert.equal(await page.locator('trackside-run').getAttribute('phase'), 'Waiting');
  await hub.publish(event('Resumed', 'r'));
  await says('Running', '');
  await hub.publish(event('Started', 'r', { attempt: 2, leaseSeconds: 1, redeliverSeconds: 600 }));
  await shows(part('state'), 'Retrying (attempt 2)');
  await hub.publish(event('Started', 'r', { attempt: 3 }), event('Completed', 'r', { attempt: 3 }));
  await shows(part('state'), 'Completed (attempt 3)');
  await hasSeen('Completed');
});

test("90 steps outlast a reload and a hub's restart, and an id that runs again starts afresh", async (t) => {
  const { hub, page } = await openApplication(t, {}, { tolerate: OUTAGE });
  const steps = (from, to) =>
    Array.from({ length: to - from }, (_, n) => ['JunctionStarted', 'JunctionCompleted'].map((type) => step(type, 'r', from + n))).flat();
  const listed = (part, count) =>
    becomes(() => part('step').allTextContents(), Array.from({ length: count }, (_, n) => `✓ step ${n}`));
  await hub.publish(event('Started', 'r'), steps(0, 90));
  const part = await addElement(page, { run: 'r' });
  await listed(part, 90);
  await hub.kill();
  await shows(part('connection'), 'Connection lost');
  await hub.start();
  await hub.publish(steps(90, 95), event('Completed', 'r', { output: 'old' }));
  await shows(part('output'), 'old');
  await listed(part, 95);
  await listed(await addElement(page, { run: 'r' }), 95);

  await hub.publish(event('Started', 'r'));
  await shows(part('state'), 'Running (attempt 2)');
  assert.deepEqual([await part('output').textContent(), await part('step').count()], ['', 0]);
});

test('the element says that its hub is down or does not admit the page, and recovers', async (t) => {
  const tolerate = new RegExp(`${OUTAGE.source}|CORS policy|403`);
  const { hub, page } = await openApplication(t, {}, { tolerate });
  const origins = hub.settings['auth.allowed_origins'];
  await hub.publish(wholeRun('r'));
  await hub.stop();
  const part = await addElement(page, { run: 'r', hub: hub.url });
  await shows(part('connection'), `The hub at ${hub.url} cannot be reached`);
  assert.equal(await part('state').textContent(), 'Unavailable');
  await hub.start({ 'auth.allowed_origins': ['http://127.0.0.1:1'] });
  await shows(part('connection'), `add ${origins[0]} to its auth.allowed_origins`);
  await hub.stop();
  await hub.start({ 'auth.allowed_origins': origins });
  await page.evaluate(() => window.dispatchEvent(new Event('online')));
  await shows(part('state'), 'Completed');
});

test('an element whose token expires stops saying that its run is running', async (t) => {
  const { hub, page } = await openApplication(t, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
  await hub.publish(event('Started', 'r'));
  const part = await addElement(page, { run: 'r', token: mintToken({ scope: 'subscribe' }, { ttlSeconds: 5 }) });
  await shows(part('state'), 'Running');
  await shows(part('connection'), 'Cannot follow this run');
  assert.equal(await part('state').textContent(), 'Unavailable');
});

test('a bundled element with no hub says what is missing, and dials nothing', async (t) => {
  const { page, sockets } = await openApplication(t);
  await page.reload();
  await page.evaluate(await bundleForPage(`import 'trackside';`));
  await shows((await addElement(page, { run: 'r' }))('connection'), '`hub` attribute');
  assert.equal(sockets.length, 0);
});

test('the element obeys a correction, when the record has another outcome than the live feed', async (t) => {
  const [redis, file] = [await startRedis(t), `${tempDir(t)}/record.sqlite`];
  const url = `sqlite://${file}`;
  const { hub, page, hasSeen } = await openApplication(t, { 'bus.redis': redis.url, 'record.database': url });
  const withoutBus = await startHub(t, { 'record.database': url });
  const part = await addElement(page, { run: 'r' });
  await hub.publish(event('Started', 'r'));
  await shows(part('state'), 'Running');

  // The page's hub hears a failure that it cannot record before the other hub has recorded a success.
  const script = 'import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute("BEGIN IMMEDIATE"); print("locked"); input()';
  const lock = startChild(t, 'python3', ['-uc', script, file]);
  await lock.printed(/^locked$/m);
  await redis.publish(event('Failed', 'r', { failureException: 'Late' }));
  await shows(part('message'), 'Late');
  hub.child.signal('SIGSTOP');
  await lock.kill();
  await withoutBus.publish(event('Completed', 'r', { output: 'recorded' }));
  hub.child.signal('SIGCONT');
  await shows(part('output'), 'recorded');
  assert.deepEqual([await part('state').textContent(), await part('message').textContent()], ['Completed', '']);
  await hasSeen('Failed', 'Completed');
});
