// Made from sdk/js/src by `npm run build`. Do not edit.
import { AsyncLocalStorage } from 'node:async_hooks';
import { openAsBlob } from 'node:fs';
import { stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename } from 'node:path';
import { openInlineChannel, platform } from './shared/index.js';
export { CancelledError, Reporter, Trackside, configure, currentRun, mintToken, run } from './shared/index.js';
import { MessageChannel, Worker, receiveMessageOnPort } from 'node:worker_threads';
export { BrokenStreamError, TracksideError } from './shared/follow-run.js';

/** The index in `shared` of the weight of the messages that the thread has yet to read. */
const IN_TRANSIT = 0;
/** The index of a flag that is set when the flush at exit is over. */
const HAS_DRAINED = 1;
const EXIT_FLUSH = -1;
const weightOf = (message) => (message ? message.line.length + 64 : 0);

const THREAD_SOURCE = [
  "'use strict';",
  "",
  "var node_worker_threads = require('node:worker_threads');",
  "",
  "const FIRST_PAUSE_MS = 250;",
  "const LONGEST_TIMER_MS = 2 ** 31 - 1;",
  "/** How long to wait after this many failures in a row. It is random, so that clients spread out. */",
  "function pauseAfter(failures, longestMs) {",
  "    return Math.min(FIRST_PAUSE_MS * 2 ** failures, longestMs) * (0.25 + 0.75 * Math.random());",
  "}",
  "/** Resolves after a time, or as soon as the signal aborts. */",
  "function sleep(ms, signal) {",
  "    return new Promise((resolve) => {",
  "        const end = () => {",
  "            clearTimeout(timer);",
  "            signal?.removeEventListener('abort', end);",
  "            resolve();",
  "        };",
  "        const timer = setTimeout(end, Math.min(ms, LONGEST_TIMER_MS));",
  "        if (signal?.aborted)",
  "            end();",
  "        else",
  "            signal?.addEventListener('abort', end);",
  "    });",
  "}",
  "",
  "/** Something that the hub refused, or why it could not be asked. */",
  "class TracksideError extends Error {",
  "    name = 'TracksideError';",
  "    /** Such as `unauthorized`, `bad_filter`, `not_found` or `unreachable`. */",
  "    code;",
  "    constructor(code, message, options) {",
  "        super(message, options);",
  "        this.code = code;",
  "    }",
  "}",
  "const CODES = {",
  "    400: 'bad_request',",
  "    401: 'unauthorized',",
  "    403: 'forbidden',",
  "    404: 'not_found',",
  "    408: 'unavailable',",
  "    409: 'conflict',",
  "    410: 'gone',",
  "    413: 'too_large',",
  "    414: 'too_large',",
  "    429: 'too_many_requests',",
  "    431: 'too_large',",
  "};",
  "/** The error that an answer other than a success stands for. */",
  "async function refusalOf(response) {",
  "    const { status } = response;",
  "    const problem = (await response.json().catch(() => null));",
  "    const detail = problem?.detail ?? problem?.errors?.[0]?.message ?? `The hub answered ${status}.`;",
  "    return new TracksideError(CODES[status] ?? (status >= 500 ? 'unavailable' : 'refused'), detail);",
  "}",
  "/** The error for a request that got no answer. */",
  "function unreachable(hub, cause) {",
  "    // Node's fetch says only \"fetch failed\", and keeps the reason one level down.",
  "    const reason = cause?.cause?.message;",
  "    return new TracksideError('unreachable', `The hub at ${hub} cannot be reached${reason ? `: ${reason}` : '.'}`, {",
  "        cause,",
  "    });",
  "}",
  "",
  "// Where the hub is, and the addresses below it.",
  "function bearer(token) {",
  "    return token ? { authorization: `Bearer ${token}` } : {};",
  "}",
  "",
  "/** A hub that hangs for this long is given up on, and asked again. */",
  "const PATIENCE_MS = 10_000;",
  "const LONGEST_RETRY_AFTER_MS = 60_000;",
  "const FINAL_STATUSES = [400, 403, 413, 422];",
  "/** One `POST /v1/events`. It never throws. */",
  "async function post({ hub, token }, lines, patienceMs = PATIENCE_MS) {",
  "    const stop = new AbortController();",
  "    const timer = setTimeout(() => stop.abort(), Math.min(patienceMs, PATIENCE_MS));",
  "    try {",
  "        const response = await fetch(`${hub}/v1/events`, {",
  "            method: 'POST',",
  "            headers: { 'content-type': 'application/x-ndjson', ...bearer(token) },",
  "            body: lines.join('\\n'),",
  "            // Most redirections turn a POST into a GET, whose 200 would pass for a receipt.",
  "            redirect: 'error',",
  "            signal: stop.signal,",
  "        });",
  "        if (response.ok) {",
  "            const { cancel } = (await response.json().catch(() => ({})));",
  "            if (Array.isArray(cancel))",
  "                return { verdict: 'accepted', cancel };",
  "            return { verdict: 'later', reason: `${hub} did not answer as a Trackside hub does.`, pauseMs: 0 };",
  "        }",
  "        const reason = (await refusalOf(response)).message;",
  "        if (FINAL_STATUSES.includes(response.status))",
  "            return { verdict: 'refused', reason };",
  "        const pauseMs = Math.min(Number(response.headers.get('retry-after')) * 1000 || 0, LONGEST_RETRY_AFTER_MS);",
  "        return { verdict: 'later', reason, pauseMs };",
  "    }",
  "    catch (cause) {",
  "        return { verdict: 'later', reason: unreachable(hub, cause).message, pauseMs: 0 };",
  "    }",
  "    finally {",
  "        clearTimeout(timer);",
  "    }",
  "}",
  "",
  "const RUNS_IN_A_REQUEST = 5000;",
  "/** Renews the leases of open runs, in requests of their own, which a busy hub reads first. */",
  "class Heartbeats {",
  "    #settings;",
  "    #onCancel;",
  "    /** Counted, since two attempts may have one id. */",
  "    #held = new Map();",
  "    #timer;",
  "    constructor(settings, onCancel) {",
  "        this.#settings = settings;",
  "        this.#onCancel = onCancel;",
  "    }",
  "    hold(run) {",
  "        this.#held.set(run, (this.#held.get(run) ?? 0) + 1);",
  "        this.#timer ??= setInterval(() => this.#beat(), Math.min(this.#leaseMs / 3, LONGEST_TIMER_MS));",
  "    }",
  "    release(run) {",
  "        const count = this.#held.get(run) ?? 0;",
  "        if (count > 1)",
  "            this.#held.set(run, count - 1);",
  "        else",
  "            this.#held.delete(run);",
  "    }",
  "    stop() {",
  "        clearInterval(this.#timer);",
  "        this.#timer = undefined;",
  "    }",
  "    get #leaseMs() {",
  "        return this.#settings.leaseSeconds * 1000;",
  "    }",
  "    // A beat does not wait for the one before, which may hang on a dead connection.",
  "    #beat() {",
  "        const runs = [...this.#held.keys()];",
  "        if (runs.length === 0)",
  "            return this.stop();",
  "        const { leaseSeconds } = this.#settings;",
  "        for (let start = 0; start < runs.length; start += RUNS_IN_A_REQUEST) {",
  "            const beat = { eventType: 'Heartbeat', runs: runs.slice(start, start + RUNS_IN_A_REQUEST), leaseSeconds };",
  "            void post(this.#settings, [JSON.stringify(beat)], this.#leaseMs).then((answer) => {",
  "                if (answer.verdict === 'accepted')",
  "                    this.#onCancel(answer.cancel);",
  "            });",
  "        }",
  "    }",
  "}",
  "",
  "// What passes between a program's runs and its sender, which in Node is another thread.",
  "function utf8Length(text) {",
  "    let bytes = text.length;",
  "    for (let index = text.search(/[\\u0080-\\uffff]/); index >= 0 && index < text.length; index++) {",
  "        const unit = text.charCodeAt(index);",
  "        if (unit >= 0x80)",
  "            bytes += unit < 0x800 || (unit >= 0xd800 && unit < 0xe000) ? 1 : 2;",
  "    }",
  "    return bytes;",
  "}",
  "",
  "// The bounded queue that gives up its least important messages first.",
  "//",
  "// - It never holds more than its limits, in messages or in bytes.",
  "// - When full it gives up the oldest message of the lowest rank below the newcomer's. If there is",
  "//   none, the newcomer goes.",
  "// - Short of bytes, outcomes lose their outputs, oldest first, before one is dropped.",
  "// - A message replaces the queued one with the same key, and goes to the back.",
  "// - The rest keep their order.",
  "class RankedQueue {",
  "    /** How many were given up and never sent. */",
  "    shed = 0;",
  "    /** How many were ever offered. */",
  "    pushed = 0;",
  "    bytes = 0;",
  "    #mostEntries;",
  "    #mostBytes;",
  "    #onShed;",
  "    #ranks = [new Set(), new Set(), new Set()];",
  "    #keyed = new Map();",
  "    #slimmable = new Set();",
  "    constructor(mostEntries, mostBytes, onShed) {",
  "        this.#mostEntries = mostEntries;",
  "        this.#mostBytes = mostBytes;",
  "        this.#onShed = onShed;",
  "    }",
  "    get size() {",
  "        return this.#ranks[0].size + this.#ranks[1].size + this.#ranks[2].size;",
  "    }",
  "    /** The `order` of the oldest entry. */",
  "    get oldest() {",
  "        return Math.min(...this.#ranks.map((rank) => first(rank)?.order ?? Infinity));",
  "    }",
  "    push(message) {",
  "        const entry = { ...message, order: ++this.pushed, bytes: weigh(message) };",
  "        const replaced = entry.key === undefined ? undefined : this.#keyed.get(entry.key);",
  "        if (replaced)",
  "            this.#remove(replaced);",
  "        this.#ranks[entry.rank].add(entry);",
  "        this.bytes += entry.bytes;",
  "        if (entry.key !== undefined)",
  "            this.#keyed.set(entry.key, entry);",
  "        if (entry.slim !== undefined)",
  "            this.#slimmable.add(entry);",
  "        // Nothing else should go to make room for what can never fit.",
  "        if (entry.bytes > this.#mostBytes && entry.slim !== undefined)",
  "            this.#slim(entry);",
  "        if (entry.bytes > this.#mostBytes)",
  "            this.#giveUp(entry);",
  "        while (this.size > this.#mostEntries || this.bytes > this.#mostBytes) {",
  "            const lower = this.#ranks.find((entries, rank) => rank < entry.rank && entries.size > 0);",
  "            const heavy = entry.rank === 2 && this.size <= this.#mostEntries ? first(this.#slimmable) : undefined;",
  "            if (!lower && heavy)",
  "                this.#slim(heavy);",
  "            else",
  "                this.#giveUp((lower && first(lower)) ?? entry);",
  "        }",
  "    }",
  "    /** The oldest entries, and at least one if there is any. They stay until they are `sent`. */",
  "    peek(mostEntries, mostBytes) {",
  "        const heads = [];",
  "        for (const rank of this.#ranks) {",
  "            const end = heads.length + mostEntries;",
  "            for (const entry of rank)",
  "                if (heads.push(entry) === end)",
  "                    break;",
  "        }",
  "        let bytes = 0;",
  "        const oldest = heads.sort((a, b) => a.order - b.order).slice(0, mostEntries);",
  "        return oldest.filter((entry, index) => (bytes += entry.bytes) <= mostBytes || index === 0);",
  "    }",
  "    sent(entry) {",
  "        // It was given up while it was on its way.",
  "        if (entry.wasShed)",
  "            this.shed--;",
  "        this.#remove(entry);",
  "    }",
  "    refused(entry) {",
  "        if (!entry.wasShed)",
  "            this.shed++;",
  "        this.#remove(entry);",
  "    }",
  "    /** Leaves what time there is to starts and outcomes. */",
  "    shedSteps() {",
  "        for (const entry of this.#ranks[0])",
  "            this.#giveUp(entry);",
  "    }",
  "    #giveUp(entry) {",
  "        this.#remove(entry);",
  "        entry.wasShed = true;",
  "        this.shed++;",
  "        this.#onShed(entry);",
  "    }",
  "    #slim(entry) {",
  "        this.#slimmable.delete(entry);",
  "        this.bytes -= entry.bytes;",
  "        [entry.line, entry.slim] = [entry.slim ?? entry.line, undefined];",
  "        this.bytes += entry.bytes = weigh(entry);",
  "    }",
  "    #remove(entry) {",
  "        if (!this.#ranks[entry.rank].delete(entry))",
  "            return;",
  "        this.bytes -= entry.bytes;",
  "        this.#slimmable.delete(entry);",
  "        if (entry.key !== undefined)",
  "            this.#keyed.delete(entry.key);",
  "    }",
  "}",
  "function weigh({ line, slim = '' }) {",
  "    return utf8Length(line) + utf8Length(slim);",
  "}",
  "function first(entries) {",
  "    return entries.values().next().value;",
  "}",
  "",
  "const BATCH_MESSAGES = 2000;",
  "const BATCH_BYTES = 2 << 20;",
  "/** A hub records all that it acknowledges. In this pause, newer progress replaces what is queued. */",
  "const PAUSE_AFTER_PROGRESS_MS = 100;",
  "/** Lets a burst fill one request. */",
  "const PAUSE_BETWEEN_REQUESTS_MS = 5;",
  "const LONGEST_PAUSE_MS = 2000;",
  "const LONGEST_PAUSE_IN_FLUSH_MS = 250;",
  "const WARNING_INTERVAL_MS = 60_000;",
  "/** Sends messages to a hub in their order, each until the hub has answered for it. */",
  "class Sender {",
  "    #settings;",
  "    #tell;",
  "    #queue;",
  "    #heartbeats;",
  "    #flushes = new Set();",
  "    #warnedAt = new Map();",
  "    /** Cuts the present pause short. */",
  "    #wake = new AbortController();",
  "    #isSending = false;",
  "    #isClosed = false;",
  "    #hasReachedHub = false;",
  "    constructor(settings, tell) {",
  "        this.#settings = settings;",
  "        this.#tell = tell;",
  "        this.#heartbeats = new Heartbeats(settings, (runs) => this.#cancel(runs));",
  "        this.#queue = new RankedQueue(settings.queueEvents, settings.queueBytes, ({ receipt }) => {",
  "            this.#warn('shed', 'The queue is full, so events are being dropped: steps first, and outcomes last.');",
  "            if (receipt !== undefined)",
  "                tell({ type: 'receipt', receipt, wasShed: true });",
  "        });",
  "    }",
  "    obey({ hold, message, release, flush }) {",
  "        if (hold !== undefined)",
  "            this.#heartbeats.hold(hold);",
  "        if (message)",
  "            this.#queue.push(message);",
  "        if (release !== undefined)",
  "            this.#heartbeats.release(release);",
  "        if (flush)",
  "            this.#beginFlush(flush);",
  "        if (!this.#isSending)",
  "            void this.#sendAll();",
  "    }",
  "    close() {",
  "        this.#isClosed = true;",
  "        this.#heartbeats.stop();",
  "        this.#wake.abort();",
  "    }",
  "    async #sendAll() {",
  "        this.#isSending = true;",
  "        for (let failures = 0; this.#queue.size > 0 && !this.#isClosed;) {",
  "            const batch = this.#queue.peek(BATCH_MESSAGES, BATCH_BYTES);",
  "            const setback = await this.#deliver(batch);",
  "            // Before the flush ends, after which an exiting program reads no more warnings.",
  "            if (setback)",
  "                this.#warn('later', `Events are kept until they can be sent. ${setback.reason}`);",
  "            this.#endFlushes(({ through, isExit }) => this.#queue.oldest > through || (isExit && !this.#hasReachedHub));",
  "            if (setback) {",
  "                const longest = this.#flushes.size > 0 ? LONGEST_PAUSE_IN_FLUSH_MS : LONGEST_PAUSE_MS;",
  "                const ownPause = this.#pause(pauseAfter(failures++, longest));",
  "                await Promise.all([ownPause, sleep(setback.pauseMs)]);",
  "            }",
  "            else {",
  "                failures = 0;",
  "                if (this.#flushes.size > 0 || this.#queue.size >= BATCH_MESSAGES)",
  "                    continue;",
  "                await this.#pause(batch.some(({ key }) => key) ? PAUSE_AFTER_PROGRESS_MS : PAUSE_BETWEEN_REQUESTS_MS);",
  "            }",
  "        }",
  "        this.#isSending = false;",
  "    }",
  "    /** A hub takes all of a request or nothing, so a refused one is halved to find the cause. */",
  "    async #deliver(batch) {",
  "        const lines = batch.map(({ line }) => line);",
  "        const answer = await post(this.#settings, lines);",
  "        if (answer.verdict === 'later') {",
  "            this.#hasReachedHub ||= answer.pauseMs > 0;",
  "            return answer;",
  "        }",
  "        this.#hasReachedHub = true;",
  "        if (answer.verdict === 'refused' && batch.length > 1) {",
  "            const half = batch.length >> 1;",
  "            return (await this.#deliver(batch.slice(0, half))) ?? this.#deliver(batch.slice(half));",
  "        }",
  "        for (const entry of batch) {",
  "            if (answer.verdict === 'accepted')",
  "                this.#queue.sent(entry);",
  "            else",
  "                this.#queue.refused(entry);",
  "            if (entry.receipt !== undefined)",
  "                this.#tell({ type: 'receipt', receipt: entry.receipt, wasShed: false });",
  "        }",
  "        if (answer.verdict === 'accepted')",
  "            this.#cancel(answer.cancel);",
  "        else",
  "            this.#warn('refused', `The hub refused an event, which is lost: ${answer.reason}`);",
  "        return undefined;",
  "    }",
  "    #pause(ms) {",
  "        this.#wake = new AbortController();",
  "        return sleep(ms, this.#wake.signal);",
  "    }",
  "    #beginFlush({ id, ms, isLast, isExit = false }) {",
  "        const flush = { id, through: this.#queue.pushed, isExit, timers: [] };",
  "        const limit = Math.min(ms, LONGEST_TIMER_MS);",
  "        flush.timers.push(setTimeout(() => this.#endFlushes((other) => other === flush), limit));",
  "        if (isLast)",
  "            flush.timers.push(setTimeout(() => this.#hurry(), limit / 2));",
  "        this.#flushes.add(flush);",
  "        this.#endFlushes(({ through }) => this.#queue.oldest > through);",
  "        this.#wake.abort();",
  "    }",
  "    #hurry() {",
  "        if (this.#queue.size > BATCH_MESSAGES)",
  "            this.#queue.shedSteps();",
  "    }",
  "    #endFlushes(isDone) {",
  "        for (const flush of [...this.#flushes].filter(isDone)) {",
  "            this.#flushes.delete(flush);",
  "            flush.timers.forEach((timer) => clearTimeout(timer));",
  "            const backlog = { unsent: this.#queue.size, shed: this.#queue.shed };",
  "            this.#tell({ type: 'flushed', id: flush.id, backlog, isComplete: this.#queue.oldest > flush.through });",
  "        }",
  "    }",
  "    #cancel(runs) {",
  "        if (runs.length > 0)",
  "            this.#tell({ type: 'cancel', runs });",
  "    }",
  "    #warn(kind, text) {",
  "        if (Date.now() - (this.#warnedAt.get(kind) ?? 0) < WARNING_INTERVAL_MS)",
  "            return;",
  "        this.#warnedAt.set(kind, Date.now());",
  "        this.#tell({ type: 'warning', text });",
  "    }",
  "}",
  "",
  "/** The index in `shared` of the weight of the messages that the thread has yet to read. */",
  "const IN_TRANSIT = 0;",
  "/** The index of a flag that is set when the flush at exit is over. */",
  "const HAS_DRAINED = 1;",
  "const EXIT_FLUSH = -1;",
  "const weightOf = (message) => (message ? message.line.length + 64 : 0);",
  "",
  "// The sender's thread. It goes on sending and renewing leases while a job blocks the event loop.",
  "const { settings, port, shared } = node_worker_threads.workerData;",
  "const sender = new Sender(settings, (news) => {",
  "    port.postMessage(news);",
  "    if (news.type !== 'flushed' || news.id !== EXIT_FLUSH)",
  "        return;",
  "    Atomics.store(shared, HAS_DRAINED, 1);",
  "    Atomics.notify(shared, HAS_DRAINED);",
  "});",
  "port.on('message', (command) => {",
  "    Atomics.sub(shared, IN_TRANSIT, weightOf(command.message));",
  "    sender.obey(command);",
  "});",
  ""
].join('\n');

/** For a thread that has yet to start, or is starved. */
const EXIT_SLACK_MS = 1000;
const LEAST_IN_TRANSIT = 8 << 20;
const MOST_IN_TRANSIT = 256 << 20;
const open = new Set();
const drainAll = () => open.forEach((channel) => channel.drain());
/** A sender in a thread of its own. Each message is handed over at once, before the job can block. */
class ThreadChannel {
    #owner;
    #shared = new Int32Array(new SharedArrayBuffer(8));
    #ports = new MessageChannel();
    #thread;
    #transitLimit;
    #shed = 0;
    #isBroken = false;
    constructor(settings, owner) {
        const { port1, port2: port } = this.#ports;
        const workerData = { settings, port, shared: this.#shared };
        this.#owner = owner;
        this.#transitLimit = Math.min(Math.max(settings.queueBytes / 2, LEAST_IN_TRANSIT), MOST_IN_TRANSIT);
        // From text, since an application's bundler would leave a file behind; and without its loaders.
        const env = { ...process.env, NODE_OPTIONS: '' };
        this.#thread = new Worker(THREAD_SOURCE, { eval: true, execArgv: [], env, workerData, transferList: [port] });
        this.#thread.on('error', (error) => {
            this.#isBroken = true;
            owner.hear({
                type: 'warning',
                text: `The sender's thread has failed, and nothing is reported: ${error.message}`,
            });
        });
        this.#thread.unref();
        port1.on('message', (news) => this.#pass(news)).unref();
        if (open.size === 0)
            process.on('exit', drainAll);
        open.add(this);
    }
    send(command) {
        const { message, flush } = command;
        if (this.#isBroken && flush) {
            this.#pass({ type: 'flushed', id: flush.id, backlog: { unsent: 0, shed: 0 }, isComplete: false });
        }
        // The port has no limit of its own. Each rank may go further than the one below.
        const inTransit = Atomics.load(this.#shared, IN_TRANSIT);
        if (message && (this.#isBroken || inTransit > this.#transitLimit * (message.rank + 1))) {
            if (message.key === undefined)
                this.#shed++;
            if (message.receipt !== undefined)
                this.#pass({ type: 'receipt', receipt: message.receipt, wasShed: true });
            if (command.hold !== undefined || command.release !== undefined)
                this.send({ ...command, message: undefined });
        }
        else if (!this.#isBroken) {
            Atomics.add(this.#shared, IN_TRANSIT, weightOf(message));
            this.#ports.port1.postMessage(command);
        }
    }
    keepAlive(isNeeded) {
        if (isNeeded)
            this.#ports.port1.ref();
        else
            this.#ports.port1.unref();
    }
    close() {
        open.delete(this);
        if (open.size === 0)
            process.off('exit', drainAll);
        this.#ports.port1.close();
        void this.#thread.terminate();
    }
    /** At exit no promise settles any more, so this blocks while the thread sends what is left. */
    drain() {
        const ms = this.#owner.exiting();
        if (this.#isBroken)
            return;
        this.send({ flush: { id: EXIT_FLUSH, ms, isLast: true, isExit: true } });
        Atomics.wait(this.#shared, HAS_DRAINED, 0, ms + EXIT_SLACK_MS);
        for (let next; (next = receiveMessageOnPort(this.#ports.port1));) {
            const news = next.message;
            if (news.type === 'warning')
                this.#pass(news);
            if (news.type === 'flushed' && news.id === EXIT_FLUSH && news.backlog.unsent > 0) {
                this.#pass({ type: 'warning', text: `The program ended with ${news.backlog.unsent} events unsent.` });
            }
        }
    }
    #pass(news) {
        if (news.type === 'flushed')
            news.backlog.shed += this.#shed;
        this.#owner.hear(news);
    }
}

const current = new AsyncLocalStorage();
const nodePlatform = {
    openChannel(settings, owner) {
        try {
            return new ThreadChannel(settings, owner);
        }
        catch (error) {
            const text = `No thread can be started, so a job that blocks will seem lost: ${String(error)}`;
            owner.hear({ type: 'warning', text });
            return openInlineChannel(settings, owner);
        }
    },
    within: (run, work) => current.run(run, work),
    currentRun: () => current.getStore(),
    async openFile(path) {
        if (!(await stat(path)).isFile())
            throw new TypeError(`${path} is not a file.`);
        return openAsBlob(path);
    },
    hostName: hostname(),
    programName: basename(process.argv[1] ?? process.title),
};

Object.assign(platform, nodePlatform);
