import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { EventSource } from 'eventsource';
import { assertProblem } from '../support/assertions.js';
import { startChild } from '../support/child.js';
import { event, idsOf, uniqueName, wholeRun } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { freePort, isListening } from '../support/ports.js';
import { program } from '../support/programs.js';
import { startProxy } from '../support/proxy.js';
import { defer } from '../support/scope.js';
import { subscribe } from '../support/subscriber.js';
import { until } from '../support/until.js';

const hub = await startHub({ after }, { 'limits.ping': '300ms' });

const curl = (t, ...args) => startChild(t, 'curl', ['--silent', '--no-buffer', '--noproxy', '*', ...args]);

/** Only the paths differ from nginx's defaults, so it buffers and speaks HTTP/1.0 to the hub. */
async function startNginx(t, target) {
  const [folder, port] = [tempDir(t), await freePort()];
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
     http { access_log off; ${paths.join(' ')}
       server { listen 127.0.0.1:${port}; location / { proxy_pass ${target}; } } }`,
  );
  const nginx = startChild(t, program('nginx'), ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr']);
  await nginx.until('nginx to listen', () => isListening(port));
  return { url: `http://127.0.0.1:${port}` };
}

test('curl sees an uncached stream of unnamed events, with pings', async (t) => {
  const stream = curl(t, '--include', `${hub.url}/sse`);
  await stream.printed(/^data: ?\{"type":"subscribed"\}\n\n/m);
  const pretty = JSON.stringify(event('Completed', uniqueName('run'), { output: { lines: ['a\nb'] } }), null, 2);
  await hub.post('/v1/events', pretty.replaceAll('\n', '\r\n'));
  const [, data] = await stream.printed(/^data: ?(.*"Completed".*)\n\n/m);
  assert.deepEqual(JSON.parse(data).output, { lines: ['a\nb'] });
  await stream.printed(/^: ping$/m);
  assert.match(stream.stdout, /^content-type: text\/event-stream/im);
  assert.match(stream.stdout, /^cache-control: .*no-(cache|store)/im);
  assert.doesNotMatch(stream.stdout, /^(event|id):/m);
});

test('Last-Event-ID overrides `after`, and each id is the cursor', async (t) => {
  const { cursor } = await hub.publish(wholeRun(uniqueName('before')));
  const id = uniqueName('after');
  const last = await hub.publish(event('Completed', id));
  const stream = curl(t, '--header', `Last-Event-ID: ${cursor}`, `${hub.url}/sse?after=start`);
  await stream.printed(new RegExp(`${id}[^]*\n\n`));
  assert.doesNotMatch(stream.stdout, /before-/);
  assert.equal([...stream.stdout.matchAll(/^id: ?(.*)$/gm)].at(-1)[1], last.cursor);
});

test('EventSource resumes by itself after a broken link and a restart, and misses nothing', async (t) => {
  const restarting = await startHub(t);
  const link = await startProxy(t, restarting.port);
  const source = new EventSource(`${link.url}/sse?after=now`);
  defer(t, () => source.close());
  const frames = [];
  source.onmessage = ({ data }) => frames.push(JSON.parse(data));
  await until('a cursor', () => frames.some(({ type }) => type === 'cursor'));

  const sent = [];
  for (const outage of [() => {}, () => restarting.stop().then(() => restarting.start())]) {
    link.cut();
    await outage();
    sent.push(...wholeRun(uniqueName('run')));
    await restarting.publish(sent.slice(-2));
    link.restore();
    await until('the missed run', () => idsOf(frames).includes(sent.at(-1).eventId));
  }
  assert.deepEqual(idsOf(frames.filter(({ eventType }) => eventType)), idsOf(sent));
});

test('each event comes at once through nginx with its default settings', async (t) => {
  const subscriber = await subscribe(t, 'sse', await startNginx(t, hub.url));
  const id = uniqueName('run');
  for (const sent of wholeRun(id)) {
    await hub.publish(sent);
    assert.equal((await subscriber.event({ eventId: sent.eventId })).externalId, id);
  }
});

test('a bad query is refused with a problem that names it', async () => {
  assertProblem(await hub.get('/sse?type=Finished'), 400, /Finished/);
});
