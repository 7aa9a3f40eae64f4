import type { Message } from '../sender/message.js';
import { stringify } from './json.js';
import { checkSeconds, refuseUnknown } from './options.js';
import { checkedName } from './text.js';

/** What is declared of a train. Operators see it, and alerts go by it. */
export interface Manifest {
  trainName: string;
  description?: string;
  /** Cron, `@daily` or `@every 90s`. Join several with `;`. */
  schedule?: string;
  /** The schedule's zone, by its IANA name: UTC. */
  timeZone?: string;
  /** A run that has not started this long after its time is missed: 60. */
  startGraceSeconds?: number;
  /** A run that lasts longer is overdue. Nothing stops it. */
  timeoutSeconds?: number;
  maxRetries?: number;
  properties?: Record<string, unknown>;
}

/** Throws for a mistake that would otherwise leave the train unwatched, with no word. */
export function manifestMessage({ trainName, ...manifest }: Manifest): Message {
  const { description, schedule, timeZone, startGraceSeconds, timeoutSeconds, maxRetries, properties, ...unknown } =
    manifest;
  refuseUnknown(unknown);
  checkedName("A manifest's trainName", trainName);
  for (const [name, value] of Object.entries({ description, schedule, timeZone })) {
    if (value !== undefined && typeof value !== 'string') throw new TypeError(`\`${name}\` must be a text.`);
  }
  for (const [name, value] of Object.entries({ startGraceSeconds, timeoutSeconds, maxRetries })) {
    checkSeconds(name, value);
  }
  return { line: stringify({ eventType: 'Manifest', trainName, manifest: { ...manifest, properties } }), rank: 1 };
}
