// How an operator sees federation: routes, metrics, the command and the demo.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { wrongClock } from '../support/clock.js';
import { FEDERATION, apart, federate, settled, startFederation, startSite } from '../support/federation.js';
import { startHub, trackside } from '../support/hub.js';
import { assertRefusal, digest, succeeds } from '../support/repository.js';
import { until } from '../support/until.js';

describe('status', { concurrency: 4 }, () => {
  test('routes, metrics and the command agree on a member that is behind, and on its recovery', async (t) => {
    const [a, b] = await startFederation(t, 2);
    const { hub, key } = a;
    const status = (path) => hub.read(`${FEDERATION}/status/${path}`);
    for (const path of ['updated', 'deleted', 'tagged']) await a.deploy(path, 'old');
    await settled([a, b]);
    assert.equal(await hub.metric('federation_sent_changes_total'), 3);

    await apart([b], async () => {
      await a.deploy('created', 'new');
      await a.deploy('updated', 'new');
      await a.delete('deleted');
      await a.setProperties('tagged', { stage: 'qa' });
      await a.link(b, { status: 'NOT_AVAILABLE', queued: 4, mode: 'bidirectional', enabled: true });

      assert.equal((await status('stateSummary')).federationStates.NOT_AVAILABLE, 1);
      const [federation] = (await status('stateList')).federations;
      assertFields(federation, { localRepoKey: key });
      assertFields(federation.memberInfoList[0], { repoKey: key, aggregatedStatus: 'NOT_AVAILABLE', disabled: false });
      const [connection] = (await status(`connectionStates/${key}`)).memberConnections;
      assertFields(connection, { localRepoKey: key, remoteRepoKey: key, status: 'NOT_AVAILABLE', queuedEvents: 4 });
      assert.ok(connection.lagInMs > 0 && connection.remotePlatformUrl.startsWith(b.gateway.url));
      const { localKey, mirrorEventsStatusInfo } = await status(`repo/${key}`);
      assert.equal(localKey, key);
      assertFields(mirrorEventsStatusInfo[0], {
        createEvents: 1,
        updateEvents: 1,
        deleteEvents: 1,
        propsEvents: 1,
        errorEvents: 0,
      });

      await until('the queue in the metrics', async () => (await hub.metric('federation_queued_events')) === 4);
      assert.ok((await hub.metric('federation_lag_seconds')) > 0);
      assert.equal(await hub.metric('federation_links', { status: 'NOT_AVAILABLE' }), 1);

      const { stdout } = await trackside(['federation', 'status', '--hub', hub.url]);
      assert.match(
        stdout.split('\n').find((line) => line.includes(b.url)),
        /NOT_AVAILABLE.*\b4\b/,
      );
      const asJson = JSON.parse((await trackside(['federation', 'status', '--json', '--hub', hub.url])).stdout);
      assertFields(asJson.repositories[0], { key, files: 3 });
    });

    await a.link(b, { status: 'HEALTHY', queued: 0, lagMs: 0, error: undefined });
    await until(
      'the metrics to recover',
      async () => (await hub.metric('federation_links', { status: 'HEALTHY' })) === 1,
    );
    assert.equal(await hub.metric('federation_queued_events'), 0);
  });

  test('a link is DELAYED once its oldest unsent change is past half the retention', async (t) => {
    const clock = await wrongClock(t, '+0');
    const slow = startSite(t, { 'federation.retention': '10m', 'federation.grace_period': '1h' }, { env: clock.env });
    const [a, b] = await federate(await Promise.all([slow, startSite(t)]));
    await a.deploy('busy', 'first');
    await a.sentAllTo(b);
    await a.deploy('busy', 'held by the grace period');
    await a.link(b, { status: 'HEALTHY', queued: 1 });
    clock.jump('+6m');
    await a.link(b, { status: 'DELAYED', queued: 1 });
  });

  test('a priority is set by its route, and reaches the members', async (t) => {
    const [a, b] = await startFederation(t, 2);
    const prioritize = (key, level) =>
      a.hub.request('PUT', `${FEDERATION}/prioritization/${key}?priorityLevel=${level}`);
    await succeeds(prioritize(a.key, 'URGENT'));
    await until('the member to know', async () => (await b.settings()).priority === 'urgent');
    assertRefusal(await prioritize(a.key, 'yesterday'), 400, /priority/i);
    assertRefusal(await prioritize('missing', 'high'), 404, /missing/);
    assertRefusal(await a.hub.post(`${FEDERATION}/fullSync/${a.key}?mirror=${b.url}-other`), 400, /member/);
  });

  test('without federation.secret, federation is off and says so', async (t) => {
    const hub = await startHub(t);
    assertFields(await hub.read('/v1/federation'), { enabled: false, repositories: [] });
    const { stdout, stderr } = await trackside(['federation', 'status', '--hub', hub.url]);
    assert.match(stdout + stderr, /federation\.secret/);
  });

  test('the demo has a second site, where the files of its runs arrive', async (t) => {
    const hub = await startHub(t, {}, { command: 'demo' });
    const [repository] = await until('a federated repository', async () => {
      const { repositories } = await hub.read('/v1/federation');
      return repositories.length > 0 && repositories;
    });
    const [{ url }] = repository.members;
    await hub.child.printed(new RegExp(new URL(url).host));
    const { path, checksums } = await until('a file', async () => (await hub.recorded({ type: 'ArtifactCreated' }))[0]);
    await until('it to cross', async () => {
      const response = await fetch(`${url}/${path}`);
      return digest(Buffer.from(await response.arrayBuffer())) === checksums.sha256;
    });
  });
});
