import assert from 'node:assert/strict';
import { test } from 'node:test';
import { event } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { mintToken, SECRET } from '../support/tokens.js';

test('only operators learn the name of a step on the track that a decision chose', async (t) => {
  const hub = await startHub(t, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
  const onTrack = { position: 1, name: 'Decline', trackPosition: 0, nodeId: 'Decline#1', branchPath: 'Decline' };
  await hub.publish(
    event('Started', 'a'),
    event('JunctionCompleted', 'a', { junction: { position: 0, name: 'Load' } }),
    event('JunctionCompleted', 'a', { junction: onTrack }),
  );

  for (const [scope, name] of Object.entries({ subscribe: '(withheld)', operate: 'Decline' })) {
    const caller = { token: mintToken({ scope }) };
    const query = '{ junctions(externalId: "a") { items { name } } }';
    const views = [
      (await hub.get('/v1/runs/a/junctions', caller)).text,
      (await hub.get('/v1/events?after=start', caller)).text,
      (await hub.post('/graphql', { query }, caller)).text,
    ];
    for (const protocol of PROTOCOLS) {
      const subscriber = await subscribe(t, protocol, hub, { run: 'a' }, caller);
      await subscriber.until('both steps', () => subscriber.events.length === 3);
      views.push(JSON.stringify(subscriber.events));
    }
    for (const view of views) {
      assert.ok(view.includes('"Load"') && view.includes(`"${name}"`), view);
      assert.equal(view.includes('Decline'), scope === 'operate', view);
    }
  }
});
