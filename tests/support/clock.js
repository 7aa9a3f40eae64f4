import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf } from './child.js';
import { tempDir } from './folders.js';

/**
 * A wall clock that is wrong, by libfaketime, for a process started with its `env`.
 * @param {import('./scope.js').Owner} owner
 * @param {string} offset such as `-30m` or `+400d`
 */
export async function wrongClock(owner, offset) {
  const installed = await outputOf('dpkg-query', ['--listfiles', 'libfaketime']);
  const file = join(tempDir(owner), 'offset');
  const clock = {
    env: {
      LD_PRELOAD: `${/^.*\/libfaketimeMT\.so\.1$/m.exec(installed)?.[0]}`,
      FAKETIME_TIMESTAMP_FILE: file,
      FAKETIME_NO_CACHE: '1',
      FAKETIME_DONT_FAKE_MONOTONIC: '1',
      FAKETIME_DISABLE_SHM: '1',
      NO_FAKE_STAT: '1',
    },
    /** @param {string} to the new offset from the true time */
    jump(to) {
      writeFileSync(`${file}.new`, to);
      renameSync(`${file}.new`, file);
    },
  };
  clock.jump(offset);
  return clock;
}
