// Runs a command with Redis, PostgreSQL and RabbitMQ up, for the Rust suites that need them:
//   node tests/support/with-services.js cargo test
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { startPostgres } from './postgres.js';
import { startRabbitMq } from './rabbitmq.js';
import { startRedis } from './redis.js';
import { newScope } from './scope.js';

const [command, ...args] = process.argv.slice(2);
const scope = newScope();
try {
  const [redis, postgres, rabbitMq] = await Promise.all([
    startRedis(scope),
    startPostgres(scope),
    startRabbitMq(scope),
  ]);
  const env = {
    ...process.env,
    TRACKSIDE_TEST_REDIS: redis.url,
    TRACKSIDE_TEST_POSTGRES: postgres.url,
    TRACKSIDE_TEST_AMQP: rabbitMq.url,
  };
  const [code] = await once(spawn(command, args, { env, stdio: 'inherit' }), 'exit');
  process.exitCode = code ?? 1;
} finally {
  await scope.close();
}
