// A run with all that it went through: its attempts, waits, junctions and children.
import { members } from '../../../shared/json';
import { type Api, runPath } from '../../hub/api';
import type { Attempt, Junction, Maybe, RecordedEvent, Run, RunDetails } from '../../hub/types';

export const JUNCTIONS_AT_ONCE = 200;
const MOST_CHILDREN = 50;
const MOST_WAIT_EVENTS = 400;

export interface Course {
  run: RunDetails;
  /** The run's fields as they were sent. */
  sources: Map<string | number, string>;
  junctions: { items: Junction[]; next?: Maybe<string> };
  children: { runs: Run[]; next?: Maybe<string> };
  /** The events that begin and end its waits. */
  waits: { events: RecordedEvent[]; cursor: string };
}

export interface Wait {
  attempt: number;
  /** What it waited for. None for time in a queue. */
  reason?: string;
  startedAt: string;
  endedAt?: Maybe<string>;
}

async function readJunctions(api: Api, id: string, wanted: number) {
  const read: Course['junctions'] = { items: [] };
  do {
    const page = await api.getOfRun(id, 'junctions', { limit: JUNCTIONS_AT_ONCE, after: read.next });
    read.items.push(...page.junctions);
    read.next = page.next;
  } while (read.next && read.items.length < wanted);
  return read;
}

async function readWaits(api: Api, id: string, { events, cursor }: Course['waits'] = { events: [], cursor: 'start' }) {
  const query = {
    run: id,
    type: ['Queued', 'Waiting', 'Resumed'],
    after: cursor,
    limit: MOST_WAIT_EVENTS,
    output: false,
  };
  const page = await api.get('/v1/events', query);
  // A cursor that stood still for long would fall behind the record's retention.
  return { events: [...events, ...page.events].slice(-MOST_WAIT_EVENTS), cursor: page.cursor };
}

/** Null if the record has no such run. */
export async function readCourse(
  api: Api,
  id: string,
  before: Maybe<Course>,
  wantedJunctions: number,
): Promise<Course | null> {
  // A link may be opened before its run starts, or after it is erased. The list says so without an error.
  if ((await api.get('/v1/runs', { run: id, output: false })).runs.length === 0) return null;
  const [text, junctions, children, waits] = await Promise.all([
    api.send('GET', runPath(id)),
    readJunctions(api, id, wantedJunctions),
    api.get('/v1/runs', { parent: id, limit: MOST_CHILDREN, output: false }),
    readWaits(api, id, before?.waits).catch(() => readWaits(api, id)),
  ]);
  return { run: JSON.parse(text), sources: members(text), junctions, children, waits };
}

/** Each attempt under a run's names, oldest first. */
export function attemptsOf(run: RunDetails): Array<Partial<Run> & Attempt> {
  const earlier = run.attempts.filter(({ attempt }) => attempt < run.attempt);
  const stateAfter = (ending: Attempt['ending']) =>
    ending === 'Completed' || ending === 'Cancelled' ? ending : 'Failed';
  return [
    ...earlier.map((past) => ({ ...past, trainState: stateAfter(past.ending) }) as const),
    { ...run.attempts.find(({ attempt }) => attempt === run.attempt), ...run },
  ];
}

export function waitsOf(run: RunDetails, events: RecordedEvent[]): Wait[] {
  const attempts = attemptsOf(run);
  return events.flatMap(({ eventType, timestamp: startedAt, reason, attempt }, index) => {
    const [own, next] = [attempts.find((it) => it.attempt === attempt), events[index + 1]];
    if (!own || eventType === 'Resumed') return [];
    const following = next?.attempt === attempt ? next : undefined;
    if (eventType === 'Queued') {
      const isRepeat = events.slice(0, index).some((it) => it.eventType === 'Queued' && it.attempt === attempt);
      return isRepeat ? [] : { attempt: own.attempt, startedAt, endedAt: own.startedAt ?? own.endedAt };
    }
    const superseded = attempts[attempts.indexOf(own) + 1]?.startedAt;
    return {
      attempt: own.attempt,
      reason: reason ?? 'something',
      startedAt,
      endedAt: following?.timestamp ?? own.endedAt ?? superseded,
    };
  });
}

export const waitedMs = ({ startedAt, endedAt }: Wait, now: number) =>
  Math.max((endedAt ? Date.parse(endedAt) : now) - Date.parse(startedAt), 0);
