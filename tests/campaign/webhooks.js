// Each site's two webhooks, and their receiver with its faults.
import { startReceiver, webhookTable } from '../alerts/receiver.js';
import { startProxy } from '../support/proxy.js';
import { linkFaults, notHoldingRuns } from './faults.js';
import { TRAIN } from './load.js';

/** Each webhook's filter. That of `alerts` is the default. */
const FILTERS = { alerts: undefined, failures: `train=${TRAIN}&type=Failed` };
/** So that the shortest campaign has repeats. */
const REFUSE_ONE_IN = 60;

/**
 * @param {import('../support/scope.js').Owner} owner
 * @param {string} site
 * @param {import('./history.js').Delivery[]} deliveries
 */
export async function startWebhooks(owner, site, deliveries) {
  let [isRefusing, tries] = [false, 0];
  const receiver = await startReceiver(owner, ({ path, headers, text }) => {
    const isAccepted = !isRefusing && tries++ % REFUSE_ONE_IN > 0;
    const [id, sentAt, signature] = ['id', 'timestamp', 'signature'].map((name) => headers[`webhook-${name}`]);
    deliveries.push({ site, webhook: path.slice(1), id, sentAt: Number(sentAt), signature, text, isAccepted });
    receiver.tried.length = receiver.accepted.length = 0;
    return isAccepted ? 200 : 503;
  });
  const link = await startProxy(owner, Number(new URL(receiver.url).port));
  const target = `the receiver of the ${site}`;
  const refusal = { target, verb: 'get 503 from', begin: () => (isRefusing = true), lift: () => (isRefusing = false) };
  return {
    /** For the settings file of each hub of the site. */
    config: Object.entries(FILTERS)
      .map(([name, filter]) => webhookTable({ name, filter, url: `${link.url}/${name}` }))
      .join(''),
    faults: notHoldingRuns([refusal, ...linkFaults(target, link)]),
  };
}

/** @param {import('./sites.js').Station} station */
export async function hasNothingToDeliver({ hub }) {
  /** @type {{ webhooks: Array<{ behind: number }> }} */
  const { webhooks } = await hub.read('/v1/webhooks');
  return webhooks.every(({ behind }) => behind === 0);
}
