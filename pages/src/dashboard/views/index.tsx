// Which view an address names.
import type { ComponentChildren, FunctionComponent } from 'preact';
import { type Address, addressOf } from '../address';
import type { Connection } from '../hub/connection';
import { Empty } from '../parts/layout';
import { useTitle } from '../state/page';
import { AttentionView } from './attention/view';
import { FederationView } from './federation/view';
import { FilesView } from './files/view';
import { HubView } from './hub/view';
import { LogsView } from './logs/view';
import { RunView } from './run/view';
import { RunsView } from './runs/view';
import { TrainsView } from './trains/list';
import { TrainView } from './trains/train';

interface View {
  Content: FunctionComponent<{ params: URLSearchParams }>;
  /** Its name in the top bar. */
  name?: string;
  /** For a view of one thing: the list that it belongs to. */
  within?: string;
  /** The parameters that say which thing. When another changes, the page stays, and so does the focus. */
  subject?: string[];
  scope?: string;
  /** It is about everyone's runs, so the hub refuses it to a narrowed credential. */
  isOfWholeHub?: boolean;
}

const VIEWS = new Map<string, View>([
  ['attention', { Content: AttentionView, name: 'Attention', scope: 'operate' }],
  ['runs', { Content: RunsView, name: 'Runs' }],
  ['run', { Content: RunView, within: 'runs', subject: ['id'] }],
  ['trains', { Content: TrainsView, name: 'Trains' }],
  ['train', { Content: TrainView, within: 'trains', subject: ['name'] }],
  ['logs', { Content: LogsView, name: 'Logs', scope: 'operate' }],
  ['files', { Content: FilesView, name: 'Files', subject: ['repo', 'path'] }],
  ['federation', { Content: FederationView, name: 'Federation', scope: 'admin' }],
  ['hub', { Content: HubView, name: 'Hub', scope: 'operate', isOfWholeHub: true }],
]);

function DeadEnd({ title, children }: { title: string; children: ComponentChildren }) {
  useTitle(title);
  return <Empty title={title}>{children}</Empty>;
}

export const sectionsFor = (connection: Connection) =>
  [...VIEWS].flatMap(([view, { name, scope, isOfWholeHub }]): Array<[string, string]> =>
    name && (!scope || connection.may(scope)) && !(isOfWholeHub && connection.isNarrowed) ? [[view, name]] : [],
  );

export function pageAt(
  { view, params }: Address,
  connection: Connection,
): { key: string; section: string; content: ComponentChildren } {
  if (!view) return pageAt({ view: sectionsFor(connection)[0][0], params }, connection);
  const { Content, within, subject = [], scope } = VIEWS.get(view) ?? {};
  if (within && !params.get(subject[0])) return pageAt({ view: within, params }, connection);
  const content = !Content ? (
    <DeadEnd title="There is no such page">
      <a href={addressOf('runs')}>See the runs</a>
    </DeadEnd>
  ) : scope && !connection.may(scope) ? (
    <DeadEnd title={`This page needs the ${scope} scope`}>Sign in as someone who has it.</DeadEnd>
  ) : (
    <Content params={params} />
  );
  return { key: JSON.stringify([view, ...subject.map((key) => params.get(key))]), section: within ?? view, content };
}
