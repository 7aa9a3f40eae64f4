import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { event, uniqueName } from '../support/events.js';
import { startHub } from '../support/hub.js';
import { keepDoing } from '../support/load.js';
import { openSocket } from '../support/socket.js';
import { PROTOCOLS, subscribe } from '../support/subscriber.js';
import { mintToken, SECRET } from '../support/tokens.js';

const hub = await startHub({ after }, { 'auth.secret': SECRET }, { token: mintToken({ scope: 'admin' }) });
const record = (message) => `${JSON.stringify(message)}\x1e`;

/** Gives `use` a token that is about to expire, and a longer one if this machine was too slow for it. */
async function beforeExpiry(use) {
  for (let seconds = 3; ; seconds *= 2) {
    const exp = Math.floor(Date.now() / 1000) + seconds;
    try {
      return await use(mintToken({ scope: 'subscribe', exp }));
    } catch (error) {
      if (Date.now() < exp * 1000 || seconds > 20) throw error;
    }
  }
}

/** For each protocol that can renew: a socket that follows one train, and how it renews. */
const RENEWERS = {
  async websocket(t, token, train) {
    const socket = await openSocket(t, `${hub.wsUrl}/ws?train=${train}&access_token=${token}`);
    return {
      socket,
      renewal: (next) => ({ type: 'auth', token: next }),
      confirmation: 'authenticated',
      unwrap: (it) => it,
    };
  },
  async graphql(t, token, train) {
    const socket = await openSocket(t, `${hub.wsUrl}/graphql`, { protocols: ['graphql-transport-ws'] });
    const query = `subscription { events(filter: { train: "${train}" }) { ...on Event { externalId } ...on Notice { type } } }`;
    socket.send({ type: 'connection_init', payload: { authToken: token } });
    socket.send({ type: 'subscribe', id: 'a', payload: { query } });
    const renewal = (next) => ({ type: 'ping', payload: { authToken: next } });
    return { socket, renewal, confirmation: 'pong', unwrap: (it) => it.payload?.data.events };
  },
  async signalr(t, token, train) {
    const socket = await openSocket(t, `${hub.wsUrl}/hubs/trax-events?train=${train}&access_token=${token}`);
    socket.send(record({ protocol: 'json', version: 1 }));
    const renewal = (next) => record({ type: 1, invocationId: '1', target: 'Authenticate', arguments: [next] });
    return { socket, renewal, confirmation: 3, unwrap: (it) => it.arguments?.[0] };
  },
};

async function renewable(t, protocol, token) {
  const trainName = uniqueName('Train');
  const { socket, renewal, confirmation, unwrap } = await RENEWERS[protocol](t, token, trainName);
  await socket.next((message) => unwrap(message)?.type === 'subscribed');
  return {
    publish: (id, fields) => hub.publish(event('Completed', `${trainName}/${id}`, { trainName, ...fields })),
    offer: (next) => socket.send(renewal(next)),
    confirmed: () => socket.next(({ type }) => type === confirmation),
    closed: socket.closed,
    async receivedUpTo(id) {
      await socket.next((message) => unwrap(message)?.externalId === `${trainName}/${id}`);
      return socket.messages.flatMap((message) => unwrap(message)?.externalId?.split('/')[1] ?? []);
    },
  };
}

describe('a token that expires', { concurrency: true }, () => {
  for (const protocol of PROTOCOLS) {
    test(`ends a ${protocol} subscription, and says so`, async (t) => {
      const subscriber = await beforeExpiry((token) => subscribe(t, protocol, hub, { run: 'none' }, { token }));
      const ending = await subscriber.ended();
      if (['websocket', 'graphql'].includes(protocol))
        assertFields(ending, { code: 4403, reason: 'the token has expired' });
      if (protocol !== 'graphql') assertFields(subscriber.notices.at(-1), { type: 'error', code: 'token_expired' });
    });
  }

  for (const protocol of Object.keys(RENEWERS)) {
    test(`can be renewed on ${protocol} under load, with no hole and no repeat`, async (t) => {
      const { witness, client, count } = await beforeExpiry(async (token) => {
        const witness = await subscribe(t, 'websocket', hub, { run: 'none' }, { token });
        const client = await renewable(t, protocol, token);
        const load = keepDoing(client.publish);
        await load.more(3);
        client.offer(mintToken({ scope: 'subscribe' }));
        await client.confirmed();
        await load.more(10);
        return { witness, client, count: await load.stop() };
      });
      await witness.ended();
      await client.publish(count);
      assert.deepEqual(
        await client.receivedUpTo(count),
        Array.from({ length: count + 1 }, (_, id) => `${id}`),
      );
    });

    test(`is replaced on ${protocol} by a narrower one, which then applies`, async (t) => {
      const client = await renewable(t, protocol, mintToken({ scope: 'subscribe' }));
      client.offer(mintToken({ scope: 'subscribe', tags: { tenant: 'acme' } }));
      await client.confirmed();
      await client.publish('theirs', { tags: { tenant: 'globex' } });
      await client.publish('ours', { tags: { tenant: 'acme' } });
      assert.deepEqual(await client.receivedUpTo('ours'), ['ours']);
    });

    test(`cannot be renewed on ${protocol} by one that may not subscribe`, async (t) => {
      const client = await renewable(t, protocol, mintToken({ scope: 'subscribe' }));
      client.offer(mintToken({ scope: 'publish' }));
      assert.equal((await client.closed()).code, 4403);
    });
  }
});
