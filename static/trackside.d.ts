/** A refusal that trying again would not cure. A lost connection is never one. */
export class TracksideError extends Error {
    /**
     * @param {string} code
     * @param {string} message
     */
    constructor(code: string, message: string);
    /** The hub's error code, such as `unauthorized` or `bad_filter`; or `too_large`, or `closed`. */
    code: string;
}
/**
 * A hub. Its subscriptions share one socket, which is open for as long as there are any.
 * It dispatches a `status` event when {@link Trackside.status} changes.
 */
export class Trackside extends EventTarget {
    /** @param {Options} [options] */
    constructor({ url, token, WebSocket }?: Options);
    /** @returns {Status} */
    get status(): Status;
    /**
     * Follows the events that match, through any number of reconnections.
     * @param {Query} query
     * @param {Handlers} handlers
     * @returns {Subscription}
     */
    subscribe(query: Query, handlers: Handlers): Subscription;
    /**
     * Follows one run, begun or not, and resolves with its outcome: Completed, Failed or Cancelled.
     * It rejects only if the hub refuses, the signal aborts or the client is closed.
     * @param {string} run
     * @param {Omit<Handlers, "onError"> & {signal?: AbortSignal, live?: boolean}} [options]
     * @returns {Promise<TracksideEvent>}
     */
    watch(run: string, { onEvent, onNotice, signal, live }?: Omit<Handlers, "onError"> & {
        signal?: AbortSignal;
        live?: boolean;
    }): Promise<TracksideEvent>;
    /** Ends every subscription with the error `closed`, and closes the socket. */
    close(): void;
    #private;
}
/**
 * One step of a run.
 */
export type Junction = {
    name: string;
    state: TrainState;
    /**
     * From 0. A step's start and end share it.
     */
    position?: number | undefined;
    startedAt?: string | undefined;
    endedAt?: string | undefined;
    durationMs?: number | undefined;
    failureException?: string | undefined;
};
export type TrainState = "InProgress" | "Completed" | "Failed" | "Cancelled";
/**
 * Fields without a value are left out.
 */
export type TracksideEvent = {
    eventId: string;
    eventType: string;
    timestamp: string;
    /**
     * The run. Artifact and repository events have none.
     */
    externalId?: string | undefined;
    trainName?: string | undefined;
    trainState?: TrainState | undefined;
    attempt?: number | undefined;
    seq?: number | undefined;
    metadataId?: number | undefined;
    parentId?: string | undefined;
    traceparent?: string | undefined;
    leaseSeconds?: number | undefined;
    tags?: Record<string, string> | undefined;
    progress?: {
        done: number;
        total?: number;
        message?: string;
    } | undefined;
    junction?: Junction | undefined;
    /**
     * As `JSON.parse` reads it, which rounds large numbers.
     */
    output?: unknown;
    /**
     * The output's JSON text, exactly as it was sent.
     */
    outputJson?: string | undefined;
    failureJunction?: string | undefined;
    failureException?: string | undefined;
    failureReason?: string | undefined;
    /**
     * The hub inferred this failure; a true outcome may follow.
     */
    presumed?: boolean | undefined;
    executor?: string | undefined;
    hostName?: string | undefined;
    hostEnvironment?: string | undefined;
    repo?: string | undefined;
    path?: string | undefined;
    size?: number | undefined;
    checksums?: {
        sha256: string;
        sha1: string;
        md5: string;
    } | undefined;
    properties?: Record<string, string[]> | undefined;
    cursor?: string | undefined;
    /**
     * State from before the subscription.
     */
    snapshot?: boolean | undefined;
};
export type Notice = {
    /**
     * `subscribed` comes after each reconnection too.
     */
    type: "subscribed" | "gap" | "reset";
    /**
     * Why there is a gap.
     */
    reason?: "slow" | "bus" | "connection" | undefined;
    dropped?: number | undefined;
};
/**
 * A list holds alternatives, and all the keys must match.
 */
export type Query = {
    run?: string | string[] | undefined;
    train?: string | string[] | undefined;
    type?: string | string[] | undefined;
    /**
     * As `KEY:VALUE`.
     */
    tag?: string | string[] | undefined;
    repo?: string | string[] | undefined;
    /**
     * Start with the state of each open run.
     */
    snapshot?: boolean | undefined;
    /**
     * `false` leaves outputs out.
     */
    output?: boolean | undefined;
    /**
     * `"now"` (the default), `"start"` or a cursor.
     */
    after?: string | undefined;
    /**
     * Read the live feed: it is faster, has no cursor, and may have gaps.
     */
    live?: boolean | undefined;
};
export type Handlers = {
    onEvent?: ((event: TracksideEvent) => void) | undefined;
    onNotice?: ((notice: Notice) => void) | undefined;
    /**
     * The subscription is refused, and is over.
     */
    onError?: ((error: TracksideError) => void) | undefined;
};
export type Subscription = {
    readonly cursor: string | undefined;
    close(): void;
};
export type Status = "idle" | "connecting" | "connected" | "reconnecting";
export type Options = {
    /**
     * The hub. By default, the one that served this module.
     */
    url?: string | URL | undefined;
    /**
     * A function is asked for each
     * connection, and again before its token expires.
     */
    token?: string | (() => string | Promise<string>) | undefined;
    /**
     * For a runtime that has none, such as Node 20.
     */
    WebSocket?: (new (url: string) => any) | undefined;
};
