// What <trackside-run> says, for each thing that the hub may say.
import type { Junction } from '../events.js';
import type { FollowedRun } from '../view/follow-run.js';
import type { RunView } from '../view/run-view.js';

const SHOWN_OUTPUT = 20_000;
const MARKS: Record<string, string> = { InProgress: '▸', Completed: '✓', Failed: '✕', Cancelled: '⊘' };
const PRESUMPTIONS: Record<string, string> = { Stale: 'Gone silent', OutcomeLost: 'Outcome lost' };

/** The `state` attribute, and the words for it. */
export function stateOf({ run, status, error }: FollowedRun): { state: string; label: string } {
  const isCurrent = status !== 'refused' || (run?.phase === 'Ended' && !run.presumed);
  if (!isCurrent || (!run && error)) return { state: 'Unavailable', label: 'Unavailable' };
  if (!run) return { state: 'Waiting', label: status.endsWith('connecting') ? 'Connecting…' : 'Waiting for the run' };
  const attempt = run.attempt > 1 ? ` (attempt ${run.attempt})` : '';
  if (run.phase === 'Running') return { state: 'InProgress', label: `Running${attempt}` };
  if (run.phase === 'Ended' && run.presumed) {
    return { state: 'WorkerLost', label: (PRESUMPTIONS[run.failureException ?? ''] ?? 'Worker lost') + attempt };
  }
  const state = run.phase === 'Ended' ? run.trainState : run.phase;
  return { state, label: state + attempt };
}

export function messageOf(run: RunView | undefined): string {
  if (run?.phase === 'Waiting') return run.waitReason ?? '';
  if (run?.phase === 'Ended' || run?.phase === 'Retrying') {
    // The indented lines of a stack trace are for the dashboard.
    const reason = run.failureReason?.replace(/\n[ \t].*/g, '');
    return [run.failureJunction, run.failureException, reason].filter(Boolean).join(': ');
  }
  if (!run?.progress) return '';
  const { done, total, message } = run.progress;
  return [total ? `${done} of ${total}` : done, message].filter(Boolean).join(' · ');
}

export function connectionOf({ run, status, error }: FollowedRun): string {
  if (status === 'refused') return `Cannot follow this run: ${error?.message}`;
  if (status !== 'reconnecting') return '';
  if (run) return 'Connection lost. Reconnecting…';
  return error ? `${error.message} Trying again…` : '';
}

export function outputOf(run: RunView | undefined): string {
  const json = run?.outcome?.outputJson ?? '';
  return json.length > SHOWN_OUTPUT ? `${json.slice(0, SHOWN_OUTPUT)}…` : json;
}

export function stepOf({ name, state }: Junction, run: RunView): { text: string; state?: string; label?: string } {
  // A step whose end was not seen is no longer running, and how it ended is not known.
  if (state === 'InProgress' && ['Ended', 'Retrying'].includes(run.phase)) return { text: `· ${name}` };
  return {
    text: `${MARKS[state] ?? '·'} ${name}`,
    state,
    label: `${name}: ${state === 'InProgress' ? 'Running' : state}`,
  };
}
