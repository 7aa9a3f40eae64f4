import { outputOf, startChild } from './child.js';
import { tempDir } from './folders.js';
import { freePort } from './ports.js';
import { program } from './programs.js';

/**
 * In Redis's own protocol.
 * @param {string} text
 */
export const publishCommand = (text) =>
  `*3\r\n$7\r\nPUBLISH\r\n$14\r\ntrax.lifecycle\r\n$${Buffer.byteLength(text)}\r\n${text}\r\n`;

/**
 * A Redis that keeps its port when it is stopped and started.
 * @param {import('./scope.js').Owner} owner
 * @param {{ server?: string, args?: string[] }} [options] `server` may be `valkey-server`
 */
export async function startRedis(owner, { server = 'redis-server', args = [] } = {}) {
  const port = await freePort();
  const cwd = tempDir(owner);
  const launch = async () => {
    const fixed = ['--port', `${port}`, '--bind', '127.0.0.1', '--save', ''];
    const started = startChild(owner, program(server), [...fixed, ...args], { cwd });
    await started.printed(/ready to accept connections/i);
    return started;
  };
  let child = await launch();

  /**
   * @param {string[]} words
   * @param {string} [input]
   */
  const cli = async (words, input) =>
    (await outputOf(program('redis-cli'), ['-p', `${port}`, ...words], { input })).trim();

  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    stop: () => child.kill(),
    start: async () => void (child = await launch()),
    /** Its sockets stay open, and nothing answers. */
    freeze: () => child.signal('SIGSTOP'),
    thaw: () => child.signal('SIGCONT'),
    /** @param {string[]} words */
    command: (...words) => cli(words),
    /**
     * @param {object | string} message text is sent as it is
     * @param {string} [channel]
     * @returns {Promise<number>} how many subscribers it reached
     */
    async publish(message, channel = 'trax.lifecycle') {
      const text = typeof message === 'string' ? message : JSON.stringify(message);
      return Number(await cli(['-x', 'PUBLISH', channel], text));
    },
    /**
     * Publishes in order, as fast as Redis takes them.
     * @param {object[]} messages
     */
    async publishAll(messages) {
      await cli(['--pipe'], messages.map((message) => publishCommand(JSON.stringify(message))).join(''));
    },
  };
}

/** @typedef {Awaited<ReturnType<typeof startRedis>>} Redis */
