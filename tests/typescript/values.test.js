import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importSource } from './source.js';

const { toJson } = await importSource('worker/json.ts');
const { failureOf } = await importSource('worker/failure.ts');
const { checkedTags, usableName } = await importSource('worker/text.ts');
const { progressOf } = await importSource('bullmq/progress.ts');

const json = (value, maxBytes = 1000) => toJson(value, { redacted: new Set(['password']), maxBytes });

test('what JSON cannot hold becomes something that it can', () => {
  const [cycle, shared] = [{ name: 'a' }, { n: 1 }];
  cycle.self = [cycle];
  const cases = [
    [[NaN, Infinity, -Infinity], '["NaN","Infinity","-Infinity"]'],
    [2n ** 70n, '1180591620717411303424'],
    [[new Date(0), new Date(NaN)], '["1970-01-01T00:00:00.000Z",null]'],
    [{ toJSON: () => '1.10' }, '"1.10"'],
    [cycle, '{"name":"a","self":["[Circular]"]}'],
    [[shared, shared], '[{"n":1},{"n":1}]'],
    [new Map([[1, new Set('ab')]]), '{"1":["a","b"]}'],
    [[Buffer.from('hi'), new Float32Array([1, NaN])], '["aGk=",[1,"NaN"]]'],
    [new RangeError('far'), '{"name":"RangeError","message":"far"}'],
    [{ a: undefined, b: () => {}, c: [undefined, Symbol('s')] }, '{"c":[null,null]}'],
    [{ '\ud83d': 'bad \ud83d, \\ud83d and 🚂' }, '{"\ufffd":"bad \ufffd, \\\\ud83d and 🚂"}'],
    [null, undefined],
  ];
  for (const [value, expected] of cases) assert.equal(json(value), expected);
});

test('a redacted field is hidden at any depth, in any case and in any container', () => {
  const value = { a: [{ PassWord: 's' }], b: new Map([['password', 's']]), c: { toJSON: () => ({ password: 's' }) } };
  const hidden = { _redacted: true };
  assert.deepEqual(JSON.parse(json(value)), { a: [{ PassWord: hidden }], b: { password: hidden }, c: { password: hidden } });
});

test('a value that is too large, too deep or throws is replaced by a note', () => {
  const truncated = '{"_truncated":true,"_maxBytes":10}';
  assert.deepEqual([json('é'.repeat(4), 10), json('é'.repeat(5), 10)], ['"éééé"', truncated]);
  const nested = (depth, wrap) => Array.from({ length: depth }).reduce(wrap, 1);
  assert.equal(json(nested(80, (inner) => [inner, inner]), 10), truncated);
  assert.equal(json(nested(100, (inner) => [inner])).length, 201);
  assert.match(json(nested(101, (inner) => [inner])), /_unserializable.*too deeply/);
  assert.equal(json({ toJSON: () => assert.fail('secret') }), '{"_unserializable":true,"_error":"reading it threw an error"}');
});

test('a failure has its type, its message, its stack and its causes', () => {
  class QuotaError extends Error {}
  const { failureException, failureReason } = failureOf(new QuotaError('full', { cause: new TypeError('disk') }));
  assert.equal(failureException, 'QuotaError');
  assert.match(failureReason, /^full\n +at .*\nCaused by: TypeError: disk\n/s);
  assert.deepEqual(failureOf('text'), { failureException: 'Error', failureReason: 'text' });
  assert.equal(failureOf({ code: 7 }).failureReason, '{"code":7}');
  assert.equal(failureOf(undefined).failureReason, 'undefined');
  assert.match(failureOf(`start${'x'.repeat(99_999)}end`).failureReason, /^startx+\n… \d+ characters left out …\nx+end$/);
});

test("a step's name is made to fit, and a tag that does not is refused", () => {
  assert.deepEqual(['', 'a\0b', 7].map(usableName), ['(unnamed)', 'a', '7']);
  assert.ok(Buffer.byteLength(usableName('🚂'.repeat(600))) <= 512);
  assert.deepEqual(checkedTags({ a: 1, b: undefined, c: '' }), { a: '1', c: '' });
  assert.throws(() => checkedTags({ a: {} }), /The tag "a"/);
  assert.throws(() => checkedTags({ ...Array(33).fill('x') }), /32 tags/);
});

test("BullMQ's progress may be a percentage, a count or anything", () => {
  assert.deepEqual(progressOf(40), { done: 40, total: 100 });
  assert.deepEqual(progressOf(250), { done: 250 });
  assert.deepEqual(progressOf({ done: 1, total: 2, message: 'rows' }), { done: 1, total: 2, message: 'rows' });
  assert.deepEqual(progressOf({ stage: 'read' }), { done: 0, message: '{"stage":"read"}' });
});
