// What an empty hub shows: the commands that would fill it.
import { HUB_URL } from '../../../shared/storage';
import { Command, Curl } from '../../parts/copy';
import { usePage } from '../../state/page';

export function Welcome() {
  const needsToken = usePage().connection.session?.accessControl;
  const flags = `--hub ${HUB_URL.href.replace(/\/$/, '')}${needsToken ? ' --token "$TOKEN"' : ''}`;
  return (
    <section class="card welcome">
      <h2>No runs yet</h2>
      <p class="muted">They appear here as they start.{needsToken && ' $TOKEN needs the publish scope.'}</p>
      <h3>Run any command as a run</h3>
      <Command line={`trackside run ${flags} --train Hello -- echo hello`} />
      <h3>Or send an event from any language</h3>
      <Curl path="/v1/events" body={{ eventType: 'Completed', externalId: 'hello-1', trainName: 'Hello' }} />
      <h3>Or start a hub with sample trains in it</h3>
      <Command line="trackside demo --listen 127.0.0.1:0" />
    </section>
  );
}
