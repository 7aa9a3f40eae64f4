// What the two ends of the sender's thread agree on.
import type { MessagePort } from 'node:worker_threads';
import type { Message, SenderSettings } from './message.js';

export interface ThreadData {
  settings: SenderSettings;
  port: MessagePort;
  shared: Int32Array;
}

/** The index in `shared` of the weight of the messages that the thread has yet to read. */
export const IN_TRANSIT = 0;
/** The index of a flag that is set when the flush at exit is over. */
export const HAS_DRAINED = 1;
export const EXIT_FLUSH = -1;

export const weightOf = (message: Message | undefined): number => (message ? message.line.length + 64 : 0);
