// Links to the ports that its arguments name. It prints their own ports, and takes an order on each line.
import { createInterface } from 'node:readline';
import { startProxy } from '../support/proxy.js';
import { newScope } from '../support/scope.js';

/** @typedef {{ verb: 'cut' | 'silence' | 'stall' | 'restore' } | { from: number, to: number }} Order */

const scope = newScope();
const links = await Promise.all(process.argv.slice(2).map((port) => startProxy(scope, Number(port))));
console.log(JSON.stringify(links.map(({ port }) => port)));
for await (const line of createInterface({ input: process.stdin })) {
  /** @type {Order} */
  const order = JSON.parse(line);
  for (const link of links) {
    if ('verb' in order) link[order.verb]();
    else if (link.targetPort === order.from) link.targetPort = order.to;
  }
}
await scope.close();
