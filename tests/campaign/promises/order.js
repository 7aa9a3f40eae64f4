import { identity, isOpen, isOutcome } from '../history.js';

/**
 * @param {string} reader
 * @param {import('../history.js').Frame[]} frames
 * @param {boolean} isLive the record keeps a late start and an outdated verdict; the live feed has neither
 */
function* repeatsAndReversals(reader, frames, isLive) {
  const seen = new Set();
  /** @type {Map<string, 'presumed' | 'true'>} */
  const endings = new Map();
  for (const event of frames.filter(({ id }) => id)) {
    const attempt = `attempt ${event.attempt} of ${event.run}`;
    // A worker's own word that it will retry shows, as a Resumed does, that it was not lost.
    const isAlive = event.type === 'Resumed' || (event.type === 'Retrying' && !event.presumed);
    // A correction may repeat an event, and withdraws whatever came before it.
    if (event.correction || (isAlive && endings.get(attempt) === 'presumed')) endings.delete(attempt);
    if (seen.has(identity(event)) && !event.correction) {
      yield `${reader} got ${event.type} ${identity(event)} twice`;
      continue;
    }
    seen.add(identity(event));
    const ending = endings.get(attempt);
    if (isOutcome(event)) {
      if (ending === 'true' && (isLive || !event.presumed))
        yield `${reader} got an outcome of ${attempt} after its true one`;
      if (ending !== 'true') endings.set(attempt, event.presumed ? 'presumed' : 'true');
    } else if (ending && (isOpen(event) || (isLive && event.type === 'Started'))) {
      yield `${reader} saw ${attempt} go back to running, by ${event.type} ${event.id}`;
    }
  }
}

/** @param {import('../history.js').History} history */
export function* onceAndForward({ subscribers }) {
  for (const { name, subscriptions } of subscribers) {
    for (const [index, { feed, frames }] of subscriptions.entries()) {
      if (feed !== 'record') yield* repeatsAndReversals(`${name}, ${feed} subscription ${index},`, frames, true);
    }
    // A cursor carries the promise across reconnections.
    const resumed = subscriptions.filter(({ feed }) => feed === 'record').flatMap(({ frames }) => frames);
    yield* repeatsAndReversals(`${name}, on the record feed,`, resumed, false);
  }
}
