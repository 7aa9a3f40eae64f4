import assert from 'node:assert/strict';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeCertificates } from './certificates.js';
import { startChild } from './child.js';
import { ROOT, tempDir } from './folders.js';
import { freePort, isListening } from './ports.js';
import { program } from './programs.js';

/**
 * @param {import('./scope.js').Owner} owner
 * @param {string} folder
 * @param {number} port
 * @param {string} site
 */
async function serve(owner, folder, port, site) {
  // Started by root, its workers run as nobody.
  chmodSync(folder, 0o755);
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `${use}_temp_path ${use};`);
  const main = `daemon off; pid nginx.pid; events {} http { access_log off; ${scratch.join(' ')}\n${site} }`;
  writeFileSync(join(folder, 'nginx.conf'), main);

  const child = startChild(owner, program('nginx'), ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr']);
  await child.until('nginx to listen', () => isListening(port));
  return child;
}

/**
 * nginx as people usually set it up, with a hub under /jobs/. It decodes and tidies each path.
 * @param {import('./scope.js').Owner} owner
 * @param {{ url: string }} hub
 * @param {string} directives
 * @returns {Promise<string>} the hub's address behind it
 */
export async function startPrefixingNginx(owner, hub, directives) {
  const port = await freePort();
  const upgrade = 'proxy_http_version 1.1; proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;';
  const location = `location /jobs/ { proxy_pass ${hub.url}/; ${upgrade} ${directives} }`;
  await serve(owner, tempDir(owner), port, `server { listen 127.0.0.1:${port}; ${location} }`);
  return `http://127.0.0.1:${port}/jobs`;
}

/**
 * nginx with config/nginx.conf, in front of two hubs. Only addresses and paths are changed, and a
 * plain port is added for clients that cannot be told to trust the certificate.
 * @param {import('./scope.js').Owner} owner
 * @param {Array<{ port: number }>} hubs
 */
export async function startNginx(owner, [first, second]) {
  const [port, tlsPort, folder] = [await freePort(), await freePort(), tempDir(owner)];
  const { ca, cert, key } = await makeCertificates(owner);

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
  const child = await serve(owner, folder, port, site);
  return {
    url: `http://127.0.0.1:${port}`,
    tlsUrl: `https://127.0.0.1:${tlsPort}`,
    ca,
    /** All that it has logged. */
    logs: () =>
      child.stderr + ['trackside.log', 'trackside-error.log'].map((name) => readFileSync(join(folder, name))).join(''),
  };
}
