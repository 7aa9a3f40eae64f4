import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf, startChild } from './child.js';
import { tempDir } from './folders.js';
import { freePort } from './ports.js';
import { program } from './programs.js';
import { defer } from './scope.js';

const ACCOUNT = { accessKey: 'trackside', secretKey: 'a-secret-for-the-bucket' };
const READER = { accessKey: 'reader', secretKey: 'a-secret-that-only-reads' };
const REGION = 'us-east-1';

/**
 * SeaweedFS as an S3 server that checks signatures. Starting one takes seconds: share it in a file.
 * @param {import('./scope.js').Owner} owner
 */
export async function startSeaweedFs(owner) {
  const cwd = tempDir(owner);
  const identities = [
    { name: 'hub', credentials: [ACCOUNT], actions: ['Admin', 'Read', 'Write', 'List'] },
    { name: 'reader', credentials: [READER], actions: ['Read', 'List'] },
  ];
  writeFileSync(join(cwd, 's3.json'), JSON.stringify({ identities }));
  /** @type {Record<string, string | number | boolean>} */
  const flags = {
    ip: '127.0.0.1',
    dir: cwd,
    s3: true,
    's3.config': 's3.json',
    's3.port.iceberg': 0,
    's3.localSocket': join(cwd, 's3.sock'),
    'filer.localSocket': join(cwd, 'filer.sock'),
    'master.telemetry': false,
    'master.peers': 'none',
    'master.volumeSizeLimitMB': 256,
    'volume.max': 100,
    'volume.minFreeSpace': '100MiB',
  };
  for (const part of ['master', 'volume', 'filer', 's3']) {
    flags[`${part}.port`] = await freePort();
    const grpc = (flags[`${part}.port.grpc`] = await freePort());
    // No flag moves this socket.
    defer(owner, () => rmSync(`/tmp/seaweedfs-${part}-grpc-${grpc}.sock`, { force: true }));
  }
  const args = Object.entries(flags).map(([name, value]) => `-${name}=${value}`);
  const child = startChild(owner, program('weed'), ['server', ...args], { cwd });
  const port = Number(flags['s3.port']);

  /**
   * @param {string} method
   * @param {string} path
   * @param {string[]} [more]
   */
  function call(method, path, more = []) {
    const signing = ['--aws-sigv4', `aws:amz:${REGION}:s3`, '--user', `${ACCOUNT.accessKey}:${ACCOUNT.secretKey}`];
    const unsigned = ['--header', 'x-amz-content-sha256: UNSIGNED-PAYLOAD'];
    const target = ['--request', method, `http://127.0.0.1:${port}/${path}`];
    return outputOf('curl', ['-sS', '--fail-with-body', '--noproxy', '*', ...signing, ...unsigned, ...more, ...target]);
  }

  const patiently = { timeoutMs: 120_000, everyMs: 250 };
  await child.until('a bucket', () => call('PUT', 'artifacts').then(() => true), patiently);
  await child.until('a volume', () => call('PUT', 'artifacts/ready', ['--data', 'yes']).then(() => true), patiently);

  return {
    port,
    /**
     * For a hub that keeps its blobs under this prefix.
     * @param {string} prefix
     * @returns {import('./hub.js').Settings}
     */
    settings: (prefix) => ({
      'artifacts.store': `s3://artifacts/${prefix}`,
      'artifacts.s3_endpoint': `http://127.0.0.1:${port}`,
      'artifacts.s3_region': REGION,
      'artifacts.s3_access_key_id': ACCOUNT.accessKey,
      'artifacts.s3_secret_access_key': ACCOUNT.secretKey,
    }),
    /** Over `settings`, for an account that may not write. */
    readOnly: { 'artifacts.s3_access_key_id': READER.accessKey, 'artifacts.s3_secret_access_key': READER.secretKey },
    /** @param {string} prefix */
    async objects(prefix) {
      const listing = await call('GET', `artifacts?list-type=2&prefix=${prefix}`);
      return [...listing.matchAll(/<Key>(.*?)<\/Key>/g)].map(([, key]) => key);
    },
  };
}
