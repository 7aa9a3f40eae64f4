import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { outputOf, startChild } from '../../tests/support/child.js';
import { tempDir } from '../../tests/support/folders.js';
import { freePort, isListening } from '../../tests/support/ports.js';
import { PATIENTLY, secondsOf } from '../timing.js';
import { CONNECTIONS, deployAll, verifyAll } from './client.js';
import { converged, startPair } from './pair.js';

const SIZE = 4096;

/**
 * @param {import('../../tests/support/scope.js').Owner} owner
 * @param {import('./client.js').Files} files
 */
async function rsyncSeconds(owner, files) {
  const [cwd, target, port] = [tempDir(owner), tempDir(owner), await freePort()];
  for (const { path, content } of files) {
    mkdirSync(dirname(join(cwd, 'source', path)), { recursive: true });
    writeFileSync(join(cwd, 'source', path), content);
  }
  // Started by root, the daemon would write as nobody.
  const account = process.getuid?.() === 0 ? 'uid = 0\ngid = 0\n' : '';
  writeFileSync(join(cwd, 'rsyncd.conf'), `${account}use chroot = no\n[target]\npath = ${target}\nread only = no\n`);
  // With a socket for its input, it would take itself for a child of inetd.
  const flags = `--daemon --no-detach --config=rsyncd.conf --log-file=log --address=127.0.0.1 --port=${port}`;
  const daemon = startChild(owner, 'sh', ['-c', `exec rsync ${flags} </dev/null`], { cwd });
  await daemon.until('the daemon', () => isListening(port));

  await outputOf('sync', ['--file-system', cwd], PATIENTLY);
  const copy = ['--recursive', '--fsync', 'source/', `rsync://127.0.0.1:${port}/target/`];
  const seconds = await secondsOf(() => outputOf('rsync', copy, { cwd, ...PATIENTLY }));
  await outputOf('diff', ['--recursive', 'source', target], { cwd });
  return seconds;
}

/** @type {import('./pair.js').Benchmark} */
export async function smallFiles(owner, quick) {
  const count = quick ? 500 : 10_000;
  const files = Array.from({ length: count }, (_, number) => ({
    path: `folder-${number % 100}/file-${number}`,
    content: randomBytes(SIZE),
  }));
  const rsync = await rsyncSeconds(owner, files);

  const [origin, member] = await startPair(owner);
  await outputOf('sync', ['--file-system', origin.hub.folder], PATIENTLY);
  const deploying = await secondsOf(() => deployAll(origin, files));
  const total = deploying + (await secondsOf(() => converged(member, count)));
  // So that nothing can be fetched on demand.
  await origin.hub.kill();
  await verifyAll(member, files);

  return {
    title: `${count} different files of ${SIZE} bytes, deployed over ${CONNECTIONS} connections`,
    figures: [
      { label: 'rsync --fsync to a daemon', value: rsync, unit: 's' },
      { label: 'From the first deploy to the last', value: deploying, unit: 's' },
      { label: 'From the first deploy to all bytes at the member', value: total, unit: 's' },
      { label: 'Ratio to rsync', value: total / rsync, unit: '×', under: 1.5 },
    ],
  };
}
