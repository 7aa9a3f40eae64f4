// What is on every view: the top bar, and the banners for a lost connection or a gap.
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Icon } from '../shared/icon';
import { ThemeButton } from '../shared/theme';
import { addressOf } from './address';
import { counted } from './format';
import type { Connection } from './hub/connection';

const STATUSES = { idle: 'Offline', connecting: 'Connecting', connected: 'Live', reconnecting: 'Offline' };

const GAPS: Record<string, string> = {
  slow: 'This page fell behind, and missed',
  bus: 'The hub lost its bus, and may have missed',
  connection: 'The connection is back. This page may have missed',
};

interface TopBarProps {
  connection: Connection;
  sections?: Array<[view: string, name: string]>;
  current?: string;
  signOut?: () => void;
}

export function TopBar({ connection: { session, refusal, client, isUp }, sections, current, signOut }: TopBarProps) {
  const nav = useRef<HTMLElement>(null);
  // A phone has room for only some of the views' names.
  useLayoutEffect(() => {
    const link = nav.current?.querySelector<HTMLElement>('[aria-current]');
    if (link) nav.current!.scrollLeft = link.offsetLeft - innerWidth / 2;
  }, [current]);
  return (
    <header class="top">
      <button class="skip" onClick={() => document.querySelector('main')?.focus()}>
        Skip to the content
      </button>
      <a class="brand" href="#/">
        <img src="assets/icon.svg" alt="" />
        Trackside
      </a>
      {sections && (
        <nav aria-label="Views" ref={nav}>
          {sections.map(([view, name]) => (
            <a key={view} href={addressOf(view)} aria-current={view === current ? 'page' : undefined}>
              {name}
            </a>
          ))}
          <a href="graphql">GraphQL</a>
        </nav>
      )}
      <div class="tools">
        {!refusal && (
          <span class="link-state" data-up={isUp ? '' : undefined}>
            {STATUSES[client.status]}
          </span>
        )}
        {signOut && session?.subject && (
          <span class="subject clip" title={session.subject}>
            {session.subject}
          </span>
        )}
        {signOut && session?.accessControl && (
          <button class="quiet" onClick={signOut}>
            Sign out
          </button>
        )}
        <ThemeButton />
      </div>
    </header>
  );
}

const Banner = ({ tone, text, children }: { tone: 'bad' | 'warning'; text: string; children?: ComponentChildren }) => (
  <p class="banner" data-tone={tone}>
    <Icon name={tone} />
    <span>{text}</span>
    {children}
  </p>
);

function connectionBanner({ session, refusal, client, isForeign, gap, dismissGap }: Connection) {
  if (isForeign) {
    const text =
      'The hub takes this page for another site’s. Have the proxy pass Host on (in nginx, ' +
      `proxy_set_header Host $http_host), or add ${location.origin} to auth.allowed_origins. Then reload.`;
    return <Banner tone="bad" text={text} />;
  }
  if (refusal) return null;
  if (client.status === 'reconnecting') {
    const text = session
      ? 'Connection lost. What you see may be out of date. Reconnecting…'
      : 'The hub cannot be reached. Trying again…';
    return <Banner tone="bad" text={text} />;
  }
  if (!gap) return null;
  const missed = gap.dropped ? counted(gap.dropped, 'live event') : 'some live events';
  return (
    <Banner
      tone="warning"
      text={`${GAPS[gap.reason ?? ''] ?? 'This page missed'} ${missed}. The view is read again from the record.`}
    >
      <button class="quiet" onClick={dismissGap} aria-label="Dismiss">
        <Icon name="close" />
      </button>
    </Banner>
  );
}

export const Banners = ({ connection, problem }: { connection: Connection; problem?: string }) => (
  <div class="banners" role="status">
    {connectionBanner(connection)}
    {problem && <Banner tone="bad" text={problem} />}
  </div>
);
