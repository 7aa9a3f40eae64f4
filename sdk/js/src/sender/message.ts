// What passes between a program's runs and its sender, which in Node is another thread.

/** Steps, progress and log lines; then starts, waits and retries; then outcomes. */
export type Rank = 0 | 1 | 2;

export interface Message {
  /** JSON, on one line. */
  line: string;
  rank: Rank;
  /** It replaces the queued message with the same key. */
  key?: string;
  /** The line without its output, for a queue that is short of bytes. */
  slim?: string;
  /** Asks to be told, under this number, what becomes of it. */
  receipt?: number;
}

export interface Command {
  message?: Message;
  /** A run to send heartbeats for. */
  hold?: string;
  release?: string;
  /** Asks to be told, under this number, when all that came before is sent or time is up. */
  flush?: { id: number; ms: number; isLast?: boolean; isExit?: boolean };
}

/** What has not reached the hub. */
export interface Backlog {
  /** Messages that still wait. */
  unsent: number;
  /** Messages that a full queue gave up, or that the hub refused. */
  shed: number;
}

export interface Flushed {
  backlog: Backlog;
  /** False if time ran out first. */
  isComplete: boolean;
}

export type News =
  | { type: 'cancel'; runs: string[] }
  | { type: 'warning'; text: string }
  | { type: 'receipt'; receipt: number; wasShed: boolean }
  | ({ type: 'flushed'; id: number } & Flushed);

export interface SenderSettings {
  hub: string;
  token: string | undefined;
  leaseSeconds: number;
  queueEvents: number;
  queueBytes: number;
}

/** The way to a sender. */
export interface Channel {
  send(command: Command): void;
  /** Whether the program must not end for lack of other work. */
  keepAlive(isNeeded: boolean): void;
  close(): void;
}

export interface ChannelOwner {
  hear(news: News): void;
  /** The program is ending. Gives how long it may wait for the sender. */
  exiting(): number;
}

export function utf8Length(text: string): number {
  let bytes = text.length;
  for (let index = text.search(/[\u0080-\uffff]/); index >= 0 && index < text.length; index++) {
    const unit = text.charCodeAt(index);
    if (unit >= 0x80) bytes += unit < 0x800 || (unit >= 0xd800 && unit < 0xe000) ? 1 : 2;
  }
  return bytes;
}
