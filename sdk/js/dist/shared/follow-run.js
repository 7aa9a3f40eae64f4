// Made from sdk/js/src by `npm run build`. Do not edit.
const FIRST_PAUSE_MS = 250;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** How long to wait after this many failures in a row. It is random, so that clients spread out. */
function pauseAfter(failures, longestMs) {
    return Math.min(FIRST_PAUSE_MS * 2 ** failures, longestMs) * (0.25 + 0.75 * Math.random());
}
/** Resolves after a time, or as soon as the signal aborts. */
function sleep(ms, signal) {
    return new Promise((resolve) => {
        const end = () => {
            clearTimeout(timer);
            signal?.removeEventListener('abort', end);
            resolve();
        };
        const timer = setTimeout(end, Math.min(ms, LONGEST_TIMER_MS));
        if (signal?.aborted)
            end();
        else
            signal?.addEventListener('abort', end);
    });
}

/** Something that the hub refused, or why it could not be asked. */
class TracksideError extends Error {
    name = 'TracksideError';
    /** Such as `unauthorized`, `bad_filter`, `not_found` or `unreachable`. */
    code;
    constructor(code, message, options) {
        super(message, options);
        this.code = code;
    }
}
const CODES = {
    400: 'bad_request',
    401: 'unauthorized',
    403: 'forbidden',
    404: 'not_found',
    408: 'unavailable',
    409: 'conflict',
    410: 'gone',
    413: 'too_large',
    414: 'too_large',
    429: 'too_many_requests',
    431: 'too_large',
};
/** The error that an answer other than a success stands for. */
async function refusalOf(response) {
    const { status } = response;
    const problem = (await response.json().catch(() => null));
    const detail = problem?.detail ?? problem?.errors?.[0]?.message ?? `The hub answered ${status}.`;
    return new TracksideError(CODES[status] ?? (status >= 500 ? 'unavailable' : 'refused'), detail);
}
/** The error for a request that got no answer. */
function unreachable(hub, cause) {
    // Node's fetch says only "fetch failed", and keeps the reason one level down.
    const reason = cause?.cause?.message;
    return new TracksideError('unreachable', `The hub at ${hub} cannot be reached${reason ? `: ${reason}` : '.'}`, {
        cause,
    });
}
/** Whether the same request may succeed later. */
function willPass(error) {
    return error instanceof TracksideError && ['unreachable', 'unavailable', 'too_many_requests'].includes(error.code);
}

// Where the hub is, and the addresses below it.
const LOCAL_HUB = 'http://127.0.0.1:7400';
const runtime = globalThis;
let servingHub;
/** An environment variable, where there are any. */
function environment(name) {
    return runtime.process?.env?.[name] || undefined;
}
/** The hub's address with no slash at its end, or nothing if there is no way to tell. */
function hubAddress(given) {
    const onServer = runtime.process?.versions?.node ? (environment('TRACKSIDE_HUB') ?? LOCAL_HUB) : undefined;
    const text = given?.toString() ?? servingHub ?? onServer;
    if (text === undefined)
        return undefined;
    const page = runtime.location?.href.startsWith('http') ? runtime.location.href : undefined;
    // A page's own path means nothing while a server renders the page.
    if (text.startsWith('/') && !page)
        return undefined;
    const url = parse(text, page);
    if (!url || !/^(http|ws)s?:$/.test(url.protocol)) {
        throw new TypeError("The hub's address, `url` or TRACKSIDE_HUB, must begin with http:// or https://.");
    }
    return url.origin.replace(/^ws/, 'http') + url.pathname.replace(/\/$/, '');
}
function parse(text, base) {
    try {
        return new URL(text, base);
    }
    catch {
        return undefined;
    }
}
function noHub() {
    const advice = 'give its full address as `url`, or as the `hub` attribute of <trackside-run>';
    return new TracksideError('no_hub', `No hub is named: ${advice}.`);
}
/** One part of an address's path. */
function segment(text) {
    // Even when escaped, these would be resolved away, and the request would go elsewhere.
    if (typeof text !== 'string' || ['', '.', '..'].includes(text)) {
        throw new TypeError(`${JSON.stringify(text)} cannot be an id, or a part of a file's path or a stream's name.`);
    }
    return encodeURIComponent(text);
}
/** Browsers and proxies rewrite slashes and dots in a path, so an id that has them goes in the query. */
function runPath(run, rest = '', query = '') {
    const isFragile = /[/\\]|^\.+$/.test(run);
    const search = [isFragile && `id=${encodeURIComponent(run)}`, query].filter(Boolean).join('&');
    return `runs/${isFragile ? '-' : segment(run)}${rest}${search && `?${search}`}`;
}
function filePath(path) {
    return path.split('/').map(segment).join('/');
}
function streamPath(run, name, query) {
    if (typeof name !== 'string')
        throw new TypeError("A stream's name must be a text.");
    return runPath(run, `/streams/${filePath(name)}`, query);
}
function bearer(token) {
    return token ? { authorization: `Bearer ${token}` } : {};
}

/** Whether a stream of this type holds values, and not bytes. */
function isJson(contentType) {
    return /^\s*application\/json\s*(;|$)/i.test(contentType);
}

/** Splits Server-Sent Events, however the bytes are cut. */
class EventStreamParser {
    #decoder = new TextDecoder();
    #unfinishedLine = '';
    #name = '';
    #data = [];
    /** The messages that these bytes complete. */
    push(bytes) {
        const messages = [];
        const pieces = this.#decoder.decode(bytes, { stream: true }).split('\n');
        pieces[0] = this.#unfinishedLine + pieces[0];
        this.#unfinishedLine = pieces.pop() ?? '';
        for (const piece of pieces) {
            const line = piece.endsWith('\r') ? piece.slice(0, -1) : piece;
            if (line.startsWith('data:'))
                this.#data.push(line.slice(line[5] === ' ' ? 6 : 5));
            if (line.startsWith('event:'))
                this.#name = line.slice(6).trim();
            if (line !== '')
                continue;
            if (this.#data.length > 0)
                messages.push({ name: this.#name, data: this.#data.splice(0).join('\n') });
            this.#name = '';
        }
        return messages;
    }
}

const FILTER_KEYS = ['run', 'train', 'tag', 'output'];
const QUERY_KEYS = [...FILTER_KEYS, 'type', 'repo', 'snapshot', 'after', 'live'];
const RUNS_KEYS = [
    ...FILTER_KEYS,
    ...'state parent search since until min_duration sort limit after'.split(' '),
];
/** A plain copy of a query. A misspelt key or an empty list would match everything, so they throw. */
function checkedCopy(query, keys) {
    const entries = Object.entries(query).map(([key, value]) => {
        if (!keys.includes(key) && !/^tag\../s.test(key)) {
            throw new TypeError(`Unknown key "${key}": use ${keys.join(', ')} or tag.KEY.`);
        }
        if (Array.isArray(value) && value.length === 0)
            throw new TypeError(`"${key}" is an empty list.`);
        return [key, Array.isArray(value) ? [...value] : value];
    });
    return Object.fromEntries(entries);
}
function queryString(query) {
    const search = new URLSearchParams();
    for (const [key, values] of Object.entries(query)) {
        for (const value of [values ?? []].flat())
            search.append(key, String(value));
    }
    return search.toString();
}

const OUTCOMES = ['Completed', 'Failed', 'Cancelled'];
/** Whether the event is about an attempt that a later one has replaced. */
function isOutdated(event, latestAttempt) {
    return !event.correction && !event.snapshot && (event.attempt ?? latestAttempt) < latestAttempt;
}
/** Whether the run stands at this outcome. The record also has outcomes that came too late to count. */
function isOutcome(event) {
    return OUTCOMES.includes(event.eventType) && event.trainState === event.eventType;
}
function phaseOf({ trainState, phase }) {
    if (trainState === 'Pending')
        return phase ?? 'Queued';
    return trainState === 'InProgress' ? (phase ?? 'Running') : 'Ended';
}

// Following a run's stream, over as many connections as it takes.
/** A stream that ended before it was whole. Its `code` is `stream_broken`. */
class BrokenStreamError extends TracksideError {
    ending;
    constructor(name, ending) {
        super('stream_broken', `The stream ${name} broke off: ${ending}.`);
        this.ending = ending;
    }
}
const isWhole = (ending) => ending === 'Finished' || ending === 'Completed';
const START = '-1';
const SILENCE_MS = 45_000;
const LONGEST_PAUSE_MS = 5000;
const LONGEST_PAUSE_FOR_STREAM_MS = 1000;
/** Gives the latest attempt's bytes, once each. */
class StreamReader {
    #source;
    #run;
    #name;
    #offset = START;
    #attemptOffset;
    #isJson;
    #decoder = newDecoder();
    #hasGiven = false;
    #failures = 0;
    constructor(source, run, name) {
        this.#source = source;
        this.#run = run;
        this.#name = name;
    }
    /** Up to the stream's end. Called again, it goes on from there, and finds a stream that replaced it. */
    async *read(own) {
        const { closed } = this.#source;
        const signal = AbortSignal.any(own ? [own, closed] : [closed]);
        let ended;
        for (let absences = 0;;) {
            signal.throwIfAborted();
            const stop = new AbortController();
            const abort = () => stop.abort();
            signal.addEventListener('abort', abort);
            try {
                if (yield* this.#connect(stop))
                    return;
            }
            catch (error) {
                signal.throwIfAborted();
                const code = error instanceof TracksideError ? error.code : undefined;
                if (code === 'gone' && this.#offset !== START) {
                    this.#isJson = undefined;
                    yield* this.#startOver(undefined);
                }
                else if (code === 'not_found' && this.#offset === START) {
                    // The run may have made the stream just before its end, so it is asked for once more.
                    if (ended?.trainState === 'Completed')
                        throw error;
                    if (ended) {
                        yield { type: 'end', ending: ended.trainState === 'Cancelled' ? 'Cancelled' : 'Failed' };
                        return;
                    }
                    yield { type: 'connection' };
                    const run = await this.#source.getRun(this.#run, { signal: stop.signal }).catch(() => undefined);
                    if (run?.phase === 'Ended')
                        ended = run;
                    else
                        await sleep(pauseAfter(absences++, LONGEST_PAUSE_FOR_STREAM_MS), signal);
                }
                else if (error instanceof TracksideError && willPass(error)) {
                    yield { type: 'connection', problem: error };
                    await sleep(pauseAfter(this.#failures++, LONGEST_PAUSE_MS), signal);
                }
                else {
                    throw error;
                }
            }
            finally {
                signal.removeEventListener('abort', abort);
                abort();
            }
        }
    }
    /** One connection. Gives whether the stream has ended. */
    async *#connect(stop) {
        const patiently = async (pending) => {
            const timer = setTimeout(() => stop.abort(), SILENCE_MS);
            try {
                return await pending;
            }
            catch (cause) {
                throw cause instanceof TracksideError ? cause : lostConnection(cause);
            }
            finally {
                clearTimeout(timer);
            }
        };
        const ask = (method, query) => patiently(this.#source.request(method, streamPath(this.#run, this.#name, query), stop.signal));
        this.#isJson ??= isJson((await ask('HEAD')).headers.get('content-type') ?? '');
        // As plain text, an event cannot hold a carriage return.
        const { body, headers } = await ask('GET', `encoding=base64&live=sse&offset=${encodeURIComponent(this.#offset)}`);
        if (!body)
            throw lostConnection();
        const decode = headers.get('stream-sse-data-encoding') === 'base64' ? fromBase64 : fromText;
        const [reader, parser, first] = [body.getReader(), new EventStreamParser(), this.#offset];
        yield { type: 'connection' };
        // Data counts only with the control event after it, which says where to go on from.
        const held = [];
        for (let next = await patiently(reader.read()); !next.done; next = await patiently(reader.read())) {
            for (const { name, data } of parser.push(next.value)) {
                if (name === 'data')
                    held.push(decode(data));
                if (name !== 'control')
                    continue;
                const { streamNextOffset, streamClosed, ending = 'Finished', attemptOffset } = JSON.parse(data);
                this.#failures = 0;
                if (attemptOffset !== undefined && attemptOffset !== this.#attemptOffset) {
                    yield* this.#startOver(attemptOffset);
                    return false;
                }
                this.#offset = streamNextOffset;
                for (const bytes of held.splice(0))
                    yield* this.#give(bytes, true);
                if (!streamClosed)
                    continue;
                yield* this.#give(new Uint8Array(), false);
                yield { type: 'end', ending };
                return true;
            }
        }
        // A hub ends a connection now and then. One that ends at once must not be hammered.
        if (this.#offset === first)
            await sleep(pauseAfter(this.#failures++, LONGEST_PAUSE_MS), stop.signal);
        return false;
    }
    *#give(bytes, hasMore) {
        const text = this.#decoder.decode(bytes, { stream: hasMore });
        const items = this.#isJson && text ? JSON.parse(text) : [];
        if (this.#isJson ? items.length === 0 : bytes.length === 0 && !text)
            return;
        this.#hasGiven = true;
        yield { type: 'chunk', bytes, text, items, startsOver: false };
    }
    *#startOver(attemptOffset) {
        [this.#offset, this.#attemptOffset, this.#decoder] = [attemptOffset ?? START, attemptOffset, newDecoder()];
        if (this.#hasGiven)
            yield { type: 'chunk', bytes: new Uint8Array(), text: '', items: [], startsOver: true };
        this.#hasGiven = false;
    }
}
async function* chunksOf(reader, name, signal) {
    for await (const { type, ...news } of reader.read(signal)) {
        if (type === 'chunk')
            yield news;
        if ('ending' in news && !isWhole(news.ending))
            throw new BrokenStreamError(name, news.ending);
    }
}
const newDecoder = () => new TextDecoder('utf-8', { ignoreBOM: true });
const fromText = (data) => new TextEncoder().encode(data);
const fromBase64 = (data) => Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0));
function lostConnection(cause) {
    return new TracksideError('unreachable', 'The connection to the hub was lost.', { cause });
}

/** Subscribes, and tells how the subscription fares. Returns the function that ends it. */
function follow(hub, query, handlers, onChange) {
    const tell = () => onChange({ status: hub.status, error: hub.problem });
    const onError = (error) => {
        hub.removeEventListener('status', tell);
        onChange({ status: 'refused', error });
    };
    const subscription = hub.subscribe(query, { ...handlers, onError });
    hub.addEventListener('status', tell);
    tell();
    return () => {
        hub.removeEventListener('status', tell);
        subscription.close();
    };
}
function asTracksideError(cause) {
    if (cause instanceof TracksideError)
        return cause;
    return new TracksideError('unavailable', cause instanceof Error ? cause.message : String(cause), { cause });
}

function viewOf(record) {
    const { externalId, trainName, trainState, phase, attempt, parentId, tags, progress, waitReason, output } = record;
    const standing = { externalId, trainName, trainState, phase, attempt, parentId, tags };
    return { ...standing, progress, waitReason, output, ...failureOf(record), steps: [] };
}
/** The run after an event. It is the same object if the event does not count. */
function advance(before, event) {
    if (before && isOutdated(event, before.attempt))
        return before;
    const { externalId, trainName, trainState, attempt, parentId, tags } = event;
    const phase = phaseOf(event);
    const sameAttempt = before?.attempt === attempt ? before : undefined;
    // A failure, an output or a reason to wait lasts only as long as the state that it explains.
    const sameState = sameAttempt?.phase === phase && sameAttempt.trainState === trainState ? sameAttempt : undefined;
    const steps = sameAttempt?.steps ?? [];
    const standing = { externalId, trainName, trainState, phase, attempt, parentId, tags };
    const progress = event.progress ?? sameAttempt?.progress;
    const view = { ...sameState, ...standing, progress, steps };
    if (event.junction)
        return { ...view, steps: mergeSteps(steps, [event.junction]) };
    if (event.eventType === 'Waiting' && phase === 'Waiting')
        return { ...view, waitReason: event.reason };
    if (event.eventType === 'Retrying' && phase === 'Retrying')
        return { ...view, ...failureOf(event) };
    if (isOutcome(event))
        return { ...view, ...failureOf(event), output: event.output, outcome: event };
    return view;
}
/** The steps of both lists in their order, each as far on as either has it. */
function mergeSteps(known, more) {
    const steps = new Map();
    for (const step of [...known, ...more]) {
        const key = step.position ?? step.name;
        const isLateStart = step.state === 'InProgress' && step.position !== undefined && steps.has(key);
        if (!isLateStart)
            steps.set(key, step);
    }
    const place = ({ position }) => position ?? Number.MAX_SAFE_INTEGER;
    return [...steps.values()].sort((a, b) => place(a) - place(b)).slice(-100);
}
function failureOf({ failureJunction, failureException, failureReason, presumed }) {
    return { failureJunction, failureException, failureReason, presumed };
}

const STEPS_IN_A_PAGE = 1000;
/** Steps are listed from the first. Past this, a snapshot's latest ones have to do. */
const MOST_PAGES = 10;
const MOST_TRIES = 5;
/** Follows an id through all its attempts, until the function that it returns is called. */
function followRun(hub, id, onChange) {
    let followed = { status: 'connecting' };
    let [mayLackSteps, isLoading, isOver] = [false, false, false];
    const update = (change) => {
        if (!isOver)
            onChange((followed = { ...followed, ...change }));
    };
    // A snapshot has only the last few steps of an open run, and none of one that has ended.
    const loadSteps = async () => {
        if (isLoading)
            return;
        isLoading = true;
        for (let failures = 0; mayLackSteps && followed.run && !isOver;) {
            mayLackSteps = false;
            const { attempt } = followed.run;
            try {
                const recorded = await recordedSteps(hub, id, attempt);
                const { run } = followed;
                if (run?.attempt === attempt)
                    update({ run: { ...run, steps: mergeSteps(recorded, run.steps) } });
            }
            catch (error) {
                // The state is right without them, and the next connection asks again.
                if (!willPass(asTracksideError(error)) || ++failures === MOST_TRIES)
                    break;
                mayLackSteps = true;
                await sleep(pauseAfter(failures, Infinity));
            }
        }
        isLoading = false;
    };
    const onEvent = (event) => {
        if (event.externalId !== id)
            return;
        const [before, run] = [followed.run, advance(followed.run, event)];
        if (run === before)
            return;
        if (run.attempt !== before?.attempt)
            mayLackSteps = Boolean(event.snapshot || event.correction);
        update({ run });
        void loadSteps();
    };
    const onNotice = ({ type }) => {
        if (type !== 'gap')
            return;
        mayLackSteps = true;
        void loadSteps();
    };
    const stop = follow(hub, { run: id, live: true }, { onEvent, onNotice }, update);
    return () => {
        isOver = true;
        stop();
    };
}
async function recordedSteps(hub, id, attempt) {
    let steps = [];
    let after;
    for (let pages = 0; pages < MOST_PAGES; pages++) {
        const { junctions, next } = await hub.listSteps(id, { after, limit: STEPS_IN_A_PAGE });
        const ofAttempt = junctions.filter((step) => step.attempt === attempt);
        // A step whose end was lost is listed in its run's state. It is shown as those who watched saw it.
        const asSeen = ofAttempt.map((step) => (step.endedAt ? step : { ...step, state: 'InProgress' }));
        steps = mergeSteps(steps, asSeen);
        if (!next)
            return steps;
        after = next;
    }
    return [];
}

export { BrokenStreamError, EventStreamParser, FILTER_KEYS, LONGEST_TIMER_MS, QUERY_KEYS, RUNS_KEYS, StreamReader, TracksideError, advance, asTracksideError, bearer, checkedCopy, chunksOf, environment, filePath, follow, followRun, hubAddress, isJson, isOutcome, isOutdated, isWhole, noHub, pauseAfter, phaseOf, queryString, refusalOf, runPath, segment, sleep, streamPath, unreachable, viewOf, willPass };
