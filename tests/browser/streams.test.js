// An answer that a worker streams to a React page, on another origin and with a customer's token.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startHub } from '../support/hub.js';
import { SECRET, mintToken } from '../support/tokens.js';
import { startProgram, startReporter } from '../typescript/programs.js';
import { bundleForPage } from '../typescript/source.js';
import { OUTAGE, becomes, openPage, startSite } from './pages.js';

const site = await startSite({ after });
const tags = { tenant: 'acme' };
const script = await bundleForPage(`
  import { StrictMode } from 'react';
  import { createRoot } from 'react-dom/client';
  import { Trackside } from 'trackside';
  import { useRunStream } from 'trackside/react';

  const hub = new Trackside(window.options);
  function Answer() {
    const { text, state, ending, status } = useRunStream('question', 'answer', hub);
    return <><pre>{text}</pre><p>{[state, ending, status].filter(Boolean).join(' ')}</p></>;
  }
  createRoot(document.body.appendChild(document.createElement('main'))).render(<StrictMode><Answer /></StrictMode>);`);

async function openAnswer(t, customer = mintToken({ scope: 'subscribe', tags })) {
  const settings = { 'auth.secret': SECRET, 'auth.allowed_origins': [site], 'runs.lease': '1s' };
  const hub = await startHub(t, settings, { token: mintToken({ scope: 'admin' }) });
  const page = await openPage(t, site, { tolerate: new RegExp(`${OUTAGE.source}|status of 4(01|04|10)`) });
  const load = () => page.evaluate(`window.options = ${JSON.stringify({ url: hub.url, token: customer })}; ${script}`);
  await load();
  return {
    hub,
    reload: () => page.reload().then(load),
    shows: (text, standing) => becomes(() => page.locator('pre, p').allTextContents(), [text, standing]),
  };
}

/** A worker that streams each line of its input, word by word. */
function startWriter(t, hub, leaseSeconds) {
  const worker = startProgram(t, hub, `
    import { createInterface } from 'node:readline';
    import { setTimeout as pause } from 'node:timers/promises';
    configure({ leaseSeconds: ${leaseSeconds} });
    await run('Answer', { id: 'question', tags: ${JSON.stringify(tags)} }, async (job) => {
      for await (const line of createInterface(process.stdin)) {
        for (const word of JSON.parse(line)) await job.stream('answer').write(word).then(() => pause(2));
      }
      await job.stream('answer').close();
    });`);
  return Object.assign(worker, { say: (words) => worker.process.stdin.write(`${JSON.stringify(words)}\n`) });
}

test("an answer has every byte once through a reload and a hub's kill, and is then finished", async (t) => {
  const { hub, reload, shows } = await openAnswer(t);
  const words = Array.from({ length: 900 }, (_, n) => `${n}${[' ', '🚂', '\r\n', '\n\ndata: <b>'][n % 4]}`);
  await shows('', 'waiting connected');
  const worker = startWriter(t, hub, 30);
  worker.say(words.slice(0, 100));
  await shows(words.slice(0, 100).join(''), 'streaming connected');

  worker.say(words.slice(100, 400));
  await reload();
  await shows(words.slice(0, 400).join(''), 'streaming connected');

  worker.say(words.slice(400, 800));
  await becomes(async () => (await hub.read('/v1/runs/question/streams/answer')).includes('404 '), true);
  await hub.kill();
  await hub.start();
  worker.say(words.slice(800));
  worker.process.stdin.end();
  await shows(words.join(''), 'finished Finished connected');
  await reload();
  await shows(words.join(''), 'finished Finished connected');
});

test('an answer is broken when its worker is killed, and starts over when the run does', async (t) => {
  const { hub, shows } = await openAnswer(t);
  const worker = startWriter(t, hub, 3);
  worker.say(['Half ', 'an']);
  await shows('Half an', 'streaming connected');
  await worker.kill();
  await shows('Half an', 'broken Lost connected');

  const { reporter } = startReporter(t, hub, { token: hub.token });
  await reporter.run('Answer', { id: 'question', tags, retries: 1, retrySeconds: 0 }, async (job) => {
    await job.stream('answer').write(`Try ${job.attempt}`);
    await shows(`Try ${job.attempt}`, 'streaming connected');
    if (job.attempt === 1) throw new Error('The model is overloaded.');
  });
  await shows('Try 2', 'finished Completed connected');
});

test("another customer's page shows none of it, and a refused one says so", async (t) => {
  const { hub, reload, shows } = await openAnswer(t, mintToken({ scope: 'subscribe', tags: { tenant: 'globex' } }));
  await startReporter(t, hub, { token: hub.token }).reporter.run('Answer', { id: 'question', tags }, (job) => job.stream('answer').write('Secret'));
  assert.equal(await hub.read('/v1/runs/question/streams/answer'), 'Secret');
  await reload();
  await shows('', 'waiting connected');
  await (await openAnswer(t, 'wrong')).shows('', 'broken refused');
});
