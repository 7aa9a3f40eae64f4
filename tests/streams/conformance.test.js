// The protocol's own suite, unchanged, against the streams of one run.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { runChild } from '../support/child.js';
import { event } from '../support/events.js';
import { ROOT, tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { startPostgres } from '../support/postgres.js';

const MODULES = join(ROOT, 'tests/node_modules');
const SUITE = join(MODULES, '@durable-streams/server-conformance-tests/dist');
const LEFT_OUT = /^(Fork - |Reserved subscription APIs)/;

async function conformance(t, settings) {
  // The suite sends its preflight request in the name of this origin.
  const hub = await startHub(t, { 'auth.allowed_origins': ['https://example.com'], ...settings });
  await hub.publish(event('Started', 'suite'));
  const cwd = tempDir(t);
  const [config, report] = [join(cwd, 'vitest.config.mjs'), join(cwd, 'report.json')];
  // The timeout is for a debug build on a busy machine.
  const options = { include: ['test-runner.js'], exclude: [], testTimeout: 60_000, testNamePattern: '^(?!Fork - )' };
  writeFileSync(config, `export default ${JSON.stringify({ root: SUITE, cacheDir: cwd, test: options })};`);
  const { stdout, stderr } = await runChild(
    process.execPath,
    [join(MODULES, 'vitest/vitest.mjs'), 'run', '--config', config, '--reporter=json', `--outputFile=${report}`],
    { cwd, env: { CONFORMANCE_TEST_URL: `${hub.url}/v1/runs/suite/streams` }, timeoutMs: 500_000 },
  );

  const results = JSON.parse(readFileSync(report, 'utf8')).testResults.flatMap((file) => file.assertionResults);
  const demanded = results.filter(({ ancestorTitles }) => !LEFT_OUT.test(ancestorTitles[0]));
  assert.ok(demanded.length >= 240, `Only ${demanded.length} tests were found.\n${stdout}${stderr}`);
  const failed = demanded.filter(({ status }) => status !== 'passed');
  const described = failed.map(({ fullName, failureMessages }) => `${fullName}: ${failureMessages[0]?.slice(0, 400)}`);
  assert.equal(failed.length, 0, described.join('\n'));
  t.diagnostic(`${demanded.length} passed`);
}

const postgres = await startPostgres({ after });

describe('the Durable Streams conformance suite passes, but for forks,', { concurrency: true }, () => {
  test('on SQLite', (t) => conformance(t, {}));
  test('on PostgreSQL', (t) => conformance(t, { 'record.database': postgres.url }));
});
