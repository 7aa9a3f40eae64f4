// Asking for a Full Sync, and how the one that runs and the last ones went.
import { count, counted, duration } from '../../format';
import type { Link } from '../../hub/types';
import { ActionButton } from '../../parts/action';
import { When } from '../../parts/layout';
import { FEDERATION_API } from './troubles';

export const FullSyncButton = ({ repoKey, url, reread }: { repoKey: string; url: string; reread: () => void }) => (
  <ActionButton
    label="Full Sync"
    question={{
      title: 'Start a Full Sync?',
      text: `Every path of ${repoKey} is compared with ${url}. Newer files and deletes are carried across.`,
      yes: 'Start it',
      no: 'Not now',
    }}
    perform={(api) =>
      api.send('POST', `${FEDERATION_API}/fullSync/${encodeURIComponent(repoKey)}`, { query: { mirror: url } })
    }
    // Only the hub knows whether it has begun, or waits for the member.
    done={(answer) => JSON.parse(answer).message}
    reread={reread}
  />
);

function Result({ direction, result }: { direction: 'to' | 'from'; result: Link['lastFullSync'] }) {
  if (!result) return null;
  const { startedAt, endedAt, compared, differing, parked } = result;
  return (
    <p class="aside">
      Full Sync {direction} it ended <When time={endedAt} />, after{' '}
      {duration(Date.parse(endedAt) - Date.parse(startedAt))}: {counted(compared, 'path')} compared, {count(differing)}{' '}
      sent{parked > 0 && `, ${count(parked)} parked`}.
    </p>
  );
}

export const FullSyncs = ({ link }: { link: Link }) => (
  <>
    {link.fullSyncPending && link.error && <p>A Full Sync waits until the member answers.</p>}
    {link.fullSync && (
      <p>
        {count(link.fullSync.compared)} of {counted(link.fullSync.total, 'path')} compared so far, and{' '}
        {count(link.fullSync.differing)} to send.
      </p>
    )}
    <Result direction="to" result={link.lastFullSync} />
    <Result direction="from" result={link.lastFullSyncBack} />
  </>
);
