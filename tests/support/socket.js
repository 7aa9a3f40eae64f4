import { once } from 'node:events';
import WebSocket from 'ws';
import { defer } from './scope.js';
import { Hopeless, until } from './until.js';

/**
 * A WebSocket on which the test speaks the protocol itself.
 * @param {import('./scope.js').Owner} owner
 * @param {string} url
 * @param {WebSocket.ClientOptions & { protocols?: string[] }} [options]
 */
export async function openSocket(owner, url, { protocols = [], ...options } = {}) {
  const socket = new WebSocket(url, protocols, options);
  /** @type {any[]} */
  const messages = [];
  /** @type {{ code: number, reason: string } | undefined} */
  let ending;
  let taken = 0;
  socket.on('message', (data) => {
    // SignalR ends each message with this byte, and may put several in a frame.
    for (const text of `${data}`.split('\x1e')) if (text) messages.push(JSON.parse(text));
  });
  socket.on('close', (code, reason) => (ending = { code, reason: `${reason}` }));
  socket.on('error', () => {});
  defer(owner, () => socket.terminate());
  await once(socket, 'open');

  return {
    socket,
    messages,
    /** @param {object | string} message text is sent as it is */
    send: (message) => socket.send(typeof message === 'string' ? message : JSON.stringify(message)),
    /**
     * Waits for the next message that passes `test`, and skips those before it.
     * @param {(message: any) => unknown} [test]
     * @returns {Promise<any>}
     */
    next(test = () => true) {
      const describe = () => `a message for ${test}, after ${JSON.stringify(messages.slice(-3)).slice(0, 1000)}`;
      return until(describe, () => {
        while (taken < messages.length) {
          const message = messages[taken++];
          if (test(message)) return message;
        }
        if (ending) throw new Hopeless(`Closed (${JSON.stringify(ending)}) before ${describe()}`);
        return undefined;
      });
    },
    closed: () => until('the socket to close', () => ending),
  };
}
