import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf, startChild } from './child.js';
import { tempDir } from './folders.js';
import { freePort, isListening } from './ports.js';
import { program } from './programs.js';

/**
 * A RabbitMQ that shares nothing with one that the machine may have. It is slow to start.
 * @param {import('./scope.js').Owner} owner
 */
export async function startRabbitMq(owner) {
  const [port, mapperPort, nodePort] = [await freePort(), await freePort(), await freePort()];
  const home = tempDir(owner);
  writeFileSync(join(home, 'plugins'), '[].');
  writeFileSync(join(home, 'rabbitmq.conf'), `listeners.tcp.1 = 127.0.0.1:${port}\n`);

  // Left to itself, Erlang starts its port mapper as a daemon that outlives the test.
  const mapper = startChild(owner, program('epmd'), ['-port', `${mapperPort}`, '-address', '127.0.0.1']);
  await mapper.until('the port mapper', () => isListening(mapperPort));

  const env = {
    HOME: home,
    ERL_EPMD_PORT: `${mapperPort}`,
    ERL_EPMD_ADDRESS: '127.0.0.1',
    RABBITMQ_NODENAME: 'test@localhost',
    RABBITMQ_DIST_PORT: `${nodePort}`,
    RABBITMQ_CONF_ENV_FILE: join(home, 'none'),
    RABBITMQ_CONFIG_FILE: join(home, 'rabbitmq.conf'),
    RABBITMQ_ADVANCED_CONFIG_FILE: join(home, 'none.config'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(home, 'plugins'),
    RABBITMQ_MNESIA_BASE: join(home, 'data'),
    RABBITMQ_LOG_BASE: join(home, 'log'),
    RABBITMQ_LOGS: '-',
    // One scheduler that does not spin leaves the cores to the programs under test.
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS:
      '+S 1 +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}' +
      // By default a delivery may go unacknowledged for 30 minutes.
      ' -rabbit consumer_timeout 6000 -rabbit channel_tick_interval 500',
  };
  const launch = async () => {
    const started = startChild(owner, program('rabbitmq-server'), [], { cwd: home, env });
    const isUp = () => started.stdout.includes('Server startup complete');
    await started.until('RabbitMQ to start', isUp, { timeoutMs: 180_000 });
    return started;
  };
  let child = await launch();

  return {
    port,
    url: `amqp://guest:guest@127.0.0.1:${port}`,
    stop: () => child.kill(),
    start: async () => void (child = await launch()),
    /** @param {string[]} words for rabbitmqctl */
    control: (...words) => outputOf(program('rabbitmqctl'), ['--quiet', ...words], { cwd: home, env }),
  };
}
