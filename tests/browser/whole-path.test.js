// From a real worker or command, through real services, to a page.
/* global Trackside, seen */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startChild } from '../support/child.js';
import { event, isOutcome } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { TRACKSIDE_BIN } from '../support/programs.js';
import { startRedis } from '../support/redis.js';
import { subscribe } from '../support/subscriber.js';
import { startWorker } from '../support/worker.js';
import { openApplication } from './application.js';
import { OUTAGE, becomes, openPage, shows } from './pages.js';

test('a page and a graphql-ws client on two hubs see each event of a worker once and in order', async (t) => {
  const redis = await startRedis(t);
  const { page } = await openApplication(t, { 'bus.redis': redis.url });
  const graphql = await subscribe(t, 'graphql', await startHub(t, { 'bus.redis': redis.url }));
  await page.evaluate(
    () =>
      new Promise((onNotice) =>
        new Trackside().subscribe({ live: true }, { onEvent: (event) => seen.push(event), onNotice }),
      ),
  );

  const worker = await startWorker(t, { redis: redis.url });
  const [lanes, count] = [['a', 'b', 'c', 'd'], 25];
  const steps = [{ junction: 'Read' }, { junction: 'Write' }];
  await Promise.all(lanes.map((id) => worker.run({ id, count, train: 'Import', steps })));
  // Whatever came twice would have come before this.
  await worker.run({ id: 'last', train: 'Import', steps });
  const ids = [
    ...lanes.flatMap((lane) => Array.from({ length: count }, (_, index) => `${lane}-${index}`)),
    'last',
  ];
  await graphql.outcome('last');
  await becomes(() => page.evaluate(() => seen.at(-1)?.externalId + seen.at(-1)?.eventType), 'lastCompleted');

  const types = [
    'Started',
    'JunctionStarted',
    'JunctionCompleted',
    'JunctionStarted',
    'JunctionCompleted',
    'Completed',
  ];
  for (const events of [await page.evaluate('seen'), graphql.events]) {
    assert.equal(events.filter(isOutcome).length, ids.length);
    for (const id of ids) {
      const course = events
        .filter(({ externalId }) => externalId === id)
        .map(({ seq, eventType }) => [seq, eventType]);
      assert.deepEqual(
        course,
        types.map((type, index) => [index + 1, type]),
        id,
      );
    }
  }
});

test('a shell script is followed live in the dashboard, and cancelled from it', async (t) => {
  const hub = await startHub(t);
  const page = await openPage(t, hub.url);
  const script = `
    echo "step Copy" >> "$TRACKSIDE_REPORT"; echo "progress 1/4 tables" >> "$TRACKSIDE_REPORT"; echo copying
    read -r _
    echo "step Verify" >> "$TRACKSIDE_REPORT"; echo "progress 3/4 sums" >> "$TRACKSIDE_REPORT"; echo mismatch >&2
    sleep 600`;
  const flags = ['--hub', hub.url, '--train', 'Backup', '--id', 'nightly', '--lease', '12s'];
  const command = startChild(t, TRACKSIDE_BIN, ['run', ...flags, '--', 'sh', '-c', script]);

  await page.getByRole('link', { name: 'nightly' }).click();
  await shows(page.locator('main'), 'Copy', '25%', 'tables', 'copying');
  command.process.stdin.write('\n');
  await shows(page.locator('main'), 'Verify', '75%', 'sums', 'mismatch');

  await page.getByRole('button', { name: 'Cancel', exact: true }).click();
  await page.getByRole('button', { name: 'Cancel the run' }).click();
  await shows(page.locator('h1'), 'Cancelled');
  assert.notEqual((await command.ended()).code, 0);
});

test("the browser's own EventSource resumes the record feed by itself", async (t) => {
  const { hub, proxy, page, hasSeen } = await openApplication(t, {}, { tolerate: OUTAGE });
  await page.evaluate((url) => {
    new EventSource(`${url}/sse?after=now`).onmessage = ({ data }) => {
      const { type, externalId } = JSON.parse(data);
      if (type !== 'cursor') seen.push(type ?? externalId);
    };
  }, proxy.url);
  await hasSeen('subscribed');
  await hub.publish(event('Started', 'before'));
  await hasSeen('subscribed', 'before');
  proxy.cut();
  await hub.publish(event('Started', 'meanwhile'));
  proxy.restore();
  await hasSeen('subscribed', 'before', 'subscribed', 'meanwhile');
});
