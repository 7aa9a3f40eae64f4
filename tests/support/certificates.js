import { join } from 'node:path';
import { outputOf } from './child.js';
import { tempDir } from './folders.js';
import { program } from './programs.js';

/**
 * A new authority, and a certificate for 127.0.0.1 that it has signed.
 * @param {import('./scope.js').Owner} owner
 * @returns {Promise<{ ca: string, cert: string, key: string }>} the paths of PEM files
 */
export async function makeCertificates(owner) {
  const cwd = tempDir(owner);
  /** @param {string} words */
  const request = (words) => {
    const fixed = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2';
    return outputOf(program('openssl'), `${fixed} ${words}`.split(' '), { cwd });
  };
  await request('-subj /CN=authority -keyout ca.key -out ca.pem');
  await request(
    '-subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key ' +
      '-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1',
  );
  return { ca: join(cwd, 'ca.pem'), cert: join(cwd, 'cert.pem'), key: join(cwd, 'key.pem') };
}
