// The four ways to subscribe, each by its stock client, with no reconnection.
import signalr from '@microsoft/signalr';
import { EventSource } from 'eventsource';
import { createClient } from 'graphql-ws';
import WebSocket from 'ws';
import { queryString } from './hub.js';

/**
 * @typedef {object} Ending why a subscription is over
 * @property {number} [code] a WebSocket close code
 * @property {number} [status] the HTTP status of a refusal
 * @property {string} [reason]
 */

/**
 * @callback Connect
 * @param {{ url: string, query: import('./hub.js').Query, token?: string, silenceMs?: number }} target
 *   SignalR's client gives up after `silenceMs` with no message
 * @param {(frame: any) => void} onFrame gets events and notices in the form that /ws gives them
 * @param {(ending: Ending) => void} onEnd
 * @returns {() => unknown} disconnects
 */

/**
 * @param {string} [token]
 * @returns {Record<string, string>}
 */
const bearer = (token) => (token ? { authorization: `Bearer ${token}` } : {});

/** @param {string} url */
const asWebSocket = (url) => url.replace(/^http/, 'ws');

/** @type {Connect} */
function websocket({ url, query, token }, onFrame, onEnd) {
  const socket = new WebSocket(`${asWebSocket(url)}/ws${queryString(query)}`, { headers: bearer(token) });
  socket.on('message', (data) => onFrame(JSON.parse(`${data}`)));
  socket.on('unexpected-response', (_, { statusCode }) => onEnd({ status: statusCode }));
  socket.on('error', () => {});
  socket.on('close', (code, reason) => onEnd({ code, reason: `${reason}` }));
  return () => socket.terminate();
}

/** @type {Connect} */
function sse({ url, query, token }, onFrame, onEnd) {
  const source = new EventSource(`${url}/sse${queryString({ ...query, access_token: token })}`);
  source.onmessage = ({ data }) => onFrame(JSON.parse(data));
  source.onerror = ({ code, message }) => {
    onEnd({ status: code, reason: message });
    // The client sets its timer to reconnect after this handler returns.
    queueMicrotask(() => source.close());
  };
  return () => source.close();
}

const EVENTS = `subscription ($filter: EventFilter, $after: String) {
  events(filter: $filter, after: $after) {
    ... on Event {
      eventId seq eventType externalId trainName trainState timestamp metadataId attempt parentId
      tags output presumed failureJunction failureException failureReason executor hostName
      hostEnvironment repo path size properties cursor snapshot phase waitSeconds redeliverSeconds
      reason correction
      progress { done total message }
      junction { position name state }
      checksums { sha256 }
    }
    ... on Notice { type reason dropped cursor since until code message }
  }
}`;

/** @param {string} name */
const toEnum = (name) => name.replace(/(?<=.)[A-Z]/g, '_$&').toUpperCase();
/** @param {string} name */
export const fromEnum = (name) => name.toLowerCase().replace(/(?:^|_)(.)/g, (_, first) => first.toUpperCase());

/**
 * @param {Record<string, any>} selection
 * @returns {Record<string, any>}
 */
function fromGraphql(selection) {
  const fields = Object.entries(selection).filter(([, value]) => value !== null && value !== false);
  return Object.fromEntries(
    fields.map(([name, value]) => {
      if (['eventType', 'trainState', 'state', 'phase'].includes(name)) return [name, fromEnum(value)];
      return [name, ['progress', 'junction'].includes(name) ? fromGraphql(value) : value];
    }),
  );
}

/** @type {Connect} */
function graphql({ url, query: { after, type, ...rest }, token }, onFrame, onEnd) {
  const client = createClient({
    url: `${asWebSocket(url)}/graphql`,
    webSocketImpl: WebSocket,
    connectionParams: token ? { authToken: token } : undefined,
    retryAttempts: 0,
  });
  const keys = Object.entries(rest);
  const tags = keys
    .filter(([key]) => key.startsWith('tag.'))
    .map(([key, values]) => ({ key: key.slice('tag.'.length), values: [values].flat() }));
  const others = Object.fromEntries(keys.filter(([key]) => !key.startsWith('tag.')));
  const filter = { ...others, tags, type: type && [type].flat().map((name) => toEnum(`${name}`)) };
  client.subscribe(
    { query: EVENTS, variables: { filter, after } },
    {
      next: ({ data, errors }) =>
        errors ? onEnd({ reason: errors[0].message }) : onFrame(fromGraphql(/** @type {any} */ (data).events)),
      error: (/** @type {any} */ error) =>
        onEnd({ code: error.code, reason: error.reason ?? error.message ?? error[0]?.message }),
      complete: () => onEnd({ reason: 'complete' }),
    },
  );
  return () => Promise.resolve(client.dispose()).catch(() => {});
}

/** @type {Connect} */
function signalR({ url, query, token, silenceMs = 30_000 }, onFrame, onEnd) {
  const connection = new signalr.HubConnectionBuilder()
    .withUrl(`${url}/hubs/trax-events${queryString(query)}`, token ? { accessTokenFactory: () => token } : {})
    .withServerTimeout(silenceMs)
    .configureLogging(signalr.LogLevel.None)
    .build();
  for (const target of ['TrainEvent', 'JunctionEvent', 'Notice']) {
    // The client takes a value that a handler returns for an answer to the hub.
    connection.on(target, (frame) => void onFrame(frame));
  }
  /** @param {Error} [error] */
  const end = (error) => {
    const status = /(?:Status code '|server response: )(\d{3})/.exec(error?.message ?? '')?.[1];
    onEnd({ status: status ? Number(status) : undefined, reason: error?.message });
  };
  connection.onclose(end);
  connection.start().catch(end);
  return () => void connection.stop();
}

/** By the names that the hub's metrics use. */
export const CLIENTS = { websocket, sse, graphql, signalr: signalR };
