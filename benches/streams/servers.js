// The two servers. Each acknowledges an append only after it has synced it to the disk.
import { event } from '../../tests/support/events.js';
import { startChild } from '../../tests/support/child.js';
import { tempDir } from '../../tests/support/folders.js';
import { startHub } from '../../tests/support/hub.js';
import { freePort, isListening } from '../../tests/support/ports.js';

/** @typedef {{ child: import('../../tests/support/child.js').Child, port: number, paths: string[] }} Server */
/** @typedef {(owner: import('../../tests/support/scope.js').Owner, streams: number) => Promise<Server>} Start */

/** @param {Server} server */
async function withStreams(server) {
  for (const path of server.paths) {
    const request = { method: 'PUT', headers: { 'content-type': 'text/plain' } };
    const answer = await fetch(`http://127.0.0.1:${server.port}${path}`, request);
    const text = await answer.text();
    if (answer.status !== 201) throw new Error(`PUT ${path}: ${answer.status} ${text}`);
  }
  return server;
}

/** @type {Start} on SQLite, with a run for each stream */
export async function startTrackside(owner, streams) {
  const hub = await startHub(owner);
  const runs = Array.from({ length: streams }, (_, n) => `run-${n}`);
  await hub.publish(runs.map((id) => event('Started', id)));
  return withStreams({ child: hub.child, port: hub.port, paths: runs.map((id) => `/v1/runs/${id}/streams/answer`) });
}

/** @type {Start} */
export async function startPeer(owner, streams) {
  const port = await freePort();
  const args = ['--port', `${port}`, '--data-dir', tempDir(owner), '--durability', 'wal'];
  const child = startChild(owner, process.env.DURABLE_STREAMS_BIN ?? 'durable-streams-server', args);
  await child.until('the peer, from `cargo install durable-streams@0.1.5`, to listen', () => isListening(port));
  const paths = Array.from({ length: streams }, (_, n) => `/v1/runs/run-${n}/streams/answer`);
  return withStreams({ child, port, paths });
}
