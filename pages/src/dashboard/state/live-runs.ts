// What the live feed has just said of runs, laid over what the record says. It is forgotten as soon
// as the record must know it too, so nothing that the page has heard can outlast the truth.
import type { TracksideEvent } from 'trackside';
import type { Run } from '../hub/types';

/** How long the live feed may be ahead of the record. */
export const LIVE_LEAD_MS = 2000;

type Heard = Map<string, { event: TracksideEvent; at: number }>;

export const isOpen = ({ trainState }: Partial<Pick<Run, 'trainState'>>) =>
  trainState === 'InProgress' || trainState === 'Pending';

export class LiveRuns {
  #states: Heard = new Map();
  #progress: Heard = new Map();

  get isAhead() {
    return this.#states.size + this.#progress.size > 0;
  }

  hear(event: TracksideEvent) {
    if (!event.externalId || !event.trainState || event.junction || event.snapshot) return;
    (event.eventType === 'Progress' ? this.#progress : this.#states).set(event.externalId, {
      event,
      at: performance.now(),
    });
  }

  /** Reads the record, and then forgets what had had time to reach it. */
  async caughtUpBy<Data>(read: () => Promise<Data>) {
    const recordedBefore = performance.now() - LIVE_LEAD_MS;
    const data = await read();
    for (const heard of [this.#states, this.#progress]) {
      for (const [id, { at }] of heard) if (at < recordedBefore) heard.delete(id);
    }
    return data;
  }

  over<Recorded extends Run>(run: Recorded): Recorded {
    // Another attempt is the record's to describe.
    const [state, step] = [this.#states, this.#progress]
      .map((heard) => heard.get(run.externalId)?.event)
      .map((event) => (event?.attempt === run.attempt ? event : undefined));
    const moved = step ? { ...run, progress: step.progress } : run;
    if (!state) return moved;
    const { trainState, presumed, failureJunction, failureException, failureReason } = state;
    const phase = state.phase ?? (trainState === 'Pending' ? 'Queued' : isOpen(state) ? 'Running' : 'Ended');
    if (trainState === run.trainState && phase === run.phase) return moved;
    const endedAt = isOpen(state) ? undefined : state.timestamp;
    const durationMs = endedAt && run.startedAt ? Date.parse(endedAt) - Date.parse(run.startedAt) : undefined;
    const failure = { presumed, failureJunction, failureException, failureReason };
    return { ...moved, ...failure, trainState, phase, waitReason: state.reason, endedAt, durationMs };
  }
}
