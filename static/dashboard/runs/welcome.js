// What an empty hub shows: the commands that would fill it.
import { h } from '../../page/dom.js';
import { HUB_URL } from '../api.js';
import { curl } from '../curl.js';
import { command } from '../parts.js';

/** @param {import('../connection.js').Connection} connection */
export function welcome(connection) {
  const needsToken = connection.session?.accessControl;
  const flags = `--hub ${HUB_URL.href.replace(/\/$/, '')}${needsToken ? ' --token "$TOKEN"' : ''}`;
  const event = { eventType: 'Completed', externalId: 'hello-1', trainName: 'Hello' };
  return h(
    'section.card.welcome',
    null,
    h('h2', null, 'No runs yet'),
    h('p.muted', null, 'They appear here as they start.', needsToken && ' $TOKEN needs the publish scope.'),
    h('h3', null, 'Run any command as a run'),
    command(`trackside run ${flags} --train Hello -- echo hello`),
    h('h3', null, 'Or send an event from any language'),
    curl(connection, '', 'v1/events', event),
    h('h3', null, 'Or start a hub with sample trains in it'),
    command('trackside demo --listen 127.0.0.1:0'),
  );
}
