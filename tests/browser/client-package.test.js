import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import WebSocket from 'ws';
import { Trackside } from '../../static/trackside.js';
import { outputOf } from '../support/child.js';
import { wholeRun } from '../support/events.js';
import { ROOT, tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';

const STATIC = join(ROOT, 'static');

test('the packed client watches a run from Node, and lets the program end', async (t) => {
  const [hub, cwd] = [await startHub(t), tempDir(t)];
  const [packed] = JSON.parse(await outputOf('npm', ['pack', STATIC, '--json', '--offline'], { cwd }));
  assert.deepEqual(packed.files.map(({ path }) => path).sort(), [
    'package.json',
    'trackside.d.ts',
    'trackside.js',
  ]);
  await outputOf('npm', ['install', '--offline', '--no-audit', '--prefix', cwd, packed.filename], { cwd });

  await hub.publish(wholeRun('r', { output: { rows: 3 } }));
  const program = `
    import WebSocket from '${pathToFileURL(join(ROOT, 'tests/node_modules/ws/wrapper.mjs'))}';
    import { Trackside } from 'trackside';
    const outcome = await new Trackside({ url: '${hub.url}', WebSocket }).watch('r');
    console.log(outcome.eventType, outcome.outputJson);`;
  const printed = await outputOf(process.execPath, ['--input-type=module', '--eval', program], { cwd });
  assert.equal(printed, 'Completed {"rows":3}\n');
});

test('a mistake that would subscribe to everything is refused at once', async () => {
  assert.throws(() => new Trackside({ url: 'hub.example', WebSocket }), /`url`/);
  const client = new Trackside({ url: 'http://127.0.0.1:7400', WebSocket });
  assert.throws(() => client.subscribe({ runs: ['a'] }, {}), /Unknown key "runs"/);
  assert.throws(() => client.subscribe({ run: [] }, {}), /empty list/);
  assert.throws(() => client.subscribe({ live: true, after: 'start' }, {}), /no cursor/);
  await assert.rejects(client.watch(undefined), /a run's id/);
  assert.equal(client.status, 'idle');
});
