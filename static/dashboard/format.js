// Numbers and times for people to read.

const NONE = '–';
const whole = new Intl.NumberFormat(undefined, { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });
const brief = new Intl.NumberFormat(undefined, { notation: 'compact', maximumSignificantDigits: 3 });

/** @param {Intl.DateTimeFormatOptions} options */
const timeFormat = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: 'h23', ...options });
  return (/** @type {string | number} */ time) => format.format(new Date(time));
};
const DAY = /** @type {const} */ ({ month: 'short', day: 'numeric' });
const MINUTE = /** @type {const} */ ({ hour: '2-digit', minute: '2-digit' });

export const toMinute = timeFormat(MINUTE);
export const toSecond = timeFormat({ ...MINUTE, second: '2-digit' });
export const toMillisecond = timeFormat({ ...MINUTE, second: '2-digit', fractionalSecondDigits: 3 });
export const dayAndMinute = timeFormat({ ...DAY, ...MINUTE });
export const fullTime = timeFormat({ year: 'numeric', ...DAY, ...MINUTE, second: '2-digit' });

/** @param {string} time */
export function recentTime(time) {
  return new Date(time).toDateString() === new Date().toDateString() ? toSecond(time) : dayAndMinute(time);
}

/** @param {number | undefined} value */
export const count = (value) => (value == null ? NONE : whole.format(value));

/** @param {number} value */
export const compact = (value) => brief.format(value);

/**
 * @param {number} value
 * @param {string} noun
 */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

/** @param {number | undefined} share from 0 to 1 */
export const percent = (share) => (share == null ? NONE : `${short.format(share * 100)}%`);

/** @param {number | undefined} ms */
export function duration(ms) {
  if (ms == null || Number.isNaN(ms)) return NONE;
  if (ms < 999.5) return `${ms < 10 ? Number(Math.max(ms, 0).toFixed(2)) : Math.round(ms)} ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(ms < 10_000 ? 2 : 1))} s`;
  const seconds = Math.round(ms / 1000);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  /** @type {(large: string, rest: number, unit: string) => string} */
  const both = (large, rest, unit) => (rest ? `${large} ${rest} ${unit}` : large);
  if (hours < 1) return both(`${minutes} min`, seconds % 60, 's');
  if (hours < 24) return both(`${hours} h`, minutes % 60, 'min');
  return both(`${Math.floor(hours / 24)} d`, hours % 24, 'h');
}

/** @param {number | string | undefined} size */
export function bytes(size) {
  if (size == null) return NONE;
  const power = Math.min(Math.floor(Math.log2(Math.max(Number(size), 1)) / 10), 4);
  return `${Number((Number(size) / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/**
 * The least of 1, 2 or 5 times a power of ten that is not below `value`.
 * @param {number} value
 */
export function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/**
 * Like `roundStep`, in the units that a clock has.
 * @param {number} ms
 */
export function roundDuration(ms) {
  if (ms <= 10_000) return roundStep(ms);
  const minutes = [0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].find(
    (step) => step * 60_000 >= ms,
  );
  return minutes ? minutes * 60_000 : roundStep(ms / 86_400_000) * 86_400_000;
}
