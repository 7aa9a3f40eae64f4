// Log lines, as a run's page and the search across runs both show them.
import type { ComponentChildren } from 'preact';
import { fullTime, toMillisecond } from '../../format';
import type { LogLine } from '../../hub/types';
import { TerminalText } from '../../parts/terminal';

export const LEVELS = ['trace', 'debug', 'info', 'warn', 'error'];

export const isAtLeast = (least: string) => (line: LogLine) => LEVELS.indexOf(line.level) >= LEVELS.indexOf(least);

export const LevelSelect = ({ level, choose }: { level: string; choose: (level: string) => void }) => (
  <select aria-label="Lowest level" value={level} onChange={(event) => choose(event.currentTarget.value)}>
    {LEVELS.map((name, index) => (
      <option key={name} value={index ? name : ''}>
        {index ? `From ${name}` : 'All levels'}
      </option>
    ))}
  </select>
);

interface Props {
  line: LogLine;
  search?: string;
  formatTime?: (time: string) => string;
  /** Whose line it is. */
  children?: ComponentChildren;
}

export const Line = ({
  line: { timestamp, level, target, message },
  search,
  formatTime = toMillisecond,
  children,
}: Props) => (
  <li data-level={level}>
    <time dateTime={timestamp} title={fullTime(timestamp)}>
      {formatTime(timestamp)}
    </time>
    <span class="level" title={target ?? undefined}>
      {level}
    </span>
    {children}
    <span class="message terminal">
      <TerminalText text={message} search={search} />
    </span>
  </li>
);
