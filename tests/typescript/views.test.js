// What a subscriber makes of the hub's events, as plain functions.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importSource } from './source.js';

const { advance, mergeSteps } = await importSource('view/run-view.ts');
const { advanceList } = await importSource('view/follow-runs.ts');
const { messageOf, stateOf } = await importSource('element/wording.ts');
const { Feed } = await importSource('reader/feed.ts');
const { watch } = await importSource('reader/watch.ts');
const { EventStreamParser } = await importSource('reader/event-stream.ts');

const said = (eventType, trainState, fields) => ({ eventType, eventId: eventType, externalId: 'r', trainState, attempt: 1, ...fields });
const started = said('Started', 'InProgress');
const lost = said('Failed', 'Failed', { presumed: true, failureException: 'WorkerLost' });
const retrying = said('Retrying', 'InProgress', { phase: 'Retrying', presumed: true, failureException: 'WorkerLost' });
const waiting = said('Waiting', 'InProgress', { phase: 'Waiting', reason: 'approval' });
const completed = said('Completed', 'Completed', { output: 1 });

function shown(...events) {
  const run = events.reduce(advance, undefined);
  return [stateOf({ run, status: 'connected' }).label, messageOf(run)].filter(Boolean).join(' / ');
}

test('a run is shown as its latest event says it stands, whatever the type of that event', () => {
  const progress = { progress: { done: 1, total: 2 } };
  assert.equal(shown(said('Queued', 'Pending')), 'Queued');
  assert.equal(shown(started, waiting), 'Waiting / approval');
  assert.equal(shown(started, waiting, said('Progress', 'InProgress', { phase: 'Waiting', ...progress })), 'Waiting / approval');
  assert.equal(shown(started, said('Progress', 'InProgress', progress), waiting, said('Resumed', 'InProgress')), 'Running / 1 of 2');
  assert.equal(shown(started, retrying), 'Retrying / WorkerLost');
  assert.equal(shown(started, lost), 'Worker lost / WorkerLost');
  assert.equal(shown(started, lost, said('Resumed', 'InProgress')), 'Running');
  assert.equal(shown(started, { ...lost, failureException: 'OutcomeLost' }), 'Outcome lost / OutcomeLost');
  assert.equal(shown(completed, said('Started', 'Completed'), said('Failed', 'Completed', { failureException: 'X' })), 'Completed');
  assert.equal(shown(said('Teleported', 'InProgress')), 'Running');
});

test('an earlier attempt is ignored, unless the hub corrects itself or sends a snapshot', () => {
  const second = { ...started, attempt: 2 };
  assert.equal(shown(second, completed), 'Running (attempt 2)');
  assert.equal(shown(second, { ...completed, correction: true }), 'Completed');
  assert.equal(shown(second, { ...completed, snapshot: true }), 'Completed');
  assert.equal([completed, second].reduce(advance, undefined).output, undefined);
});

test('steps are in order, a start never undoes an end, and the latest 100 are kept', () => {
  const step = (position, state) => ({ position, state, name: 'x' });
  assert.deepEqual(mergeSteps([step(1, 'Failed')], [step(1, 'InProgress'), step(0, 'InProgress')]), [
    step(0, 'InProgress'),
    step(1, 'Failed'),
  ]);
  const many = mergeSteps([], Array.from({ length: 150 }, (_, position) => step(position, 'Completed')));
  assert.deepEqual([many.length, many[0].position], [100, 50]);
});

test('a full list takes new runs, and not old ones that stir', () => {
  const events = [['a', started], ['b', started], ['c', started], ['a', completed], ['b', completed]];
  const runs = events.reduce((list, [externalId, event]) => advanceList(list, { ...event, externalId }, 2), []);
  assert.deepEqual(runs.map((run) => `${run.externalId} ${run.phase}`), ['c Running', 'b Ended']);
});

test('a repeated event is passed on only if it is a correction, or a snapshot with another state', () => {
  const passed = [];
  const feed = new Feed({ run: 'r', live: true }, { onEvent: (event) => passed.push(event.eventType) });
  const snapshot = { ...started, snapshot: true };
  for (const event of [started, snapshot, lost, snapshot, snapshot, { ...lost, correction: true }]) {
    feed.take({ type: 'event', event });
  }
  assert.deepEqual(passed, ['Started', 'Failed', 'Started', 'Failed']);
});

test('watch resolves only with an outcome at which the run stands', async () => {
  let deliver;
  const outcome = watch({ subscribe: (_, { onEvent }) => ((deliver = onEvent), { close() {} }) }, 'r', {});
  const corrected = { ...completed, correction: true };
  const early = [said('Queued', 'Pending'), waiting, retrying, said('Failed', 'InProgress'), { ...started, attempt: 2 }];
  [...early, completed, corrected].forEach((event) => deliver(event));
  assert.equal(await outcome, corrected);
});

test('an event stream gives the same messages wherever its bytes are cut', () => {
  const bytes = Buffer.from('retry: 1000\n\n: ping\n\nid: 1\ndata: {"a":"🚂\u2028"}\n\ndata:b\r\ndata: c\r\n\r\ndata: cut');
  for (let cut = 0; cut <= bytes.length; cut++) {
    const parser = new EventStreamParser();
    const messages = [bytes.subarray(0, cut), bytes.subarray(cut)].flatMap((part) => parser.push(part));
    assert.deepEqual(messages.map(({ data }) => data), ['{"a":"🚂\u2028"}', 'b\nc']);
  }
});
