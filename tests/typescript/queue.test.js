import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importSource } from './source.js';

const { RankedQueue } = await importSource('sender/queue.ts');

const [STEP, START, OUTCOME] = [0, 1, 2];
const linesOf = (queue) => queue.peek(Infinity, Infinity).map(({ line }) => line);

function filled(mostEntries, mostBytes, ...messages) {
  const queue = new RankedQueue(mostEntries, mostBytes, () => {});
  for (const [line, rank, more] of messages) queue.push({ line, rank, ...more });
  return queue;
}

test('a full queue gives up its oldest message of the lowest rank, and keeps the order of the rest', () => {
  const queue = filled(4, 99, ['s1', START], ['a', STEP], ['b', STEP], ['s2', START], ['o1', OUTCOME]);
  assert.deepEqual(linesOf(queue), ['s1', 'b', 's2', 'o1']);
  for (const line of ['o2', 'o3']) queue.push({ line, rank: OUTCOME });
  assert.deepEqual([linesOf(queue), queue.shed], [['s2', 'o1', 'o2', 'o3'], 3]);
});

test('a newcomer with nothing below it goes itself', () => {
  assert.deepEqual(linesOf(filled(2, 99, ['a', START], ['b', START], ['c', START], ['d', STEP])), ['a', 'b']);
});

test('newer progress replaces older, goes to the back, and is no loss', () => {
  const queue = filled(9, 99, ['1', STEP, { key: 'r' }], ['a', STEP], ['2', STEP, { key: 'r' }]);
  assert.deepEqual([linesOf(queue), queue.shed], [['a', '2'], 0]);
});

test('short of bytes, outcomes lose their outputs, oldest first, before one is dropped', () => {
  const large = (letter) => [letter.repeat(40), OUTCOME, { slim: letter }];
  const queue = filled(9, 100, large('a'), large('b'), large('c'));
  assert.deepEqual([linesOf(queue), queue.shed], [['a', 'b'.repeat(40), 'c'.repeat(40)], 0]);
});

test('what can never fit displaces nothing', () => {
  assert.deepEqual(linesOf(filled(9, 10, ['a', STEP], ['é'.repeat(6), OUTCOME])), ['a']);
});

test('a message that is shed while it is being sent, and arrives, is not counted as lost', () => {
  const queue = filled(1, 99, ['a', STEP]);
  const [onItsWay] = queue.peek(1, 99);
  queue.push({ line: 'o', rank: OUTCOME });
  queue.sent(onItsWay);
  assert.deepEqual([linesOf(queue), queue.shed], [['o'], 0]);
});

test('under any mix, the limits hold, order is kept, and every message is accounted for', () => {
  let seed = 1;
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
  const [queue, sent] = [new RankedQueue(20, 600, () => {}), []];
  for (let count = 0; count < 20_000; count++) {
    queue.push({ line: 'x'.repeat(1 + random(80)), rank: random(3), slim: random(4) ? undefined : 'x' });
    assert.ok(queue.size <= 20 && queue.bytes <= 600);
    if (random(30) > 0) continue;
    for (const entry of queue.peek(1 + random(20), 400)) {
      queue.sent(entry);
      sent.push(entry.order);
    }
  }
  assert.deepEqual(sent, sent.toSorted((a, b) => a - b));
  assert.equal(sent.length + queue.shed + queue.size, 20_000);
});
