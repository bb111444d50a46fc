// `throttle`, and `dedupe`, which is a throttle of one.
// Invariant: a record is dropped only if `max` records of its group were kept less than a span from it and each other.
import type { Group } from './digest.js';
import type { Context } from './store.js';
import { type Moment, NONE, WindowTable } from './table.js';

export class Limiter {
  readonly #table: WindowTable;

  constructor(
    private readonly max: number,
    span: number,
    context: Context,
  ) {
    this.#table = new WindowTable(span, 'window ', context);
  }

  keeps(group: Group, moment: Moment): boolean {
    const table = this.#table;
    const slot = table.fitting(group, moment.time);
    if (slot === NONE) {
      table.open(group, moment);
      return true;
    }
    table.use(slot, moment.now);
    if (table.count(slot) >= this.max) return false;
    table.add(slot, moment.time);
    return true;
  }

  save(moment: Moment): void {
    this.#table.save(moment);
  }
}
