// Sends a GraphQL operation: a subscription over graphql-transport-ws, anything else by POST.
import { members } from '../shared/json';

export interface Request {
  query: string;
  /** As JSON. */
  variables?: string;
}

/** The page is served by the endpoint itself. */
const ENDPOINT = location.origin + location.pathname;

/** The variables are spliced in as they were typed, so that numbers keep every digit. */
const bodyOf = ({ query, variables }: Request) => `{"query":${JSON.stringify(query)},"variables":${variables || '{}'}}`;

export async function post(request: Request, token: string, signal: AbortSignal) {
  const headers = new Headers({ 'content-type': 'application/json', accept: 'application/json' });
  if (token) headers.set('authorization', `Bearer ${token}`);
  const response = await fetch(ENDPOINT, { method: 'POST', headers, body: bodyOf(request), signal });
  return { status: response.status, text: await response.text() };
}

/** Gives why it ended. */
export function subscribe(request: Request, token: string, signal: AbortSignal, onResult: (json: string) => void) {
  const socket = new WebSocket(ENDPOINT.replace(/^http/, 'ws'), 'graphql-transport-ws');
  const ending = new Promise<string>((resolve) => {
    signal.addEventListener('abort', () => resolve('Stopped'));
    socket.onclose = ({ code, reason }) => resolve(`The connection closed (${`${code} ${reason}`.trim()})`);
    socket.onopen = () =>
      socket.send(JSON.stringify({ type: 'connection_init', payload: token ? { authToken: token } : {} }));
    socket.onmessage = ({ data }) => {
      const frame = members(data);
      const type = JSON.parse(frame.get('type') ?? 'null');
      if (type === 'connection_ack') socket.send(`{"type":"subscribe","id":"1","payload":${bodyOf(request)}}`);
      if (type === 'ping') socket.send('{"type":"pong"}');
      if (type === 'next') onResult(frame.get('payload') ?? 'null');
      if (type === 'error') onResult(`{"errors":${frame.get('payload')}}`);
      if (type === 'error' || type === 'complete') resolve(type === 'error' ? 'Refused' : 'Completed');
    };
  });
  return ending.finally(() => socket.close(1000));
}
