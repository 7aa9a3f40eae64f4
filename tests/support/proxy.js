import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { freePort } from './ports.js';
import { defer } from './scope.js';

/** @typedef {import('node:net').Socket} Socket */

/**
 * A network link, to a loopback port, that a test can break.
 * @param {import('./scope.js').Owner} owner
 * @param {number} targetPort
 */
export async function startProxy(owner, targetPort) {
  const port = await freePort();
  /** @type {'open' | 'cut' | 'silent' | 'stalled'} */
  let state = 'open';
  /** @type {Set<Socket>} */
  const sockets = new Set();
  /** @type {WeakSet<Socket>} these lost bytes, so they can never carry on */
  const silenced = new WeakSet();

  /**
   * @param {Socket} from
   * @param {Socket} to
   * @param {'bytesToTarget' | 'bytesFromTarget'} counter
   */
  function relay(from, to, counter) {
    sockets.add(from);
    if (state === 'silent') silenced.add(from);
    from.on('data', (chunk) => {
      if (silenced.has(from)) return;
      proxy[counter] += chunk.length;
      if (!to.write(chunk)) from.pause();
    });
    if (state === 'stalled') from.pause();
    to.on('drain', () => state !== 'stalled' && from.resume());
    from.on('error', () => {});
    from.on('close', () => {
      sockets.delete(from);
      if (!silenced.has(from)) to.destroySoon();
    });
  }

  const server = createServer({ noDelay: true }, (client) => {
    proxy.connections += 1;
    if (state === 'cut') {
      client.resetAndDestroy();
      return;
    }
    const target = connect({ port: proxy.targetPort, host: '127.0.0.1', noDelay: true });
    relay(client, target, 'bytesToTarget');
    relay(target, client, 'bytesFromTarget');
  });

  const proxy = {
    port,
    url: `http://127.0.0.1:${port}`,
    wsUrl: `ws://127.0.0.1:${port}`,
    /** Where new connections go. A test may change it. */
    targetPort,
    /** How many have been tried, refused ones too. */
    connections: 0,
    bytesToTarget: 0,
    bytesFromTarget: 0,
    /** Closes the present connections, and lets new ones through. */
    drop: () => sockets.forEach((socket) => socket.destroy()),
    /** Closes the present connections, and refuses new ones. */
    cut() {
      state = 'cut';
      proxy.drop();
    },
    /** Loses every byte and closes nothing, as a firewall that forgot the connections does. */
    silence() {
      state = 'silent';
      sockets.forEach((socket) => silenced.add(socket));
    },
    /** Stops reading, so that senders' buffers fill. Nothing is lost. */
    stall() {
      state = 'stalled';
      sockets.forEach((socket) => socket.pause());
    },
    /** New and stalled connections work again. Silenced ones stay silent. */
    restore() {
      state = 'open';
      sockets.forEach((socket) => socket.resume());
    },
  };

  await once(server.listen(port, '127.0.0.1'), 'listening');
  defer(owner, () => {
    server.close();
    proxy.cut();
  });
  return proxy;
}

/** @typedef {Awaited<ReturnType<typeof startProxy>>} Proxy */
