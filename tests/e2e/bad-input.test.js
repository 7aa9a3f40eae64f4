import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { event, idsOf, uniqueName, wholeRun } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { delivered } from '../support/markers.js';
import { subscribe } from '../support/subscriber.js';

const hub = await startHub({ after }, { 'limits.request': '100KiB' });

describe('POST /v1/events', () => {
  const json = JSON.stringify;
  const FORMS = {
    'an array': json,
    'an indented array': (events) => json(events, null, 2),
    'JSON Lines': (events) => events.map((each) => json(each)).join('\n'),
    'JSON Lines as Windows saves them': (events) => `\ufeff${events.map((each) => `${json(each)}\r\n\r\n`).join('')}`,
    'events with nulls and unknown fields': (events) =>
      json(events.map((each) => ({ ...each, tags: null, colour: [1] }))),
  };
  for (const [form, write] of Object.entries(FORMS)) {
    test(`takes ${form}, with the content type that curl sends by default`, async () => {
      const sent = wholeRun(uniqueName('run'));
      const headers = { 'content-type': 'application/x-www-form-urlencoded' };
      assert.equal((await hub.post('/v1/events', write(sent), { headers })).body.accepted, 2);
      assert.deepEqual(idsOf(await hub.recorded({ run: sent[0].externalId })), idsOf(sent));
    });
  }

  const spoilt = (fields) => json(event('Completed', 'spoilt', fields));
  const manyTags = Object.fromEntries(Array.from({ length: 33 }, (_, n) => [n, 'x']));
  const FAULTS = {
    'broken JSON': ['{"eventType": "Started",', /line 2/],
    'a value that is no object': ['42', /object/],
    'no eventType': [spoilt({ eventType: undefined }), /line 2.*eventType/],
    'no externalId': [spoilt({ externalId: undefined }), /externalId/],
    'an empty externalId': [spoilt({ externalId: '' }), /externalId/],
    'no trainName': [spoilt({ trainName: null }), /trainName/],
    'an unknown type': [spoilt({ eventType: 'Finished' }), /Finished.*Completed/],
    'a type that only repositories make': [spoilt({ eventType: 'ArtifactCreated' }), /ArtifactCreated/],
    'a type that only hubs send': [spoilt({ eventType: 'CancelRequested' }), /CancelRequested/],
    'a timestamp that is none': [spoilt({ timestamp: '01/02/2026' }), /timestamp/],
    'a tag that is not text': [spoilt({ tags: { tenant: {} } }), /tags/],
    'progress without `done`': [spoilt({ progress: { current: 5, total: 10 } }), /done/],
    'a negative lease': [spoilt({ leaseSeconds: -1 }), /leaseSeconds/],
    'a name over the limit': [spoilt({ trainName: 'x'.repeat(513) }), /trainName.*limits\.name/],
    'too many tags': [spoilt({ tags: manyTags }), /limits\.tags/],
    'nesting over the limit': [
      spoilt({ output: 0 }).replace(':0}', `:${'['.repeat(9000)}${']'.repeat(9000)}}`),
      /limits\.nesting/,
    ],
    'text that is not UTF-8': [Buffer.from(spoilt({ trainName: 'Café' }), 'latin1'), /UTF-8/],
    'a body over the limit': [spoilt({ output: 'x'.repeat(110_000) }), /limits\.request/, 413],
  };
  for (const [fault, [line, cause, status = 400]] of Object.entries(FAULTS)) {
    test(`names ${fault}, and neither stores nor sends the good event before it`, async (t) => {
      const subscriber = await subscribe(t, 'websocket', hub);
      const good = event('Started', uniqueName('good'));
      const body = Buffer.concat([Buffer.from(`${json(good)}\n`), Buffer.from(line)]);
      assertProblem(await hub.post('/v1/events', body), status, cause);
      assert.deepEqual(await delivered(hub, [subscriber]), [[]]);
      assert.deepEqual(await hub.recorded({ run: good.externalId }), []);
    });
  }

  test('refuses an empty body', async () => {
    assertProblem(await hub.post('/v1/events', ''), 400, /no event/);
  });

  test('does not let a publisher mark an outcome as presumed', async () => {
    await hub.publish(event('Failed', 'claimed', { presumed: true }));
    assert.equal((await hub.read('/v1/runs/claimed')).presumed, undefined);
  });
});

describe('a query', () => {
  const FAULTS = {
    '/v1/events?after=yesterday': /after|cursor/,
    '/v1/events?limit=many': /limit/,
    '/v1/events?type=Finished': /Finished/,
    '/v1/events?tag=acme': /tag/,
    '/v1/events?externalId=a': /externalId.*`run`/,
    '/v1/runs?trainName=Import': /trainName.*`train`/,
    '/v1/runs?state=Done': /Done/,
    '/v1/runs?limit=-1': /limit/,
    '/v1/runs?after=yesterday': /after|cursor/,
    '/v1/trains?since=soon': /since/,
    '/v1/trains?since=7d&bucket=1s': /bucket/,
    '/v1/trains?bucket=0s': /bucket/,
  };
  for (const [path, cause] of Object.entries(FAULTS)) {
    test(`${path} gets 400 with its cause`, async () => assertProblem(await hub.get(path), 400, cause));
  }

  test('for an unknown route or method gets a problem too', async () => {
    assertProblem(await hub.get('/v1/nothing'), 404, /./);
    assertProblem(await hub.request('DELETE', '/v1/events'), 405, /./);
  });
});
