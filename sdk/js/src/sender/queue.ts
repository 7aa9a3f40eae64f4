// The bounded queue that gives up its least important messages first.
//
// - It never holds more than its limits, in messages or in bytes.
// - When full it gives up the oldest message of the lowest rank below the newcomer's. If there is
//   none, the newcomer goes.
// - Short of bytes, outcomes lose their outputs, oldest first, before one is dropped.
// - A message replaces the queued one with the same key, and goes to the back.
// - The rest keep their order.
import { utf8Length, type Message } from './message.js';

export interface Entry extends Message {
  /** Its place among all that were ever pushed. */
  readonly order: number;
  bytes: number;
  wasShed?: boolean;
}

export class RankedQueue {
  /** How many were given up and never sent. */
  shed = 0;
  /** How many were ever offered. */
  pushed = 0;
  bytes = 0;
  readonly #mostEntries: number;
  readonly #mostBytes: number;
  readonly #onShed: (entry: Entry) => void;
  readonly #ranks = [new Set<Entry>(), new Set<Entry>(), new Set<Entry>()] as const;
  readonly #keyed = new Map<string, Entry>();
  readonly #slimmable = new Set<Entry>();

  constructor(mostEntries: number, mostBytes: number, onShed: (entry: Entry) => void) {
    this.#mostEntries = mostEntries;
    this.#mostBytes = mostBytes;
    this.#onShed = onShed;
  }

  get size(): number {
    return this.#ranks[0].size + this.#ranks[1].size + this.#ranks[2].size;
  }

  /** The `order` of the oldest entry. */
  get oldest(): number {
    return Math.min(...this.#ranks.map((rank) => first(rank)?.order ?? Infinity));
  }

  push(message: Message): void {
    const entry: Entry = { ...message, order: ++this.pushed, bytes: weigh(message) };
    const replaced = entry.key === undefined ? undefined : this.#keyed.get(entry.key);
    if (replaced) this.#remove(replaced);
    this.#ranks[entry.rank].add(entry);
    this.bytes += entry.bytes;
    if (entry.key !== undefined) this.#keyed.set(entry.key, entry);
    if (entry.slim !== undefined) this.#slimmable.add(entry);
    // Nothing else should go to make room for what can never fit.
    if (entry.bytes > this.#mostBytes && entry.slim !== undefined) this.#slim(entry);
    if (entry.bytes > this.#mostBytes) this.#giveUp(entry);

    while (this.size > this.#mostEntries || this.bytes > this.#mostBytes) {
      const lower = this.#ranks.find((entries, rank) => rank < entry.rank && entries.size > 0);
      const heavy = entry.rank === 2 && this.size <= this.#mostEntries ? first(this.#slimmable) : undefined;
      if (!lower && heavy) this.#slim(heavy);
      else this.#giveUp((lower && first(lower)) ?? entry);
    }
  }

  /** The oldest entries, and at least one if there is any. They stay until they are `sent`. */
  peek(mostEntries: number, mostBytes: number): Entry[] {
    const heads: Entry[] = [];
    for (const rank of this.#ranks) {
      const end = heads.length + mostEntries;
      for (const entry of rank) if (heads.push(entry) === end) break;
    }
    let bytes = 0;
    const oldest = heads.sort((a, b) => a.order - b.order).slice(0, mostEntries);
    return oldest.filter((entry, index) => (bytes += entry.bytes) <= mostBytes || index === 0);
  }

  sent(entry: Entry): void {
    // It was given up while it was on its way.
    if (entry.wasShed) this.shed--;
    this.#remove(entry);
  }

  refused(entry: Entry): void {
    if (!entry.wasShed) this.shed++;
    this.#remove(entry);
  }

  /** Leaves what time there is to starts and outcomes. */
  shedSteps(): void {
    for (const entry of this.#ranks[0]) this.#giveUp(entry);
  }

  #giveUp(entry: Entry): void {
    this.#remove(entry);
    entry.wasShed = true;
    this.shed++;
    this.#onShed(entry);
  }

  #slim(entry: Entry): void {
    this.#slimmable.delete(entry);
    this.bytes -= entry.bytes;
    [entry.line, entry.slim] = [entry.slim ?? entry.line, undefined];
    this.bytes += entry.bytes = weigh(entry);
  }

  #remove(entry: Entry): void {
    if (!this.#ranks[entry.rank].delete(entry)) return;
    this.bytes -= entry.bytes;
    this.#slimmable.delete(entry);
    if (entry.key !== undefined) this.#keyed.delete(entry.key);
  }
}

function weigh({ line, slim = '' }: Message): number {
  return utf8Length(line) + utf8Length(slim);
}

function first(entries: Set<Entry>): Entry | undefined {
  return entries.values().next().value;
}
