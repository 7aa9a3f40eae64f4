// A run as a page shows it. Its state is copied from the hub's events, and never worked out here.
import type { Failure, Junction, Outcome, Phase, Progress, RunEvent, RunRecord, TrainState } from '../events.js';
import { isOutcome, isOutdated, phaseOf } from '../reader/standing.js';

export interface RunView extends Failure {
  externalId: string;
  trainName: string;
  trainState: TrainState;
  phase: Phase;
  attempt: number;
  parentId?: string;
  tags?: Record<string, string>;
  progress?: Progress;
  /** What it waits for, while it is `Waiting`. */
  waitReason?: string;
  output?: unknown;
  /** The latest 100 steps of this attempt. In a list of runs there are none. */
  steps: readonly Junction[];
  /** The event that ended it, if it came while the run was followed or in its snapshot. */
  outcome?: Outcome;
}

const KEPT_STEPS = 100;

export function viewOf(record: RunRecord): RunView {
  const { externalId, trainName, trainState, phase, attempt, parentId, tags, progress, waitReason, output } = record;
  const standing = { externalId, trainName, trainState, phase, attempt, parentId, tags };
  return { ...standing, progress, waitReason, output, ...failureOf(record), steps: [] };
}

/** The run after an event. It is the same object if the event does not count. */
export function advance(before: RunView | undefined, event: RunEvent): RunView {
  if (before && isOutdated(event, before.attempt)) return before;
  const { externalId, trainName, trainState, attempt, parentId, tags } = event;
  const phase = phaseOf(event);
  const sameAttempt = before?.attempt === attempt ? before : undefined;
  // A failure, an output or a reason to wait lasts only as long as the state that it explains.
  const sameState = sameAttempt?.phase === phase && sameAttempt.trainState === trainState ? sameAttempt : undefined;
  const steps = sameAttempt?.steps ?? [];
  const standing = { externalId, trainName, trainState, phase, attempt, parentId, tags };
  const progress = event.progress ?? sameAttempt?.progress;
  const view = { ...sameState, ...standing, progress, steps };

  if (event.junction) return { ...view, steps: mergeSteps(steps, [event.junction]) };
  if (event.eventType === 'Waiting' && phase === 'Waiting') return { ...view, waitReason: event.reason };
  if (event.eventType === 'Retrying' && phase === 'Retrying') return { ...view, ...failureOf(event) };
  if (isOutcome(event)) return { ...view, ...failureOf(event), output: event.output, outcome: event };
  return view;
}

/** The steps of both lists in their order, each as far on as either has it. */
export function mergeSteps(known: readonly Junction[], more: readonly Junction[]): Junction[] {
  const steps = new Map<number | string, Junction>();
  for (const step of [...known, ...more]) {
    const key = step.position ?? step.name;
    const isLateStart = step.state === 'InProgress' && step.position !== undefined && steps.has(key);
    if (!isLateStart) steps.set(key, step);
  }
  const place = ({ position }: Junction) => position ?? Number.MAX_SAFE_INTEGER;
  return [...steps.values()].sort((a, b) => place(a) - place(b)).slice(-KEPT_STEPS);
}

function failureOf({ failureJunction, failureException, failureReason, presumed }: Failure): Failure {
  return { failureJunction, failureException, failureReason, presumed };
}
