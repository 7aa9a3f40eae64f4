// The latest operation that was run, and its answers exactly as the hub sent them.
import { useLayoutEffect, useState } from 'preact/hooks';
import { useRedraw, useRedrawSoon } from '../shared/redraw';
import { type Request, post, subscribe } from './request';

const KEPT_RESULTS = 50;

interface Execution {
  label: string;
  status: string;
  /** Newest first. */
  results: Array<{ key: number; json: string }>;
  stop: AbortController;
  isOver: boolean;
}

export function isJson(text: string) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

export function useExecution() {
  const [execution, setExecution] = useState<Execution>();
  const [redraw, redrawSoon] = [useRedraw(), useRedrawSoon()];
  useLayoutEffect(() => () => execution?.stop.abort(), [execution]);

  const run = async (label: string, isSubscription: boolean, request: Request, token: string) => {
    const own: Execution = {
      label,
      status: isSubscription ? 'Listening…' : 'Running…',
      results: [],
      stop: new AbortController(),
      isOver: false,
    };
    setExecution(own);
    const add = (json: string) => {
      own.results = [{ key: (own.results[0]?.key ?? 0) + 1, json }, ...own.results.slice(0, KEPT_RESULTS - 1)];
      redrawSoon();
    };
    const execute = async () => {
      if (request.variables && !isJson(request.variables)) return 'The variables are not JSON';
      if (isSubscription) return subscribe(request, token, own.stop.signal, add);
      const began = performance.now();
      const { status, text } = await post(request, token, own.stop.signal);
      add(isJson(text) ? text : JSON.stringify(text));
      return `Status ${status} in ${Math.round(performance.now() - began)} ms`;
    };
    own.status = await execute().catch(() => (own.stop.signal.aborted ? 'Stopped' : 'The hub could not be reached'));
    own.isOver = true;
    redraw();
  };
  return [execution, run] as const;
}
