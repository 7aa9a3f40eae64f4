// <trackside-run run="ID" hub="URL" token="…">: a run's progress, steps and outcome.
import { TracksideError } from '../error.js';
import type { Outcome } from '../events.js';
import { Trackside } from '../reader/client.js';
import { followRun, type FollowedRun } from '../view/follow-run.js';
import { Panel } from './panel.js';

const ATTRIBUTES = ['run', 'hub', 'token'];

/** Elements with the same `hub` and `token` share a client. */
const sharedClients = new Map<string, Trackside>();

function sharedClient(url: string | undefined, token: string | undefined): Trackside {
  const key = JSON.stringify([url, token]);
  const known = sharedClients.get(key);
  if (known) return known;
  const client = new Trackside({ url, token });
  client.addEventListener('status', () => client.status === 'idle' && sharedClients.delete(key));
  sharedClients.set(key, client);
  return client;
}

/** Does nothing where there is no page, or where the element is already defined. */
export function defineRunElement(): void {
  if (typeof customElements === 'undefined' || customElements.get('trackside-run')) return;

  class RunElement extends HTMLElement {
    static observedAttributes = ATTRIBUTES;
    readonly #panel = new Panel(this);
    #client: Trackside | undefined;
    #stop: (() => void) | undefined;
    #announced: string | undefined;
    #isPlanned = false;

    constructor() {
      super();
      // A page may have set the property before this module was loaded.
      this.#client = this.client;
      Reflect.deleteProperty(this, 'client');
    }

    /** Replaces `hub` and `token`, for a token that must be renewed. */
    get client(): Trackside | undefined {
      return this.#client;
    }

    set client(client: Trackside | undefined) {
      this.#client = client;
      this.#planRestart();
    }

    connectedCallback(): void {
      this.#planRestart();
    }

    disconnectedCallback(): void {
      this.#planRestart();
    }

    attributeChangedCallback(): void {
      this.#planRestart();
    }

    #planRestart(): void {
      if (!this.#isPlanned) queueMicrotask(() => this.#restart());
      this.#isPlanned = true;
    }

    #restart(): void {
      this.#isPlanned = false;
      this.#stop?.();
      this.#stop = this.#announced = undefined;
      const [id = '', hub, token] = ATTRIBUTES.map((name) => this.getAttribute(name) || undefined);
      if (!id || !this.isConnected) return this.#panel.show(id, { status: 'idle' });
      const show = (followed: FollowedRun) => {
        this.#panel.show(id, followed);
        this.#announce(followed.run?.outcome);
      };
      try {
        this.#stop = followRun(this.#client ?? sharedClient(hub, token), id, show);
      } catch (cause) {
        const message = 'its `hub` must begin with http:// or https://, and its `client` must be a Trackside.';
        show({ status: 'refused', error: new TracksideError('no_hub', message, { cause }) });
      }
    }

    #announce(outcome: Outcome | undefined): void {
      const identity = outcome && `${outcome.attempt} ${outcome.eventId}`;
      const isNew = identity !== this.#announced;
      this.#announced = identity;
      if (!outcome || !isNew) return;
      const { CustomEvent } = this.ownerDocument.defaultView ?? globalThis;
      this.dispatchEvent(new CustomEvent('outcome', { detail: outcome, bubbles: true }));
    }
  }
  customElements.define('trackside-run', RunElement);
}
