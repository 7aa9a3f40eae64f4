// The dashboard and the client behind a real nginx, under a prefix and on a port other than 80.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { event, step } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startPrefixingNginx } from '../support/nginx.js';
import { HOSTILE, openPage, shows } from './pages.js';

const hub = await startHub({ after });

const SETUPS = {
  'Host $host': 'proxy_set_header Host $host;',
  'X-Forwarded-Host': 'proxy_set_header X-Forwarded-Host $http_host;',
};
for (const [setup, directives] of Object.entries(SETUPS)) {
  test(`with ${setup}, a run is shown and can be cancelled, whatever its id`, async (t) => {
    const own = await startHub(t);
    const url = await startPrefixingNginx(t, own, directives);
    const page = await openPage(t, `${url}/`);
    for (const [index, id] of ['..', 'a//b', '-', '50% + 1?#', HOSTILE].entries()) {
      const line = { eventType: 'Log', externalId: id, level: 'info', message: `line ${index}` };
      await own.publish(event('Started', id), step('JunctionStarted', id, index), line);
      await page.goto(`${url}/#/run?${new URLSearchParams({ id })}`);
      await shows(page.locator('main'), `step ${index}`, `line ${index}`);
      const seen = await page.evaluate(
        async ([url, id]) => {
          const client = new (await import(`${url}/trackside.js`)).Trackside();
          const { junctions } = await client.listSteps(id, { limit: 1 });
          return [(await client.getRun(id)).externalId, junctions[0].name, await client.cancel(id)];
        },
        [url, id],
      );
      assert.deepEqual(seen, [id, `step ${index}`, true]);
    }
  });
}

test('where the proxy hides Host, the page says what to set', async (t) => {
  const url = await startPrefixingNginx(t, hub, '');
  const page = await openPage(t, `${url}/`, { tolerate: /403/ });
  await shows(page.locator('.banners'), 'proxy_set_header Host', `${new URL(url).origin} to auth.allowed_origins`);
});
