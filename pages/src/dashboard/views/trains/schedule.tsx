// A train's manifest and schedule, and the controls over its alerts.
import { members } from '../../../shared/json';
import { duration, fullTime } from '../../format';
import { trainPath } from '../../hub/api';
import type { Schedule } from '../../hub/types';
import { ActionButton } from '../../parts/action';
import { Badge, Card, type Fact, Facts, FromNow, Note } from '../../parts/layout';
import type { SentManifest } from './declared';

const MUTES = { '1h': 'An hour', '4h': '4 hours', '12h': '12 hours', '24h': 'A day', '7d': 'A week' };

interface Controls {
  train: string;
  reread: () => void;
}

export const MuteButton = ({ train, reread }: Controls) => (
  <ActionButton
    label="Mute"
    question={{
      title: 'Mute this train?',
      text: `No new alert is raised for ${train}. An open one stays until it is resolved.`,
      yes: 'Mute it',
      no: 'Not now',
      fields: (
        <label class="field">
          For how long
          <select name="until">
            {Object.entries(MUTES).map(([value, text]) => (
              <option key={value} value={value}>
                {text}
              </option>
            ))}
          </select>
        </label>
      ),
    }}
    perform={(api, values) => api.send('PUT', trainPath(train, '/mute'), { json: { until: values.get('until') } })}
    done={`${train} is muted.`}
    reread={reread}
  />
);

export const UnmuteButton = ({ train, reread }: Controls) => (
  <ActionButton
    label="Unmute"
    perform={(api) => api.send('DELETE', trainPath(train, '/mute'))}
    done={`${train} can raise alerts again.`}
    reread={reread}
  />
);

function RetireButton({ train, reread, isRetired }: Controls & { isRetired: boolean }) {
  const question = {
    title: 'Retire this schedule?',
    text: `The hub stops expecting ${train} to run, until it declares another schedule.`,
    yes: 'Retire it',
    no: 'Keep it',
  };
  return (
    <ActionButton
      label={isRetired ? 'Watch the schedule' : 'Retire the schedule'}
      question={isRetired ? undefined : question}
      perform={(api) => api.send(isRetired ? 'PUT' : 'DELETE', trainPath(train, '/schedule'))}
      done={isRetired ? 'The schedule is watched again.' : 'The schedule is retired.'}
      reread={reread}
    />
  );
}

export function ManifestCard({
  manifest,
  schedule,
  ...controls
}: Controls & { manifest?: SentManifest; schedule?: Schedule }) {
  if (!manifest)
    return (
      <Card title="Manifest">
        <Note>No worker has declared a manifest for this train.</Note>
      </Card>
    );
  const seconds = (value: unknown) => typeof value === 'number' && duration(value * 1000);
  const properties = [...members(members(manifest.source).get('properties') ?? '')].map(([key, json]): Fact => [
    `${key}`,
    <code>{json}</code>,
  ]);
  const facts: Fact[] = [
    ['Description', manifest.description],
    [
      'Schedule',
      manifest.schedule && (
        <>
          <code>{manifest.schedule}</code> <span class="muted">{manifest.timeZone ?? 'UTC'}</span>
        </>
      ),
    ],
    [
      'Not watched',
      schedule?.retired
        ? 'The schedule is retired'
        : schedule?.problem && (
            <>
              <Badge tone="warning">Unreadable</Badge> {schedule.problem}
            </>
          ),
    ],
    [
      'Next run',
      schedule?.nextRunAt && (
        <>
          {fullTime(schedule.nextRunAt)}{' '}
          <span class="muted">
            (<FromNow time={schedule.nextRunAt} />)
          </span>
        </>
      ),
    ],
    ['May start late by', manifest.schedule && seconds(schedule?.startGraceSeconds ?? manifest.startGraceSeconds)],
    ['Timeout', seconds(manifest.timeoutSeconds)],
    ['Retries', manifest.maxRetries],
    ...properties,
  ];
  return (
    <Card
      title="Manifest"
      actions={schedule?.schedule && <RetireButton {...controls} isRetired={Boolean(schedule.retired)} />}
    >
      <Facts facts={facts} />
    </Card>
  );
}
