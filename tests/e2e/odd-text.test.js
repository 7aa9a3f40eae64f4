// What Python and JavaScript really write, and JSON in the strict sense does not allow.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertFields, assertProblem } from '../support/assertions.js';
import { onBothDatabases } from '../support/databases.js';
import { event, uniqueName } from '../support/events.js';
import { trackside } from '../support/hub.js';
import { standing } from '../support/standing.js';
import { until } from '../support/until.js';
import { watchedSite } from '../support/watched-site.js';

/** JSON.stringify writes each half as an escape. */
const HALVES = {
  'bad \ud83d': 'bad \ufffd',
  '\ude00 bad': '\ufffd bad',
  '\ud83d\ud83d\ude00 \ud83d\n': '\ufffd😀 \ufffd\n',
  'only its name: \\ud83d': 'only its name: \\ud83d',
};

await onBothDatabases((database) => {
  const site = watchedSite(database);
  const WAYS = {
    'in a post': (events) => site.hub.publish(events),
    'on the bus': (events) => site.redis.publishAll(events),
    'from `trackside publish`': async (events) => {
      const { code, stderr } = await trackside(['publish', '--hub', site.hub.url], { input: JSON.stringify(events) });
      assert.equal(code, 0, stderr);
    },
  };

  for (const [way, send] of Object.entries(WAYS)) {
    test(`half a character ${way} is kept as U+FFFD, in any field`, async () => {
      for (const [sent, kept] of Object.entries(HALVES)) {
        const id = uniqueName('run');
        await send([
          event('Started', id, { tags: { note: sent }, input: { [sent]: sent } }),
          event('Log', id, { message: sent }),
          event('Failed', id, { failureReason: sent }),
        ]);
        const run = await site.agreeOn(id, standing('Failed'));
        assertFields(run, { failureReason: kept, tags: { note: kept }, input: { [kept]: kept } });
        for (const subscriber of [...site.live, ...site.record])
          assert.equal((await subscriber.outcome(id)).failureReason, kept);
        const line = await until('the line', async () => (await site.hub.read(`/v1/runs/${id}/logs`)).logs[0]);
        assert.equal(line.message, kept);
      }
    });

    test(`a long traceback ${way} loses its middle, and says so`, async () => {
      const id = uniqueName('run');
      const [first, last] = ['Traceback (most recent call last):\n', 'KeyError: "größe"'];
      const frames = Array.from({ length: 600 }, (_, n) => `  File "€/job.py", line ${n}, in étape\n`);
      await send([event('Failed', id, { failureReason: first + frames.join('') + last })]);
      const { failureReason } = await site.agreeOn(id, standing('Failed'));
      assert.ok(
        failureReason.startsWith(first + frames[0]) && failureReason.endsWith(frames.at(-1) + last),
        failureReason,
      );
      assert.doesNotMatch(failureReason, /line 300,|\ufffd/);
      assert.match(failureReason, /…|\.\.\.|cut|left out/);
      for (const subscriber of site.live) assert.equal((await subscriber.outcome(id)).failureReason, failureReason);
    });
  }

  test('half a character in an output is kept as U+FFFD', async () => {
    const [posted, broadcast] = [uniqueName('posted'), uniqueName('bus')];
    const output = { text: 'bad \ud83d' };
    await site.hub.publish(event('Completed', posted, { output }));
    await site.redis.publish(event('Completed', broadcast, { output: JSON.stringify(output) }));
    for (const id of [posted, broadcast]) {
      assert.deepEqual((await site.agreeOn(id, standing('Completed'))).output, { text: 'bad \ufffd' });
      for (const subscriber of site.live)
        assert.deepEqual((await subscriber.outcome(id)).output, { text: 'bad \ufffd' });
    }
  });

  for (const word of ['NaN', 'Infinity', '-Infinity']) {
    test(`${word} is refused by its name, with what to send instead`, async () => {
      for (const field of [`"output": {"loss": ${word}}`, `"input": [1, ${word}]`, `"progress": {"done": ${word}}`]) {
        const body = `{"eventType": "Completed", "externalId": "refused", "trainName": "Train", ${field}}`;
        const answer = await site.hub.post('/v1/events', body);
        assertProblem(answer, 400, new RegExp(word.replace('-', '')));
        assert.match(answer.body.detail, /null|string/);
      }
      await site.hub.publish(event('Completed', uniqueName('run'), { output: { loss: word } }));
    });
  }
});
