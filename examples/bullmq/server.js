import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { Queue } from 'bullmq';
import { build } from 'esbuild';
import { mintToken } from 'trackside';
import { instrument } from 'trackside/bullmq';
import { QUEUE, connection, tags } from './jobs.js';

const CUSTOMERS = ['acme', 'globex'];
const ORDERS = { short: 100, long: 5000 };
const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Reports</title>
<link rel="icon" href="data:,">
<style>
  body { font: 1rem/1.5 system-ui; max-width: 40rem; margin: 2rem auto; padding: 0 1rem; }
  article { border: 1px solid #8885; border-radius: .5rem; margin: 1rem 0; padding: 0 1rem 1rem; }
  h2 { font-size: 1rem; }
  progress { display: block; width: 100%; margin-bottom: .5rem; }
</style>
<main></main>
<script type="module" src="/page.js"></script>`;

const queue = instrument(new Queue(QUEUE, { connection }), { tags });

const { outputFiles } = await build({
  entryPoints: [`${import.meta.dirname}/page.jsx`],
  bundle: true,
  write: false,
  format: 'esm',
  jsx: 'automatic',
  define: { HUB_URL: JSON.stringify(process.env.TRACKSIDE_HUB), CUSTOMERS: JSON.stringify(CUSTOMERS) },
  // `trackside` is a link to a folder, and must find this application's React.
  preserveSymlinks: true,
});

/**
 * @param {import('node:http').IncomingMessage} request
 * @returns {Promise<[status: number, headers: Record<string, string>, body?: string]>}
 */
async function answer({ method, url, headers }) {
  const { pathname, searchParams } = new URL(url, 'http://localhost');
  const route = `${method} ${pathname}`;
  const text = { 'content-type': 'text/plain' };
  if (route === 'GET /') return [200, { 'content-type': 'text/html' }, PAGE];
  if (route === 'GET /page.js') return [200, { 'content-type': 'text/javascript' }, outputFiles[0].text];
  if (route === 'POST /sign-in' && CUSTOMERS.includes(searchParams.get('as'))) {
    return [303, { location: '/', 'set-cookie': `customer=${searchParams.get('as')}; SameSite=Strict` }];
  }

  // A real application has its own sessions here.
  const tenant = CUSTOMERS.find((name) => headers.cookie?.split('; ').includes(`customer=${name}`));
  if (!tenant) return [401, text, 'Sign in first.'];
  if (route === 'GET /token') {
    const token = await mintToken({ scope: ['subscribe', 'cancel'], subject: tenant, tags: { tenant } });
    return [200, { ...text, 'cache-control': 'no-store' }, token];
  }
  if (route === 'POST /reports' && Object.hasOwn(ORDERS, searchParams.get('size'))) {
    const data = { tenant, orders: ORDERS[searchParams.get('size')] };
    const job = await queue.add('Export', data, { jobId: randomUUID(), attempts: 3, backoff: 1000 });
    return [201, text, `${QUEUE}:${job.id}`];
  }
  return [404, text, 'There is no such page.'];
}

const server = createServer(async (request, response) => {
  const [status, headers, body] = await answer(request).catch((error) => (console.error(error), [500, {}]));
  response.writeHead(status, headers).end(body);
});
server.listen(Number(process.env.PORT), '127.0.0.1', () => console.log(`Open http://127.0.0.1:${process.env.PORT}`));
