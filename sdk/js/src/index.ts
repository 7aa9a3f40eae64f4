// The package, for browsers. `node.ts` is the same with Node's threads and files.
import { defineRunElement } from './element/element.js';

export * from './reader/index.js';
export type { Backlog } from './sender/message.js';
export { mintToken, type Scope, type TokenOptions } from './token.js';
export { CancelledError } from './worker/failure.js';
export type { Hook, HookEvent } from './worker/hooks.js';
export { Reporter, configure, currentRun, run } from './worker/reporter.js';
export type * from './worker/run.js';
export type { Manifest } from './worker/manifest.js';
export type { ReporterOptions } from './worker/settings.js';
export type { Identity } from './worker/subject.js';
export type { Tags } from './worker/text.js';
export type { FileSource } from './worker/attachment.js';

defineRunElement();
