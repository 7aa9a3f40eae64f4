// What is known about a run, beside its timeline and its log.
import { Icon } from '../../../shared/icon';
import { JsonBlock } from '../../../shared/json';
import { addressOf } from '../../address';
import { bytes, duration, fullTime, sum } from '../../format';
import { encodePath, runPath } from '../../hub/api';
import type { Attachment, Run } from '../../hub/types';
import { CopyButton } from '../../parts/copy';
import { DownloadLink, SaveButton } from '../../parts/download';
import { Badge, Card, type Fact, Facts } from '../../parts/layout';
import { FileLink, RunLink, TagLinks, TrainLink } from '../../parts/links';
import { elapsedMs } from '../../parts/run-state';
import { naturalOrder } from '../../parts/table';
import { isOpen } from '../../state/live-runs';
import { useNow, usePage } from '../../state/page';
import { usePoll } from '../../state/poll';
import { TIMED } from '../trains/statistics';
import { type Wait, waitedMs } from './course';

const USUAL_EVERY_MS = 300_000;

function Trace({ traceparent }: { traceparent: string }) {
  const template = usePage().connection.session?.traceUrl;
  const id = traceparent.split('-')[1] ?? traceparent;
  if (!template) return <code>{id}</code>;
  return (
    <a class="line" href={template.replaceAll('{traceId}', encodeURIComponent(id))} target="_blank" rel="noreferrer">
      <code class="clip">{id}</code>
      <Icon name="outward" />
    </a>
  );
}

export function DetailsCard({ run, waits }: { run: Run; waits: Wait[] }) {
  const now = useNow(1000, isOpen(run));
  const train = run.trainName;
  const week = usePoll(['usual', train], (api) => api.get('/v1/trains', { train, since: '7d' }), USUAL_EVERY_MS).data;
  const [usual, elapsed] = [week?.trains[0], elapsedMs(run, now)];
  const isSlow = elapsed != null && usual?.p95Ms != null && elapsed > usual.p95Ms;
  const total = (some: Wait[]) => some.length > 0 && duration(sum(some.map((wait) => waitedMs(wait, now))));
  const facts: Fact[] = [
    ['Train', <TrainLink name={train} />],
    [
      'Tags',
      run.tags && (
        <div class="wrap">
          <TagLinks tags={run.tags} />
        </div>
      ),
    ],
    ['In the queue', total(waits.filter(({ reason }) => !reason))],
    ['Started', run.startedAt && fullTime(run.startedAt)],
    ['Ended', run.endedAt && fullTime(run.endedAt)],
    [
      'Duration',
      <>
        {duration(elapsed)} {isSlow && <Badge tone="warning">Slower than usual</Badge>}
      </>,
    ],
    ['Waited', total(waits.filter(({ reason }) => reason))],
    [
      'Usually',
      usual?.p50Ms != null && (
        <a
          href={addressOf('runs', { train, ...TIMED, since: week?.since, until: week?.until })}
          title="The median and p95 of the last 7 days"
        >
          {duration(usual.p50Ms)}, and 95% within {duration(usual.p95Ms)}
        </a>
      ),
    ],
    ['Attempt', run.attempt],
    ['Parent', run.parentId && <RunLink id={run.parentId} />],
    ['Host', run.hostName],
    ['Environment', run.hostEnvironment],
    ['Executor', run.executor],
    ['Trace', run.traceparent && <Trace traceparent={run.traceparent} />],
    ['Feeds', run.unlisted && 'Unlisted: it is recorded, and not broadcast'],
  ];
  return (
    <Card title="Details">
      <Facts facts={facts} />
    </Card>
  );
}

export function JsonCard({ title, json }: { title: string; json?: string }) {
  if (json === undefined) return null;
  const name = title.toLowerCase();
  return (
    <Card
      title={title}
      actions={
        <>
          <CopyButton text={json} what={`the ${name}`} />
          <SaveButton what={`the ${name}`} fileName={`${name}.json`} read={() => [json]} />
        </>
      }
    >
      <JsonBlock json={json} />
    </Card>
  );
}

export function ArtifactsCard({ id, artifacts }: { id: string; artifacts: Attachment[] }) {
  const item = ({ repo, path, size, replaced }: Attachment) => {
    const name = path.split('/').at(-1)!;
    return (
      <li key={`${repo}/${path}`} class="line">
        <Icon name="file" />
        <div>
          <FileLink repo={repo} path={path} text={name} />
          <p class="aside wrapped">{`${repo}/${path}`.slice(0, -name.length - 1)}</p>
          {replaced && (
            <p>
              <Badge tone="warning">Replaced</Badge> The path now has other bytes than this run’s.
            </p>
          )}
        </div>
        <span class="aside size">{bytes(size)}</span>
        {/* By the run's own route, which refuses if the path has been overwritten since this was drawn. */}
        {!replaced && (
          <DownloadLink path={runPath(id, `/files/${encodePath(path)}`)} query={{ repo }} fileName={name} />
        )}
      </li>
    );
  };
  return (
    <Card title="Artifacts">
      <ul class="artifacts">{artifacts.toSorted((a, b) => naturalOrder(a.path, b.path)).map(item)}</ul>
    </Card>
  );
}
