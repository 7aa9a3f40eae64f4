import { MessageChannel, Worker, receiveMessageOnPort } from 'node:worker_threads';
import type { Channel, ChannelOwner, Command, News, SenderSettings } from './message.js';
import { EXIT_FLUSH, HAS_DRAINED, IN_TRANSIT, weightOf, type ThreadData } from './thread-link.js';
import { THREAD_SOURCE } from './thread-source.js';

/** For a thread that has yet to start, or is starved. */
const EXIT_SLACK_MS = 1000;
const LEAST_IN_TRANSIT = 8 << 20;
const MOST_IN_TRANSIT = 256 << 20;

const open = new Set<ThreadChannel>();
const drainAll = () => open.forEach((channel) => channel.drain());

/** A sender in a thread of its own. Each message is handed over at once, before the job can block. */
export class ThreadChannel implements Channel {
  readonly #owner: ChannelOwner;
  readonly #shared = new Int32Array(new SharedArrayBuffer(8));
  readonly #ports = new MessageChannel();
  readonly #thread: Worker;
  readonly #transitLimit: number;
  #shed = 0;
  #isBroken = false;

  constructor(settings: SenderSettings, owner: ChannelOwner) {
    const { port1, port2: port } = this.#ports;
    const workerData: ThreadData = { settings, port, shared: this.#shared };
    this.#owner = owner;
    this.#transitLimit = Math.min(Math.max(settings.queueBytes / 2, LEAST_IN_TRANSIT), MOST_IN_TRANSIT);
    // From text, since an application's bundler would leave a file behind; and without its loaders.
    const env = { ...process.env, NODE_OPTIONS: '' };
    this.#thread = new Worker(THREAD_SOURCE, { eval: true, execArgv: [], env, workerData, transferList: [port] });
    this.#thread.on('error', (error) => {
      this.#isBroken = true;
      owner.hear({
        type: 'warning',
        text: `The sender's thread has failed, and nothing is reported: ${error.message}`,
      });
    });
    this.#thread.unref();
    port1.on('message', (news: News) => this.#pass(news)).unref();
    if (open.size === 0) process.on('exit', drainAll);
    open.add(this);
  }

  send(command: Command): void {
    const { message, flush } = command;
    if (this.#isBroken && flush) {
      this.#pass({ type: 'flushed', id: flush.id, backlog: { unsent: 0, shed: 0 }, isComplete: false });
    }
    // The port has no limit of its own. Each rank may go further than the one below.
    const inTransit = Atomics.load(this.#shared, IN_TRANSIT);
    if (message && (this.#isBroken || inTransit > this.#transitLimit * (message.rank + 1))) {
      if (message.key === undefined) this.#shed++;
      if (message.receipt !== undefined) this.#pass({ type: 'receipt', receipt: message.receipt, wasShed: true });
      if (command.hold !== undefined || command.release !== undefined) this.send({ ...command, message: undefined });
    } else if (!this.#isBroken) {
      Atomics.add(this.#shared, IN_TRANSIT, weightOf(message));
      this.#ports.port1.postMessage(command);
    }
  }

  keepAlive(isNeeded: boolean): void {
    if (isNeeded) this.#ports.port1.ref();
    else this.#ports.port1.unref();
  }

  close(): void {
    open.delete(this);
    if (open.size === 0) process.off('exit', drainAll);
    this.#ports.port1.close();
    void this.#thread.terminate();
  }

  /** At exit no promise settles any more, so this blocks while the thread sends what is left. */
  drain(): void {
    const ms = this.#owner.exiting();
    if (this.#isBroken) return;
    this.send({ flush: { id: EXIT_FLUSH, ms, isLast: true, isExit: true } });
    Atomics.wait(this.#shared, HAS_DRAINED, 0, ms + EXIT_SLACK_MS);
    for (let next; (next = receiveMessageOnPort(this.#ports.port1));) {
      const news = next.message as News;
      if (news.type === 'warning') this.#pass(news);
      if (news.type === 'flushed' && news.id === EXIT_FLUSH && news.backlog.unsent > 0) {
        this.#pass({ type: 'warning', text: `The program ended with ${news.backlog.unsent} events unsent.` });
      }
    }
  }

  #pass(news: News): void {
    if (news.type === 'flushed') news.backlog.shed += this.#shed;
    this.#owner.hear(news);
  }
}
