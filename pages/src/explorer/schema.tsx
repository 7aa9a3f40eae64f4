// The schema, read by introspection, and shown one type at a time.
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { post } from './request';

type Reference = { kind: string; name: string; ofType: Reference };
type Field = { name: string; description?: string; type?: Reference; args?: Field[]; defaultValue?: string };
type Type = { kind: string; name: string; description?: string } & Partial<
  Record<'fields' | 'inputFields' | 'enumValues' | 'possibleTypes', Field[]>
>;
type Schema = { types: Map<string, Type>; roots: string[] };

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

/** Or why it could not be read. */
async function readSchema(token: string, signal: AbortSignal): Promise<Schema | string> {
  try {
    const { status, text } = await post({ query: INTROSPECTION }, token, signal);
    if (status === 401 || status === 403) return 'Give a token, above, to read the schema.';
    const { types, queryType, mutationType, subscriptionType } = JSON.parse(text).data.__schema;
    const roots = [queryType, mutationType, subscriptionType].flatMap((root) => root?.name ?? []);
    return { types: new Map(types.map((type: Type) => [type.name, type])), roots };
  } catch {
    return 'The schema could not be read.';
  }
}

export function SchemaBrowser({ token }: { token: string }) {
  const [schema, setSchema] = useState<Schema | string>('Loading…');
  /** The types opened on the way to the one shown. */
  const [path, setPath] = useState<string[]>([]);
  const body = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const stop = new AbortController();
    void readSchema(token, stop.signal).then((read) => stop.signal.aborted || setSchema(read));
    return () => stop.abort();
  }, [token]);
  if (typeof schema === 'string')
    return (
      <div class="schema">
        <p class="muted">{schema}</p>
      </div>
    );

  const go = (to: string[]) => {
    setPath(to);
    body.current?.scrollTo(0, 0);
    body.current?.focus();
  };
  const link = (name: string) => (
    <button class="type" onClick={() => go([...path, name])}>
      {name}
    </button>
  );
  const reference = ({ kind, name, ofType }: Reference): ComponentChildren => {
    if (kind === 'NON_NULL') return <>{reference(ofType)}!</>;
    return kind === 'LIST' ? <>[{reference(ofType)}]</> : link(name);
  };
  const signature = ({ name, args = [], type, defaultValue }: Field): ComponentChildren => (
    <>
      <span class="name">{name}</span>
      {args.length > 0 && (
        <>
          (
          {args.map((arg) => (
            <span class="argument" title={arg.description}>
              {signature(arg)}
            </span>
          ))}
          )
        </>
      )}
      {type && <>: {reference(type)}</>}
      {defaultValue && ` = ${defaultValue}`}
    </>
  );
  const section = (name: string) => {
    const { kind, description, fields, inputFields, enumValues, possibleTypes } = schema.types.get(name)!;
    return (
      <>
        <h3>
          {name} <span class="muted">{kind.toLowerCase().replace('_', ' ')}</span>
        </h3>
        {description && <p class="muted">{description}</p>}
        <ul>
          {(fields ?? inputFields ?? enumValues ?? []).map((field) => (
            <li>
              <code>{signature(field)}</code>
              {field.description && <p class="muted">{field.description}</p>}
            </li>
          ))}
          {possibleTypes?.map((member) => (
            <li>
              <code>{link(member.name)}</code>
            </li>
          ))}
        </ul>
      </>
    );
  };
  return (
    <div class="schema" tabIndex={-1} ref={body}>
      {path.length > 0 && (
        <button class="back" onClick={() => go(path.slice(0, -1))}>
          Back to {path.at(-2) ?? 'the top'}
        </button>
      )}
      {(path.length > 0 ? path.slice(-1) : schema.roots).map(section)}
    </div>
  );
}
