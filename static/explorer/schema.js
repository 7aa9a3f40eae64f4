// The schema, read by introspection, and shown one type at a time.
import { element, h, render } from '../page/dom.js';
import { post } from './operation.js';

/** @typedef {import('../page/dom.js').Child} Child */
/** @typedef {{ kind: string, name: string, ofType: Reference }} Reference */
/** @typedef {{ name: string, description?: string, type?: Reference, args?: Field[], defaultValue?: string }} Field */
/** @typedef {{ kind: string, name: string, description?: string } & Partial<Record<'fields' | 'inputFields' | 'enumValues' | 'possibleTypes', Field[]>>} Type */

const INTROSPECTION = `{
  __schema {
    queryType { name } mutationType { name } subscriptionType { name }
    types {
      kind name description
      fields { name description type { ...Reference } args { ...Value } }
      inputFields { ...Value }
      enumValues { name description }
      possibleTypes { name }
    }
  }
}
fragment Value on __InputValue { name description defaultValue type { ...Reference } }
fragment Reference on __Type { kind name ofType { kind name ofType { kind name ofType { kind name } } } }`;

export function schemaBrowser() {
  const body = element(h('div.schema', { tabindex: -1 }));
  /** @type {Map<string, Type>} */
  let types = new Map();
  /** @type {string[]} */
  let roots = [];
  /** The types opened on the way to the one shown. @type {string[]} */
  const path = [];

  /** @param {string} [name] none goes back */
  const go = (name) => {
    if (name) path.push(name);
    else path.pop();
    draw();
    body.scrollTop = 0;
    body.focus();
  };
  /** @param {string} name */
  const link = (name) => h('button.type', { onclick: () => go(name) }, name);
  /** @type {(type: Reference) => Child} */
  const reference = ({ kind, name, ofType }) => {
    if (kind === 'NON_NULL') return [reference(ofType), '!'];
    return kind === 'LIST' ? ['[', reference(ofType), ']'] : link(name);
  };
  /** @type {(field: Field) => Child} */
  const signature = ({ name, args = [], type, defaultValue }) => [
    h('span.name', null, name),
    args.length > 0 && [
      '(',
      args.map((arg) => h('span.argument', { title: arg.description }, signature(arg))),
      ')',
    ],
    type && [': ', reference(type)],
    defaultValue && ` = ${defaultValue}`,
  ];
  /** @param {string} name */
  const section = (name) => {
    const { kind, description, fields, inputFields, enumValues, possibleTypes } = /** @type {Type} */ (
      types.get(name)
    );
    const items = (fields ?? inputFields ?? enumValues ?? []).map((field) =>
      h(
        'li',
        null,
        h('code', null, signature(field)),
        field.description && h('p.muted', null, field.description),
      ),
    );
    return [
      h('h3', null, name, ' ', h('span.muted', null, kind.toLowerCase().replace('_', ' '))),
      description && h('p.muted', null, description),
      h(
        'ul',
        null,
        items,
        possibleTypes?.map((member) => h('li', null, h('code', null, link(member.name)))),
      ),
    ];
  };
  const draw = () => {
    const back =
      path.length > 0 && h('button.back', { onclick: () => go() }, `Back to ${path.at(-2) ?? 'the top'}`);
    render(body, back, (path.length > 0 ? path.slice(-1) : roots).map(section));
  };

  /** @param {string} token */
  const load = async (token) => {
    let problem = 'The schema could not be read.';
    try {
      const { status, text } = await post({ query: INTROSPECTION }, token);
      if (status === 401 || status === 403) problem = 'Give a token, above, to read the schema.';
      const schema = JSON.parse(text).data.__schema;
      types = new Map(schema.types.map((/** @type {Type} */ type) => [type.name, type]));
      roots = [schema.queryType, schema.mutationType, schema.subscriptionType].flatMap(
        (root) => root?.name ?? [],
      );
      draw();
    } catch {
      render(body, h('p.muted', null, problem));
    }
  };
  return { body, load };
}
