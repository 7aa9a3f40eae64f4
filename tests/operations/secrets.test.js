// Every secret here holds the word HIDDEN, but for tokens, which are looked for by their signatures.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { wholeRun } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { settingsAsEnv, startHub, trackside } from '../support/hub.js';
import { freePort } from '../support/ports.js';
import { startPostgres } from '../support/postgres.js';
import { startRedis } from '../support/redis.js';
import { openSocket } from '../support/socket.js';
import { connect, PROTOCOLS } from '../support/subscriber.js';
import { mintToken } from '../support/tokens.js';
import { startWorker } from '../support/worker.js';

const key = 'HIDDEN-signing-secret-of-32-bytes-or-more';
const apiKey = 'HIDDEN-key-of-a-worker';

function assertHidden(text, tokens = []) {
  for (const secret of ['HIDDEN', ...tokens.map((token) => token.split('.').at(-1))]) {
    assert.deepEqual(
      text
        .split('\n')
        .filter((line) => line.includes(secret))
        .slice(0, 3),
      [],
    );
  }
}

test("at the most verbose level, no secret reaches a hub's log, answers or metrics", async (t) => {
  const [redis, postgres] = await Promise.all([
    startRedis(t, { args: ['--requirepass', 'HIDDEN-redis'] }),
    startPostgres(t),
  ]);
  const tokens = [
    mintToken({ scope: 'admin' }, { key }),
    mintToken({ scope: 'admin' }, { key, ttlSeconds: -1 }),
    mintToken({ scope: 'admin' }),
    apiKey,
    'HIDDEN-nonsense',
  ];
  const settings = {
    'log.level': 'trace',
    'auth.secret': key,
    'auth.jwks_url': `http://user:HIDDEN@127.0.0.1:${await freePort()}/jwks?key=HIDDEN`,
    'federation.secret': 'HIDDEN-federation-secret',
    'bus.redis': `redis://:HIDDEN-redis@127.0.0.1:${redis.port}`,
    'record.database': postgres.url.replace('@', ':HIDDEN@'),
  };
  const config = `auth.api_keys = [{ name = "ci", key = "${apiKey}", scope = "admin" }]`;
  const hub = await startHub(t, settings, { token: tokens[0], config });

  const said = [];
  for (const token of tokens) {
    for (const protocol of PROTOCOLS) {
      const subscriber = connect(t, protocol, hub, {}, { token });
      await subscriber.until('an answer', () => subscriber.ending ?? subscriber.frames[0]);
      said.push(subscriber.frames);
    }
    for (const path of ['/v1/runs', '/absent', '/v1/runs/%00', '/artifactory/absent/file']) {
      said.push((await hub.get(`${path}?access_token=${token}`, { token: null })).text);
    }
    for (const body of [{ tokn: token }, token, { token: [token] }])
      said.push((await hub.post('/v1/revocations', body)).text);
    const socket = await openSocket(t, `${hub.wsUrl}/ws?manual=true`);
    socket.send({ type: 'auth', token });
    said.push(await socket.next());
  }
  await Promise.all([redis.stop(), postgres.stop()]);
  await hub.child.printed(/cannot hear the bus/);
  await hub.child.printed(/cannot read the record/);
  const answers = [
    hub.post('/v1/events', wholeRun('a')),
    ...['/v1/runs', '/readyz', '/v1/status', '/metrics'].map((path) => hub.get(path)),
  ];
  said.push((await Promise.all(answers)).map(({ text }) => text));

  assertHidden(JSON.stringify(said, null, 1), tokens);
  assertHidden(hub.child.stdout + hub.child.stderr, tokens);
});

describe('no secret is shown', { concurrency: 3 }, async () => {
  const down = `127.0.0.1:${await freePort()}`;
  const FAULTS = [
    ['bus.redis', 'redis://:HIDDEN@127.0.0.1:port'],
    ['bus.redis', `redis+sentinel://:HIDDEN@${down}`],
    ['bus.redis', `redis+sentinel://${down}/main?password=HIDDEN`],
    ['bus.redis', `redis://:HIDDEN@${down}`],
    ['bus.amqp', 'amqp://user:HIDDEN@127.0.0.1:port'],
    ['record.database', `postgres://user:HIDDEN@${down}/db?sslmode=wrong`],
    ['record.database', `postgres://user:HIDDEN@${down}/db`],
    ['auth.secret', 'HIDDEN'],
    ['auth.jwks_url', `ftp://user:HIDDEN@${down}`],
    ['auth.jwks_url', `http://user:HIDDEN@${down}/?key=HIDDEN`],
    ['federation.secret', 'HIDDEN'],
    ['federation.public_url', `http://user:HIDDEN@${down}`],
  ];
  for (const [setting, value] of FAULTS) {
    test(`when \`check\` fails on ${setting} = ${value.replace(down, 'DOWN')}`, async (t) => {
      const { code, stdout, stderr } = await trackside(['check'], {
        env: settingsAsEnv({ [setting]: value }),
        cwd: tempDir(t),
      });
      assert.notEqual(code, 0);
      assertHidden(stdout + stderr);
    });
  }

  for (const line of [`auth.secret = "${key}`, `auth.secert = "${key}"`, `auth.api_keys = ["${apiKey}"]`]) {
    test(`when the file has ${line}`, async (t) => {
      const path = join(tempDir(t), 'trackside.toml');
      writeFileSync(path, line);
      const { code, stdout, stderr } = await trackside(['check', '--config', path], { cwd: tempDir(t) });
      assert.notEqual(code, 0);
      assertHidden(stdout + stderr);
    });
  }

  test('by --help, when the environment holds them', async () => {
    const env = {
      TRACKSIDE_TOKEN: 'HIDDEN',
      ...settingsAsEnv({ 'auth.secret': key, 'bus.redis': `redis://:HIDDEN@${down}` }),
    };
    for (const command of ['serve', 'tail', 'publish', 'run', 'token']) {
      assertHidden((await trackside([command, '--help'], { env })).stdout);
    }
  });

  test('by a client or a worker that cannot connect', async (t) => {
    const exit = await trackside(['publish', '--hub', `http://user:HIDDEN@${down}`, '--token', apiKey], {
      input: JSON.stringify(wholeRun('a')),
    });
    assert.notEqual(exit.code, 0);
    const worker = await startWorker(t, { redis: `redis://:HIDDEN@${down}` });
    await worker.run({ id: 'a', train: 'Import' });
    await worker.child.printed(/cannot send events/);
    assertHidden(exit.stdout + exit.stderr + worker.child.stderr);
  });
});
