// Where the hub is, and the addresses below it.
import { TracksideError } from './error.js';

const LOCAL_HUB = 'http://127.0.0.1:7400';
const runtime = globalThis as Partial<typeof globalThis>;
let servingHub: string | undefined;

/** An environment variable, where there are any. */
export function environment(name: string): string | undefined {
  return runtime.process?.env?.[name] || undefined;
}

/** Takes the hub that served this module as the default, unless an application has bundled it. */
export function noteModuleAddress(address: string | undefined): void {
  const folder = /^(https?:[^?#]*)\/trackside\.js([?#].*)?$/.exec(address ?? '')?.[1];
  if (!folder?.includes('/node_modules/')) servingHub = folder;
}

/** The hub's address with no slash at its end, or nothing if there is no way to tell. */
export function hubAddress(given: string | URL | undefined): string | undefined {
  const onServer = runtime.process?.versions?.node ? (environment('TRACKSIDE_HUB') ?? LOCAL_HUB) : undefined;
  const text = given?.toString() ?? servingHub ?? onServer;
  if (text === undefined) return undefined;
  const page = runtime.location?.href.startsWith('http') ? runtime.location.href : undefined;
  // A page's own path means nothing while a server renders the page.
  if (text.startsWith('/') && !page) return undefined;
  const url = parse(text, page);
  if (!url || !/^(http|ws)s?:$/.test(url.protocol)) {
    throw new TypeError("The hub's address, `url` or TRACKSIDE_HUB, must begin with http:// or https://.");
  }
  return url.origin.replace(/^ws/, 'http') + url.pathname.replace(/\/$/, '');
}

function parse(text: string, base: string | undefined): URL | undefined {
  try {
    return new URL(text, base);
  } catch {
    return undefined;
  }
}

export function noHub(): TracksideError {
  const advice = 'give its full address as `url`, or as the `hub` attribute of <trackside-run>';
  return new TracksideError('no_hub', `No hub is named: ${advice}.`);
}

/** One part of an address's path. */
export function segment(text: string): string {
  // Even when escaped, these would be resolved away, and the request would go elsewhere.
  if (typeof text !== 'string' || ['', '.', '..'].includes(text)) {
    throw new TypeError(`${JSON.stringify(text)} cannot be an id, or a part of a file's path or a stream's name.`);
  }
  return encodeURIComponent(text);
}

/** Browsers and proxies rewrite slashes and dots in a path, so an id that has them goes in the query. */
export function runPath(run: string, rest = '', query = ''): string {
  const isFragile = /[/\\]|^\.+$/.test(run);
  const search = [isFragile && `id=${encodeURIComponent(run)}`, query].filter(Boolean).join('&');
  return `runs/${isFragile ? '-' : segment(run)}${rest}${search && `?${search}`}`;
}

export function filePath(path: string): string {
  return path.split('/').map(segment).join('/');
}

export function streamPath(run: string, name: string, query?: string): string {
  if (typeof name !== 'string') throw new TypeError("A stream's name must be a text.");
  return runPath(run, `/streams/${filePath(name)}`, query);
}

export function bearer(token: string | undefined): Record<string, string> {
  return token ? { authorization: `Bearer ${token}` } : {};
}
