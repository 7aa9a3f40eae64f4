// What each entry of the browser's history showed, so that Back returns to the same place. It is
// held by the signed-in user's component, and the browser gets only a number.
import { useLayoutEffect, useState } from 'preact/hooks';
import { currentAddress } from '../address';

const KEPT_ENTRIES = 12;

export interface Entry {
  memory: Map<string, unknown>;
  left?: { scrollY: number; focusedHref?: string | null };
}

function currentEntry(entries: Map<number, Entry>) {
  if (typeof history.state !== 'number') history.replaceState(Math.random(), '');
  const id = history.state as number;
  const entry: Entry = entries.get(id) ?? { memory: new Map() };
  entries.delete(id);
  entries.set(id, entry);
  for (const old of [...entries.keys()].slice(0, -KEPT_ENTRIES)) entries.delete(old);
  return entry;
}

function restore({ left }: Entry, main: HTMLElement, isFirst: boolean) {
  const link = [...main.querySelectorAll('a')].find((it) => it.getAttribute('href') === left?.focusedHref);
  if (!isFirst && !main.contains(document.activeElement)) (link ?? main).focus({ preventScroll: true });
  scrollTo(0, left?.scrollY ?? 0);
}

export function useHistory() {
  const [entries] = useState(() => new Map<number, Entry>());
  const [place, setPlace] = useState(() => ({ address: currentAddress(), entry: currentEntry(entries) }));
  const { entry } = place;

  useLayoutEffect(() => {
    history.scrollRestoration = 'manual';
    restore(entry, document.querySelector('main')!, entries.size === 1);
    const move = () => {
      entry.left = { scrollY, focusedHref: document.activeElement?.getAttribute('href') };
      setPlace({ address: currentAddress(), entry: currentEntry(entries) });
    };
    addEventListener('hashchange', move);
    return () => removeEventListener('hashchange', move);
  }, [entry, entries]);
  return place;
}
