// The reader in Node 20, which has no WebSocket, and so reads Server-Sent Events.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import WebSocket from 'ws';
import { Trackside, mintToken } from '../../sdk/js/dist/node.js';
import { event, runsOf, step, typesOf, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { defer } from '../support/scope.js';
import { SECRET as secret } from '../support/tokens.js';
import { until } from '../support/until.js';
import { startProgram, startReporter } from './programs.js';

const settings = { 'auth.secret': secret, 'auth.audience': 'jobs', 'runs.lease': '1s' };
const mint = (options) => mintToken({ secret, audience: 'jobs', ...options });
const hub = await startHub({ after }, settings, { token: await mint({ scope: 'admin' }) });

function connect(t, options) {
  const client = new Trackside({ url: hub.url, token: hub.token, transport: 'sse', ...options });
  defer(t, () => client.close());
  return client;
}

async function collect(client, query) {
  const [events, notices] = [[], []];
  client.subscribe(query, { onEvent: (event) => events.push(event), onNotice: (notice) => notices.push(notice) });
  await until('the subscription', () => notices.length);
  return events;
}

test('a program watches a run with no options and no WebSocket, and then ends', async (t) => {
  const program = startProgram(t, hub, `console.log((await new Trackside().watch('exact')).outputJson);`);
  await hub.post('/v1/events', '{"eventType":"Completed","externalId":"exact","trainName":"A","output":[9007199254740993]}');
  assert.equal((await program.ended()).stdout, '[9007199254740993]\n');
});

for (const options of [{ transport: 'sse' }, { transport: 'websocket', WebSocket }]) {
  const { transport } = options;

  test(`watch waits through a queue, a wait, a lost worker and its redelivery, on ${transport}`, async (t) => {
    const [id, seen] = [`course-${transport}`, []];
    await hub.publish(event('Queued', id));
    const outcome = connect(t, options).watch(id, { onEvent: (event) => seen.push(event) });
    await until('the snapshot', () => seen.length);
    const lease = { leaseSeconds: 1, redeliverSeconds: 600 };
    await hub.publish(event('Started', id, lease), event('Waiting', id, { reason: 'children' }), event('Resumed', id));
    await until('the presumption', () => seen.at(-1).presumed);
    await hub.publish(event('Started', id, { attempt: 2 }), event('Completed', id, { attempt: 2 }));
    assert.equal((await outcome).attempt, 2);
    assert.deepEqual(typesOf(seen), ['Queued', 'Started', 'Waiting', 'Resumed', 'Retrying', 'Started', 'Completed']);
  });

  test(`different tag.KEY filters must all match, on ${transport}`, async (t) => {
    const [client, query] = [connect(t, options), { 'tag.via': transport, 'tag.env': ['prod', 'qa'] }];
    const events = await collect(client, query);
    const tags = [{ via: transport, env: 'dev' }, { env: 'prod' }, { via: transport, env: 'qa' }];
    await hub.publish(tags.map((tags, index) => event('Started', `${transport}-${index}`, { tags })));
    await until('an event', () => events.length);
    assert.deepEqual(runsOf(events), [`${transport}-2`]);
    assert.deepEqual(runsOf((await client.listRuns(query)).runs), [`${transport}-2`]);
  });

  test(`a refusal ends what it is about, on ${transport}`, async (t) => {
    await assert.rejects(connect(t, { ...options, token: 'wrong' }).watch('r'), { code: 'unauthorized' });
    const client = connect(t, options);
    const events = await collect(client, { train: transport });
    const error = await new Promise((onError) => client.subscribe({ type: 'Nonsense' }, { onError }));
    assert.equal(error.code, 'bad_filter');
    await hub.publish(event('Started', `after-${transport}`, { trainName: transport }));
    await until('the other subscription to go on', () => events.length);
  });
}

test('a stream resumes by its cursor after an outage, says what is wrong meanwhile, and renews its token', async (t) => {
  const proxy = await startProxy(t, hub.port);
  let tokens = 0;
  const client = connect(t, { url: proxy.url, token: () => mint({ ttlSeconds: tokens++ === 0 ? 3 : 600 }) });
  const events = await collect(client, { train: 'Resumed' });
  await hub.publish(event('Started', 'resumed', { trainName: 'Resumed' }));
  await until('the second token', () => tokens > 1 && client.status === 'connected');
  proxy.cut();
  await until('the diagnosis', () => client.problem?.code === 'unreachable');
  await hub.publish(event('Completed', 'resumed', { trainName: 'Resumed' }));
  proxy.restore();
  await until('the outcome', () => events.length === 2);
  assert.deepEqual([typesOf(events), client.status, client.problem], [['Started', 'Completed'], 'connected', undefined]);
});

test('runs and steps are read page by page', async (t) => {
  const [client, id, fields] = [connect(t), 'a/b ?#%', { trainName: 'Paged' }];
  await hub.publish(wholeRun('first', fields), event('Started', id, fields), [0, 1].map((at) => step('JunctionCompleted', id, at, fields)));
  assert.equal((await client.getRun(id)).attempts.length, 1);
  assert.equal(await client.getRun('nobody'), undefined);
  const newest = await client.listRuns({ train: 'Paged', limit: 1 });
  const older = await client.listRuns({ train: 'Paged', after: newest.next });
  assert.deepEqual(runsOf([...newest.runs, ...older.runs]), [id, 'first']);
  const { next } = await client.listSteps(id, { limit: 1 });
  assert.equal((await client.listSteps(id, { after: next })).junctions[0].name, 'step 1');
  await assert.rejects(client.listRuns({ tags: 'a:b' }), /Unknown key "tags"/);
  await assert.rejects(client.listRuns({ state: 'Odd' }), { code: 'bad_request', message: /state/ });
  assert.equal(await client.getRun('..'), undefined);
  await assert.rejects(client.getRun(''), TypeError);
});

test('an id that a path cannot hold works in every request', async (t) => {
  await hub.request('PUT', '/artifactory/api/repositories/odd', { body: { rclass: 'local', packageType: 'generic' } });
  const [client, { reporter }] = [connect(t), startReporter(t, hub, { token: hub.token })];
  for (const [index, id] of ['..', '.', '-', 'a/../b', 'a\\b', '%2e%2e', 'a;b=c&id=d'].entries()) {
    await reporter.run('Job', { id }, (job) => job.step(id, () => job.attach(new Blob([id]), 'odd', `${index}`)));
    await reporter.flush();
    const [run, { junctions }, file] = [await client.getRun(id), await client.listSteps(id), await client.fetchFile(id, `${index}`)];
    assert.deepEqual([run.externalId, junctions[0].name, await file.text(), await client.cancel(id)], [id, id, id, false]);
  }
});

test("a minted token lets a customer cancel their own run and fetch its file, and not another's", async (t) => {
  await hub.request('PUT', '/artifactory/api/repositories/out', { body: { rclass: 'local', packageType: 'generic' } });
  const { reporter } = startReporter(t, hub, { token: hub.token, leaseSeconds: 3 });
  const handle = await reporter.start('Job', { id: 'owned', tags: { tenant: 'acme' } });
  await handle.attach(new Blob(['rows']), 'out', 'a b/c.csv');
  const as = (tenant) => connect(t, { token: () => mint({ scope: ['subscribe', 'cancel'], tags: { tenant } }) });
  await assert.rejects(as('globex').cancel('owned'), { code: 'not_found' });
  await assert.rejects(as('globex').fetchFile('owned', 'a b/c.csv'), { code: 'not_found' });
  assert.equal(await (await as('acme').fetchFile('owned', 'a b/c.csv')).text(), 'rows');
  assert.equal(await as('acme').cancel('owned', { children: true }), true);
  await until('the worker to hear', () => handle.signal.aborted);
  await handle.cancel();
  await reporter.flush();
  assert.equal(await as('acme').cancel('owned'), false);
});

test('a mistake that would give a token for every tenant is refused', async () => {
  const mistakes = [{ tags: { tenant: undefined } }, { tags: {} }, { tags: undefined }, { tag: 'a' }, { runs: undefined }];
  for (const mistake of [...mistakes, { scope: 'read' }, { ttlSeconds: 0 }, { secret: '' }]) {
    await assert.rejects(mint(mistake), { name: 'TypeError', message: new RegExp(Object.keys(mistake)[0]) });
  }
});
