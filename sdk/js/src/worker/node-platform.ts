import { AsyncLocalStorage } from 'node:async_hooks';
import { openAsBlob } from 'node:fs';
import { stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename } from 'node:path';
import { openInlineChannel } from '../sender/inline-channel.js';
import { ThreadChannel } from '../sender/thread-channel.js';
import type { Platform } from './platform.js';
import type { Run } from './run.js';

const current = new AsyncLocalStorage<Run>();

export const nodePlatform: Platform = {
  openChannel(settings, owner) {
    try {
      return new ThreadChannel(settings, owner);
    } catch (error) {
      const text = `No thread can be started, so a job that blocks will seem lost: ${String(error)}`;
      owner.hear({ type: 'warning', text });
      return openInlineChannel(settings, owner);
    }
  },
  within: (run, work) => current.run(run, work),
  currentRun: () => current.getStore(),
  async openFile(path) {
    if (!(await stat(path)).isFile()) throw new TypeError(`${path} is not a file.`);
    return openAsBlob(path);
  },
  hostName: hostname(),
  programName: basename(process.argv[1] ?? process.title),
};
