// A stock BullMQ queue on a real Redis, instrumented as an application would do it.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { instrument } from '../../sdk/js/dist/bullmq.js';
import { startChild } from '../support/child.js';
import { queuedFirst, uniqueName } from '../support/events.js';
import { defer } from '../support/scope.js';
import { until } from '../support/until.js';
import { startReporter } from './programs.js';

/** By their names in tests/package.json. */
export const LIBRARIES = { 'BullMQ 6': 'bullmq', 'BullMQ 5': 'bullmq5' };
export const LEASE_SECONDS = 2;

/** @param {{ data: any }} job */
export const tags = (job) => ({ tenant: job.data.tenant ?? 'acme' });

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {{ hub: import('../support/hub.js').Hub, redis: { port: number }, library?: string, via?: { url: string } }} site
 *   `via` is a proxy in front of the hub
 */
export async function startQueue(owner, { hub, redis, library = 'bullmq', via = hub }) {
  /** @type {typeof import('bullmq')} */
  const bullmq = await import(library);
  const [name, connection] = [uniqueName('jobs'), { host: '127.0.0.1', port: redis.port }];
  const { reporter, warnings } = startReporter(owner, via, { leaseSeconds: LEASE_SECONDS });
  /** @type {<Target extends { close(force?: boolean): Promise<void> }>(target: Target) => Target} */
  const own = (target) => {
    defer(owner, () => target.close(true));
    return instrument(target, { reporter, tags, killAfterSeconds: 0.2 });
  };
  const queue = own(new bullmq.Queue(name, { connection }));
  /** @param {{ id?: string }} job */
  const idOf = (job) => `${name}:${job.id}`;
  /** @param {{ id?: string }} job */
  const pathOf = (job) => `/v1/runs/${encodeURIComponent(idOf(job))}`;
  /** @param {{ id?: string }} job */
  const courseOf = async (job) =>
    queuedFirst(await hub.recorded({ run: idOf(job) }))
      .filter(({ eventType }) => eventType !== 'Progress')
      .map(({ eventType, attempt, presumed }) => `${eventType} ${attempt}${presumed ? ' presumed' : ''}`);

  return {
    ...{ bullmq, name, queue, reporter, warnings, idOf, pathOf, courseOf },
    flows: () => own(new bullmq.FlowProducer({ connection })),
    /**
     * A worker in the test's own process.
     * @param {string | import('bullmq').Processor} processor
     * @param {Partial<import('bullmq').WorkerOptions>} [options]
     */
    work: (processor, options) => own(new bullmq.Worker(name, processor, { connection, ...options })),
    /**
     * A worker in a process of its own, with the jobs of bullmq-jobs.js.
     * @param {Partial<import('bullmq').WorkerOptions>} options
     * @param {{ url: string }} [target]
     */
    startWorker(options, target = via) {
      const args = [join(import.meta.dirname, 'bullmq-worker.js'), library, name, JSON.stringify({ connection, ...options })];
      return startChild(owner, process.execPath, args, { env: { TRACKSIDE_HUB: target.url } });
    },
    /**
     * Waits until the job's run has had exactly these events, but for progress, and gives the run.
     * @param {{ id?: string }} job
     * @param {string[]} course each as `TYPE ATTEMPT`
     */
    async hasCourse(job, ...course) {
      await until(`${idOf(job)} to have its course`, async () => (assert.deepEqual(await courseOf(job), course), true));
      return hub.read(pathOf(job));
    },
  };
}
