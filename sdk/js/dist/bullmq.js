// Made from sdk/js/src by `npm run build`. Do not edit.
import { textOf, CancelledError, Subject, usableName, checkedTags, platform, prepare, manifestMessage, refuseUnknown, checkSeconds, outletOf, defaultReporter } from './shared/index.js';
import { createHash } from 'node:crypto';
import { sleep } from './shared/follow-run.js';
import './node.js';

/** What a job gave to `updateProgress`: a percentage, a text, `{ done, total, message }`, or anything. */
function progressOf(value) {
    if (typeof value === 'number')
        return value <= 100 ? { done: value, total: 100 } : { done: value };
    const { done, total, message } = (value ?? {});
    return typeof done === 'number' ? { done, total, message } : { done: 0, message: textOf(value) };
}

// The parts of BullMQ 5 and 6 that the adapter uses. It imports nothing of BullMQ, so that it
// works on whichever copy the application has.
async function redisOf(owner) {
    return owner.backend ? owner.backend.client : owner.client;
}
/** Replaces a method of one object. The new one is not enumerable, so a job's JSON stays as it was. */
function wrap(target, name, replace) {
    const original = target[name];
    if (typeof original !== 'function')
        return;
    const value = replace(original.bind(target));
    Object.defineProperty(target, name, { value, configurable: true, writable: true, enumerable: false });
}

const DAY_SECONDS$1 = 86_400;
/** Reports what a job tells BullMQ of itself. With `stops`, those calls also stop a cancelled job. */
function followReports(job, run, stops) {
    const unlessCancelled = (call) => {
        if (!stops || !run.isCancelled)
            return call;
        const stopped = call.then(() => Promise.reject(new CancelledError()));
        // A job that does not await the call must not bring its process down.
        stopped.catch(() => { });
        return stopped;
    };
    wrap(job, 'updateProgress', (updateProgress) => (value) => {
        const { done, total, message } = progressOf(value);
        run.progress(done, total, message);
        return unlessCancelled(updateProgress(value));
    });
    wrap(job, 'log', (log) => (line) => {
        run.log('info', line);
        return unlessCancelled(log(line));
    });
}
function followEndings(job, run, outbox) {
    const finish = async (state, outcome, move) => {
        const kept = outbox.keep(job, state, outcome);
        const next = await move().catch((error) => {
            kept.withdraw();
            throw error;
        });
        if (job.finishedOn && run.isOpen)
            await run.end(kept.message());
        else
            kept.withdraw();
        return next;
    };
    wrap(job, 'moveToCompleted', (move) => (output, ...rest) => {
        return finish('completed', run.ending('Completed', undefined, output), () => move(output, ...rest));
    });
    wrap(job, 'moveToFailed', (move) => async (error, ...rest) => {
        const next = await finish('failed', run.badEnding(error), () => move(error, ...rest));
        await run.willRetry(error, { seconds: (job.delay || 0) / 1000 + DAY_SECONDS$1 });
        return next;
    });
    const wait = (reason, waitSeconds) => run.end(run.ending('Waiting', { reason, waitSeconds }));
    // Streams are flushed first, since another worker may take the job up at once.
    wrap(job, 'moveToWaitingChildren', (move) => async (...rest) => {
        await run.streams?.flush();
        const hasMoved = await move(...rest);
        if (hasMoved)
            await wait('children');
        return hasMoved;
    });
    wrap(job, 'moveToDelayed', (move) => async (timestamp, ...rest) => {
        await run.streams?.flush();
        const result = await move(timestamp, ...rest);
        await wait('timer', Math.max(timestamp - Date.now() || 0, 0) / 1000 + DAY_SECONDS$1);
        return result;
    });
    wrap(job, 'moveToWait', (move) => async (...rest) => {
        await run.streams?.flush();
        const result = await move(...rest);
        await wait('queue');
        return result;
    });
}

// A job's run, named in the same way by every process that sees the job.
/** `PREFIX:QUEUE:ID` gives `QUEUE:ID`. A prefix may hold colons, and so may an id; a queue's name cannot. */
function runIdOf(queueKey, jobId) {
    return `${queueKey.slice(queueKey.lastIndexOf(':') + 1)}:${jobId}`;
}
/** A failure and a stall each end an attempt. A wait for children or for a timer does not. */
function attemptOf({ attemptsMade, stalledCounter = 0 }) {
    return attemptsMade + stalledCounter + 1;
}
function subjectFor(outlet, job, identity) {
    const attempt = attemptOf(job);
    const subject = new Subject(outlet, usableName(job.name), { ...identity, attempt });
    const digest = createHash('sha256').update(`${identity.id} ${job.timestamp} ${attempt}`).digest();
    subject.metadataId = digest.readUIntBE(0, 6) + 1;
    subject.seq = undefined;
    return subject;
}
/** Gives nothing, with a warning, for a job that cannot be a run. The job itself goes on. */
function subjectOf(context, job) {
    const outlet = context.outlet();
    const id = `${job.queueName}:${job.id}`;
    const parentId = job.parent && runIdOf(job.parent.queueKey, job.parent.id);
    let tags;
    try {
        tags = checkedTags(context.tags?.(job));
    }
    catch (error) {
        outlet.settings.warn(`The job ${id} is reported without tags: ${textOf(error)}`);
    }
    try {
        return subjectFor(outlet, job, { id, parentId, tags, input: job.data });
    }
    catch (error) {
        outlet.settings.warn(`The job ${usableName(id)} is not reported: ${textOf(error)}`);
        return undefined;
    }
}

/** What one worker may have in Redis, so that a hub's outage cannot fill it. */
const MOST_KEPT_BYTES = 16 << 20;
const LONGEST_KEPT_MS = 86_400_000;
const PAGES_IN_A_SWEEP = 100;
class Outbox {
    #worker;
    #context;
    #key;
    /** The fields whose messages this process has in hand. */
    #inHand = new Set();
    #redis;
    #bytes = 0;
    #cursor = '0';
    #timer;
    constructor(worker, context) {
        this.#worker = worker;
        this.#context = context;
        // No job can have this id: BullMQ allows none with one colon.
        this.#key = worker.toKey('trackside:outcomes');
        worker.once('closing', () => clearTimeout(this.#timer));
        redisOf(worker).then((redis) => {
            this.#redis = redis;
            if (redis)
                void this.#sweepForEver(redis);
        }, ignore);
    }
    keep(job, state, message) {
        const outlet = this.#context.outlet();
        const line = this.#bytes + message.line.length > MOST_KEPT_BYTES / 2 ? (message.slim ?? message.line) : message.line;
        if (!this.#redis || this.#bytes + line.length > MOST_KEPT_BYTES)
            return { message: () => message, withdraw: ignore };
        const field = outlet.nextEventId();
        const note = {
            job: job.id ?? '',
            addedAt: job.timestamp,
            attempt: attemptOf(job),
            state,
            writtenAt: Date.now(),
            line,
        };
        this.#redis.hset(this.#key, { [field]: JSON.stringify(note) }).catch(ignore);
        const settle = this.#take(field, line);
        return { message: () => outlet.withReceipt(message, settle), withdraw: () => settle(false) };
    }
    /** Gives the function to call when the message has left this process's hands. */
    #take(field, line) {
        this.#inHand.add(field);
        this.#bytes += line.length;
        return (wasShed) => {
            this.#inHand.delete(field);
            this.#bytes -= line.length;
            // If this fails the outcome is sent again later, and the hub knows it by its id.
            if (!wasShed)
                this.#redis?.hdel(this.#key, field).catch(ignore);
        };
    }
    async #sweepForEver(redis) {
        let leaseMs = 15_000;
        try {
            const outlet = this.#context.outlet();
            leaseMs = outlet.settings.sender.leaseSeconds * 1000;
            await this.#sweep(redis, outlet, leaseMs / 3);
        }
        catch {
            // Redis is away, which BullMQ reports by itself.
        }
        if (!this.#worker.closing)
            this.#timer = setTimeout(() => void this.#sweepForEver(redis), leaseMs / 3).unref();
    }
    async #sweep(redis, outlet, leastAgeMs) {
        for (let pages = 0; pages < PAGES_IN_A_SWEEP && this.#bytes < MOST_KEPT_BYTES / 2; pages++) {
            const [cursor, page] = (await redis.pipeline().hscan(this.#key, this.#cursor).exec())?.[0]?.[1] ?? ['0', []];
            for (let index = 0; index < page.length; index += 2) {
                const [field = '', text = ''] = page.slice(index, index + 2);
                if (this.#inHand.has(field))
                    continue;
                const note = JSON.parse(text);
                const age = Date.now() - note.writtenAt;
                if (age < leastAgeMs)
                    continue;
                const verdict = age > LONGEST_KEPT_MS ? 'void' : await this.#judge(note);
                if (verdict === 'void')
                    await redis.hdel(this.#key, field);
                if (verdict !== 'true')
                    continue;
                outlet.send({ message: outlet.withReceipt({ line: note.line, rank: 2 }, this.#take(field, note.line)) });
            }
            if ((this.#cursor = cursor) === '0')
                return;
        }
    }
    /** Whether BullMQ finished the job as the note says. */
    async #judge(note) {
        const job = await this.#worker.Job.fromId(this.#worker, note.job);
        // As `removeOnComplete` leaves it. If a later attempt ended it, the hub lets that one stand.
        if (!job)
            return 'true';
        if (job.timestamp !== note.addedAt)
            return 'void';
        if (!job.finishedOn)
            return attemptOf(job) === note.attempt ? 'undecided' : 'void';
        // Finishing a job counts its attempt as made.
        return attemptOf(job) === note.attempt + 1 && (await job.getState()) === note.state ? 'true' : 'void';
    }
}
function ignore() { }

/** Kills the process or thread of a sandboxed job that goes on for too long after its cancellation. */
class Sandboxes {
    #busy = new WeakMap();
    constructor(pool, killAfterSeconds) {
        wrap(pool, 'retain', (retain) => async (file) => {
            const run = platform.currentRun();
            const child = await retain(file);
            if (!run)
                return child;
            const done = new AbortController();
            const kill = async () => {
                await sleep(killAfterSeconds * 1000, done.signal);
                if (!done.signal.aborted)
                    await pool.kill(child, 'SIGKILL').catch(() => { });
            };
            this.#busy.set(run, done);
            if (run.signal.aborted)
                void kill();
            else
                run.signal.addEventListener('abort', () => void kill(), { signal: done.signal });
            return child;
        });
    }
    /** The sandbox is free for another job. */
    done(run) {
        this.#busy.get(run)?.abort();
    }
}

/** For a worker to be free, or to have been started again. */
const REDELIVERY_SLACK_SECONDS = 60;
/** A job that goes on after a wait cannot know how many steps it took before. */
const POSITIONS_IN_A_TURN = 10_000;
const MOST_TURNS = 200_000;
function instrumentWorker(worker, context, options) {
    const { lockDuration = 30_000, stalledInterval = 30_000 } = worker.opts;
    // BullMQ marks a job at one check, and takes it back at the next if its lock has lapsed.
    const { redeliverSeconds = (lockDuration + 2 * stalledInterval) / 1000 + REDELIVERY_SLACK_SECONDS } = options;
    const outbox = new Outbox(worker, context);
    const turns = new WeakMap();
    const sandboxes = worker.childPool && new Sandboxes(worker.childPool, options.killAfterSeconds);
    wrap(worker, 'processJob', (processJob) => async (job, ...rest) => {
        const subject = subjectOf(context, job);
        if (!subject)
            return processJob(job, ...rest);
        const waits = Math.min(Math.max(job.attemptsStarted - subject.attempt, 0) || 0, MOST_TURNS);
        const run = prepare(context.outlet(), subject, redeliverSeconds, waits * POSITIONS_IN_A_TURN);
        followReports(job, run, !sandboxes);
        followEndings(job, run, outbox);
        // After a wait this start is a repeat, which the hub knows by its id.
        const hooks = [run.begin({ eventId: `${subject.metadataId}-started` }), waits > 0 ? run.resume() : undefined];
        turns.set(job, { run, hooks: Promise.all(hooks.filter((called) => called !== undefined)) });
        try {
            return await processJob(job, ...rest);
        }
        finally {
            void run.end();
        }
    });
    wrap(worker, 'callProcessJob', (process) => async (job, token, own) => {
        const turn = turns.get(job);
        if (!turn)
            return process(job, token, own);
        const { run, hooks } = turn;
        try {
            // Not before now, when BullMQ has begun to renew the job's lock.
            await hooks;
            const signal = own ? AbortSignal.any([own, run.signal]) : run.signal;
            const result = await platform.within(run, () => process(job, token, signal));
            // Before BullMQ stores a success, so that a broken stream fails the job too.
            if (run.streams && run.isOpen)
                await run.streams.flush();
            return result;
        }
        catch (error) {
            if (run.streams)
                await run.streams.drain();
            // BullMQ retries no error of this name.
            const final = Object.assign(new Error('The job was cancelled.', { cause: error }), {
                name: 'UnrecoverableError',
            });
            throw run.isCancelled && run.isOpen ? final : error;
        }
        finally {
            sandboxes?.done(run);
        }
    });
}

/** A queue may have a scheduler for each customer. Any few of them show that the train is alive. */
const MOST_PARTS = 20;
/** Each train's schedule. One that ends before `horizon` is withdrawn early, so that its end pages nobody. */
function schedulesOf(repeats, now, horizon) {
    const byTrain = new Map();
    for (const repeat of repeats) {
        const { name, startDate, endDate, limit, iterationCount = 0 } = repeat;
        const hasBegun = !startDate || new Date(startDate).getTime() <= now;
        const goesOn = (!endDate || endDate > horizon) && (!limit || iterationCount < limit);
        const train = usableName(name);
        if (hasBegun && goesOn)
            (byTrain.get(train) ?? byTrain.set(train, []).get(train))?.push(repeat);
    }
    return new Map([...byTrain].map(([train, own]) => [train, scheduleOf(own)]));
}
function scheduleOf(repeats) {
    // Without `tz`, BullMQ goes by the zone of its process.
    const local = Intl.DateTimeFormat().resolvedOptions().timeZone;
    // A manifest has one zone.
    const [timeZone] = repeats.flatMap(({ pattern, tz }) => (pattern ? [tz || local] : [])).sort();
    const parts = repeats.flatMap(({ pattern, tz, every }) => {
        if (pattern)
            return (tz || local) === timeZone ? [pattern.trim()] : [];
        return Number(every) > 0 ? [`@every ${Math.ceil(Number(every) / 1000)}s`] : [];
    });
    const schedule = [...new Set(parts)].sort().slice(0, MOST_PARTS).join('; ');
    return schedule ? { schedule, timeZone } : {};
}

// Declares a queue's schedules, and withdraws those that are gone. A token that publishes cannot ask
// a hub what was declared, so that is kept in Redis, where every process of the queue sees it.
/** Under a hub's default grace, so that a schedule which has run out is withdrawn before it is missed. */
const LOOK_EVERY_MS = 20_000;
const MS_FOR_A_SCHEDULER = 20;
const WAIT_AT_CLOSE_MS = 2000;
const CHANGES = [
    ...['upsertJobScheduler', 'removeJobScheduler', 'obliterate'],
    ...['removeRepeatable', 'removeRepeatableByKey'],
];
/** A queue declares what it changes. */
function declareChanges(queue, context, manifests) {
    const declarer = new Declarer(queue, context, manifests);
    for (const name of CHANGES) {
        wrap(queue, name, (change) => async (...rest) => {
            const result = await change(...rest);
            declarer.look();
            return result;
        });
    }
    wrap(queue, 'add', (add) => async (...rest) => {
        const job = await add(...rest);
        if (job?.opts.repeat)
            declarer.look();
        return job;
    });
    wrap(queue, 'close', (close) => async () => {
        await declarer.settle(WAIT_AT_CLOSE_MS);
        return close();
    });
}
/** A worker also finds what other programs have changed. */
function declareAll(worker, context, manifests) {
    const declarer = new Declarer(worker, context, manifests);
    let timer;
    const look = () => {
        declarer.look();
        timer = setTimeout(look, declarer.intervalMs).unref();
    };
    worker.once('closing', () => clearTimeout(timer));
    look();
}
class Declarer {
    intervalMs = LOOK_EVERY_MS;
    #owner;
    #context;
    #manifests;
    /** By train, the schedules that this process has sent, and those still on their way. */
    #sent = new Map();
    #onTheirWay = new Set();
    #looking;
    #isStale = false;
    #hasWarned = false;
    constructor(owner, context, manifests) {
        this.#owner = owner;
        this.#context = context;
        this.#manifests = manifests;
    }
    /** Calls that come while it reads share one more reading. */
    look() {
        this.#isStale = true;
        this.#looking ??= this.#lookWhileStale();
    }
    async settle(ms) {
        const done = new AbortController();
        void Promise.resolve(this.#looking).then(() => done.abort());
        await sleep(ms, done.signal);
    }
    async #lookWhileStale() {
        while (this.#isStale) {
            this.#isStale = false;
            await this.#declare().catch((error) => {
                if (this.#hasWarned || this.#owner.closing)
                    return;
                this.#hasWarned = true;
                this.#context.outlet().settings.warn(`The schedules of ${this.#owner.name} cannot be read: ${textOf(error)}`);
            });
        }
        this.#looking = undefined;
    }
    async #declare() {
        const [redis, key] = [await redisOf(this.#owner), this.#owner.toKey('trackside:schedules')];
        const declared = new Map(redis ? Object.entries(await redis.hgetall(key)) : this.#sent);
        if (this.#owner.closing)
            return;
        const repeats = await this.#repeats();
        this.intervalMs = Math.max(LOOK_EVERY_MS, repeats.length * MS_FOR_A_SCHEDULER);
        const wanted = schedulesOf(repeats, Date.now(), Date.now() + 2 * this.intervalMs);
        for (const train of new Set([...wanted.keys(), ...declared.keys()])) {
            const schedule = wanted.get(train);
            const text = JSON.stringify(schedule ?? {});
            const isKnown = this.#sent.get(train) === text && (this.#onTheirWay.has(train) || declared.get(train) === text);
            if (isKnown)
                continue;
            if (schedule)
                await redis?.hset(key, { [train]: text });
            this.#send(train, schedule ?? {}, () => {
                // Only now, so that a withdrawal which dies with its process is sent by another.
                if (schedule || this.#sent.get(train) !== text)
                    return;
                this.#sent.delete(train);
                redis?.hdel(key, train).catch(() => { });
            });
        }
    }
    #send(trainName, schedule, onArrival) {
        const outlet = this.#context.outlet();
        const own = (manifests) => manifests.find((manifest) => manifest.trainName === trainName);
        const manifest = { trainName, ...schedule, ...own(outlet.settings.manifests), ...own(this.#manifests) };
        this.#sent.set(trainName, JSON.stringify(schedule));
        this.#onTheirWay.add(trainName);
        const message = outlet.withReceipt(manifestMessage(manifest), (wasShed) => {
            this.#onTheirWay.delete(trainName);
            if (wasShed)
                this.#sent.delete(trainName);
            else
                onArrival();
        });
        outlet.send({ message });
    }
    async #repeats() {
        const all = (await (await this.#owner.jobScheduler)?.getJobSchedulers(0, -1)) ?? [];
        // With a strategy of the application's own, a pattern may mean anything.
        const known = all.filter((repeat) => repeat && !this.#owner.opts.settings?.repeatStrategy);
        return (await Promise.all(known.map((repeat) => this.#withBounds(repeat)))).flat();
    }
    /** A repeatable job of BullMQ 5 has its limit and its start only on its next job. */
    async #withBounds(repeat) {
        if (repeat.iterationCount !== undefined || repeat.key.includes(':'))
            return [repeat];
        const job = await this.#owner.Job.fromId(this.#owner, `repeat:${repeat.key}:${repeat.next}`);
        const { limit, count: iterationCount, startDate } = job?.opts.repeat ?? {};
        const hasRunOut = !job && (repeat.next ?? 0) < Date.now();
        return hasRunOut ? [] : [{ ...repeat, limit, iterationCount, startDate }];
    }
}

const IDLE_STATES = ['wait', 'paused', 'prioritized', 'delayed', 'waiting-children'];
/** Their events must fit in the reporter's queue. */
const MOST_EMPTIED = 5000;
/** Removes one job, with its children. */
async function removing(context, removal, remove) {
    const subjects = await unfinished(context, removal).catch(warner(context, `the job ${removal.id}`));
    const result = await remove();
    // A queue answers 0 for a job that a worker has, where the job's own method throws.
    if (result !== 0)
        await reportCancelled(context, subjects);
    return result;
}
/** Removes jobs in bulk. BullMQ does not say which, so they are the idle ones that are gone afterwards. */
async function emptying(context, queue, empty) {
    const warn = warner(context, 'jobs in bulk');
    const idle = await idleJobs(context, queue).catch(warn);
    const result = await empty();
    const ifGone = async ({ redis, key, subject }) => (await redis.hmget(key, 'timestamp'))[0] ? [] : [subject];
    await reportCancelled(context, (await Promise.all(idle.map(ifGone)).catch(warn)).flat());
    return result;
}
async function idleJobs(context, queue) {
    const redis = await redisOf(queue);
    if (!redis)
        return [];
    const list = async () => new Set(await queue.getRanges(IDLE_STATES, 0, MOST_EMPTIED, true));
    const ids = [...(await list())];
    if (ids.length > MOST_EMPTIED) {
        context.outlet().settings.warn(`Of the jobs removed from ${queue.name}, at most ${MOST_EMPTIED} are reported.`);
    }
    const read = async (id) => {
        const subjects = await ifUnfinished(context, redis, queue.toKey(id), `${queue.name}:${id}`);
        return subjects?.map((subject) => ({ id, redis, key: queue.toKey(id), subject })) ?? [];
    };
    const jobs = (await Promise.all(ids.slice(0, MOST_EMPTIED).map(read))).flat();
    // One that a worker has taken meanwhile may be gone because it is complete.
    const stillIdle = await list();
    return jobs.filter(({ id }) => stillIdle.has(id));
}
async function unfinished(context, { queue, id, options }) {
    const redis = await redisOf(queue);
    const prefix = queue.toKey('').replace(/[^:]*:$/, '');
    // A child may be in any queue, and under another prefix, which then is taken to hold no colon.
    const runIdOf = (key) => key.slice(key.startsWith(prefix) ? prefix.length : key.indexOf(':') + 1);
    const read = async (client, key) => {
        const own = await ifUnfinished(context, client, key, runIdOf(key));
        if (!own)
            return [];
        const children = options?.removeChildren === false ? [] : await client.smembers(`${key}:dependencies`);
        return [...own, ...(await Promise.all(children.map((child) => read(client, child)))).flat()];
    };
    return redis ? read(redis, queue.toKey(id)) : [];
}
/** The job's run, or an empty list if the job has ended, or nothing if there is no such job. */
async function ifUnfinished(context, redis, key, id) {
    const [name, added, made, stalls, ended] = await redis.hmget(key, 'name', 'timestamp', 'atm', 'stc', 'finishedOn');
    if (!added)
        return undefined;
    const job = {
        name: name ?? '',
        timestamp: Number(added),
        attemptsMade: Number(made),
        stalledCounter: Number(stalls),
    };
    return ended ? [] : [subjectFor(context.outlet(), job, { id })];
}
async function reportCancelled(context, subjects) {
    const outlet = context.outlet();
    for (const subject of subjects) {
        const message = subject.event('Cancelled');
        outlet.send({ message });
        await outlet.callHooks(message);
    }
}
function warner(context, what) {
    return (error) => {
        context.outlet().settings.warn(`The removal of ${what} is not reported: ${textOf(error)}`);
        return [];
    };
}

const DAY_SECONDS = 86_400;
function instrumentQueue(queue, context) {
    wrap(queue, 'add', (add) => async (...rest) => {
        const job = await add(...rest);
        await reportAdded(context, { job });
        return job;
    });
    wrap(queue, 'addBulk', (addBulk) => async (...rest) => {
        const jobs = await addBulk(...rest);
        await Promise.all(jobs.map((job) => reportAdded(context, { job })));
        return jobs;
    });
    wrap(queue, 'remove', (remove) => (id, options) => removing(context, { queue, id, options }, () => remove(id, options)));
    for (const name of ['drain', 'obliterate']) {
        wrap(queue, name, (empty) => (option) => emptying(context, queue, () => empty(option)));
    }
    wrap(queue, 'clean', (clean) => (grace, limit, state) => {
        const haveEnded = ['completed', 'failed'].includes(state ?? 'completed');
        return haveEnded ? clean(grace, limit, state) : emptying(context, queue, () => clean(grace, limit, state));
    });
    reportRemovals(queue, context);
}
function instrumentFlows(flows, context) {
    wrap(flows, 'add', (add) => async (...rest) => {
        const tree = await add(...rest);
        if (tree)
            await reportAdded(context, tree);
        return tree;
    });
    wrap(flows, 'addBulk', (addBulk) => async (...rest) => {
        const trees = await addBulk(...rest);
        await Promise.all(trees?.map((tree) => reportAdded(context, tree)) ?? []);
        return trees;
    });
    reportRemovals(flows, context);
}
/** BullMQ makes every job that it hands out with the class that `Job` names. */
function reportRemovals(producer, context) {
    class Job extends producer.Job {
        remove(options) {
            return removing(context, { queue: this.queue, id: this.id ?? '', options }, () => super.remove(options));
        }
    }
    Object.defineProperty(producer, 'Job', { value: Job, configurable: true });
}
async function reportAdded(context, { job, children = [] }) {
    // Removing a repeatable job takes its next job away with no word, which would leave that queued.
    if (!job || job.opts.repeat)
        return;
    const outlet = context.outlet();
    try {
        const subject = (!mayBeDuplicate(job) || (await isStored(job))) && subjectOf(context, job);
        if (subject) {
            const waitSeconds = job.delay ? job.delay / 1000 + DAY_SECONDS : undefined;
            const messages = [subject.event('Queued', { eventId: `${subject.metadataId}-queued`, waitSeconds })];
            if (children.length > 0) {
                messages.push(subject.event('Waiting', { eventId: `${subject.metadataId}-waiting`, reason: 'children' }));
            }
            for (const message of messages)
                outlet.send({ message });
            for (const message of messages)
                await outlet.callHooks(message);
        }
    }
    catch (error) {
        outlet.settings.warn(`The job ${job.id} was added, and is not reported as queued: ${textOf(error)}`);
    }
    await Promise.all(children.map((child) => reportAdded(context, child)));
}
function mayBeDuplicate({ opts }) {
    return Boolean(opts.jobId ?? opts.deduplication ?? opts.debounce);
}
/** BullMQ ignores a duplicate without saying so. Reported as queued, it would reopen the first job's run. */
async function isStored(job) {
    const stored = await job.constructor.fromId(job.queue, job.id ?? '');
    return stored?.timestamp === job.timestamp;
}

// Reports BullMQ's jobs as runs, with no change to their code. A run's id is QUEUE:JOB_ID.
const instrumented = new WeakSet();
/** Instruments a `Queue`, a `Worker` or a `FlowProducer`, and returns it. A second call does nothing. */
function instrument(target, options = {}) {
    const { tags, reporter, redeliverSeconds, killAfterSeconds = 5, schedules = true, ...unknown } = options;
    refuseUnknown(unknown);
    checkSeconds('redeliverSeconds', redeliverSeconds);
    checkSeconds('killAfterSeconds', killAfterSeconds);
    if (tags !== undefined && typeof tags !== 'function')
        throw new TypeError('`tags` must be a function of the job.');
    const manifests = typeof schedules === 'boolean' ? [] : [...schedules];
    manifests.forEach(manifestMessage);
    if (instrumented.has(target))
        return target;
    const context = { tags, outlet: () => outletOf(reporter ?? defaultReporter()) };
    // A mistake in the settings shows here, and not in a job.
    context.outlet();
    const has = (method) => typeof target?.[method] === 'function';
    if (has('callProcessJob'))
        instrumentWorker(target, context, { redeliverSeconds, killAfterSeconds });
    else if (has('getFlow'))
        instrumentFlows(target, context);
    else if (has('addBulk'))
        instrumentQueue(target, context);
    else
        throw new TypeError('instrument() takes a Queue, a Worker or a FlowProducer of BullMQ.');
    if (schedules && has('callProcessJob'))
        declareAll(target, context, manifests);
    else if (schedules && !has('getFlow'))
        declareChanges(target, context, manifests);
    instrumented.add(target);
    return target;
}

export { instrument };
