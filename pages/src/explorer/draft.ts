// What has been typed. It lasts through a reload, and an example is added to it.
import { useState } from 'preact/hooks';
import { members } from '../shared/json';
import { saveDraft, savedDraft } from '../shared/user-storage';
import { EXAMPLES } from './examples';
import { isJson } from './execution';

export interface Draft {
  query: string;
  variables: string;
}

export function useDraft() {
  const [draft, setDraft] = useState<Draft>(() => ({
    variables: '',
    ...Object.values(EXAMPLES)[0],
    ...JSON.parse(savedDraft() ?? '{}'),
  }));
  const change = (changed: Partial<Draft>) => {
    setDraft({ ...draft, ...changed });
    saveDraft(JSON.stringify({ ...draft, ...changed }));
  };
  return [draft, change] as const;
}

export function withExample({ query, variables }: Draft, name: string): Draft {
  const example = EXAMPLES[name];
  const [own, offered] = [members(variables), members(example.variables ?? '')];
  // Variables that are half typed are left as they are.
  const canAdd = (!variables.trim() || isJson(variables)) && [...offered.keys()].some((key) => !own.has(key));
  const merged = [...new Map([...offered, ...own])].map(([key, json]) => `${JSON.stringify(key)}: ${json}`);
  return {
    query: query.includes(example.query) ? query : `${query.trimEnd()}\n\n${example.query}`.trimStart(),
    variables: canAdd ? `{ ${merged.join(', ')} }` : variables,
  };
}
