// Job schedulers and repeatable jobs, as the schedules of trains. What a hub cannot follow is left out.
import type { Manifest } from '../worker/manifest.js';
import { usableName } from '../worker/text.js';
import type { Repeat } from './shapes.js';

export type Schedule = Pick<Manifest, 'schedule' | 'timeZone'>;

/** A queue may have a scheduler for each customer. Any few of them show that the train is alive. */
const MOST_PARTS = 20;

/** Each train's schedule. One that ends before `horizon` is withdrawn early, so that its end pages nobody. */
export function schedulesOf(repeats: Repeat[], now: number, horizon: number): Map<string, Schedule> {
  const byTrain = new Map<string, Repeat[]>();
  for (const repeat of repeats) {
    const { name, startDate, endDate, limit, iterationCount = 0 } = repeat;
    const hasBegun = !startDate || new Date(startDate).getTime() <= now;
    const goesOn = (!endDate || endDate > horizon) && (!limit || iterationCount < limit);
    const train = usableName(name);
    if (hasBegun && goesOn) (byTrain.get(train) ?? byTrain.set(train, []).get(train))?.push(repeat);
  }
  return new Map([...byTrain].map(([train, own]) => [train, scheduleOf(own)]));
}

function scheduleOf(repeats: Repeat[]): Schedule {
  // Without `tz`, BullMQ goes by the zone of its process.
  const local = Intl.DateTimeFormat().resolvedOptions().timeZone;
  // A manifest has one zone.
  const [timeZone] = repeats.flatMap(({ pattern, tz }) => (pattern ? [tz || local] : [])).sort();
  const parts = repeats.flatMap(({ pattern, tz, every }) => {
    if (pattern) return (tz || local) === timeZone ? [pattern.trim()] : [];
    return Number(every) > 0 ? [`@every ${Math.ceil(Number(every) / 1000)}s`] : [];
  });
  const schedule = [...new Set(parts)].sort().slice(0, MOST_PARTS).join('; ');
  return schedule ? { schedule, timeZone } : {};
}
