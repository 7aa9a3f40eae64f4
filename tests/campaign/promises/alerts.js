/** @typedef {import('../history.js').History} History */

/**
 * Of every train, also those that fail by chance: raised and resolved take turns, under one id.
 * @param {History['alerts'][0]} alerts
 */
function* outOfTurn({ hub, events, open: listed }) {
  /** @type {Map<string, string>} */
  const open = new Map();
  const raised = new Set();
  for (const { type, train, kind, alert } of events) {
    const subject = `${kind} of ${train}`;
    if (type === 'AlertRaised') {
      if (open.has(subject) || raised.has(alert)) yield `${hub} has ${subject} raised twice`;
      open.set(subject, alert);
      raised.add(alert);
    } else {
      if (open.get(subject) !== alert) yield `${hub} has ${subject} resolved while it was not open`;
      open.delete(subject);
    }
  }
  if (`${[...open.values()].sort()}` !== `${listed.toSorted()}`)
    yield `${hub} lists other open alerts than its log has`;
}

/** @param {History} history */
export function* alertsComeOnce({ alerts, troubles }) {
  if (troubles.length === 0) yield 'no alert was caused';
  for (const view of alerts) {
    yield* outOfTurn(view);
    for (const { train, kind, times } of troubles.filter(({ site }) => site === view.site)) {
      const own = view.events.filter((event) => event.train === train);
      if (own.some((event) => event.kind !== kind)) yield `${view.hub} has an alert of ${train} that had no cause`;
      for (const type of ['AlertRaised', 'AlertResolved']) {
        const { length } = own.filter((event) => event.kind === kind && event.type === type);
        if (length !== times) yield `${train} was ${kind} ${times} times, and ${view.hub} has ${length} ${type}`;
      }
    }
  }
}
