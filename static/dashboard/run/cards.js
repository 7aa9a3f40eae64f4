// What is known about a run, beside its timeline and its logs.
import { h } from '../../page/dom.js';
import { icon } from '../../page/icons.js';
import { jsonBlock } from '../../page/json.js';
import { copyButton, downloadLink, saveButton, saveText } from '../export.js';
import { bytes, duration, fullTime } from '../format.js';
import { card, facts, fileLink, runLink, tagLinks, trainLink } from '../parts.js';
import { PRESUMPTIONS, elapsedMs, standing } from '../run-state.js';

/** @typedef {import('../api.js').Run} Run */

/** @param {Run} run */
export function detailsCard(run) {
  const pairs = facts([
    ['Train', trainLink(run.trainName)],
    ['Started', run.startedAt && fullTime(run.startedAt)],
    ['Ended', run.endedAt && fullTime(run.endedAt)],
    ['Duration', duration(elapsedMs(run, Date.now()))],
    ['Attempt', run.attempt],
    ['Parent', run.parentId && runLink(run.parentId)],
    ['Tags', run.tags && h('div.wrap', null, tagLinks(run.tags))],
    ['Host', run.hostName],
    ['Environment', run.hostEnvironment],
    ['Executor', run.executor],
    ['Trace', run.traceparent && h('code', null, run.traceparent.split('-')[1])],
    ['Feeds', run.unlisted && 'Unlisted: it is recorded, and not broadcast'],
  ]);
  return card('Details', null, pairs);
}

/** @param {Run} run */
export function failureCard(run) {
  if (run.trainState !== 'Failed') return null;
  const [tone, title] = standing(run);
  const [, silence] = PRESUMPTIONS[run.failureException ?? ''] ?? PRESUMPTIONS.WorkerLost;
  const body = run.presumed
    ? h(
        'p',
        null,
        `${silence}, so the hub presumes that the run failed. If its true outcome arrives, that replaces this one.`,
      )
    : [
        run.failureException && h('p', null, h('code', null, run.failureException)),
        run.failureReason && h('pre', { tabindex: 0 }, run.failureReason),
      ];
  return h(
    'section.failure',
    { 'data-tone': tone, 'aria-label': 'Failure' },
    h(
      'h2',
      null,
      icon(tone),
      h('span', null, title, run.failureJunction && [' at ', h('bdi', null, run.failureJunction)]),
    ),
    body,
  );
}

/**
 * @param {string} title
 * @param {string | undefined} json
 */
export function jsonCard(title, json) {
  if (json === undefined) return null;
  const name = title.toLowerCase();
  const actions = [
    copyButton(json, `the ${name}`),
    saveButton(`the ${name}`, () => saveText(`${name}.json`, [json])),
  ];
  return card(title, actions, jsonBlock(json));
}

/**
 * @param {Array<{ repo: string, path: string, size: number }>} artifacts
 * @param {string | undefined} token
 */
export function artifactsCard(artifacts, token) {
  if (artifacts.length === 0) return null;
  const items = artifacts.map(({ repo, path, size }) =>
    h(
      'li.line',
      null,
      icon('file'),
      fileLink(repo, path, `${repo}/${path}`),
      h('span.aside', null, bytes(size)),
      downloadLink({ repo, path }, token),
    ),
  );
  return card('Artifacts', null, h('ul.artifacts', null, items));
}
