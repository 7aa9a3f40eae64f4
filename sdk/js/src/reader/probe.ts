import { TracksideError, refusalOf, unreachable } from '../error.js';

/** Why plain HTTP does not reach the hub, if it does not. A browser never says why a WebSocket failed. */
export async function probe(hub: string, signal: AbortSignal): Promise<TracksideError | undefined> {
  const ask = (mode: RequestMode) => fetch(`${hub}/healthz`, { mode, signal, cache: 'no-store' });
  const answer = async () => {
    const response = await ask('cors');
    if (response.status === 403 || response.status >= 500) return refusalOf(response);
    await response.body?.cancel();
    return undefined;
  };
  try {
    return await answer();
  } catch (cause) {
    const page = (globalThis as Partial<typeof globalThis>).location?.origin;
    if (!page) return unreachable(hub, cause);
    try {
      // An answer that the page may not read still shows that something is there.
      await ask('no-cors');
    } catch {
      return unreachable(hub);
    }
    // The hub may have come up between the two requests.
    const advice = `If it is up, add ${page} to its auth.allowed_origins.`;
    return answer().catch(() => new TracksideError('origin', `The hub at ${hub} does not admit this page. ${advice}`));
  }
}
