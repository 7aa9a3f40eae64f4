import { Webhook } from 'standardwebhooks';
import { WEBHOOK_SECRET } from '../../alerts/receiver.js';
import { identity } from '../history.js';
import { TRAIN } from '../load.js';

/** @typedef {import('../history.js').History} History */
/** @typedef {import('../history.js').Delivery} Delivery */

/** @param {Delivery} delivery */
function eventOf({ text }) {
  const { type, data } = JSON.parse(text);
  return identity({ type, run: data.externalId, id: data.eventId });
}

/**
 * What each webhook of a site is owed, in the record's order.
 * @param {History} history
 * @param {string} site
 */
function owed({ logs, alerts }, site) {
  const log = logs.find((each) => each.site === site)?.events ?? [];
  return {
    alerts: (alerts.find((each) => each.site === site)?.events ?? []).map(identity),
    failures: log.filter(({ train, type }) => train === TRAIN && type === 'Failed').map(identity),
  };
}

/**
 * @param {string} webhook
 * @param {Delivery[]} tries
 */
function* unstableOrUnsigned(webhook, tries) {
  const signer = new Webhook(WEBHOOK_SECRET);
  const [idOfEvent, textOfId] = [new Map(), new Map()];
  for (const delivery of tries) {
    const [{ id, sentAt, signature, text }, event] = [delivery, eventOf(delivery)];
    if (signature !== signer.sign(id, new Date(sentAt * 1000), text)) yield `${webhook} got ${event} wrongly signed`;
    if ((idOfEvent.get(event) ?? id) !== id) yield `${webhook} got ${event} under two ids`;
    if ((textOfId.get(id) ?? text) !== text) yield `${webhook} got two bodies under the id ${id}`;
    idOfEvent.set(event, id);
    textOfId.set(id, text);
  }
}

/**
 * A receiver that drops repeats must be left with the log.
 * @param {string} webhook
 * @param {Delivery[]} tries
 * @param {string[]} wanted
 */
function* missingOrMisplaced(webhook, tries, wanted) {
  const got = new Set(tries.filter(({ isAccepted }) => isAccepted).map(eventOf));
  const recorded = new Set(wanted);
  if (wanted.length === 0) yield `${webhook} was owed nothing`;
  for (const event of wanted) if (!got.has(event)) yield `${webhook} never got ${event}`;
  for (const event of got) if (!recorded.has(event)) yield `${webhook} got ${event}, which the record lacks`;
  const arrivals = [...got].filter((event) => recorded.has(event));
  const early = wanted.filter((event) => got.has(event)).findIndex((event, index) => event !== arrivals[index]);
  if (early >= 0) yield `${webhook} got ${arrivals[early]} out of order`;
}

/** @param {History} history */
export function* webhooksMissNothing(history) {
  for (const site of new Set(history.logs.map((log) => log.site))) {
    for (const [name, wanted] of Object.entries(owed(history, site))) {
      const tries = history.deliveries.filter((each) => each.site === site && each.webhook === name);
      yield* unstableOrUnsigned(`the webhook ${name} of the ${site}`, tries);
      yield* missingOrMisplaced(`the webhook ${name} of the ${site}`, tries, wanted);
    }
  }
}
