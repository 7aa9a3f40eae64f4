import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { assertFields } from '../support/assertions.js';
import { outputOf } from '../support/child.js';
import { event, step, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { program, PYTHON } from '../support/programs.js';
import { until } from '../support/until.js';
import { startWorker } from '../support/worker.js';
import { PROMPT, raised, resolved, runEnding } from './alerts.js';
import { startReceiver, webhookTable } from './receiver.js';

const READER = fileURLToPath(new URL('read_otlp.py', import.meta.url));
const [TRACE, CALLER] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];
const traceparent = `00-${TRACE}-${CALLER}-01`;
const BEGAN = Date.now() - 60_000;
const at = (ms) => ({ timestamp: new Date(BEGAN + ms).toISOString() });

async function startTraced(t, answer) {
  const collector = await startReceiver(t, answer);
  const config = `[otlp]\nendpoint = "${collector.url}"\nheaders = { authorization = "Bearer collector" }`;
  const hub = await startHub(t, {}, { config });
  /** Every span up to now, as the official message definitions read it. */
  async function spans() {
    await hub.publish(wholeRun('marker', { trainName: 'Marker' }));
    await until('the last span', () => collector.accepted.some(({ text }) => text.includes('"Marker"')));
    const input = collector.accepted.map(({ text }) => text).join('\n');
    const lines = (await outputOf(PYTHON, [READER], { input })).trim().split('\n');
    return lines.map((line) => JSON.parse(line)).filter(({ name }) => name !== 'Marker');
  }
  return { hub, collector, spans };
}

describe('OTLP', { concurrency: true }, () => {
  test("has a run as a span in its caller's trace, with its steps as children", async (t) => {
    const { hub, collector, spans } = await startTraced(t);
    await hub.publish(event('Started', 'a', { traceparent, tags: { tenant: 'acme' }, ...at(0) }));
    await hub.publish(step('JunctionStarted', 'a', 0, at(100)), step('JunctionCompleted', 'a', 0, at(300)));
    await hub.publish(step('JunctionStarted', 'a', 1, at(400)), step('JunctionFailed', 'a', 1, at(700)));
    await hub.publish(event('Failed', 'a', { failureException: 'Declined', failureReason: 'no funds', ...at(900) }));

    const all = await spans();
    const [run, first, second, ...others] = all.toSorted((x, y) => x.startMs - y.startMs);
    assert.deepEqual(others, []);
    const times = (from, to) => ({ traceId: TRACE, startMs: BEGAN + from, endMs: BEGAN + to });
    assertFields(run, { name: 'Import', parentSpanId: CALLER, ...times(0, 900), isError: true, message: 'no funds' });
    assertFields(run.attributes, {
      'trackside.run.id': 'a',
      'trackside.attempt': 1,
      'trackside.state': 'Failed',
      'trackside.tag.tenant': 'acme',
      'error.type': 'Declined',
    });
    assert.ok(run.resource['service.name']);
    assertFields(first, { name: 'step 0', parentSpanId: run.spanId, ...times(100, 300), isError: false });
    assertFields(second, { name: 'step 1', parentSpanId: run.spanId, ...times(400, 700), isError: true });
    assert.equal(new Set(all.map(({ spanId }) => spanId).filter((id) => /^[0-9a-f]{16}$/.test(id))).size, 3);
    assert.equal(collector.accepted[0].path, '/v1/traces');
    assertFields(collector.accepted[0].headers, {
      authorization: 'Bearer collector',
      'content-type': 'application/json',
    });
  });

  test('has a span for each attempt, and a trace of its own for a run that was given none', async (t) => {
    const { hub, spans } = await startTraced(t);
    await hub.publish(
      [event('Started', 'a', at(0)), step('JunctionCompleted', 'a', 0, at(50)), event('Retrying', 'a', at(100))],
      [event('Started', 'a', at(200)), step('JunctionCompleted', 'a', 0, at(250)), event('Completed', 'a', at(300))],
      wholeRun('b', { trainName: 'Other' }),
    );
    const all = await spans();
    const named = (wanted) => all.filter(({ name }) => name === wanted);
    const attempts = named('Import');
    assert.deepEqual(
      attempts.map(({ attributes, startMs, endMs, isError }) => [
        attributes['trackside.attempt'],
        startMs - BEGAN,
        endMs - BEGAN,
        isError,
      ]),
      [
        [1, 0, 100, true],
        [2, 200, 300, false],
      ],
    );
    assert.deepEqual(
      named('step 0').map(({ parentSpanId }) => parentSpanId),
      attempts.map(({ spanId }) => spanId),
    );
    assert.equal(new Set(all.map(({ spanId }) => spanId)).size, 5);
    assert.match(attempts[0].traceId, /^[0-9a-f]{32}$/);
    assertFields(attempts[1], { traceId: attempts[0].traceId, parentSpanId: '' });
    assert.notEqual(named('Other')[0].traceId, attempts[0].traceId);
  });

  test("has a worker's run, and one whose worker was killed", async (t) => {
    const { hub, spans } = await startTraced(t);
    const worker = await startWorker(t, { hub: hub.url });
    await worker.run({ id: 'a', train: 'Import', traceparent, steps: [{ junction: 'Read' }] });
    await hub.runInState('a', 'Completed');
    await hub.publish(event('Started', 'lost', { trainName: 'Lost', leaseSeconds: 1, traceparent }));
    await hub.runInState('lost', 'Failed');
    const all = await spans();
    assert.deepEqual(
      all.map(({ name, traceId }) => `${name} ${traceId}`).sort(),
      ['Import', 'Lost', 'Read'].map((name) => `${name} ${TRACE}`),
    );
    assert.equal(all.find(({ name }) => name === 'Lost').attributes['error.type'], 'WorkerLost');
  });

  test('loses no span while the collector is down and the hub is killed', async (t) => {
    const { hub, collector, spans } = await startTraced(t, () => 503);
    await hub.publish(event('Started', 'open', at(0)), wholeRun('ended'));
    await until('a try', () => collector.tried.length > 0);
    await hub.kill();
    collector.answer = () => 200;
    await hub.start();
    await hub.publish(event('Completed', 'open'));
    const all = await spans();
    assert.deepEqual(
      all.map(({ attributes }) => attributes['trackside.run.id']),
      ['ended', 'open'],
    );
    assert.equal(all[1].startMs, BEGAN);
  });
});

describe('/metrics', { concurrency: true }, () => {
  const reaches = (hub, name, labels, value) =>
    until(`${name} to be ${value}`, async () => (assert.equal(await hub.metric(name, labels), value), true));

  test('has counts, durations and open alerts for each train, and promtool accepts it', async (t) => {
    const { url } = await startReceiver(t);
    const hub = await startHub(t, PROMPT, { config: webhookTable({ url }) });
    const train = { train: 'Import' };
    const timed = [event('Started', 'a', at(0)), event('Completed', 'a', at(2500))];
    await hub.publish(timed);
    await hub.publish(timed, event('Started', 'b', at(3000)), event('Failed', 'b', at(3500)));
    await hub.publish(runEnding('Failed', 'a "train"\\\nof its own'));
    const alert = await raised(hub, 'Import', 'Failing');
    for (const state of ['Completed', 'Failed']) await reaches(hub, 'runs_total', { ...train, state }, 1);
    await reaches(hub, 'run_duration_seconds_count', train, 2);
    await reaches(hub, 'run_duration_seconds_sum', train, 3);
    await reaches(hub, 'alerts_open', { ...train, kind: 'Failing' }, 1);
    await reaches(hub, 'alerts_open', {}, 2);
    await outputOf(program('promtool'), ['check', 'metrics'], { input: await hub.read('/metrics') });
    await hub.publish(runEnding('Completed', 'Import'));
    await resolved(hub, alert);
    await reaches(hub, 'alerts_open', train, 0);
  });

  test('gives a label to `limits.metric_trains` trains, and counts the others together', async (t) => {
    const hub = await startHub(t, { ...PROMPT, 'limits.metric_trains': 3 });
    await hub.publish(Array.from({ length: 10 }, (_, n) => runEnding('Failed', `Train${n}`)).flat());
    await reaches(hub, 'runs_total', { train: '(other)' }, 7);
    await reaches(hub, 'alerts_open', {}, 10);
    assert.equal(new Set((await hub.read('/metrics')).match(/train="[^"]*"/g)).size, 4);
  });
});
