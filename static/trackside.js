// Made from sdk/js/src by `npm run build`. Do not edit.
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
/** Takes the hub that served this module as the default, unless an application has bundled it. */
function noteModuleAddress(address) {
    const folder = /^(https?:[^?#]*)\/trackside\.js([?#].*)?$/.exec(address ?? '')?.[1];
    if (!folder?.includes('/node_modules/'))
        servingHub = folder;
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

/** Why plain HTTP does not reach the hub, if it does not. A browser never says why a WebSocket failed. */
async function probe(hub, signal) {
    const ask = (mode) => fetch(`${hub}/healthz`, { mode, signal, cache: 'no-store' });
    const answer = async () => {
        const response = await ask('cors');
        if (response.status === 403 || response.status >= 500)
            return refusalOf(response);
        await response.body?.cancel();
        return undefined;
    };
    try {
        return await answer();
    }
    catch (cause) {
        const page = globalThis.location?.origin;
        if (!page)
            return unreachable(hub, cause);
        try {
            // An answer that the page may not read still shows that something is there.
            await ask('no-cors');
        }
        catch {
            return unreachable(hub);
        }
        // The hub may have come up between the two requests.
        const advice = `If it is up, add ${page} to its auth.allowed_origins.`;
        return answer().catch(() => new TracksideError('origin', `The hub at ${hub} does not admit this page. ${advice}`));
    }
}

/** Pulses are counted, not timed, so that a hidden tab's slowed timers do not look like silence. */
const PULSE_MS = 10_000;
async function tokenFrom(source) {
    return typeof source === 'function' ? source() : source;
}

/** The text of an event's `output`, before `JSON.parse` rounds its numbers. */
function outputSource(json, eventDepth) {
    let [depth, start, previous] = [0, 0, ''];
    for (const { 0: token, index } of json.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}:,]/g)) {
        if (depth === eventDepth && start && (token === ',' || token === '}'))
            return json.slice(start, index).trim();
        if (depth === eventDepth && token === ':' && previous === '"output"')
            start = index + 1;
        if (token === '{' || token === '[')
            depth++;
        if (token === '}' || token === ']')
            depth--;
        previous = token;
    }
    return undefined;
}

/** Some networks neither pass a WebSocket nor refuse it. */
const OPENING_MS = 5000;
const LEAST_RENEWAL_MS = 250;
const CLOSE_CAUSES = { 1009: 'too_large', 4403: 'token_refused' };
/** The hub closes the socket after these errors, and the close code says what to do. */
const BEFORE_A_CLOSE = ['unauthorized', 'token_expired', 'too_slow', 'restarting'];
/** Every subscription on one WebSocket. */
class SocketLink {
    isReady = false;
    #tokenSource;
    #owner;
    #pulse = setInterval(() => this.#checkPulse(), PULSE_MS);
    #socket;
    #token;
    #complaint;
    #hasHeard = false;
    #isOver = false;
    #silentPulses = 0;
    /** First the limit on opening, and then the token's renewal. */
    #timer;
    constructor(hub, token, Socket, owner) {
        this.#tokenSource = token;
        this.#owner = owner;
        tokenFrom(token)
            .then((first) => this.#open(`${hub.replace(/^http/, 'ws')}/ws?manual=true`, first, Socket), () => this.#lose('no_token'))
            .catch(() => this.#lose());
    }
    subscribe(id, { type, ...request }) {
        this.#send({ ...request, type: 'subscribe', id, types: type });
    }
    unsubscribe(id) {
        this.#send({ type: 'unsubscribe', id });
    }
    close() {
        this.#isOver = true;
        clearInterval(this.#pulse);
        clearTimeout(this.#timer);
        this.#socket?.close();
    }
    #send(message) {
        if (this.#socket?.readyState === 1)
            this.#socket.send(JSON.stringify(message));
    }
    #open(url, token, Socket) {
        if (this.#isOver)
            return;
        const socket = (this.#socket = new Socket(url));
        this.#token = token;
        this.#timer = setTimeout(() => this.#lose(), OPENING_MS);
        socket.onopen = () => {
            clearTimeout(this.#timer);
            // The token goes in a message, which keeps it out of proxies' logs.
            if (token)
                this.#send({ type: 'auth', token });
            else
                this.#becomeReady();
        };
        socket.onmessage = ({ data }) => this.#read(String(data));
        socket.onclose = ({ code }) => this.#lose(CLOSE_CAUSES[code]);
        socket.onerror = () => this.#lose();
    }
    #read(text) {
        if (this.#isOver)
            return;
        const frame = JSON.parse(text);
        this.#hasHeard = true;
        this.#silentPulses = 0;
        if (frame.type === 'authenticated') {
            this.#planRenewal();
            this.#becomeReady();
        }
        else if (frame.type === 'error' && (!frame.id || BEFORE_A_CLOSE.includes(frame.code))) {
            this.#complaint = frame.message;
        }
        else if (frame.id) {
            if (frame.type === 'event' && 'output' in frame.event)
                frame.event.outputJson = outputSource(text, 2);
            this.#owner.frame(frame.id, frame);
        }
    }
    #becomeReady() {
        if (this.isReady || this.#isOver)
            return;
        this.isReady = true;
        this.#owner.ready();
    }
    // If this comes too late, the hub closes the socket and the next connection has a new token.
    #planRenewal() {
        const left = lifeLeftMs(this.#token ?? '');
        if (typeof this.#tokenSource !== 'function' || !left || this.#isOver)
            return;
        const renew = () => void tokenFrom(this.#tokenSource).then((token) => this.#send({ type: 'auth', token: (this.#token = token) }), () => this.#planRenewal());
        clearTimeout(this.#timer);
        this.#timer = setTimeout(renew, Math.min(Math.max(left * 0.6, LEAST_RENEWAL_MS), LONGEST_TIMER_MS));
    }
    #checkPulse() {
        if (++this.#silentPulses > 1)
            this.#lose(this.#socket ? undefined : 'no_token');
        else if (this.isReady)
            this.#send({ type: 'ping' });
    }
    #lose(cause = this.#hasHeard ? 'dropped' : 'unopened') {
        if (this.#isOver)
            return;
        this.close();
        this.#owner.lost({ cause, complaint: this.#complaint });
    }
}
/** How long a JWT that the hub has just accepted will last, if it says. */
function lifeLeftMs(token) {
    try {
        const claims = atob((token.split('.')[1] ?? '').replaceAll('-', '+').replaceAll('_', '/'));
        const { exp, iat } = JSON.parse(claims);
        // This machine's clock may be wrong either way; the token's whole life does not depend on it.
        const estimates = [exp * 1000 - Date.now(), (exp - iat) * 1000].filter((ms) => ms > 0);
        return estimates.length > 0 ? Math.min(...estimates) : undefined;
    }
    catch {
        return undefined;
    }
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

/** The hub pings an idle stream every 15 s. */
const MOST_SILENT_PULSES = 3;
const TOKEN_ERRORS = ['unauthorized', 'forbidden', 'token_expired'];
const SUBSCRIPTION_ERRORS = ['bad_filter', 'too_large', 'too_many_requests'];
/** Each subscription on Server-Sent Events of its own, by `fetch`, which can send the token in a header. */
class StreamLink {
    isReady = false;
    #hub;
    #owner;
    #streams = new Map();
    #pulse = setInterval(() => this.#checkPulse(), PULSE_MS);
    #token;
    #hasHeard = false;
    #isOver = false;
    #silentPulses = 0;
    constructor(hub, token, owner) {
        this.#hub = hub;
        this.#owner = owner;
        const begin = (first) => {
            if (this.#isOver)
                return;
            this.#token = first;
            this.isReady = true;
            owner.ready();
        };
        tokenFrom(token).then(begin, () => this.#lose('no_token'));
    }
    subscribe(id, request) {
        const stream = { stop: new AbortController() };
        const end = () => this.#streams.get(id) === stream && this.#lose();
        this.#streams.set(id, stream);
        this.#read(id, stream, request).then(end, end);
    }
    unsubscribe(id) {
        this.#streams.get(id)?.stop.abort();
        this.#streams.delete(id);
    }
    close() {
        this.#isOver = true;
        clearInterval(this.#pulse);
        for (const id of this.#streams.keys())
            this.unsubscribe(id);
    }
    async #read(id, stream, request) {
        const { signal } = stream.stop;
        const headers = { accept: 'text/event-stream', ...bearer(this.#token) };
        // With a cache, Chromium makes a request wait for an earlier one to the same address.
        const response = await fetch(`${this.#hub}/sse?${queryString(request)}`, { headers, signal, cache: 'no-store' });
        if (!response.ok || !response.body) {
            const { code, message } = await refusalOf(response);
            if (!signal.aborted)
                this.#heedError(id, code === 'bad_request' ? 'bad_filter' : code, message);
            return;
        }
        const [reader, parser] = [response.body.getReader(), new EventStreamParser()];
        for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
            stream.silentPulses = this.#silentPulses = 0;
            for (const { data } of parser.push(chunk.value)) {
                const frame = frameOf(data);
                this.#hasHeard = true;
                if (signal.aborted)
                    return;
                if (frame.type === 'error')
                    return this.#heedError(id, frame.code, frame.message);
                this.#pass(id, frame);
            }
        }
    }
    /** A handler's mistake is reported as it would be on a WebSocket, and does not end the stream. */
    #pass(id, frame) {
        try {
            this.#owner.frame(id, frame);
        }
        catch (error) {
            queueMicrotask(() => {
                throw error;
            });
        }
    }
    #heedError(id, code, message) {
        if (TOKEN_ERRORS.includes(code))
            return this.#lose('token_refused', message);
        if (!SUBSCRIPTION_ERRORS.includes(code))
            return this.#lose(undefined, message);
        this.unsubscribe(id);
        this.#pass(id, { type: 'error', code, message });
    }
    #checkPulse() {
        let longest = ++this.#silentPulses;
        for (const stream of this.#streams.values()) {
            if (stream.silentPulses !== undefined)
                longest = Math.max(longest, ++stream.silentPulses);
        }
        if (longest > MOST_SILENT_PULSES)
            this.#lose();
    }
    #lose(cause = this.#hasHeard ? 'dropped' : 'unopened', complaint) {
        if (this.#isOver)
            return;
        this.close();
        this.#owner.lost({ cause, complaint });
    }
}
function frameOf(text) {
    const message = JSON.parse(text);
    if (!('eventType' in message))
        return message;
    if ('output' in message)
        message.outputJson = outputSource(text, 1);
    return { type: 'event', event: message };
}

const PROBE_MS = 5000;
/** One failure may be a hub that was just starting. Two, each while HTTP works, are the network. */
const FAILURES_THAT_MEAN_BLOCKED = 2;
/** Chooses the transport of each new link, by what became of the ones before. */
class Dialler {
    #hub;
    #options;
    #socketFailures = 0;
    #latest = 'websocket';
    constructor(hub, options) {
        this.#hub = hub;
        this.#options = options;
    }
    dial(owner) {
        const { token, WebSocket, transport } = this.#options;
        const isBlocked = this.#socketFailures >= FAILURES_THAT_MEAN_BLOCKED;
        if (WebSocket && (transport ? transport === 'websocket' : !isBlocked)) {
            this.#latest = 'websocket';
            return new SocketLink(this.#hub, token, WebSocket, owner);
        }
        this.#latest = 'sse';
        // The network may change, so a WebSocket gets one try before the next stream.
        this.#socketFailures = FAILURES_THAT_MEAN_BLOCKED - 1;
        return new StreamLink(this.#hub, token, owner);
    }
    /** The latest link works. */
    succeeded() {
        if (this.#latest === 'websocket')
            this.#socketFailures = 0;
    }
    /** Finds out why the latest link never opened. It gives nothing if only WebSockets are at fault. */
    async diagnose({ complaint }) {
        const stop = new AbortController();
        const timer = setTimeout(() => stop.abort(), PROBE_MS);
        const transport = this.#latest;
        const problem = await probe(this.#hub, stop.signal);
        clearTimeout(timer);
        if (problem)
            return problem;
        if (transport === 'websocket' && !this.#options.transport) {
            this.#socketFailures++;
            return undefined;
        }
        const message = `${this.#hub} answers, but gives no events. ${complaint ?? 'Is it a Trackside hub?'}`;
        return new TracksideError('unavailable', message);
    }
}

const LONGEST_PAUSE_MS$1 = 10_000;
const RATE_PAUSE_MS = 1000;
const MOST_REFUSED_TOKENS = 3;
const page = globalThis;
/** Keeps subscriptions going through any number of links, for as long as there are any. */
class Connection {
    status = 'idle';
    /** Why it is reconnecting, once that is known. */
    problem;
    #dialler;
    #canRenewToken;
    #announce;
    #feeds = new Map();
    #lastId = 0;
    #link;
    #retry;
    /** Changes with each link and each stop, so that a late diagnosis is known as such. */
    #round = 0;
    #failures = 0;
    #refusals = 0;
    constructor(hub, options, announce) {
        this.#dialler = new Dialler(hub, options);
        this.#canRenewToken = typeof options.token === 'function';
        this.#announce = announce;
    }
    /** Returns the function that ends the subscription. */
    add(feed) {
        const id = String(++this.#lastId);
        this.#feeds.set(id, feed);
        if (this.#link?.isReady)
            this.#link.subscribe(id, feed.request());
        else if (this.status === 'idle')
            this.#start();
        return () => {
            if (this.#link?.isReady && this.#feeds.has(id))
                this.#link.unsubscribe(id);
            this.#forget(id);
        };
    }
    close() {
        this.#refuse([...this.#feeds.keys()], new TracksideError('closed', 'The client was closed.'));
        this.#stopIfUnused();
    }
    #start() {
        this.#failures = this.#refusals = 0;
        page.addEventListener?.('online', this.#hurry);
        page.document?.addEventListener('visibilitychange', this.#hurry);
        this.#connect();
        this.#setStatus('connecting');
    }
    #stopIfUnused() {
        if (this.#feeds.size > 0)
            return;
        page.removeEventListener?.('online', this.#hurry);
        page.document?.removeEventListener('visibilitychange', this.#hurry);
        clearTimeout(this.#retry);
        this.#round++;
        this.#link?.close();
        this.#link = undefined;
        this.#setStatus('idle');
    }
    /** A hidden tab's timers may be a minute late, so don't wait for one when the user is back. */
    #hurry = () => {
        if (!this.#link && !page.document?.hidden)
            this.#connect();
    };
    #connect() {
        clearTimeout(this.#retry);
        this.#round++;
        this.#link = this.#dialler.dial({
            ready: () => this.#feeds.forEach((feed, id) => this.#link?.subscribe(id, feed.request())),
            frame: (id, frame) => this.#route(id, frame),
            lost: (loss) => this.#recover(loss),
        });
    }
    #route(id, frame) {
        if (frame.type === 'error') {
            if (frame.code === 'too_many_requests')
                return this.#askAgain(id);
            return this.#refuse([id], new TracksideError(frame.code, frame.message));
        }
        if (frame.type === 'subscribed') {
            this.#failures = this.#refusals = 0;
            this.#dialler.succeeded();
            this.#setStatus('connected');
        }
        this.#feeds.get(id)?.take(frame);
    }
    #askAgain(id) {
        const link = this.#link;
        const ask = () => {
            const feed = this.#feeds.get(id);
            // A new link has asked for itself.
            if (feed && link === this.#link)
                link?.subscribe(id, feed.request());
        };
        setTimeout(ask, RATE_PAUSE_MS * (1 + Math.random()));
    }
    #recover(loss) {
        const unanswered = [...this.#feeds].filter(([, feed]) => !feed.isSubscribed).map(([id]) => id);
        this.#feeds.forEach((feed) => (feed.isSubscribed = false));
        this.#link = undefined;
        if (loss.cause === 'unopened')
            void this.#diagnoseAndRetry(loss);
        else
            this.#planRetry();
        let { problem } = this;
        if (loss.cause === 'no_token') {
            problem = new TracksideError('no_token', "The application's function gave no token.");
        }
        else if (loss.cause === 'too_large') {
            this.#refuse(unanswered, new TracksideError('too_large', "The query is larger than the hub's limits.frame."));
        }
        else if (loss.cause === 'token_refused' && !(this.#canRenewToken && this.#refusals++ < MOST_REFUSED_TOKENS)) {
            const error = new TracksideError('unauthorized', loss.complaint ?? 'The hub refused the token.');
            this.#refuse([...this.#feeds.keys()], error);
        }
        if (this.#feeds.size > 0)
            this.#setStatus('reconnecting', problem);
    }
    async #diagnoseAndRetry(loss) {
        const round = this.#round;
        const problem = await this.#dialler.diagnose(loss);
        if (round !== this.#round)
            return;
        if (problem)
            this.#planRetry();
        else
            this.#connect();
        this.#setStatus('reconnecting', problem);
    }
    #planRetry() {
        this.#retry = setTimeout(() => this.#connect(), pauseAfter(this.#failures++, LONGEST_PAUSE_MS$1));
    }
    #refuse(ids, error) {
        const feeds = ids.flatMap((id) => this.#feeds.get(id) ?? []);
        ids.forEach((id) => this.#forget(id));
        feeds.forEach((feed) => feed.refuse(error));
    }
    #forget(id) {
        this.#feeds.delete(id);
        // Swapping one subscription for another keeps the socket.
        queueMicrotask(() => this.#stopIfUnused());
    }
    #setStatus(status, problem) {
        if (status === this.status && problem?.message === this.problem?.message)
            return;
        this.status = status;
        this.problem = problem;
        this.#announce();
    }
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

const REMEMBERED = 4096;
/** What one subscription must remember from one connection to the next. */
class Feed {
    cursor;
    isSubscribed = false;
    #query;
    #handlers;
    #hasBegun = false;
    /** Without a cursor, a reconnection repeats the snapshot. */
    #seen = new Set();
    #standings = new Map();
    constructor(query, handlers) {
        if (query.live && query.after)
            throw new TypeError('The live feed has no cursor: leave out "live" or "after".');
        this.#query = checkedCopy(query, QUERY_KEYS);
        this.#handlers = handlers;
        if (query.after !== 'now' && query.after !== 'start')
            this.cursor = query.after;
    }
    request() {
        const { live, after = 'now', ...filter } = this.#query;
        return { ...filter, after: live ? undefined : (this.cursor ?? after) };
    }
    take(frame) {
        if (frame.type === 'event') {
            this.#deliver(frame.event);
        }
        else if (frame.type === 'cursor') {
            this.cursor = frame.cursor;
        }
        else if (frame.type === 'gap') {
            const { type, reason, dropped } = frame;
            this.#handlers.onNotice?.(dropped ? { type, reason, dropped } : { type, reason });
        }
        else if (frame.type === 'reset') {
            this.#seen.clear();
            this.#standings.clear();
            this.#handlers.onNotice?.({ type: 'reset' });
        }
        else if (frame.type === 'subscribed') {
            const { type, ignored } = frame;
            const missedSome = this.#hasBegun && !this.cursor && this.#query.after !== 'start';
            this.isSubscribed = this.#hasBegun = true;
            this.#handlers.onNotice?.(ignored?.length ? { type, ignored } : { type });
            if (missedSome)
                this.#handlers.onNotice?.({ type: 'gap', reason: 'connection' });
        }
    }
    refuse(error) {
        if (this.#handlers.onError)
            this.#handlers.onError(error);
        else if (error.code !== 'closed')
            console.error(error);
    }
    #deliver(event) {
        if (event.cursor)
            this.cursor = event.cursor;
        if (this.#query.run || this.#query.snapshot) {
            const changesStanding = this.#noteStanding(event);
            // An event that was seen before is news again if the run has come back to it.
            if (!event.cursor && this.#wasSeen(event) && !event.correction && !(event.snapshot && changesStanding))
                return;
        }
        this.#handlers.onEvent?.(event);
    }
    #wasSeen({ externalId, eventId }) {
        const identity = `${externalId}\n${eventId}`;
        if (this.#seen.has(identity))
            return true;
        this.#seen.add(identity);
        forgetOldest(this.#seen);
        return false;
    }
    #noteStanding(event) {
        const { externalId = '', attempt = 0, trainState } = event;
        const before = this.#standings.get(externalId);
        if (isOutdated(event, before?.attempt ?? 0))
            return false;
        const summary = `${attempt} ${trainState} ${phaseOf(event)}`;
        this.#standings.set(externalId, { attempt, summary });
        forgetOldest(this.#standings);
        return summary !== before?.summary;
    }
}
function forgetOldest(memory) {
    if (memory.size > REMEMBERED)
        memory.delete(memory.keys().next().value ?? '');
}

/** Whether a stream of this type holds values, and not bytes. */
function isJson(contentType) {
    return /^\s*application\/json\s*(;|$)/i.test(contentType);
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

function watch(hub, run, { onEvent, onNotice, signal, live }) {
    return new Promise((resolve, reject) => {
        if (typeof run !== 'string' || !run)
            throw new TypeError("watch() needs a run's id.");
        if (signal?.aborted)
            throw signal.reason;
        let attempt = 0;
        const finish = (settle, value) => {
            subscription.close();
            signal?.removeEventListener('abort', abort);
            settle(value);
        };
        const abort = () => finish(reject, signal?.reason);
        const follow = (event) => {
            if (isOutdated(event, attempt))
                return;
            attempt = event.attempt ?? attempt;
            if (isOutcome(event))
                finish(resolve, event);
            onEvent?.(event);
        };
        const heed = (notice) => {
            if (notice.type === 'reset')
                attempt = 0;
            onNotice?.(notice);
        };
        const onError = (error) => finish(reject, error);
        const subscription = hub.subscribe({ run, live }, { onEvent: follow, onNotice: heed, onError });
        signal?.addEventListener('abort', abort);
    });
}

// Under jsdom the global EventTarget may be Node's while the global Event is the page's.
const realm = globalThis.document?.defaultView ?? globalThis;
const Emitter = realm.EventTarget;
const StatusEvent = realm.Event;
const METHODS = [
    ...['subscribe', 'watch', 'getRun', 'listRuns', 'listSteps', 'cancel', 'fetchFile', 'close'],
    ...['readStream', 'streamReader'],
    ...['addEventListener', 'removeEventListener', 'dispatchEvent'],
];
/**
 * A hub, to read from. Its subscriptions share one socket, which is open only while there are any.
 * It dispatches a `status` event when `status` or `problem` changes.
 */
class Trackside extends Emitter {
    #hub;
    #token;
    #connection;
    #closing = new AbortController();
    constructor(options = {}) {
        super();
        const { url, token = environment('TRACKSIDE_TOKEN'), WebSocket = globalThis.WebSocket, transport } = options;
        if (transport !== undefined && transport !== 'sse' && !(transport === 'websocket' && WebSocket)) {
            throw new TypeError('`transport` must be "sse", or "websocket" where there is a `WebSocket` class.');
        }
        const announce = () => void this.dispatchEvent(new StatusEvent('status'));
        this.#hub = hubAddress(url);
        this.#token = token;
        this.#connection = this.#hub ? new Connection(this.#hub, { token, WebSocket, transport }, announce) : undefined;
        // Behind a Proxy, as in Vue's state, `this` would have no private fields.
        for (const name of METHODS)
            Object.defineProperty(this, name, { value: this[name].bind(this), writable: true });
        Object.defineProperties(this, {
            status: { get: () => this.#connection?.status ?? 'idle' },
            problem: { get: () => this.#connection?.problem },
        });
    }
    /** Follows the events that match, through any number of reconnections. */
    subscribe(query, handlers) {
        const feed = new Feed(query, handlers);
        let isClosed = false;
        if (!this.#connection)
            queueMicrotask(() => isClosed || feed.refuse(noHub()));
        return {
            get cursor() {
                return feed.cursor;
            },
            close: this.#connection?.add(feed) ?? (() => void (isClosed = true)),
        };
    }
    /**
     * Follows one run, begun or not, and resolves with its outcome. It waits through queues, waits
     * and retries, and rejects only if the hub refuses, the signal aborts or the client is closed.
     */
    watch(run, options = {}) {
        return watch(this, run, options);
    }
    /** A run with its attempts and files, or nothing if the token covers no such run. */
    async getRun(run, options) {
        try {
            return await this.#read(runPath(run), options);
        }
        catch (error) {
            if (error instanceof TracksideError && error.code === 'not_found')
                return undefined;
            throw error;
        }
    }
    /** A page of runs, newest first. Pass its `next` as `after` for the following one. */
    async listRuns(query = {}, options) {
        return this.#read(`runs?${queryString(checkedCopy(query, RUNS_KEYS))}`, options);
    }
    /** A page of the steps of all a run's attempts, oldest first. */
    async listSteps(run, { after, limit, signal } = {}) {
        return this.#read(runPath(run, '/junctions', queryString({ after, limit })), { signal });
    }
    /** Asks a run to stop, and with `children` its descendants too. Gives false if it had ended. */
    async cancel(run, { children, signal } = {}) {
        try {
            const path = runPath(run, '/cancel', children ? 'children=true' : '');
            await (await this.#request('POST', path, signal)).arrayBuffer();
            return true;
        }
        catch (error) {
            if (error instanceof TracksideError && error.code === 'conflict')
                return false;
            throw error;
        }
    }
    /** A file that the run attached, by its path in its repository. */
    async fetchFile(run, path, { signal } = {}) {
        return this.#request('GET', runPath(run, `/files/${filePath(path)}`), signal);
    }
    /**
     * A run's stream from its start, as it is written. It waits for the stream to exist, and through any
     * outage. The loop ends if the stream is whole, and otherwise throws `BrokenStreamError`.
     */
    readStream(run, name, { signal } = {}) {
        return chunksOf(this.streamReader(run, name), name, signal);
    }
    /** @internal */
    streamReader(run, name) {
        const source = { request: this.#request.bind(this), getRun: this.getRun.bind(this), closed: this.#closing.signal };
        return new StreamReader(source, run, name);
    }
    /** Ends every subscription and stream with the error `closed`, and closes the socket. */
    close() {
        this.#closing.abort(new TracksideError('closed', 'The client was closed.'));
        this.#closing = new AbortController();
        this.#connection?.close();
    }
    async #read(path, { signal } = {}) {
        return (await this.#request('GET', path, signal)).json();
    }
    async #request(method, path, signal) {
        const hub = this.#hub;
        if (!hub)
            throw noHub();
        const headers = bearer(await tokenFrom(this.#token));
        // With a cache, Chromium makes a request wait for an earlier one to the same address.
        const cache = path.includes('live=sse') ? 'no-store' : 'default';
        const response = await fetch(`${hub}/v1/${path}`, { method, headers, signal, cache }).catch((cause) => {
            throw signal?.aborted ? cause : unreachable(hub, cause);
        });
        if (!response.ok)
            throw await refusalOf(response);
        return response;
    }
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

const SHOWN_OUTPUT = 20_000;
const MARKS = { InProgress: '▸', Completed: '✓', Failed: '✕', Cancelled: '⊘' };
const PRESUMPTIONS = { Stale: 'Gone silent', OutcomeLost: 'Outcome lost' };
/** The `state` attribute, and the words for it. */
function stateOf({ run, status, error }) {
    const isCurrent = status !== 'refused' || (run?.phase === 'Ended' && !run.presumed);
    if (!isCurrent || (!run && error))
        return { state: 'Unavailable', label: 'Unavailable' };
    if (!run)
        return { state: 'Waiting', label: status.endsWith('connecting') ? 'Connecting…' : 'Waiting for the run' };
    const attempt = run.attempt > 1 ? ` (attempt ${run.attempt})` : '';
    if (run.phase === 'Running')
        return { state: 'InProgress', label: `Running${attempt}` };
    if (run.phase === 'Ended' && run.presumed) {
        return { state: 'WorkerLost', label: (PRESUMPTIONS[run.failureException ?? ''] ?? 'Worker lost') + attempt };
    }
    const state = run.phase === 'Ended' ? run.trainState : run.phase;
    return { state, label: state + attempt };
}
function messageOf(run) {
    if (run?.phase === 'Waiting')
        return run.waitReason ?? '';
    if (run?.phase === 'Ended' || run?.phase === 'Retrying') {
        // The indented lines of a stack trace are for the dashboard.
        const reason = run.failureReason?.replace(/\n[ \t].*/g, '');
        return [run.failureJunction, run.failureException, reason].filter(Boolean).join(': ');
    }
    if (!run?.progress)
        return '';
    const { done, total, message } = run.progress;
    return [total ? `${done} of ${total}` : done, message].filter(Boolean).join(' · ');
}
function connectionOf({ run, status, error }) {
    if (status === 'refused')
        return `Cannot follow this run: ${error?.message}`;
    if (status !== 'reconnecting')
        return '';
    if (run)
        return 'Connection lost. Reconnecting…';
    return error ? `${error.message} Trying again…` : '';
}
function outputOf(run) {
    const json = run?.outcome?.outputJson ?? '';
    return json.length > SHOWN_OUTPUT ? `${json.slice(0, SHOWN_OUTPUT)}…` : json;
}
function stepOf({ name, state }, run) {
    // A step whose end was not seen is no longer running, and how it ended is not known.
    if (state === 'InProgress' && ['Ended', 'Retrying'].includes(run.phase))
        return { text: `· ${name}` };
    return {
        text: `${MARKS[state] ?? '·'} ${name}`,
        state,
        label: `${name}: ${state === 'InProgress' ? 'Running' : state}`,
    };
}

const STYLE = `
  :host { display: block; padding: .75em 1em; border: 1px solid #8885; border-radius: .5em; }
  :host([hidden]), [hidden], :empty:not(progress) { display: none; }
  header { display: flex; gap: 1em; justify-content: space-between; }
  * { overflow-wrap: anywhere; unicode-bidi: isolate; }
  progress { display: block; width: 100%; margin-top: .5em; }
  p, ol, pre { margin: .5em 0 0; padding: 0; list-style: none; }
  pre { max-height: 16em; overflow: auto; white-space: pre-wrap; }
  [part=state] { flex: none; font-weight: 600; }
  :host([state=Completed]) [part=state] { color: color-mix(in srgb, #16a34a 70%, currentColor); }
  :host([state=Failed]) [part=state] { color: color-mix(in srgb, #ef4444 70%, currentColor); }
  :host([state=WorkerLost]), :host([state=Unavailable]) { border-style: dashed; }`;
/** The inside of a <trackside-run>, and the attributes that it sets on itself. */
class Panel {
    #host;
    #train = part('strong', 'train');
    #state = part('span', 'state');
    #progress = part('progress', 'progress');
    #message = part('p', 'message');
    #steps = part('ol', 'steps');
    #output = part('pre', 'output');
    #connection = part('p', 'connection');
    constructor(host) {
        this.#host = host;
        const root = host.attachShadow({ mode: 'open' });
        const header = document.createElement('header');
        header.append(this.#train, this.#state);
        for (const live of [this.#state, this.#connection])
            live.setAttribute('role', 'status');
        this.#progress.setAttribute('aria-label', 'Progress');
        root.append(header, this.#progress, this.#message, this.#steps, this.#output, this.#connection);
        addStyle(root);
    }
    show(id, followed) {
        const { run } = followed;
        const { state, label } = stateOf(followed);
        const { done = 0, total } = run?.progress ?? {};
        setAttribute(this.#host, 'state', state);
        setAttribute(this.#host, 'phase', state === 'Unavailable' ? undefined : run?.phase);
        setText(this.#train, run?.trainName ?? id);
        setText(this.#state, label);
        setText(this.#message, messageOf(run));
        setText(this.#output, outputOf(run));
        setText(this.#connection, connectionOf(followed));
        this.#progress.hidden = state !== 'InProgress';
        setAttribute(this.#progress, 'value', total ? String(done / total) : undefined);
        this.#showSteps(run);
    }
    #showSteps(run) {
        const steps = run?.steps.map((step) => stepOf(step, run)) ?? [];
        const items = [...this.#steps.children];
        for (const spare of items.slice(steps.length))
            spare.remove();
        for (const [index, { text, state, label }] of steps.entries()) {
            const item = items[index] ?? this.#steps.appendChild(part('li', 'step'));
            setText(item, text);
            setAttribute(item, 'data-state', state);
            setAttribute(item, 'aria-label', label);
        }
    }
}
/** A strict content policy allows a constructed sheet and no <style>; jsdom has only the latter. */
function addStyle(root) {
    if (Array.isArray(root.adoptedStyleSheets)) {
        const sheet = new CSSStyleSheet();
        sheet.replaceSync(STYLE);
        root.adoptedStyleSheets = [sheet];
    }
    else {
        root.appendChild(document.createElement('style')).textContent = STYLE;
    }
}
function part(tag, name) {
    const element = document.createElement(tag);
    element.setAttribute('part', name);
    return element;
}
/** Text that is set again would be read out again, and would lose its selection. */
function setText(element, text) {
    if (element.textContent !== text)
        element.textContent = text;
}
function setAttribute(element, name, value) {
    if (value === undefined)
        element.removeAttribute(name);
    else if (element.getAttribute(name) !== value)
        element.setAttribute(name, value);
}

// <trackside-run run="ID" hub="URL" token="…">: a run's progress, steps and outcome.
const ATTRIBUTES = ['run', 'hub', 'token'];
/** Elements with the same `hub` and `token` share a client. */
const sharedClients = new Map();
function sharedClient(url, token) {
    const key = JSON.stringify([url, token]);
    const known = sharedClients.get(key);
    if (known)
        return known;
    const client = new Trackside({ url, token });
    client.addEventListener('status', () => client.status === 'idle' && sharedClients.delete(key));
    sharedClients.set(key, client);
    return client;
}
/** Does nothing where there is no page, or where the element is already defined. */
function defineRunElement() {
    if (typeof customElements === 'undefined' || customElements.get('trackside-run'))
        return;
    class RunElement extends HTMLElement {
        static observedAttributes = ATTRIBUTES;
        #panel = new Panel(this);
        #client;
        #stop;
        #announced;
        #isPlanned = false;
        constructor() {
            super();
            // A page may have set the property before this module was loaded.
            this.#client = this.client;
            Reflect.deleteProperty(this, 'client');
        }
        /** Replaces `hub` and `token`, for a token that must be renewed. */
        get client() {
            return this.#client;
        }
        set client(client) {
            this.#client = client;
            this.#planRestart();
        }
        connectedCallback() {
            this.#planRestart();
        }
        disconnectedCallback() {
            this.#planRestart();
        }
        attributeChangedCallback() {
            this.#planRestart();
        }
        #planRestart() {
            if (!this.#isPlanned)
                queueMicrotask(() => this.#restart());
            this.#isPlanned = true;
        }
        #restart() {
            this.#isPlanned = false;
            this.#stop?.();
            this.#stop = this.#announced = undefined;
            const [id = '', hub, token] = ATTRIBUTES.map((name) => this.getAttribute(name) || undefined);
            if (!id || !this.isConnected)
                return this.#panel.show(id, { status: 'idle' });
            const show = (followed) => {
                this.#panel.show(id, followed);
                this.#announce(followed.run?.outcome);
            };
            try {
                this.#stop = followRun(this.#client ?? sharedClient(hub, token), id, show);
            }
            catch (cause) {
                const message = 'its `hub` must begin with http:// or https://, and its `client` must be a Trackside.';
                show({ status: 'refused', error: new TracksideError('no_hub', message, { cause }) });
            }
        }
        #announce(outcome) {
            const identity = outcome && `${outcome.attempt} ${outcome.eventId}`;
            const isNew = identity !== this.#announced;
            this.#announced = identity;
            if (!outcome || !isNew)
                return;
            const { CustomEvent } = this.ownerDocument.defaultView ?? globalThis;
            this.dispatchEvent(new CustomEvent('outcome', { detail: outcome, bubbles: true }));
        }
    }
    customElements.define('trackside-run', RunElement);
}

// What a hub serves as /trackside.js.
noteModuleAddress(import.meta.url);
defineRunElement();

export { BrokenStreamError, Trackside, TracksideError };
