import { isOutcome, logOfEachSite } from '../history.js';

/** @typedef {import('../history.js').History} History */

/** Repair may bring an outcome before the hub has noticed that its bus is gone. */
const NOTICE_WITHIN_MS = 60_000;

/** @param {string} [run] */
const sourceOf = (run = '') => run.split(':')[0];

/**
 * What a hub sheds for a slow subscriber, it counts and tells.
 * @param {History} history
 */
function* untoldShedding({ floods, subscribers }) {
  for (const { subscriber, subscription, ids, counted } of floods) {
    const { frames = [] } = subscribers.find(({ name }) => name === subscriber)?.subscriptions[subscription] ?? {};
    const places = new Map(frames.map(({ id }, place) => [id, place]));
    // A subscriber that was closed before the flood's end has been told by that.
    if (!places.has(ids.at(-1))) continue;
    const missing = ids.filter((id) => !places.has(id)).length;
    const told = frames.reduce((sum, { dropped = 0 }) => sum + dropped, 0);
    if (told < missing) yield `${subscriber} missed ${missing} events of a flood, and was told of ${told}`;
    // The count was read while the hub was still shedding, so it may be short.
    if (missing > 0 && counted === 0) yield `${subscriber} missed ${missing} events of a flood, and its hub counted 0`;
  }
}

/**
 * A worker that reports to a hub's URL counts each event that does not get there.
 * @param {History} history
 */
function* uncountedByWorkers({ lives, logs }) {
  const callers = lives.filter(({ records }) => records === 'hub');
  /** @type {Map<string, import('../history.js').Frame[]>} */
  const recorded = new Map(callers.map(({ name }) => [name, []]));
  for (const events of logOfEachSite(logs)) {
    for (const event of events) if (event.seq) recorded.get(sourceOf(event.run))?.push(event);
  }
  for (const { name, report, endings } of callers) {
    if (!report) continue;
    const own = recorded.get(name) ?? [];
    const lengths = new Map(own.filter(isOutcome).map(({ run, seq }) => [run, seq]));
    const atLeast = endings.reduce((sum, { ended }) => sum + (lengths.get(ended) ?? 2), 0);
    const [missing, counted] = [atLeast - own.length, report.shed + report.unsent];
    if (counted < missing) yield `${name} lost ${missing} events or more, and counted ${counted}`;
  }
}

/**
 * The recorded steps of each run whose worker put all of its events on the bus. Only steps count,
 * since the live feed leaves out by design a start or a retry that the outcome has overtaken.
 * @param {History} history
 */
function broadcastSteps({ lives, logs }) {
  const whole = lives.filter(({ records, report }) => records !== 'hub' && report && report.shed + report.unsent === 0);
  const sources = new Set(whole.map(({ name }) => name));
  /** @type {Map<string | undefined, Map<string | undefined, number>>} when each happened, by run and id */
  const steps = new Map();
  for (const { type, run, id, happenedAt = 0 } of logs.flatMap(({ events }) => events)) {
    if (type.startsWith('Junction') && sources.has(sourceOf(run)))
      steps.set(run, (steps.get(run) ?? new Map()).set(id, happenedAt));
  }
  return steps;
}

/**
 * A connection that got such a run's start and outcome got its steps too, or a `gap`, or its end.
 * A `gap` goes ahead of the backlog, and so of the run's start, but it cannot precede the lost step.
 * @param {History} history
 */
function* untoldHoles(history) {
  const steps = broadcastSteps(history);
  for (const { name, subscriptions } of history.subscribers) {
    for (const { frames, endedAt } of subscriptions.filter(({ feed }) => feed === 'live')) {
      const told = [...frames.filter(({ type }) => type === 'gap').map(({ at }) => at), endedAt];
      const started = new Set(frames.filter(({ type }) => type === 'Started').map(({ run }) => run));
      const got = new Set(frames.map(({ id }) => id));
      for (const { run, at: endAt = 0 } of frames.filter(isOutcome)) {
        if (!started.has(run)) continue;
        const isTold = (/** @type {number} */ lostAt) =>
          told.some((at) => at && at >= lostAt && at <= endAt + NOTICE_WITHIN_MS);
        if ([...(steps.get(run) ?? [])].some(([id, happenedAt]) => !got.has(id) && !isTold(happenedAt)))
          yield `${name} missed steps of ${run}, untold`;
      }
    }
  }
}

/** @param {History} history */
export function* lossIsTold(history) {
  yield* untoldShedding(history);
  yield* uncountedByWorkers(history);
  yield* untoldHoles(history);
}
