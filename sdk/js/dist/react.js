// Made from sdk/js/src by `npm run build`. Do not edit.
'use client';
import { useMemo, useSyncExternalStore } from 'react';
import { checkedCopy, FILTER_KEYS, follow, viewOf, asTracksideError, willPass, sleep, pauseAfter, advance as advance$1, isWhole, phaseOf, followRun } from './shared/follow-run.js';

const MOST_HELD_EVENTS = 10_000;
const LONGEST_PAUSE_MS$1 = 10_000;
/** The list after an event. */
function advanceList(runs, event, limit) {
    const index = runs.findIndex(({ externalId }) => externalId === event.externalId);
    const before = runs[index];
    const run = advance$1(before, { ...event, junction: undefined });
    if (before)
        return run === before ? runs : runs.map((other) => (other === before ? run : other));
    // Any other event may be of an old run that a full list has no room for.
    const isNew = runs.length < limit || ['Queued', 'Started'].includes(event.eventType);
    return isNew ? [run, ...runs].slice(0, limit) : runs;
}
/** Lists runs and keeps them current, until the function that it returns is called. */
function followRuns(hub, given, onChange) {
    const { limit = 50, ...filter } = checkedCopy(given, [...FILTER_KEYS, 'limit']);
    let followed = { status: 'connecting', runs: [], isLoading: true };
    /** The events since the list was asked for, which may be newer than its answer. */
    let held;
    let [hasSubscribed, isOver] = [false, false];
    const update = (change) => {
        if (isOver)
            return;
        followed = { ...followed, ...change };
        if (followed.status === 'refused')
            [isOver, followed.isLoading] = [true, false];
        onChange(followed);
    };
    const load = async (failures) => {
        const events = (held = []);
        try {
            const page = await hub.listRuns({ ...filter, limit });
            if (held !== events)
                return;
            held = undefined;
            let runs = page.runs.map(viewOf);
            for (const event of events)
                runs = advanceList(runs, event, limit);
            update({ runs, isLoading: false, error: hub.problem });
        }
        catch (cause) {
            const error = asTracksideError(cause);
            update(willPass(error) ? { error } : { error, status: 'refused' });
            if (isOver)
                return stop();
            await sleep(pauseAfter(failures, LONGEST_PAUSE_MS$1));
            if (held === events && !isOver)
                return load(failures + 1);
        }
    };
    const onEvent = (event) => {
        if (event.externalId === undefined || event.trainState === undefined)
            return;
        if (held && held.push(event) > MOST_HELD_EVENTS)
            void load(0);
        const runs = held ? followed.runs : advanceList(followed.runs, event, limit);
        if (runs !== followed.runs)
            update({ runs });
    };
    // The record feed resumes by its cursor, so a reconnection needs no new list.
    const onNotice = ({ type }) => {
        if (type === 'reset' || !hasSubscribed)
            void load(0);
        hasSubscribed = true;
    };
    const stop = follow(hub, filter, { onEvent, onNotice }, update);
    return () => {
        isOver = true;
        stop();
    };
}

const NO_STREAM = { status: 'connecting', text: '', items: [], state: 'waiting' };
const LONGEST_PAUSE_MS = 5000;
/** The stream after some news. It is the same object if nothing has changed. */
function advance(before, news) {
    if (news.type === 'connection') {
        const status = news.problem ? 'reconnecting' : 'connected';
        return status === before.status && !news.problem ? before : { ...before, status, error: news.problem };
    }
    if (news.type === 'end') {
        const { ending } = news;
        return ending === before.ending ? before : { ...before, state: isWhole(ending) ? 'finished' : 'broken', ending };
    }
    if (news.startsOver)
        return { ...NO_STREAM, status: before.status };
    const more = news.items.length > 0 ? { items: [...before.items, ...news.items] } : { text: before.text + news.text };
    return { ...before, ...more, state: 'streaming', ending: undefined };
}
/** Follows a run's stream through all its attempts, until the function that it returns is called. */
function followStream(hub, id, name, onChange) {
    const [reader, stop] = [hub.streamReader(id, name), new AbortController()];
    let followed = NO_STREAM;
    let [attempt, isRetrying, hasNews] = [1, false, false];
    let wake = new AbortController();
    // A later attempt may replace a stream that has ended, and only the run's events tell of one.
    const watchRun = () => {
        const onEvent = (event) => {
            const [latest, isOpen] = [event.attempt ?? 1, phaseOf(event) !== 'Ended'];
            if (latest === 1 || latest < attempt || (latest === attempt && isOpen === isRetrying))
                return;
            [attempt, isRetrying, hasNews] = [latest, isOpen, true];
            wake.abort();
        };
        return hub.subscribe({ run: id, live: true, output: false }, { onEvent, onError: () => { } });
    };
    let subscription;
    const follow = async () => {
        for (let checks = 0; !stop.signal.aborted; checks++) {
            hasNews = false;
            for await (const news of reader.read(stop.signal)) {
                const next = advance(followed, news);
                if (next !== followed && !stop.signal.aborted)
                    onChange((followed = next));
            }
            if (stop.signal.aborted)
                return;
            subscription ??= watchRun();
            wake = new AbortController();
            if (!hasNews)
                await sleep(isRetrying ? pauseAfter(checks, LONGEST_PAUSE_MS) : Infinity, wake.signal);
            if (hasNews)
                checks = 0;
        }
    };
    follow().catch((cause) => {
        subscription?.close();
        const state = followed.ending ? followed.state : 'broken';
        if (!stop.signal.aborted)
            onChange({ ...followed, status: 'refused', error: asTracksideError(cause), state });
    });
    return () => {
        stop.abort();
        wake.abort();
        subscription?.close();
    };
}

// Hooks for React 18 and later. They connect only once mounted, so a server renders their first state.
/** Follows one run, begun or not, through all its attempts. With no id it follows nothing. */
function useRun(id, hub) {
    checkHub(hub);
    const store = useMemo(() => {
        if (!id)
            return newStore({ status: 'idle' }, () => () => { });
        return newStore({ status: 'connecting' }, (onChange) => followRun(hub, id, onChange));
    }, [hub, id]);
    return useSyncExternalStore(store.subscribe, store.current, store.first);
}
/** The newest runs that match, kept current. The filter may be a new object at each render. */
function useRuns(filter, hub) {
    checkHub(hub);
    const text = JSON.stringify(filter);
    const store = useMemo(() => {
        const first = { status: 'connecting', runs: [], isLoading: true };
        return newStore(first, (onChange) => followRuns(hub, JSON.parse(text), onChange));
    }, [hub, text]);
    return useSyncExternalStore(store.subscribe, store.current, store.first);
}
/** A run's stream, from its start. It starts over when a later attempt does. With no id it follows nothing. */
function useRunStream(id, name, hub) {
    checkHub(hub);
    const store = useMemo(() => {
        if (!id)
            return newStore({ ...NO_STREAM, status: 'idle' }, () => () => { });
        return newStore(NO_STREAM, (onChange) => followStream(hub, id, name, onChange));
    }, [hub, id, name]);
    return useSyncExternalStore(store.subscribe, store.current, store.first);
}
function checkHub(hub) {
    if (typeof hub?.subscribe !== 'function') {
        throw new TypeError('The last argument must be a `new Trackside(…)`, made outside the component.');
    }
}
function newStore(first, start) {
    let state = first;
    return {
        first: () => first,
        current: () => state,
        subscribe: (notify) => start((next) => {
            state = next;
            notify();
        }),
    };
}

export { useRun, useRunStream, useRuns };
