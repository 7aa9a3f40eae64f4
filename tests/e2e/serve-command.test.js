import assert from 'node:assert/strict';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { runChild, startChild } from '../support/child.js';
import { event, isOutcome } from '../support/events.js';
import { ROOT, tempDir } from '../support/folders.js';
import { startHub, trackside } from '../support/hub.js';
import { freePort } from '../support/ports.js';
import { TRACKSIDE_BIN } from '../support/programs.js';
import { startRedis } from '../support/redis.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';

const ANY_PORT = ['--listen', '127.0.0.1:0'];
const COMMANDS = ['serve', 'demo', 'run', 'publish', 'tail', 'token', 'check'];

function settingsFile(t, text) {
  const path = join(tempDir(t), 'trackside.toml');
  writeFileSync(path, text);
  return path;
}

test('serve needs no settings and no service, and keeps its record in the current folder', async (t) => {
  const cwd = tempDir(t);
  const child = startChild(t, TRACKSIDE_BIN, ['serve', ...ANY_PORT], { cwd });
  const [, url] = await child.printed(/listening on (\S+)\n/);
  await until('readiness', async () => (await fetch(`${url}/readyz`)).ok);
  assert.ok(existsSync(join(cwd, 'trackside-data/record.sqlite')));
  assert.equal((await child.stop('SIGINT')).code, 0);
});

test('demo runs sample trains, with steps and progress, and serves the page', async (t) => {
  const demo = await startHub(t, {}, { command: 'demo', args: ['--folder', join(ROOT, 'src')] });
  const subscriber = await subscribe(t, 'websocket', demo, { after: 'start' });
  for (const eventType of ['JunctionCompleted', 'Progress', 'Completed']) await subscriber.event({ eventType });
  assert.ok(subscriber.events.filter(isOutcome).every(({ presumed }) => !presumed));
  assert.match((await demo.get('/')).text, /<html/);
  assert.equal((await demo.stop()).code, 0);
});

describe('settings', () => {
  test('a flag beats the environment, which beats the file', async (t) => {
    const [inFile, inEnv, inFlag] = [await freePort(), await freePort(), await freePort()];
    const config = settingsFile(t, `listen = "127.0.0.1:${inFile}"`);
    const portWith = async (flags, env) => {
      const child = startChild(t, TRACKSIDE_BIN, ['serve', '--config', config, ...flags], { env, cwd: tempDir(t) });
      return Number((await child.printed(/listening on .*:(\d+)\n/))[1]);
    };
    const env = { TRACKSIDE_LISTEN: `127.0.0.1:${inEnv}` };
    assert.equal(await portWith([]), inFile);
    assert.equal(await portWith([], env), inEnv);
    assert.equal(await portWith(['--listen', `127.0.0.1:${inFlag}`], env), inFlag);
  });

  const FAULTS = {
    'an unknown key': ['[runs]\nlaese = "5s"', /laese/],
    'an unknown table': ['[rnus]\nlease = "5s"', /rnus/],
    'a duration that is none': ['[runs]\nlease = "soon"', /runs\.lease/],
    'a duration without a unit': ['[record]\nretention = 7', /record\.retention/],
    'a size that is none': ['[limits]\noutput = "big"', /limits\.output/],
    'broken TOML': ['\n[runs\n', /line 2/],
    'an address that is not Redis': ['[bus]\nredis = "http://127.0.0.1:1"', /bus\.redis/],
    'two buses': ['[bus]\nredis = "redis://127.0.0.1:1"\namqp = "amqp://127.0.0.1:1"', /bus\.amqp/],
    'an unknown kind of database': ['[record]\ndatabase = "mysql://127.0.0.1:1/x"', /record\.database/],
  };
  for (const [fault, [text, cause]] of Object.entries(FAULTS)) {
    test(`${fault} stops the hub, and is named`, async (t) => {
      const exit = await trackside(['serve', ...ANY_PORT, '--config', settingsFile(t, text)], { cwd: tempDir(t) });
      assert.ok([1, 2].includes(exit.code));
      assert.match(exit.stderr, cause);
    });
  }

  test('a missing file and a port that is taken are named', async (t) => {
    const cwd = tempDir(t);
    assert.match((await trackside(['serve', '--config', 'absent.toml'], { cwd })).stderr, /absent\.toml/);
    const { port } = await startHub(t);
    const { code, stderr } = await trackside(['serve', '--listen', `127.0.0.1:${port}`], { cwd });
    assert.equal(code, 1);
    assert.ok(stderr.includes(`${port}`));
  });

  test("the variables of client commands are not taken for a hub's settings", async (t) => {
    const hub = await startHub(
      t,
      {},
      { env: { TRACKSIDE_HUB: 'http://127.0.0.1:1', TRACKSIDE_TOKEN: 'x', TRACKSIDE_RUN_ID: 'x' } },
    );
    assert.equal((await hub.publish(event('Started', 'a'))).accepted, 1);
  });

  test('`log.format = "json"` makes each line of the log an object', async (t) => {
    const hub = await startHub(
      t,
      { 'log.format': 'json', 'bus.redis': `redis://127.0.0.1:${await freePort()}` },
      { ready: false },
    );
    await hub.child.printed(/WARN/);
    const { stderr } = await hub.stop();
    for (const line of stderr.trim().split('\n')) assert.ok(JSON.parse(line).level);
  });
});

describe('check', () => {
  test('tries the bus, and fails once that is down', async (t) => {
    const redis = await startRedis(t);
    const check = () => trackside(['check', '--redis', redis.url], { cwd: tempDir(t) });
    assert.equal((await check()).code, 0);
    await redis.stop();
    const { code, stdout, stderr } = await check();
    assert.equal(code, 1);
    assert.match(stdout + stderr, /redis/i);
  });

  test('creates no record', async (t) => {
    const cwd = tempDir(t);
    assert.equal((await trackside(['check'], { cwd })).code, 0);
    assert.deepEqual(
      readdirSync(cwd, { recursive: true }).filter((name) => name.includes('sqlite')),
      [],
    );
  });
});

describe('help', () => {
  test('lists every command, and each has its own', async () => {
    const { stdout } = await trackside(['--help']);
    for (const command of COMMANDS) {
      assert.match(stdout, new RegExp(`^ +${command} +\\w`, 'm'));
      assert.match((await trackside([command, '--help'])).stdout, new RegExp(`Usage: trackside ${command}`));
    }
  });

  test('suggests the command that was meant', async () => {
    const { code, stderr } = await trackside(['tial']);
    assert.equal(code, 2);
    assert.match(stderr, /'tail'/);
  });

  test('completions work in bash, and exist for zsh and fish', async () => {
    const script = `source <("$0" completions bash)
      COMP_WORDS=(trackside pub); COMP_CWORD=1; _trackside trackside pub trackside; echo "\${COMPREPLY[*]}"`;
    assert.equal((await runChild('bash', ['-c', script, TRACKSIDE_BIN])).stdout, 'publish\n');
    for (const shell of ['zsh', 'fish']) assert.match((await trackside(['completions', shell])).stdout, /publish/);
  });
});
