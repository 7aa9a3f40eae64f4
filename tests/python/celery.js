// Stock Celery workers and a publisher, for celery_app.py.
import { startChild } from '../support/child.js';
import { uniqueName } from '../support/events.js';
import { HERE, PYTHON, PYTHON_ENV } from './python.js';

/** @typedef {import('../support/scope.js').Owner} Owner */

/**
 * @param {Owner} owner
 * @param {Record<string, string>} env `REDIS_URL` and `TRACKSIDE_HUB`, at least
 * @param {string} pool
 * @param {number} concurrency
 */
export async function startCeleryWorker(owner, env, pool, concurrency) {
  const quiet = ['--without-mingle', '--without-gossip', '--without-heartbeat'];
  const args = ['-m', 'celery', '-A', 'celery_app', 'worker', '-l', 'info', '-n', uniqueName('worker'), ...quiet];
  const options = { cwd: HERE, env: { ...PYTHON_ENV, ...env } };
  const worker = startChild(owner, PYTHON, [...args, '-P', pool, '-c', `${concurrency}`], options);
  await worker.until('the worker', () => / ready\./.test(worker.stderr), { timeoutMs: 90_000 });
  return worker;
}

/**
 * @param {Owner} owner
 * @param {Record<string, string>} env
 * @returns {(expression: string) => Promise<any>} evaluates Python in the app's module
 */
export function startPublisher(owner, env) {
  const child = startChild(owner, PYTHON, ['celery_app.py'], { cwd: HERE, env: { ...PYTHON_ENV, ...env } });
  let asked = 0;
  return async (expression) => {
    const turn = asked++;
    child.process.stdin.write(`${expression}\n`);
    return (await child.until(expression, () => child.jsonLines()[turn], { timeoutMs: 90_000 }))[0];
  };
}
