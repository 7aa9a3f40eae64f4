// What a hub sends. Fields without a value are left out.

export type TrainState = 'Pending' | 'InProgress' | 'Completed' | 'Failed' | 'Cancelled';
export type Phase = 'Queued' | 'Running' | 'Waiting' | 'Retrying' | 'Ended';
export type OutcomeType = 'Completed' | 'Failed' | 'Cancelled';
export type JunctionType = `Junction${'Started' | OutcomeType}`;
export type RunEventType =
  'Queued' | 'Started' | 'Progress' | 'Waiting' | 'Resumed' | 'Retrying' | OutcomeType | JunctionType;
export type AlertType = 'AlertRaised' | 'AlertResolved';
export type EventType =
  | RunEventType
  | AlertType
  | `Artifact${'Created' | 'Updated' | 'PropertiesChanged' | 'Deleted'}`
  | `Repository${'Created' | 'Updated' | 'Deleted'}`;

/** One step of a run. */
export interface Junction {
  name: string;
  state: TrainState;
  /** From 0. A step's start and end share it. */
  position?: number;
  /** The run's attempt, in a list of steps. */
  attempt?: number;
  startedAt?: string;
  endedAt?: string;
  durationMs?: number;
  failureException?: string;
}

export interface Progress {
  done: number;
  total?: number;
  message?: string;
}

export interface Failure {
  failureJunction?: string;
  failureException?: string;
  /** Needs the `operate` scope. */
  failureReason?: string;
  /** The hub inferred this, and the truth may follow. */
  presumed?: boolean;
}

/** One incident of a train, however many runs it has. */
export interface Alert extends Omit<Failure, 'presumed'> {
  id: string;
  kind: 'Missed' | 'Overdue' | 'Failing';
  since: string;
  summary: string;
  /** Of runs, or of missed times. */
  count: number;
  /** The latest 20. */
  runs: string[];
  /** The values of each tag that are affected. */
  tags: Record<string, string[]>;
}

/** Every field that an event may have. {@link TracksideEvent} says which each type is sure of. */
export interface EventFields extends Failure {
  eventId: string;
  eventType: EventType;
  timestamp: string;
  /** The run. Alert, artifact and repository events have none. */
  externalId?: string;
  trainName?: string;
  /** How the run stands after this event. */
  trainState?: TrainState;
  /** Given while the run is `Waiting` or `Retrying`. */
  phase?: Phase;
  attempt?: number;
  seq?: number;
  metadataId?: number;
  parentId?: string;
  traceparent?: string;
  leaseSeconds?: number;
  redeliverSeconds?: number;
  waitSeconds?: number;
  /** What a `Waiting` run waits for. */
  reason?: string;
  tags?: Record<string, string>;
  progress?: Progress;
  junction?: Junction;
  alert?: Alert;
  /** As `JSON.parse` reads it, which rounds large numbers. */
  output?: unknown;
  /** The output's JSON text, exactly as it was sent. */
  outputJson?: string;
  executor?: string;
  hostName?: string;
  hostEnvironment?: string;
  repo?: string;
  path?: string;
  size?: number;
  checksums?: { sha256: string; sha1: string; md5: string };
  properties?: Record<string, string[]>;
  cursor?: string;
  /** State from before the subscription. */
  snapshot?: boolean;
  /** The record's word on the run, which overrules what the live feed said. */
  correction?: boolean;
}

type With<Type extends EventType, Sure extends keyof EventFields> = Type extends unknown
  ? EventFields & { eventType: Type } & Required<Pick<EventFields, Sure>>
  : never;
type OfRun = 'externalId' | 'trainName' | 'trainState' | 'attempt';

export type Outcome = With<OutcomeType, OfRun>;
export type RunEvent =
  | With<'Progress', OfRun | 'progress'>
  | With<JunctionType, OfRun | 'junction'>
  | With<Exclude<RunEventType, 'Progress' | JunctionType>, OfRun>;
/** It needs `operate`, and a subscription that names its type. */
export type AlertEvent = With<AlertType, 'trainName' | 'alert'>;
/** A test of `eventType` narrows it. */
export type TracksideEvent = RunEvent | AlertEvent | With<Exclude<EventType, RunEventType | AlertType>, 'repo'>;

export interface Notice {
  /** `subscribed` comes after each reconnection too. */
  type: 'subscribed' | 'gap' | 'reset';
  /** Why there is a gap. */
  reason?: 'slow' | 'bus' | 'record' | 'connection';
  dropped?: number;
  /** The keys of the query that the hub does not know. */
  ignored?: string[];
}

/** A run in the record, as its latest attempt stands. */
export interface RunRecord extends Failure {
  externalId: string;
  trainName: string;
  trainState: TrainState;
  phase: Phase;
  attempt: number;
  metadataId: number;
  parentId?: string;
  traceparent?: string;
  tags?: Record<string, string>;
  queuedAt?: string;
  startedAt?: string;
  endedAt?: string;
  durationMs?: number;
  waitReason?: string;
  waitSeconds?: number;
  cancelRequested?: boolean;
  progress?: Progress;
  input?: unknown;
  output?: unknown;
  executor?: string;
  hostName?: string;
  hostEnvironment?: string;
}

export interface RunDetails extends RunRecord {
  /** The latest hundred, oldest first. */
  attempts: Array<Failure & { attempt: number; startedAt?: string; endedAt?: string; ending?: RunEventType }>;
  artifacts: Array<{ repo: string; path: string; size: number; sha256: string }>;
}
