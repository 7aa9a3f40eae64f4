// One run. Its events say when to read the record again.
import { h, memo } from '../../page/dom.js';
import { members } from '../../page/json.js';
import { actionButton } from '../action.js';
import { addressOf } from '../address.js';
import { runPath } from '../api.js';
import { copyButton } from '../export.js';
import { card, empty, heading, loading, note, runLink, trail } from '../parts.js';
import { advanced, isAhead, isOpen, progressBar, reconciled, stateBadge } from '../run-state.js';
import { artifactsCard, detailsCard, failureCard, jsonCard } from './cards.js';
import { followLogs } from './logs.js';
import { timeline } from './timeline.js';

/** @typedef {import('../api.js').Run} Run */
/** @typedef {Run & { attempts?: import('./timeline.js').Attempt[], artifacts?: any[] }} FullRun */

const JUNCTIONS_AT_ONCE = 200;
const MOST_CHILDREN = 50;

/**
 * @param {import('../api.js').Api} api
 * @param {string} id
 * @param {number} wanted
 */
async function readJunctions(api, id, wanted) {
  /** @type {{ items: import('./timeline.js').Junction[], next?: string }} */
  const read = { items: [] };
  do {
    const page = await api.get(runPath(id, '/junctions', { limit: JUNCTIONS_AT_ONCE, after: read.next }));
    read.items.push(...page.junctions);
    read.next = page.next;
  } while (read.next && read.items.length < wanted);
  return read;
}

/** @param {import('../visit.js').Visit} visit */
export function showRun(visit) {
  const { api, connection } = visit;
  const id = visit.params.get('id');
  if (!id) return location.replace(addressOf('runs'));
  /** @type {FullRun | null | undefined} null if the record has no such run */
  let run;
  /** The run's fields as they were sent. @type {Map<string | number, string>} */
  let sources = new Map();
  /** @type {Awaited<ReturnType<typeof readJunctions>>} */
  let junctions = { items: [] };
  let wantedJunctions = JUNCTIONS_AT_ONCE;
  /** @type {{ runs: Run[], next?: string }} */
  let children = { runs: [] };
  /** @type {ReturnType<typeof followLogs> | undefined} */
  let logs;

  const isMoving = () => Boolean(run && (isOpen(run) || isAhead(run))) || children.runs.some(isOpen);
  const listed = async () =>
    members(members(await api.send('GET', 'v1/runs', { run: id })).get('runs') ?? '').get(0);
  const load = async () => {
    // A link may be opened before its run starts, and the list says so without an error.
    if (!run && !(await listed())) return void (run = null);
    const [text, steps, offspring] = await Promise.all([
      api.send('GET', runPath(id)),
      readJunctions(api, id, wantedJunctions),
      api.get('v1/runs', { parent: id, limit: MOST_CHILDREN, output: false }),
    ]);
    [run, sources, junctions, children] = [
      reconciled(JSON.parse(text), run ?? undefined),
      members(text),
      steps,
      offspring,
    ];
    if (connection.may('operate')) logs ??= followLogs(visit, id, isMoving);
  };
  const reread = visit.poll(load, () => (isMoving() ? 1500 : 15_000));
  /** @param {import('../../trackside.js').TracksideEvent} event */
  const take = (event) => {
    if (run) run = advanced(run, event);
    visit.redraw();
    if (event.eventType === 'Progress' || (event.snapshot && run)) return;
    reread();
    logs?.reread();
  };
  visit.follow({ run: id }, take, reread);
  visit.tick(250, isMoving);

  const cancel = actionButton({
    label: 'Cancel',
    question: {
      title: 'Cancel this run?',
      text: `The worker is asked to stop ${id}.`,
      yes: 'Cancel the run',
      no: 'Let it run',
    },
    perform: () => api.send('POST', runPath(id, '/cancel')),
    done: 'The worker has been asked to stop.',
    reread,
  });
  const showMore = () => {
    wantedJunctions += JUNCTIONS_AT_ONCE;
    reread();
  };
  const [input, output] = [memo(jsonCard), memo(jsonCard)];

  /** @param {FullRun} shown */
  const page = (shown) => [
    heading(
      [h('bdi', null, id), copyButton(id, 'the id'), stateBadge(shown)],
      isOpen(shown) && connection.may('operate') && cancel,
    ),
    isOpen(shown) && shown.progress && h('div.card.run-progress', null, progressBar(shown)),
    failureCard(shown),
    h(
      'div.columns',
      null,
      h(
        'div.stack',
        null,
        card(
          'Timeline',
          [
            junctions.next && h('button', { onclick: showMore }, 'More junctions'),
            children.next && h('a.button', { href: addressOf('runs', { parent: id }) }, 'All child runs'),
          ],
          timeline(shown, junctions.items, children.runs.toReversed(), Date.now()),
        ),
        logs?.describe(),
        !connection.may('operate') &&
          card('Logs', null, note('Logs, inputs and failure text need the operate scope.')),
      ),
      h(
        'div.stack',
        null,
        detailsCard(shown),
        output('Output', sources.get('output')),
        input('Input', sources.get('input')),
        artifactsCard(shown.artifacts ?? [], connection.token),
      ),
    ),
  ];
  const missing = empty(
    'This run is not in the record',
    'If it starts, it appears here. Finished runs leave the record after its retention.',
  );
  visit.show(id, () => [
    trail(h('a', { href: addressOf('runs') }, 'Runs'), run?.parentId && runLink(run.parentId)),
    run ? page(run) : [heading(h('bdi', null, id)), run === null ? missing : loading()],
  ]);
}
