// The hub says how a run stands, in each of its events. This is all that a subscriber must know.
import type { EventFields, Outcome, Phase } from '../events.js';

const OUTCOMES = ['Completed', 'Failed', 'Cancelled'];

/** Whether the event is about an attempt that a later one has replaced. */
export function isOutdated(event: EventFields, latestAttempt: number): boolean {
  return !event.correction && !event.snapshot && (event.attempt ?? latestAttempt) < latestAttempt;
}

/** Whether the run stands at this outcome. The record also has outcomes that came too late to count. */
export function isOutcome(event: EventFields): event is Outcome {
  return OUTCOMES.includes(event.eventType) && event.trainState === event.eventType;
}

export function phaseOf({ trainState, phase }: EventFields): Phase {
  if (trainState === 'Pending') return phase ?? 'Queued';
  return trainState === 'InProgress' ? (phase ?? 'Running') : 'Ended';
}
