import type { RunEventType } from '../events.js';
import type { Message, Rank } from '../sender/message.js';
import { stringify, toJson } from './json.js';
import { randomId, type Outlet } from './outlet.js';
import { refuseUnknown } from './options.js';
import { checkedName, checkedTags, validTraceparent, type Tags } from './text.js';

/** Which run is meant. */
export interface Identity {
  /** Random by default. An id that has been used gives that run another attempt. */
  id?: string;
  tags?: Tags;
  /** Recorded, and not broadcast. */
  input?: unknown;
  parentId?: string;
  traceparent?: string;
  /** From 1, where a job framework counts the attempts. */
  attempt?: number;
}

const RANKS: Partial<Record<RunEventType, Rank>> = {
  Queued: 1,
  Started: 1,
  Waiting: 1,
  Resumed: 1,
  Retrying: 1,
  Completed: 2,
  Failed: 2,
  Cancelled: 2,
};
const WORTH_SLIMMING = 1024;
const SHED = '{"_truncated":true,"_shed":true}';

/** One run, as the subject of events. It makes their messages, and sends nothing. */
export class Subject {
  readonly id: string;
  readonly train: string;
  readonly tags: Record<string, string> | undefined;
  readonly traceparent: string | undefined;
  attempt: number;
  /** Tells this attempt from every other with the run's id, in any process. */
  metadataId: number | undefined;
  /** The latest event's number, or nothing for a run that several processes report. */
  seq: number | undefined = 0;
  readonly #outlet: Outlet;
  /** The fields that every event has, as the start of a JSON object. */
  readonly #head: string;
  readonly #input: string | undefined;

  constructor(outlet: Outlet, train: string, identity: Identity) {
    const { id = randomId(), tags, input, parentId, traceparent, attempt = 1, ...unknown } = identity;
    refuseUnknown(unknown);
    if (!Number.isInteger(attempt) || attempt < 1) throw new TypeError('`attempt` must be a whole number, from 1.');
    this.#outlet = outlet;
    this.id = checkedName("A run's id", id);
    this.train = checkedName("A train's name", train);
    this.tags = checkedTags(tags);
    this.traceparent = validTraceparent(traceparent);
    this.attempt = attempt;
    this.#input = this.#kept(input);
    this.#head = stringify({
      externalId: id,
      trainName: train,
      tags: this.tags,
      parentId: parentId === undefined ? undefined : checkedName('`parentId`', parentId),
      traceparent: this.traceparent,
      unlisted: outlet.settings.unlisted.has(train) || undefined,
    }).slice(0, -1);
  }

  event(eventType: RunEventType, fields?: object, output?: unknown): Message {
    const { attempt, metadataId } = this;
    const rank = RANKS[eventType] ?? 0;
    const seq = eventType === 'Progress' || this.seq === undefined ? undefined : ++this.seq;
    const host = eventType === 'Started' || rank === 2 ? this.#outlet.settings.host : undefined;
    const [eventId, timestamp] = [this.#outlet.nextEventId(), now()];
    const own = stringify({ eventType, eventId, timestamp, seq, attempt, metadataId, ...host, ...fields });
    const start = `${this.#head},${own.slice(1, -1)}`;

    if (eventType === 'Progress') return { line: `${start}}`, rank, key: `${metadataId} ${this.id}` };
    if (this.#input && (eventType === 'Queued' || eventType === 'Started')) {
      return { line: `${start},"input":${this.#input}}`, rank };
    }
    const json = this.#kept(output);
    if (json === undefined) return { line: `${start}}`, rank };
    const slim = json.length > WORTH_SLIMMING ? `${start},"output":${SHED}}` : undefined;
    return { line: `${start},"output":${json}}`, rank, slim };
  }

  logLine(level: string, message: string): Message {
    const eventId = this.#outlet.nextEventId();
    const line = stringify({ eventType: 'Log', eventId, timestamp: now(), externalId: this.id, level, message });
    return { line, rank: 0 };
  }

  #kept(value: unknown): string | undefined {
    const { excluded, rules } = this.#outlet.settings;
    return value === undefined || excluded.has(this.train) ? undefined : toJson(value, rules);
  }
}

let latest = { ms: 0, text: '' };

/** Formatting a date is slow, and many events share a millisecond. */
export function now(): string {
  const ms = Date.now();
  if (ms !== latest.ms) latest = { ms, text: new Date(ms).toISOString() };
  return latest.text;
}
