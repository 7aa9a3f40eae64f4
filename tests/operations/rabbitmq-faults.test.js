// RabbitMQ's addresses and alarms.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { wholeRun } from '../support/events.js';
import { tempDir } from '../support/folders.js';
import { settingsAsEnv, startHub, trackside } from '../support/hub.js';
import { startProxy } from '../support/proxy.js';
import { startRabbitMq } from '../support/rabbitmq.js';
import { subscribe } from '../support/subscriber.js';

const broker = await startRabbitMq({ after });
const on = (url) => ({ 'bus.amqp': url, 'bus.allow_unsigned': true, 'bus.silence': '2s' });
const check = (t, settings) => trackside(['check'], { env: settingsAsEnv(settings), cwd: tempDir(t) });

test('an address that ends in a slash means the default virtual host, and a wrong one is named', async (t) => {
  for (const ending of ['/', '/%2f']) {
    const { code, stdout } = await check(t, { ...on(broker.url + ending), 'bus.silence': '10s' });
    assert.equal(code, 0, stdout);
  }
  assert.match((await check(t, on(`${broker.url}/elsewhere`))).stdout, /FAIL.*vhost elsewhere/);
});

for (const [resource, command, alarming, usual] of [
  ['memory', 'set_vm_memory_high_watermark', '0', '0.4'],
  ['disk', 'set_disk_free_limit', '1000000GB', '50MB'],
]) {
  test(`a broker that blocks publishers over ${resource} is named as the cause, and is waited for on one connection`, async (t) => {
    const link = await startProxy(t, broker.port);
    const sender = await startHub(t, on(broker.url.replace(`:${broker.port}`, `:${link.port}`)));
    const subscriber = await subscribe(t, 'websocket', await startHub(t, on(broker.url)));
    await sender.publish(wholeRun('before'));
    await subscriber.outcome('before');
    const { connections } = link;

    await broker.control(command, alarming);
    await sender.publish(wholeRun('meanwhile'));
    await sender.child.printed(/WARN.*block/);
    // Each of these takes as long as one of the hub's own tries.
    for (let round = 0; round < 3; round++) assert.match((await check(t, on(broker.url))).stdout, /FAIL +bus.*block/);
    assert.ok(link.connections <= connections + 1, `${link.connections - connections} new connections`);

    await broker.control(command, usual);
    await subscriber.outcome('meanwhile');
    await sender.publish(wholeRun('after'));
    await subscriber.outcome('after');
    assert.equal(subscriber.eventsOf('meanwhile').length, 2);
  });
}
