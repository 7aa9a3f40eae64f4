// Runs the pytest files of this folder against a hub, and installs the package as a user does.
import assert from 'node:assert/strict';
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { outputOf, startChild } from '../support/child.js';
import { ROOT, tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { createRepository } from '../support/repository.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { HERE, PYTHON, PYTHON_ENV } from './python.js';

const hub = await startHub({ after }, { 'auth.secret': SECRET, 'runs.lease': '1s' }, { token: mintToken({ scope: 'admin' }) });
const settings = { TRACKSIDE_HUB: hub.url, TRACKSIDE_TOKEN: hub.token, TRACKSIDE_AUTH__SECRET: SECRET };

test('pytest passes', async (t) => {
  const env = { ...PYTHON_ENV, ...settings, PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1', REPOSITORY: (await createRepository(hub)).key };
  const args = ['-m', 'pytest', '-q', '--tb=short', '-p', 'no:cacheprovider', '-W', 'error::pytest.PytestWarning', HERE];
  t.diagnostic((await outputOf(PYTHON, args, { env, timeoutMs: 300_000 })).trim().split('\n').at(-1));
});

test('a file is attached through a passing outage', async (t) => {
  const [proxy, { key }] = [await startProxy(t, hub.port), await createRepository(hub)];
  proxy.cut();
  const program = `import trackside, trackside._sender, trackside._attachment as it
it.pause_after = lambda *_: print("again") or 0.5
trackside._sender.pause_after = lambda *_: 3.5  # The sender comes back later than the upload.
with trackside.run("Import", id="patient") as run: run.attach(b"rows", "${key}", "a.csv")`;
  await startChild(t, PYTHON, ['-c', program], { env: { ...PYTHON_ENV, ...settings, TRACKSIDE_HUB: proxy.url } }).printed(/^again/);
  proxy.restore();
  assert.deepEqual((await hub.runInState('patient', 'Completed')).artifacts.map(({ size }) => size), [4]);
});

test('a wheel that is built from the source works with the standard library alone', async (t) => {
  const folder = tempDir(t);
  const [source, wheels, site] = ['source', 'wheels', 'site'].map((name) => join(folder, name));
  cpSync(join(ROOT, 'sdk/python'), source, { recursive: true });
  const pip = (...args) => outputOf(PYTHON, ['-m', 'pip', ...args, '--no-index'], { timeoutMs: 120_000 });
  await pip('wheel', '--no-build-isolation', '--wheel-dir', wheels, source);
  await pip('install', '--target', site, join(wheels, readdirSync(wheels)[0]));
  assert.ok(readdirSync(join(site, 'trackside')).includes('py.typed'));

  const program = 'import trackside\nwith trackside.run("Import", id="installed") as run: run.output = 312';
  await outputOf(PYTHON, ['-S', '-c', program], { env: { ...settings, PYTHONPATH: site }, cwd: folder });
  assert.equal((await hub.runInState('installed', 'Completed')).output, 312);
});
