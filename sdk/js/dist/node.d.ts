// Made from sdk/js/src by `npm run build`. Do not edit.
export { BrokenStreamError, Chunk, Filter, Handlers, Options, Query, RequestOptions, RunsQuery, Status, StreamEnding, Subscription, Trackside, TracksideError, WatchOptions } from './shared/client.js';
export { Alert, AlertEvent, AlertType, EventFields, EventType, Failure, Junction, JunctionType, Notice, Outcome, OutcomeType, Phase, Progress, RunDetails, RunEvent, RunEventType, RunRecord, TracksideEvent, TrainState } from './shared/events.js';
export { Backlog, FileSource, Hook, HookEvent, Identity, Job, LogLevel, Manifest, Reporter, ReporterOptions, Run, RunHandle, RunOptions, RunStream, StartOptions, StreamOptions, Tags, WaitOptions, configure, currentRun, run } from './shared/reporter.js';
export { CancelledError, Scope, TokenOptions, mintToken } from './index.js';
