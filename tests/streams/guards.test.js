// Access, browsers and limits. operations/route-table.js has the statuses for each kind of token.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertProblem } from '../support/assertions.js';
import { startChromium } from '../support/chromium.js';
import { event } from '../support/events.js';
import { exchange } from '../support/exchange.js';
import { startHub } from '../support/hub.js';
import { mintToken, SECRET } from '../support/tokens.js';
import { newStream, Stream } from './streams.js';

const ORIGIN = 'https://app.example';
const settings = {
  'auth.secret': SECRET,
  'auth.allowed_origins': ORIGIN,
  'limits.stream_chunk': '1KiB',
  'limits.stream': '4KiB',
  'limits.run_streams': 3,
};
const hub = await startHub({ after }, settings, { token: mintToken({ scope: 'admin' }) });

describe('streams', { concurrency: true }, () => {
  test('are read and written only with a token that covers their run', async () => {
    const stream = await newStream(hub, { tags: { tenant: 'acme' } });
    const offset = await stream.append('private');
    const others = [
      { runs: ['another'] },
      { trains: ['Export'] },
      { tags: { tenant: 'globex' } },
      { repos: ['files'] },
    ];
    for (const narrowing of others) {
      const token = mintToken({ scope: 'admin', ...narrowing });
      const answers = [
        ...[undefined, 'long-poll', 'sse'].map((live) => stream.read({ live }, { token })),
        ...['HEAD', 'PUT', 'DELETE'].map((method) => stream.request(method, { token })),
        stream.request('POST', { token, body: 'theirs' }),
      ];
      for (const { status, headers } of await Promise.all(answers)) {
        assert.ok([403, 404].includes(status), `${status} for ${JSON.stringify(narrowing)}`);
        assert.equal(headers.get('stream-next-offset'), null);
      }
    }
    for (const narrowing of [{ runs: [stream.run] }, { trains: ['Import'] }, { tags: { tenant: 'acme' } }]) {
      await stream.append('.', { token: mintToken({ scope: 'publish', ...narrowing }) });
    }
    const token = mintToken({ scope: 'subscribe', tags: { tenant: 'acme' } });
    const { text, headers } = await stream.read({ offset }, { token });
    assert.equal(text, '...');
    assert.match(headers.get('cache-control'), /private|no-store/, 'a shared cache must not keep it');
  });

  test('of an unlisted run are hidden from customers, as the run is', async () => {
    const stream = await newStream(hub, { unlisted: true });
    const options = { token: mintToken({ scope: 'subscribe' }) };
    assert.equal((await hub.get(`/v1/runs/${stream.run}`, options)).status, 404);
    assert.equal((await stream.read({}, options)).status, 404);
  });

  test('stop for a live reader whose token expires or is revoked', async (t) => {
    const stream = await newStream(hub);
    const readers = await Promise.all([
      stream.follow(t, { token: mintToken({ scope: 'subscribe' }, { ttlSeconds: 4 }) }),
      stream.follow(t, { token: mintToken({ scope: 'subscribe', sub: 'ada' }) }),
    ]);
    assert.equal((await hub.post('/v1/revocations', { subject: 'ada' })).status, 204);
    for (const reader of readers) assert.equal((await reader.ended()).streamClosed, undefined);
  });

  test('show their headers to a page on an allowed origin', async () => {
    const stream = await newStream(hub);
    const wanted = ['authorization', 'if-none-match', 'producer-id', 'stream-closed'];
    const asking = { 'access-control-request-method': 'PUT', 'access-control-request-headers': wanted.join() };
    const preflight = await exchange(stream.url, { method: 'OPTIONS', headers: { origin: ORIGIN, ...asking } });
    for (const name of wanted) assert.match(preflight.headers['access-control-allow-headers'], new RegExp(name, 'i'));
    for (const query of ['', '&live=sse']) {
      const sent = { origin: ORIGIN, authorization: `Bearer ${hub.token}` };
      const { headers } = await exchange(`${stream.url}?offset=-1${query}`, { headers: sent });
      assert.equal(headers['access-control-allow-origin'], ORIGIN);
      const names = query
        ? ['stream-sse-data-encoding']
        : ['stream-next-offset', 'stream-closed', 'trackside-stream-ending'];
      for (const name of names)
        assert.match(`${headers['access-control-expose-headers']}`, new RegExp(`${name}|^\\*$`, 'i'));
    }
  });

  test('are never run as a page or as a script', async (t) => {
    const open = await startHub(t);
    const page = await (await startChromium(t)).newPage();
    const script = "localStorage.setItem('ran', 'yes')";
    const urlOf = async (contentType, body) => {
      const stream = await newStream(open, { contentType });
      await stream.append(body);
      return `${stream.url}?offset=-1`;
    };
    const documents = {
      'text/html': `<script>${script}</script>`,
      'image/svg+xml': `<svg xmlns="http://www.w3.org/2000/svg"><script>${script}</script></svg>`,
    };
    for (const [contentType, body] of Object.entries(documents)) {
      await page
        .goto(await urlOf(contentType, body))
        .catch((error) => assert.match(error.message, /Download|ERR_ABORTED/));
    }
    await page.goto(`${open.url}/healthz`);
    await page.addScriptTag({ url: await urlOf('text/plain', script) }).catch(() => {});
    assert.equal(await page.evaluate("localStorage.getItem('ran')"), null);
  });

  test('refuse a chunk, a stream or a count past its limit by name, and keep what they had', async () => {
    const stream = await newStream(hub);
    const kib = 'x'.repeat(1024);
    assertProblem(await stream.request('POST', { body: `${kib}x` }), 413, /limits\.stream_chunk/);
    assertProblem(
      await new Stream(hub, stream.run, 'big').request('PUT', { body: `${kib}x` }),
      413,
      /limits\.stream_chunk/,
    );
    for (let turn = 0; turn < 4; turn += 1) await stream.append(kib);
    assertProblem(await stream.request('POST', { body: 'x' }), 413, /limits\.stream\b/);
    await stream.close();
    assert.equal((await stream.read()).text, kib.repeat(4));

    const more = ['b', 'c', 'd', 'e'].map((name) => new Stream(hub, stream.run, name));
    const answers = await Promise.all(more.map((one) => one.request('PUT')));
    assert.deepEqual(answers.map(({ status }) => status).sort(), [201, 201, 409, 409]);
    const refused = answers.findIndex(({ status }) => status === 409);
    assertProblem(answers[refused], 409, /limits\.run_streams/);
    await stream.request('DELETE');
    await more[refused].create();
  });

  test('take any name within `limits.name`, and refuse offsets that they never gave', async () => {
    await hub.publish(event('Started', 'odd/run ü'));
    const stream = new Stream(hub, 'odd/run ü', 'a%20b/%C3%BC');
    await stream.create('text');
    assert.equal((await hub.read(stream.path.replace(/streams.*/, 'streams'))).streams[0].name, 'a b/ü');
    for (const name of ['n'.repeat(513), 'nul%00']) {
      assertProblem(await new Stream(hub, stream.run, name).request('PUT'), 400, /name/);
    }
    assertProblem(await stream.read({ offset: 'somewhere' }), 400, /offset/);
  });
});
