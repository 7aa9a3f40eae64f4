/* global show */
// The hooks in a development build of React, under StrictMode, which mounts each component twice.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { event, wholeRun } from '../support/events.js';
import { bundleForPage } from '../typescript/source.js';
import { openApplication } from './application.js';
import { OUTAGE, becomes } from './pages.js';

const script = await bundleForPage(`
  import { StrictMode } from 'react';
  import { createRoot } from 'react-dom/client';
  import { Trackside } from 'trackside';
  import { useRun, useRuns } from 'trackside/react';

  const hub = new Trackside({ url: window.hubUrl });
  const line = (run) => run.externalId + ' ' + run.phase;
  function Page({ id, tenant }) {
    const { run, status } = useRun(id, hub);
    const { runs } = useRuns({ 'tag.tenant': tenant }, hub);
    return [run ? line(run) : status, ...runs.map(line)].map((text, key) => <p key={key}>{text}</p>);
  }
  const root = createRoot(document.body.appendChild(document.createElement('main')));
  window.show = (props) => root.render(props && <StrictMode><Page {...props} /></StrictMode>);`);

test('the hooks follow their arguments on one socket, through an outage, and let go when unmounted', async (t) => {
  const { hub, proxy, page, sockets } = await openApplication(t, {}, { tolerate: OUTAGE });
  const render = (props) => page.evaluate((props) => show(props), props);
  const hasLines = (...lines) => becomes(() => page.locator('p').allTextContents(), lines);
  const [acme, globex] = [{ tags: { tenant: 'acme' } }, { tags: { tenant: 'globex' } }];
  await hub.publish(wholeRun('old', acme), event('Started', 'other', globex));
  await page.evaluate(`window.hubUrl = '${proxy.url}'; ${script}`);

  await render({ id: 'new', tenant: 'acme' });
  await hasLines('connected', 'old Ended');
  await hub.publish(event('Queued', 'new', acme));
  await hasLines('new Queued', 'new Queued', 'old Ended');
  await render({ id: null, tenant: 'globex' });
  await hasLines('idle', 'other Running');
  await render({ id: 'new', tenant: 'acme' });
  await hasLines('new Queued', 'new Queued', 'old Ended');
  assert.equal(sockets.length, 1);

  proxy.cut();
  await hub.publish(event('Started', 'new'), event('Waiting', 'new'), event('Started', 'old'));
  proxy.restore();
  await hasLines('new Waiting', 'new Waiting', 'old Running');
  await render(null);
  await becomes(() => hub.metric('connections'), 0);
});
