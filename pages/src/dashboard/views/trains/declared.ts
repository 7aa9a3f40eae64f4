// What is declared of trains: their manifests, and their schedules as the hub watches them.
import { members } from '../../../shared/json';
import type { Api } from '../../hub/api';
import type { Manifest, Maybe, Schedule } from '../../hub/types';

const PAGE_SIZE = 500;
const MOST_TRAINS = 5000;

/** `source` is its JSON, as it was sent. */
export type SentManifest = Manifest & { source: string };

export async function readManifests(api: Api) {
  const manifests = new Map<string, SentManifest>();
  let after: Maybe<string>;
  do {
    const page = members(await api.send('GET', '/v1/manifests', { query: { after, limit: PAGE_SIZE } }));
    for (const source of members(page.get('manifests') ?? '').values()) {
      const manifest = { ...JSON.parse(source), source };
      manifests.set(manifest.trainName, manifest);
    }
    after = JSON.parse(page.get('next') ?? 'null');
  } while (after && manifests.size < MOST_TRAINS);
  return manifests;
}

export async function readSchedules(api: Api, train?: string) {
  const schedules = new Map<string, Schedule>();
  let after: Maybe<string>;
  do {
    const page = await api.get('/v1/schedules', { train, after, limit: PAGE_SIZE });
    for (const schedule of page.schedules) schedules.set(schedule.trainName, schedule);
    after = page.next;
  } while (after && schedules.size < MOST_TRAINS);
  return schedules;
}
