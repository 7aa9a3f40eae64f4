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
    409: 'conflict',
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

export { FILTER_KEYS, LONGEST_TIMER_MS, QUERY_KEYS, RUNS_KEYS, TracksideError, advance, asTracksideError, checkedCopy, follow, followRun, isOutcome, isOutdated, pauseAfter, phaseOf, queryString, refusalOf, sleep, unreachable, viewOf, willPass };
