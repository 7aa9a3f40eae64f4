// Some work is done by one hub of a record at a time. These faults freeze that hub, and thaw it only
// when the other has taken over, so that it wakes believing that it still leads.
import { until } from '../support/until.js';
import { DATABASE } from './database.js';
import { failureOf } from './probes.js';
import { NORTH_HUBS, NORTH_RECORD } from './sites.js';

/** @typedef {import('./sites.js').Station} Station */

const BUS = ['Redis', 'broadcaster', ...['broadcaster', ...NORTH_HUBS].map((user) => `${user} to Redis`)];

/** Each lead's holder and the end of its lease, in the record. */
const LEADS = [
  { lead: "the bus writer's claim", lease: 'bus_writer, bus_writer_until FROM trackside.meta', spares: BUS },
  { lead: 'the alert lead', lease: "holder, held_until FROM trackside.readers WHERE name = 'alerts'" },
  { lead: 'the federation lead', lease: 'leader, leads_until FROM trackside.site' },
  { lead: "a webhook's lead", lease: "holder, held_until FROM trackside.readers WHERE name = 'webhook failures'" },
];
const PACE = { timeoutMs: 60_000, everyMs: 250 };

/**
 * The bus writer's claim does not name its hub, so the holder is known by what its freeze does.
 * @param {Station[]} suspects
 * @param {() => Promise<{ holder: string, endsAt: number }>} readLease
 */
async function freezeUntilTakeover(suspects, readLease) {
  const { holder } = await readLease();
  let turn = Math.max(
    0,
    suspects.findIndex(({ hub }) => holder.includes(`:${hub.port} `)),
  );
  const freezeNext = async () => {
    const { child } = suspects[turn++ % suspects.length].hub;
    child.signal('SIGSTOP');
    try {
      const [frozenAt, before] = [Date.now(), await readLease()];
      if (before.endsAt < frozenAt) return false;
      // One renewal may have left the hub before it froze. A second is another hub's.
      const ends = new Set([before.endsAt]);
      const renewed = async () => {
        const lease = await readLease();
        return (lease.holder !== before.holder || ends.add(lease.endsAt).size > 2) && lease;
      };
      return (await until(`${DATABASE} to show a new lease`, renewed, PACE)).holder !== before.holder;
    } finally {
      child.signal('SIGCONT');
    }
  };
  await until('a takeover', freezeNext, PACE);
}

/**
 * @param {import('./history.js').History} history
 * @param {import('./database.js').Database} database
 * @param {Station[]} stations
 * @returns {import('./faults.js').Fault[]}
 */
export function leadFaults(history, database, stations) {
  const suspects = stations.filter(({ site }) => site === 'north');
  return LEADS.map(({ lead, lease, spares = [] }) => {
    const readLease = async () => {
      const [holder, endsAt] = (await database.primary().sql(`SELECT ${lease}`)).split('|');
      return { holder, endsAt: Number(endsAt) };
    };
    /** @type {Promise<string | undefined>} */
    let takeover;
    return {
      target: lead,
      verb: 'freeze the hub with',
      spares: [...NORTH_RECORD, ...spares],
      comesFirst: true,
      begin: () => void (takeover = failureOf(freezeUntilTakeover(suspects, readLease))),
      async lift() {
        const during = `freeze the hub with ${lead}`;
        history.probes.push({ kind: 'takeover', subject: lead, during, failure: await takeover });
      },
    };
  });
}
