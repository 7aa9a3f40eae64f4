// Clients that wait for a challenge before they send a password, or that ask for a checksum file.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { outputOf, runChild } from '../support/child.js';
import { startChromium } from '../support/chromium.js';
import { tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { assertTree } from '../support/jfrog.js';
import { assertRefusal, checksumsOf, createRepository, digest } from '../support/repository.js';
import { SECRET, mintToken } from '../support/tokens.js';

const hub = await startHub({ after }, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
const token = mintToken({ scope: 'subscribe' });
const repo = await createRepository(hub);
await repo.deploy('app.jar', 'the app');
const url = `${repo.url}/app.jar`;

describe('a challenge', { concurrency: 2 }, () => {
  test('lets wget in, with the right password only', async () => {
    const wget = (password) => runChild('wget', ['--no-proxy', '--no-hsts', '-qO-', '--user=a', `--password=${password}`, url]);
    assert.equal((await wget(token)).stdout, 'the app');
    const AUTHENTICATION_FAILED = 6;
    assert.equal((await wget('wrong')).code, AUTHENTICATION_FAILED);
  });

  test("lets both of Java's clients in", async () => {
    const source = join(import.meta.dirname, 'tours/Download.java');
    assert.equal(await outputOf('java', [source, url], { env: { TOKEN: token }, timeoutMs: 120_000 }), 'the app\nthe app\n');
  });

  test("lets Ansible's get_url in, which verifies the file by its .sha256", async (t) => {
    const [home, folder] = [tempDir(t), tempDir(t)];
    const task = { url, dest: join(folder, 'app.jar'), checksum: `sha256:${url}.sha256`, url_username: 'a', url_password: token };
    const args = ['localhost', '-c', 'local', '-m', 'get_url', '-a', JSON.stringify({ ...task, use_proxy: false })];
    const env = { ANSIBLE_HOME: home, ANSIBLE_REMOTE_TMP: home, LC_ALL: 'C.UTF-8' };
    await outputOf('ansible', args, { env, cwd: home, timeoutMs: 120_000 });
    assertTree(folder, { 'app.jar': 'the app' });
  });

  test('opens no dialog in a browser, also where it sends no Sec-Fetch headers', async (t) => {
    const browser = await startChromium(t, ['--host-resolver-rules=MAP hub.test 127.0.0.1', '--no-proxy-server']);
    const page = await browser.newPage();
    const devtools = await page.context().newCDPSession(page);
    const dialogs = [];
    devtools.on('Fetch.requestPaused', ({ requestId }) => devtools.send('Fetch.continueRequest', { requestId }).catch(() => {}));
    devtools.on('Fetch.authRequired', ({ requestId, request }) => {
      dialogs.push(request.url);
      return devtools.send('Fetch.continueWithAuth', { requestId, authChallengeResponse: { response: 'CancelAuth' } });
    });
    await devtools.send('Fetch.enable', { handleAuthRequests: true });
    for (const host of ['127.0.0.1', 'hub.test']) {
      const file = `http://${host}:${hub.port}${repo.route('app.jar')}`;
      assert.equal((await page.goto(file)).status(), 401);
      assert.equal(await page.evaluate(async (address) => (await fetch(address)).status, file), 401);
    }
    assert.deepEqual(dialogs, []);
  });
});

test("a file's name with .sha256, .sha1 or .md5 gives that checksum", async () => {
  for (const [algorithm, sum] of Object.entries(checksumsOf('the app'))) {
    const { status, text, headers } = await repo.get(`app.jar.${algorithm}`);
    assert.deepEqual([status, text], [200, sum]);
    assert.match(headers.get('content-type'), /^text\/plain/);
    assert.equal((await hub.request('HEAD', repo.route(`app.jar.${algorithm}`))).status, 200);
    assertRefusal(await repo.get(`absent.${algorithm}`), 404);
    assertRefusal(await repo.get(`app.jar.${algorithm}`, { token: null }), 401);
  }
});

test('a stored file of such a name is served as it is', async () => {
  const own = await createRepository(hub);
  const files = { app: 'the app', 'app.sha256': `${digest('the app')}  app\n` };
  for (const [path, content] of Object.entries(files)) await own.deploy(path, content);
  await own.holds(files);
});
