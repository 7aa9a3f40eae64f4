import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { newScope } from '../support/scope.js';
import { LANGUAGES } from '../workers/languages.js';
import { runCampaign } from './campaign.js';
import { figuresOf } from './figures.js';
import { emptyHistory, isOutcome } from './history.js';
import { judgeLevel } from './level.js';
import { PROMISES, check } from './promises/index.js';

const scope = newScope();
const plan = { seed: 1, faults: 20, runs: 600, rate: 10, bulk: 10, overlap: 6 };
const history = emptyHistory();
await runCampaign(scope, history, plan).finally(scope.close);

test('a short campaign breaks no promise, and crashes nothing', (t) => {
  t.diagnostic(JSON.stringify(figuresOf(history)));
  assert.deepEqual(check(history), []);
  assert.deepEqual(history.crashes, []);
});

test('it puts each library, a failover, a full backlog and a repeat to the test', () => {
  const figures = figuresOf(history);
  for (const counted of ['failovers', 'events shed in floods', 'of which repeats'])
    assert.ok(figures[counted], counted);
  const writers = new Set(history.streams.filter(({ acknowledged }) => acknowledged).map(({ writer }) => writer));
  assert.deepEqual([...writers].sort(), ['HTTP', ...LANGUAGES].sort());
});

/** Frames are most of a history, and no damage changes one, so a copy shares them. */
function copyOfHistory() {
  const { logs, subscribers, ...rest } = history;
  return {
    ...structuredClone(rest),
    logs: logs.map((log) => ({ ...log, events: [...log.events] })),
    subscribers: subscribers.map((subscriber) => ({
      ...subscriber,
      subscriptions: subscriber.subscriptions.map((each) => ({ ...each, frames: [...each.frames] })),
    })),
  };
}

const remove = (list, isUnwanted) => list.splice(0, list.length, ...list.filter((item) => !isUnwanted(item)));
const subscriptionsOn = (feed, { subscribers }) => subscribers[0].subscriptions.filter((each) => each.feed === feed);
const hasEvents = ({ frames }) => frames.some(isOutcome);

/** A live subscription's frames, with the start and the true outcome of one run among them. */
function wholeLiveRun(copy) {
  for (const { frames } of subscriptionsOn('live', copy)) {
    for (const outcome of frames.filter((frame) => isOutcome(frame) && !frame.presumed && frame.attempt === 1)) {
      const [start, ...rest] = frames.filter(({ run }) => run === outcome.run);
      if (start.type === 'Started' && rest.length === 1) return { frames, start, outcome };
    }
  }
  return assert.fail('No run was seen whole on the live feed.');
}

/** Adds a flood of two events, of which the subscriber gets the second. */
function halfLostFlood(copy, { told, counted }) {
  const [{ name, subscriptions }] = copy.subscribers;
  subscriptions.push({
    feed: 'live',
    frames: [
      { type: 'gap', dropped: told },
      { type: 'Completed', id: 'second' },
    ],
  });
  copy.floods.push({ subscriber: name, subscription: subscriptions.length - 1, ids: ['first', 'second'], counted });
}

const CLEAN_SHUTDOWN = { unsent: 0, unrecorded: 0, shed: 0 };
const UNRECORDED_RUN = {
  name: 'ghost',
  site: 'north',
  report: CLEAN_SHUTDOWN,
  endings: [{ ended: 'ghost:0', outcome: 'Completed' }],
};

/** A subscriber gets a `gap`, and then a run's start and outcome without its step. */
function lostStep({ lives, logs, subscribers }, { stepAt, gapAt }) {
  const [start, step, outcome] = ['Started', 'JunctionStarted', 'Completed'].map((type) => ({
    type,
    id: type,
    run: 'ghost:0',
    happenedAt: stepAt,
    at: 3,
  }));
  lives.push({ ...UNRECORDED_RUN, records: 'bus' });
  logs[0].events.push(start, step, outcome);
  subscribers[0].subscriptions.push({ feed: 'live', frames: [{ type: 'gap', dropped: 1, at: gapAt }, start, outcome] });
}

/** An event of a run that every campaign completes in its first attempt. */
const lastWord = (fields) => ({
  id: 'last',
  run: 'last:north-1',
  type: 'Completed',
  state: 'Completed',
  attempt: 1,
  ...fields,
});

/** Damages what the second hub of the north has of a stream that was written to its end. */
const inStream = (damage) => (copy) =>
  damage(copy.streams.find(({ site, ending }) => site === 'north' && ending === 'Finished').reads['north-2']);

const failuresDelivered = ({ deliveries }) =>
  deliveries.filter(({ site, webhook, isAccepted }) => site === 'north' && webhook === 'failures' && isAccepted);

/** Damages a hub's alerts, given with the first raising and resolving of one train's. */
const inAlerts =
  (damage) =>
  ({ alerts: [{ events }] }) =>
    damage(events, ...events.filter(({ train }) => train === 'Overdue-north'));

// For each promise in turn: what the checker must say, and the damage to the real history that must make it.
const SABOTAGE = [
  {
    'was held up': ({ probes }) => (probes.find(({ kind }) => kind === 'run').failure = 'no end'),
    'no run was probed': ({ probes }) => remove(probes, ({ kind }) => kind === 'run'),
  },
  {
    'has no outcome in the record': ({ logs: [{ events }] }) => {
      const { run } = events.find(({ state }) => state === 'InProgress');
      remove(events, (event) => event.run === run && isOutcome(event));
    },
    'never saw it end': (copy) => {
      const { run } = wholeLiveRun(copy).outcome;
      for (const { frames } of copy.subscribers[0].subscriptions)
        remove(frames, (frame) => frame.run === run && isOutcome(frame));
    },
  },
  {
    'was acknowledged': ({ logs, acknowledged }) =>
      logs.forEach(({ events }) => remove(events, ({ id }) => id === acknowledged[0].id)),
    'was Completed, and the record has': ({ lives }) => lives.push({ ...UNRECORDED_RUN, records: 'itself' }),
    'gives another log': ({ logs }) => logs[1].events.reverse(),
    'read another log': (copy) => remove(subscriptionsOn('record', copy).find(hasEvents).frames, isOutcome),
    'had its cursor refused': (copy) => subscriptionsOn('record', copy)[0].frames.push({ type: 'reset' }),
  },
  {
    'live subscription .* twice': (copy) => {
      const { frames, start } = wholeLiveRun(copy);
      frames.push(start);
    },
    'record feed.* twice': (copy) =>
      copy.subscribers[0].subscriptions.push(subscriptionsOn('record', copy).find(hasEvents)),
    'go back to running': (copy) => {
      const { frames, start } = wholeLiveRun(copy);
      frames.push(...frames.splice(frames.indexOf(start), 1));
    },
    'go back to running, by Resumed': (copy) => {
      const { frames, start } = wholeLiveRun(copy);
      frames.push({ ...start, id: 'revival', type: 'Resumed' });
    },
    'after its true one': (copy) => {
      const { frames, outcome } = wholeLiveRun(copy);
      frames.push({ ...outcome, id: 'verdict', type: 'Failed', presumed: true });
    },
  },
  { 'was held up': ({ probes }) => (probes.find(({ kind }) => kind === 'delivery').failure = 'no outcome') },
  {
    'was told of 0': (copy) => halfLostFlood(copy, { told: 0, counted: 1 }),
    'its hub counted 0': (copy) => halfLostFlood(copy, { told: 1, counted: 0 }),
    'or more, and counted 0': ({ lives }) => lives.push({ ...UNRECORDED_RUN, records: 'hub' }),
    untold: (copy) => lostStep(copy, { stepAt: 2, gapAt: 1 }),
  },
  {
    'memory of .* reached': ({ gauges }) => (gauges.find(({ what }) => what.startsWith('memory')).value *= 1000),
    'queue of .* reached': ({ gauges }) => (gauges.find(({ what }) => what.startsWith('events')).value = 1e6),
  },
  {
    differs: ({ holdings }) => (holdings[2].files['both/stray'] = { sha256: '0', properties: '{}' }),
    'has lost': ({ fates }) => fates.push({ path: 'both/gone', sha256: '0' }),
    'which was deleted': ({ fates, holdings }) => {
      fates.push({ path: 'both/back' });
      for (const { files } of holdings) files['both/back'] = { sha256: '0', properties: '{}' };
    },
  },
  {
    'a query of north-2 has .* in attempt 9': ({ answers }) => answers[1].queried.set('last:north-1', 'in attempt 9'),
    'the log of south has last:south InProgress': ({ logs }) =>
      remove(logs[2].events, (event) => event.run === 'last:south' && isOutcome(event)),
    'a late subscriber of north-1 has .* undefined': ({ answers }) => answers[0].late.frames.splice(0),
    'on the record feed, has .*Waiting': (copy) =>
      subscriptionsOn('record', copy)
        .at(-1)
        .frames.push(lastWord({ state: 'InProgress', phase: 'Waiting' })),
    'on the live feed, has .* Failed': (copy) =>
      subscriptionsOn('live', copy)
        .at(-1)
        .frames.push(lastWord({ state: 'Failed' })),
    'on the live feed, has .* attempt 2': (copy) =>
      subscriptionsOn('live', copy)
        .at(-1)
        .frames.push(lastWord({ attempt: 2 }), lastWord()),
  },
  {
    'was held up': ({ probes }) => (probes.find(({ kind }) => kind === 'commit').failure = 'no answer'),
    'oldest run touched 5000 pages': ({ costs }) => (costs[0].pages = 5000),
    'no read was measured': ({ costs }) => costs.splice(0),
  },
  {
    'lacks 1 acknowledged': inStream((read) => (read.text = read.text.slice(0, -1))),
    'is not what was written': inStream((read) => (read.text = read.text.replace(/^.*?;/, '$&$&'))),
    'is still open': inStream((read) => delete read.ending),
    'is Lost, and should be Finished': inStream((read) => (read.ending = 'Lost')),
    'gives 404': inStream((read) => (read.refusal = 404)),
    'and not whole': ({ streams }) => (streams.find(({ ending }) => ending === 'Completed').written += 'more'),
    'differ on the stream': ({ streams }) =>
      (streams.find(({ writer }) => writer === 'Python').reads['north-2'].ending = 'Cancelled'),
    'an append .* got 409': ({ streams }) => (streams[0].refusal = '409'),
  },
  {
    'never got': (copy) => {
      const [{ id }] = failuresDelivered(copy);
      for (const delivery of copy.deliveries) delivery.isAccepted &&= delivery.id !== id;
    },
    'out of order': (copy) => copy.deliveries.unshift(failuresDelivered(copy).at(-1)),
    'which the record lacks': ({ alerts }) => alerts[0].events.pop(),
    'under two ids': (copy) => copy.deliveries.push({ ...failuresDelivered(copy)[0], id: 'msg_new' }),
    'two bodies under the id': (copy) => (failuresDelivered(copy).at(-1).id = failuresDelivered(copy)[0].id),
    'wrongly signed': ({ deliveries }) => (deliveries[0].sentAt += 1),
  },
  {
    'raised twice': inAlerts((events, raised) =>
      events.splice(events.indexOf(raised), 0, { ...raised, alert: 'twin' }),
    ),
    'resolved while it was not open': inAlerts((events, _, resolved) => events.push(resolved)),
    'Overdue .* times, .* AlertRaised': inAlerts((events, raised) =>
      remove(events, ({ alert }) => alert === raised.alert),
    ),
    'Overdue .* times, .* AlertResolved': inAlerts((events, _, resolved) =>
      remove(events, (each) => each === resolved),
    ),
    'had no cause': inAlerts((events, raised) => events.push({ ...raised, kind: 'Missed', alert: 'false' })),
    'lists other open alerts': ({ alerts }) => alerts[1].open.push('forgotten'),
  },
  {
    'was held up': ({ probes }) => (probes.find(({ kind }) => kind === 'takeover').failure = 'no new lease'),
    'no takeover was probed': ({ probes }) => remove(probes, ({ kind }) => kind === 'takeover'),
  },
];

for (const [index, promise] of Object.keys(PROMISES).entries()) {
  describe(`the checker finds "${promise}" broken`, () => {
    for (const [finding, damage] of Object.entries(SABOTAGE[index])) {
      test(finding, () => {
        const copy = copyOfHistory();
        damage(copy);
        assert.match([...PROMISES[promise](copy)].join('\n'), new RegExp(finding));
      });
    }
  });
}

test('the checker accepts a gap that overtook the start of the run whose step was shed', () => {
  const copy = copyOfHistory();
  lostStep(copy, { stepAt: 1, gapAt: 2 });
  assert.deepEqual([...PROMISES['Loss is never silent'](copy)], []);
});

test('the checker accepts a wrong attempt on the live feed that a correction withdrew', () => {
  const copy = copyOfHistory();
  subscriptionsOn('live', copy)
    .at(-1)
    .frames.push(lastWord({ id: 'early', attempt: 2 }), lastWord({ correction: true }));
  assert.deepEqual(check(copy), []);
});

test("the soak's judge accepts a cache that fills and a passing peak, and finds a slow leak", () => {
  const series = (at) => Array.from({ length: 120 }, (_, sample) => at(sample));
  for (const unit of ['memory, MiB', 'disk, MiB', 'descriptors']) {
    const isLevel = (at) => judgeLevel(unit, series(at)).isLevel;
    assert.ok(
      isLevel((sample) => Math.min(50, 2 * sample)),
      unit,
    );
    assert.ok(
      isLevel((sample) => (sample > 115 ? 500 : 50)),
      unit,
    );
    assert.ok(!isLevel((sample) => 50 + sample / 5), unit);
  }
});
