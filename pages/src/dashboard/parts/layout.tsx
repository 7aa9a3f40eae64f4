// The pieces that views are laid out with.
import { type ComponentChildren, Fragment } from 'preact';
import { Icon } from '../../shared/icon';
import { fromNow, fullTime, recentTime } from '../format';
import type { Maybe } from '../hub/types';
import { useNow, usePage } from '../state/page';

export type Tone = 'running' | 'good' | 'bad' | 'warning' | 'stopped' | 'retry' | 'waiting';
export type Fact = [name: string, value: ComponentChildren];

interface Parent {
  children?: ComponentChildren;
}

/** A state, told three ways: by a word, a shape and a colour. */
export const Badge = ({ tone, children }: Parent & { tone: Tone }) => (
  <span class="badge" data-tone={tone}>
    <Icon name={tone} />
    {children}
  </span>
);

export const Heading = ({ title, children }: Parent & { title: ComponentChildren }) => (
  <div class="heading">
    <h1>{title}</h1>
    <div class="actions">{children}</div>
  </div>
);

export const Card = ({ title, actions, children }: Parent & { title: string; actions?: ComponentChildren }) => (
  <section class="card" aria-label={title}>
    <header>
      <h2>{title}</h2>
      <div class="actions">{actions}</div>
    </header>
    {children}
  </section>
);

export const Empty = ({ title, children }: Parent & { title: string }) => (
  <div class="empty">
    <h2>{title}</h2>
    <div>{children}</div>
  </div>
);

export const Loading = () => <p class="loading">Loading…</p>;

export const Note = ({ children }: Parent) => <p class="note">{children}</p>;

/** Those without a value are left out. */
export const Facts = ({ facts }: { facts: Fact[] }) => (
  <dl class="facts">
    {facts.map(([name, value], index) =>
      value || value === 0 ? (
        <Fragment key={index}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ) : null,
    )}
  </dl>
);

export const Tiles = ({ children }: Parent) => <dl class="tiles">{children}</dl>;

interface TileProps extends Parent {
  name: string;
  /** The runs that the figure counts. */
  href?: string;
  detail?: ComponentChildren;
  tone?: Tone | false;
}

export const Tile = ({ name, href, detail, tone, children }: TileProps) => (
  <div class="card" data-tone={tone || undefined}>
    <dt>{name}</dt>
    <dd>{href ? <a href={href}>{children}</a> : children}</dd>
    {detail && <dd class="detail">{detail}</dd>}
  </div>
);

/** One choice among a few, each with an address of its own. */
export const Choices = ({
  name,
  options,
}: {
  name: string;
  options: Array<{ text: string; href: string; isChosen: boolean }>;
}) => (
  <div class="choices" role="group" aria-label={name}>
    {options.map(({ text, href, isChosen }) => (
      <a key={text} href={href} aria-current={isChosen ? 'true' : undefined}>
        {text}
      </a>
    ))}
  </div>
);

export const Trail = ({ steps }: { steps: ComponentChildren[] }) => (
  <nav class="trail" aria-label="Breadcrumb">
    {steps.map((step, index) => step && <span key={index}>{step}</span>)}
  </nav>
);

export function When({ time }: { time: Maybe<string> }) {
  const now = usePage().connection.now();
  return time ? (
    <time dateTime={time} title={fullTime(time)}>
      {recentTime(time, now)}
    </time>
  ) : null;
}

export function FromNow({ time }: { time: string }) {
  return (
    <time dateTime={time} title={fullTime(time)}>
      {fromNow(time, useNow(20_000, true))}
    </time>
  );
}
