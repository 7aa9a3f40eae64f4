// A worker that a test can kill. Its arguments are the library, the queue and the worker's options.
import { instrument } from '../../sdk/js/dist/bullmq.js';
import { configure } from '../../sdk/js/dist/node.js';
import processJob from './bullmq-jobs.js';
import { LEASE_SECONDS, tags } from './bullmq-site.js';

const [library, queue, options] = process.argv.slice(2);
/** @type {typeof import('bullmq')} */
const { Worker } = await import(library);

configure({ leaseSeconds: LEASE_SECONDS });
const worker = instrument(new Worker(queue, processJob, JSON.parse(options)), { tags });
worker.on('error', (error) => console.error(error.message));
worker.on('completed', (job) => console.log(`completed ${job.id}`));
