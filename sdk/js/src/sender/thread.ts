// The sender's thread. It goes on sending and renewing leases while a job blocks the event loop.
import { workerData } from 'node:worker_threads';
import type { Command } from './message.js';
import { Sender } from './sender.js';
import { EXIT_FLUSH, HAS_DRAINED, IN_TRANSIT, weightOf, type ThreadData } from './thread-link.js';

const { settings, port, shared } = workerData as ThreadData;

const sender = new Sender(settings, (news) => {
  port.postMessage(news);
  if (news.type !== 'flushed' || news.id !== EXIT_FLUSH) return;
  Atomics.store(shared, HAS_DRAINED, 1);
  Atomics.notify(shared, HAS_DRAINED);
});

port.on('message', (command: Command) => {
  Atomics.sub(shared, IN_TRANSIT, weightOf(command.message));
  sender.obey(command);
});
