// Made from sdk/js/src by `npm run build`. Do not edit.
export { CancelledError, Reporter, Trackside, configure, currentRun, mintToken, run } from './shared/index.js';
export { BrokenStreamError, TracksideError } from './shared/follow-run.js';
