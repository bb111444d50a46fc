// Finds `count` records of a group within a span, in whatever order they arrive. A group has one window for each
// period, which keeps its records' times, so the three around a record hold all that could be counted with it.
import { formatCount } from '../support/units.js';
import type { Group } from './digest.js';
import type { Context } from './store.js';
import { type Moment, NONE, WindowTable } from './table.js';

const MAX_TIMES = 400_000;
/** Times are stored in pieces, so that one more rewrites only the last. */
const PIECE = 128;
const PREFIX = 'times ';

export interface Run {
  first: number;
  last: number;
}

/** For a window with more than one record. */
interface TimeList {
  /** In order. */
  times: number[];
  /** The number of the last record that was added. */
  usedAt: number;
  /** The first of the times that the store lacks. */
  changedFrom: number;
}

export class SlidingCount {
  readonly #table: WindowTable;
  readonly #lists = new Map<number, TimeList>();
  readonly #changed = new Set<number>();
  /** The windows before, at and after the record last added. */
  readonly #around = [NONE, NONE, NONE];
  #listed = 0;
  #added = 0;

  constructor(
    private readonly count: number,
    private readonly span: number,
    private readonly context: Context,
  ) {
    this.#table = new WindowTable(span, 'window ', context, (slot) => this.#dropList(slot));
    for (const [name, piece] of context.stored) {
      if (!name.startsWith(PREFIX)) continue;
      const [slot, start] = name.slice(PREFIX.length).split(' ').map(Number);
      const list = this.#lists.get(slot) ?? { times: [], usedAt: 0, changedFrom: Infinity };
      this.#lists.set(slot, list);
      let time = 0;
      for (const [index, step] of (piece as number[]).entries()) list.times[start + index] = time += step;
      this.#listed += (piece as number[]).length;
    }
  }

  /** If the record completes a run, that is returned, and its records count no longer. */
  add(group: Group, moment: Moment): Run | undefined {
    const { time } = moment;
    if (this.count === 1) return { first: time, last: time };
    if (this.#listed >= MAX_TIMES) this.#evictLists(time);
    const table = this.#table;
    const around = this.#around;
    const period = table.periodOf(time);
    const own = table.inPeriod(group, period);
    const place = own === NONE ? 0 : this.#insert(own, moment);
    around[1] = own === NONE ? table.open(group, moment) : own;
    around[0] = table.inPeriod(group, period - 1);
    around[2] = table.inPeriod(group, period + 1);
    if (around[0] !== NONE) table.use(around[0], moment.now);

    const at = table.count(around[0]) + place;
    const total = table.count(around[0]) + table.count(around[1]) + table.count(around[2]);
    const lastStart = Math.min(at, total - this.count);
    for (let start = Math.max(0, at - this.count + 1); start <= lastStart; start++) {
      const first = this.#timeAt(start);
      const last = this.#timeAt(start + this.count - 1);
      if (last - first >= this.span) continue;
      this.#remove(start, start + this.count);
      return { first, last };
    }
    return undefined;
  }

  save(moment: Moment): void {
    const { store } = this.context;
    this.#table.save(moment);
    for (const slot of this.#changed) {
      const list = this.#lists.get(slot);
      const { times = [], changedFrom = 0 } = list ?? {};
      let start = changedFrom - (changedFrom % PIECE);
      for (; start < times.length; start += PIECE)
        store?.set(`${PREFIX}${slot} ${start}`, stepsOf(times.slice(start, start + PIECE)));
      while (store?.delete(`${PREFIX}${slot} ${start}`)) start += PIECE;
      if (list) list.changedFrom = Infinity;
    }
    this.#changed.clear();
  }

  /** Returns its place in the window. */
  #insert(slot: number, { time, now }: Moment): number {
    const table = this.#table;
    let list = this.#lists.get(slot);
    if (!list) {
      list = { times: [table.earliest(slot)], usedAt: 0, changedFrom: 0 };
      this.#lists.set(slot, list);
      this.#listed++;
    }
    const { times } = list;
    let place = times.length;
    for (; place > 0 && times[place - 1] > time; place--) times[place] = times[place - 1];
    times[place] = time;
    list.usedAt = ++this.#added;
    list.changedFrom = Math.min(list.changedFrom, place);
    this.#changed.add(slot);
    this.#listed++;
    table.add(slot, time);
    table.use(slot, now);
    return place;
  }

  /** `index` runs through the three windows. */
  #timeAt(index: number): number {
    let each = 0;
    while (index >= this.#table.count(this.#around[each])) index -= this.#table.count(this.#around[each++]);
    const slot = this.#around[each];
    return this.#lists.get(slot)?.times[index] ?? this.#table.earliest(slot);
  }

  #remove(from: number, to: number): void {
    let offset = 0;
    for (const slot of this.#around) {
      const count = this.#table.count(slot);
      const [start, end] = [Math.max(0, from - offset), Math.min(count, to - offset)];
      offset += count;
      if (end <= start) continue;
      const list = this.#lists.get(slot);
      if (!list || end - start === count) this.#table.free(slot);
      else {
        const { times } = list;
        this.#listed -= times.splice(start, end - start).length;
        list.changedFrom = Math.min(list.changedFrom, start);
        this.#changed.add(slot);
        this.#table.set(slot, times.length, times[0], times[times.length - 1]);
      }
    }
  }

  #dropList(slot: number): void {
    const list = this.#lists.get(slot);
    if (!list) return;
    this.#listed -= list.times.length;
    this.#lists.delete(slot);
    this.#changed.add(slot);
  }

  /** A quarter goes at once, since finding the least used takes a sort. */
  #evictLists(time: number): void {
    for (const [slot] of [...this.#lists].sort(([, a], [, b]) => a.usedAt - b.usedAt)) {
      if (this.#listed <= 0.75 * MAX_TIMES) break;
      this.#table.evict(slot, time, `${formatCount(MAX_TIMES)} counted records`);
    }
  }
}

/** Each time less the one before it, which is short as JSON. */
const stepsOf = (times: readonly number[]): number[] =>
  times.map((time, index) => time - (times[index - 1] ?? 0));
