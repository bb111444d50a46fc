// The bounded counter that `dedupe`, `throttle` and `alert` share. A window counts some records of one group whose
// times are less than `span` apart. It is found by its group and its time, so there is no clock that one record could
// move for the others, and a group may have windows at many times at once.
// Slots are reused by the clock algorithm. It takes them in order, so new groups change few pages of the stored state.
import { formatCount } from '../support/units.js';
import type { Group } from './digest.js';
import type { Context } from './store.js';

const MAX_WINDOWS = 65_536;
const TOO_MANY = `${formatCount(MAX_WINDOWS)} windows`;
export const NONE = -1;

/** A slot is the group's four words, its earliest time as a double, its latest less its earliest, and its count. */
const SLOT_WORDS = 8;
const [EXTENT, COUNT] = [6, 7];
const PAGE_SLOTS = 8;
const PAGE_BYTES = PAGE_SLOTS * SLOT_WORDS * 4;
const CHAINS = 2 * MAX_WINDOWS;
/** Each use earns a window one more pass of the hand, up to this many. */
const MAX_CREDIT = 3;
/** On top of two spans, for a source that reads the same times later than another. */
const IDLE_MS = 600_000;

/** A record's time, and the clock's. */
export interface Moment {
  time: number;
  now: number;
}

export class WindowTable {
  readonly #bytes = Buffer.alloc(MAX_WINDOWS * SLOT_WORDS * 4);
  readonly #words = new Int32Array(this.#bytes.buffer);
  readonly #unsigned = new Uint32Array(this.#bytes.buffer);
  readonly #doubles = new Float64Array(this.#bytes.buffer);
  /** These two hold a slot plus one, so that memory which was never written means none. */
  readonly #heads = new Int32Array(CHAINS);
  readonly #next = new Int32Array(MAX_WINDOWS);
  readonly #usedAt = new Float64Array(MAX_WINDOWS);
  readonly #credit = new Uint8Array(MAX_WINDOWS);
  readonly #changedPages = new Set<number>();
  /** A name that has been used before is much cheaper to set. */
  readonly #pageNames: string[] = [];
  /** The slots from here on are free. */
  #size = 0;
  #hand = 0;

  /** Its entries are `prefix` and a page's number. `onFree` is told of each slot whose window is gone. */
  constructor(
    private readonly span: number,
    private readonly prefix: string,
    private readonly context: Context,
    private readonly onFree?: (slot: number) => void,
  ) {
    for (const [name, page] of context.stored) {
      if (!name.startsWith(prefix)) continue;
      const number = Number(name.slice(prefix.length));
      this.#bytes.write(page as string, number * PAGE_BYTES, 'base64');
      this.#size = Math.max(this.#size, (number + 1) * PAGE_SLOTS);
    }
    this.#usedAt.fill(Date.now(), 0, this.#size);
    for (let slot = 0; slot < this.#size; slot++) if (this.count(slot) > 0) this.#link(slot);
  }

  count(slot: number): number {
    return slot === NONE ? 0 : this.#words[slot * SLOT_WORDS + COUNT];
  }

  earliest(slot: number): number {
    return this.#doubles[(slot * SLOT_WORDS) / 2 + 2];
  }

  latest(slot: number): number {
    return this.earliest(slot) + this.#unsigned[slot * SLOT_WORDS + EXTENT];
  }

  /** Time is cut into periods of one span, and a window is filed under that of its earliest record. */
  periodOf(time: number): number {
    return Math.floor(time / this.span);
  }

  /** The fullest of the group's windows whose records are all less than a span from `time`. */
  fitting(group: Group, time: number): number {
    const period = this.periodOf(time);
    let best = NONE;
    for (let step = -1; step <= 1; step++) {
      for (let slot = this.#head(group, period + step); slot !== NONE; slot = this.#next[slot] - 1) {
        if (!this.#holds(slot, group) || this.count(slot) <= this.count(best)) continue;
        if (time - this.earliest(slot) < this.span && this.latest(slot) - time < this.span) best = slot;
      }
    }
    return best;
  }

  inPeriod(group: Group, period: number): number {
    for (let slot = this.#head(group, period); slot !== NONE; slot = this.#next[slot] - 1)
      if (this.#holds(slot, group) && this.periodOf(this.earliest(slot)) === period) return slot;
    return NONE;
  }

  /** A new window with one record. It may take the slot of any other. */
  open(group: Group, moment: Moment): number {
    const slot = this.#nextSlot(moment);
    // Past the limit, rare groups only displace each other, and storing each would cost more than all else.
    // The store keeps the displaced window, which is still true, until `use` shows that the new one matters.
    if (this.count(slot) !== 1 || !this.#isNear(slot, moment.time)) this.#markChanged(slot);
    if (this.count(slot) > 0) {
      if (this.#isNear(slot, moment.time)) this.context.warn(TOO_MANY);
      this.#release(slot);
    }
    for (let index = 0; index < 4; index++) this.#words[slot * SLOT_WORDS + index] = group[index];
    this.#write(slot, 1, moment.time, moment.time);
    this.#link(slot);
    this.#usedAt[slot] = moment.now;
    this.#credit[slot] = 0;
    return slot;
  }

  /** Notes that a record has met this window, which makes it the last to be forgotten. */
  use(slot: number, now: number): void {
    this.#usedAt[slot] = now;
    if (this.#credit[slot] === 0) this.#markChanged(slot);
    if (this.#credit[slot] < MAX_CREDIT) this.#credit[slot]++;
  }

  add(slot: number, time: number): void {
    const count = this.count(slot) + 1;
    this.set(slot, count, Math.min(time, this.earliest(slot)), Math.max(time, this.latest(slot)));
  }

  set(slot: number, count: number, earliest: number, latest: number): void {
    const moves = earliest !== this.earliest(slot);
    if (moves) this.#unlink(slot);
    this.#write(slot, count, earliest, latest);
    if (moves) this.#link(slot);
    this.#markChanged(slot);
  }

  free(slot: number): void {
    if (this.count(slot) === 0) return;
    this.#release(slot);
    this.#markChanged(slot);
  }

  /** Frees a window to make room, and says so if records of this time could still have met it. */
  evict(slot: number, time: number, limit: string): void {
    if (this.#isNear(slot, time)) this.context.warn(limit);
    this.free(slot);
  }

  /** Puts what has changed in the store. The state shrinks here, once a flood has passed. */
  save(moment: Moment): void {
    const { store } = this.context;
    while (this.#size > 0 && this.#isSpare(this.#size - 1, moment)) {
      this.free(--this.#size);
      if (this.#size % PAGE_SLOTS === 0) this.#changedPages.add(this.#size / PAGE_SLOTS);
    }
    for (const page of this.#changedPages) {
      this.#pageNames[page] ??= this.prefix + page;
      const name = this.#pageNames[page];
      const start = page * PAGE_BYTES;
      if (page * PAGE_SLOTS >= this.#size) store?.delete(name);
      else store?.set(name, this.#bytes.toString('base64', start, start + PAGE_BYTES));
    }
    this.#changedPages.clear();
  }

  /** A spare slot, or a new one, or else that of a window which has no credit left. */
  #nextSlot(moment: Moment): number {
    // After a lull new windows go to the front, so that the slots behind them can be given up.
    if (this.#isIdle(0, moment.now) && this.#isSpare(0, moment)) this.#hand = 0;
    for (;;) {
      if (this.#hand >= this.#size) this.#hand = 0;
      const slot = this.#hand++;
      if (slot < this.#size && this.#isSpare(slot, moment)) return slot;
      if (this.#size < MAX_WINDOWS) return this.#size++;
      if (this.#credit[slot] === 0) return slot;
      this.#credit[slot]--;
    }
  }

  #release(slot: number): void {
    this.#unlink(slot);
    this.#write(slot, 0, 0, 0);
    this.onFree?.(slot);
  }

  #markChanged(slot: number): void {
    this.#changedPages.add(Math.floor(slot / PAGE_SLOTS));
  }

  #isNear(slot: number, time: number): boolean {
    return time - this.latest(slot) < this.span && this.earliest(slot) - time < this.span;
  }

  /** Both clocks must have moved on: after a long pause, input goes on from the times at which it stopped. */
  #isSpare(slot: number, { time, now }: Moment): boolean {
    if (this.count(slot) === 0) return true;
    return this.#isIdle(slot, now) && !this.#isNear(slot, time);
  }

  #isIdle(slot: number, now: number): boolean {
    return now - this.#usedAt[slot] > 2 * this.span + IDLE_MS;
  }

  #write(slot: number, count: number, earliest: number, latest: number): void {
    this.#doubles[(slot * SLOT_WORDS) / 2 + 2] = earliest;
    this.#unsigned[slot * SLOT_WORDS + EXTENT] = latest - earliest;
    this.#words[slot * SLOT_WORDS + COUNT] = count;
  }

  #holds(slot: number, group: Group): boolean {
    const words = this.#words;
    const at = slot * SLOT_WORDS;
    return (
      words[at] === group[0] &&
      words[at + 1] === group[1] &&
      words[at + 2] === group[2] &&
      words[at + 3] === group[3]
    );
  }

  #head(group: Group, period: number): number {
    return this.#heads[chainOf(group[0], period)] - 1;
  }

  #chainAt(slot: number): number {
    return chainOf(this.#words[slot * SLOT_WORDS], this.periodOf(this.earliest(slot)));
  }

  #link(slot: number): void {
    const chain = this.#chainAt(slot);
    this.#next[slot] = this.#heads[chain];
    this.#heads[chain] = slot + 1;
  }

  #unlink(slot: number): void {
    let links = this.#heads;
    let at = this.#chainAt(slot);
    while (links[at] !== slot + 1) {
      at = links[at] - 1;
      links = this.#next;
    }
    links[at] = this.#next[slot];
  }
}

/** A group's neighbouring periods have neighbouring chains, so one lookup reads one line of the cache. */
const chainOf = (word: number, period: number): number => (word + period) & (CHAINS - 1);
