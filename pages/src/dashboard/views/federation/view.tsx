// Federated repositories: how each link to a member is doing, and what is stuck.
import { count, sum } from '../../format';
import type { Repository } from '../../hub/types';
import { Command, Curl } from '../../parts/copy';
import { Empty, Heading, Loading, Tile, Tiles } from '../../parts/layout';
import { useTitle } from '../../state/page';
import { usePoll } from '../../state/poll';
import { RepositoryCard } from './repository';
import { EVERY_MS } from './troubles';

const Invitation = ({ isEnabled }: { isEnabled: boolean }) =>
  isEnabled ? (
    <Empty title="No federated repositories">
      <p>Create one that names the other members:</p>
      <Curl
        flags="-X PUT"
        path="/artifactory/api/repositories/reports"
        body={{ rclass: 'federated', members: [{ url: 'https://OTHER-HUB/artifactory/reports' }] }}
      />
    </Empty>
  ) : (
    <Empty title="Federation is off">
      <p>To keep files the same at several sites, give each hub the same secret:</p>
      <Command line='TRACKSIDE_FEDERATION__SECRET="$SECRET" trackside serve' />
    </Empty>
  );

function Totals({ repositories }: { repositories: Repository[] }) {
  const links = repositories.flatMap(({ members }) => members);
  const tasks = repositories.map(({ binaryTasks }) => binaryTasks);
  const [healthy, parked] = [
    links.filter(({ status }) => status === 'HEALTHY').length,
    sum(links.map((link) => link.parked)),
  ];
  const conflicts = sum(repositories.map((repository) => repository.conflicts ?? 0));
  return (
    <Tiles>
      <Tile name="Healthy links" tone={healthy < links.length && 'warning'}>
        {healthy} of {links.length}
      </Tile>
      <Tile name="Queued events">{count(sum(links.map(({ queued }) => queued)))}</Tile>
      <Tile name="Parked events" tone={parked > 0 && 'bad'}>
        {count(parked)}
      </Tile>
      <Tile name="Conflicts" tone={conflicts > 0 && 'warning'}>
        {count(conflicts)}
      </Tile>
      <Tile name="Binary tasks" detail={`${count(sum(tasks.map(({ failing }) => failing)))} failing`}>
        {count(sum(tasks.map(({ waiting }) => waiting)))}
      </Tile>
    </Tiles>
  );
}

export function FederationView() {
  useTitle('Federation');
  const { data, reread } = usePoll(['federation'], (api) => api.get('/v1/federation'), EVERY_MS);
  return (
    <>
      <Heading title="Federation">
        {data?.enabled && (
          <span class="muted wrapped">
            This member is <code>{data.publicUrl}</code>
          </span>
        )}
      </Heading>
      {!data ? (
        <Loading />
      ) : data.repositories.length === 0 ? (
        <Invitation isEnabled={data.enabled} />
      ) : (
        <Totals repositories={data.repositories} />
      )}
      {data?.repositories.map((repository) => (
        <RepositoryCard key={repository.key} repository={repository} reread={reread} />
      ))}
    </>
  );
}
