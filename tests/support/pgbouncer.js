import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startChild } from './child.js';
import { tempDir } from './folders.js';
import { freePort } from './ports.js';
import { ACCOUNT, giveToAccount } from './postgres.js';
import { program } from './programs.js';

/**
 * A PgBouncer in front of every database of a server. Apart from these, its settings are the defaults.
 * @param {import('./scope.js').Owner} owner
 * @param {import('./postgres.js').Postgres} postgres
 * @param {{ mode: 'session' | 'transaction', size: number }} pool
 */
export async function startPgBouncer(owner, postgres, { mode, size }) {
  const port = await freePort();
  const cwd = tempDir(owner);
  giveToAccount(cwd);
  writeFileSync(join(cwd, 'users.txt'), '"postgres" ""\n');
  writeFileSync(
    join(cwd, 'pgbouncer.ini'),
    `[databases]
* = host=127.0.0.1 port=${postgres.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = ${mode}
default_pool_size = ${size}
; A client then seldom gets the same session twice.
server_round_robin = 1
`,
  );
  await startChild(owner, program('pgbouncer'), ['pgbouncer.ini'], { cwd, ...ACCOUNT }).printed(/process up/);
  /** @param {string} url a database's own */
  return (url) => url.replace(`:${postgres.port}/`, `:${port}/`);
}
