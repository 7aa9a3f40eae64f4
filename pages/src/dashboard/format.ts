// Numbers and times for people to read.
import type { Maybe } from './hub/types';

type Time = string | number;

const NONE = '–';
const whole = new Intl.NumberFormat(undefined, { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });
const brief = new Intl.NumberFormat(undefined, { notation: 'compact', maximumSignificantDigits: 3 });

/** A format is slow to make, so each is made when it is first used. */
function timeFormat(options: Intl.DateTimeFormatOptions) {
  let format: Intl.DateTimeFormat | undefined;
  return (time: Time) =>
    (format ??= new Intl.DateTimeFormat(undefined, { hourCycle: 'h23', ...options })).format(new Date(time));
}
const DAY = { month: 'short', day: 'numeric' } as const;
const MINUTE = { hour: '2-digit', minute: '2-digit' } as const;

export const toMinute = timeFormat(MINUTE);
export const toSecond = timeFormat({ ...MINUTE, second: '2-digit' });
export const toMillisecond = timeFormat({ ...MINUTE, second: '2-digit', fractionalSecondDigits: 3 });
export const dayAndMinute = timeFormat({ ...DAY, ...MINUTE });
export const dayAndSecond = timeFormat({ ...DAY, ...MINUTE, second: '2-digit' });
export const dateAndMinute = timeFormat({ year: 'numeric', ...DAY, ...MINUTE });
export const fullTime = timeFormat({ year: 'numeric', ...DAY, ...MINUTE, second: '2-digit', timeZoneName: 'short' });

export const iso = (time: Time) => new Date(time).toISOString();

export const isSameDay = (one: Time, other: Time) => new Date(one).toDateString() === new Date(other).toDateString();

/** With no more of the date than tells it from today. */
export function recentTime(time: Time, now: number) {
  if (isSameDay(time, now)) return toSecond(time);
  return new Date(time).getFullYear() === new Date(now).getFullYear() ? dayAndMinute(time) : dateAndMinute(time);
}

/** Such as `5 min ago` or `in 3 h`. */
export function fromNow(time: Time, now: number) {
  const ahead = new Date(time).getTime() - now;
  const minutes = Math.abs(ahead) / 60_000;
  if (minutes < 1) return ahead > 5000 ? 'within a minute' : 'just now';
  const [amount, unit] =
    minutes < 90 ? [minutes, 'min'] : minutes < 36 * 60 ? [minutes / 60, 'h'] : [minutes / 1440, 'd'];
  return ahead > 0 ? `in ${Math.round(amount)} ${unit}` : `${Math.round(amount)} ${unit} ago`;
}

export const count = (value: Maybe<number>) => (value == null ? NONE : whole.format(value));

export const compact = (value: number) => brief.format(value);

export const counted = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

/** Of a share from 0 to 1. */
export const percent = (share: Maybe<number>) => (share == null ? NONE : `${short.format(share * 100)}%`);

export function duration(ms: Maybe<number>) {
  if (ms == null || Number.isNaN(ms)) return NONE;
  if (ms < 999.5) return `${ms < 10 ? Number(Math.max(ms, 0).toFixed(2)) : Math.round(ms)} ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(ms < 10_000 ? 2 : 1))} s`;
  const seconds = Math.round(ms / 1000);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  const both = (large: string, rest: number, unit: string) => (rest ? `${large} ${rest} ${unit}` : large);
  if (hours < 1) return both(`${minutes} min`, seconds % 60, 's');
  if (hours < 24) return both(`${hours} h`, minutes % 60, 'min');
  return both(`${Math.floor(hours / 24)} d`, hours % 24, 'h');
}

export function bytes(size: Maybe<number | string>) {
  if (size == null) return NONE;
  const power = Math.min(Math.floor(Math.log2(Math.max(Number(size), 1)) / 10), 4);
  return `${Number((Number(size) / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** The least of 1, 2 or 5 times a power of ten that is not below `value`. */
export function roundStep(value: number) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/** Like `roundStep`, in the units that a clock has. */
export function roundDuration(ms: number) {
  if (ms <= 10_000) return roundStep(ms);
  const minutes = [0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].find((step) => step * 60_000 >= ms);
  return minutes ? minutes * 60_000 : roundStep(ms / 86_400_000) * 86_400_000;
}

/** Text as a search compares it: in one case, and without stray spaces. */
export const searchable = (text: string) => text.trim().replace(/\s+/g, ' ').toLowerCase();

export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
