// Made from sdk/js/src by `npm run build`. Do not edit.
import { bearer, refusalOf, unreachable, LONGEST_TIMER_MS, pauseAfter, sleep, segment, filePath, willPass, TracksideError, isJson, streamPath, queryString, EventStreamParser, checkedCopy, isOutdated, phaseOf, QUERY_KEYS, isOutcome, environment, hubAddress, noHub, runPath, chunksOf, StreamReader, RUNS_KEYS, followRun } from './follow-run.js';

/** A hub that hangs for this long is given up on, and asked again. */
const PATIENCE_MS$2 = 10_000;
const LONGEST_RETRY_AFTER_MS = 60_000;
const FINAL_STATUSES = [400, 403, 413, 422];
/** One `POST /v1/events`. It never throws. */
async function post({ hub, token }, lines, patienceMs = PATIENCE_MS$2) {
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(), Math.min(patienceMs, PATIENCE_MS$2));
    try {
        const response = await fetch(`${hub}/v1/events`, {
            method: 'POST',
            headers: { 'content-type': 'application/x-ndjson', ...bearer(token) },
            body: lines.join('\n'),
            // Most redirections turn a POST into a GET, whose 200 would pass for a receipt.
            redirect: 'error',
            signal: stop.signal,
        });
        if (response.ok) {
            const { cancel } = (await response.json().catch(() => ({})));
            if (Array.isArray(cancel))
                return { verdict: 'accepted', cancel };
            return { verdict: 'later', reason: `${hub} did not answer as a Trackside hub does.`, pauseMs: 0 };
        }
        const reason = (await refusalOf(response)).message;
        if (FINAL_STATUSES.includes(response.status))
            return { verdict: 'refused', reason };
        const pauseMs = Math.min(Number(response.headers.get('retry-after')) * 1000 || 0, LONGEST_RETRY_AFTER_MS);
        return { verdict: 'later', reason, pauseMs };
    }
    catch (cause) {
        return { verdict: 'later', reason: unreachable(hub, cause).message, pauseMs: 0 };
    }
    finally {
        clearTimeout(timer);
    }
}

const RUNS_IN_A_REQUEST = 5000;
/** Renews the leases of open runs, in requests of their own, which a busy hub reads first. */
class Heartbeats {
    #settings;
    #onCancel;
    /** Counted, since two attempts may have one id. */
    #held = new Map();
    #timer;
    constructor(settings, onCancel) {
        this.#settings = settings;
        this.#onCancel = onCancel;
    }
    hold(run) {
        this.#held.set(run, (this.#held.get(run) ?? 0) + 1);
        this.#timer ??= setInterval(() => this.#beat(), Math.min(this.#leaseMs / 3, LONGEST_TIMER_MS));
    }
    release(run) {
        const count = this.#held.get(run) ?? 0;
        if (count > 1)
            this.#held.set(run, count - 1);
        else
            this.#held.delete(run);
    }
    stop() {
        clearInterval(this.#timer);
        this.#timer = undefined;
    }
    get #leaseMs() {
        return this.#settings.leaseSeconds * 1000;
    }
    // A beat does not wait for the one before, which may hang on a dead connection.
    #beat() {
        const runs = [...this.#held.keys()];
        if (runs.length === 0)
            return this.stop();
        const { leaseSeconds } = this.#settings;
        for (let start = 0; start < runs.length; start += RUNS_IN_A_REQUEST) {
            const beat = { eventType: 'Heartbeat', runs: runs.slice(start, start + RUNS_IN_A_REQUEST), leaseSeconds };
            void post(this.#settings, [JSON.stringify(beat)], this.#leaseMs).then((answer) => {
                if (answer.verdict === 'accepted')
                    this.#onCancel(answer.cancel);
            });
        }
    }
}

// What passes between a program's runs and its sender, which in Node is another thread.
function utf8Length(text) {
    let bytes = text.length;
    for (let index = text.search(/[\u0080-\uffff]/); index >= 0 && index < text.length; index++) {
        const unit = text.charCodeAt(index);
        if (unit >= 0x80)
            bytes += unit < 0x800 || (unit >= 0xd800 && unit < 0xe000) ? 1 : 2;
    }
    return bytes;
}

// The bounded queue that gives up its least important messages first.
//
// - It never holds more than its limits, in messages or in bytes.
// - When full it gives up the oldest message of the lowest rank below the newcomer's. If there is
//   none, the newcomer goes.
// - Short of bytes, outcomes lose their outputs, oldest first, before one is dropped.
// - A message replaces the queued one with the same key, and goes to the back.
// - The rest keep their order.
class RankedQueue {
    /** How many were given up and never sent. */
    shed = 0;
    /** How many were ever offered. */
    pushed = 0;
    bytes = 0;
    #mostEntries;
    #mostBytes;
    #onShed;
    #ranks = [new Set(), new Set(), new Set()];
    #keyed = new Map();
    #slimmable = new Set();
    constructor(mostEntries, mostBytes, onShed) {
        this.#mostEntries = mostEntries;
        this.#mostBytes = mostBytes;
        this.#onShed = onShed;
    }
    get size() {
        return this.#ranks[0].size + this.#ranks[1].size + this.#ranks[2].size;
    }
    /** The `order` of the oldest entry. */
    get oldest() {
        return Math.min(...this.#ranks.map((rank) => first(rank)?.order ?? Infinity));
    }
    push(message) {
        const entry = { ...message, order: ++this.pushed, bytes: weigh(message) };
        const replaced = entry.key === undefined ? undefined : this.#keyed.get(entry.key);
        if (replaced)
            this.#remove(replaced);
        this.#ranks[entry.rank].add(entry);
        this.bytes += entry.bytes;
        if (entry.key !== undefined)
            this.#keyed.set(entry.key, entry);
        if (entry.slim !== undefined)
            this.#slimmable.add(entry);
        // Nothing else should go to make room for what can never fit.
        if (entry.bytes > this.#mostBytes && entry.slim !== undefined)
            this.#slim(entry);
        if (entry.bytes > this.#mostBytes)
            this.#giveUp(entry);
        while (this.size > this.#mostEntries || this.bytes > this.#mostBytes) {
            const lower = this.#ranks.find((entries, rank) => rank < entry.rank && entries.size > 0);
            const heavy = entry.rank === 2 && this.size <= this.#mostEntries ? first(this.#slimmable) : undefined;
            if (!lower && heavy)
                this.#slim(heavy);
            else
                this.#giveUp((lower && first(lower)) ?? entry);
        }
    }
    /** The oldest entries, and at least one if there is any. They stay until they are `sent`. */
    peek(mostEntries, mostBytes) {
        const heads = [];
        for (const rank of this.#ranks) {
            const end = heads.length + mostEntries;
            for (const entry of rank)
                if (heads.push(entry) === end)
                    break;
        }
        let bytes = 0;
        const oldest = heads.sort((a, b) => a.order - b.order).slice(0, mostEntries);
        return oldest.filter((entry, index) => (bytes += entry.bytes) <= mostBytes || index === 0);
    }
    sent(entry) {
        // It was given up while it was on its way.
        if (entry.wasShed)
            this.shed--;
        this.#remove(entry);
    }
    refused(entry) {
        if (!entry.wasShed)
            this.shed++;
        this.#remove(entry);
    }
    /** Leaves what time there is to starts and outcomes. */
    shedSteps() {
        for (const entry of this.#ranks[0])
            this.#giveUp(entry);
    }
    #giveUp(entry) {
        this.#remove(entry);
        entry.wasShed = true;
        this.shed++;
        this.#onShed(entry);
    }
    #slim(entry) {
        this.#slimmable.delete(entry);
        this.bytes -= entry.bytes;
        [entry.line, entry.slim] = [entry.slim ?? entry.line, undefined];
        this.bytes += entry.bytes = weigh(entry);
    }
    #remove(entry) {
        if (!this.#ranks[entry.rank].delete(entry))
            return;
        this.bytes -= entry.bytes;
        this.#slimmable.delete(entry);
        if (entry.key !== undefined)
            this.#keyed.delete(entry.key);
    }
}
function weigh({ line, slim = '' }) {
    return utf8Length(line) + utf8Length(slim);
}
function first(entries) {
    return entries.values().next().value;
}

const BATCH_MESSAGES = 2000;
const BATCH_BYTES$1 = 2 << 20;
/** A hub records all that it acknowledges. In this pause, newer progress replaces what is queued. */
const PAUSE_AFTER_PROGRESS_MS = 100;
/** Lets a burst fill one request. */
const PAUSE_BETWEEN_REQUESTS_MS$1 = 5;
const LONGEST_PAUSE_MS$3 = 2000;
const LONGEST_PAUSE_IN_FLUSH_MS = 250;
const WARNING_INTERVAL_MS = 60_000;
/** Sends messages to a hub in their order, each until the hub has answered for it. */
class Sender {
    #settings;
    #tell;
    #queue;
    #heartbeats;
    #flushes = new Set();
    #warnedAt = new Map();
    /** Cuts the present pause short. */
    #wake = new AbortController();
    #isSending = false;
    #isClosed = false;
    #hasReachedHub = false;
    constructor(settings, tell) {
        this.#settings = settings;
        this.#tell = tell;
        this.#heartbeats = new Heartbeats(settings, (runs) => this.#cancel(runs));
        this.#queue = new RankedQueue(settings.queueEvents, settings.queueBytes, ({ receipt }) => {
            this.#warn('shed', 'The queue is full, so events are being dropped: steps first, and outcomes last.');
            if (receipt !== undefined)
                tell({ type: 'receipt', receipt, wasShed: true });
        });
    }
    obey({ hold, message, release, flush }) {
        if (hold !== undefined)
            this.#heartbeats.hold(hold);
        if (message)
            this.#queue.push(message);
        if (release !== undefined)
            this.#heartbeats.release(release);
        if (flush)
            this.#beginFlush(flush);
        if (!this.#isSending)
            void this.#sendAll();
    }
    close() {
        this.#isClosed = true;
        this.#heartbeats.stop();
        this.#wake.abort();
    }
    async #sendAll() {
        this.#isSending = true;
        for (let failures = 0; this.#queue.size > 0 && !this.#isClosed;) {
            const batch = this.#queue.peek(BATCH_MESSAGES, BATCH_BYTES$1);
            const setback = await this.#deliver(batch);
            // Before the flush ends, after which an exiting program reads no more warnings.
            if (setback)
                this.#warn('later', `Events are kept until they can be sent. ${setback.reason}`);
            this.#endFlushes(({ through, isExit }) => this.#queue.oldest > through || (isExit && !this.#hasReachedHub));
            if (setback) {
                const longest = this.#flushes.size > 0 ? LONGEST_PAUSE_IN_FLUSH_MS : LONGEST_PAUSE_MS$3;
                const ownPause = this.#pause(pauseAfter(failures++, longest));
                await Promise.all([ownPause, sleep(setback.pauseMs)]);
            }
            else {
                failures = 0;
                if (this.#flushes.size > 0 || this.#queue.size >= BATCH_MESSAGES)
                    continue;
                await this.#pause(batch.some(({ key }) => key) ? PAUSE_AFTER_PROGRESS_MS : PAUSE_BETWEEN_REQUESTS_MS$1);
            }
        }
        this.#isSending = false;
    }
    /** A hub takes all of a request or nothing, so a refused one is halved to find the cause. */
    async #deliver(batch) {
        const lines = batch.map(({ line }) => line);
        const answer = await post(this.#settings, lines);
        if (answer.verdict === 'later') {
            this.#hasReachedHub ||= answer.pauseMs > 0;
            return answer;
        }
        this.#hasReachedHub = true;
        if (answer.verdict === 'refused' && batch.length > 1) {
            const half = batch.length >> 1;
            return (await this.#deliver(batch.slice(0, half))) ?? this.#deliver(batch.slice(half));
        }
        for (const entry of batch) {
            if (answer.verdict === 'accepted')
                this.#queue.sent(entry);
            else
                this.#queue.refused(entry);
            if (entry.receipt !== undefined)
                this.#tell({ type: 'receipt', receipt: entry.receipt, wasShed: false });
        }
        if (answer.verdict === 'accepted')
            this.#cancel(answer.cancel);
        else
            this.#warn('refused', `The hub refused an event, which is lost: ${answer.reason}`);
        return undefined;
    }
    #pause(ms) {
        this.#wake = new AbortController();
        return sleep(ms, this.#wake.signal);
    }
    #beginFlush({ id, ms, isLast, isExit = false }) {
        const flush = { id, through: this.#queue.pushed, isExit, timers: [] };
        const limit = Math.min(ms, LONGEST_TIMER_MS);
        flush.timers.push(setTimeout(() => this.#endFlushes((other) => other === flush), limit));
        if (isLast)
            flush.timers.push(setTimeout(() => this.#hurry(), limit / 2));
        this.#flushes.add(flush);
        this.#endFlushes(({ through }) => this.#queue.oldest > through);
        this.#wake.abort();
    }
    #hurry() {
        if (this.#queue.size > BATCH_MESSAGES)
            this.#queue.shedSteps();
    }
    #endFlushes(isDone) {
        for (const flush of [...this.#flushes].filter(isDone)) {
            this.#flushes.delete(flush);
            flush.timers.forEach((timer) => clearTimeout(timer));
            const backlog = { unsent: this.#queue.size, shed: this.#queue.shed };
            this.#tell({ type: 'flushed', id: flush.id, backlog, isComplete: this.#queue.oldest > flush.through });
        }
    }
    #cancel(runs) {
        if (runs.length > 0)
            this.#tell({ type: 'cancel', runs });
    }
    #warn(kind, text) {
        if (Date.now() - (this.#warnedAt.get(kind) ?? 0) < WARNING_INTERVAL_MS)
            return;
        this.#warnedAt.set(kind, Date.now());
        this.#tell({ type: 'warning', text });
    }
}

/** A sender on the runs' own event loop, for where there are no threads. */
function openInlineChannel(settings, owner) {
    // A run must not hear of its cancellation, or of anything else, in the middle of its own call.
    const sender = new Sender(settings, (news) => queueMicrotask(() => owner.hear(news)));
    return { send: (command) => sender.obey(command), keepAlive: () => { }, close: () => sender.close() };
}

// What differs between Node and a browser. These are a browser's ways; `node-platform.ts` replaces them.
const platform = {
    openChannel: openInlineChannel,
    within: (_, work) => work(),
    currentRun: () => undefined,
    openFile: () => Promise.reject(new TypeError('Only Node can attach a file by its path. Pass a Blob.')),
};

/** The pauses between them add up to about 10 s, which outlasts a hub's restart. */
const MOST_TRIES = 8;
const LONGEST_PAUSE_MS$2 = 4000;
const PATIENCE_MS$1 = 30_000;
const SLOWEST_BYTES_PER_MS = 256;
async function upload({ hub, token }, { run, source, repo, path, signal }) {
    const url = `${hub}/artifactory/${segment(repo)}/${filePath(path)};trackside.run=${encodeURIComponent(run)}`;
    const content = typeof source === 'string' ? await platform.openFile(source) : source;
    const body = content instanceof Uint8Array ? new Blob([content]) : content;
    const patienceMs = Math.min(Math.ceil(PATIENCE_MS$1 + body.size / SLOWEST_BYTES_PER_MS), LONGEST_TIMER_MS);
    for (let tries = 1;; tries++) {
        const limit = AbortSignal.any([signal, AbortSignal.timeout(patienceMs)]);
        const request = fetch(url, { method: 'PUT', headers: bearer(token), body, redirect: 'error', signal: limit });
        const error = await request.then(async (response) => (response.ok ? response.body?.cancel() : refusalOf(response)), (cause) => unreachable(hub, cause));
        if (!error)
            return;
        signal.throwIfAborted();
        if (!willPass(error) || tries === MOST_TRIES)
            throw error;
        await sleep(pauseAfter(tries, LONGEST_PAUSE_MS$2), signal);
    }
}

// A hub's limits on names and texts, applied before an event is made, so that none is refused.
const LONGEST_NAME = 512;
const LONGEST_TEXT = 16 << 10;
const MOST_TAGS = 32;
function checkedName(field, name) {
    if (typeof name === 'string' && name !== '' && !name.includes('\0') && utf8Length(name) <= LONGEST_NAME)
        return name;
    throw new TypeError(`${field} must be a text of 1 to ${LONGEST_NAME} bytes, with no NUL.`);
}
/** Tags as texts, without those that have no value. */
function checkedTags(tags) {
    const entries = Object.entries(tags ?? {}).filter(([, value]) => value !== undefined && value !== null);
    if (entries.length > MOST_TAGS)
        throw new TypeError(`A run can have ${MOST_TAGS} tags, not ${entries.length}.`);
    const texts = entries.map(([key, value]) => {
        const text = typeof value === 'object' ? undefined : String(value);
        return [checkedName("A tag's key", key), text === '' ? text : checkedName(`The tag "${key}"`, text)];
    });
    return texts.length > 0 ? Object.fromEntries(texts) : undefined;
}
/** For a name whose fault must not fail the job. */
function usableName(given) {
    let name = (textOf(given).split('\0', 1)[0] ?? '').slice(0, LONGEST_NAME);
    while (utf8Length(name) >= LONGEST_NAME)
        name = name.slice(0, -1);
    return name || '(unnamed)';
}
/** A long text keeps its start and its end, where a traceback has its error. */
function shortened(given) {
    const [text, half] = [textOf(given), LONGEST_TEXT / 2 - 32];
    if (text.length <= LONGEST_TEXT)
        return text;
    return `${text.slice(0, half)}\n… ${text.length - 2 * half} characters left out …\n${text.slice(-half)}`;
}
function textOf(value) {
    try {
        if (value instanceof Error)
            return value.toString();
        return typeof value === 'string' ? value : (JSON.stringify(value) ?? typeof value);
    }
    catch {
        return Object.prototype.toString.call(value);
    }
}
function validTraceparent(header) {
    return /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/.test(header ?? '') ? header : undefined;
}

/** The reason of a run's `signal`, and what `step` throws once the run has been asked to stop. */
class CancelledError extends Error {
    name = 'CancelledError';
    constructor() {
        super('The run was cancelled.');
    }
}
const MOST_CAUSES = 5;
/** Whatever was thrown, as an event's fields. */
function failureOf(thrown) {
    try {
        if (!isError(thrown))
            return { failureException: 'Error', failureReason: shortened(thrown) };
        // A subclass that sets no name is still best known by its own.
        const name = thrown.name === 'Error' ? thrown.constructor?.name : thrown.name;
        const accounts = [];
        for (let error = thrown; error !== undefined && accounts.length <= MOST_CAUSES;) {
            accounts.push(isError(error) ? accountOf(error) : textOf(error));
            error = isError(error) ? error.cause : undefined;
        }
        const [reason, heading] = [accounts.join('\nCaused by: '), `${thrown.name}: `];
        const failureReason = shortened(reason.startsWith(heading) ? reason.slice(heading.length) : reason);
        return { failureException: usableName(name || 'Error'), failureReason };
    }
    catch {
        return { failureException: 'Error' };
    }
}
/** Not by `instanceof`, which fails for an error from another realm. */
function isError(value) {
    const { name, message } = (value ?? {});
    return typeof name === 'string' && typeof message === 'string';
}
function accountOf({ message, stack }) {
    if (!stack)
        return message;
    return stack.includes(message) ? stack : `${message}\n${stack}`;
}

// Checks of what a caller passes.
/** A misspelt `redact` or `tags` would otherwise go unnoticed. */
function refuseUnknown(options) {
    for (const name in options)
        throw new TypeError(`Unknown option "${name}".`);
}
function checkSeconds(name, value) {
    if (value !== undefined && !(Number.isFinite(value) && value >= 0)) {
        throw new TypeError(`\`${name}\` must be a number, 0 or more.`);
    }
}

// The requests that write one stream, as an idempotent producer of Durable Streams.
const PATIENCE_MS = 10_000;
const EPOCHS_IN_AN_ATTEMPT = 2 ** 42;
const MOST_ATTEMPTS = 2047;
let latestMs = 0;
/**
 * Higher for each later writer, which shuts the earlier ones out. The attempt alone will not do: a
 * job that goes on after a wait has the same number, and a hub would drop its chunks as repeats.
 */
function newEpoch(attempt) {
    latestMs = Math.max(latestMs + 1, Date.now());
    return Math.min(attempt, MOST_ATTEMPTS) * EPOCHS_IN_AN_ATTEMPT + latestMs;
}
/** A call that throws may be made again with the same bytes, and a hub takes them once. */
class Producer {
    #settings;
    #setup;
    #seq = 0;
    constructor(settings, setup) {
        this.#settings = settings;
        this.#setup = setup;
    }
    create() {
        return this.#request('PUT', { 'trackside-attempt': `${Math.floor(this.#setup.epoch / EPOCHS_IN_AN_ATTEMPT)}` });
    }
    async append(body, closes) {
        const numbers = { 'producer-epoch': `${this.#setup.epoch}`, 'producer-seq': `${this.#seq}` };
        await this.#request('POST', { 'producer-id': 'run', ...numbers, ...(closes && { 'stream-closed': 'true' }) }, body);
        this.#seq++;
    }
    async #request(method, own, body) {
        const [{ hub, token }, { path, contentType, signal }] = [this.#settings, this.#setup];
        const headers = { 'content-type': contentType, ...bearer(token), ...own };
        // Not `AbortSignal.any`, which in Node 20 leaves something on a long-lived signal for each call.
        const stop = new AbortController();
        const abort = () => stop.abort();
        const timer = setTimeout(abort, PATIENCE_MS);
        signal.addEventListener('abort', abort);
        try {
            const request = { method, headers, body, redirect: 'error', signal: stop.signal };
            const response = await fetch(`${hub}/v1/${path}`, request).catch((cause) => {
                throw unreachable(hub, cause);
            });
            if (response.ok)
                return await response.body?.cancel();
            const refusal = await refusalOf(response);
            throw response.headers.has('stream-closed') ? new TracksideError('shut_out', refusal.message) : refusal;
        }
        finally {
            clearTimeout(timer);
            signal.removeEventListener('abort', abort);
        }
    }
}

// Any value as JSON that a hub takes.
const DEEPEST = 100;
class TooLarge extends Error {
}
class TooDeep extends Error {
}
const truncated = (maxBytes) => `{"_truncated":true,"_maxBytes":${maxBytes}}`;
/** `JSON.stringify`, with U+FFFD for half a character, which it would write as an escape. */
function stringify(value) {
    const json = JSON.stringify(value);
    return json.includes('\\ud') ? json.replace(/\\\\|\\ud[89a-f]../g, (found) => (found[2] ? '\ufffd' : found)) : json;
}
/** An input or an output as JSON, or nothing for `null` and `undefined`. It never throws. */
function toJson(value, rules) {
    try {
        const json = new Writer(rules).write(value);
        if (json === undefined || json === 'null')
            return undefined;
        return utf8Length(json) > rules.maxBytes ? truncated(rules.maxBytes) : json;
    }
    catch (error) {
        if (error instanceof TooLarge)
            return truncated(rules.maxBytes);
        // The error's own text is left out, since it may quote a field that is to be redacted.
        const why = error instanceof TooDeep ? 'nested too deeply' : 'reading it threw an error';
        return stringify({ _unserializable: true, _error: why });
    }
}
/** A stream's value, which is never replaced by a note. */
function toWholeJson(value, redacted) {
    try {
        return new Writer({ redacted, maxBytes: Infinity }).write(value) ?? 'null';
    }
    catch (error) {
        throw error instanceof TooDeep ? new TypeError('The value is nested too deeply.') : error;
    }
}
class Writer {
    #rules;
    #ancestors = [];
    /** At most the length so far, so that a huge value is given up early. */
    #spent = 0;
    constructor(rules) {
        this.#rules = rules;
    }
    write(given) {
        const value = typeof given === 'object' && given !== null ? this.#plain(given) : given;
        this.#spend(typeof value === 'string' ? value.length : 0);
        if (typeof value === 'bigint')
            return value.toString();
        if (typeof value === 'number' && !Number.isFinite(value))
            return `"${value}"`;
        if (value === undefined || typeof value === 'function' || typeof value === 'symbol')
            return undefined;
        if (typeof value !== 'object' || value === null)
            return stringify(value);
        if (this.#ancestors.includes(given))
            return '"[Circular]"';
        if (this.#ancestors.push(given) > DEEPEST)
            throw new TooDeep();
        const json = Array.isArray(value) ? this.#array(value) : this.#object(value);
        this.#ancestors.pop();
        return json;
    }
    #array(items) {
        this.#spend(items.length);
        return `[${Array.from(items, (item) => this.write(item) ?? 'null').join(',')}]`;
    }
    #object(object) {
        const members = [];
        for (const key of Object.keys(object)) {
            const isRedacted = this.#rules.redacted.has(key.toLowerCase());
            const json = isRedacted ? '{"_redacted":true}' : this.write(object[key]);
            if (json === undefined)
                continue;
            this.#spend(key.length + 1);
            members.push(`${stringify(key)}:${json}`);
        }
        return `{${members.join(',')}}`;
    }
    /** What stands for an object that JSON has no form for, or would write as `{}`. */
    #plain(value) {
        if (value instanceof ArrayBuffer)
            return this.#base64(new Uint8Array(value));
        if (value instanceof Uint8Array)
            return this.#base64(value);
        if ('toJSON' in value && typeof value.toJSON === 'function')
            return value.toJSON();
        if (value instanceof Map)
            return Object.fromEntries(Array.from(value, ([key, item]) => [String(key), item]));
        if (value instanceof Set || ArrayBuffer.isView(value))
            return Array.from(value);
        if (value instanceof Error)
            return { ...value, name: value.name, message: value.message };
        if (value instanceof RegExp)
            return value.toString();
        if (value instanceof Number || value instanceof String || value instanceof Boolean)
            return value.valueOf();
        return value;
    }
    #base64(bytes) {
        if (bytes.length > this.#rules.maxBytes)
            throw new TooLarge();
        return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
    }
    #spend(length) {
        if ((this.#spent += length) > this.#rules.maxBytes)
            throw new TooLarge();
    }
}

// What has been written to a stream and not yet acknowledged.
// - Nothing is dropped or reordered.
// - One request is on its way at a time, and what is written meanwhile joins the next.
// - The first failure is final, since a stream cannot go on after a hole.
const BATCH_BYTES = 256 << 10;
/** Lets a burst of small writes share a request. */
const PAUSE_BETWEEN_REQUESTS_MS = 10;
const LONGEST_PAUSE_MS$1 = 1000;
/** In buffers. A job that does not await its writes must not fill the memory. */
const MOST_OVERFLOW = 16;
const [OPENING, COMMA, CLOSING] = [0x5b, 0x2c, 0x5d];
class StreamBuffer {
    /** The hub has closed the stream, so its readers know how it ended. */
    isShutOut = false;
    #name;
    #outlet;
    #isJson;
    #producer;
    #stop = new AbortController();
    #waiters = new Set();
    #pieces = [];
    #written = 0;
    #acknowledged = 0;
    /** The bytes of the writes that wait for room. */
    #overflow = 0;
    #state = 'new';
    #isClosing = false;
    #isSending = false;
    #failure;
    constructor(outlet, name, setup) {
        this.#name = name;
        this.#outlet = outlet;
        this.#isJson = isJson(setup.contentType);
        this.#producer = new Producer(outlet.settings.sender, { ...setup, signal: this.#stop.signal });
        void this.#sendAll();
    }
    /** An empty buffer takes any size. */
    hasRoomFor(bytes) {
        this.#checkOpen();
        const held = this.#written - this.#acknowledged;
        return held === 0 || held + bytes <= this.#outlet.settings.streamBytes;
    }
    /** Takes the bytes at once, which keeps writes in order. Gives a promise if they are past the limit. */
    add(bytes) {
        const hasRoom = this.hasRoomFor(bytes.length);
        if (bytes.length === 0)
            return undefined;
        if (this.#overflow > MOST_OVERFLOW * this.#outlet.settings.streamBytes) {
            this.giveUp('Too many writes are waiting for room: await each.');
            this.#checkOpen();
        }
        for (const piece of this.#isJson ? [bytes] : cut(bytes))
            this.#pieces.push(piece);
        const [before, after] = [this.#written, (this.#written += bytes.length)];
        void this.#sendAll();
        const needed = Math.min(before, after - this.#outlet.settings.streamBytes);
        if (hasRoom)
            return undefined;
        this.#overflow += bytes.length;
        return this.#until(() => this.#acknowledged >= needed).finally(() => (this.#overflow -= bytes.length));
    }
    /** Resolves once the hub has all that was written before now. */
    flush() {
        const written = this.#written;
        if (this.#isClosing)
            return this.#until(() => this.#state === 'closed');
        return this.#until(() => this.#state !== 'new' && this.#acknowledged >= written);
    }
    close() {
        this.#isClosing = true;
        void this.#sendAll();
        return this.flush();
    }
    giveUp(why, cause) {
        const message = `The stream ${this.#name} cannot be written. ${why}`;
        this.#failure ??= new TracksideError('stream_broken', message, { cause });
        this.#pieces = [];
        this.#stop.abort();
        this.#settle();
    }
    #checkOpen() {
        if (this.#failure)
            throw this.#failure;
        if (this.#isClosing)
            throw new TracksideError('closed', `The stream ${this.#name} is closed.`);
    }
    #until(isDone) {
        return new Promise((resolve, reject) => {
            if (isDone())
                resolve();
            else if (this.#failure)
                reject(this.#failure);
            else
                this.#waiters.add({ isDone, resolve, reject });
        });
    }
    #settle() {
        for (const waiter of this.#waiters) {
            if (waiter.isDone())
                waiter.resolve();
            else if (this.#failure)
                waiter.reject(this.#failure);
            else
                continue;
            this.#waiters.delete(waiter);
        }
    }
    async #sendAll() {
        if (this.#isSending)
            return;
        this.#isSending = true;
        try {
            if (this.#state === 'new')
                await this.#insist(() => this.#create());
            while (!this.#failure && this.#state === 'open' && (this.#pieces.length > 0 || this.#isClosing)) {
                await this.#sendNext();
                if (this.#written - this.#acknowledged < BATCH_BYTES)
                    await sleep(PAUSE_BETWEEN_REQUESTS_MS);
            }
        }
        catch (error) {
            this.isShutOut = error instanceof TracksideError && error.code === 'shut_out';
            this.giveUp(error instanceof Error ? error.message : String(error), error);
        }
        this.#isSending = false;
    }
    async #create() {
        // A hub files the stream under the attempt that it knows of.
        if (!(await this.#outlet.hasSent(LONGEST_PAUSE_MS$1))) {
            throw new TracksideError('unreachable', "The run's start has not reached the hub.");
        }
        await this.#producer.create();
        this.#state = 'open';
        this.#settle();
    }
    async #sendNext() {
        let size = 0;
        const count = this.#pieces.findIndex(({ length }, index) => (size += length) > BATCH_BYTES && index > 0);
        const batch = this.#pieces.splice(0, count < 0 ? Infinity : count);
        const [body, closes] = [joined(batch, this.#isJson), this.#isClosing && this.#pieces.length === 0];
        await this.#insist(() => this.#producer.append(body, closes));
        this.#acknowledged += sizeOf(batch);
        if (closes)
            this.#state = 'closed';
        this.#settle();
    }
    async #insist(request) {
        const deadline = performance.now() + this.#outlet.settings.streamTimeoutMs;
        for (let failures = 0;; failures++) {
            if (this.#failure)
                throw this.#failure;
            try {
                return await request();
            }
            catch (error) {
                const isEarly = this.#state === 'new' && error instanceof TracksideError && error.code === 'not_found';
                if (!(willPass(error) || isEarly) || performance.now() >= deadline)
                    throw error;
                await sleep(pauseAfter(failures, LONGEST_PAUSE_MS$1), this.#stop.signal);
            }
        }
    }
}
/** Pieces that each fit a request. No cut goes through a character of UTF-8. */
function* cut(bytes) {
    let start = 0;
    while (bytes.length - start > BATCH_BYTES) {
        let end = start + BATCH_BYTES;
        while (((bytes[end] ?? 0) & 0xc0) === 0x80 && end > start + BATCH_BYTES - 3)
            end--;
        yield bytes.subarray(start, (start = end));
    }
    yield bytes.subarray(start);
}
function sizeOf(pieces) {
    return pieces.reduce((size, { length }) => size + length, 0);
}
function joined(pieces, asList) {
    const marks = asList && pieces.length > 0 ? pieces.length + 1 : 0;
    const body = new Uint8Array(sizeOf(pieces) + marks);
    let at = 0;
    for (const piece of pieces) {
        if (marks)
            body.set([at === 0 ? OPENING : COMMA], at++);
        body.set(piece, at);
        at += piece.length;
    }
    if (marks)
        body[at] = CLOSING;
    return body;
}

// A run's streams, as its job sees them.
const TEXT = 'text/plain; charset=utf-8';
let encoder;
/** Made when first needed, since jsdom has none and must still load the package. */
const utf8 = (text) => (encoder ??= new TextEncoder()).encode(text);
/** The streams of one attempt, which reach the hub before its end does. */
class Streams {
    #outlet;
    #run;
    #byName = new Map();
    #onCancel = new Set();
    constructor(outlet, run) {
        this.#outlet = outlet;
        this.#run = run;
        run.signal.addEventListener('abort', this.#cancel);
    }
    open(name, { contentType, ...unknown } = {}) {
        refuseUnknown(unknown);
        const { stream } = this.#byName.get(name) ?? this.#create(name, contentType ?? TEXT);
        if (contentType !== undefined && contentType !== stream.contentType) {
            throw new TypeError(`The stream ${name} is open as ${stream.contentType}.`);
        }
        return stream;
    }
    /** Throws if one has lost bytes, and a run that completed would pass it off as whole. */
    async flush() {
        for (const { stream, buffer } of this.#byName.values()) {
            await stream.flush().catch((error) => {
                if (!buffer.isShutOut)
                    throw error;
            });
        }
    }
    /** Sends what it can in `drainSeconds`, and takes no more writes. */
    async drain() {
        const done = new AbortController();
        void Promise.allSettled([...this.#byName.values()].map(({ buffer }) => buffer.flush())).then(() => done.abort());
        await sleep(this.#outlet.settings.drainMs, done.signal);
        this.abandon();
    }
    abandon() {
        this.#run.signal.removeEventListener('abort', this.#cancel);
        for (const { buffer } of this.#byName.values())
            buffer.giveUp('Its attempt has ended.');
    }
    #cancel = () => this.#onCancel.forEach((cancel) => cancel());
    #create(name, contentType) {
        if (!/^[!-~]+\/[ -~]+$/.test(contentType))
            throw new TypeError(`${contentType} is not a content type.`);
        const { id, epoch } = this.#run;
        const buffer = new StreamBuffer(this.#outlet, name, { path: streamPath(id, name), contentType, epoch });
        const encode = isJson(contentType) ? this.#encodeValue : encodeBytes;
        const stream = {
            name,
            contentType,
            write: (data) => {
                const bytes = encode(data);
                return this.#wait(() => buffer.add(bytes));
            },
            tryWrite: (data) => {
                const bytes = encode(data);
                if (buffer.hasRoomFor(bytes.length))
                    return void buffer.add(bytes);
                throw new TracksideError('stream_full', `The buffer of the stream ${name} is full.`);
            },
            flush: () => this.#wait(() => buffer.flush()),
            close: () => this.#wait(() => buffer.close()),
        };
        const opened = { stream, buffer };
        this.#byName.set(name, opened);
        return opened;
    }
    #encodeValue = (value) => utf8(toWholeJson(value, this.#outlet.settings.rules.redacted));
    /** A cancellation ends the wait. */
    #wait(begin) {
        const waited = new Promise((resolve, reject) => {
            const pending = begin();
            if (!pending)
                return resolve();
            const cancel = () => reject(new CancelledError());
            this.#onCancel.add(cancel);
            void pending.then(resolve, reject).then(() => this.#onCancel.delete(cancel));
            // Later, so that what is already done does not count as a wait.
            if (this.#run.signal.aborted)
                queueMicrotask(cancel);
        });
        // A write that is not awaited must not bring the process down. The run's end has the failure too.
        waited.catch(() => { });
        return waited;
    }
}
function encodeBytes(data) {
    if (typeof data === 'string')
        return utf8(data);
    // A copy, since the caller may fill its array again.
    if (ArrayBuffer.isView(data))
        return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
    throw new TypeError('A stream takes a text or bytes, unless its `contentType` is "application/json".');
}

async function callHooks(hooks, line, warn) {
    for (const hook of hooks) {
        // Each gets a copy of its own.
        const event = JSON.parse(line);
        const method = methodFor(event.eventType);
        try {
            await hook[method]?.(event);
        }
        catch (error) {
            warn(`A hook's ${method} failed: ${textOf(error)}`);
        }
    }
}
function methodFor(type) {
    return (type.startsWith('Junction') ? 'onJunction' : `on${type}`);
}

/** Throws for a mistake that would otherwise leave the train unwatched, with no word. */
function manifestMessage({ trainName, ...manifest }) {
    const { description, schedule, timeZone, startGraceSeconds, timeoutSeconds, maxRetries, properties, ...unknown } = manifest;
    refuseUnknown(unknown);
    checkedName("A manifest's trainName", trainName);
    for (const [name, value] of Object.entries({ description, schedule, timeZone })) {
        if (value !== undefined && typeof value !== 'string')
            throw new TypeError(`\`${name}\` must be a text.`);
    }
    for (const [name, value] of Object.entries({ startGraceSeconds, timeoutSeconds, maxRetries })) {
        checkSeconds(name, value);
    }
    return { line: stringify({ eventType: 'Manifest', trainName, manifest: { ...manifest, properties } }), rank: 1 };
}

/** What a reporter's runs share: the way to the sender, and the way back from it. */
class Outlet {
    settings;
    #open = new Set();
    #flushes = new Map();
    #receipts = new Map();
    #idPrefix = randomId().slice(0, 20);
    #channel;
    #serial = 0;
    #awaited = 0;
    #shutdown;
    #isClosed = false;
    #hasWarnedOfClose = false;
    constructor(settings) {
        this.settings = settings;
        for (const manifest of settings.manifests)
            this.send({ message: manifestMessage(manifest) });
    }
    /** A random prefix and a counter, which is cheaper than a UUID for each event. */
    nextEventId() {
        return this.#idPrefix + (++this.#serial).toString(16);
    }
    send(command) {
        if (this.#isClosed) {
            if (!this.#hasWarnedOfClose)
                this.settings.warn('The reporter is shut down, so runs are no longer reported.');
            this.#hasWarnedOfClose = true;
            return;
        }
        // Not before it is needed: a program that reports nothing starts no thread.
        this.#channel ??= platform.openChannel(this.settings.sender, {
            hear: (news) => this.#hear(news),
            exiting: () => {
                this.#open.forEach((run) => run.exiting());
                return this.settings.drainMs;
            },
        });
        this.#channel.send(command);
    }
    hold(run, message) {
        this.#open.add(run);
        this.send({ hold: run.id, message });
    }
    release(run, message) {
        this.send({ release: this.#open.delete(run) ? run.id : undefined, message });
    }
    /** The message, marked so that `settled` is called once the hub has answered for it or it is shed. */
    withReceipt(message, settled) {
        if (!this.#isClosed)
            this.#receipts.set(++this.#serial, settled);
        return { ...message, receipt: this.#serial };
    }
    /** Gives no promise if there are no hooks, which spares most runs a turn of the event loop. */
    callHooks({ line }) {
        const { hooks, warn } = this.settings;
        return hooks.length > 0 ? callHooks(hooks, line, warn) : undefined;
    }
    /** Keeps the program alive meanwhile, since all that the work waits for may be news from the sender. */
    async during(work) {
        if (this.#awaited++ === 0)
            this.#channel?.keepAlive(true);
        try {
            return await work();
        }
        finally {
            if (--this.#awaited === 0)
                this.#channel?.keepAlive(false);
        }
    }
    async flush(ms, isLast = false) {
        if (!this.#channel)
            return { unsent: 0, shed: 0 };
        return this.#shutdown ?? (await this.#flush(ms, isLast)).backlog;
    }
    /** Whether all that was reported before now leaves the queue within this time. */
    async hasSent(ms) {
        return this.#shutdown ? (await this.#shutdown).unsent === 0 : (await this.#flush(ms, false)).isComplete;
    }
    shutdown() {
        return (this.#shutdown ??= this.flush(this.settings.drainMs, true).then((backlog) => {
            this.#isClosed = true;
            this.#channel?.close();
            this.#flushes.forEach((resolve) => resolve({ backlog, isComplete: false }));
            return backlog;
        }));
    }
    #flush(ms, isLast) {
        const id = ++this.#serial;
        const flushed = new Promise((resolve) => this.#flushes.set(id, resolve));
        this.send({ flush: { id, ms, isLast } });
        return this.during(() => flushed);
    }
    #hear(news) {
        if (news.type === 'warning') {
            this.settings.warn(news.text);
        }
        else if (news.type === 'cancel') {
            const ids = new Set(news.runs);
            for (const run of this.#open)
                if (ids.has(run.id))
                    run.requestCancellation();
        }
        else if (news.type === 'receipt') {
            this.#receipts.get(news.receipt)?.(news.wasShed);
            this.#receipts.delete(news.receipt);
        }
        else {
            this.#flushes.get(news.id)?.(news);
            this.#flushes.delete(news.id);
        }
    }
}
function randomId() {
    // A page that is not on HTTPS has no randomUUID.
    if (typeof crypto.randomUUID === 'function')
        return crypto.randomUUID().replaceAll('-', '');
    return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => (byte + 256).toString(16).slice(1)).join('');
}

const RANKS = {
    Queued: 1,
    Started: 1,
    Waiting: 1,
    Resumed: 1,
    Retrying: 1,
    Completed: 2,
    Failed: 2,
    Cancelled: 2,
};
const WORTH_SLIMMING = 1024;
const SHED = '{"_truncated":true,"_shed":true}';
/** One run, as the subject of events. It makes their messages, and sends nothing. */
class Subject {
    id;
    train;
    tags;
    traceparent;
    attempt;
    /** Tells this attempt from every other with the run's id, in any process. */
    metadataId;
    /** The latest event's number, or nothing for a run that several processes report. */
    seq = 0;
    #outlet;
    /** The fields that every event has, as the start of a JSON object. */
    #head;
    #input;
    constructor(outlet, train, identity) {
        const { id = randomId(), tags, input, parentId, traceparent, attempt = 1, ...unknown } = identity;
        refuseUnknown(unknown);
        if (!Number.isInteger(attempt) || attempt < 1)
            throw new TypeError('`attempt` must be a whole number, from 1.');
        this.#outlet = outlet;
        this.id = checkedName("A run's id", id);
        this.train = checkedName("A train's name", train);
        this.tags = checkedTags(tags);
        this.traceparent = validTraceparent(traceparent);
        this.attempt = attempt;
        this.#input = this.#kept(input);
        this.#head = stringify({
            externalId: id,
            trainName: train,
            tags: this.tags,
            parentId: parentId === undefined ? undefined : checkedName('`parentId`', parentId),
            traceparent: this.traceparent,
            unlisted: outlet.settings.unlisted.has(train) || undefined,
        }).slice(0, -1);
    }
    event(eventType, fields, output) {
        const { attempt, metadataId } = this;
        const rank = RANKS[eventType] ?? 0;
        const seq = eventType === 'Progress' || this.seq === undefined ? undefined : ++this.seq;
        const host = eventType === 'Started' || rank === 2 ? this.#outlet.settings.host : undefined;
        const [eventId, timestamp] = [this.#outlet.nextEventId(), now()];
        const own = stringify({ eventType, eventId, timestamp, seq, attempt, metadataId, ...host, ...fields });
        const start = `${this.#head},${own.slice(1, -1)}`;
        if (eventType === 'Progress')
            return { line: `${start}}`, rank, key: `${metadataId} ${this.id}` };
        if (this.#input && (eventType === 'Queued' || eventType === 'Started')) {
            return { line: `${start},"input":${this.#input}}`, rank };
        }
        const json = this.#kept(output);
        if (json === undefined)
            return { line: `${start}}`, rank };
        const slim = json.length > WORTH_SLIMMING ? `${start},"output":${SHED}}` : undefined;
        return { line: `${start},"output":${json}}`, rank, slim };
    }
    logLine(level, message) {
        const eventId = this.#outlet.nextEventId();
        const line = stringify({ eventType: 'Log', eventId, timestamp: now(), externalId: this.id, level, message });
        return { line, rank: 0 };
    }
    #kept(value) {
        const { excluded, rules } = this.#outlet.settings;
        return value === undefined || excluded.has(this.train) ? undefined : toJson(value, rules);
    }
}
let latest = { ms: 0, text: '' };
/** Formatting a date is slow, and many events share a millisecond. */
function now() {
    const ms = Date.now();
    if (ms !== latest.ms)
        latest = { ms, text: new Date(ms).toISOString() };
    return latest.text;
}

/** Passes the first value on at once, and then at most one in each interval: the latest. */
class Throttle {
    #intervalMs;
    #pass;
    #passedAt = -Infinity;
    #waiting;
    constructor(intervalMs, pass) {
        this.#intervalMs = intervalMs;
        this.#pass = pass;
    }
    offer(value) {
        // The clock decides and not only the timer, which a job that blocks would hold up.
        if (performance.now() - this.#passedAt >= this.#intervalMs)
            this.#passNow(value);
        else if (this.#waiting)
            this.#waiting.value = value;
        else
            this.#waiting = { value, timer: setTimeout(() => this.flush(), this.#intervalMs) };
    }
    flush() {
        if (this.#waiting)
            this.#passNow(this.#waiting.value);
    }
    #passNow(value) {
        clearTimeout(this.#waiting?.timer);
        this.#waiting = undefined;
        this.#passedAt = performance.now();
        this.#pass(value);
    }
}

const LEVELS = ['trace', 'debug', 'info', 'warn', 'error'];
const PROGRESS_INTERVAL_MS = 20;
const FLUSH_BEFORE_UPLOAD_MS = 2000;
/** A run that this process is working on. It gives at most one outcome, and nothing but log lines after it. */
class ActiveRun {
    isCancelled = false;
    /** This attempt's, once it has opened one. */
    streams;
    #outlet;
    #subject;
    #setup;
    #cancellation;
    #progress;
    #isOpen = false;
    #position = 0;
    #waits = 0;
    #epoch = 0;
    /** The innermost step that an error came out of. */
    #failedStep;
    constructor(outlet, subject, setup) {
        checkSeconds('redeliverSeconds', setup.redeliverSeconds);
        this.#outlet = outlet;
        this.#subject = subject;
        this.#setup = setup;
    }
    get id() {
        return this.#subject.id;
    }
    get train() {
        return this.#subject.train;
    }
    get attempt() {
        return this.#subject.attempt;
    }
    get isOpen() {
        return this.#isOpen;
    }
    /** Made when it is first asked for: most jobs never do, and it is not cheap. */
    get signal() {
        this.#cancellation ??= new AbortController();
        if (this.isCancelled)
            this.#cancellation.abort(new CancelledError());
        return this.#cancellation.signal;
    }
    requestCancellation() {
        this.isCancelled = true;
        this.#cancellation?.abort(new CancelledError());
    }
    /** Starts the attempt that the subject names. */
    begin(fields) {
        const { redeliverSeconds, firstPosition = 0 } = this.#setup;
        const started = this.#subject.event('Started', { ...this.#lease(), redeliverSeconds, ...fields });
        [this.#position, this.#failedStep, this.streams] = [firstPosition, undefined, undefined];
        this.#epoch = newEpoch(this.attempt);
        if (this.#isOpen)
            this.#outlet.send({ message: started });
        else
            this.#outlet.hold(this, started);
        this.#isOpen = true;
        return this.#outlet.callHooks(started);
    }
    async step(given, work) {
        if (this.isCancelled)
            throw new CancelledError();
        const [name, began] = [usableName(given), performance.now()];
        const junction = { name, position: this.#position++, kind: 'Junction', startedAt: now() };
        const end = (type, failureException) => {
            const durationMs = Math.round((performance.now() - began) * 1000) / 1000;
            return this.#report(type, { junction: { ...junction, endedAt: now(), durationMs, failureException } });
        };
        await this.#report('JunctionStarted', { junction });
        try {
            const result = await work();
            await end('JunctionCompleted');
            return result;
        }
        catch (error) {
            if (!this.#failedStep || this.#failedStep.error !== error)
                this.#failedStep = { name, error };
            await (this.isCancelled ? end('JunctionCancelled') : end('JunctionFailed', failureOf(error).failureException));
            throw error;
        }
    }
    progress(done, total, message) {
        if (!this.#isOpen || !Number.isFinite(done))
            return;
        this.#progress ??= new Throttle(PROGRESS_INTERVAL_MS, (progress) => {
            this.#outlet.send({ message: this.#subject.event('Progress', { progress }) });
        });
        const text = message === undefined || message === null ? undefined : shortened(message);
        this.#progress.offer({ done, total: Number.isFinite(total) ? total : undefined, message: text });
    }
    log(level, message) {
        const [known, text] = LEVELS.includes(level) ? [level, message] : ['info', message ?? level];
        this.#outlet.send({ message: this.#subject.logLine(known, shortened(text)) });
    }
    async wait(reason, until, { seconds } = {}) {
        checkSeconds('seconds', seconds);
        const [{ signal }, over] = [this, new AbortController()];
        const settled = new Promise((resolve, reject) => {
            until.then(resolve, reject);
            if (signal.aborted)
                reject(new CancelledError());
            signal.addEventListener('abort', () => reject(new CancelledError()), { signal: over.signal });
        });
        // It may reject while the hooks run, before it is awaited.
        settled.catch(() => { });
        this.#waits++;
        try {
            await this.#report('Waiting', { reason: usableName(reason), waitSeconds: seconds });
            return await settled;
        }
        finally {
            over.abort();
            if (--this.#waits === 0 && !this.isCancelled)
                await this.resume();
        }
    }
    resume() {
        return this.#report('Resumed', this.#lease());
    }
    async child(train, ...rest) {
        const [own, job] = rest.length === 1 ? [{}, rest[0]] : rest;
        const { id: parentId, tags, traceparent } = this.#subject;
        const signal = own.signal ? AbortSignal.any([own.signal, this.signal]) : this.signal;
        return this.#setup.runChild(train, { traceparent, ...own, tags: { ...tags, ...own.tags }, parentId, signal }, job);
    }
    async attach(source, repo, path) {
        // The hub should know the run before it is given the run's file.
        await this.#outlet.flush(FLUSH_BEFORE_UPLOAD_MS);
        await upload(this.#outlet.settings.sender, { run: this.id, source, repo, path, signal: this.signal });
    }
    stream(name, options) {
        if (!this.#isOpen)
            throw new TracksideError('closed', `The run ${this.id} has ended.`);
        this.streams ??= new Streams(this.#outlet, { id: this.id, epoch: this.#epoch, signal: this.signal });
        return this.streams.open(name, options);
    }
    async complete(output) {
        try {
            if (this.streams && this.#isOpen)
                await this.streams.flush();
        }
        catch (error) {
            await this.fail(error);
            throw error;
        }
        if (this.#isOpen)
            await this.end(this.ending('Completed', undefined, output));
    }
    async fail(error) {
        if (this.streams)
            await this.streams.drain();
        if (this.#isOpen)
            await this.end(this.badEnding(error));
    }
    async cancel() {
        if (this.streams)
            await this.streams.drain();
        if (this.#isOpen)
            await this.end(this.ending('Cancelled'));
    }
    async willRetry(error, { seconds } = {}) {
        checkSeconds('seconds', seconds);
        if (this.streams)
            await this.streams.drain();
        if (this.#isOpen)
            await this.end(this.ending('Retrying', { ...this.#failure(error), waitSeconds: seconds }));
    }
    /** Reports a failed attempt, and keeps the lease for the next. */
    async failAttempt(error, waitSeconds) {
        if (this.streams)
            await this.streams.drain();
        await this.#report('Retrying', { ...this.#failure(error), ...this.#lease(), waitSeconds });
    }
    /** Makes the last message that this process has about the attempt, for `end`. */
    ending(type, fields, output) {
        this.#progress?.flush();
        return this.#subject.event(type, fields, output);
    }
    badEnding(error) {
        return this.isCancelled ? this.ending('Cancelled') : this.ending('Failed', this.#failure(error));
    }
    /** Stops renewing the lease. With no message, the hub will presume the run lost. */
    end(message) {
        if (!this.#isOpen)
            return undefined;
        this.#progress?.flush();
        this.streams?.abandon();
        this.#isOpen = false;
        this.#outlet.release(this, message);
        return message && this.#outlet.callHooks(message);
    }
    exiting() {
        // A job that its queue will deliver again has not failed.
        if (this.#setup.redeliverSeconds !== undefined)
            return;
        void this.end(this.badEnding({ name: 'ProcessExit', message: 'The program ended before the run did.' }));
    }
    #report(type, fields) {
        if (!this.#isOpen)
            return undefined;
        this.#progress?.flush();
        const message = this.#subject.event(type, fields);
        this.#outlet.send({ message });
        return this.#outlet.callHooks(message);
    }
    #lease() {
        return { leaseSeconds: this.#outlet.settings.sender.leaseSeconds };
    }
    #failure(error) {
        const step = this.#failedStep;
        const isFromStep = step && (step.error === error || step.error === error?.cause);
        return { failureJunction: isFromStep ? step.name : undefined, ...failureOf(error) };
    }
}

// A job as a run, from its start through its retries to its one outcome.
const MOST_DOUBLINGS = 6;
const newMetadataId = () => Math.floor(Math.random() * (2 ** 53 - 1)) + 1;
function prepare(outlet, subject, redeliverSeconds, firstPosition) {
    const runChild = (train, options, job) => perform(outlet, train, options, job);
    return new ActiveRun(outlet, subject, { redeliverSeconds, firstPosition, runChild });
}
async function perform(outlet, train, options, job) {
    const { retries = 0, retrySeconds = 1, redeliverSeconds, signal, ...identity } = options;
    if (typeof job !== 'function')
        throw new TypeError('The last argument must be the job, a function.');
    if (!(retries >= 0))
        throw new TypeError('`retries` must be a number, 0 or more.');
    checkSeconds('retrySeconds', retrySeconds);
    const subject = new Subject(outlet, train, identity);
    const run = prepare(outlet, subject, redeliverSeconds);
    const cancel = () => run.requestCancellation();
    if (signal?.aborted)
        cancel();
    signal?.addEventListener('abort', cancel);
    const attempt = async (retried) => {
        try {
            if (run.isCancelled)
                throw new CancelledError();
            const result = await platform.within(run, () => job(run));
            if (run.streams)
                await run.streams.flush();
            return { result };
        }
        catch (error) {
            if (retried >= retries || run.isCancelled || error?.permanent)
                throw error;
            const seconds = retrySeconds * 2 ** Math.min(retried, MOST_DOUBLINGS);
            await run.failAttempt(error, seconds);
            await sleep(seconds * 1000, run.signal);
            if (run.isCancelled)
                throw new CancelledError();
            return undefined;
        }
    };
    try {
        for (let retried = 0;; retried++, subject.attempt++) {
            subject.metadataId = newMetadataId();
            const hooks = run.begin();
            if (hooks)
                await hooks;
            const success = await outlet.during(() => attempt(retried));
            if (!success)
                continue;
            await run.complete(success.result);
            return success.result;
        }
    }
    catch (error) {
        await run.fail(error);
        throw error;
    }
    finally {
        signal?.removeEventListener('abort', cancel);
    }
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

const LONGEST_PAUSE_MS = 10_000;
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
        this.#retry = setTimeout(() => this.#connect(), pauseAfter(this.#failures++, LONGEST_PAUSE_MS));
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

// Tokens for customers' pages, signed on the application's server.
const SCOPES = ['subscribe', 'cancel', 'publish', 'operate', 'admin'];
const LISTS = ['runs', 'trains', 'repos'];
const isText = (value) => typeof value === 'string' && value !== '';
/** Makes a JWT that the hub accepts. Call it on a server: the secret must never reach a page. */
async function mintToken(options) {
    const { scope = 'subscribe', subject, ttlSeconds = 900, secret = environment('TRACKSIDE_AUTH__SECRET'), issuer = environment('TRACKSIDE_AUTH__ISSUER'), audience = environment('TRACKSIDE_AUTH__AUDIENCE'), ...narrowings } = options;
    const scopes = [scope].flat().flatMap((names) => names.split(' '));
    if (!secret)
        throw new TypeError("Give the hub's auth.secret as `secret`, or set TRACKSIDE_AUTH__SECRET.");
    if (scopes.length === 0 || !scopes.every((name) => SCOPES.includes(name))) {
        throw new TypeError(`\`scope\` must be one or more of ${SCOPES.join(', ')}.`);
    }
    if (!Number.isFinite(ttlSeconds) || ttlSeconds <= 0)
        throw new TypeError('`ttlSeconds` must be above 0.');
    for (const [key, value] of Object.entries(narrowings))
        checkNarrowing(key, value);
    const iat = Math.floor(Date.now() / 1000);
    const life = { iat, exp: iat + Math.ceil(ttlSeconds), jti: crypto.randomUUID() };
    const claims = { scope: scopes.join(' '), sub: subject, iss: issuer, aud: audience, ...life, ...narrowings };
    const utf8 = (text) => new TextEncoder().encode(text);
    const body = [{ alg: 'HS256', typ: 'JWT' }, claims].map((part) => base64url(utf8(JSON.stringify(part)))).join('.');
    const key = await crypto.subtle.importKey('raw', utf8(secret), { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);
    return `${body}.${base64url(new Uint8Array(await crypto.subtle.sign('HMAC', key, utf8(body))))}`;
}
/** A narrowing that is misspelt or undefined would vanish, and the token would cover every tenant. */
function checkNarrowing(key, value) {
    if (key === 'tags') {
        const values = value && typeof value === 'object' && !Array.isArray(value) ? Object.values(value) : [];
        if (values.length > 0 && values.every(isText))
            return;
        throw new TypeError('`tags` must have one or more tags, each with a text that is not empty.');
    }
    if (!LISTS.includes(key))
        throw new TypeError(`Unknown option "${key}": narrow by tags, ${LISTS.join(', ')}.`);
    if (!Array.isArray(value) || !value.every(isText))
        throw new TypeError(`\`${key}\` must be a list of texts.`);
}
function base64url(bytes) {
    const binary = Array.from(bytes, (byte) => String.fromCharCode(byte)).join('');
    return btoa(binary).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
}

function settingsFrom(options) {
    const { url, token = environment('TRACKSIDE_TOKEN'), leaseSeconds = 15, queueEvents = 8192, queueBytes = 16 << 20, drainSeconds = 5, streamBytes = 1 << 20, streamTimeoutSeconds = 60, redact = [], excludeOutput = [], maxOutputBytes = 1 << 20, unlisted = [], hooks = [], manifests = [], executor = platform.programName, hostEnvironment, onWarning = (text) => console.warn(`Trackside: ${text}`), ...unknown } = options;
    refuseUnknown(unknown);
    for (const [name, value] of Object.entries({ leaseSeconds, queueEvents, queueBytes, streamBytes, maxOutputBytes })) {
        if (!Number.isFinite(value) || value <= 0)
            throw new TypeError(`\`${name}\` must be a number above 0.`);
    }
    checkSeconds('drainSeconds', drainSeconds);
    checkSeconds('streamTimeoutSeconds', streamTimeoutSeconds);
    for (const [name, value] of Object.entries({ redact, excludeOutput, unlisted, hooks, manifests })) {
        if (!Array.isArray(value))
            throw new TypeError(`\`${name}\` must be a list.`);
    }
    // Left to fetch, the mistake would be quoted in a warning, with the token.
    if (token !== undefined && (typeof token !== 'string' || !/^[ -~]*$/.test(token.trim()))) {
        throw new TypeError('`token` must be a text of plain characters on one line.');
    }
    manifests.forEach(manifestMessage);
    const hub = hubAddress(url);
    if (!hub)
        throw noHub();
    const named = (name) => (name ? usableName(name) : undefined);
    return {
        sender: { hub, token: token?.trim(), leaseSeconds, queueEvents, queueBytes },
        drainMs: drainSeconds * 1000,
        streamBytes,
        streamTimeoutMs: streamTimeoutSeconds * 1000,
        rules: { redacted: new Set(redact.map((field) => field.toLowerCase())), maxBytes: maxOutputBytes },
        excluded: new Set(excludeOutput),
        unlisted: new Set(unlisted),
        hooks: [...hooks],
        manifests: [...manifests],
        host: { executor: named(executor), hostName: named(platform.hostName), hostEnvironment: named(hostEnvironment) },
        warn(text) {
            try {
                onWarning(text);
            }
            catch {
                // There is nobody left to tell.
            }
        },
    };
}

const outlets = new WeakMap();
/** Reports runs to one hub, in the background. A job never waits for the hub, and never fails because of it. */
class Reporter {
    constructor(options = {}) {
        outlets.set(this, new Outlet(settingsFrom(options)));
    }
    run(train, ...rest) {
        const [options, job] = rest.length === 1 ? [{}, rest[0]] : rest;
        return perform(outletOf(this), train, options, job);
    }
    /** Starts a run that the caller will end. */
    async start(train, { redeliverSeconds, ...identity } = {}) {
        const subject = new Subject(outletOf(this), train, identity);
        subject.metadataId = newMetadataId();
        const handle = prepare(outletOf(this), subject, redeliverSeconds);
        await handle.begin();
        return handle;
    }
    /** Reports that a queue has accepted a job, and gives its run's id. The next start is the same attempt. */
    async queued(train, { seconds, ...identity } = {}) {
        checkSeconds('seconds', seconds);
        const outlet = outletOf(this);
        const subject = new Subject(outlet, train, identity);
        subject.seq = undefined;
        const message = subject.event('Queued', { waitSeconds: seconds });
        outlet.send({ message });
        await outlet.callHooks(message);
        return subject.id;
    }
    /** Sends a train's manifest, which replaces any other. */
    declare(manifest) {
        outletOf(this).send({ message: manifestMessage(manifest) });
    }
    /** Waits until all that has been reported is with the hub, or for `drainSeconds`. */
    flush() {
        const outlet = outletOf(this);
        return outlet.flush(outlet.settings.drainMs);
    }
    /** Flushes, and stops the sender. It does not wait for open runs. */
    shutdown() {
        return outletOf(this).shutdown();
    }
}
/** For this package's adapters. */
function outletOf(reporter) {
    const outlet = outlets.get(reporter);
    if (!outlet)
        throw new TypeError('This is not a Reporter.');
    return outlet;
}
let standard;
function defaultReporter() {
    return (standard ??= new Reporter());
}
/** Sets up the reporter that `run` and the adapters use from now on, and gives it. */
function configure(options = {}) {
    return (standard = new Reporter(options));
}
async function run(train, ...rest) {
    return rest.length === 1 ? defaultReporter().run(train, rest[0]) : defaultReporter().run(train, ...rest);
}
/** In Node, the run whose job is calling. */
function currentRun() {
    return platform.currentRun();
}

// The package, for browsers. `node.ts` is the same with Node's threads and files.
defineRunElement();

export { CancelledError, Reporter, Subject, Trackside, checkSeconds, checkedTags, configure, currentRun, defaultReporter, manifestMessage, mintToken, openInlineChannel, outletOf, platform, prepare, refuseUnknown, run, textOf, usableName };
