// What every route answers to every kind of caller. The requests are about the tenant acme, whose
// data holds the word PRIVATE. A star marks the answers that have it; no other may.
import { event } from '../support/events.js';
import { UPGRADE } from '../support/exchange.js';
import { mintToken } from '../support/tokens.js';

export const PRIVATE = 'OnlyForAcme';
export const RUN = { trainName: PRIVATE, tags: { tenant: 'acme' } };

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
};

/** The statuses of each kind of route, in the order of CALLERS. `ok` is the route's own success. */
const KINDS = {
  //            none bad  expired subscribe publish operate admin acme globex
  open:         'ok   ok   ok      ok        ok      ok      ok    ok   ok',
  anyToken:     '401  401  401     ok        ok      ok      ok    ok   ok',
  connect:      '401  401  401     ok        403     ok      ok    ok   ok',
  connectFirst: 'ok   401  401     ok        403     ok      ok    ok   ok',
  list:         '401  401  401     ok*       403     ok*     ok*   ok*  ok',
  listTrains:   '401  401  401     ok*       403     ok*     ok*   ok   ok',
  query:        '401  401  401     ok*       ok      ok*     ok*   ok*  ok',
  readRun:      '401  401  401     ok*       403     ok*     ok*   ok*  404',
  readLogs:     '401  401  401     403       403     ok*     ok*   ok*  404',
  cancel:       '401  401  401     403       403     ok      ok    ok   404',
  publish:      '401  401  401     403       ok      403     ok    ok   403',
  operateHub:   '401  401  401     403       403     ok      ok    403  403',
};

const RUNS = '{ runs { items { trainName } } }';
const socket = { status: 101, headers: { ...UPGRADE, 'sec-websocket-protocol': 'graphql-transport-ws' } };
const graphql = (path) => [
  [`POST ${path}`, KINDS.query, { body: { query: RUNS } }],
  [`GET ${path}`, KINDS.list, { query: { query: RUNS } }],
  [`GET ${path}`, KINDS.connectFirst, socket],
];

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
  ['GET /metrics', KINDS.operateHub],
  ['GET /v1/status', KINDS.operateHub],
  ['POST /v1/revocations', KINDS.operateHub, { status: 204, body: { subject: 'nobody' } }],

  ['POST /v1/events', KINDS.publish, { body: event('Progress', 'acme-1', { ...RUN, progress: { done: 1 } }) }],
  ['GET /v1/events', KINDS.list],
  ['GET /v1/runs', KINDS.list],
  ['GET /v1/runs/{externalId}', KINDS.readRun],
  ['GET /v1/runs/{externalId}/junctions', KINDS.readRun],
  ['GET /v1/runs/{externalId}/logs', KINDS.readLogs],
  ['POST /v1/runs/{externalId}/cancel', KINDS.cancel, { status: 202 }],
  ['GET /v1/manifests', KINDS.listTrains],
  ['GET /v1/trains', KINDS.list],

  ['GET /ws', KINDS.connect, socket],
  ['GET /ws', KINDS.connectFirst, { ...socket, query: { manual: true } }],
  ['GET /sse', KINDS.connect],
  ['GET /hubs/trax-events', KINDS.connect, socket],
  ['POST /hubs/trax-events/negotiate', KINDS.connect],
  ...graphql('/graphql'),
  ...graphql('/trax/graphql'),
];

/** What stands for each part of a path that is in braces. */
export const PARAMETERS = { externalId: 'acme-1', file: 'icon.svg' };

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
