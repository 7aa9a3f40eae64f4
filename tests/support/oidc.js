// A real OpenID provider, which knows the hub as a client and demands PKCE of it.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';
import { freePort } from './ports.js';
import { defer } from './scope.js';

export const CLIENT = { id: 'trackside', secret: 'a-client-secret-for-tests' };

// The provider's own form would load fonts from the internet.
const FORM = `<!doctype html><title>Company sign-in</title><form method="post">
<label>User <input name="user"></label> <button>Continue</button> <button name="decline" value="yes">Decline</button></form>`;

/** @typedef {{ group: string, scope: string, runs?: string[], trains?: string[], repos?: string[], tags?: Record<string, string> }} Role */

/**
 * @param {unknown} value
 * @returns {string}
 */
const toml = (value) =>
  typeof value === 'object' && value && !Array.isArray(value) ? `{ ${tomlPairs(value).join(', ')} }` : JSON.stringify(value);

/** @param {object} table */
const tomlPairs = (table) => Object.entries(table).map(([key, value]) => `${key} = ${toml(value)}`);

/**
 * @param {Provider} provider
 * @param {import('node:http').IncomingMessage} request
 * @param {import('node:http').ServerResponse} response
 */
async function askWho(provider, request, response) {
  if (request.method === 'GET') return void response.writeHead(200, { 'content-type': 'text/html' }).end(FORM);
  const form = new URLSearchParams(await text(request));
  if (form.has('decline')) {
    return provider.interactionFinished(request, response, { error: 'access_denied', error_description: 'the user declined' });
  }
  const { params } = await provider.interactionDetails(request, response);
  const accountId = `${form.get('user')}`;
  const grant = new provider.Grant({ accountId, clientId: CLIENT.id });
  grant.addOIDCScope(`${params.scope}`);
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

/**
 * In a browser, fill in "User" and press "Continue" or "Decline". It remembers who has signed in.
 * @param {import('./scope.js').Owner} owner
 * @param {object} options
 * @param {string[]} options.publicUrls each hub's `public_url`, so choose its port first
 * @param {Record<string, Record<string, unknown>>} options.users each one's claims, by `sub`
 * @param {boolean} [options.claimsInIdToken] false gives them only at the userinfo endpoint
 * @param {'client_secret_basic' | 'client_secret_post'} [options.clientAuth] the only way that it offers
 */
export async function startOidcProvider(owner, { publicUrls, users, claimsInIdToken = true, clientAuth = 'client_secret_basic' }) {
  const port = await freePort();
  // To a browser this is another site than a hub on 127.0.0.1, as a company's provider would be.
  const issuer = `http://localhost:${port}`;
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: CLIENT.id,
        client_secret: CLIENT.secret,
        token_endpoint_auth_method: clientAuth,
        redirect_uris: publicUrls.map((url) => `${url}/auth/callback`),
      },
    ],
    clientAuthMethods: [clientAuth],
    claims: { openid: ['sub'], email: ['email'], profile: Object.values(users).flatMap(Object.keys) },
    conformIdTokenClaims: !claimsInIdToken,
    findAccount: (_, sub) => users[sub] && { accountId: sub, claims: () => ({ ...users[sub], sub }) },
    pkce: { required: () => true },
    jwks: { keys: [privateKey.export({ format: 'jwk' })] },
    cookies: { keys: [randomUUID()] },
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    renderError: (context, problem) => void (context.body = problem),
  });
  const serve = provider.callback();
  const started = {
    issuer,
    /** A test may set this. */
    isDown: false,
    /**
     * For a hub's `config`.
     * @param {Role[]} roles
     * @param {Record<string, unknown>} [settings] other keys of `[auth.oidc]`
     */
    config(roles, settings = {}) {
      const own = tomlPairs({ issuer, client_id: CLIENT.id, client_secret: CLIENT.secret, ...settings });
      return ['[auth.oidc]', ...own, ...roles.flatMap((role) => ['[[auth.oidc.roles]]', ...tomlPairs(role)])].join('\n');
    },
  };
  const server = createServer((request, response) => {
    if (started.isDown) response.writeHead(503).end();
    else if (!request.url?.startsWith('/interaction/')) void serve(request, response);
    else askWho(provider, request, response).catch((error) => response.writeHead(400).end(`${error}`));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  defer(owner, () => server.close().closeAllConnections());
  return started;
}

/** Keeps cookies and follows redirects one at a time, for tests that have no browser. */
export class Visitor {
  /** @type {Map<string, string>} by host name and cookie name, with a space between */
  #cookies = new Map();

  /** @param {string | URL} url */
  cookieHeader(url) {
    const sent = [...this.#cookies].filter(([key]) => key.startsWith(`${new URL(url).hostname} `));
    return sent.map(([, pair]) => pair).join('; ');
  }

  /**
   * @param {string | URL} url
   * @param {Record<string, string>} [form] makes it a POST
   */
  async visit(url, form) {
    const posted = form && { method: 'POST', body: new URLSearchParams(form) };
    const response = await fetch(url, { redirect: 'manual', headers: { cookie: this.cookieHeader(url) }, ...posted });
    const setCookies = response.headers.getSetCookie();
    for (const [pair] of setCookies.map((line) => line.split(';'))) {
      const key = `${new URL(url).hostname} ${pair.split('=')[0]}`;
      if (pair.endsWith('=')) this.#cookies.delete(key);
      else this.#cookies.set(key, pair);
    }
    const location = response.headers.get('location');
    return { status: response.status, text: await response.text(), setCookies, location: location ? new URL(location, url) : undefined };
  }

  /**
   * Goes from a hub's /auth/login through the provider's form.
   * @param {string} loginUrl
   * @param {Record<string, string>} form `{ user }` or `{ decline: 'yes' }`
   * @returns {Promise<URL>} the hub's callback, not yet visited
   */
  async authorize(loginUrl, form) {
    let url = new URL(loginUrl);
    for (let hops = 0; !url.pathname.endsWith('/auth/callback'); hops += 1) {
      const { location, status, text } = await this.visit(url, url.pathname.startsWith('/interaction/') ? form : undefined);
      if (!location || hops > 10) throw new Error(`Signing in stopped at ${url}: ${status} ${text.slice(0, 500)}`);
      url = location;
    }
    return url;
  }
}
