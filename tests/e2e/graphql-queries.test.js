import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { buildClientSchema, buildSchema, findBreakingChanges, getIntrospectionQuery } from 'graphql';
import { auditServer } from 'graphql-http';
import { event, runsOf, step, wholeRun } from '../support/events.js';
import { ROOT } from '../support/folders.js';
import { startHub } from '../support/hub.js';

const hub = await startHub({ after });
await hub.publish(
  event('Started', 'a', { tags: { tenant: 'acme' } }),
  step('JunctionCompleted', 'a', 0),
  { eventType: 'Log', externalId: 'a', level: 'warn', message: 'slow disk' },
  event('Completed', 'a', { output: { rows: 3 } }),
  event('Failed', 'b'),
  wholeRun('c'),
  { eventType: 'Manifest', trainName: 'Import', manifest: { schedule: '0 3 * * *' } },
);

test('the hub passes every audit of graphql-http', async () => {
  const results = await auditServer({ url: `${hub.url}/graphql` });
  assert.ok(results.length > 50);
  assert.deepEqual(
    results.filter(({ status }) => status !== 'ok').map(({ name, reason }) => `${name}: ${reason}`),
    [],
  );
});

test('the standard introspection query passes the limits, and gives the published schema', async () => {
  const { data, errors } = await hub.graphql(getIntrospectionQuery());
  assert.equal(errors, undefined);
  const published = buildSchema(readFileSync(join(ROOT, 'schema/schema.graphql'), 'utf8'));
  const served = buildClientSchema(data);
  const changes = [...findBreakingChanges(published, served), ...findBreakingChanges(served, published)];
  // Built-in directives, and built-in scalars that no field uses, are not written in a schema's file.
  const isBuiltIn = ({ type, description }) => type.startsWith('DIRECTIVE') || description.startsWith('Standard scalar');
  assert.deepEqual(
    changes.filter((change) => !isBuiltIn(change)),
    [],
  );
});

test('one query reads a run, its junctions and logs, the manifests and the statistics', async () => {
  const answer = await hub.graphql(`{
    run(externalId: "a") { trainState tags output }
    junctions(externalId: "a") { items { name state } }
    logs(externalId: "a") { items { message } }
    manifests { items { trainName schedule } }
    trainStats { trainName completed failed }
  }`);
  assert.deepEqual(answer, {
    data: {
      run: { trainState: 'COMPLETED', tags: { tenant: 'acme' }, output: { rows: 3 } },
      junctions: { items: [{ name: 'step 0', state: 'COMPLETED' }] },
      logs: { items: [{ message: 'slow disk' }] },
      manifests: { items: [{ trainName: 'Import', schedule: '0 3 * * *' }] },
      trainStats: [{ trainName: 'Import', completed: 2, failed: 1 }],
    },
  });
});

test('runs are filtered and paged, newest first', async () => {
  const query =
    'query ($after: String) { runs(state: COMPLETED, limit: 1, after: $after) { items { externalId } next } }';
  const first = (await hub.graphql(query)).data.runs;
  const second = (await hub.graphql(query, { after: first.next })).data.runs;
  assert.deepEqual(runsOf([...first.items, ...second.items]), ['c', 'a']);
  assert.equal(second.next, null);
});

test("Trax's path answers too", async () => {
  const { body } = await hub.post('/trax/graphql', { query: '{ run(externalId: "b") { trainState } }' });
  assert.deepEqual(body.data, { run: { trainState: 'FAILED' } });
});

test('a query that is too deep, too complex or too long is refused', async () => {
  const deep = `{ __type(name: "Query") { ${'ofType { '.repeat(30)} name ${'}'.repeat(30)} } }`;
  assert.match((await hub.graphql(deep)).errors[0].message, /deep|depth/i);

  const wide = Array.from({ length: 1500 }, (_, n) => `r${n}: runs { items { externalId } }`);
  assert.match((await hub.graphql(`{ ${wide.join(' ')} }`)).errors[0].message, /complex/i);

  const long = await hub.post('/graphql', { query: `{ __typename ${' '.repeat(300_000)} }` });
  assert.equal(long.status, 413);
  assert.match(long.text, /limits\.graphql_body/);
});

test('nesting of any depth is an error, and the hub lives', async () => {
  const nested = (open, close) => `${open.repeat(20_000)} ${close.repeat(20_000)}`;
  for (const query of [nested('{a', '}'), `{ runs(train: ${nested('[', ']')}) { next } }`]) {
    assert.ok((await hub.graphql(query)).errors.length > 0);
  }
  assert.equal((await hub.get('/healthz')).status, 200);
});

test('a browser gets the explorer', async () => {
  const { status, headers } = await hub.get('/graphql', { headers: { accept: 'text/html,*/*;q=0.8' } });
  assert.equal(status, 200);
  assert.match(headers.get('content-type'), /^text\/html/);
});
