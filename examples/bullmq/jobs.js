// What the server and the worker share.
export const QUEUE = 'reports';
export const connection = { host: '127.0.0.1', port: Number(process.env.REDIS_PORT) };

/**
 * A customer's token is narrowed by this tag.
 * @param {{ data: { tenant: string } }} job
 */
export const tags = (job) => ({ tenant: job.data.tenant });
