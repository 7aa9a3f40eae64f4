// How members join and leave, and who sends to whom.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { assertFields } from '../support/assertions.js';
import { uniqueName } from '../support/events.js';
import { Member, apart, federate, settled, startFederation, startSite } from '../support/federation.js';
import { assertRefusal } from '../support/repository.js';
import { until } from '../support/until.js';

const owner = { after };
const sites = await Promise.all([startSite(owner), startSite(owner), startSite(owner)]);
const pair = sites.slice(0, 2);
const urlsOf = (members) => members.map(({ url }) => url).sort();

const hasMembers = (member, members) =>
  until(
    `the members of ${member.url}`,
    async () => `${urlsOf((await member.settings()).members)}` === `${urlsOf(members)}`,
  );
const isDescribedAs = (member, text) => until(text, async () => (await member.settings()).description === text);

describe('membership', { concurrency: 4 }, () => {
  test('creating a federated repository creates it at its members, under their own keys', async () => {
    const [a, b] = pair.map((site) => new Member(site, uniqueName('own')));
    await a.create({ rclass: 'federated', description: 'Releases', members: [{ url: b.url, enabled: 'true' }] });
    await hasMembers(b, [a, b]);
    const settings = await b.settings();
    assertFields(settings, { key: b.key, rclass: 'federated', description: 'Releases' });
    for (const member of settings.members) assertFields(member, { enabled: true, mode: 'bidirectional' });
    await a.deploy('from-a', 'a');
    await b.deploy('from-b', 'b');
    for (const member of [a, b]) await member.holds({ 'from-a': 'a', 'from-b': 'b' });
  });

  test('a local repository that becomes federated fills its members', async () => {
    const [a, b] = pair.map((site) => new Member(site, 'grown'));
    await a.create();
    await a.deploy('old/file', 'old', { matrix: ';kept=yes' });
    await a.deploy('empty/');
    await a.configure({ rclass: 'federated', members: [{ url: b.url }] });
    await b.holds({ 'old/file': 'old' });
    await b.hasProperties('old/file', { kept: ['yes'] });
    await until('the empty folder', () => b.info('empty'));
  });

  test('a member that is added at one site is filled, and known to all', async () => {
    const [a, b] = await federate(pair);
    const c = new Member(sites[2], a.key);
    await a.deploy('early', 'early');
    await b.holds({ early: 'early' });
    await b.configure({
      description: 'Three sites',
      priority: 'urgent',
      members: [a, b, c].map(({ url }) => ({ url })),
    });
    for (const member of [a, c]) {
      await hasMembers(member, [a, b, c]);
      assertFields(await member.settings(), { description: 'Three sites', priority: 'urgent' });
    }
    await c.deploy('late', 'late');
    for (const member of [a, b, c]) await member.holds({ early: 'early', late: 'late' });
  });

  test('a repository that joins by naming one member takes nobody out', async () => {
    const [a, b] = await federate(pair);
    const c = await new Member(sites[2], a.key).create();
    await c.deploy('brought', 'c');
    await a.configure({ members: [a, b, c].map(({ url }) => ({ url })) });
    await hasMembers(b, [a, b, c]);
    await c.configure({ rclass: 'federated', members: [{ url: a.url }] });
    for (const member of [c, a, b]) await hasMembers(member, [a, b, c]);
    await b.deploy('later', 'b');
    for (const member of [a, b, c]) await member.holds({ brought: 'c', later: 'b' });
  });

  test('a member that is removed keeps its files, and exchanges no more', async () => {
    const [a, b, c] = await federate(sites);
    await a.deploy('before', 'before');
    await c.holds({ before: 'before' });
    await a.configure({ members: [{ url: a.url }, { url: b.url }] });
    await hasMembers(b, [a, b]);
    await c.deploy('outside', 'outside');
    await a.deploy('after', 'after');
    await settled([a, b]);
    for (const member of [a, b]) await member.holds({ before: 'before', after: 'after' });
    await c.holds({ before: 'before', outside: 'outside' });
  });

  test("deleting a repository takes that member out, and destroys no one else's files", async () => {
    const [a, b, c] = await federate(sites);
    await a.deploy('file', 'content');
    await Promise.all([b, c].map((member) => member.holds({ file: 'content' })));
    await a.destroy();
    for (const member of [b, c]) await hasMembers(member, [b, c]);
    await b.deploy('later', 'later');
    for (const member of [b, c]) await member.holds({ file: 'content', later: 'later' });
    assertRefusal(await a.hub.get(a.settingsRoute), 404);
  });

  test('a repository that is made again under its old key is a new one', async (t) => {
    const [a, b] = await startFederation(t, 2);
    await a.deploy('old', 'old');
    await b.holds({ old: 'old' });
    await apart([a, b], async () => {
      await b.destroy();
      await b.create();
      await b.deploy('private', 'private');
      await a.deploy('meant-for-the-old', 'x');
    });
    await until('the old link to end or fail', async () => {
      const link = (await a.status()).members.find(({ url }) => url === b.url);
      return !link || b.gateway.mentioning('meant-for-the-old').some(({ status }) => status);
    });
    await b.holds({ private: 'private' });
    await a.holds({ old: 'old', 'meant-for-the-old': 'x' });
  });

  test('a member that left can be added again, and is filled again', async () => {
    const [a, b] = await federate(pair);
    await a.deploy('file', 'content');
    await b.holds({ file: 'content' });
    await b.destroy();
    await hasMembers(a, [a]);
    await a.configure({ members: [{ url: a.url }, { url: b.url }] });
    await b.holds({ file: 'content' });
  });

  test('a disabled member gets nothing until it is enabled', async () => {
    const [a, b, c] = await federate(sites);
    const enable = (enabled) => a.configure({ members: [{ url: a.url }, { url: b.url }, { url: c.url, enabled }] });
    await enable(false);
    for (const member of [a, b]) await member.link(c, { status: 'DISABLED' });
    await a.deploy('file', 'content');
    await b.holds({ file: 'content' });
    await settled([a, b]);
    await c.holds({});
    await enable(true);
    await c.holds({ file: 'content' });
  });

  test('a receiver takes files and refuses every local write, but its settings travel', async () => {
    const [a, b] = await federate(pair, { modes: ['bidirectional', 'receiver'] });
    await a.deploy('file', 'content');
    await b.holds({ file: 'content' });
    const local = await new Member(b.hub, uniqueName('local')).create();
    await local.deploy('other', 'x');
    for (const request of [
      b.put('new', 'x'),
      b.hub.request('DELETE', b.route('file')),
      b.hub.request('PUT', `${b.route('file', 'storage')}?properties=a=1`),
      b.hub.post(`${b.route('file', 'move')}?to=/${local.key}/moved`),
      b.hub.post(`${local.route('other', 'copy')}?to=/${b.key}/copied`),
    ]) {
      const answer = await request;
      assert.ok([403, 409].includes(answer.status), answer.text);
      assertRefusal(answer, answer.status, /receiver/);
    }
    await b.configure({ description: 'Set at the receiver' });
    await isDescribedAs(a, 'Set at the receiver');
    for (const member of [a, b]) await member.holds({ file: 'content' });
  });

  test('a transmitter sends and takes nothing, in a Full Sync too, but gets settings', async () => {
    const [a, b] = await federate(pair, { modes: ['bidirectional', 'transmitter'] });
    await a.deploy('from-a', 'a');
    await b.deploy('from-b', 'b');
    await a.holds({ 'from-a': 'a', 'from-b': 'b' });
    await a.delete('from-b');
    await Promise.all([a.fullSync(), b.fullSync()]);
    await a.configure({ description: 'Set elsewhere' });
    await isDescribedAs(b, 'Set elsewhere');
    await settled([a, b]);
    await a.holds({ 'from-a': 'a' });
    await b.holds({ 'from-b': 'b' });
  });

  test('a transmitter that becomes bidirectional gets what it missed', async () => {
    const [a, b] = await federate(pair, { modes: ['bidirectional', 'transmitter'] });
    await a.deploy('missed', 'content');
    await settled([a, b]);
    await a.configure({ members: [{ url: a.url }, { url: b.url, mode: 'bidirectional' }] });
    await b.holds({ missed: 'content' });
  });

  test('settings that were changed at two sites at once end the same', async (t) => {
    const [a, b] = await startFederation(t, 2);
    await apart([a, b], async () => {
      await a.configure({ description: 'Earlier' });
      await b.configure({ description: 'Later' });
    });
    await until('one description', async () => (await a.settings()).description === (await b.settings()).description);
    assert.match((await a.settings()).description, /Earlier|Later/);
  });

  test('a member must be the address of a repository', async () => {
    const a = new Member(sites[0], 'misaddressed');
    const { url } = sites[1].gateway;
    for (const member of [
      { url: 'nonsense' },
      { url },
      { url: 'file:///artifactory/x' },
      { url: `${url}/artifactory/x`, mode: 'up' },
    ]) {
      const body = { rclass: 'federated', members: [member] };
      assertRefusal(await a.hub.request('PUT', a.settingsRoute, { body }), 400, /member|mode|url/i);
    }
  });
});
