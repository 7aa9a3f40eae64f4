// Schemathesis makes requests from schema/openapi.json, and holds each answer to it.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { runChild } from '../support/child.js';
import { ROOT, tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { PYTHON } from '../support/programs.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { startWorker } from '../support/worker.js';

const { JUDGE_EXAMPLES = '4', JUDGE_SEED = '1', JUDGE_PHASES = 'fuzzing' } = process.env;

test('Schemathesis finds no answer that breaks the OpenAPI file', async (t) => {
  const token = mintToken({ scope: 'admin' });
  // With no `federation.secret`, the hub calls none of the members' URLs that are made up for it.
  const hub = await startHub(t, { 'auth.secret': SECRET }, { token });
  const worker = await startWorker(t, { hub: hub.url, token, manifests: [{ trainName: 'Import' }] });
  const steps = [{ junction: 'load' }, { progress: [1, 2] }, { log: 'a line' }];
  await worker.run({ id: 'known', train: 'Import', tags: { tenant: 'acme' }, input: [1], output: { rows: 3 }, steps });
  await hub.runInState('known', 'Completed');
  await hub.request('PUT', '/artifactory/api/repositories/known', {
    body: { rclass: 'local', packageType: 'generic' },
  });
  await hub.request('PUT', '/artifactory/known/known;trackside.run=known', { body: 'text' });

  const args = [
    ['--config-file', join(ROOT, 'tests/judges/schemathesis.toml')],
    ['run', join(ROOT, 'schema/openapi.json'), '--url', hub.url, '--header', `Authorization: Bearer ${token}`],
    ['--seed', JUDGE_SEED, '--max-examples', JUDGE_EXAMPLES, '--phases', JUDGE_PHASES, '--max-redirects', '0'],
    ['--suppress-health-check', 'all', '--no-shrink', '--no-color', '--request-timeout', '60'],
  ].flat();
  const options = { cwd: tempDir(t), timeoutMs: 3_600_000 };
  const { code, stdout, stderr } = await runChild(join(PYTHON, '../schemathesis'), args, options);
  assert.equal(code, 0, stdout + stderr);
  t.diagnostic(/\d+ generated.*/.exec(stdout)[0]);
  assert.doesNotMatch(hub.child.stderr, /panicked/);
});
