// The runs that make a campaign large. They are only a start and an outcome, and no subscriber follows them.
import { repeat } from './repeat.js';

const TRAIN = 'Bulk';
const TURN_MS = 500;
const MOST_IN_A_POST = 1500;
/** The rest is posted, in equal shares to each hub. Only that is counted, since a fault may lose this. */
const SHARE_OF_THE_BUS = 0.1;

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {object} plan
 * @param {import('./workers.js').WorkerProcess[]} plan.workers
 * @param {import('./sites.js').Station[]} plan.stations
 * @param {number} plan.rate runs in a second
 * @param {(runs: number) => boolean} plan.isEnough
 * @param {import('./history.js').History} plan.history
 */
export function startBulk(owner, { workers, stations, rate, isEnough, history: { acknowledged } }) {
  const beganAt = Date.now();
  const rateOfAHub = (rate * (1 - SHARE_OF_THE_BUS)) / stations.length;
  let runs = 0;

  const broadcast = () => {
    const count = Math.ceil((rate * SHARE_OF_THE_BUS * TURN_MS) / 1000);
    const worker = workers.find(({ role, takesRuns }) => role.records === 'bus' && takesRuns);
    if (!worker || count === 0 || isEnough(runs)) return;
    worker.begin({ train: TRAIN, count });
  };

  /** @param {import('./sites.js').Station} station */
  const publisher = ({ name, site, hub }) => {
    let made = 0;
    /** @type {string[]} sent again until they are acknowledged */
    let ids = [];
    return async () => {
      const due = isEnough(runs) ? 0 : Math.floor((rateOfAHub * (Date.now() - beganAt)) / 1000) - made;
      const length = Math.min(due, MOST_IN_A_POST);
      if (ids.length === 0) ids = Array.from({ length }, () => `bulk.${name}:${made++}`);
      if (ids.length === 0) return;
      const events = ids.flatMap((externalId) =>
        ['Started', 'Completed'].map((eventType, n) => ({
          eventType,
          eventId: `${externalId}.${n}`,
          externalId,
          trainName: TRAIN,
        })),
      );
      const answer = await hub.post('/v1/events', events).catch(() => undefined);
      if (answer?.status !== 200) return;
      acknowledged.push(...events.map(({ eventId }) => ({ site, id: eventId })));
      runs += ids.splice(0).length;
    };
  };

  const stops = [broadcast, ...stations.map(publisher)].map((work) => repeat(owner, TURN_MS, work));
  return { runs: () => runs, stop: () => Promise.all(stops.map((stop) => stop())) };
}
