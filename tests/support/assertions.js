import assert from 'node:assert/strict';

/**
 * Compares the named fields and ignores the rest. `undefined` demands that a field is absent.
 * @param {Record<string, unknown>} actual
 * @param {Record<string, unknown>} expected
 */
export function assertFields(actual, expected) {
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((name) => [name, actual[name]])), expected);
}

/**
 * An answer is application/problem+json, with this status and a detail that names the cause.
 * @param {{ status: number, headers: Headers, text: string, body: any }} response
 * @param {number} status
 * @param {RegExp} cause
 */
export function assertProblem(response, status, cause) {
  assert.equal(response.status, status, response.text.slice(0, 500));
  assert.match(`${response.headers.get('content-type')}`, /^application\/problem\+json/);
  assert.equal(response.body.status, status);
  assert.match(response.body.detail, cause);
}
