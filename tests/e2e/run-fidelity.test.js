// `trackside run` keeps what a person would have seen, and does not change what the command does.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { startChild } from '../support/child.js';
import { tempDir } from '../support/folders.js';
import { startHub, trackside } from '../support/hub.js';
import { TRACKSIDE_BIN } from '../support/programs.js';
import { Repository } from '../support/repository.js';
import { until } from '../support/until.js';

const hub = await startHub({ after });
const env = { TRACKSIDE_HUB: hub.url };
const wrapping = (id, script, flags = []) => ['run', '--train', 'Job', '--id', id, ...flags, '--', 'sh', '-c', script];

async function logOf(id) {
  const lines = [];
  for (let page = {}; page.logs?.length !== 0;) {
    page = await hub.read(`/v1/runs/${id}/logs`, { after: page.cursor, limit: 1000 });
    lines.push(...page.logs.map(({ message }) => message));
  }
  return lines;
}

test('a hub that restarts just as the command ends gets its true outcome', async (t) => {
  const [own, flag] = [await startHub(t), join(tempDir(t), 'go')];
  const script = `until [ -e ${flag} ]; do sleep 0.05; done; echo ended`;
  const wrapper = startChild(t, TRACKSIDE_BIN, wrapping('restarted', script, ['--hub', own.url]));
  await own.runInState('restarted', 'InProgress');
  await own.stop();
  writeFileSync(flag, '');
  await wrapper.printed(/ended/);
  await wrapper.until('the warning', () => /runs all the same/.test(wrapper.stderr));
  await own.start();
  assertFields(await own.runInState('restarted', 'Completed'), { presumed: undefined });
});

test('of 200,000 quick lines the start and the end are kept, and each hole says how many it lacks', async () => {
  const { code } = await trackside(wrapping('quick', 'seq 200000; sleep 0.2; echo "no such table" >&2; exit 3'), { env });
  assert.equal(code, 3);
  const lines = await logOf('quick');
  assert.ok(lines.splice(lines.indexOf('no such table'), 1)[0] === 'no such table');
  let next = 1;
  for (const line of lines) {
    const hole = line.match(/^\[(\d+) lines are left out/);
    if (!hole) assert.equal(line, `${next}`);
    next += Number(hole?.[1] ?? 1);
  }
  assert.deepEqual([lines[0], lines.at(-1), next], ['1', '200000', 200_001]);
  assert.equal((await hub.read('/v1/runs/quick')).failureReason, 'The command exited with status 3.\nno such table');
});

test('a progress bar is logged as it last stood, and passed on as it was drawn', async () => {
  const { stdout } = await trackside(wrapping('bar', String.raw`printf '10%%\r50%%\r\033[32m100%%\033[0m\n'`), { env });
  assert.equal(stdout, '10%\r50%\r\u001b[32m100%\u001b[0m\n');
  assert.deepEqual(await logOf('bar'), ['100%']);
});

test('what Python prints is shown at once', async (t) => {
  const script = `exec python3 -c 'import time; print("working"); time.sleep(600)'`;
  startChild(t, TRACKSIDE_BIN, wrapping('python', script, ['--lease', '1s']), { env });
  await until('the line', async () => (await logOf('python')).includes('working'));
  await hub.post('/v1/runs/python/cancel');
  await hub.runInState('python', 'Cancelled');
});

test('a server that the command leaves behind can go on writing', async (t) => {
  const cwd = tempDir(t);
  const server = 'until [ -e go ]; do sleep 0.05; done; seq 100000 && seq 100000 >&2 && echo alive > proof';
  assert.equal((await trackside(wrapping('daemon', `nohup sh -c '${server}' &`), { env, cwd })).code, 0);
  writeFileSync(join(cwd, 'go'), '');
  await until('the server to have written', () => readFileSync(join(cwd, 'proof'), 'utf8') === 'alive\n');
});

test('a run inside a run is its child, and has its tags', async () => {
  const inner = `${TRACKSIDE_BIN} run --train Part --id inner --tag part=1 -- true`;
  await trackside(wrapping('outer', inner, ['--tag', 'tenant=acme']), { env });
  assertFields(await hub.read('/v1/runs/inner'), { parentId: 'outer', tags: { tenant: 'acme', part: '1' } });
});

test('names with `=`, and folders, are attached', async (t) => {
  const cwd = tempDir(t);
  await new Repository(hub, 'reports').create();
  mkdirSync(join(cwd, 'day=1/deep'), { recursive: true });
  for (const name of ['k=v.txt', 'day=1/a.csv', 'day=1/deep/b.csv']) writeFileSync(join(cwd, name), name);
  const given = ['k=v.txt=reports/p', 'day=1/a.csv=reports/day=1/one.csv', 'day=1=reports/all/'];
  const flags = given.flatMap((each) => ['--attach', each]);
  assert.equal((await trackside(wrapping('files', 'true', flags), { env, cwd })).stderr, '');
  const { artifacts } = await hub.read('/v1/runs/files');
  assert.deepEqual(
    artifacts.map(({ path }) => path),
    ['all/a.csv', 'all/deep/b.csv', 'day=1/one.csv', 'p'],
  );
});
