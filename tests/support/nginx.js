import assert from 'node:assert/strict';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeCertificates } from './certificates.js';
import { startChild } from './child.js';
import { ROOT, tempDir } from './folders.js';
import { freePort, isListening } from './ports.js';
import { program } from './programs.js';

/**
 * nginx with config/nginx.conf, in front of two hubs. Only addresses and paths are changed, and a
 * plain port is added for clients that cannot be told to trust the certificate.
 * @param {import('./scope.js').Owner} owner
 * @param {Array<{ port: number }>} hubs
 */
export async function startNginx(owner, [first, second]) {
  const [port, tlsPort, folder] = [await freePort(), await freePort(), tempDir(owner)];
  const { ca, cert, key } = await makeCertificates(owner);
  // Started by root, its workers run as nobody.
  chmodSync(folder, 0o755);

  let site = readFileSync(join(ROOT, 'config/nginx.conf'), 'utf8');
  for (const [example, actual] of [
    ['10.0.0.11:7400', `127.0.0.1:${first.port}`],
    ['10.0.0.12:7400', `127.0.0.1:${second.port}`],
    ['listen 443', `listen 127.0.0.1:${port}; listen 127.0.0.1:${tlsPort}`],
    ['/etc/trackside/fullchain.pem', cert],
    ['/etc/trackside/key.pem', key],
    ['/var/log/nginx', folder],
  ]) {
    assert.ok(site.includes(example), `config/nginx.conf no longer has ${example}`);
    site = site.replaceAll(example, actual);
  }
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `${use}_temp_path ${use};`);
  const main = `daemon off; pid nginx.pid; events {} http { access_log off; ${scratch.join(' ')}\n${site} }`;
  writeFileSync(join(folder, 'nginx.conf'), main);

  const child = startChild(owner, program('nginx'), ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr']);
  await child.until('nginx to listen', () => isListening(port));
  return {
    url: `http://127.0.0.1:${port}`,
    tlsUrl: `https://127.0.0.1:${tlsPort}`,
    ca,
    /** All that it has logged. */
    logs: () =>
      child.stderr + ['trackside.log', 'trackside-error.log'].map((name) => readFileSync(join(folder, name))).join(''),
  };
}
