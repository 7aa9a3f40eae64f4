// A Redis that still answers, though it is no longer the right one, or is unwell.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { outputOf } from '../support/child.js';
import { event, uniqueName } from '../support/events.js';
import { ROOT, tempDir } from '../support/folders.js';
import { settingsAsEnv, startHub, trackside } from '../support/hub.js';
import { keepDoing } from '../support/load.js';
import { program } from '../support/programs.js';
import { startProxy } from '../support/proxy.js';
import { startSentinel, startSentinelGroup } from '../support/redis-groups.js';
import { startRedis } from '../support/redis.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';

/** A hub with a subscriber, and a worker that is never idle. */
async function busyOn(t, redis) {
  const hub = await startHub(t, { 'bus.redis': redis });
  const subscriber = await subscribe(t, 'websocket', hub);
  const worker = await startWorker(t, { redis });
  const load = keepDoing((round) => worker.run({ id: `run-${round}`, train: 'Import', steps: [{ sleepMs: 50 }] }));
  await subscriber.event({ eventType: 'Completed' });
  return { hub, subscriber, load };
}

/** The hub says that it lost messages, and then it and the worker meet on the new primary. */
async function assertMoved({ hub, subscriber, load }, primary) {
  await subscriber.notice('gap');
  assert.match(hub.child.stderr, /WARN.*(master|primary|replica)/);
  await until('the hub on the new primary', async () => (await primary.publish(event('Started', uniqueName('probe')))) > 0);
  const seen = subscriber.events.length;
  await subscriber.until("the worker's runs", () =>
    subscriber.events.slice(seen).some(({ externalId }) => externalId.startsWith('run-')),
  );
  await load.stop();
}

describe('Redis', { concurrency: 2 }, () => {
  test('is left, with a gap, when Sentinel names another primary and cannot tell the old one', async (t) => {
    const [old, next] = await Promise.all([startRedis(t), startRedis(t)]);
    const sentinel = await startSentinel(t, old.port);
    const hosts = await busyOn(t, `redis+sentinel://127.0.0.1:${sentinel.port}/main`);
    // What a failover across a partition leaves: the old primary has its role and its clients.
    const input = `SENTINEL REMOVE main\nSENTINEL MONITOR main 127.0.0.1 ${next.port} 1\n`;
    await outputOf(program('redis-cli'), ['-p', `${sentinel.port}`], { input });
    await assertMoved(hosts, next);
    assert.match(await old.command('ROLE'), /^master/);
  });

  test('is left, with a gap, after a failover that closes none of its connections', async (t) => {
    const { url, replica, sentinel } = await startSentinelGroup(t);
    const hosts = await busyOn(t, url);
    const ask = (...words) => outputOf(program('redis-cli'), ['-p', `${sentinel.port}`, 'SENTINEL', ...words]);
    // Sentinel's CLIENT KILL becomes a command that does nothing.
    assert.match(await ask('SET', 'main', 'rename-command', 'CLIENT', 'EXISTS'), /^OK/);
    await until('a replica to promote', async () => /^OK/.test(await ask('FAILOVER', 'main')));
    await sentinel.child.printed(/\+switch-master/);
    await assertMoved(hosts, replica);
  });

  test('is kept while only the sentinels are down', async (t) => {
    const redis = await startRedis(t);
    const sentinel = await startSentinel(t, redis.port);
    const { subscriber, load } = await busyOn(t, `redis+sentinel://127.0.0.1:${sentinel.port}/main`);
    await sentinel.child.kill();
    await load.more(60);
    await load.stop();
    await subscriber.outcome('run-60');
    assert.deepEqual(subscriber.notices.map(({ type }) => type), ['subscribed']);
  });

  test('is left, with a gap, when it is demoted behind one address that has moved on', async (t) => {
    const [old, next] = await Promise.all([startRedis(t), startRedis(t)]);
    const address = await startProxy(t, old.port);
    const hosts = await busyOn(t, `redis://127.0.0.1:${address.port}`);
    address.targetPort = next.port;
    await old.command('REPLICAOF', '127.0.0.1', `${next.port}`);
    await assertMoved(hosts, next);
  });

  test('is used while it cannot save, and refuses PING with MISCONF', async (t) => {
    const redis = await startRedis(t);
    const { hub, subscriber, load } = await busyOn(t, redis.url);
    const [, folder] = (await redis.command('CONFIG', 'GET', 'dir')).split('\n');
    mkdirSync(join(folder, 'dump.rdb'));
    await redis.command('CONFIG', 'SET', 'save', '3600 1');
    await redis.command('BGSAVE');
    await until('the save to fail', async () => /^MISCONF/.test(await redis.command('PING')));

    await load.more(40);
    await load.stop();
    await subscriber.outcome('run-40');
    assert.deepEqual(subscriber.notices.map(({ type }) => type), ['subscribed']);
    assert.doesNotMatch(hub.child.stderr, /MISCONF/);
    assert.equal((await trackside(['check'], { env: settingsAsEnv({ 'bus.redis': redis.url }), cwd: tempDir(t) })).code, 0);
  });

  test("denies nothing to the manual's ACL user, from a database's number to a hub's stop", async (t) => {
    const redis = await startRedis(t);
    const [rule] = /^ACL SETUSER .*/m.exec(readFileSync(join(ROOT, 'docs/operations.md'), 'utf8'));
    await redis.command(...rule.split(' '));
    const { hub, load } = await busyOn(t, `redis://trackside:PASSWORD@127.0.0.1:${redis.port}/2`);
    await load.stop();
    assert.equal((await hub.stop()).code, 0);
    assert.doesNotMatch(hub.child.stderr, /WARN.*bus/);
    assert.equal(await redis.command('ACL', 'LOG'), '');
  });
});
