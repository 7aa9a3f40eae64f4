// Made from sdk/js/src by `npm run build`. Do not edit.
export { BrokenStreamError, Chunk, Filter, Handlers, Options, Query, RequestOptions, RunsQuery, Status, StreamEnding, Subscription, Trackside, TracksideError, WatchOptions } from './shared/client.js';
export { Alert, AlertEvent, AlertType, EventFields, EventType, Failure, Junction, JunctionType, Notice, Outcome, OutcomeType, Phase, Progress, RunDetails, RunEvent, RunEventType, RunRecord, TracksideEvent, TrainState } from './shared/events.js';
export { Backlog, FileSource, Hook, HookEvent, Identity, Job, LogLevel, Manifest, Reporter, ReporterOptions, Run, RunHandle, RunOptions, RunStream, StartOptions, StreamOptions, Tags, WaitOptions, configure, currentRun, run } from './shared/reporter.js';

type Scope = 'subscribe' | 'cancel' | 'publish' | 'operate' | 'admin';
interface TokenOptions {
    /** `subscribe` by default. */
    scope?: Scope | Scope[];
    /** Whom it is for. Limits and revocation go by it. */
    subject?: string;
    /** A run must have all of these. A token that nothing narrows covers every tenant. */
    tags?: Record<string, string>;
    runs?: string[];
    trains?: string[];
    repos?: string[];
    /** 900 by default. */
    ttlSeconds?: number;
    /** The hub's `auth.secret`. By default `TRACKSIDE_AUTH__SECRET`, and likewise for the next two. */
    secret?: string;
    issuer?: string;
    audience?: string;
}
/** Makes a JWT that the hub accepts. Call it on a server: the secret must never reach a page. */
declare function mintToken(options: TokenOptions): Promise<string>;

/** The reason of a run's `signal`, and what `step` throws once the run has been asked to stop. */
declare class CancelledError extends Error {
    name: string;
    constructor();
}

export { CancelledError, mintToken };
export type { Scope, TokenOptions };
