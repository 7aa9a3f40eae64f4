// What an empty hub shows: the commands that would fill it.
import { h } from '../../page/dom.js';
import { HUB_URL } from '../api.js';
import { command } from '../parts.js';

/** @param {boolean} needsToken */
export function welcome(needsToken) {
  const hub = HUB_URL.href.replace(/\/$/, '');
  const flags = `--hub ${hub}${needsToken ? ' --token "$TOKEN"' : ''}`;
  const header = needsToken ? ' -H "Authorization: Bearer $TOKEN"' : '';
  const event = JSON.stringify({ eventType: 'Completed', externalId: 'hello-1', trainName: 'Hello' });
  const ways = [
    ['Run any command as a run', `trackside run ${flags} --train Hello -- echo hello`],
    [
      'Or send an event from any language',
      `curl ${hub}/v1/events${header} -H 'Content-Type: application/json' -d '${event}'`,
    ],
    ['Or start a hub with sample trains in it', 'trackside demo --listen 127.0.0.1:0'],
  ];
  return h(
    'section.card.welcome',
    null,
    h('h2', null, 'No runs yet'),
    h('p.muted', null, 'They appear here as they start.', needsToken && ' $TOKEN needs the publish scope.'),
    ways.map(([title, line]) => [h('h3', null, title), command(line)]),
  );
}
