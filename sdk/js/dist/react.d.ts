// Made from sdk/js/src by `npm run build`. Do not edit.
import { Status, TracksideError, Filter, StreamEnding, Trackside } from './index.js';
import { Failure, TrainState, Phase, Progress, Junction, Outcome } from './index.js';

interface Following {
    /** `refused` is final: what is shown will change no more. */
    status: Status | 'refused';
    /** Why it is refused or reconnecting, once that is known. */
    error?: TracksideError;
}

interface RunView extends Failure {
    externalId: string;
    trainName: string;
    trainState: TrainState;
    phase: Phase;
    attempt: number;
    parentId?: string;
    tags?: Record<string, string>;
    progress?: Progress;
    /** What it waits for, while it is `Waiting`. */
    waitReason?: string;
    output?: unknown;
    /** The latest 100 steps of this attempt. In a list of runs there are none. */
    steps: readonly Junction[];
    /** The event that ended it, if it came while the run was followed or in its snapshot. */
    outcome?: Outcome;
}

interface FollowedRun extends Following {
    /** Absent until the hub has a run with this id that the token covers. */
    run?: RunView;
}

interface RunsFilter extends Filter {
    /** How many of the newest runs to keep: 50 by default, and 500 at most. */
    limit?: number;
}
interface FollowedRuns extends Following {
    /** Newest first. */
    runs: readonly RunView[];
    /** True until the first list has come, or has been refused. */
    isLoading: boolean;
}

interface FollowedStream extends Following {
    /** All that the latest attempt has written. It is empty in a JSON stream, which has `items`. */
    text: string;
    items: readonly unknown[];
    /** `waiting` until there is something to show. `broken`: it has ended, and is not whole. */
    state: 'waiting' | 'streaming' | 'finished' | 'broken';
    ending?: StreamEnding;
}

/** Follows one run, begun or not, through all its attempts. With no id it follows nothing. */
declare function useRun(id: string | null | undefined, hub: Trackside): FollowedRun;
/** The newest runs that match, kept current. The filter may be a new object at each render. */
declare function useRuns(filter: RunsFilter, hub: Trackside): FollowedRuns;
/** A run's stream, from its start. It starts over when a later attempt does. With no id it follows nothing. */
declare function useRunStream(id: string | null | undefined, name: string, hub: Trackside): FollowedStream;

export { useRun, useRunStream, useRuns };
export type { FollowedRun, FollowedRuns, FollowedStream, RunView, RunsFilter };
