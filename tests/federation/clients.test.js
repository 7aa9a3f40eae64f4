// Artifactory's stock Python clients, writing at one member and reading at another.
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { outputOf } from '../support/child.js';
import { startSite } from '../support/federation.js';
import { tempDir } from '../support/folders.js';
import { PYTHON } from '../support/programs.js';
import { SECRET, mintToken } from '../support/tokens.js';

const owner = { after };
const token = mintToken({ scope: 'admin', sub: 'tourist' });
const sites = await Promise.all([1, 2].map(() => startSite(owner, { 'auth.secret': SECRET }, { token })));

describe('a tour of the API', { concurrency: true }, () => {
  for (const [client, script] of Object.entries({
    'dohq-artifactory': 'with_dohq.py',
    pyartifactory: 'with_pyartifactory.py',
  })) {
    test(`by ${client}`, async (t) => {
      const args = [
        join(import.meta.dirname, 'tours', script),
        ...sites.map(({ gateway }) => `${gateway.url}/artifactory`),
      ];
      const env = { TOKEN: token, PYTHONDONTWRITEBYTECODE: '1', NO_PROXY: '*', no_proxy: '*' };
      await outputOf(PYTHON, args, { env, cwd: tempDir(t), timeoutMs: 120_000 });
    });
  }
});
