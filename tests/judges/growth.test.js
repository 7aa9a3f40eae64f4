// One job of ten times the size may not cost much more than ten jobs. Quadratic work would cost
// ten times as much.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { event, step, uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { subscribe } from '../support/subscriber.js';
import { processorMs } from '../support/usage.js';

const MOST_RATIO = 4;
const NOISE_MS = 300;

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const JOBS = {
  'the runs in a request': (_, hub, id, size) => hub.publish(times(100 * size, (n) => wholeRun(`${id}-${n}`)).flat()),
  'the steps of a run': async (_, hub, id, size) => {
    await hub.publish(
      event('Started', id),
      times(200 * size, (position) => step('JunctionCompleted', id, position)),
    );
    await hub.read(`/v1/runs/${id}`);
  },
  'the log lines of a run': (_, hub, id, size) =>
    hub.publish(times(300 * size, (n) => ({ eventType: 'Log', externalId: id, level: 'info', message: `line ${n}` }))),
  'the members of an output': (_, hub, id, size) =>
    hub.publish(wholeRun(id, { output: Object.fromEntries(times(6000 * size, (n) => [`k${n}`, n])) })),
  'the open runs in a heartbeat and a snapshot': async (t, hub, id, size) => {
    const runs = times(100 * size, (n) => `${id}-${n}`);
    await hub.publish(runs.map((run) => event('Started', run, { trainName: id, leaseSeconds: 600 })));
    await hub.publish({ eventType: 'Heartbeat', runs });
    const subscriber = await subscribe(t, 'websocket', hub, { train: id, snapshot: true });
    await subscriber.until('the snapshot', () => subscriber.events.length === runs.length);
  },
};

for (const [what, job] of Object.entries(JOBS)) {
  test(`cost grows no faster than ${what}`, async (t) => {
    const hub = await startHub(t);
    const costOf = async (count, size) => {
      const before = processorMs(hub.child);
      for (let done = 0; done < count; done += 1) await job(t, hub, uniqueName('job'), size);
      return processorMs(hub.child) - before;
    };
    const [tenSmall, oneLarge] = [await costOf(10, 1), await costOf(1, 10)];
    t.diagnostic(`ten small: ${tenSmall} ms of processor time; one large: ${oneLarge} ms`);
    assert.ok(oneLarge <= MOST_RATIO * tenSmall + NOISE_MS);
  });
}
