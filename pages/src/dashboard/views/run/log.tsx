// A run's log, followed as it grows. All of it is read and searched, and the last lines are kept.
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { addressOf, replaceAddress } from '../../address';
import { counted } from '../../format';
import type { Api } from '../../hub/api';
import type { LogLine } from '../../hub/types';
import { SaveButton } from '../../parts/download';
import { SearchBox } from '../../parts/filters';
import { Card, Note } from '../../parts/layout';
import { plainText } from '../../parts/terminal';
import { usePoll } from '../../state/poll';
import { LevelSelect, Line, isAtLeast } from '../logs/lines';
import { useFollowedEnd } from './followed-end';

const PAGE_SIZE = 1000;
const KEPT_LINES = 2000;
/** A long log is drawn this often while it is read. */
const DRAW_EVERY_MS = 1000;

export interface Log {
  /** Each with its row, which is made once so that a long log costs little to draw again. */
  lines: Array<LogLine & { row: VNode }>;
  total: number;
  cursor?: string;
  isWhole: boolean;
}

/** Pages, up to the present end. */
async function* pagesOf(api: Api, id: string, search?: string, after?: string) {
  for (let more = true; more;) {
    const page = await api.getOfRun(id, 'logs', { search, after, limit: PAGE_SIZE });
    [after, more] = [page.cursor, Boolean(page.more) || page.logs.length === PAGE_SIZE];
    yield { ...page, more };
  }
}

export function useLog(name: string | false, id: string, isGrowing: boolean, search = '', level = '') {
  const load = async (api: Api, before: Log | undefined) => {
    let log = before ?? { lines: [], total: 0, isWhole: false };
    const drawAt = performance.now() + DRAW_EVERY_MS;
    for await (const { logs, cursor, more } of pagesOf(api, id, search, log.cursor)) {
      const added = logs
        .filter(isAtLeast(level))
        .map((line, index) => ({ ...line, row: <Line key={log.total + index} line={line} search={search} /> }));
      const lines = added.length > 0 ? [...log.lines, ...added].slice(-KEPT_LINES) : log.lines;
      log = { lines, total: log.total + added.length, cursor, isWhole: !more };
      if (performance.now() > drawAt) break;
    }
    return log;
  };
  return usePoll<Log>(name !== false && [name, search, level], load, ({ isWhole }) =>
    !isWhole ? 0 : isGrowing ? 500 : 15_000,
  );
}

async function wholeText(api: Api, id: string) {
  const pieces = [];
  for await (const { logs } of pagesOf(api, id)) {
    pieces.push(logs.map(({ timestamp, level, message }) => `${timestamp} ${level} ${plainText(message)}\n`).join(''));
  }
  return pieces;
}

export function LogCard({
  id,
  params,
  whole,
  isGrowing,
}: {
  id: string;
  params: URLSearchParams;
  whole?: Log;
  isGrowing: boolean;
}) {
  const [search, level] = [params.get('log')?.trim() ?? '', params.get('level') ?? ''];
  const isFiltered = Boolean(search || level);
  const matching = useLog(isFiltered && 'matching lines', id, isGrowing, search, level).data;
  const log = isFiltered ? matching : whole;
  const lines = log?.lines;
  const list = useFollowedEnd<HTMLOListElement>(lines);
  const rows = useMemo(
    () => (
      <ol class="logs" tabIndex={0} aria-label="Log lines" {...list}>
        {lines?.map(({ row }) => row)}
      </ol>
    ),
    [lines, list],
  );

  const filter = (change: object) => replaceAddress(addressOf('run', { id, log: search, level, ...change }));
  const controls = (isFiltered || !!whole?.total) && (
    <>
      <SearchBox label="Search the log" placeholder="Search" value={search} apply={(log) => filter({ log })} />
      <LevelSelect level={level} choose={(level) => filter({ level })} />
      <SaveButton what="the log" fileName={`${id}.log`} read={(api) => wholeText(api, id)} />
    </>
  );
  return (
    <Card title="Logs" actions={controls}>
      {log && log.total > KEPT_LINES && (
        <Note>
          {counted(log.total - KEPT_LINES, 'earlier line')} left out here. A search and the download have them all.
        </Note>
      )}
      {rows}
      {!log?.isWhole ? (
        <Note>{isFiltered ? 'Searching…' : 'Loading…'}</Note>
      ) : (
        log.total === 0 && <Note>{isFiltered ? 'No line matches.' : 'Nothing has been logged.'}</Note>
      )}
    </Card>
  );
}
