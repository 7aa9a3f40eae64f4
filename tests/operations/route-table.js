// What every route answers to every kind of caller. The requests are about the tenant acme, whose
// data holds the word PRIVATE. A star marks the answers that have it; no other may.
import { event } from '../support/events.js';
import { UPGRADE } from '../support/exchange.js';
import { freePort } from '../support/ports.js';
import { digest } from '../support/repository.js';
import { mintToken } from '../support/tokens.js';

export const PRIVATE = 'OnlyForAcme';
export const RUN = { trainName: PRIVATE, tags: { tenant: 'acme' } };
/** The other member of the repository acme. It is down. */
export const MEMBER = `http://127.0.0.1:${await freePort()}/artifactory/${PRIVATE}`;

export const TEXT = { 'content-type': 'text/plain' };

const tenant = (name) => mintToken({ scope: 'admin', tags: { tenant: name }, repos: [name, `${name}-new`] });

export const CALLERS = {
  none: undefined,
  bad: mintToken({ scope: 'admin' }, { key: 'another secret, also of 32 bytes or more' }),
  expired: mintToken({ scope: 'admin' }, { ttlSeconds: -1 }),
  subscribe: mintToken({ scope: 'subscribe' }),
  publish: mintToken({ scope: 'publish' }),
  operate: mintToken({ scope: 'operate' }),
  admin: mintToken({ scope: 'admin' }),
  acme: tenant('acme'),
  globex: tenant('globex'),
  member: 'the secret of the federation',
};

/** The statuses of each kind of route, in the order of CALLERS. `ok` is the route's own success. */
const KINDS = {
  //             none bad expired subscribe publish operate admin acme globex member
  open:         'ok   ok  ok      ok        ok      ok      ok    ok   ok     ok',
  anyToken:     '401  401 401     ok        ok      ok      ok    ok   ok     401',
  connect:      '401  401 401     ok        403     ok      ok    ok   ok     401',
  connectFirst: 'ok   401 401     ok        403     ok      ok    ok   ok     401',
  list:         '401  401 401     ok*       403     ok*     ok*   ok*  ok     401',
  listTrains:   '401  401 401     ok*       403     ok*     ok*   ok   ok     401',
  query:        '401  401 401     ok*       ok      ok*     ok*   ok*  ok     401',
  readRun:      '401  401 401     ok*       403     ok*     ok*   ok*  404    401',
  readLogs:     '401  401 401     403       403     ok*     ok*   ok*  404    401',
  listTroubles: '401  401 401     403       403     ok*     ok*   ok*  ok     401',
  listAlerts:   '401  401 401     403       403     ok*     ok*   ok   ok     401',
  writeStream:  '401  401 401     403       ok      403     ok    ok   404    401',
  cancel:       '401  401 401     403       403     ok      ok    ok   404    401',
  publish:      '401  401 401     403       ok      403     ok    ok   403    401',
  operateHub:   '401  401 401     403       403     ok      ok    403  403    401',
  readHub:      '401  401 401     403       403     ok*     ok*   403  403    401',
  readFile:     '401  401 401     ok*       403     ok*     ok*   ok*  403    401',
  change:       '401  401 401     403       403     403     ok    ok   403    401',
  readSettings: '401  401 401     403       403     403     ok*   ok*  403    401',
  listSettings: '401  401 401     403       403     403     ok*   ok*  ok     401',
  anyAdmin:     '401  401 401     403       403     403     ok    ok   ok     401',
  membersWrite: '401  401 401     401       401     401     401   401  401    ok',
  membersRead:  '401  401 401     401       401     401     401   401  401    ok*',
};

const RUNS = '{ runs { items { trainName } } }';
const socket = { status: 101, headers: { ...UPGRADE, 'sec-websocket-protocol': 'graphql-transport-ws' } };
const noConnection = { status: 404, query: { id: '0'.repeat(32) } };
const graphql = (path) => [
  [`POST ${path}`, KINDS.query, { body: { query: RUNS } }],
  [`GET ${path}`, KINDS.list, { query: { query: RUNS } }],
  [`GET ${path}`, KINDS.connectFirst, socket],
];

const FEDERATION = '/artifactory/api/federation';
const member = { headers: { 'x-trackside-member': MEMBER } };
// Callers that are allowed use up what these routes act on, so each gets it anew.
const scratch = {
  parameters: { path: 'acme/scratch' },
  prepare: (hub) => hub.request('PUT', '/artifactory/acme/scratch', { body: 'scratch' }),
};
const newRepository = (method) => ({
  parameters: { key: 'acme-new' },
  prepare: (hub) => hub.request(method, '/artifactory/api/repositories/acme-new', { body: { rclass: 'local' } }),
});
const erasable = {
  parameters: { externalId: 'acme-2' },
  prepare: (hub) => hub.publish(event('Completed', 'acme-2', { ...RUN, tags: { ...RUN.tags, erasable: 'yes' } })),
};
const streamAfter = (method) => ({
  parameters: { name: 'scratch' },
  headers: TEXT,
  prepare: (hub) => hub.request(method, '/v1/runs/acme-1/streams/scratch', { headers: TEXT }),
});
const inAcme = { query: { repoKey: 'acme' } };

/** A route as /v1/openapi.json names it, its statuses, and what else its request needs. */
export const TABLE = [
  ['GET /', KINDS.open],
  ['GET /index.html', KINDS.open],
  ['GET /trackside.js', KINDS.open],
  ['GET /assets/{file}', KINDS.open],
  ['GET /healthz', KINDS.open],
  ['GET /readyz', KINDS.open],
  ['GET /v1/openapi.json', KINDS.open],
  ['GET /v1/session', KINDS.anyToken],
  ['GET /auth/methods', KINDS.open],
  // This hub has no provider. sign-in.test.js has one.
  ['GET /auth/login', KINDS.open, { status: 404 }],
  ['GET /auth/callback', KINDS.open, { status: 404 }],
  ['POST /auth/logout', KINDS.open, { status: 204 }],
  ['GET /metrics', KINDS.readHub],
  ['GET /v1/status', KINDS.operateHub],
  ['POST /v1/revocations', KINDS.operateHub, { status: 204, body: { subject: 'nobody' } }],

  ['POST /v1/events', KINDS.publish, { body: event('Progress', 'acme-1', { ...RUN, progress: { done: 1 } }) }],
  ['GET /v1/events', KINDS.list],
  ['GET /v1/runs', KINDS.list],
  ['GET /v1/runs/{externalId}', KINDS.readRun],
  ['GET /v1/runs/{externalId}/junctions', KINDS.readRun],
  ['GET /v1/runs/{externalId}/logs', KINDS.readLogs],
  ['GET /v1/runs/{externalId}/logs', KINDS.readLogs, { parameters: { externalId: '-' }, query: { id: 'acme-1' } }],
  ['POST /v1/runs/{externalId}/cancel', KINDS.cancel, { status: 202 }],
  ['GET /v1/runs/{externalId}/files/{path}', KINDS.readRun, { parameters: { path: 'attached' } }],
  ['DELETE /v1/runs/{externalId}', KINDS.anyAdmin, erasable],
  ['DELETE /v1/runs', KINDS.anyAdmin, { ...erasable, query: { 'tag.erasable': 'yes' } }],
  ['GET /v1/manifests', KINDS.listTrains],
  ['GET /v1/trains', KINDS.list],
  ['GET /v1/failures', KINDS.listTroubles],
  ['GET /v1/logs', KINDS.listTroubles],

  ['GET /v1/runs/{externalId}/streams', KINDS.readRun],
  ['GET /v1/runs/{externalId}/streams/{name}', KINDS.readRun],
  ['PUT /v1/runs/{externalId}/streams/{name}', KINDS.writeStream, { ...streamAfter('DELETE'), status: 201 }],
  ['POST /v1/runs/{externalId}/streams/{name}', KINDS.writeStream, { ...streamAfter('PUT'), status: 204, body: 'more' }],
  ['DELETE /v1/runs/{externalId}/streams/{name}', KINDS.writeStream, { ...streamAfter('PUT'), status: 204 }],

  ['GET /v1/alerts', KINDS.listAlerts],
  ['GET /v1/schedules', KINDS.listAlerts],
  ['PUT /v1/trains/{trainName}/mute', KINDS.operateHub, { status: 204, body: { until: '1h' } }],
  ['DELETE /v1/trains/{trainName}/mute', KINDS.operateHub, { status: 204 }],
  ['DELETE /v1/trains/{trainName}/schedule', KINDS.operateHub, { status: 204 }],
  ['PUT /v1/trains/{trainName}/schedule', KINDS.operateHub, { status: 204 }],
  ['GET /v1/webhooks', KINDS.operateHub],

  ['GET /ws', KINDS.connect, socket],
  ['GET /ws', KINDS.connectFirst, { ...socket, query: { manual: true } }],
  ['GET /sse', KINDS.connect],
  ['GET /hubs/trax-events', KINDS.connect, socket],
  // A caller that has passed the guard is told that there is no such connection.
  ['POST /hubs/trax-events', KINDS.connect, noConnection],
  ['DELETE /hubs/trax-events', KINDS.connect, noConnection],
  ['POST /hubs/trax-events/negotiate', KINDS.connect],
  ...graphql('/graphql'),
  ...graphql('/trax/graphql'),

  ['GET /artifactory/{path}', KINDS.readFile],
  ['PUT /artifactory/{path}', KINDS.publish, { ...scratch, status: 201, body: 'new' }],
  ['DELETE /artifactory/{path}', KINDS.publish, { ...scratch, status: 204 }],
  ['GET /artifactory/api/storage/{path}', KINDS.readFile],
  ['PUT /artifactory/api/storage/{path}', KINDS.publish, { status: 204, query: { properties: 'a=1' } }],
  ['DELETE /artifactory/api/storage/{path}', KINDS.publish, { status: 204, query: { properties: 'a' } }],
  ['PATCH /artifactory/api/metadata/{path}', KINDS.publish, { status: 204, body: { props: { a: '1' } } }],
  ['POST /artifactory/api/copy/{path}', KINDS.change, { ...scratch, query: { to: '/acme/copied' } }],
  ['POST /artifactory/api/move/{path}', KINDS.change, { ...scratch, query: { to: '/acme/moved' } }],
  ['POST /artifactory/api/search/aql', KINDS.list, { body: 'items.find({"type":"file"})' }],
  ['GET /artifactory/api/archive/{path}', KINDS.readFile, { parameters: { path: 'download/acme' } }],
  ['GET /artifactory/api/system/ping', KINDS.anyToken],
  ['GET /artifactory/api/system/version', KINDS.anyToken],

  ['GET /artifactory/api/repositories', KINDS.list],
  ['GET /artifactory/api/repositories/{key}', KINDS.readSettings],
  ['POST /artifactory/api/repositories/{key}', KINDS.readSettings, { body: { priority: 'high' } }],
  ['PUT /artifactory/api/repositories/{key}', KINDS.change, { ...newRepository('DELETE'), body: { rclass: 'local' } }],
  ['DELETE /artifactory/api/repositories/{key}', KINDS.change, newRepository('PUT')],

  ['GET /v1/federation', KINDS.listSettings],
  [`GET ${FEDERATION}/status/stateSummary`, KINDS.anyAdmin],
  [`GET ${FEDERATION}/status/stateList`, KINDS.listSettings],
  [`GET ${FEDERATION}/status/connectionStates/{key}`, KINDS.readSettings],
  [`GET ${FEDERATION}/status/repo/{key}`, KINDS.readSettings],
  [`GET ${FEDERATION}/parked/{key}`, KINDS.change],
  [`GET ${FEDERATION}/conflicts/{key}`, KINDS.change],
  [`POST ${FEDERATION}/fullSync/{key}`, KINDS.readSettings],
  [`POST ${FEDERATION}/forceFullSync/{key}`, KINDS.readSettings],
  [`POST ${FEDERATION}/configSync/{key}`, KINDS.change],
  [`POST ${FEDERATION}/recovery`, KINDS.change, inAcme],
  [`PUT ${FEDERATION}/prioritization/{key}`, KINDS.change, { query: { priorityLevel: 'urgent' } }],
  [`GET ${FEDERATION}/binaries/failures/list`, KINDS.change, inAcme],
  [`PUT ${FEDERATION}/binaries/failures/replay`, KINDS.change, inAcme],
  [`DELETE ${FEDERATION}/binaries/failures/delete`, KINDS.change, inAcme],

  // Only a caller that has passed the guard is told that this body is wrong.
  [`POST ${FEDERATION}/v1/{key}/changes`, KINDS.membersWrite, { ...member, status: 400, body: 'no letter' }],
  [`GET ${FEDERATION}/v1/{key}/ping`, KINDS.membersWrite, { ...member, status: 204 }],
  [`GET ${FEDERATION}/v1/{key}/items`, KINDS.membersRead, member],
  // The bytes come in base64.
  [`POST ${FEDERATION}/v1/{key}/blobs`, KINDS.membersWrite, { ...member, body: [digest(PRIVATE)] }],
  [`GET ${FEDERATION}/v1/{key}/blobs/{sha256}`, KINDS.membersRead, member],
];

/** What stands for each part of a path that is in braces. */
export const PARAMETERS = {
  externalId: 'acme-1',
  file: 'icon.svg',
  key: 'acme',
  name: PRIVATE,
  path: `acme/${PRIVATE}`,
  sha256: digest(PRIVATE),
  trainName: PRIVATE,
};

/** Each GraphQL query and mutation, what shows that it worked, and for whom it must. */
export const FIELDS = {
  run: ['{ run(externalId: "acme-1") { trainName } }', PRIVATE, 'subscribe operate admin acme'],
  runs: [RUNS, PRIVATE, 'subscribe operate admin acme'],
  junctions: ['{ junctions(externalId: "acme-1") { items { name } } }', PRIVATE, 'subscribe operate admin acme'],
  logs: ['{ logs(externalId: "acme-1") { items { message } } }', PRIVATE, 'operate admin acme'],
  manifests: ['{ manifests { items { trainName } } }', PRIVATE, 'subscribe operate admin'],
  trainStats: ['{ trainStats { trainName } }', PRIVATE, 'subscribe operate admin acme'],
  cancelRun: ['mutation { cancelRun(externalId: "acme-1") { success } }', '"success":true', 'operate admin acme'],
};
