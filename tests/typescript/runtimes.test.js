// The package behind Vue's proxies, in jsdom, and while a server renders a page.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { JSDOM } from 'jsdom';
import { reactive } from 'vue';
import { Trackside } from '../../sdk/js/dist/node.js';
import { wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { defer } from '../support/scope.js';
import { until } from '../support/until.js';
import { runChild } from '../support/child.js';
import { PACKAGE } from './programs.js';
import { bundleForPage } from './source.js';

const ORIGIN = 'http://127.0.0.1:1';
const hub = await startHub({ after }, { 'auth.allowed_origins': [ORIGIN] });
await hub.publish(wholeRun('r', { output: 7 }));

test("a client works behind Vue's proxy or any other, and takes a reactive query", async () => {
  const wrappers = [(client) => reactive({ client }).client, (client) => new Proxy(client, {})];
  for (const wrap of wrappers) {
    const [client, statuses] = [wrap(new Trackside({ url: hub.url })), []];
    client.addEventListener('status', () => statuses.push(client.status));
    const event = await new Promise((onEvent) => client.subscribe(reactive({ run: ['r'] }), { onEvent }));
    assert.deepEqual([event.output, (await client.getRun('r')).output], [7, 7]);
    client.close();
    assert.deepEqual(statuses, ['connecting', 'connected', 'idle']);
  }
});

test('the client and the element work inside a jsdom window', async (t) => {
  const html = `<trackside-run run="r" hub="${hub.url}"></trackside-run><trackside-run run="r"></trackside-run>`;
  const { window } = new JSDOM(html, { url: ORIGIN, runScripts: 'outside-only' });
  defer(t, () => window.close());
  window.eval(await bundleForPage(`import { Trackside } from 'trackside'; window.Trackside = Trackside;`));
  assert.equal((await new window.Trackside({ url: hub.url }).watch('r')).output, 7);
  await assert.rejects(new window.Trackside().watch('r'), { code: 'no_hub' });
  const [named, unnamed] = window.document.querySelectorAll('trackside-run');
  await until('the outcome to be shown', () => named.getAttribute('state') === 'Completed');
  assert.match(unnamed.shadowRoot.querySelector('[part=connection]').textContent, /`hub` attribute/);
});

test("the client works where a test runner has mixed jsdom's globals with Node's", async () => {
  const source = `import { JSDOM } from 'jsdom';
    const { window } = new JSDOM('', { url: '${ORIGIN}' });
    for (const name of ['document', 'location', 'Event', 'WebSocket', 'HTMLElement', 'customElements']) globalThis[name] = window[name];
    const { Trackside } = await import('${PACKAGE}');
    console.log((await new Trackside({ url: '${hub.url}' }).watch('r')).output);`;
  const { stdout, stderr } = await runChild(process.execPath, ['--input-type=module', '-e', source], { cwd: import.meta.dirname });
  assert.equal(stdout + stderr, '7\n');
});

test('a client can be made on a server, with no address or with a path of the page', () => {
  for (const options of [undefined, { url: '/jobs' }]) assert.equal(new Trackside(options).status, 'idle');
});
