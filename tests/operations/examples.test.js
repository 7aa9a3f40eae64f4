// The files in config/, and the manual's lists, against the real binary.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { runEnding } from '../alerts/alerts.js';
import { startReceiver, webhookTable } from '../alerts/receiver.js';
import { assertProblem } from '../support/assertions.js';
import { outputOf } from '../support/child.js';
import { wholeRun } from '../support/events.js';
import { ROOT, tempDir } from '../support/folders.js';
import { settingsAsEnv, startHub, trackside } from '../support/hub.js';
import { program } from '../support/programs.js';
import { SECRET } from '../support/tokens.js';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const reference = read('config/trackside.toml');
// Some metrics appear only with their first train, alert or webhook.
const pager = await startReceiver({ after });
const hub = await startHub({ after }, {}, { config: reference + webhookTable({ url: pager.url }) });
await hub.publish(runEnding('Failed', 'Bill'));
await pager.got(1);
const exposition = await hub.read('/metrics');

/** The keys that the binary takes in a table, from its answer to one that it does not. */
async function keysOf(t, table) {
  const path = join(tempDir(t), 'trackside.toml');
  writeFileSync(path, `${table}\nunheard_of = 1`);
  const { stderr } = await trackside(['check', '--config', path], { cwd: tempDir(t) });
  assert.match(stderr, /expected/);
  return [
    ...stderr
      .split('expected')[1]
      .split(/ for key| in /)[0]
      .matchAll(/`(\w+)`/g),
  ]
    .map(([, key]) => key)
    .sort();
}

test('trackside.toml has every setting, and no other', async (t) => {
  const listed = new Map([['', []]]);
  let table = '';
  for (const [, header, key] of reference.matchAll(/^(?:# )?(?:(\[[[\w.\]]+)$|(\w+) = )/gm)) {
    if (header) {
      const path = header.match(/\w+/g);
      listed.get(path.length > 1 ? `[${path.slice(0, -1).join('.')}]` : '').push(path.at(-1));
      listed.set((table = header), []);
    } else {
      listed.get(table).push(key);
    }
  }
  for (const [header, keys] of listed) assert.deepEqual(keys.sort(), await keysOf(t, header), header);
});

test('production.toml needs its secret, and then serves the tokens that are made with it', async (t) => {
  const flags = ['--config', join(ROOT, 'config/production.toml')];
  const bare = await trackside(['check', ...flags, '--data-dir', tempDir(t)]);
  assert.match(bare.stdout + bare.stderr, /--allow-anonymous/);

  const secret = { 'auth.secret': SECRET };
  const { stdout } = await trackside(['token', '--scope', 'publish', ...flags], { env: settingsAsEnv(secret) });
  const production = await startHub(t, secret, { args: flags, token: stdout.trim() });
  await production.publish(wholeRun('a'));
  assertProblem(await production.get('/v1/runs', { token: null }), 401, /token/);
});

for (const path of ['config/alerts.yml', 'config/grafana.json']) {
  test(`every metric that ${path} names exists, with the labels that it asks for`, () => {
    const selectors = [
      ...read(path)
        .replaceAll('\\"', '"')
        .matchAll(/(trackside_\w+)(?:{([^}]*)})?/g),
    ];
    assert.ok(selectors.length > 10);
    for (const [selector, name, matchers = ''] of selectors) {
      const labels = matchers.replaceAll('!=', '=').match(/\w+="\w+"/g) ?? [];
      const series = exposition.split('\n').filter((line) => line.split(/[{ ]/)[0] === name);
      assert.ok(
        series.some((line) => labels.every((label) => line.includes(label))),
        selector,
      );
    }
  });
}

test('promtool accepts /metrics, and finds that each alert fires when it should', async () => {
  await outputOf(program('promtool'), ['check', 'metrics'], { input: exposition });
  await outputOf(program('promtool'), ['test', 'rules', join(ROOT, 'tests/operations/alerts.test.yml')]);
});

test("promtool can read each of the dashboard's queries", async (t) => {
  const rules = JSON.parse(read('config/grafana.json'))
    .panels.flatMap(({ targets }) => targets)
    .map(({ expr }, index) => ({ record: `query:${index}`, expr: expr.replace(/\$__\w+/g, '5m') }));
  const path = join(tempDir(t), 'rules.yml');
  writeFileSync(path, JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
  assert.match(await outputOf(program('promtool'), ['check', 'rules', path]), new RegExp(`${rules.length} rules`));
});

test('the manual lists every metric, and no other', () => {
  const served = [...exposition.matchAll(/^# TYPE trackside_(\w+)/gm)].map(([, name]) => name);
  const section = read('docs/operations.md').split('\n## Metrics')[1].split('\n## ')[0];
  const firstCells = section.match(/^\| `[^|]+/gm).join('');
  assert.deepEqual([...firstCells.matchAll(/`(\w+)/g)].map(([, name]) => name).sort(), served.sort());
});
