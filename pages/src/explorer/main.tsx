// The GraphQL explorer: an editor, the answers, and the schema.
import { type ComponentChildren, render } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import '../shared/base.css';
import '../shared/controls.css';
import { Icon } from '../shared/icon';
import { JsonBlock } from '../shared/json';
import { HUB_URL } from '../shared/storage';
import { ThemeButton } from '../shared/theme';
import { joinTabs, onSignOut, savedToken } from '../shared/user-storage';
import { isolated, labelOf, operationAt, operationsOf } from './document';
import { useDraft, withExample } from './draft';
import { EXAMPLES } from './examples';
import { useExecution } from './execution';
import './explorer.css';
import { SchemaBrowser } from './schema';

const PLAIN = { spellcheck: false, autocapitalize: 'off' } as const;

const Pane = ({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}) => (
  <section class="card" aria-label={`${title} pane`}>
    <header>
      <h2>{title}</h2>
      <div class="actions">{actions}</div>
    </header>
    {children}
  </section>
);

function Explorer() {
  const [token, setToken] = useState(() => savedToken() ?? '');
  const [draft, change] = useDraft();
  const [execution, execute] = useExecution();
  const [caret, setCaret] = useState(0);
  const editor = useRef<HTMLTextAreaElement>(null);
  const operations = operationsOf(draft.query);
  const chosen = operationAt(operations, caret);
  const isRunning = execution && !execution.isOver;

  const run = () => {
    if (!chosen) return;
    const request = { query: isolated(chosen, draft.query), variables: draft.variables.trim() };
    void execute(labelOf(chosen, draft.query), chosen.kind === 'subscription', request, token);
  };
  const press = (event: KeyboardEvent) => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    run();
  };
  const followCaret = () => setCaret(editor.current!.selectionStart);
  const showAt = (text: string, start: number) => {
    const box = Object.assign(editor.current!, { value: text });
    box.setSelectionRange(start, start);
    box.scrollTo(0, (box.scrollHeight * (text.slice(0, start).split('\n').length - 1)) / text.split('\n').length);
    setCaret(start);
  };
  const addExample = ({ currentTarget: select }: { currentTarget: HTMLSelectElement }) => {
    const added = withExample(draft, select.value);
    change(added);
    showAt(added.query, added.query.indexOf(EXAMPLES[select.value].query));
    select.value = '';
  };

  const controls = (
    <>
      <select aria-label="Example" onChange={addExample}>
        <option value="">Add an example</option>
        {Object.keys(EXAMPLES).map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      {operations.length > 1 && (
        <select
          aria-label="The one to run"
          value={chosen?.start}
          onChange={(event) => showAt(draft.query, Number(event.currentTarget.value))}
        >
          {operations.map((it) => (
            <option value={it.start}>{labelOf(it, draft.query)}</option>
          ))}
        </select>
      )}
      <button
        class="primary"
        title="Ctrl+Enter"
        disabled={!isRunning && !chosen}
        onClick={() => (isRunning ? execution.stop.abort() : run())}
      >
        <Icon name={isRunning ? 'pause' : 'play'} />
        <span class="clip">
          {isRunning ? 'Stop' : chosen && operations.length > 1 ? `Run ${labelOf(chosen, draft.query)}` : 'Run'}
        </span>
      </button>
    </>
  );
  return (
    <>
      <header class="top">
        <a class="brand" href={HUB_URL.href}>
          <img src={new URL('assets/icon.svg', HUB_URL).href} alt="" />
          Trackside
        </a>
        <h1>GraphQL</h1>
        <div class="tools">
          <form onSubmit={(event) => event.preventDefault()}>
            <input
              type="password"
              aria-label="Token"
              placeholder="Token"
              autocomplete="off"
              defaultValue={token}
              onChange={(event) => setToken(event.currentTarget.value.trim())}
            />
          </form>
          <ThemeButton />
        </div>
      </header>
      <main onKeyDown={press}>
        <Pane title="Operation" actions={controls}>
          <textarea
            {...PLAIN}
            class="query"
            aria-label="Operation"
            ref={editor}
            value={draft.query}
            onInput={(event) => {
              change({ query: event.currentTarget.value });
              followCaret();
            }}
            onKeyUp={followCaret}
            onClick={followCaret}
            onSelect={followCaret}
          />
          <textarea
            {...PLAIN}
            class="variables"
            aria-label="Variables"
            placeholder="Variables, as JSON"
            value={draft.variables}
            onInput={(event) => change({ variables: event.currentTarget.value })}
          />
        </Pane>
        <Pane
          title="Result"
          actions={
            <span class="muted wrapped" role="status">
              {execution && `Of ${execution.label}: ${execution.status}`}
            </span>
          }
        >
          <div class="results">
            {execution?.results.map(({ key, json }) => (
              <div key={key}>
                <JsonBlock json={json} />
              </div>
            )) ?? <p class="note">Run an operation to see its answer.</p>}
          </div>
        </Pane>
        <Pane title="Schema">
          <SchemaBrowser token={token} />
        </Pane>
      </main>
    </>
  );
}

/** A sign-out in another tab ends this user's explorer, with its token, text and answers. */
function App() {
  const [user, setUser] = useState(0);
  useLayoutEffect(() => {
    joinTabs();
    return onSignOut(() => setUser(user + 1));
  }, [user]);
  return <Explorer key={user} />;
}

render(<App />, document.body);
