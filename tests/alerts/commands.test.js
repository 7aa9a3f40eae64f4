import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { Webhook } from 'standardwebhooks';
import { assertFields } from '../support/assertions.js';
import { tempDir } from '../support/folders.js';
import { startHub, trackside } from '../support/hub.js';
import { freePort } from '../support/ports.js';
import { until } from '../support/until.js';
import { history, judged, PROMPT, raised, resolved, scheduleOf } from './alerts.js';
import { startReceiver, WEBHOOK_SECRET, webhookTable } from './receiver.js';

/** Runs a command in a folder of its own, with this settings file. */
async function withSettings(t, text, ...args) {
  const cwd = tempDir(t);
  writeFileSync(join(cwd, 'settings.toml'), text);
  const { code, stdout, stderr } = await trackside([...args, '--config', 'settings.toml'], { cwd });
  return { code, said: stdout + stderr };
}

describe('trackside', { concurrency: true }, () => {
  test('run --schedule pages once when its crontab line stops running, and then recovers', async (t) => {
    const pager = await startReceiver(t);
    const hub = await startHub(t, PROMPT, { config: webhookTable({ url: pager.url }) });
    const flags = ['--train', 'Backup', '--schedule', '*/2 * * * * *', '--tz', 'Europe/Berlin', '--start-grace', '3'];
    async function cronFires() {
      const due = Math.ceil(Date.now() / 2000) * 2000;
      await until('the scheduled time', () => Date.now() >= due, { everyMs: 20 });
      assert.equal((await trackside(['run', '--hub', hub.url, ...flags, '--', 'true'])).code, 0);
    }
    for (let turn = 0; turn < 3; turn += 1) await cronFires();
    assert.deepEqual(pager.tried, []);
    assertFields(await scheduleOf(hub, 'Backup'), { watched: true, timeZone: 'Europe/Berlin', startGraceSeconds: 3 });

    await raised(hub, 'Backup', 'Missed', 2);
    await cronFires();
    const pages = (await pager.got(2)).map(({ text, headers }) => new Webhook(WEBHOOK_SECRET).verify(text, headers));
    assert.deepEqual(
      pages.map(({ type, data }) => `${type} ${data.trainName} ${data.alert.kind}`),
      ['AlertRaised Backup Missed', 'AlertResolved Backup Missed'],
    );
    assert.equal(pages[0].data.alert.id, pages[1].data.alert.id);
  });

  test('run --timeout raises Overdue, and lets the command finish', async (t) => {
    const hub = await startHub(t, PROMPT);
    const cwd = tempDir(t);
    const command = ['sh', '-c', 'until [ -e go ]; do sleep 0.1; done'];
    const running = trackside(['run', '--hub', hub.url, '--train', 'Slow', '--timeout', '1s', '--', ...command], {
      cwd,
    });
    const alert = await raised(hub, 'Slow', 'Overdue');
    writeFileSync(join(cwd, 'go'), '');
    assert.equal((await running).code, 0);
    await resolved(hub, alert);
    await judged(hub);
    assert.deepEqual(await history(hub, 'Slow'), ['AlertRaised Overdue', 'AlertResolved Overdue']);
  });

  test('run without those flags, as by hand, leaves the schedule as it was', async (t) => {
    const hub = await startHub(t);
    for (const flags of [['--schedule', '@daily', '--timeout', '2h'], []]) {
      await trackside(['run', '--hub', hub.url, '--train', 'Backup', ...flags, '--', 'true']);
    }
    assertFields(await scheduleOf(hub, 'Backup'), { schedule: '@daily', timeoutSeconds: 7200, watched: true });
  });

  test('run refuses what it cannot read, with the reason, and does not run the command', async (t) => {
    const cwd = tempDir(t);
    const hub = `http://127.0.0.1:${await freePort()}`;
    for (const [flags, reason] of [
      [['--schedule', '61 * * * *'], /61/],
      [['--schedule', '* * *'], /fields/],
      [['--schedule', '@daily', '--tz', 'Mars/Olympus'], /Mars\/Olympus/],
      [['--schedule', '@daily', '--start-grace', 'soon'], /start-grace/],
      [['--timeout', 'long'], /timeout/],
    ]) {
      const { code, stderr } = await trackside(['run', '--hub', hub, '--train', 'T', ...flags, '--', 'touch', 'ran'], {
        cwd,
      });
      assert.equal(code, 2, stderr);
      assert.match(stderr, reason);
    }
    assert.ok(!existsSync(join(cwd, 'ran')));
  });

  test('check passes sound webhooks without calling them, and names what is wrong with others', async (t) => {
    const { url, tried } = await startReceiver(t);
    const sound = webhookTable({ url }) + webhookTable({ name: 'chat', url, format: 'slack', secret: undefined });
    assert.equal((await withSettings(t, sound, 'check')).code, 0);
    assert.deepEqual(tried, []);
    for (const [text, reason] of [
      [webhookTable({ url: 'ftp://127.0.0.1/' }), /url/i],
      [webhookTable({ url, secret: undefined }), /secret/],
      [webhookTable({ url, secret: 'whsec_n0t base64!' }), /secret/],
      [webhookTable({ url, filter: 'type=Exploded' }), /Exploded/],
      [webhookTable({ url, filter: 'trian=Import' }), /trian/],
      [webhookTable({ url, format: 'teams' }), /teams/],
      [webhookTable({ url }).repeat(2), /pager/],
      ['[alerts]\nshare = 0.5', /span/],
      ['[alerts]\nspan = "1h"\nshare = 1.5', /share/],
      ['[alerts]\nfailures = 0', /failures/],
      ['[otlp]\nendpoint = "collector"', /endpoint/],
    ]) {
      const { code, said } = await withSettings(t, text, 'check');
      assert.notEqual(code, 0, text);
      assert.match(said, reason);
      assert.doesNotMatch(said, /n0t base64/);
    }
  });

  test('test-webhook sends a signed message, and says why one was not taken', async (t) => {
    const receiver = await startReceiver(t);
    const { url } = receiver;
    const text = webhookTable({ url }) + webhookTable({ name: 'chat', url, format: 'slack' });
    for (const name of ['pager', 'chat']) assert.equal((await withSettings(t, text, 'test-webhook', name)).code, 0);
    const [json, slack] = receiver.accepted;
    assert.equal(new Webhook(WEBHOOK_SECRET).verify(json.text, json.headers).type, 'Test');
    assert.match(slack.body.text, /test/i);

    receiver.answer = () => 403;
    const refused = await withSettings(t, text, 'test-webhook', 'pager');
    assert.equal(refused.code, 1);
    assert.match(refused.said, /403/);
    const unknown = await withSettings(t, text, 'test-webhook', 'mail');
    assert.notEqual(unknown.code, 0);
    assert.match(unknown.said, /mail/);
  });
});
