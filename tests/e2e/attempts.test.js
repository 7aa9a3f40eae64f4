// Promise 9 for runs that do more than start and end: every view gives one state and one attempt.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, isOutcome, step, typesOf, uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startRedis } from '../support/redis.js';
import { standing } from '../support/standing.js';
import { until } from '../support/until.js';
import { watchEveryWay } from '../support/views.js';
import { watchedSite } from '../support/watched-site.js';

const bare = (eventType, externalId) => ({ eventType, externalId, trainName: 'Import' });
const fateOf = ({ ending, failureException }) => failureException ?? ending;

/** What each mark in a course adds to its event: `Started#2` is the start of attempt 2. */
const MARKS = {
  '@': (time) => ({ timestamp: `2026-03-01T${time}:00Z` }),
  '#': (attempt) => ({ attempt: Number(attempt) }),
  '~': (metadataId) => ({ metadataId: Number(metadataId) }),
};
const OWN_FIELDS = { Progress: { progress: { done: 1 } }, Waiting: { reason: 'children' } };

function eventsOf(course, id) {
  return course.split(' ').map((word) => {
    const [type, mark, value] = word.split(/([@#~])/);
    return event(type, id, { ...OWN_FIELDS[type], ...MARKS[mark]?.(value) });
  });
}

/** What is sent, in the order of its arrival, and what then became of each attempt. */
const COURSES = {
  // Clocks decide nothing.
  'Completed@09:30 Started@09:31': 'Completed',
  'Completed@09:30 Started@11:30': 'Completed',
  'Started@09:31 Failed@09:30': 'Failed',
  'Started@09:30 Failed@09:31 Started@09:10 Completed@09:11': 'Failed Completed',
  // Starts and outcomes pair off.
  'Failed Started Started': 'Failed Running',
  'Started Retrying': 'Retrying',
  'Started Retrying Started Completed': 'Retrying Completed',
  'Started Cancelled Completed': 'Cancelled',
  // `attempt` and `metadataId` decide where they are given.
  'Started#1 Started#2': 'Superseded Running',
  'Started#1 Started#2 Completed#2 Progress#1': 'Superseded Completed',
  'Completed#2 Started#2 Retrying#1 Started#1': 'Retrying Completed',
  'Started~1 Started~2 Completed~2': 'Superseded Completed',
  'Started~1 Started~2 Failed~1': 'Failed Running',
  'Started~1 Started~2 Completed~2 Failed~1': 'Failed Completed',
  // Queues and waits.
  Queued: 'Queued',
  'Queued Started': 'Running',
  'Queued Cancelled': 'Cancelled',
  'Started Queued': 'Running',
  'Started~1 Completed~1 Queued~1': 'Completed',
  'Started Completed Queued Started': 'Completed Running',
  'Started Waiting Progress': 'Waiting',
  'Started Waiting Resumed': 'Running',
  'Started Waiting Completed': 'Completed',
  'Started Completed Waiting Resumed': 'Completed',
};

await onBothDatabases((database) => {
  const site = watchedSite(database);
  const inTurns = async (requests) => {
    for (const [n, request] of requests.entries()) await site.hubs[n % 2].publish(request);
  };
  const WAYS = {
    'in one request': (events) => site.hub.publish(events),
    'to two hubs in turn': inTurns,
    'over the bus': (events) => site.redis.publishAll(events),
  };

  describe('every view agrees after', { concurrency: 4 }, () => {
    for (const [course, fates] of Object.entries(COURSES)) {
      test(course, async () => {
        const attempts = fates.split(' ');
        for (const [way, send] of Object.entries(WAYS)) {
          const id = uniqueName(way.replaceAll(' ', '-'));
          await send(eventsOf(course, id));
          await site.agreeOn(id, standing(attempts.at(-1), attempts.length));
          await until(`the attempts of ${id}`, async () => {
            const run = await site.hub.read(`/v1/runs/${id}`);
            assert.equal(run.attempts.map((attempt) => fateOf(attempt) ?? run.phase).join(' '), fates);
            return true;
          });
        }
      });
    }
  });

  test('an outcome, then its start by a clock that is ahead, with no event ids, is one attempt', async () => {
    const id = uniqueName('run');
    await inTurns(eventsOf('Completed@09:30 Started@09:31', id).map(({ eventId, ...rest }) => rest));
    await site.agreeOn(id, standing('Completed'));
  });

  describe('with only the three required fields', () => {
    for (const [types, expected] of [
      ['Started Failed Started Completed', standing('Completed', 2)],
      ['Started Completed Started Completed', standing('Completed', 2)],
      ['Started Retrying Started Retrying Started', standing('Running', 3)],
      ['Started Waiting Resumed Waiting', standing('Waiting')],
    ]) {
      for (const times of [1, 2]) {
        test(`${types}, each posted ${times === 1 ? 'once' : 'twice'}, is attempt ${expected.attempt}`, async () => {
          const id = uniqueName('bare');
          await inTurns(types.split(' ').flatMap((type) => Array(times).fill(bare(type, id))));
          await site.agreeOn(id, expected);
          assert.equal(typesOf(await site.hub.recorded({ run: id })).join(' '), types);
        });
      }
    }

    test('a request with a whole run counts once when it is sent twice', async () => {
      const id = uniqueName('bare');
      const request = [bare('Started', id), bare('Completed', id)];
      await inTurns([request, request, request]);
      await site.agreeOn(id, standing('Completed'));
      assert.deepEqual(typesOf(await site.hub.recorded({ run: id })), ['Started', 'Completed']);
    });
  });

  test('the failure of the older of two overlapping runs is in the statistics', async () => {
    const [id, trainName] = [uniqueName('run'), uniqueName('Overlap')];
    const of = (type, metadataId, fields) => event(type, id, { trainName, metadataId, ...fields });
    const failure = { failureException: 'Oom', failureReason: 'out of memory' };
    await inTurns([of('Started', 1), of('Started', 2), of('Failed', 1, failure), of('Completed', 2)]);
    const { attempts } = await site.agreeOn(id, standing('Completed', 2));
    assertFields(attempts[0], { attempt: 1, ending: 'Failed', ...failure });
    const { trains } = await site.hub.read('/v1/trains', { train: trainName });
    assertFields(trains[0], { running: 0, completed: 1, failed: 1 });
  });

  test('a displaced attempt has an end, and no subscriber is sent an outcome for it', async () => {
    const id = uniqueName('run');
    await inTurns([
      event('Started', id, { attempt: 1 }),
      step('JunctionStarted', id, 0),
      event('Started', id, { attempt: 2 }),
    ]);
    const { attempts } = await site.agreeOn(id, standing('Running', 2));
    assert.ok(Date.parse(attempts[0].endedAt) >= Date.parse(attempts[0].startedAt));
    for (const subscriber of [...site.live, ...site.record])
      assert.deepEqual(subscriber.eventsOf(id).filter(isOutcome), []);
  });

  test('an id that is used again after a restart has its outcome live as the record has it, once', async (t) => {
    const redis = await startRedis(t);
    const hub = await startHub(t, { 'bus.redis': redis.url, 'record.database': await database.create(t) });
    const cases = Object.entries({ posted: (events) => hub.publish(events), bus: redis.publishAll }).map(
      ([way, send]) => ({ way, send, first: wholeRun(`repeated-${way}`) }),
    );
    for (const { way, first } of cases) {
      await hub.publish(first, wholeRun(`again-${way}`), wholeRun(`numbered-${way}`, { attempt: 1, metadataId: 1 }));
      await hub.publish(
        event('Started', `open-${way}`),
        event('Retrying', `open-${way}`),
        event('Started', `open-${way}`),
      );
    }
    await hub.stop();
    await hub.start();
    const { live, agreeOn } = await watchEveryWay(t, [hub]);

    for (const { way, send, first } of cases) {
      const ids = ['again', 'numbered', 'open', 'repeated'].map((name) => `${name}-${way}`);
      const [again, numbered, open, repeated] = ids;
      await send([event('Started', again), event('Failed', again)]);
      await send(['Started', 'Failed'].map((type) => event(type, numbered, { attempt: 1, metadataId: 2 })));
      await send([event('Failed', open)]);
      await send([...first, event('Started', repeated), event('Failed', repeated)]);
      for (const id of ids) {
        await agreeOn(id, standing('Failed', 2));
        for (const subscriber of live) {
          const failures = subscriber.eventsOf(id).filter(({ eventType }) => eventType === 'Failed');
          assert.deepEqual(
            failures.map(({ attempt }) => attempt),
            [2],
            `${id} on ${subscriber.protocol}`,
          );
        }
      }
    }
  });
});
