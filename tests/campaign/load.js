// The runs of a campaign: scripts for the workers, and courses sent to each hub over HTTP.
import { COURSES } from './courses.js';
import { repeat } from './repeat.js';

export const TRAIN = 'Work';
const TURN_MS = 100;
const POST_EVERY_MS = 300;

/**
 * Most take a while, so that a fault finds some of them open.
 * @type {Array<(sleepMs: number) => object>}
 */
const SCRIPTS = [
  () => ({}),
  (sleepMs) => ({ steps: [{ sleepMs }], output: { sleepMs } }),
  (sleepMs) => ({ steps: [{ sleepMs }], tags: { tenant: 'acme' } }),
  (sleepMs) => ({ steps: [{ junction: 'load', steps: [{ sleepMs }] }] }),
  (sleepMs) => ({ steps: [{ progress: [1, 2] }, { log: 'half way' }, { sleepMs }] }),
  (sleepMs) => ({ steps: [{ sleepMs }, { fail: 'as scripted' }] }),
  (sleepMs) => ({ steps: [{ sleepMs }, { failUntilAttempt: 2 }], retries: 1 }),
  (millis) => ({ steps: [{ wait: { reason: 'a timer', seconds: 1, millis } }] }),
  (sleepMs) => ({ steps: [{ sleepMs }], redeliverSeconds: 2 }),
];

/** Of the runs of a worker that writes streams. */
const STREAMS_ONE_IN = 8;

/**
 * @param {import('./workers.js').WorkerProcess} worker
 * @param {import('./random.js').Random} random
 * @returns {import('./history.js').WrittenStream}
 */
function beginStreamingRun(worker, random) {
  const pieces = Array.from({ length: 4 }, () => `${random.below(1e9)},`.repeat(1 + random.below(50)));
  const writes = pieces.map((write) => ({ write, sleepMs: random.below(200) }));
  const last = random.below(4) === 0 ? { fail: 'as scripted' } : { closeStream: true };
  const run = worker.begin({ train: TRAIN, steps: [...writes, last] });
  const { site, language } = worker.role;
  return { site, run, writer: language, written: pieces.join(''), acknowledged: 0, reads: {} };
}

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {object} plan
 * @param {import('./workers.js').WorkerProcess[]} plan.workers
 * @param {import('./sites.js').Station[]} plan.stations
 * @param {import('./random.js').Random} plan.random
 * @param {number} plan.rate the workers' runs in a second
 * @param {import('./history.js').History} plan.history
 */
export function startLoad(owner, { workers, stations, random, rate, history: { acknowledged, streams } }) {
  let runs = 0;
  const deal = () => {
    for (let dealt = 0; dealt < (rate * TURN_MS) / 1000; dealt += 1) {
      const worker = random.pick(workers);
      const script = random.pick(SCRIPTS)(random.below(600));
      if (!worker.takesRuns) continue;
      if (worker.role.streams && random.below(STREAMS_ONE_IN) === 0) streams.push(beginStreamingRun(worker, random));
      else worker.begin({ train: TRAIN, ...script });
      runs += 1;
    }
  };

  /** @param {import('./sites.js').Station} station */
  const publisher = ({ name, site, hub }) => {
    let sent = 0;
    /** @type {Array<{ eventId: string }>} sent again until they are acknowledged */
    let events = [];
    /** @type {import('./courses.js').Course[]} what is left of each */
    let courses = [];
    return async () => {
      if (events.length === 0) {
        courses = [...courses.filter((turns) => turns.length > 0), COURSES[sent % COURSES.length](`${name}:${sent++}`)];
        events = courses.flatMap((turns) => turns.shift() ?? []).map((each) => ({ ...each, trainName: TRAIN }));
      }
      const answer = await hub.post('/v1/events', events).catch(() => undefined);
      if (answer?.status !== 200) return;
      acknowledged.push(...events.splice(0).map(({ eventId }) => ({ site, id: eventId })));
      runs += 1;
    };
  };

  const stops = [
    repeat(owner, TURN_MS, deal),
    ...stations.map((station) => repeat(owner, POST_EVERY_MS, publisher(station))),
  ];
  return { runs: () => runs, stop: () => Promise.all(stops.map((stop) => stop())) };
}
