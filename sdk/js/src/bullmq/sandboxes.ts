import { sleep } from '../pause.js';
import { platform } from '../worker/platform.js';
import type { Run } from '../worker/run.js';
import { wrap, type ChildPool } from './shapes.js';

/** Kills the process or thread of a sandboxed job that goes on for too long after its cancellation. */
export class Sandboxes {
  readonly #busy = new WeakMap<Run, AbortController>();

  constructor(pool: ChildPool, killAfterSeconds: number) {
    wrap(pool, 'retain', (retain) => async (file) => {
      const run = platform.currentRun();
      const child = await retain(file);
      if (!run) return child;
      const done = new AbortController();
      const kill = async () => {
        await sleep(killAfterSeconds * 1000, done.signal);
        if (!done.signal.aborted) await pool.kill(child, 'SIGKILL').catch(() => {});
      };
      this.#busy.set(run, done);
      if (run.signal.aborted) void kill();
      else run.signal.addEventListener('abort', () => void kill(), { signal: done.signal });
      return child;
    });
  }

  /** The sandbox is free for another job. */
  done(run: Run): void {
    this.#busy.get(run)?.abort();
  }
}
