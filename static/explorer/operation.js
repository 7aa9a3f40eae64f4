// Sends a GraphQL operation: a subscription over graphql-transport-ws, anything else by POST.
import { members } from '../page/json.js';

/** @typedef {{ query: string, variables?: string, operationName?: string }} Request `variables` is JSON */

/** The page is served by the endpoint itself. */
const ENDPOINT = location.origin + location.pathname;
const LEXEME = /"""[^]*?"""|"(?:[^"\\\n]|\\.)*"|#.*|[$@]?\w+|[{}()]/g;

/**
 * The operation that the caret is in, or else the last one before it, or else the first.
 * @param {string} document
 * @param {number} caret
 * @returns {{ kind: string, name?: string }}
 */
export function operationAt(document, caret) {
  /** @type {Array<{ start: number, words: string[] }>} */
  const definitions = [];
  let [depth, isBetween] = [0, true];
  for (const { 0: lexeme, index } of document.matchAll(LEXEME)) {
    if (/^["#]/.test(lexeme)) continue;
    if (isBetween) definitions.push({ start: index, words: [] });
    definitions.at(-1)?.words.push(lexeme);
    depth += Number('{('.includes(lexeme)) - Number('})'.includes(lexeme));
    isBetween = depth === 0 && lexeme === '}';
  }
  const operations = definitions.filter(({ words }) => words[0] !== 'fragment');
  const [kind = '{', name = ''] =
    (operations.findLast(({ start }) => start <= caret) ?? operations[0])?.words ?? [];
  return kind === '{' ? { kind: 'query' } : { kind, name: /^\w/.test(name) ? name : undefined };
}

/**
 * The variables are spliced in as they were typed, so that numbers keep every digit.
 * @param {Request} request
 */
const bodyOf = ({ variables, ...rest }) =>
  `${JSON.stringify(rest).slice(0, -1)},"variables":${variables || '{}'}}`;

/**
 * @param {Request} request
 * @param {string} token
 * @param {AbortSignal} [signal]
 */
export async function post(request, token, signal) {
  const headers = new Headers({ 'content-type': 'application/json', accept: 'application/json' });
  if (token) headers.set('authorization', `Bearer ${token}`);
  const response = await fetch(ENDPOINT, { method: 'POST', headers, body: bodyOf(request), signal });
  return { status: response.status, text: await response.text() };
}

/**
 * @param {Request} request
 * @param {string} token
 * @param {AbortSignal} signal
 * @param {(json: string) => void} onResult
 * @returns {Promise<string>} why it ended
 */
export function subscribe(request, token, signal, onResult) {
  const socket = new WebSocket(ENDPOINT.replace(/^http/, 'ws'), 'graphql-transport-ws');
  /** @type {Promise<string>} */
  const ending = new Promise((resolve) => {
    signal.addEventListener('abort', () => resolve('Stopped'));
    socket.onclose = ({ code, reason }) => resolve(`The connection closed (${`${code} ${reason}`.trim()})`);
    socket.onopen = () =>
      socket.send(JSON.stringify({ type: 'connection_init', payload: token ? { authToken: token } : {} }));
    socket.onmessage = ({ data }) => {
      const frame = members(data);
      const type = JSON.parse(frame.get('type') ?? 'null');
      if (type === 'connection_ack')
        socket.send(`{"type":"subscribe","id":"1","payload":${bodyOf(request)}}`);
      if (type === 'ping') socket.send('{"type":"pong"}');
      if (type === 'next') onResult(frame.get('payload') ?? 'null');
      if (type === 'error') onResult(`{"errors":${frame.get('payload')}}`);
      if (type === 'error' || type === 'complete') resolve(type === 'error' ? 'Refused' : 'Completed');
    };
  });
  return ending.finally(() => socket.close(1000));
}
