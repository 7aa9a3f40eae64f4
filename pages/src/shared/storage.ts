// A browser may forbid storage. What would be kept then lasts as long as the page.

type Place = 'localStorage' | 'sessionStorage';

/** The hub's root, which may be under a prefix. The bundles are in its `assets/built/`. */
export const HUB_URL = new URL('../..', import.meta.url);

export function read(place: Place, key: string) {
  try {
    return window[place].getItem(key) ?? undefined;
  } catch {
    return undefined;
  }
}

export function write(place: Place, key: string, value: string | undefined) {
  try {
    if (value) window[place].setItem(key, value);
    else window[place].removeItem(key);
  } catch {
    // Forbidden or full.
  }
}
