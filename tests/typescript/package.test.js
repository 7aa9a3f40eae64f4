// Installing the package as a user does, from a checkout in which nothing was built or installed.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { buildSync } from 'esbuild';
import { outputOf } from '../support/child.js';
import { ROOT, tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';

const hub = await startHub({ after });
const top = tempDir({ after });
const checkout = join(top, 'sdk/js');
cpSync(join(ROOT, 'package.json'), join(top, 'package.json'));
cpSync(join(ROOT, 'sdk/js'), checkout, { recursive: true, filter: (path) => !path.endsWith('node_modules') });

const PROGRAM = `
  import { Trackside, run } from 'trackside';
  import { instrument } from 'trackside/bullmq';
  const id = process.argv[2];
  await run('Job', { id }, () => typeof instrument);
  console.log((await new Trackside().watch(id)).output);`;

async function application(t, ...packages) {
  const cwd = tempDir(t);
  writeFileSync(join(cwd, 'package.json'), '{"type":"module"}');
  writeFileSync(join(cwd, 'main.js'), PROGRAM);
  await outputOf('npm', ['install', '--offline', '--no-audit', ...packages], { cwd });
  const node = (...args) => outputOf(process.execPath, args, { cwd, env: { TRACKSIDE_HUB: hub.url } });
  const lend = (...names) => names.forEach((name) => symlinkSync(join(ROOT, 'tests/node_modules', name), join(cwd, 'node_modules', name)));
  return { cwd, node, lend };
}

test('it installs from a clean checkout, and survives being bundled for a server', async (t) => {
  const { cwd, node } = await application(t, checkout);
  assert.equal(await node('main.js', 'linked'), 'function\n');
  const outfile = join(tempDir(t), 'bundle.mjs');
  buildSync({ entryPoints: [join(cwd, 'main.js')], bundle: true, minify: true, platform: 'node', format: 'esm', outfile });
  assert.equal(await node(outfile, 'bundled'), 'function\n');
});

test('it installs from a git URL, as the same package', async (t) => {
  const git = (...args) => outputOf('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], { cwd: top });
  for (const args of [['init'], ['add', '.'], ['commit', '--no-gpg-sign', '--message', 'The package']]) await git(...args);
  const { node } = await application(t, `git+file://${top}`);
  assert.equal(await node('main.js', 'cloned'), 'function\n');

  const [outer, inner] = [top, checkout].map((folder) =>
    JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8').replaceAll('sdk/js/dist', 'dist')),
  );
  for (const key of ['name', 'version', 'exports', 'types', 'engines', 'dependencies', 'peerDependencies', 'peerDependenciesMeta']) {
    assert.deepEqual(outer[key], inner[key], key);
  }
});

test('the packed package runs, renders on a server, and has its types', async (t) => {
  const folder = tempDir(t);
  const [{ filename }] = JSON.parse(await outputOf('npm', ['pack', checkout, '--json', '--offline'], { cwd: folder }));
  const { cwd, node, lend } = await application(t, join(folder, filename));
  lend('react', 'react-dom', 'bullmq');
  assert.equal(await node('main.js', 'packed'), 'function\n');

  writeFileSync(join(cwd, 'render.js'), `
    import { createElement } from 'react';
    import { renderToString } from 'react-dom/server';
    import { Trackside } from 'trackside';
    import { useRun, useRunStream, useRuns } from 'trackside/react';
    const hub = new Trackside();
    const Page = () => [useRun('packed', hub).status, useRuns({}, hub).isLoading, useRunStream('packed', 'answer', hub).state].join();
    console.log(renderToString(createElement(Page)), hub.status);`);
  assert.equal(await node('render.js'), 'connecting,true,waiting idle\n');

  writeFileSync(join(cwd, 'typed.ts'), `
    import type { Queue } from 'bullmq';
    import { Trackside, run } from 'trackside';
    import { instrument } from 'trackside/bullmq';
    import { useRun } from 'trackside/react';
    declare const queue: Queue<{ tenant: string }>;
    const hub = new Trackside();
    const rows: number = await run('Import', { tags: { a: 'b' } }, (job) => job.step('Read', async () => 1));
    const same: typeof queue = instrument(queue, { tags: (job) => ({ tenant: job.data.tenant }) });
    const phase: string | undefined = useRun('r', hub).run?.phase;
    hub.subscribe({ 'tag.env': 'prod' }, { onEvent: (event) => event.eventType === 'Progress' && event.progress.done });
    hub.subscribe({ type: 'AlertRaised' }, { onEvent: (event) => event.eventType === 'AlertRaised' && event.alert.kind });
    for await (const { text } of hub.readStream('r', 'answer')) await run('Echo', (job) => job.stream('echo').write(text));
    // @ts-expect-error -- only a Progress event is sure to have it
    hub.subscribe({}, { onEvent: (event) => event.progress.done });`);
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2022'];
  assert.equal(await node(join(ROOT, 'tests/node_modules/typescript/bin/tsc'), ...flags, 'typed.ts'), '');
});
