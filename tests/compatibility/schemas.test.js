// Today's schemas keep all that each release's had. At a release, copy its two files to a new folder here.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { ROOT } from '../support/folders.js';
import { graphqlBreaks, openapiBreaks } from './breaks.js';

const RELEASES = join(ROOT, 'tests/compatibility');
const versions = readdirSync(RELEASES).filter((name) => /^\d/.test(name));
assert.notDeepEqual(versions, []);

const schemasIn = (folder) => ({
  openapi: JSON.parse(readFileSync(join(folder, 'openapi.json'), 'utf8')),
  graphql: readFileSync(join(folder, 'schema.graphql'), 'utf8'),
});
const current = schemasIn(join(ROOT, 'schema'));

for (const version of versions) {
  const released = schemasIn(join(RELEASES, version));

  test(`the OpenAPI file breaks no client of ${version}`, () => {
    assert.deepEqual(openapiBreaks(released.openapi, current.openapi), []);
  });

  test(`the GraphQL schema breaks no client of ${version}`, () => {
    assert.deepEqual(graphqlBreaks(released.graphql, current.graphql), []);
  });
}

describe('the comparison finds', () => {
  const released = schemasIn(join(RELEASES, '0.1.0'));
  // Comparing every route for each damage would be slow.
  const withFewRoutes = ({ paths, ...rest }) => ({
    ...rest,
    paths: Object.fromEntries(['/v1/events', '/v1/runs', '/v1/trains'].map((path) => [path, paths[path]])),
  });
  const required = { name: 'region', in: 'query', required: true, schema: { type: 'string' } };
  const damages = [
    ['a removed route', /^remove \/v1\/trains get/, (_, paths) => delete paths['/v1/trains']],
    ['a removed success', /^remove \/v1\/runs get responses 200/, (_, paths) => delete paths['/v1/runs'].get.responses[200]],
    ['a removed parameter', /^remove \/v1\/runs get param/, (_, paths) => paths['/v1/runs'].get.parameters.shift()],
    ['a new required parameter', /^add \/v1\/runs get/, (_, paths) => paths['/v1/runs'].get.parameters.push(required)],
    ["an answer's removed optional field", /^remove .* responses .* tags$/, ({ Run }) => delete Run.properties.tags],
    ["an answer's field that may now be absent", /^remove .* responses .* required/, ({ Run }) => Run.required.shift()],
    ["an answer's field of another type", /trainName type$/, ({ Run }) => (Run.properties.trainName.type = 'integer')],
    ["a request's removed field", /^remove .* requestBody .* tags$/, (it) => delete it.PublishedEvent.properties.tags],
    ["a request's new required field", /^add .* requestBody .* required/, (it) => it.PublishedEvent.required.push('tags')],
    ['a removed event type', /eventType oneOf/, ({ EventType }) => EventType.oneOf.shift()],
  ];
  for (const [name, expected, damage] of damages) {
    test(`${name} in the OpenAPI file`, () => {
      const damaged = structuredClone(withFewRoutes(current.openapi));
      damage(damaged.components.schemas, damaged.paths);
      const breaks = openapiBreaks(withFewRoutes(released.openapi), damaged);
      assert.ok(
        breaks.some((text) => expected.test(text)),
        breaks.join('\n'),
      );
    });
  }

  test('a removed field in the GraphQL schema', () => {
    const damaged = current.graphql.replace(/^(\s*)failureReason:/m, '$1reason:');
    assert.match(graphqlBreaks(released.graphql, damaged).join(), /failureReason was removed/);
  });
});
