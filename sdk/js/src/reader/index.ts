// The reader's side, which is also all of the hub's /trackside.js.
export { TracksideError } from '../error.js';
export type * from '../events.js';
export { Trackside, type Options, type RequestOptions, type Subscription } from './client.js';
export type { Status } from './connection.js';
export type { Handlers } from './feed.js';
export type { Filter, Query, RunsQuery } from './query.js';
export { BrokenStreamError, type Chunk, type StreamEnding } from './run-stream.js';
export type { WatchOptions } from './watch.js';
