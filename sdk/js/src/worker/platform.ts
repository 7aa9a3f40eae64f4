// What differs between Node and a browser. These are a browser's ways; `node-platform.ts` replaces them.
import { openInlineChannel } from '../sender/inline-channel.js';
import type { Channel, ChannelOwner, SenderSettings } from '../sender/message.js';
import type { Run } from './run.js';

export interface Platform {
  openChannel(settings: SenderSettings, owner: ChannelOwner): Channel;
  /** Calls `work` so that `currentRun` gives this run in it, and in all that it awaits. */
  within<Result>(run: Run, work: () => Result): Result;
  currentRun(): Run | undefined;
  openFile(path: string): Promise<Blob>;
  hostName?: string;
  programName?: string;
}

export const platform: Platform = {
  openChannel: openInlineChannel,
  within: (_, work) => work(),
  currentRun: () => undefined,
  openFile: () => Promise.reject(new TypeError('Only Node can attach a file by its path. Pass a Blob.')),
};
