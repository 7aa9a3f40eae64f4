// What the course of a run does to its streams.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { assertFields, assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, typesOf } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { delivered, leaseLapsed } from '../support/markers.js';
import { newScope } from '../support/scope.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';
import { newStream, producer, Stream } from './streams.js';

await onBothDatabases(
  (database) => {
    const scope = newScope();
    let hub;
    before(async () => (hub = await startHub(scope, { 'record.database': await database.create(scope) })));
    after(() => scope.close());
    const report = (stream, ...types) => hub.publish(types.map((type) => event(type, stream.run)));

    for (const ending of ['Completed', 'Failed', 'Cancelled']) {
      test(`a run that is ${ending} closes its open streams, and every reader learns how`, async (t) => {
        const stream = await newStream(hub);
        const finished = new Stream(hub, stream.run, 'notes/early');
        await finished.create('done');
        await finished.close();
        const offset = await stream.append('so far');
        const polling = stream.read({ offset, live: 'long-poll' });
        const reader = await stream.follow(t);
        assert.equal(await stream.ending(), null);
        await report(stream, ending);

        assert.deepEqual([await stream.ending(), await finished.ending()], [ending, 'Finished']);
        assertFields(await reader.ended(), { streamClosed: true, ending, streamNextOffset: offset });
        for (const { headers } of [await polling, await stream.read()]) {
          assert.deepEqual([headers.get('stream-closed'), headers.get('trackside-stream-ending')], ['true', ending]);
        }
        const late = await stream.follow(t);
        assert.deepEqual([(await late.ended()).ending, late.text], [ending, 'so far']);
        assertProblem(await stream.request('POST', { body: 'more' }), 409, /closed/);
        assertProblem(await new Stream(hub, stream.run, 'new').request('PUT'), 409, /ended/);

        const { streams } = await hub.read(`/v1/runs/${stream.run}/streams`);
        assert.deepEqual(
          streams.map(({ name }) => name),
          ['answer', 'notes/early'],
        );
        assertFields(streams[0], {
          contentType: stream.contentType,
          size: 6,
          closed: true,
          ending,
          nextOffset: offset,
        });
      });
    }

    test('a lost run closes its streams as Lost, and they stay closed if it resumes', async (t) => {
      const stream = await newStream(hub, { leaseSeconds: 3 });
      await stream.append('half');
      const reader = await stream.follow(t);
      assertFields(await reader.ended(), { streamClosed: true, ending: 'Lost' });
      await report(stream, 'Waiting');
      await hub.runInState(stream.run, 'InProgress');
      assertProblem(await stream.request('POST', { body: 'more' }), 409, /closed/);
      await new Stream(hub, stream.run, 'another').create();
      await report(stream, 'Completed');
      assert.equal(await stream.ending(), 'Lost');
    });

    test('a stream stays open while a redelivery may come, and is Lost when none does', async (t) => {
      const [hopeful, hopeless] = await Promise.all(
        [600, 1].map((redeliverSeconds) => newStream(hub, { leaseSeconds: 2, redeliverSeconds })),
      );
      assert.equal((await (await hopeless.follow(t)).ended()).ending, 'Lost');
      await until('a presumed retry', async () => (await hub.read(`/v1/runs/${hopeful.run}`)).phase === 'Retrying');
      assert.equal(await hopeful.ending(), null);
    });

    test('a stream stays open across a wait, and goes on when the run is Resumed', async (t) => {
      const stream = await newStream(hub, { leaseSeconds: 3 });
      await stream.append('before ');
      await report(stream, 'Waiting');
      const reader = await stream.follow(t);
      await leaseLapsed(hub, 3);
      await report(stream, 'Resumed');
      await stream.create();
      await stream.append('after');
      await reader.has('before after');
      assert.equal(reader.control.attemptOffset, undefined);
    });

    test('a retry appends, says where its own bytes begin, and fences the attempt before it', async (t) => {
      const stream = await newStream(hub);
      const boundary = await stream.append('a false start. ', producer(1, 0));
      const reader = await stream.follow(t);
      assert.equal((await stream.read()).headers.get('trackside-attempt-offset'), null);
      await report(stream, 'Retrying', 'Started');
      await stream.create();
      await stream.append('The answer', producer(2, 0));
      await stream.create();
      assert.equal((await stream.request('POST', { body: 'zombie', ...producer(1, 1) })).status, 403);
      await report(stream, 'Completed');

      assertFields(await reader.ended(), { ending: 'Completed', attemptOffset: boundary });
      assert.equal(reader.text, 'a false start. The answer');
      assert.equal((await stream.read()).headers.get('trackside-attempt-offset'), boundary);
      assert.equal((await stream.read({ offset: boundary })).text, 'The answer');
      assert.equal((await hub.read(`/v1/runs/${stream.run}/streams`)).streams[0].attemptOffset, boundary);
    });

    test("an attempt that never wrote does not make an earlier one's half into a whole answer", async () => {
      const stream = await newStream(hub);
      await stream.append('half', producer(1, 0));
      await report(stream, 'Retrying', 'Started', 'Completed');
      const { headers } = await stream.read();
      const latest = await stream.read({ offset: headers.get('trackside-attempt-offset') ?? '-1' });
      assert.notDeepEqual([await stream.ending(), latest.text], ['Completed', 'half']);
    });

    test('a later attempt replaces a stream that was closed, and old offsets say so', async () => {
      const stream = await newStream(hub);
      const offset = await stream.append('old');
      const { headers } = await stream.read();
      await report(stream, 'Failed', 'Started');
      await stream.create();
      await stream.append('a new and longer answer');
      assert.deepEqual([(await stream.read()).text, await stream.ending()], ['a new and longer answer', null]);
      assertProblem(await stream.read({ offset }), 410, /offset/i);
      assert.equal((await stream.read({}, { headers: { 'if-none-match': headers.get('etag') } })).status, 200);
    });

    test('a stream needs a run, and cannot be forked', async () => {
      assertProblem(await new Stream(hub, 'unheard-of').request('PUT'), 404, /run/);
      assertProblem(await hub.get('/v1/runs/unheard-of/streams'), 404, /run/);
      const source = await newStream(hub);
      const headers = { 'stream-forked-from': source.path };
      assertProblem(await new Stream(hub, source.run, 'fork').request('PUT', { headers }), 400, /fork/i);
    });

    test('chunks reach neither the log nor its subscribers', async (t) => {
      const subscribers = await Promise.all(PROTOCOLS.map((protocol) => subscribe(t, protocol, hub)));
      const stream = await newStream(hub);
      await stream.append('OnlyForReaders');
      await report(stream, 'Completed');
      assert.doesNotMatch(JSON.stringify(await delivered(hub, subscribers)), /OnlyForReaders/);
      assert.deepEqual(typesOf(await hub.recorded({ run: stream.run })), ['Started', 'Completed']);
    });
  },
  { concurrency: true },
);
