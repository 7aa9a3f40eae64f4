// The scripted worker of each library. All three speak the protocol of scripted_worker.rs.
import { join } from 'node:path';
import { HERE, PYTHON, PYTHON_ENV } from '../python/python.js';
import { startChild } from '../support/child.js';
import { ROOT } from '../support/folders.js';
import { WORKER_BIN } from '../support/programs.js';

const COMMANDS = {
  Rust: [WORKER_BIN],
  Python: [PYTHON, join(HERE, 'scripted_worker.py')],
  TypeScript: [process.execPath, join(ROOT, 'tests/typescript/scripted-worker.js')],
};

export const LANGUAGES = /** @type {Array<keyof typeof COMMANDS>} */ (Object.keys(COMMANDS));

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {keyof typeof COMMANDS} language
 * @param {Record<string, unknown>} settings
 */
export async function startWorkerIn(owner, language, settings) {
  const [command, ...args] = COMMANDS[language];
  const child = startChild(owner, command, [...args, JSON.stringify(settings)], { env: PYTHON_ENV });
  await child.printed(/"ready"/);
  return {
    child,
    /** @param {object} script */
    start: (script) => void child.process.stdin.write(`${JSON.stringify(script)}\n`),
    /** @param {string} id */
    ended: (id) => child.until(`run ${id} to end`, () => child.jsonLines().find(({ ended }) => ended === id)),
    async shutdown() {
      child.process.stdin.end();
      await child.ended();
      return child.jsonLines().at(-1).shutdown;
    },
  };
}
