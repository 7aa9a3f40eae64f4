/** Passes the first value on at once, and then at most one in each interval: the latest. */
export class Throttle<Value> {
  readonly #intervalMs: number;
  readonly #pass: (value: Value) => void;
  #passedAt = -Infinity;
  #waiting: { value: Value; timer: ReturnType<typeof setTimeout> } | undefined;

  constructor(intervalMs: number, pass: (value: Value) => void) {
    this.#intervalMs = intervalMs;
    this.#pass = pass;
  }

  offer(value: Value): void {
    // The clock decides and not only the timer, which a job that blocks would hold up.
    if (performance.now() - this.#passedAt >= this.#intervalMs) this.#passNow(value);
    else if (this.#waiting) this.#waiting.value = value;
    else this.#waiting = { value, timer: setTimeout(() => this.flush(), this.#intervalMs) };
  }

  flush(): void {
    if (this.#waiting) this.#passNow(this.#waiting.value);
  }

  #passNow(value: Value): void {
    clearTimeout(this.#waiting?.timer);
    this.#waiting = undefined;
    this.#passedAt = performance.now();
    this.#pass(value);
  }
}
