// One run. Its events say when to read the record again.
import { useState } from 'preact/hooks';
import type { TracksideEvent } from 'trackside';
import { useRedrawSoon } from '../../../shared/redraw';
import { addressOf } from '../../address';
import { runPath } from '../../hub/api';
import { ActionButton } from '../../parts/action';
import { CopyButton } from '../../parts/copy';
import { Card, Empty, Heading, Loading, Note, Trail } from '../../parts/layout';
import { RunLink, TrainLink } from '../../parts/links';
import { ProgressBar, StateBadge } from '../../parts/run-state';
import { useFeed } from '../../state/feed';
import { LiveRuns, isOpen } from '../../state/live-runs';
import { usePage, useRemembered, useTitle } from '../../state/page';
import { usePoll } from '../../state/poll';
import { ArtifactsCard, DetailsCard, JsonCard } from './cards';
import { type Course, JUNCTIONS_AT_ONCE, readCourse, waitsOf } from './course';
import { FailureCard } from './failure';
import { LogCard, useLog } from './log';
import { StreamsCard } from './streams';
import { Timeline } from './timeline';

const [MOVING_EVERY_MS, STILL_EVERY_MS] = [1500, 15_000];

function CancelButton({ id, hasChildren, reread }: { id: string; hasChildren: boolean; reread: () => void }) {
  const fields = hasChildren && (
    <label class="check">
      <input type="checkbox" name="children" />
      Also its child runs, and theirs
    </label>
  );
  return (
    <ActionButton
      label="Cancel"
      question={{
        title: 'Cancel this run?',
        text: `The worker is asked to stop ${id}.`,
        yes: 'Cancel the run',
        no: 'Let it run',
        fields,
      }}
      perform={(api, values) =>
        api.send('POST', runPath(id, '/cancel'), { query: { children: values.has('children') || undefined } })
      }
      done="The worker has been asked to stop."
      reread={reread}
    />
  );
}

export function RunView({ params }: { params: URLSearchParams }) {
  const id = params.get('id')!;
  useTitle(id);
  const { connection } = usePage();
  const mayOperate = connection.may('operate');
  const redrawSoon = useRedrawSoon();
  const [live] = useState(() => new LiveRuns());
  const [wantedJunctions, wantJunctions] = useRemembered('junctions', JUNCTIONS_AT_ONCE);

  const { data: course, reread } = usePoll<Course | null>(
    ['course'],
    (api, before) => live.caughtUpBy(() => readCourse(api, id, before, wantedJunctions)),
    (read) =>
      live.isAhead || (read && [read.run, ...read.children.runs].some(isOpen)) ? MOVING_EVERY_MS : STILL_EVERY_MS,
  );
  const run = course && live.over(course.run);
  const isGrowing = Boolean(run && isOpen(run)) || live.isAhead;
  const log = useLog(Boolean(run) && mayOperate && 'log', id, isGrowing);
  const streams = usePoll(
    Boolean(run) && ['streams'],
    (api) => api.getOfRun(id, 'streams'),
    isGrowing ? 1000 : STILL_EVERY_MS,
  );

  const take = (event: TracksideEvent) => {
    live.hear(event);
    redrawSoon();
    if (event.eventType === 'Progress' || (event.snapshot && run)) return;
    for (const poll of [{ reread }, log, streams]) poll.reread();
  };
  useFeed({ run: id }, take, reread);

  const trail = (
    <Trail
      steps={[
        <a href={addressOf('runs')}>Runs</a>,
        run && <TrainLink name={run.trainName} />,
        run?.parentId && <RunLink id={run.parentId} />,
      ]}
    />
  );
  if (!run) {
    const missing = (
      <Empty title="This run is not in the record">
        If it starts, it appears here. Finished runs leave the record after its retention.
      </Empty>
    );
    return (
      <>
        {trail}
        <Heading title={<bdi>{id}</bdi>} />
        {course === null ? missing : <Loading />}
      </>
    );
  }
  const showMore = () => {
    wantJunctions(wantedJunctions + JUNCTIONS_AT_ONCE);
    reread();
  };
  const { junctions, children, sources, waits } = course;
  const timelineActions = (
    <>
      {junctions.next && <button onClick={showMore}>More junctions</button>}
      {children.runs.length > 0 && <a href={addressOf('runs', { parent: id })}>All child runs</a>}
    </>
  );
  return (
    <>
      {trail}
      <Heading
        title={
          <>
            <bdi>{id}</bdi>
            <CopyButton text={id} what="the id" />
            <StateBadge run={run} />
          </>
        }
      >
        {isOpen(run) && (mayOperate || connection.may('cancel')) && (
          <CancelButton id={id} hasChildren={children.runs.some(isOpen)} reread={reread} />
        )}
      </Heading>
      {isOpen(run) && run.progress && (
        <div class="card run-progress">
          <ProgressBar progress={run.progress} />
        </div>
      )}
      {run.trainState === 'Failed' && <FailureCard run={run} log={log.data} />}
      <div class="columns">
        <div class="stack">
          <Card title="Timeline" actions={timelineActions}>
            <Timeline run={run} course={course} />
          </Card>
          {!!streams.data?.streams.length && <StreamsCard id={id} streams={streams.data.streams} />}
          {mayOperate ? (
            <LogCard id={id} params={params} whole={log.data} isGrowing={isGrowing} />
          ) : (
            <Card title="Logs">
              <Note>Logs, inputs and failure text need the operate scope.</Note>
            </Card>
          )}
        </div>
        <div class="stack">
          <DetailsCard run={run} waits={waitsOf(run, waits.events)} />
          <JsonCard title="Output" json={sources.get('output')} />
          <JsonCard title="Input" json={sources.get('input')} />
          {run.artifacts.length > 0 && <ArtifactsCard id={id} artifacts={run.artifacts} />}
        </div>
      </div>
    </>
  );
}
