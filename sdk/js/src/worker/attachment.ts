import { bearer, filePath, segment } from '../address.js';
import { refusalOf, unreachable, willPass } from '../error.js';
import { LONGEST_TIMER_MS, pauseAfter, sleep } from '../pause.js';
import type { SenderSettings } from '../sender/message.js';
import { platform } from './platform.js';

/** A file's path, which needs Node, or its content. */
export type FileSource = string | Blob | Uint8Array;

export interface Upload {
  run: string;
  source: FileSource;
  repo: string;
  path: string;
  signal: AbortSignal;
}

/** The pauses between them add up to about 10 s, which outlasts a hub's restart. */
const MOST_TRIES = 8;
const LONGEST_PAUSE_MS = 4000;
const PATIENCE_MS = 30_000;
const SLOWEST_BYTES_PER_MS = 256;

export async function upload(
  { hub, token }: SenderSettings,
  { run, source, repo, path, signal }: Upload,
): Promise<void> {
  const url = `${hub}/artifactory/${segment(repo)}/${filePath(path)};trackside.run=${encodeURIComponent(run)}`;
  const content = typeof source === 'string' ? await platform.openFile(source) : source;
  const body = content instanceof Uint8Array ? new Blob([content as Uint8Array<ArrayBuffer>]) : content;
  const patienceMs = Math.min(Math.ceil(PATIENCE_MS + body.size / SLOWEST_BYTES_PER_MS), LONGEST_TIMER_MS);

  for (let tries = 1; ; tries++) {
    const limit = AbortSignal.any([signal, AbortSignal.timeout(patienceMs)]);
    const request = fetch(url, { method: 'PUT', headers: bearer(token), body, redirect: 'error', signal: limit });
    const error = await request.then(
      async (response) => (response.ok ? response.body?.cancel() : refusalOf(response)),
      (cause: unknown) => unreachable(hub, cause),
    );
    if (!error) return;
    signal.throwIfAborted();
    if (!willPass(error) || tries === MOST_TRIES) throw error;
    await sleep(pauseAfter(tries, LONGEST_PAUSE_MS), signal);
  }
}
