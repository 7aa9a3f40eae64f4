// The GraphQL explorer: an editor, the answers, and the schema.
import { element, h, render } from '../page/dom.js';
import { icon } from '../page/icons.js';
import { savedToken, themeButton } from '../page/preferences.js';
import { EXAMPLES } from './examples.js';
import { operationAt, post, subscribe } from './operation.js';
import { resultsPane } from './results.js';
import { schemaBrowser } from './schema.js';

/** @type {(tag: string, label: string, props?: object) => HTMLInputElement} */
const field = (tag, label, props) =>
  /** @type {HTMLInputElement} */ (
    element(h(tag, { 'aria-label': label, spellcheck: 'false', autocapitalize: 'off', ...props }))
  );

const results = resultsPane();
const schema = schemaBrowser();
const query = field('textarea.query', 'Operation');
const variables = field('textarea.variables', 'Variables', { placeholder: 'Variables, as JSON' });
const token = field('input', 'Token', {
  type: 'password',
  autocomplete: 'off',
  placeholder: 'Token',
  value: savedToken() ?? '',
});
const runButton = element(h('button.primary', { title: 'Ctrl+Enter' }));
/** @type {AbortController | undefined} */
let running;

/** @param {AbortController | undefined} operation */
function setRunning(operation) {
  running = operation;
  render(runButton, icon(running ? 'pause' : 'play'), running ? 'Stop' : 'Run');
}

/** @param {string} text */
function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<string>} how it ended
 */
async function execute(signal) {
  const { kind, name } = operationAt(query.value, query.selectionStart ?? 0);
  const request = { query: query.value, operationName: name, variables: variables.value.trim() };
  if (request.variables && !isJson(request.variables)) return 'The variables are not JSON';
  results.say(kind === 'subscription' ? 'Listening…' : 'Running…');
  if (kind === 'subscription') return subscribe(request, token.value.trim(), signal, results.add);
  const began = performance.now();
  const { status, text } = await post(request, token.value.trim(), signal);
  results.add(isJson(text) ? text : JSON.stringify(text));
  return `Status ${status} in ${Math.round(performance.now() - began)} ms`;
}

async function run() {
  const operation = new AbortController();
  running?.abort();
  setRunning(operation);
  results.clear();
  const ending = await execute(operation.signal).catch(() =>
    operation.signal.aborted ? 'Stopped' : 'The hub could not be reached',
  );
  if (running !== operation) return;
  results.say(ending);
  setRunning(undefined);
}

/** @param {string} name */
function showExample(name) {
  query.value = EXAMPLES[name].query;
  variables.value = EXAMPLES[name].variables ?? '';
}

/** @type {(title: string, actions: import('../page/dom.js').Child, ...body: Node[]) => import('../page/dom.js').Child} */
const pane = (title, actions, ...body) =>
  h(
    'section.card',
    { 'aria-label': `${title} pane` },
    h('header', null, h('h2', null, title), h('div.actions', null, actions)),
    body,
  );

const examples = h(
  'select',
  {
    'aria-label': 'Example',
    onchange: (/** @type {{ target: HTMLSelectElement }} */ { target }) => showExample(target.value),
  },
  Object.keys(EXAMPLES).map((name) => h('option', null, name)),
);
/** @param {SubmitEvent} event */
const stay = (event) => event.preventDefault();
const [top, main] = document.querySelectorAll('.top, main');
render(
  top,
  h(
    'a.brand',
    { href: new URL('../..', import.meta.url) },
    h('img', { src: new URL('../icon.svg', import.meta.url), alt: '' }),
    'Trackside',
  ),
  h('h1', null, 'GraphQL'),
  h('div.tools', null, h('form', { onsubmit: stay }, token), themeButton()),
);
render(
  main,
  pane('Operation', [examples, runButton], query, variables),
  pane('Result', results.status, results.body),
  pane('Schema', null, schema.body),
);

runButton.onclick = () => (running ? running.abort() : run());
token.onchange = () => schema.load(token.value.trim());
addEventListener('keydown', (event) => {
  if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  void run();
});
setRunning(undefined);
showExample(Object.keys(EXAMPLES)[0]);
void schema.load(token.value);
