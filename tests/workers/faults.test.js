// Each library bears the same faults in the same way.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { isOutcome, typesOf, uniqueName } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { until } from '../support/until.js';
import { LANGUAGES, startWorkerIn } from './languages.js';

const hub = await startHub({ after }, { 'auth.secret': SECRET, 'runs.lease': '2s' }, { token: mintToken({ scope: 'admin' }) });
const NOTHING_LOST = { unsent: 0, unrecorded: 0, shed: 0 };

describe('a worker', { concurrency: true }, () => {
  for (const language of LANGUAGES) {
    describe(`in ${language}`, { concurrency: false }, () => {
      async function linked(t, settings) {
        const link = await startProxy(t, hub.port);
        const token = mintToken({ scope: 'publish' });
        const worker = await startWorkerIn(t, language, { hub: link.url, token, drainMs: 30_000, ...settings });
        return { link, worker, id: uniqueName('run'), train: uniqueName('Train') };
      }

      for (const fault of ['cut', 'stall']) {
        test(`runs through a ${fault} in its link, and then delivers everything once`, async (t) => {
          const { link, worker, id, train } = await linked(t);
          link[fault]();
          worker.start({ id, train, count: 50 });
          await worker.ended(`${id}-49`);
          await until('an attempt to connect', () => link.connections > 0);
          link.restore();
          await hub.runInState(`${id}-49`, 'Completed');
          assert.deepEqual(await worker.shutdown(), NOTHING_LOST);
          assert.equal((await hub.recorded({ train })).length, 100);
        });
      }

      test('sheds steps before outcomes, and counts them', async (t) => {
        const { link, worker, id, train } = await linked(t, { queue: 50 });
        link.cut();
        worker.start({ id, train, count: 20, steps: Array(50).fill({ junction: 'step' }) });
        await worker.ended(`${id}-19`);
        link.restore();
        await hub.runInState(`${id}-19`, 'Completed');
        const { shed } = await worker.shutdown();
        const events = await hub.recorded({ train });
        assert.ok(shed > 0);
        assert.deepEqual([events.filter(isOutcome).length, events.length + shed], [20, 20 * 102]);
      });

      test('drains as it stops', async (t) => {
        const { worker, id, train } = await linked(t);
        worker.start({ id, train, count: 200 });
        assert.deepEqual(await worker.shutdown(), NOTHING_LOST);
        assert.equal((await hub.recorded({ train, type: 'Completed' })).length, 200);
      });

      test('stops without its hub, says what is unsent, and prints no token', async (t) => {
        const token = mintToken({ scope: 'publish' });
        const { link, worker, id } = await linked(t, { drainMs: 300, token });
        link.cut();
        worker.start({ id });
        assert.equal((await worker.ended(id)).outcome, 'Completed');
        assertFields(await worker.shutdown(), { unsent: 2, shed: 0 });
        assert.ok(!worker.child.stderr.includes(token));
      });

      test('loses only the run that its token does not cover', async (t) => {
        const { link, worker, id } = await linked(t, { token: mintToken({ scope: 'publish', trains: ['Mine'] }) });
        link.stall();
        for (const [n, train] of ['Mine', 'Theirs', 'Mine'].entries()) {
          worker.start({ id: `${id}-${n}`, train });
          await worker.ended(`${id}-${n}`);
        }
        link.restore();
        await hub.runInState(`${id}-0`, 'Completed');
        await hub.runInState(`${id}-2`, 'Completed');
        assert.equal((await hub.get(`/v1/runs/${id}-1`)).status, 404);
      });

      test('keeps its leases while it lives, and loses them when it is killed', async (t) => {
        const { worker, id } = await linked(t, { leaseMs: 2000 });
        worker.start({ id: `${id}-lost`, steps: [{ wait: true }] });
        worker.start({ id: `${id}-redelivered`, redeliverSeconds: 60, steps: [{ wait: true }] });
        worker.start({ id, steps: [{ sleepMs: 4000 }] });
        await hub.runInState(id, 'Completed');
        assert.deepEqual(typesOf(await hub.recorded({ run: id })), ['Started', 'Completed']);

        await worker.child.kill();
        assertFields(await hub.runInState(`${id}-lost`, 'Failed'), { failureException: 'WorkerLost', presumed: true });
        await until('a presumed retry', async () => (await hub.read(`/v1/runs/${id}-redelivered`)).phase === 'Retrying');
        (await linked(t)).worker.start({ id: `${id}-redelivered` });
        assert.equal((await hub.runInState(`${id}-redelivered`, 'Completed')).attempt, 2);
      });
    });
  }
});
