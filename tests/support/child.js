// Child processes. Each leads its own process group, which is killed when its owner ends.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { defer } from './scope.js';
import { Hopeless, until } from './until.js';

/**
 * @typedef {object} ChildOptions
 * @property {Record<string, string | undefined>} [env] added to this process's environment
 * @property {string} [cwd]
 * @property {number} [uid]
 * @property {number} [gid]
 */

/** @typedef {{ code: number | null, signal: string | null, stdout: string, stderr: string }} Exit */

/** @type {Set<Child>} */
const living = new Set();
process.on('exit', () => living.forEach((child) => child.signalGroup('SIGKILL')));
for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

// A developer's own settings must not reach the programs under test.
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(TRACKSIDE_|NODE_TEST_CONTEXT)/.test(name)),
);

export class Child {
  stdout = '';
  stderr = '';
  /** @type {Exit | undefined} set once it has ended and its output is read */
  exit;

  /**
   * @param {string} command
   * @param {string[]} args
   * @param {ChildOptions} options
   */
  constructor(command, args, options) {
    this.command = command;
    const env = { ...inherited, ...options.env };
    this.process = spawn(command, args, { ...options, env, detached: true });
    this.process.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.process.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.process.on('error', (error) => (this.stderr += error.message));
    // A child may end without reading its input.
    this.process.stdin.on('error', () => {});
    this.process.on('close', (code, signal) => {
      living.delete(this);
      this.exit = { code, signal, stdout: this.stdout, stderr: this.stderr };
    });
    living.add(this);
  }

  /** @param {NodeJS.Signals} signal for this process alone */
  signal(signal) {
    this.process.kill(signal);
  }

  /** @param {NodeJS.Signals} signal for this process and those that it started */
  signalGroup(signal) {
    if (this.exit || this.process.pid === undefined) return;
    try {
      process.kill(-this.process.pid, signal);
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'ESRCH') throw error;
    }
  }

  /**
   * Like `until`, but fails at once if the process ends, and shows what it printed.
   * @template T
   * @param {string} what
   * @param {() => T | Promise<T>} condition
   * @param {{ timeoutMs?: number, everyMs?: number }} [options]
   */
  until(what, condition, options) {
    const describe = () =>
      `${what}\n${this.command} printed:\n${this.stdout.slice(-2000)}${this.stderr.slice(-4000)}`;
    const check = async () => {
      const { exit } = this;
      if (!exit) return condition();
      const value = await Promise.resolve().then(condition).catch(() => undefined);
      if (value) return value;
      throw new Hopeless(`Ended (${exit.code ?? exit.signal}) before ${describe()}`);
    };
    return until(describe, check, options);
  }

  /**
   * @param {RegExp} pattern
   * @returns {Promise<RegExpExecArray>} its first match on standard output or standard error
   */
  printed(pattern) {
    return this.until(`${pattern}`, () => pattern.exec(this.stdout) ?? pattern.exec(this.stderr));
  }

  /** @param {{ timeoutMs?: number }} [options] */
  ended(options) {
    return this.until('its end', () => this.exit, { everyMs: 20, ...options });
  }

  /** As `kill -9` of the whole group. */
  kill() {
    this.signalGroup('SIGKILL');
    // A grandchild in another group would keep the pipes, and so this wait, open.
    this.process.stdout.destroy();
    this.process.stderr.destroy();
    return this.ended();
  }

  /** @param {NodeJS.Signals} [signal] */
  stop(signal = 'SIGTERM') {
    this.signal(signal);
    return this.ended();
  }

  /** @returns {any[]} the complete lines of standard output, each read as JSON */
  jsonLines() {
    return this.stdout.split('\n').slice(0, -1).map((line) => JSON.parse(line));
  }

  /** The memory that the process has in use. */
  residentBytes() {
    const status = readFileSync(`/proc/${this.process.pid}/status`, 'utf8');
    return Number(/VmRSS:\s+(\d+)/.exec(status)?.[1]) * 1024;
  }
}

/**
 * @param {import('./scope.js').Owner} owner
 * @param {string} command
 * @param {string[]} [args]
 * @param {ChildOptions} [options]
 */
export function startChild(owner, command, args = [], options = {}) {
  const child = new Child(command, args, options);
  defer(owner, () => child.kill());
  return child;
}

/**
 * Runs a command to its end, whatever its exit status.
 * @param {string} command
 * @param {string[]} [args]
 * @param {ChildOptions & { input?: string | Uint8Array, timeoutMs?: number }} [options]
 * @returns {Promise<Exit>}
 */
export async function runChild(command, args = [], { input, timeoutMs, ...options } = {}) {
  const child = new Child(command, args, options);
  child.process.stdin.end(input);
  try {
    return await child.ended({ timeoutMs });
  } finally {
    await child.kill();
  }
}

/**
 * Runs a command that must succeed, and returns its standard output.
 * @param {string} command
 * @param {string[]} [args]
 * @param {Parameters<typeof runChild>[2]} [options]
 */
export async function outputOf(command, args, options) {
  const { code, signal, stdout, stderr } = await runChild(command, args, options);
  if (code !== 0) throw new Error(`${command} ended with ${code ?? signal}:\n${stdout}${stderr}`);
  return stdout;
}
