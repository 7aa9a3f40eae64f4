// Every way to learn how a run stands, side by side.
import assert from 'node:assert/strict';
import { event, uniqueName } from './events.js';
import { fromEnum } from './protocols.js';
import { standingAfter } from './standing.js';
import { PROTOCOLS, subscribe } from './subscriber.js';
import { until } from './until.js';

/** @typedef {import('./hub.js').Hub} Hub */
/** @typedef {import('./standing.js').Standing} Standing */

/** @param {Standing} run */
const pick = ({ trainState, attempt, phase }) => ({ trainState, attempt, phase });

/**
 * @param {Hub} hub
 * @param {string} id
 */
async function askQueries(hub, id) {
  const { data } = await hub.graphql('query ($id: String!) { run(externalId: $id) { trainState attempt phase } }', {
    id,
  });
  return {
    'the run': pick(await hub.read(`/v1/runs/${encodeURIComponent(id)}`)),
    'the list': pick((await hub.read('/v1/runs', { run: id })).runs[0]),
    'a replay': standingAfter(await hub.recorded({ run: id })),
    GraphQL: { ...data.run, trainState: fromEnum(data.run.trainState), phase: fromEnum(data.run.phase) },
  };
}

/**
 * @param {Record<string, unknown>} views
 * @param {Standing} expected
 */
function assertAll(views, expected) {
  assert.deepEqual(views, Object.fromEntries(Object.keys(views).map((name) => [name, expected])));
  return true;
}

/**
 * Opens both feeds on all four protocols, spread over the hubs.
 * @param {import('./scope.js').Owner} owner
 * @param {Hub[]} hubs that share a record
 */
export async function watchEveryWay(owner, hubs) {
  /** @param {import('./hub.js').Query} query */
  const onEach = (query) =>
    Promise.all(PROTOCOLS.map((protocol, n) => subscribe(owner, protocol, hubs[n % hubs.length], query)));
  const [live, record] = [await onEach({}), await onEach({ after: 'now' })];

  return {
    live,
    record,
    /**
     * Waits until the queries, both feeds and a late subscriber all say this of a run.
     * @param {string} id
     * @param {Standing} expected
     * @returns {Promise<any>} the run, with its attempts
     */
    async agreeOn(id, expected) {
      for (const hub of hubs)
        await until(`the queries to agree on ${id}`, async () => assertAll(await askQueries(hub, id), expected));

      // Without the marker, a feed that is behind could agree by chance.
      const marker = uniqueName('marker');
      const late = await onEach({ run: [id, marker] });
      await hubs[0].publish(event('Completed', marker));
      const readers = Object.entries({ live, record, late }).flatMap(([feed, subscribers]) =>
        subscribers.map((subscriber) => ({ name: `${feed} on ${subscriber.protocol}`, subscriber })),
      );
      await Promise.all(readers.map(({ subscriber }) => subscriber.outcome(marker)));
      await until(`the feeds to agree on ${id}`, () => {
        const views = readers.map(({ name, subscriber }) => [name, standingAfter(subscriber.eventsOf(id))]);
        return assertAll(Object.fromEntries(views), expected);
      });
      await Promise.all(late.map((subscriber) => subscriber.close()));
      return hubs[0].read(`/v1/runs/${encodeURIComponent(id)}`);
    },
  };
}
