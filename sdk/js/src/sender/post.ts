import { bearer } from '../address.js';
import { refusalOf, unreachable } from '../error.js';
import type { SenderSettings } from './message.js';

export type Answer =
  | { verdict: 'accepted'; cancel: string[] }
  /** These messages will never be taken. */
  | { verdict: 'refused'; reason: string }
  | { verdict: 'later'; reason: string; pauseMs: number };

/** A hub that hangs for this long is given up on, and asked again. */
const PATIENCE_MS = 10_000;
const LONGEST_RETRY_AFTER_MS = 60_000;
const FINAL_STATUSES = [400, 403, 413, 422];

/** One `POST /v1/events`. It never throws. */
export async function post({ hub, token }: SenderSettings, lines: string[], patienceMs = PATIENCE_MS): Promise<Answer> {
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), Math.min(patienceMs, PATIENCE_MS));
  try {
    const response = await fetch(`${hub}/v1/events`, {
      method: 'POST',
      headers: { 'content-type': 'application/x-ndjson', ...bearer(token) },
      body: lines.join('\n'),
      // Most redirections turn a POST into a GET, whose 200 would pass for a receipt.
      redirect: 'error',
      signal: stop.signal,
    });
    if (response.ok) {
      const { cancel } = (await response.json().catch(() => ({}))) as { cancel?: string[] };
      if (Array.isArray(cancel)) return { verdict: 'accepted', cancel };
      return { verdict: 'later', reason: `${hub} did not answer as a Trackside hub does.`, pauseMs: 0 };
    }
    const reason = (await refusalOf(response)).message;
    if (FINAL_STATUSES.includes(response.status)) return { verdict: 'refused', reason };
    const pauseMs = Math.min(Number(response.headers.get('retry-after')) * 1000 || 0, LONGEST_RETRY_AFTER_MS);
    return { verdict: 'later', reason, pauseMs };
  } catch (cause) {
    return { verdict: 'later', reason: unreachable(hub, cause).message, pauseMs: 0 };
  } finally {
    clearTimeout(timer);
  }
}
