// The package as a user's program has it.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Reporter } from '../../sdk/js/dist/node.js';
import { startChild } from '../support/child.js';
import { ROOT } from '../support/folders.js';
import { defer } from '../support/scope.js';

export const PACKAGE = pathToFileURL(join(ROOT, 'sdk/js/dist/node.js')).href;

/**
 * A reporter in the test's own process, and the warnings that it gives.
 * @param {import('../support/scope.js').Owner} owner
 * @param {{ url: string }} hub or a proxy in front of one
 * @param {import('../../sdk/js/dist/node.js').ReporterOptions} [options]
 */
export function startReporter(owner, { url }, options) {
  /** @type {string[]} */
  const warnings = [];
  const reporter = new Reporter({ url, onWarning: (text) => warnings.push(text), ...options });
  defer(owner, () => reporter.shutdown());
  return { reporter, warnings };
}

/**
 * A program that has the package's names, and its hub in the environment.
 * @param {import('../support/scope.js').Owner} owner
 * @param {{ url: string, token?: string }} hub
 * @param {string} source
 */
export function startProgram(owner, { url, token }, source) {
  const program = `import { Trackside, configure, run } from '${PACKAGE}';\n${source}`;
  const options = { cwd: import.meta.dirname, env: { TRACKSIDE_HUB: url, TRACKSIDE_TOKEN: token } };
  return startChild(owner, process.execPath, ['--input-type=module', '--eval', program], options);
}
