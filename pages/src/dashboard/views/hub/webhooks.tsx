// How each webhook's deliveries are going.
import { count, counted } from '../../format';
import type { Webhook } from '../../hub/types';
import { Badge, Card, FromNow, Note, When } from '../../parts/layout';
import { type Column, Table } from '../../parts/table';
import { usePoll } from '../../state/poll';

const EVERY_MS = 2000;

type SetAside = NonNullable<Webhook['setAside']>[number] & { webhook: string };

export const Loss = ({ amount = 0 }: { amount?: number }) =>
  amount > 0 ? <Badge tone="warning">{count(amount)}</Badge> : <>0</>;

const name = ({ name, format, failingSince, lastError }: Webhook) => (
  <>
    <b class="wrapped">{name}</b> <span class="aside">{format}</span>
    {failingSince && <p class="muted">{lastError}</p>}
  </>
);

const state = ({ failingSince }: Webhook) =>
  failingSince ? (
    <>
      <Badge tone="bad">Failing</Badge>
      <p class="aside">
        since <When time={failingSince} />
      </p>
    </>
  ) : (
    <Badge tone="good">Up</Badge>
  );

const WEBHOOKS: Array<Column<Webhook>> = [
  { name: 'Webhook', class: 'name', cell: name, order: (it) => it.name },
  { name: 'State', cell: state, order: (it) => Number(Boolean(it.failingSince)) },
  { name: 'Behind', class: 'number', cell: (it) => count(it.behind), order: (it) => it.behind },
  {
    name: 'Last delivery',
    class: 'number',
    cell: (it) => (it.lastDeliveredAt ? <FromNow time={it.lastDeliveredAt} /> : 'None'),
  },
  {
    name: 'Set aside',
    class: 'number',
    cell: (it) => <Loss amount={it.setAsideCount} />,
    order: (it) => it.setAsideCount,
  },
  { name: 'Expired', class: 'number', cell: (it) => <Loss amount={it.expired} />, order: (it) => it.expired },
];

const SET_ASIDE: Array<Column<SetAside>> = [
  {
    name: 'Event',
    class: 'name',
    cell: (it) => (
      <>
        {it.eventType} <code class="wrapped muted">{it.eventId}</code>
      </>
    ),
  },
  { name: 'Webhook', cell: (it) => <span class="wrapped">{it.webhook}</span>, order: (it) => it.webhook },
  { name: 'Reason', class: 'long', cell: (it) => <span class="wrapped">{it.reason}</span> },
  { name: 'When', class: 'number', cell: (it) => <When time={it.at} />, order: (it) => Date.parse(it.at) },
];

export function WebhooksCard() {
  const webhooks = usePoll(['webhooks'], (api) => api.get('/v1/webhooks'), EVERY_MS).data?.webhooks;
  if (!webhooks) return null;
  const setAside = webhooks.flatMap(({ name, setAside = [] }) =>
    setAside.map((event) => ({ ...event, webhook: name })),
  );
  return (
    <Card title="Webhooks">
      {webhooks.length > 0 ? (
        <Table name="Webhooks" columns={WEBHOOKS} items={webhooks} keyOf={(it) => it.name} />
      ) : (
        <Note>
          None is set, so alerts are sent nowhere. Add <code>[[webhooks]]</code> to the settings.
        </Note>
      )}
      {setAside.length > 0 && (
        <details>
          <summary>The latest {counted(setAside.length, 'event')} set aside</summary>
          <Table name="Set aside" columns={SET_ASIDE} items={setAside} />
        </details>
      )}
    </Card>
  );
}
