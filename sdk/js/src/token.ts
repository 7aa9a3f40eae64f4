// Tokens for customers' pages, signed on the application's server.
import { environment } from './address.js';

export type Scope = 'subscribe' | 'cancel' | 'publish' | 'operate' | 'admin';

export interface TokenOptions {
  /** `subscribe` by default. */
  scope?: Scope | Scope[];
  /** Whom it is for. Limits and revocation go by it. */
  subject?: string;
  /** A run must have all of these. A token that nothing narrows covers every tenant. */
  tags?: Record<string, string>;
  runs?: string[];
  trains?: string[];
  repos?: string[];
  /** 900 by default. */
  ttlSeconds?: number;
  /** The hub's `auth.secret`. By default `TRACKSIDE_AUTH__SECRET`, and likewise for the next two. */
  secret?: string;
  issuer?: string;
  audience?: string;
}

const SCOPES = ['subscribe', 'cancel', 'publish', 'operate', 'admin'];
const LISTS = ['runs', 'trains', 'repos'];
const isText = (value: unknown) => typeof value === 'string' && value !== '';

/** Makes a JWT that the hub accepts. Call it on a server: the secret must never reach a page. */
export async function mintToken(options: TokenOptions): Promise<string> {
  const {
    scope = 'subscribe',
    subject,
    ttlSeconds = 900,
    secret = environment('TRACKSIDE_AUTH__SECRET'),
    issuer = environment('TRACKSIDE_AUTH__ISSUER'),
    audience = environment('TRACKSIDE_AUTH__AUDIENCE'),
    ...narrowings
  } = options;
  const scopes = [scope].flat().flatMap((names) => names.split(' '));
  if (!secret) throw new TypeError("Give the hub's auth.secret as `secret`, or set TRACKSIDE_AUTH__SECRET.");
  if (scopes.length === 0 || !scopes.every((name) => SCOPES.includes(name))) {
    throw new TypeError(`\`scope\` must be one or more of ${SCOPES.join(', ')}.`);
  }
  if (!Number.isFinite(ttlSeconds) || ttlSeconds <= 0) throw new TypeError('`ttlSeconds` must be above 0.');
  for (const [key, value] of Object.entries(narrowings)) checkNarrowing(key, value);

  const iat = Math.floor(Date.now() / 1000);
  const life = { iat, exp: iat + Math.ceil(ttlSeconds), jti: crypto.randomUUID() };
  const claims = { scope: scopes.join(' '), sub: subject, iss: issuer, aud: audience, ...life, ...narrowings };
  const utf8 = (text: string) => new TextEncoder().encode(text);
  const body = [{ alg: 'HS256', typ: 'JWT' }, claims].map((part) => base64url(utf8(JSON.stringify(part)))).join('.');
  const key = await crypto.subtle.importKey('raw', utf8(secret), { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);
  return `${body}.${base64url(new Uint8Array(await crypto.subtle.sign('HMAC', key, utf8(body))))}`;
}

/** A narrowing that is misspelt or undefined would vanish, and the token would cover every tenant. */
function checkNarrowing(key: string, value: unknown): void {
  if (key === 'tags') {
    const values = value && typeof value === 'object' && !Array.isArray(value) ? Object.values(value) : [];
    if (values.length > 0 && values.every(isText)) return;
    throw new TypeError('`tags` must have one or more tags, each with a text that is not empty.');
  }
  if (!LISTS.includes(key)) throw new TypeError(`Unknown option "${key}": narrow by tags, ${LISTS.join(', ')}.`);
  if (!Array.isArray(value) || !value.every(isText)) throw new TypeError(`\`${key}\` must be a list of texts.`);
}

function base64url(bytes: Uint8Array): string {
  const binary = Array.from(bytes, (byte) => String.fromCharCode(byte)).join('');
  return btoa(binary).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
}
