// Short names for the types that are generated from the hub's OpenAPI file.
import type { paths } from './schema';

type Json<Operation> = Operation extends { responses: { 200: { content: { 'application/json': infer Body } } } }
  ? Body
  : never;

export type Route = keyof paths;
export type Answer<Path extends Route> = Json<paths[Path]['get']>;

export type Session = Answer<'/v1/session'>;
export type Run = Answer<'/v1/runs'>['runs'][number];
export type RunDetails = Answer<'/v1/runs/{externalId}'>;
export type Attempt = RunDetails['attempts'][number];
export type Attachment = RunDetails['artifacts'][number];
export type Junction = Answer<'/v1/runs/{externalId}/junctions'>['junctions'][number];
export type LogLine = Answer<'/v1/runs/{externalId}/logs'>['logs'][number];
export type Stream = Answer<'/v1/runs/{externalId}/streams'>['streams'][number];
export type RecordedEvent = Answer<'/v1/events'>['events'][number];
export type FoundLine = Answer<'/v1/logs'>['logs'][number];
export type Train = Answer<'/v1/trains'>['trains'][number];
export type Bucket = Train['buckets'][number];
export type Manifest = Answer<'/v1/manifests'>['manifests'][number];
export type Schedule = Answer<'/v1/schedules'>['schedules'][number];
export type Alert = Answer<'/v1/alerts'>['alerts'][number];
export type Failures = Answer<'/v1/failures'>;
export type FailureGroup = Failures['failures'][number];
export type Status = Answer<'/v1/status'>;
export type Webhook = Answer<'/v1/webhooks'>['webhooks'][number];
export type Repository = Answer<'/v1/federation'>['repositories'][number];
export type Link = Repository['members'][number];

/** The OpenAPI file allows `null` wherever the hub leaves a value out. */
export type Maybe<Value> = Value | null | undefined;
