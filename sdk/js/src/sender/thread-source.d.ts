/** `thread.ts` and all that it imports, as one script. `build.js` makes it. */
export const THREAD_SOURCE: string;
