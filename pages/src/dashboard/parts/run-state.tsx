// How a run's state is shown.
import { compact, count } from '../format';
import type { Run } from '../hub/types';
import { isOpen } from '../state/live-runs';
import { Badge, type Tone } from './layout';

export const PRESUMPTIONS: Record<string, [title: string, cause: string]> = {
  WorkerLost: ['Worker lost', 'The worker stopped renewing its lease'],
  Stale: ['Went silent', 'Nothing was heard of this run for too long'],
  OutcomeLost: ['Outcome lost', 'The hub lost messages as this run fell silent'],
  Superseded: ['Superseded', 'A later attempt began while this one was open'],
};

export const presumptionOf = ({ failureException }: Partial<Run>) =>
  PRESUMPTIONS[failureException ?? ''] ?? PRESUMPTIONS.WorkerLost;

/** Of a run, or of an attempt or a junction under a run's names. */
export function standing(run: Partial<Run>): [Tone, string] {
  const { trainState, phase } = run;
  if (run.presumed && trainState !== 'InProgress') return ['warning', presumptionOf(run)[0]];
  if (trainState === 'Completed') return ['good', 'Completed'];
  if (trainState === 'Failed') return ['bad', 'Failed'];
  if (trainState === 'Cancelled') return ['stopped', 'Cancelled'];
  if (run.cancelRequested) return ['stopped', 'Cancelling'];
  if (trainState === 'Pending') return ['waiting', 'Queued'];
  if (phase === 'Waiting') return ['waiting', 'Waiting'];
  return phase === 'Retrying' ? ['retry', 'Retrying'] : ['running', 'Running'];
}

export function StateBadge({ run }: { run: Partial<Run> }) {
  const [tone, word] = standing(run);
  return <Badge tone={tone}>{word}</Badge>;
}

export function elapsedMs(run: Run, now: number) {
  if (!isOpen(run)) return run.durationMs;
  // In whole seconds: finer digits would only flicker.
  return run.startedAt
    ? Math.max(Math.floor((now - Date.parse(run.startedAt)) / 1000), 0) * 1000 || undefined
    : undefined;
}

export function ProgressBar({ progress: { done, total, message } }: { progress: NonNullable<Run['progress']> }) {
  const share = total ? Math.min(Math.max(done / total, 0), 1) : undefined;
  const amount = total ? `${count(done)} of ${count(total)}` : compact(done);
  return (
    <div class="progress" title={[amount, message].filter(Boolean).join(' · ')}>
      {share !== undefined && <progress value={share} aria-label="Progress" />}
      <span class="amount">{share === undefined ? amount : `${Math.floor(share * 100)}%`}</span>
      <span class="clip muted">{message ?? (total ? amount : '')}</span>
    </div>
  );
}
