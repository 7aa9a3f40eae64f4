import type { EventType, TrainState } from '../events.js';

type OneOrMore<Value> = Value | readonly Value[];

/** A list holds alternatives, and all the keys must match. One that is `undefined` is no filter. */
export interface Filter {
  run?: OneOrMore<string>;
  train?: OneOrMore<string>;
  /** As `KEY:VALUE`. */
  tag?: OneOrMore<string>;
  /** Different tags must all match: `{ 'tag.tenant': 'acme', 'tag.env': 'prod' }`. */
  [tag: `tag.${string}`]: OneOrMore<string> | undefined;
  /** `false` leaves outputs out. */
  output?: boolean;
}

export interface Query extends Filter {
  type?: OneOrMore<EventType | (string & {})>;
  repo?: OneOrMore<string>;
  /** Start with the state of each open run. */
  snapshot?: boolean;
  /** `now` (the default), `start` or a cursor. */
  after?: string;
  /** Read the live feed: it is faster, has no cursor, and may have gaps. */
  live?: boolean;
}

export interface RunsQuery extends Filter {
  state?: OneOrMore<TrainState>;
  parent?: OneOrMore<string>;
  /** Part of a run's id or train. */
  search?: string;
  /** ISO 8601, or a span back from now such as `24h`. */
  since?: string;
  until?: string;
  min_duration?: string;
  sort?: 'duration';
  limit?: number;
  /** The `next` of the page before. */
  after?: string;
}

export const FILTER_KEYS = ['run', 'train', 'tag', 'output'];
export const QUERY_KEYS = [...FILTER_KEYS, 'type', 'repo', 'snapshot', 'after', 'live'];
export const RUNS_KEYS = [
  ...FILTER_KEYS,
  ...'state parent search since until min_duration sort limit after'.split(' '),
];

/** A plain copy of a query. A misspelt key or an empty list would match everything, so they throw. */
export function checkedCopy<Given extends Filter>(query: Given, keys: string[]): Given {
  const entries = Object.entries(query).map(([key, value]: [string, unknown]) => {
    if (!keys.includes(key) && !/^tag\../s.test(key)) {
      throw new TypeError(`Unknown key "${key}": use ${keys.join(', ')} or tag.KEY.`);
    }
    if (Array.isArray(value) && value.length === 0) throw new TypeError(`"${key}" is an empty list.`);
    return [key, Array.isArray(value) ? [...(value as unknown[])] : value];
  });
  return Object.fromEntries(entries) as Given;
}

export function queryString(query: object): string {
  const search = new URLSearchParams();
  for (const [key, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) search.append(key, String(value));
  }
  return search.toString();
}
