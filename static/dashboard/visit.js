// One stay on one view. Whatever the view starts through it ends when the user leaves.
import { h, render } from '../page/dom.js';
import { Api, Refusal, reasonFor } from './api.js';

/** @typedef {import('../page/dom.js').Child} Child */

/** However fast events come, the page is drawn no more often than this. */
const DRAW_EVERY_MS = 100;
const LEAST_REST_MS = 400;
/** A hub that is slow to answer is asked less often: for a fifth of the time at most. */
const REST_PER_WORK = 4;
/** The record may trail the live feed, so a change is read a second time after this. */
const SECOND_LOOK_MS = 1200;
const RETRY_MS = 3000;

export class Visit {
  #stop = new AbortController();
  #main;
  /** @type {() => Child} */
  #describe = () => null;
  /** What keeps each poll from reading. @type {Map<object, string>} */
  #problems = new Map();
  #isDrawPlanned = false;
  #drawnAt = -Infinity;

  /**
   * @param {HTMLElement} main
   * @param {import('./connection.js').Connection} connection
   * @param {URLSearchParams} params
   */
  constructor(main, connection, params) {
    this.#main = main;
    this.connection = connection;
    this.params = params;
    this.signal = this.#stop.signal;
    this.api = new Api(connection.token, this.signal);
  }

  end() {
    this.#stop.abort();
  }

  /**
   * @param {string} title
   * @param {() => Child} describe called for each redraw
   */
  show(title, describe) {
    document.title = `${title} · Trackside`;
    this.#describe = describe;
    this.#draw();
  }

  /** Draws with the next frame. A hidden tab has no frames, and so draws nothing. */
  redraw = () => {
    if (this.#isDrawPlanned) return;
    this.#isDrawPlanned = true;
    const wait = this.#drawnAt + DRAW_EVERY_MS - performance.now();
    setTimeout(() => requestAnimationFrame(() => this.#draw()), wait);
  };

  #draw() {
    this.#isDrawPlanned = false;
    this.#drawnAt = performance.now();
    if (this.signal.aborted) return;
    // A lost connection has its own banner.
    const [problem] = this.connection.isUp ? this.#problems.values() : [];
    render(this.#main, problem && h('p.problem', { role: 'alert' }, problem), this.#describe());
  }

  /**
   * @param {number} everyMs
   * @param {() => unknown} isNeeded whether something on the page moves with the clock
   */
  tick(everyMs, isNeeded) {
    const timer = setInterval(() => isNeeded() && this.redraw(), everyMs);
    this.signal.addEventListener('abort', () => clearInterval(timer));
  }

  /**
   * Reads the live feed. It says when to read the record, which is where the truth is.
   * @param {import('../trackside.js').Query} query
   * @param {(event: import('../trackside.js').TracksideEvent) => void} onEvent
   * @param {() => void} reread called when events may have been missed
   */
  follow(query, onEvent, reread) {
    const subscription = this.connection.client.subscribe(
      { ...query, live: true, output: false },
      {
        onEvent,
        onNotice: (notice) => {
          this.connection.heed(notice);
          reread();
        },
        onError: ({ message }) => {
          this.#problems.set(subscription, message);
          this.redraw();
        },
      },
    );
    this.signal.addEventListener('abort', () => subscription.close());
  }

  /**
   * Calls `load` now and then again and again, one call at a time, while the page can be seen.
   * @param {() => Promise<unknown>} load
   * @param {() => number} everyMs
   * @returns {() => void} says that something has changed, so that the next call comes soon
   */
  poll(load, everyMs) {
    const { signal, connection } = this;
    let [looksOwed, restUntil, isLoading] = [0, 0, false];
    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let timer;
    /** @param {number} ms */
    const plan = (ms) => {
      clearTimeout(timer);
      timer = setTimeout(look, Math.max(ms, restUntil - performance.now()));
    };
    const look = async () => {
      if (signal.aborted || document.hidden || !connection.isUp) return;
      const began = performance.now();
      [isLoading, looksOwed] = [true, Math.max(looksOwed - 1, 0)];
      try {
        await load();
        this.#problems.delete(load);
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof Refusal && error.status === 401) return connection.refuse(error.message);
        this.#problems.set(load, reasonFor(error));
      }
      const now = performance.now();
      [isLoading, restUntil] = [
        false,
        now + Math.min(Math.max(LEAST_REST_MS, (now - began) * REST_PER_WORK), 5000),
      ];
      this.redraw();
      const usual = this.#problems.has(load) ? RETRY_MS : everyMs();
      plan([usual, Math.min(SECOND_LOOK_MS, usual), 0][looksOwed]);
    };
    const soon = () => {
      if (looksOwed < 2 && !isLoading) plan(0);
      looksOwed = 2;
    };
    const resume = () => isLoading || plan(0);
    document.addEventListener('visibilitychange', resume, { signal });
    connection.addEventListener('change', resume, { signal });
    signal.addEventListener('abort', () => clearTimeout(timer));
    void look();
    return soon;
  }
}
