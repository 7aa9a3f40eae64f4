// The hub that serves this page: its bus, record, connections and queues.
import { h } from '../../page/dom.js';
import { newChart } from '../chart.js';
import { bytes, compact, count, counted, duration, toSecond } from '../format.js';
import { badge, card, facts, heading, loading, note, table, tiles } from '../parts.js';

/** @typedef {{ name: string, depth: number, bytes: number, shed: Record<'step' | 'lifecycle' | 'outcome', number> }} Queue */

const EVERY_MS = 2000;
const KEPT_SAMPLES = 90;
const PROTOCOLS = {
  websocket: 'WebSocket',
  sse: 'Server-Sent Events',
  graphql: 'GraphQL',
  signalr: 'SignalR',
};

/** @type {Record<string, string>} */
const QUEUES = {
  bus: 'Waiting to go to other hubs',
  record: 'Waiting for the database',
  fanout: 'Waiting to be matched to subscriptions',
  subscribers: 'Waiting for slow subscribers',
  handlers: 'Waiting for the program’s own handlers',
};

/** @param {boolean} isUp */
const upOrDown = (isUp) => (isUp ? badge('good', 'Up') : badge('bad', 'Down'));

/** @param {string[]} texts */
const lines = (...texts) => texts.map((text) => h('div', null, text));

/** @param {number} shed */
const loss = (shed) => (shed > 0 ? badge('warning', count(shed)) : '0');

/** @type {Array<import('../parts.js').Column<Queue>>} */
const QUEUE_COLUMNS = [
  ['Queue', ({ name }) => [h('b', null, name), h('span.clip.muted', null, QUEUES[name])], '.name.widest'],
  ['Depth', (queue) => count(queue.depth), '.number'],
  ['Size', (queue) => bytes(queue.bytes), '.number'],
  ['Steps shed', ({ shed }) => loss(shed.step), '.number'],
  ['Starts shed', ({ shed }) => loss(shed.lifecycle), '.number'],
  ['Outcomes shed', ({ shed }) => loss(shed.outcome), '.number'],
];

/** @param {import('../visit.js').Visit} visit */
export function showHub(visit) {
  /** @type {any} */
  let status;
  let readAt = 0;
  /** The hub gives totals, so rates begin when the view opens. */
  const samples = Array.from({ length: KEPT_SAMPLES }, (_, index) => ({
    time: Date.now() - (KEPT_SAMPLES - index) * EVERY_MS,
    rates: /** @type {Array<number | undefined>} */ ([]),
  }));
  const load = async () => {
    const [before, since] = [status, readAt];
    [status, readAt] = [await visit.api.get('v1/status'), Date.now()];
    if (!before) return;
    // A restart takes the totals back to nothing.
    const rates = ['events', 'deliveries'].map(
      (key) => (Math.max(status[key] - before[key], 0) * 1000) / Math.max(readAt - since, 1),
    );
    samples.push({ time: readAt, rates });
    samples.shift();
  };
  visit.poll(load, () => EVERY_MS);

  const chart = newChart(visit.redraw);
  const traffic = () =>
    chart({
      name: 'Traffic',
      kind: 'lines',
      times: samples.map(({ time }) => time),
      series: [
        { name: 'Events taken in', tone: 'running', values: samples.map(({ rates }) => rates[0]) },
        { name: 'Deliveries', tone: 'retry', values: samples.map(({ rates }) => rates[1]) },
      ],
      formatValue: compact,
      formatTime: toSecond,
    });

  const body = () => {
    const { bus, record, connections } = status;
    const connected = Object.values(connections).reduce((sum, some) => sum + some, 0);
    const lag =
      record.lagEvents > 0
        ? `${counted(record.lagEvents, 'event')} and ${duration(record.lagSeconds * 1000)} behind`
        : 'up to date';
    const protocols = facts(Object.entries(PROTOCOLS).map(([key, name]) => [name, count(connections[key])]));
    const totals = facts([
      ['Events taken in', count(status.events)],
      ['Deliveries', count(status.deliveries)],
      ['Duplicates dropped', count(status.duplicates)],
      ['Unreadable messages', loss(bus.unreadable)],
      ['Runs presumed lost', loss(status.lostRuns)],
      ['Outcomes repaired', count(status.repaired)],
    ]);
    return [
      tiles([
        [
          'Hub',
          status.ready ? badge('good', 'Ready') : badge('bad', 'Not ready'),
          lines(`version ${status.version}`, `up for ${duration(Math.max(status.uptimeSeconds, 1) * 1000)}`),
        ],
        ['Bus', upOrDown(bus.up), lines(bus.kind, counted(bus.reconnects, 'reconnection'))],
        ['Record', upOrDown(record.up), lines(record.kind, lag)],
        ['Connections', count(connected), counted(status.subscriptions, 'subscription')],
      ]),
      h(
        'div.columns',
        null,
        h(
          'div.stack',
          null,
          card('Traffic', h('span.muted', null, 'per second, since this view opened'), traffic()),
          card(
            'Queues',
            null,
            table('Queues', QUEUE_COLUMNS, status.queues),
            note(
              'A full queue sheds steps, progress and logs first, then starts and retries, and outcomes last.',
            ),
          ),
        ),
        h(
          'div.stack.figures',
          null,
          card('Connections by protocol', null, protocols),
          card('Since the hub started', null, totals),
        ),
      ),
    ];
  };
  visit.show('Hub', () => [heading('Hub'), status ? body() : loading()]);
}
