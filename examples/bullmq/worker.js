import { setTimeout as pause } from 'node:timers/promises';
import { Worker } from 'bullmq';
import { configure, currentRun } from 'trackside';
import { instrument } from 'trackside/bullmq';
import { QUEUE, connection, tags } from './jobs.js';

const ORDERS_IN_A_PAGE = 10;

/** @param {import('bullmq').Job<{ tenant: string, orders: number }>} job */
async function exportReport(job) {
  const { tenant, orders } = job.data;
  const rows = ['customer,order,amount'];
  for (let order = 1; order <= orders; order++) {
    rows.push(`${tenant},${order},${(order * 37) % 500}`);
    if (order % ORDERS_IN_A_PAGE > 0) continue;
    await pause(200);
    // BullMQ's own call. It reaches the page, and throws once the customer has cancelled.
    await job.updateProgress({ done: order, total: orders, message: 'orders' });
  }
  // Only steps and files need Trackside's own API.
  const [run, file] = [currentRun(), `${tenant}/${job.id}.csv`];
  await run.step('Save', () => run.attach(new Blob([`${rows.join('\n')}\n`]), 'reports', file));
  return { orders, file };
}

// A cancellation arrives within a third of the lease.
configure({ leaseSeconds: 6 });
const worker = instrument(new Worker(QUEUE, exportReport, { connection, concurrency: 2 }), { tags });
worker.on('error', (error) => console.error(error.message));
process.once('SIGTERM', () => worker.close(true).then(() => process.exit()));
