import { willPass } from '../error.js';
import type { Junction, Notice, RunEvent, TracksideEvent } from '../events.js';
import { pauseAfter, sleep } from '../pause.js';
import type { Trackside } from '../reader/client.js';
import { asTracksideError, follow, type Following } from './following.js';
import { advance, mergeSteps, type RunView } from './run-view.js';

export interface FollowedRun extends Following {
  /** Absent until the hub has a run with this id that the token covers. */
  run?: RunView;
}

const STEPS_IN_A_PAGE = 1000;
/** Steps are listed from the first. Past this, a snapshot's latest ones have to do. */
const MOST_PAGES = 10;
const MOST_TRIES = 5;

/** Follows an id through all its attempts, until the function that it returns is called. */
export function followRun(hub: Trackside, id: string, onChange: (followed: FollowedRun) => void): () => void {
  let followed: FollowedRun = { status: 'connecting' };
  let [mayLackSteps, isLoading, isOver] = [false, false, false];

  const update = (change: Partial<FollowedRun>) => {
    if (!isOver) onChange((followed = { ...followed, ...change }));
  };

  // A snapshot has only the last few steps of an open run, and none of one that has ended.
  const loadSteps = async () => {
    if (isLoading) return;
    isLoading = true;
    for (let failures = 0; mayLackSteps && followed.run && !isOver;) {
      mayLackSteps = false;
      const { attempt } = followed.run;
      try {
        const recorded = await recordedSteps(hub, id, attempt);
        const { run } = followed;
        if (run?.attempt === attempt) update({ run: { ...run, steps: mergeSteps(recorded, run.steps) } });
      } catch (error) {
        // The state is right without them, and the next connection asks again.
        if (!willPass(asTracksideError(error)) || ++failures === MOST_TRIES) break;
        mayLackSteps = true;
        await sleep(pauseAfter(failures, Infinity));
      }
    }
    isLoading = false;
  };

  const onEvent = (event: TracksideEvent) => {
    if (event.externalId !== id) return;
    const [before, run] = [followed.run, advance(followed.run, event as RunEvent)];
    if (run === before) return;
    if (run.attempt !== before?.attempt) mayLackSteps = Boolean(event.snapshot || event.correction);
    update({ run });
    void loadSteps();
  };
  const onNotice = ({ type }: Notice) => {
    if (type !== 'gap') return;
    mayLackSteps = true;
    void loadSteps();
  };

  const stop = follow(hub, { run: id, live: true }, { onEvent, onNotice }, update);
  return () => {
    isOver = true;
    stop();
  };
}

async function recordedSteps(hub: Trackside, id: string, attempt: number): Promise<Junction[]> {
  let steps: Junction[] = [];
  let after: string | undefined;
  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const { junctions, next } = await hub.listSteps(id, { after, limit: STEPS_IN_A_PAGE });
    const ofAttempt = junctions.filter((step) => step.attempt === attempt);
    // A step whose end was lost is listed in its run's state. It is shown as those who watched saw it.
    const asSeen = ofAttempt.map((step): Junction => (step.endedAt ? step : { ...step, state: 'InProgress' }));
    steps = mergeSteps(steps, asSeen);
    if (!next) return steps;
    after = next;
  }
  return [];
}
