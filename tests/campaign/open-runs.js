import { isOutcome } from './history.js';

/** Which runs a reader has seen begin and has not seen end. */
export class OpenRuns {
  /** @type {Map<string, number>} each with its latest attempt */
  open;
  /** @type {Map<string, number>} */
  #ended = new Map();

  /** @param {Iterable<[string, number]>} [open] */
  constructor(open = []) {
    this.open = new Map(open);
  }

  /** @param {import('./history.js').Frame} frame */
  note(frame) {
    const { run, attempt = 1 } = frame;
    if (run === undefined || attempt <= (this.#ended.get(run) ?? 0)) return;
    if (isOutcome(frame)) {
      this.#ended.set(run, attempt);
      this.open.delete(run);
    } else if (frame.state === 'InProgress') {
      this.open.set(run, attempt);
    }
  }
}
