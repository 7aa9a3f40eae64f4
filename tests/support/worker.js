// Drives scripted_worker.rs, a separate process that uses the worker library as a user's does.
import { startChild } from './child.js';
import { WORKER_BIN } from './programs.js';

/** @typedef {{ ended: string, outcome: string, ms: number }} Ending */

/**
 * @param {import('./scope.js').Owner} owner
 * @param {Record<string, unknown>} settings see scripted_worker.rs
 * @param {import('./child.js').ChildOptions & { binary?: string }} [options]
 */
export async function startWorker(owner, settings, { binary = WORKER_BIN, ...options } = {}) {
  const child = startChild(owner, binary, [JSON.stringify(settings)], options);
  await child.printed(/"ready"/);

  /** @type {Map<string, Ending>} */
  const endings = new Map();
  let read = 0;
  const readEndings = () => {
    const end = child.stdout.lastIndexOf('\n') + 1;
    for (const line of child.stdout.slice(read, end).split('\n')) {
      const report = line.includes('"ended"') && JSON.parse(line);
      if (report) endings.set(report.ended, report);
    }
    read = end;
    return endings;
  };
  /** @param {object} line */
  const send = (line) => void child.process.stdin.write(`${JSON.stringify(line)}\n`);
  /** @param {string} id */
  const ended = (id) => child.until(`run ${id} to end`, () => readEndings().get(id));

  return {
    child,
    /** Starts a run, or `count` runs, and does not wait. */
    start: send,
    ended,
    /** The runs that have ended so far. */
    endings: () => [...readEndings().values()],
    /**
     * Starts a run, or `count` runs, and waits for the last to end.
     * @param {{ id: string, count?: number } & Record<string, unknown>} script
     */
    run(script) {
      send(script);
      return ended(script.count ? `${script.id}-${script.count - 1}` : script.id);
    },
    /** @param {string} id a run that is at a `wait` step */
    release: (id) => send({ release: id }),
    kill: () => child.kill(),
    /** @returns {Promise<{ unsent: number, unrecorded: number, shed: number }>} */
    async shutdown() {
      child.process.stdin.end();
      await child.ended();
      return child.jsonLines().at(-1).shutdown;
    },
  };
}

/** @typedef {Awaited<ReturnType<typeof startWorker>>} Worker */
