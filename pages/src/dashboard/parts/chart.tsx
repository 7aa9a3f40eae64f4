// Plots over time: stacked bars, or lines. Series differ by pattern as well as by colour. The pointer
// or the arrow keys read off any moment's values, and each value leads to the runs that it counts.
import { useState } from 'preact/hooks';
import { roundStep, sum } from '../format';
import type { Maybe } from '../hub/types';
import type { Tone } from './layout';

export interface Series {
  name: string;
  /** Also picks its pattern. */
  tone: Tone;
  /** One for each time. */
  values: Array<Maybe<number>>;
  addressAt?: (index: number) => string;
}

interface Props {
  name: string;
  kind: 'bars' | 'lines';
  times: number[];
  series: Series[];
  /** The runs of all the series. */
  addressAt?: (index: number) => string;
  formatValue: (value: number) => string;
  formatTime: (time: number) => string;
  /** Picks the distance between grid lines. */
  round?: (value: number) => number;
  /** The axis goes at least this high. */
  leastTop?: number;
}

const GRID_LINES = 4;

const sumAt = (series: Series[], index: number) => sum(series.map(({ values }) => values[index] ?? 0));

function indexUnder({ clientX, currentTarget }: MouseEvent, length: number) {
  const { left, width } = (currentTarget as Element).getBoundingClientRect();
  return Math.min(Math.max(Math.floor(((clientX - left) / width) * length), 0), length - 1);
}

const Bars = ({ series, top }: { series: Series[]; top: number }) => (
  <div class="bars">
    {series[0].values.map((_, index) => (
      <div key={index}>
        {series.map(({ name, tone, values }) => {
          const value = values[index];
          return value ? (
            <i key={name} data-series={name} data-tone={tone} style={{ height: `${(100 * value) / top}%` }} />
          ) : null;
        })}
      </div>
    ))}
  </div>
);

const Lines = ({ series, top }: { series: Series[]; top: number }) => (
  <svg viewBox={`0 0 ${series[0].values.length} 100`} preserveAspectRatio="none" aria-hidden="true">
    {series.map(({ name, tone, values }) => {
      const points = values.map((value, index) =>
        value == null ? undefined : `${index + 0.5} ${(100 - (100 * value) / top).toFixed(2)}`,
      );
      const joined = points.map((point, index) => (point ? `${points[index - 1] ? 'L' : 'M'}${point}` : ''));
      // A value with no neighbour makes no line, so it gets a dot.
      const lone = points.filter((point, index) => point && !points[index - 1] && !points[index + 1]);
      return (
        <g key={name}>
          <path class="stroke" data-tone={tone} d={joined.join('')} />
          <path class="dots" data-tone={tone} d={lone.map((point) => `M${point}h0`).join('')} />
        </g>
      );
    })}
  </svg>
);

export function Chart({
  name,
  kind,
  times,
  series,
  addressAt,
  formatValue,
  formatTime,
  round = roundStep,
  leastTop = GRID_LINES,
}: Props) {
  // A time and not a place, as the plot moves on while it is read.
  const [moment, setMoment] = useState<number>();
  const [isByFinger, setByFinger] = useState(false);
  const last = times.length - 1;
  const at = times.indexOf(moment ?? NaN);
  const heights =
    kind === 'bars' ? times.map((_, index) => sumAt(series, index)) : series.flatMap(({ values }) => values);
  const highest = Math.max(leastTop, ...heights.map((height) => height ?? 0));
  const step = round(highest / GRID_LINES);
  const steps = Math.ceil(highest / step);

  const point = (event: PointerEvent) => {
    setByFinger(event.pointerType !== 'mouse');
    setMoment(times[indexUnder(event, times.length)]);
  };
  // A finger is too blunt to go straight there: it reads the values, and the legend has their links.
  const open = (event: MouseEvent) => {
    const hit = series.find((it) => it.name === (event.target as HTMLElement).dataset.series);
    const address = (hit?.addressAt ?? addressAt)?.(indexUnder(event, times.length));
    if (address && !isByFinger) location.assign(address);
  };
  const press = (event: KeyboardEvent) => {
    const from = at < 0 ? last : at;
    if (event.key === 'Enter' && addressAt) location.assign(addressAt(from));
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    setMoment(times[Math.min(Math.max(to, 0), last)]);
  };

  const legend = series.map(({ name: label, tone, values, addressAt }) => {
    const value = values[at];
    const entry = (
      <>
        <i data-tone={tone} />
        {label}
        {at >= 0 && <b> {value == null ? '–' : formatValue(value)}</b>}
      </>
    );
    return value && addressAt ? (
      <a key={label} href={addressAt(at)}>
        {entry}
      </a>
    ) : (
      <span key={label}>{entry}</span>
    );
  });
  return (
    <figure
      class="chart"
      data-kind={kind}
      onPointerLeave={({ pointerType }) => pointerType === 'mouse' && setMoment(undefined)}
    >
      <figcaption aria-live={at >= 0 ? 'polite' : undefined}>
        {legend}
        {at >= 0 && <b class="moment">{formatTime(times[at])}</b>}
      </figcaption>
      <div
        class="plot"
        tabIndex={0}
        role="application"
        aria-label={`${name}. The arrow keys read its values${addressAt ? ', and Enter lists the runs' : ''}.`}
        data-leads={addressAt && ''}
        onPointerMove={point}
        onPointerDown={point}
        onClick={open}
        onKeyDown={press}
        onFocus={() => setMoment((chosen) => chosen ?? times[last])}
      >
        {Array.from({ length: steps + 1 }, (_, index) => (
          <div key={index} class="rule" style={{ bottom: `${(100 * index) / steps}%` }}>
            <span>{index ? formatValue(index * step) : '0'}</span>
          </div>
        ))}
        {at >= 0 && (
          <div class="cursor" style={{ left: `${(100 * at) / times.length}%`, width: `${100 / times.length}%` }} />
        )}
        {kind === 'bars' ? <Bars series={series} top={steps * step} /> : <Lines series={series} top={steps * step} />}
      </div>
      <div class="times">
        {[0, last >> 1, last].map((index, place) => (
          <span key={place}>{formatTime(times[index])}</span>
        ))}
      </div>
    </figure>
  );
}

interface SparklineProps {
  name: string;
  series: Series[];
  /** The runs of one bar, or with no index of them all. */
  addressAt: (index?: number) => string;
  describe: (index: number) => string;
}

/** Small stacked bars, in a few elements however many there are. The link is to the bar under the pointer. */
export function Sparkline({ name, series, addressAt, describe }: SparklineProps) {
  const [at, setAt] = useState<number>();
  const totals = series[0].values.map((_, index) => sumAt(series, index));
  const top = Math.max(1, ...totals);
  const floors = totals.map(() => 0);
  const paths = series.map(({ name: key, tone, values }) => {
    const strokes = values.map((value, index) => {
      if (!value) return '';
      // One failure among thousands can still be seen.
      const [floor, height] = [floors[index], Math.max((100 * value) / top, 8)];
      floors[index] += height;
      return `M${index + 0.5} ${(108 - floor).toFixed(1)}v-${height.toFixed(1)}`;
    });
    return <path key={key} data-tone={tone} d={strokes.join('')} />;
  });
  const point = (event: PointerEvent) => {
    const index = indexUnder(event, totals.length);
    setAt(totals[index] > 0 ? index : undefined);
  };
  return (
    <a
      class="sparkline"
      href={addressAt(at)}
      aria-label={name}
      title={at === undefined ? undefined : describe(at)}
      onPointerMove={point}
      onPointerDown={point}
      onPointerLeave={({ pointerType }) => pointerType === 'mouse' && setAt(undefined)}
    >
      <svg viewBox={`0 0 ${totals.length} 108`} preserveAspectRatio="none" aria-hidden="true">
        {at !== undefined && <rect x={at} width="1" height="108" />}
        {paths}
      </svg>
    </a>
  );
}
