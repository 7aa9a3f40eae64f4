/* global Trackside, handlers, seen */
// The released trackside.js, as an application has bundled it or a tab still holds it.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { openApplication } from '../browser/application.js';
import { OUTAGE, becomes, shows } from '../browser/pages.js';
import { event, step } from '../support/events.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { RELEASED_HUB, RELEASED_SOURCE, startUpgraded } from './release.js';

async function openReleasedApplication(t, settings, options) {
  const released = { path: join(RELEASED_SOURCE, 'static/trackside.js'), headers: { 'access-control-allow-origin': '*' } };
  let isServed = false;
  const prepare = (page) =>
    page.route('**/trackside.js', (route) => {
      isServed = true;
      return route.fulfill(released);
    });
  const application = await openApplication(t, settings, { tolerate: OUTAGE, prepare, ...options });
  assert.ok(isServed);
  return application;
}

test('watch, with a token, takes no queueing, wait or redelivery for the end of a run', async (t) => {
  const settings = { 'auth.secret': SECRET, 'runs.lease': '1s' };
  const { hub, page, hasSeen } = await openReleasedApplication(t, settings, { token: mintToken({ scope: 'admin' }) });
  await page.evaluate(
    (token) => void new Trackside({ token }).watch('r', handlers).then(({ outputJson }) => seen.push(outputJson)),
    mintToken({ scope: 'subscribe', runs: ['r'] }),
  );
  await hasSeen('subscribed');
  await hub.publish(event('Queued', 'r'), event('Started', 'r', { leaseSeconds: 1, redeliverSeconds: 600 }));
  const untilLost = ['subscribed', 'Queued r', 'Started r', 'Retrying r'];
  await hasSeen(...untilLost);
  await hub.publish(['Started', 'Waiting', 'Resumed'].map((type) => event(type, 'r')));
  await hub.publish(event('Completed', 'r', { output: [3] }));
  await hasSeen(...untilLost, 'Started r', 'Waiting r', 'Resumed r', 'Completed r', '[3]');
});

test('the element shows the steps and the outcome of a run that is queued and waits', async (t) => {
  const { hub, page } = await openReleasedApplication(t);
  await hub.publish(event('Queued', 'r'));
  await page.evaluate(`document.body.innerHTML = '<trackside-run run="r"></trackside-run>'`);
  const part = (name) => page.locator(`trackside-run [part=${name}]`);
  await becomes(() => hub.metric('subscriptions'), 1);
  await hub.publish(event('Started', 'r'), step('JunctionCompleted', 'r', 0), event('Waiting', 'r'));
  await shows(part('step'), 'step 0');
  await shows(part('state'), 'Running');
  await hub.publish(event('Resumed', 'r'), event('Completed', 'r', { output: [3] }));
  await shows(part('output'), '[3]');
});

test('a tab that is open while its hub on SQLite is upgraded misses and repeats nothing', async (t) => {
  const { hub, proxy, page, hasSeen } = await openReleasedApplication(t);
  await hub.stop();
  hub.binary = RELEASED_HUB.binary;
  await hub.start({ data_dir: `${hub.dataDir}-released` });
  await page.evaluate(() => void new Trackside().subscribe({}, handlers));
  await hasSeen('subscribed');
  await hub.publish(event('Started', 'a'));
  await hasSeen('subscribed', 'Started a');

  proxy.cut();
  await hub.publish(event('Started', 'b'));
  await hub.stop();
  await startUpgraded(hub);
  await hub.publish(event('Completed', 'a'));
  proxy.restore();
  await hasSeen('subscribed', 'Started a', 'subscribed', 'Started b', 'Completed a');
});
