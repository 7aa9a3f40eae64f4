import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/**
 * A loopback port that stays ours while its server is stopped and started again. It is below the
 * range that the kernel gives to outgoing connections, and holding the UDP port of the same
 * number keeps other test processes from choosing it.
 * @returns {Promise<number>}
 */
export async function freePort() {
  for (;;) {
    const port = randomInt(11_000, 32_000);
    const claim = createSocket('udp4');
    try {
      await once(claim.bind(port, '127.0.0.1'), 'listening');
      const probe = createServer();
      await once(probe.listen(port, '127.0.0.1'), 'listening');
      await once(probe.close(), 'close');
      claim.unref();
      return port;
    } catch (error) {
      claim.close();
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EADDRINUSE') throw error;
    }
  }
}

/**
 * @param {number} port
 * @returns {Promise<boolean>} whether something accepts connections there
 */
export async function isListening(port) {
  const socket = connect(port, '127.0.0.1');
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
