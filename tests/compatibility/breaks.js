// What a later schema takes away from the clients of an earlier one.
import { apiCompare } from 'api-smart-diff';
import { buildSchema, findBreakingChanges } from 'graphql';

/**
 * @param {string} released
 * @param {string} current
 */
export const graphqlBreaks = (released, current) =>
  findBreakingChanges(buildSchema(released), buildSchema(current)).map(({ description }) => description);

/**
 * The routes with each `$ref` filled in: only there is it known whether a type is sent or received.
 * @param {any} document
 */
function routesOf(document) {
  /** @type {(key: string, value: any) => any} */
  const fillIn = (key, value) => {
    if (typeof value?.$ref !== 'string') return value;
    const { $ref, ...beside } = value;
    const names = /** @type {string} */ ($ref).split('/').slice(1);
    return fillIn(key, { ...names.reduce((part, name) => part[name], document), ...beside });
  };
  return { openapi: document.openapi, paths: JSON.parse(JSON.stringify(document.paths, fillIn)) };
}

/** @param {import('api-smart-diff').Diff} change */
function isBreak({ type, action, path, before, after }) {
  if (type === 'annotation') return false;
  // `operate` includes `cancel`.
  if (path.includes('security') && before === 'operate' && after === 'cancel') return false;
  // An error that no longer has an entry of its own is covered by `default`, or does not happen.
  if (action === 'remove' && path.at(-2) === 'responses' && /^[45]/.test(`${path.at(-1)}`)) return false;
  // A release may add event types and states.
  if (action === 'add') return type === 'breaking' && !(path.at(-2) === 'oneOf' && 'const' in after);
  // A request may leave out what it once had to give.
  if (action === 'remove' && !path.includes('responses') && path.slice(-2).includes('required')) {
    return type === 'breaking';
  }
  // The library lets an optional field go, and an answer's field change its type. Clients would not.
  return true;
}

/**
 * @param {object} released
 * @param {object} current
 */
export const openapiBreaks = (released, current) =>
  apiCompare(routesOf(released), routesOf(current))
    .diffs.filter(isBreak)
    .map(({ action, path }) => `${action} ${path.slice(1).join(' ')}`);
