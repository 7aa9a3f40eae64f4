import { LONGEST_TIMER_MS } from '../pause.js';
import type { SenderSettings } from './message.js';
import { post } from './post.js';

const RUNS_IN_A_REQUEST = 5000;

/** Renews the leases of open runs, in requests of their own, which a busy hub reads first. */
export class Heartbeats {
  readonly #settings: SenderSettings;
  readonly #onCancel: (runs: string[]) => void;
  /** Counted, since two attempts may have one id. */
  readonly #held = new Map<string, number>();
  #timer: ReturnType<typeof setInterval> | undefined;

  constructor(settings: SenderSettings, onCancel: (runs: string[]) => void) {
    this.#settings = settings;
    this.#onCancel = onCancel;
  }

  hold(run: string): void {
    this.#held.set(run, (this.#held.get(run) ?? 0) + 1);
    this.#timer ??= setInterval(() => this.#beat(), Math.min(this.#leaseMs / 3, LONGEST_TIMER_MS));
  }

  release(run: string): void {
    const count = this.#held.get(run) ?? 0;
    if (count > 1) this.#held.set(run, count - 1);
    else this.#held.delete(run);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  get #leaseMs(): number {
    return this.#settings.leaseSeconds * 1000;
  }

  // A beat does not wait for the one before, which may hang on a dead connection.
  #beat(): void {
    const runs = [...this.#held.keys()];
    if (runs.length === 0) return this.stop();
    const { leaseSeconds } = this.#settings;
    for (let start = 0; start < runs.length; start += RUNS_IN_A_REQUEST) {
      const beat = { eventType: 'Heartbeat', runs: runs.slice(start, start + RUNS_IN_A_REQUEST), leaseSeconds };
      void post(this.#settings, [JSON.stringify(beat)], this.#leaseMs).then((answer) => {
        if (answer.verdict === 'accepted') this.#onCancel(answer.cancel);
      });
    }
  }
}
