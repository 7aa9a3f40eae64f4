import { isOpen, isOutcome } from './history.js';

/** Which runs a reader has seen begin and has not seen end. */
export class OpenRuns {
  /** @type {Map<string, number>} each with its latest attempt */
  open;
  /** @type {Map<string, { attempt: number, presumed?: boolean }>} */
  #endings = new Map();

  /** @param {Iterable<[string, number]>} [open] */
  constructor(open = []) {
    this.open = new Map(open);
  }

  /** @param {import('./history.js').Frame} frame */
  note(frame) {
    const { run, attempt = 1 } = frame;
    if (run === undefined) return;
    const ending = this.#endings.get(run);
    if (frame.correction || (frame.type === 'Resumed' && ending?.presumed && ending.attempt === attempt)) {
      this.#endings.delete(run);
    } else if (attempt < (this.open.get(run) ?? 0) || attempt < (ending?.attempt ?? 0)) {
      return;
    } else if (attempt === ending?.attempt && !(ending.presumed && isOutcome(frame))) {
      return;
    }
    if (isOutcome(frame)) {
      this.#endings.set(run, { attempt, presumed: frame.presumed });
      this.open.delete(run);
    } else if (isOpen(frame)) {
      this.open.set(run, attempt);
    }
  }
}
