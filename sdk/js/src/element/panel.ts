import type { FollowedRun } from '../view/follow-run.js';
import type { RunView } from '../view/run-view.js';
import { connectionOf, messageOf, outputOf, stateOf, stepOf } from './wording.js';

const STYLE = `
  :host { display: block; padding: .75em 1em; border: 1px solid #8885; border-radius: .5em; }
  :host([hidden]), [hidden], :empty:not(progress) { display: none; }
  header { display: flex; gap: 1em; justify-content: space-between; }
  * { overflow-wrap: anywhere; unicode-bidi: isolate; }
  progress { display: block; width: 100%; margin-top: .5em; }
  p, ol, pre { margin: .5em 0 0; padding: 0; list-style: none; }
  pre { max-height: 16em; overflow: auto; white-space: pre-wrap; }
  [part=state] { flex: none; font-weight: 600; }
  :host([state=Completed]) [part=state] { color: color-mix(in srgb, #16a34a 70%, currentColor); }
  :host([state=Failed]) [part=state] { color: color-mix(in srgb, #ef4444 70%, currentColor); }
  :host([state=WorkerLost]), :host([state=Unavailable]) { border-style: dashed; }`;

/** The inside of a <trackside-run>, and the attributes that it sets on itself. */
export class Panel {
  readonly #host: HTMLElement;
  readonly #train = part('strong', 'train');
  readonly #state = part('span', 'state');
  readonly #progress = part('progress', 'progress');
  readonly #message = part('p', 'message');
  readonly #steps = part('ol', 'steps');
  readonly #output = part('pre', 'output');
  readonly #connection = part('p', 'connection');

  constructor(host: HTMLElement) {
    this.#host = host;
    const root = host.attachShadow({ mode: 'open' });
    const header = document.createElement('header');
    header.append(this.#train, this.#state);
    for (const live of [this.#state, this.#connection]) live.setAttribute('role', 'status');
    this.#progress.setAttribute('aria-label', 'Progress');
    root.append(header, this.#progress, this.#message, this.#steps, this.#output, this.#connection);
    addStyle(root);
  }

  show(id: string, followed: FollowedRun): void {
    const { run } = followed;
    const { state, label } = stateOf(followed);
    const { done = 0, total } = run?.progress ?? {};
    setAttribute(this.#host, 'state', state);
    setAttribute(this.#host, 'phase', state === 'Unavailable' ? undefined : run?.phase);
    setText(this.#train, run?.trainName ?? id);
    setText(this.#state, label);
    setText(this.#message, messageOf(run));
    setText(this.#output, outputOf(run));
    setText(this.#connection, connectionOf(followed));
    this.#progress.hidden = state !== 'InProgress';
    setAttribute(this.#progress, 'value', total ? String(done / total) : undefined);
    this.#showSteps(run);
  }

  #showSteps(run: RunView | undefined): void {
    const steps = run?.steps.map((step) => stepOf(step, run)) ?? [];
    const items = [...this.#steps.children];
    for (const spare of items.slice(steps.length)) spare.remove();
    for (const [index, { text, state, label }] of steps.entries()) {
      const item = items[index] ?? this.#steps.appendChild(part('li', 'step'));
      setText(item, text);
      setAttribute(item, 'data-state', state);
      setAttribute(item, 'aria-label', label);
    }
  }
}

/** A strict content policy allows a constructed sheet and no <style>; jsdom has only the latter. */
function addStyle(root: ShadowRoot): void {
  if (Array.isArray(root.adoptedStyleSheets)) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    root.adoptedStyleSheets = [sheet];
  } else {
    root.appendChild(document.createElement('style')).textContent = STYLE;
  }
}

function part(tag: string, name: string): HTMLElement {
  const element = document.createElement(tag);
  element.setAttribute('part', name);
  return element;
}

/** Text that is set again would be read out again, and would lose its selection. */
function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

function setAttribute(element: Element, name: string, value: string | undefined): void {
  if (value === undefined) element.removeAttribute(name);
  else if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}
