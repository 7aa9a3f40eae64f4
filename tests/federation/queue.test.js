// What a sender makes of its queue: batches, deduplication and the grace period.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { apart, federate, isFrom, settled, startFederation, startSite } from '../support/federation.js';
import { latch, mentions } from '../support/gateway.js';
import { succeeds } from '../support/repository.js';
import { until } from '../support/until.js';

const numbered = (prefix, count) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`${prefix}-${n}`, `${n}`]));
const deployAll = (member, files) =>
  Promise.all(Object.entries(files).map(([path, text]) => member.deploy(path, text)));

/** How many of the numbered paths each request to the member carried. */
const batchSizes = ({ gateway }, prefix) =>
  gateway
    .mentioning(`"${prefix}-`)
    .map(({ body }) => new Set(`${body}`.match(new RegExp(`"${prefix}-\\d+`, 'g'))).size);

describe('the queue', { concurrency: 4 }, () => {
  test('outlives kill -9 of the sender', async (t) => {
    const [a, b] = await startFederation(t, 2, { 'federation.auto_full_sync': false });
    await apart([b], async () => {
      await deployAll(a, numbered('file', 5));
      await a.link(b, { status: 'NOT_AVAILABLE', queued: 5 });
      await a.hub.kill();
      await a.hub.start();
      await a.link(b, { status: 'NOT_AVAILABLE', queued: 5 });
    });
    await b.holds(numbered('file', 5));
  });

  test('goes in batches of federation.batch_size, and four times that for an urgent repository', async (t) => {
    const sites = await Promise.all([startSite(t, { 'federation.batch_size': 5 }), startSite(t)]);
    const [a, b] = await federate(sites);
    const [urgentA, urgentB] = await federate(sites, { priority: 'urgent' });
    await apart([b], () =>
      Promise.all([deployAll(a, numbered('plain', 30)), deployAll(urgentA, numbered('urgent', 50))]),
    );
    await b.holds(numbered('plain', 30));
    await urgentB.holds(numbered('urgent', 50));
    assert.equal(Math.max(...batchSizes(b, 'plain')), 5);
    assert.equal(Math.max(...batchSizes(b, 'urgent')), 20);
  });

  test('of a standard repository gives way to an urgent one, but not for ever', async (t) => {
    const sites = await Promise.all([startSite(t), startSite(t)]);
    const [[a, b], [urgent]] = [await federate(sites), await federate(sites, { priority: 'urgent' })];
    b.gateway.fault = (exchange) => mentions(exchange, 'endless') && { wait: latch().opened };
    await urgent.deploy('endless', 'x');
    await until('the urgent link to be busy', () => b.gateway.mentioning('endless').length);
    const deployedAt = performance.now();
    await a.deploy('plain', 'x');
    await b.holds({ plain: 'x' });
    // A slow machine can only lengthen this.
    assert.ok(b.gateway.mentioning('"plain"')[0].at - deployedAt > 500);
  });

  test("sends only a path's final state", async (t) => {
    const [a, b] = await startFederation(t, 2);
    b.gateway.fault = () => ({ answer: { status: 503 } });
    for (const version of ['one', 'two', 'three']) await a.deploy('file', version);
    await a.setProperties('file', { stage: 'qa' });
    await until('a try with the last change', () => b.gateway.mentioning('"stage"').length);
    await b.gateway.restore();
    await settled([a, b]);
    await b.holds({ file: 'three' });
    assert.deepEqual(await b.properties('file'), { stage: ['qa'] });
    assert.deepEqual(await b.history(), ['Created file']);
  });

  for (const cancels of [true, false]) {
    test(`${cancels ? 'cancels' : 'can be set to send'} a create and delete that no member saw`, async (t) => {
      const [a, b] = await startFederation(t, 2, { 'federation.cancel_create_delete': cancels });
      const { open, opened } = latch();
      b.gateway.fault = () => ({ wait: opened });
      await a.deploy('blocker', 'x');
      await until('the sender to be busy', () => b.gateway.mentioning('blocker').length);
      await a.deploy('fleeting', 'x');
      await a.delete('fleeting');
      await a.deploy('lasting', 'x');
      open();
      await b.holds({ blocker: 'x', lasting: 'x' });
      await settled([a, b]);
      assert.equal(b.gateway.mentioning('fleeting').length > 0, !cancels);
      assert.deepEqual((await a.fullSync('?isDry=true')).resultPaths, []);
    });
  }

  test('still sends a delete after an update, or after a delete and a create', async (t) => {
    const [a, b] = await startFederation(t, 2);
    await deployAll(a, { updated: 'old', recreated: 'old' });
    await b.holds({ updated: 'old', recreated: 'old' });
    await apart([b], async () => {
      await a.delete('recreated');
      await deployAll(a, { updated: 'new', recreated: 'new' });
      await a.delete('updated');
      await a.delete('recreated');
    });
    await b.holds({});
  });

  test('sends the delete of a file whose create arrived without an acknowledgement', async (t) => {
    const [a, b] = await startFederation(t, 2);
    a.gateway.cut();
    b.gateway.fault = (exchange) => mentions(exchange, 'unsure') && { loseAnswer: true };
    await a.deploy('unsure', 'x');
    await b.lists('unsure', 'x');
    await apart([a, b], async () => {
      await a.hub.kill();
      await a.hub.start();
      await a.delete('unsure');
    });
    await b.holds({});
  });

  test('sends the delete of a file that reached a member only through another', async (t) => {
    const [a, b, c] = await startFederation(t, 3);
    c.gateway.fault = (exchange) => isFrom(a)(exchange) && { answer: { status: 503 } };
    await a.deploy('relayed', 'x');
    await c.holds({ relayed: 'x' });
    await b.hub.kill();
    await a.delete('relayed');
    await c.gateway.restore();
    await c.holds({});
  });

  test("the grace period holds a path's second change, not its first, nor other paths", async (t) => {
    const [a, b] = await startFederation(t, 2, { 'federation.grace_period': '1h' });
    await a.deploy('busy', 'first');
    await b.holds({ busy: 'first' });
    await a.deploy('busy', 'second');
    await a.deploy('other', 'x');
    await b.holds({ busy: 'first', other: 'x' });

    await a.hub.kill();
    await a.hub.start({ 'federation.grace_period': '20ms' });
    await b.holds({ busy: 'second', other: 'x' });
  });

  test('a path that never rests is still sent, less often than it changes', async (t) => {
    const [a, b] = await startFederation(t, 2, { 'federation.grace_period': '500ms' });
    let versions = 0;
    const keepChanging = async () => {
      for (let burst = 0; burst < 5; burst++) await a.deploy('busy', `version ${++versions}`);
      return (await b.history()).length >= 4;
    };
    await until('four versions to arrive', keepChanging, { everyMs: 2 });
    await b.holds({ busy: `version ${versions}` });
    assert.ok((await b.history()).length < versions);
  });

  test('three members apply a change once each, and then send nothing', async (t) => {
    const members = await startFederation(t, 3);
    const [a, b, c] = members;
    await a.deploy('echo', 'x');
    await c.holds({ echo: 'x' });
    await settled(members);
    const sends = () => members.map(({ gateway }) => gateway.mentioning('echo').length);
    const before = sends();
    await b.deploy('marker', 'y');
    await settled(members);
    assert.deepEqual(sends(), before);
    for (const member of members) assert.deepEqual(await member.history(), ['Created echo', 'Created marker']);
  });

  test('members relay, so the survivors of a dead origin agree', async (t) => {
    const [a, b, c] = await startFederation(t, 3);
    await apart([c], async () => {
      await a.deploy('orphan', 'content');
      await b.holds({ orphan: 'content' });
      await a.hub.kill();
    });
    await c.holds({ orphan: 'content' });
  });

  test('copies, moves, folders and property changes cross too', async (t) => {
    const [a, b] = await startFederation(t, 2);
    await a.deploy('in/file', 'content', { matrix: ';stage=qa;drop=me' });
    await b.holds({ 'in/file': 'content' });
    await succeeds(b.hub.post(`${b.route('in', 'copy')}?to=/${b.key}/copy`));
    await succeeds(b.hub.post(`${b.route('in', 'move')}?to=/${b.key}/out`));
    await b.setProperties('out/file', { drop: null });
    await b.deploy('empty/', undefined, { matrix: ';kind=folder' });
    await a.holds({ 'copy/file': 'content', 'out/file': 'content' });
    await a.hasProperties('out/file', { stage: ['qa'] });
    await a.hasProperties('empty', { kind: ['folder'] });
    await settled([a, b]);
    assert.deepEqual((await a.info('')).children, (await b.info('')).children);
  });
});
