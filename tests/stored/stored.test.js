// What each release wrote must open whole in this one. make.js says what is in it.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { resolved, runEnding } from '../alerts/alerts.js';
import { Stream, producer } from '../streams/streams.js';
import { outputOf } from '../support/child.js';
import { event, idsOf } from '../support/events.js';
import { ROOT, tempDir } from '../support/folders.js';
import { startPostgres } from '../support/postgres.js';
import { program } from '../support/programs.js';
import { Repository } from '../support/repository.js';
import { until } from '../support/until.js';
import { readContents, withFieldsOf } from './contents.js';
import { REVOKED_TOKEN, SITES, outstanding, startSites } from './sites.js';

const STORED = join(ROOT, 'tests/stored');
const samples = readdirSync(STORED).filter((name) => !name.endsWith('.js'));
assert.notDeepEqual(samples, []);
const postgres = await startPostgres({ after });

for (const sample of samples) {
  test(`what ${sample} stored`, async (t) => {
    const copy = tempDir(t);
    cpSync(join(STORED, sample), copy, { recursive: true });
    const url = await postgres.newDatabase();
    await outputOf(program('psql'), ['-Xq', '-v', 'ON_ERROR_STOP=1', '-f', join(copy, 'north.sql'), url]);
    const sites = await startSites(t, {
      north: { data_dir: join(copy, 'north'), 'record.database': url },
      south: { data_dir: join(copy, 'south') },
    });

    for (const site of SITES) {
      const hub = sites.hubs[site];
      const then = JSON.parse(readFileSync(join(copy, `${site}.json`), 'utf8'));
      const where = site === 'north' ? 'in PostgreSQL' : 'in a data directory';

      await t.test(`${where} shows all that it showed then`, async () => {
        assert.deepEqual(withFieldsOf(then, await readContents(hub)), then);
      });

      await t.test(`${where} still refuses a revoked token`, async () => {
        assert.match((await hub.get('/v1/runs', { token: REVOKED_TOKEN })).body.detail, /revoked/);
      });

      if (then.runs.open.streams) {
        await t.test(`${where} goes on from an open stream's offset, and knows its producer`, async () => {
          const stream = new Stream(hub, 'open');
          await stream.append('Größe ', producer(1, 0));
          await stream.append('drei', producer(1, 1));
          assert.equal((await stream.read({ offset: then.runs.open.streams[0].end })).text, 'drei');
        });
      }

      await t.test(`${where} goes on from its cursors, its event ids and its open run`, async () => {
        const { cursor, ...resent } = then.events[0];
        assert.deepEqual((await hub.publish({ eventType: 'Heartbeat', runs: ['open'] })).cancel, ['open']);
        const outcome = event('Cancelled', 'open');
        await hub.publish(resent, outcome);
        const later = await hub.recorded({ after: cursor });
        assert.deepEqual(idsOf(later), idsOf([...then.events.slice(1), outcome]));
        assert.deepEqual(later.at(-1).tags, { tenant: 'globex' });
      });

      await t.test(`${where} counts its files towards a quota`, async () => {
        const reports = new Repository(hub, 'reports');
        const used = Object.values(then.repositories.reports.files).reduce((sum, { size }) => sum + Number(size), 0);
        assert.equal((await hub.post('/artifactory/api/repositories/reports', { quotaBytes: used + 2 })).status, 200);
        assert.equal((await reports.put('large', 'abc')).status, 507);
        await reports.deploy('small', 'ab');
      });

      if (then.alerts) {
        await t.test(`${where} resolves its open alert, and sends a webhook only what it had not taken`, async () => {
          const ofBill = ({ trainName }) => trainName === 'Bill';
          await hub.publish(runEnding('Completed', 'Bill'));
          const ending = await resolved(hub, then.alerts.open.find(ofBill));
          await sites.pagers[site].got(3);
          const untaken = then.alerts.events.filter(ofBill).slice(1);
          assert.deepEqual(idsOf(sites.pagers[site].events()), idsOf([...untaken, ending]));
        });
      }
    }

    await t.test('federates the changes that were queued, and brings no deleted file back', async () => {
      const hubs = Object.values(sites.hubs);
      assert.deepEqual(await Promise.all(hubs.map(outstanding)), [1, 2]);
      sites.join();
      for (const hub of hubs) {
        await until('the queues to empty', async () => {
          const { files } = await hub.read('/artifactory/api/storage/shared?list&deep=1');
          assert.deepEqual(files.map(({ uri }) => uri).sort(), ['/contested', '/kept', '/north-apart', '/south-apart']);
          return (await outstanding(hub)) === 0;
        });
        for (const name of ['north-apart', 'south-apart'])
          assert.equal(await hub.read(`/artifactory/shared/${name}`), name);
      }
    });
  });
}
