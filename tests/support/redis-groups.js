// Several Redis servers that stand in for each other.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startChild } from './child.js';
import { tempDir } from './folders.js';
import { freePort } from './ports.js';
import { program } from './programs.js';
import { startRedis } from './redis.js';
import { until } from './until.js';

/** @param {Array<{ port: number }>} servers */
const addresses = (servers) => servers.map(({ port }) => `127.0.0.1:${port}`);

/**
 * @param {import('./scope.js').Owner} owner
 * @param {number} masterPort
 * @param {string[]} [lines] more of its settings
 */
export async function startSentinel(owner, masterPort, lines = []) {
  const [port, cwd] = [await freePort(), tempDir(owner)];
  const settings = [`port ${port}`, 'bind 127.0.0.1', `sentinel monitor main 127.0.0.1 ${masterPort} 1`, ...lines];
  writeFileSync(join(cwd, 'sentinel.conf'), `${settings.join('\n')}\n`);
  const child = startChild(owner, program('redis-server'), ['sentinel.conf', '--sentinel'], { cwd });
  await child.printed(/\+monitor/);
  return { port, child };
}

/**
 * A master, its replica and a sentinel. The URL first names a sentinel that is down. A single
 * living one needs no election, which can split and take a long time.
 * @param {import('./scope.js').Owner} owner
 */
export async function startSentinelGroup(owner) {
  const quickSync = ['--repl-diskless-sync-delay', '0'];
  const master = await startRedis(owner, { args: quickSync });
  const replica = await startRedis(owner, { args: [...quickSync, '--replicaof', '127.0.0.1', `${master.port}`] });
  await until('the replica', async () => /master_link_status:up/.test(await replica.command('INFO', 'replication')));
  const sentinel = await startSentinel(owner, master.port, [
    'sentinel down-after-milliseconds main 2000',
    'sentinel failover-timeout main 5000',
  ]);
  await sentinel.child.printed(/\+slave/);
  const url = `redis+sentinel://${addresses([{ port: await freePort() }, sentinel])}/main`;
  return { url, master, replica, sentinel };
}

/**
 * A Redis Cluster of three masters.
 * @param {import('./scope.js').Owner} owner
 */
export async function startCluster(owner) {
  const startNode = async () => {
    const cluster = ['--cluster-enabled', 'yes', '--cluster-node-timeout', '2000'];
    return startRedis(owner, { args: [...cluster, '--cluster-port', `${await freePort()}`] });
  };
  const nodes = await Promise.all([startNode(), startNode(), startNode()]);
  const [first, ...others] = nodes;
  await first.command('CLUSTER', 'ADDSLOTSRANGE', '0', '5460');
  for (const [index, node] of others.entries()) {
    await node.command('CLUSTER', 'ADDSLOTSRANGE', `${5461 * (index + 1)}`, `${index === 0 ? 10921 : 16383}`);
    const [, busPort] = (await node.command('CONFIG', 'GET', 'cluster-port')).split('\n');
    await first.command('CLUSTER', 'MEET', '127.0.0.1', `${node.port}`, busPort);
  }
  for (const node of nodes) {
    await until('the cluster to form', async () => /cluster_state:ok/.test(await node.command('CLUSTER', 'INFO')));
  }
  return { url: `redis+cluster://${addresses(nodes)}`, nodes };
}
