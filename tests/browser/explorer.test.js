import assert from 'node:assert/strict';
import { test } from 'node:test';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { HOSTILE, becomes, button, openPage, region, shows } from './pages.js';

const run = (page) => region(page, 'Operation pane').getByRole('button', { name: 'Run' }).click();
const completion = (id) =>
  `{"eventType":"Completed","externalId":${JSON.stringify(id)},"trainName":"Import","output":12345678901234567890123}`;

test('each example runs, and answers keep every digit', async (t) => {
  const hub = await startHub(t);
  await hub.publish(event('Started', 'order-1042'));
  await hub.post('/v1/events', completion(HOSTILE));
  const page = await openPage(t, `${hub.url}/graphql`);
  const results = page.locator('.results');
  await run(page);
  await shows(results, JSON.stringify(HOSTILE), '"output": 12345678901234567890123');

  for (const example of ['Every event', 'Completed runs']) {
    await page.getByLabel('Example').selectOption(example);
    await run(page);
    await becomes(() => hub.metric('subscriptions'), 1);
    await hub.post('/v1/events', completion(example));
    await shows(results, `"externalId": "${example}"`, '"output": 12345678901234567890123');
    await page.getByRole('button', { name: 'Stop' }).click();
    await becomes(() => hub.metric('connections'), 0);
  }

  await page.getByLabel('Example').selectOption('Cancel a run');
  await run(page);
  await shows(results, '"success": true');
  assert.equal((await hub.read('/v1/runs/order-1042')).cancelRequested, true);
});

test('the operation at the caret is the one that runs, and mistakes are explained', async (t) => {
  const hub = await startHub(t);
  const page = await openPage(t, `${hub.url}/graphql`);
  const editor = page.getByRole('textbox', { name: 'Operation' });
  await editor.fill('subscription A { events { __typename } }\n# query C {\nquery B { second: __typename }');
  await page.keyboard.press('Control+Enter');
  await shows(page.locator('.results'), '"second"');
  await editor.fill('subscription { nonsense }');
  await run(page);
  await shows(page.locator('.results'), '"errors"', 'nonsense');
  await page.getByLabel('Variables').fill('{ limit: 5 }');
  await run(page);
  await shows(page.getByRole('status'), 'not JSON');
});

test("the schema can be browsed at Trax's address, with a token", async (t) => {
  const hub = await startHub(t, { 'auth.secret': SECRET });
  const page = await openPage(t, `${hub.url}/trax/graphql`, { tolerate: /status of 401/ });
  const schema = page.locator('.schema');
  await shows(schema, 'Give a token');
  await page.getByLabel('Token').fill(mintToken({ scope: 'subscribe' }));
  await page.keyboard.press('Enter');
  await schema.getByRole('button', { name: 'TrainLifecycleEvent' }).first().click();
  await schema.getByRole('button', { name: 'TrainState' }).click();
  await shows(schema, 'IN_PROGRESS');
  await schema.getByRole('button', { name: 'Back to TrainLifecycleEvent' }).click();
  await shows(schema, 'sequence: Long!');

  await page.getByLabel('Example').selectOption('Every event');
  await run(page);
  await shows(page.locator('.results'), '"type": "subscribed"');
});

test('with several operations, no text is lost, and the button names the one that runs', async (t) => {
  const hub = await startHub(t);
  const page = await openPage(t, `${hub.url}/graphql`);
  const [editor, results] = [page.getByRole('textbox', { name: 'Operation' }), page.locator('.results')];
  const typed = 'query Mine { ...Kind }\nfragment Kind on Query { mine: __typename }\n{ nameless: __typename }\nquery Unfinished { nonsense }';
  await editor.fill(typed);
  await page.getByLabel('Variables').fill('{ "big": 12345678901234567890 }');
  await page.getByLabel('Example').selectOption('Latest runs');
  await button(page, 'Run Latest').click();
  await shows(results, '"items"');

  await page.reload();
  assert.ok((await editor.inputValue()).startsWith(`${typed}\n\nquery Latest`));
  assert.equal(await page.getByLabel('Variables').inputValue(), '{ "limit": 5, "big": 12345678901234567890 }');
  await button(page, 'Run Mine').click();
  await shows(results, '"mine"');
  await page.getByLabel('The one to run').selectOption('the query on line 3');
  await button(page, 'Run the query on line 3').click();
  await shows(results, '"nameless"');
  await editor.press('ArrowDown');
  await button(page, 'Run Unfinished').click();
  await shows(results, 'nonsense', '"line": 4');
  await shows(page.getByRole('status'), 'Of Unfinished');
});
