// Starts Redis, a hub, the worker and the server, and stops them all when one ends or on Ctrl-C.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { mintToken } from 'trackside';

const { PORT = '3000', TRACKSIDE_BIN = 'trackside' } = process.env;
const folder = mkdtempSync(join(tmpdir(), 'trackside-example-'));
const secret = randomBytes(32).toString('hex');
/** @type {Array<{ child: import('node:child_process').ChildProcess, ended: Promise<unknown> }>} */
const started = [];
let isStopping = false;

/** @param {number} status */
async function stop(status) {
  if (isStopping) return;
  isStopping = true;
  for (const { child, ended } of started.reverse()) {
    child.kill();
    await ended;
  }
  rmSync(folder, { recursive: true, force: true });
  process.exit(status);
}

/**
 * @param {string} command
 * @param {string[]} args
 * @param {Record<string, string>} [env]
 */
function start(command, args, env) {
  const child = spawn(command, args, { cwd: folder, stdio: 'inherit', env: { ...process.env, ...env } });
  const ended = once(child, 'exit').catch(() => console.error(`${command} cannot be started. Is it on the PATH?`));
  started.push({ child, ended });
  ended.then(() => stop(1));
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return `${port}`;
}

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stop(0));

const REDIS_PORT = await freePort();
start('redis-server', ['--port', REDIS_PORT, '--bind', '127.0.0.1', '--save', '', '--loglevel', 'warning']);

const listen = `127.0.0.1:${await freePort()}`;
const TRACKSIDE_HUB = `http://${listen}`;
start(TRACKSIDE_BIN, ['serve'], {
  TRACKSIDE_LISTEN: listen,
  TRACKSIDE_AUTH__SECRET: secret,
  TRACKSIDE_AUTH__ALLOWED_ORIGINS: `http://127.0.0.1:${PORT},http://localhost:${PORT}`,
});
while (!(await fetch(`${TRACKSIDE_HUB}/readyz`).catch(() => undefined))?.ok) await pause(100);

const token = (/** @type {import('trackside').Scope} */ scope) => mintToken({ scope, secret, ttlSeconds: 86_400 });
const repository = await fetch(`${TRACKSIDE_HUB}/artifactory/api/repositories/reports`, {
  method: 'PUT',
  headers: { authorization: `Bearer ${await token('admin')}`, 'content-type': 'application/json' },
  body: JSON.stringify({ rclass: 'local', packageType: 'generic' }),
});
if (!repository.ok) {
  console.error(`The hub made no repository: ${await repository.text()}`);
  await stop(1);
}

const env = { REDIS_PORT, TRACKSIDE_HUB, TRACKSIDE_TOKEN: await token('publish') };
start(process.execPath, [join(import.meta.dirname, 'worker.js')], env);
start(process.execPath, [join(import.meta.dirname, 'server.js')], { ...env, PORT, TRACKSIDE_AUTH__SECRET: secret });
writeFileSync(join(folder, 'token'), await token('operate'), { mode: 0o600 });
console.log(`The operators' dashboard is at ${TRACKSIDE_HUB}, and a token for it in ${join(folder, 'token')}`);
