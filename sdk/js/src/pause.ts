const FIRST_PAUSE_MS = 250;
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** How long to wait after this many failures in a row. It is random, so that clients spread out. */
export function pauseAfter(failures: number, longestMs: number): number {
  return Math.min(FIRST_PAUSE_MS * 2 ** failures, longestMs) * (0.25 + 0.75 * Math.random());
}

/** Resolves after a time, or as soon as the signal aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, Math.min(ms, LONGEST_TIMER_MS));
    if (signal?.aborted) end();
    else signal?.addEventListener('abort', end);
  });
}
