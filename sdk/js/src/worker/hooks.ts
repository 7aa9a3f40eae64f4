import type { RunEvent, RunEventType } from '../events.js';
import { textOf } from './text.js';

/** An event as the worker sends it, after the output rules. */
export type HookEvent = Omit<RunEvent, 'trainState'> & { input?: unknown };
type Listener = (event: HookEvent) => unknown;

/** A run awaits its hooks in order. One that throws is warned of, and harms nothing. */
export interface Hook {
  onQueued?: Listener;
  onStarted?: Listener;
  /** At each step's start, and at its end. */
  onJunction?: Listener;
  onWaiting?: Listener;
  onResumed?: Listener;
  onRetrying?: Listener;
  onCompleted?: Listener;
  onFailed?: Listener;
  onCancelled?: Listener;
}

export async function callHooks(hooks: readonly Hook[], line: string, warn: (text: string) => void): Promise<void> {
  for (const hook of hooks) {
    // Each gets a copy of its own.
    const event = JSON.parse(line) as HookEvent;
    const method = methodFor(event.eventType);
    try {
      await hook[method]?.(event);
    } catch (error) {
      warn(`A hook's ${method} failed: ${textOf(error)}`);
    }
  }
}

function methodFor(type: RunEventType): keyof Hook {
  return (type.startsWith('Junction') ? 'onJunction' : `on${type}`) as keyof Hook;
}
