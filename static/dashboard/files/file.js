// One file: what it is, its checksums and its properties.
import { h } from '../../page/dom.js';
import { copyButton } from '../export.js';
import { bytes, counted, fullTime } from '../format.js';
import { card, facts, note, runLink } from '../parts.js';

/**
 * @typedef {object} FileInfo
 * @property {string} size
 * @property {string} [mimeType]
 * @property {string} created
 * @property {string} lastModified
 * @property {string} [modifiedBy]
 * @property {Record<string, string>} checksums
 * @property {Record<string, string[]>} [properties]
 */

const CHECKSUMS = { sha256: 'SHA-256', sha1: 'SHA-1', md5: 'MD5' };

/** @param {FileInfo} file */
export function fileCards({ size, mimeType, created, lastModified, modifiedBy, checksums, properties = {} }) {
  const details = facts([
    [
      'Size',
      Number(size) < 1024
        ? counted(Number(size), 'byte')
        : `${bytes(size)} (${counted(Number(size), 'byte')})`,
    ],
    ['Type', mimeType],
    ['Created', fullTime(created)],
    ['Modified', fullTime(lastModified)],
    ['Modified by', modifiedBy],
  ]);
  const digests = facts(
    Object.entries(CHECKSUMS).map(([key, name]) => [
      name,
      h('div.line', null, h('code.wrapped', null, checksums[key]), copyButton(checksums[key], `the ${name}`)),
    ]),
  );
  /** @type {Parameters<typeof facts>[0]} */
  const pairs = Object.entries(properties).map(([key, values]) => [
    key,
    values.map((value) => (key === 'trackside.run' ? runLink(value) : h('div', null, value))),
  ]);
  return [
    h(
      'div.halves',
      null,
      card('Details', null, details),
      card('Properties', null, pairs.length > 0 ? facts(pairs) : note('It has none.')),
    ),
    card('Checksums', null, digests),
  ];
}
