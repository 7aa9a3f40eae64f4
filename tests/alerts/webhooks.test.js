import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Webhook } from 'standardwebhooks';
import { assertFields } from '../support/assertions.js';
import { event, runsOf, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { freePort } from '../support/ports.js';
import { until } from '../support/until.js';
import { ALERT_TYPES, EVERY_SECOND, manifest, PROMPT, runEnding } from './alerts.js';
import { startReceiver, WEBHOOK_SECRET, webhookTable } from './receiver.js';

const verify = ({ text, headers }) => new Webhook(WEBHOOK_SECRET).verify(text, headers);
const idOf = ({ headers }) => headers['webhook-id'];
const completed = (...ids) => ids.map((id) => event('Completed', id));

/** A hub that sends each `Completed` to a receiver, unless `keys` say otherwise. */
async function startPair(t, answer, keys = {}, settings = {}) {
  const receiver = await startReceiver(t, answer);
  const config = webhookTable({ url: `${receiver.url}/hook?key=k`, filter: 'type=Completed', ...keys });
  return { receiver, hub: await startHub(t, { ...PROMPT, ...settings }, { config }) };
}

/** Waits until the first webhook's status is as wanted. */
const statusWhen = (hub, isWanted) =>
  until(`a webhook for which ${isWanted}`, async () => (await hub.read('/v1/webhooks')).webhooks.find(isWanted));

describe('a webhook', { concurrency: true }, () => {
  test('gets alerts by default, and the stock package verifies them', async (t) => {
    const { hub, receiver } = await startPair(t, undefined, { filter: undefined });
    await hub.publish(runEnding('Failed', 'Bill', { failureReason: 'kein Geld für 🍕' }));
    await receiver.got(1);
    await hub.publish(runEnding('Completed', 'Bill'));
    const deliveries = await receiver.got(2);

    const recorded = await hub.recorded({ type: ALERT_TYPES });
    for (const [index, delivery] of deliveries.entries()) {
      const { type, timestamp, data } = verify(delivery);
      const { eventId, eventType, trainName, alert } = recorded[index];
      assert.deepEqual([type, timestamp], [ALERT_TYPES[index], recorded[index].timestamp]);
      assertFields(data, { eventId, eventType, trainName, alert });
      assert.equal(delivery.path, '/hook?key=k');
      assert.match(delivery.headers['content-type'], /^application\/json/);
    }
    assert.notEqual(idOf(deliveries[0]), idOf(deliveries[1]));
    assert.throws(() => verify({ ...deliveries[0], text: deliveries[0].text.replace('Bill', 'Pill') }), /signature/);
  });

  test("takes any subscriber's filter, and starts from when it was added", async (t) => {
    const acme = { tags: { tenant: 'acme' } };
    const earlier = await startHub(t);
    await earlier.publish(wholeRun('before', acme));
    await earlier.stop();
    const keys = { filter: 'train=Import&tag.tenant=acme' };
    const { hub, receiver } = await startPair(t, undefined, keys, { data_dir: earlier.dataDir });
    await hub.publish(
      wholeRun('other-tenant', { tags: { tenant: 'globex' } }),
      wholeRun('other-train', { ...acme, trainName: 'Export' }),
      // An id with what a header or a signature cannot hold.
      event('Started', 'wanted', { ...acme, eventId: 'für.\n🍕' }),
      event('Completed', 'wanted', { output: { rows: 3 } }),
    );
    const bodies = (await receiver.got(2)).map(verify);
    assert.deepEqual(
      bodies.map(({ type, data }) => `${type} ${data.externalId}`),
      ['Started wanted', 'Completed wanted'],
    );
    assert.deepEqual(bodies[1].data.output, { rows: 3 });
  });

  test('gets every event in order across kill -9, each with one id', async (t) => {
    const ids = Array.from({ length: 60 }, (_, n) => `run-${n}`);
    const stops = ['run-15', 'run-40'];
    const { hub, receiver } = await startPair(t, ({ body }) => (body.data.externalId === stops[0] ? 'never' : 200));
    await hub.publish(completed(...ids));
    while (stops.length > 0) {
      await until(stops[0], () => receiver.tried.at(-1)?.body.data.externalId === stops[0]);
      await hub.kill();
      stops.shift();
      await hub.start();
    }
    await until('the last event', () => runsOf(receiver.events()).includes('run-59'));
    assert.deepEqual([...new Set(runsOf(receiver.events()))], ids);
    const pairs = new Set(receiver.tried.map((delivery) => `${idOf(delivery)} ${verify(delivery).data.externalId}`));
    assert.deepEqual([pairs.size, new Set(receiver.tried.map(idOf)).size], [60, 60]);
  });

  test('is sent nothing again after an orderly restart', async (t) => {
    const { hub, receiver } = await startPair(t);
    await hub.publish(completed('a', 'b'));
    await statusWhen(hub, ({ behind, lastDeliveredAt }) => behind === 0 && lastDeliveredAt);
    await hub.stop();
    await hub.start();
    await hub.publish(completed('c'));
    await receiver.got(3);
    assert.deepEqual(runsOf(receiver.events()), ['a', 'b', 'c']);
  });

  test('that fails is tried less and less often, holds back later events, and shows why', async (t) => {
    const { hub, receiver } = await startPair(t, () => 503);
    await hub.publish(completed('a', 'b'));
    const failing = await statusWhen(hub, ({ failingSince }) => failingSince);
    assert.match(failing.lastError, /503/);
    assert.ok(failing.behind >= 2);
    await until('three tries', () => receiver.tried.length >= 3);
    receiver.answer = () => 204;
    await receiver.got(2);
    const tries = receiver.tried.slice(0, 4);
    assert.equal(new Set(tries.map(idOf)).size, 1);
    assert.ok(tries[3].at - tries[0].at >= 1750, 'half of 0.5 s, 1 s and 2 s');
    assert.deepEqual(runsOf(receiver.events()), ['a', 'b']);
    assertFields(await statusWhen(hub, ({ behind }) => behind === 0), { failingSince: undefined, setAsideCount: 0 });
  });

  const waits = { seconds: () => '3', 'a date': () => new Date(Date.now() + 4000).toUTCString() };
  for (const [form, wait] of Object.entries(waits)) {
    test(`is left alone for its Retry-After, given as ${form}`, async (t) => {
      const { hub, receiver } = await startPair(t, () =>
        receiver.tried.length > 1 ? 200 : { status: 429, headers: { 'retry-after': wait() } },
      );
      await hub.publish(completed('a'));
      await until('a try', () => receiver.tried.length > 0);
      await hub.publish(completed('b'));
      await receiver.got(2);
      const [first, second] = receiver.tried;
      assert.ok(second.at - first.at >= 2900, `it was tried again after ${second.at - first.at} ms`);
      assert.ok(second.headers['webhook-timestamp'] > first.headers['webhook-timestamp'], 'each try is signed anew');
    });
  }

  test('that is dead delays no other, and its URL and secret are never shown', async (t) => {
    const [hung, healthy] = await Promise.all([startReceiver(t, () => 'never'), startReceiver(t)]);
    const urls = { down: `http://127.0.0.1:${await freePort()}/T0KEN`, hung: hung.url, healthy: healthy.url };
    const config = Object.entries(urls).map(([name, url]) => webhookTable({ name, url, filter: 'type=Completed' }));
    const hub = await startHub(t, { 'log.level': 'debug' }, { config: config.join('') });
    const ids = Array.from({ length: 30 }, (_, n) => `run-${n}`);
    await hub.publish(completed(...ids));
    await healthy.got(30);
    assert.deepEqual(runsOf(healthy.events()), ids);
    await statusWhen(hub, ({ name, lastError }) => name === 'down' && lastError);
    assert.ok((await hub.metric('webhook_behind', { webhook: 'down' })) >= 30);
    await until('the gauge to fall', async () => (await hub.metric('webhook_behind', { webhook: 'healthy' })) === 0);
    const shown = [hub.child.stderr, (await hub.get('/v1/webhooks')).text, (await hub.get('/v1/status')).text];
    assert.doesNotMatch(shown.join(), new RegExp(`T0KEN|${WEBHOOK_SECRET.slice(6, 30)}`));
  });

  test('has an event that it keeps refusing set aside, where an operator can find it', async (t) => {
    const { hub, receiver } = await startPair(t, ({ body }) => (body.data.externalId === 'poison' ? 422 : 200));
    const events = completed('a', 'poison', 'b');
    await hub.publish(events);
    await receiver.got(2);
    assert.deepEqual(runsOf(receiver.tried.map(({ body }) => body.data)), ['a', 'poison', 'poison', 'poison', 'b']);
    await statusWhen(hub, ({ setAsideCount }) => setAsideCount === 1);
    assert.equal(await hub.metric('webhook_set_aside_total', { webhook: 'pager' }), 1);

    await hub.stop();
    await hub.start();
    const [aside] = (await statusWhen(hub, ({ setAsideCount }) => setAsideCount === 1)).setAside;
    assertFields(aside, { eventId: events[1].eventId, eventType: 'Completed' });
    assert.match(aside.reason, /422/);
    assert.equal((await hub.recorded({ after: aside.after }))[0].externalId, 'poison');
  });

  test('that redirects is not followed, and loses nothing', async (t) => {
    const elsewhere = await startReceiver(t);
    const statuses = [307, 302, 308];
    const { hub, receiver } = await startPair(t, () => ({
      status: statuses.shift() ?? 200,
      headers: { location: elsewhere.url },
    }));
    await hub.publish(completed('a'));
    await receiver.got(1);
    assert.deepEqual([receiver.tried.length, elsewhere.tried.length], [4, 0]);
  });

  test('that was down for longer than the retention is shown to have lost events, and goes on', async (t) => {
    const settings = { 'record.retention': '1s', 'federation.retention': '1s' };
    const { hub, receiver } = await startPair(t, () => 503, {}, settings);
    await hub.publish(completed(...Array.from({ length: 1500 }, (_, n) => `old-${n}`)));
    await until('the runs to go', async () => (await hub.read('/v1/runs')).runs.length === 0);
    await hub.stop();
    receiver.answer = () => 200;
    await hub.start({ 'record.retention': '1h' });
    await statusWhen(hub, ({ expired }) => expired >= 1500);
    await hub.publish(completed('new'));
    await until('the new event', () => runsOf(receiver.events()).includes('new'));
  });
});

describe('a Slack message', { concurrency: true }, () => {
  const startSlack = (t, filter) =>
    startPair(t, undefined, { format: 'slack', secret: undefined, filter }, { public_url: 'https://jobs.example/' });

  /** The text that Slack would read as markup. */
  function markupOf(node) {
    if (typeof node !== 'object' || node === null || node.type === 'plain_text') return [];
    return Object.entries(node).flatMap(([key, value]) =>
      typeof value === 'string' && ['text', 'fallback', 'pretext'].includes(key) ? [value] : markupOf(value),
    );
  }

  test('says what failed, where and for whom, links to the run, and tells of the recovery', async (t) => {
    const { hub, receiver } = await startSlack(t);
    const failure = { failureJunction: 'Charge', failureException: 'Declined', failureReason: 'no funds' };
    await hub.publish(runEnding('Failed', 'Bill', { id: 'bill 1/2', tags: { tenant: 'acme' }, ...failure }));
    const [page] = await receiver.got(1);
    assert.match(page.body.text, /Bill/);
    for (const part of [...Object.values(failure), 'acme', 'https://jobs.example/#/run?id=bill+1%2F2']) {
      assert.ok(page.text.includes(part), `${part} is not in ${page.text}`);
    }
    await hub.publish(runEnding('Completed', 'Bill'));
    assert.match((await receiver.got(2))[1].body.text, /resolved|recovered/i);
  });

  test('links to the train if no run has started', async (t) => {
    const { hub, receiver } = await startSlack(t);
    await hub.publish(manifest('Night shift', EVERY_SECOND));
    assert.ok((await receiver.got(1))[0].text.includes('https://jobs.example/#/train?name=Night+shift'));
  });

  test("keeps users' text as text, and within Slack's sizes", async (t) => {
    const { hub, receiver } = await startSlack(t, 'type=AlertRaised&type=Failed');
    const text = '<!channel> <@U1> <https://other.example|here> @everyone';
    const failure = { failureJunction: text, failureException: text, failureReason: `${text} & `.repeat(200) };
    await hub.publish(runEnding('Failed', text, { id: `a|b>${text}`, tags: { who: text }, ...failure }));
    for (const { body, text: sent } of await receiver.got(2)) {
      assert.match(sent, /channel/);
      for (const markup of markupOf(body)) {
        assert.doesNotMatch(markup.replace(/<https:\/\/jobs\.example\/[^<>|\s]*\|[^<>]*>/g, ''), /[<>]/);
      }
      for (const { text: part } of body.blocks ?? []) {
        assert.ok((part?.text.length ?? 0) <= 3000);
        // Without this, Slack makes a mention of a bare @everyone.
        if (part?.type === 'mrkdwn' && part.text.includes('@everyone')) assert.equal(part.verbatim, true);
      }
    }
  });
});
