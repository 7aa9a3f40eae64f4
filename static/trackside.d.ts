// Made from sdk/js/src by `npm run build`. Do not edit.
/** Something that the hub refused, or why it could not be asked. */
declare class TracksideError extends Error {
    name: string;
    /** Such as `unauthorized`, `bad_filter`, `not_found` or `unreachable`. */
    readonly code: string;
    constructor(code: string, message: string, options?: ErrorOptions);
}

type TrainState = 'Pending' | 'InProgress' | 'Completed' | 'Failed' | 'Cancelled';
type Phase = 'Queued' | 'Running' | 'Waiting' | 'Retrying' | 'Ended';
type OutcomeType = 'Completed' | 'Failed' | 'Cancelled';
type JunctionType = `Junction${'Started' | OutcomeType}`;
type RunEventType = 'Queued' | 'Started' | 'Progress' | 'Waiting' | 'Resumed' | 'Retrying' | OutcomeType | JunctionType;
type AlertType = 'AlertRaised' | 'AlertResolved';
type EventType = RunEventType | AlertType | `Artifact${'Created' | 'Updated' | 'PropertiesChanged' | 'Deleted'}` | `Repository${'Created' | 'Updated' | 'Deleted'}`;
/** One step of a run. */
interface Junction {
    name: string;
    state: TrainState;
    /** From 0. A step's start and end share it. */
    position?: number;
    /** The run's attempt, in a list of steps. */
    attempt?: number;
    startedAt?: string;
    endedAt?: string;
    durationMs?: number;
    failureException?: string;
}
interface Progress {
    done: number;
    total?: number;
    message?: string;
}
interface Failure {
    failureJunction?: string;
    failureException?: string;
    /** Needs the `operate` scope. */
    failureReason?: string;
    /** The hub inferred this, and the truth may follow. */
    presumed?: boolean;
}
/** One incident of a train, however many runs it has. */
interface Alert extends Omit<Failure, 'presumed'> {
    id: string;
    kind: 'Missed' | 'Overdue' | 'Failing';
    since: string;
    summary: string;
    /** Of runs, or of missed times. */
    count: number;
    /** The latest 20. */
    runs: string[];
    /** The values of each tag that are affected. */
    tags: Record<string, string[]>;
}
/** Every field that an event may have. {@link TracksideEvent} says which each type is sure of. */
interface EventFields extends Failure {
    eventId: string;
    eventType: EventType;
    timestamp: string;
    /** The run. Alert, artifact and repository events have none. */
    externalId?: string;
    trainName?: string;
    /** How the run stands after this event. */
    trainState?: TrainState;
    /** Given while the run is `Waiting` or `Retrying`. */
    phase?: Phase;
    attempt?: number;
    seq?: number;
    metadataId?: number;
    parentId?: string;
    traceparent?: string;
    leaseSeconds?: number;
    redeliverSeconds?: number;
    waitSeconds?: number;
    /** What a `Waiting` run waits for. */
    reason?: string;
    tags?: Record<string, string>;
    progress?: Progress;
    junction?: Junction;
    alert?: Alert;
    /** As `JSON.parse` reads it, which rounds large numbers. */
    output?: unknown;
    /** The output's JSON text, exactly as it was sent. */
    outputJson?: string;
    executor?: string;
    hostName?: string;
    hostEnvironment?: string;
    repo?: string;
    path?: string;
    size?: number;
    checksums?: {
        sha256: string;
        sha1: string;
        md5: string;
    };
    properties?: Record<string, string[]>;
    cursor?: string;
    /** State from before the subscription. */
    snapshot?: boolean;
    /** The record's word on the run, which overrules what the live feed said. */
    correction?: boolean;
}
type With<Type extends EventType, Sure extends keyof EventFields> = Type extends unknown ? EventFields & {
    eventType: Type;
} & Required<Pick<EventFields, Sure>> : never;
type OfRun = 'externalId' | 'trainName' | 'trainState' | 'attempt';
type Outcome = With<OutcomeType, OfRun>;
type RunEvent = With<'Progress', OfRun | 'progress'> | With<JunctionType, OfRun | 'junction'> | With<Exclude<RunEventType, 'Progress' | JunctionType>, OfRun>;
/** It needs `operate`, and a subscription that names its type. */
type AlertEvent = With<AlertType, 'trainName' | 'alert'>;
/** A test of `eventType` narrows it. */
type TracksideEvent = RunEvent | AlertEvent | With<Exclude<EventType, RunEventType | AlertType>, 'repo'>;
interface Notice {
    /** `subscribed` comes after each reconnection too. */
    type: 'subscribed' | 'gap' | 'reset';
    /** Why there is a gap. */
    reason?: 'slow' | 'bus' | 'record' | 'connection';
    dropped?: number;
    /** The keys of the query that the hub does not know. */
    ignored?: string[];
}
/** A run in the record, as its latest attempt stands. */
interface RunRecord extends Failure {
    externalId: string;
    trainName: string;
    trainState: TrainState;
    phase: Phase;
    attempt: number;
    metadataId: number;
    parentId?: string;
    traceparent?: string;
    tags?: Record<string, string>;
    queuedAt?: string;
    startedAt?: string;
    endedAt?: string;
    durationMs?: number;
    waitReason?: string;
    waitSeconds?: number;
    cancelRequested?: boolean;
    progress?: Progress;
    input?: unknown;
    output?: unknown;
    executor?: string;
    hostName?: string;
    hostEnvironment?: string;
}
interface RunDetails extends RunRecord {
    /** The latest hundred, oldest first. */
    attempts: Array<Failure & {
        attempt: number;
        startedAt?: string;
        endedAt?: string;
        ending?: RunEventType;
    }>;
    artifacts: Array<{
        repo: string;
        path: string;
        size: number;
        sha256: string;
    }>;
}

type OneOrMore<Value> = Value | readonly Value[];
/** A list holds alternatives, and all the keys must match. One that is `undefined` is no filter. */
interface Filter {
    run?: OneOrMore<string>;
    train?: OneOrMore<string>;
    /** As `KEY:VALUE`. */
    tag?: OneOrMore<string>;
    /** Different tags must all match: `{ 'tag.tenant': 'acme', 'tag.env': 'prod' }`. */
    [tag: `tag.${string}`]: OneOrMore<string> | undefined;
    /** `false` leaves outputs out. */
    output?: boolean;
}
interface Query extends Filter {
    type?: OneOrMore<EventType | (string & {})>;
    repo?: OneOrMore<string>;
    /** Start with the state of each open run. */
    snapshot?: boolean;
    /** `now` (the default), `start` or a cursor. */
    after?: string;
    /** Read the live feed: it is faster, has no cursor, and may have gaps. */
    live?: boolean;
}
interface RunsQuery extends Filter {
    state?: OneOrMore<TrainState>;
    parent?: OneOrMore<string>;
    /** Part of a run's id or train. */
    search?: string;
    /** ISO 8601, or a span back from now such as `24h`. */
    since?: string;
    until?: string;
    min_duration?: string;
    sort?: 'duration';
    limit?: number;
    /** The `next` of the page before. */
    after?: string;
}

type TokenSource = string | (() => string | Promise<string>) | undefined;

/** The browser's class, or that of the package `ws`. */
type WebSocketClass = new (url: string) => unknown;

type Transport = 'websocket' | 'sse';

interface Handlers {
    onEvent?: (event: TracksideEvent) => void;
    onNotice?: (notice: Notice) => void;
    /** The subscription is refused, and is over. */
    onError?: (error: TracksideError) => void;
}

type Status = 'idle' | 'connecting' | 'connected' | 'reconnecting';

/** `Finished` if its writer closed it, and otherwise how its run ended. The first two are whole. */
type StreamEnding = 'Finished' | 'Completed' | 'Failed' | 'Cancelled' | 'Lost';
/** The next part of a stream. */
interface Chunk {
    bytes: Uint8Array;
    /** `bytes` as UTF-8. A character that two chunks share comes with the second. */
    text: string;
    /** In a JSON stream, its values. */
    items: unknown[];
    /** A later attempt has begun again, so drop the chunks before this one. */
    startsOver: boolean;
}
/** A stream that ended before it was whole. Its `code` is `stream_broken`. */
declare class BrokenStreamError extends TracksideError {
    readonly ending: StreamEnding;
    constructor(name: string, ending: StreamEnding);
}

interface WatchOptions extends Omit<Handlers, 'onError'> {
    signal?: AbortSignal;
    live?: boolean;
}

interface Options {
    /** The hub. By default the one that served this module, or in Node `TRACKSIDE_HUB`. */
    url?: string | URL;
    /** A function is asked for each connection and request, and before its token expires. In Node, `TRACKSIDE_TOKEN`. */
    token?: TokenSource;
    /** Without one, as in Node 20, subscriptions use Server-Sent Events. */
    WebSocket?: WebSocketClass;
    /** By default a WebSocket, and Server-Sent Events where that is blocked. */
    transport?: Transport;
}
interface Subscription {
    readonly cursor: string | undefined;
    close(): void;
}
interface RequestOptions {
    signal?: AbortSignal;
}
declare const Emitter: typeof EventTarget;
/**
 * A hub, to read from. Its subscriptions share one socket, which is open only while there are any.
 * It dispatches a `status` event when `status` or `problem` changes.
 */
declare class Trackside extends Emitter {
    #private;
    readonly status: Status;
    /** Why it is reconnecting, once that is known. */
    readonly problem: TracksideError | undefined;
    constructor(options?: Options);
    /** Follows the events that match, through any number of reconnections. */
    subscribe(query: Query, handlers: Handlers): Subscription;
    /**
     * Follows one run, begun or not, and resolves with its outcome. It waits through queues, waits
     * and retries, and rejects only if the hub refuses, the signal aborts or the client is closed.
     */
    watch(run: string, options?: WatchOptions): Promise<Outcome>;
    /** A run with its attempts and files, or nothing if the token covers no such run. */
    getRun(run: string, options?: RequestOptions): Promise<RunDetails | undefined>;
    /** A page of runs, newest first. Pass its `next` as `after` for the following one. */
    listRuns(query?: RunsQuery, options?: RequestOptions): Promise<{
        runs: RunRecord[];
        next?: string;
    }>;
    /** A page of the steps of all a run's attempts, oldest first. */
    listSteps(run: string, { after, limit, signal }?: RequestOptions & {
        after?: string;
        limit?: number;
    }): Promise<{
        junctions: Junction[];
        next?: string;
    }>;
    /** Asks a run to stop, and with `children` its descendants too. Gives false if it had ended. */
    cancel(run: string, { children, signal }?: RequestOptions & {
        children?: boolean;
    }): Promise<boolean>;
    /** A file that the run attached, by its path in its repository. */
    fetchFile(run: string, path: string, { signal }?: RequestOptions): Promise<Response>;
    /**
     * A run's stream from its start, as it is written. It waits for the stream to exist, and through any
     * outage. The loop ends if the stream is whole, and otherwise throws `BrokenStreamError`.
     */
    readStream(run: string, name: string, { signal }?: RequestOptions): AsyncGenerator<Chunk>;
    /** Ends every subscription and stream with the error `closed`, and closes the socket. */
    close(): void;
}

export { BrokenStreamError, Trackside, TracksideError };
export type { Alert, AlertEvent, AlertType, Chunk, EventFields, EventType, Failure, Filter, Handlers, Junction, JunctionType, Notice, Options, Outcome, OutcomeType, Phase, Progress, Query, RequestOptions, RunDetails, RunEvent, RunEventType, RunRecord, RunsQuery, Status, StreamEnding, Subscription, TracksideEvent, TrainState, WatchOptions };
