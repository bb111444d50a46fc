// Counts how often each string of bytes occurs, in bounded memory. When it is full it forgets the rarest strings,
// so a frequent one is kept even if it comes late. Each count then has a known bound on what it may lack.
import { MiB } from '../support/units.js';

const MAX_GROUPS = 2 ** 20;
const MAX_BYTES = 38 * MiB;

export interface Group {
  value: Buffer;
  count: number;
  /** The true count is at most this much higher. */
  error: number;
}

export class Tally {
  size = 0;
  /** How many occurrences are in no group's count. */
  forgotten = 0;
  /** No string that was forgotten occurred more often than this. */
  maxError = 0;
  // Pages that are never written take no memory.
  readonly #bytes: Buffer;
  /** Group i's string runs from `offsets[i]` to `offsets[i + 1]`. */
  readonly #offsets: Uint32Array;
  readonly #counts: Uint32Array;
  readonly #errors: Uint32Array;
  /** An open-addressed table of groups, counted from 1. */
  readonly #slots: Uint32Array;

  /** `maxGroups` is a power of two. No string may be longer than half of `maxBytes`. */
  constructor(maxGroups = MAX_GROUPS, maxBytes = MAX_BYTES) {
    this.#bytes = Buffer.allocUnsafeSlow(maxBytes);
    this.#offsets = new Uint32Array(maxGroups + 1);
    this.#counts = new Uint32Array(maxGroups);
    this.#errors = new Uint32Array(maxGroups);
    this.#slots = new Uint32Array(maxGroups * 2);
  }

  /** Counts the first `length` bytes. */
  add(bytes: Buffer, length: number): void {
    let slot = this.#slotOf(bytes, 0, length);
    if (this.#slots[slot] === 0) {
      if (this.size === this.#counts.length || this.#offsets[this.size] + length > this.#bytes.length) {
        this.#forgetRarest();
        slot = this.#slotOf(bytes, 0, length);
      }
      this.#append(slot, bytes, 0, length, 0, this.maxError);
    }
    this.#counts[this.#slots[slot] - 1]++;
  }

  /** The most frequent first, and equal ones in the order in which they came. */
  *groups(): Generator<Group> {
    const [counts, offsets] = [this.#counts, this.#offsets];
    // A counting sort, in the memory of the table: it is not looked into again.
    const starts = new Map<number, number>();
    let start = 0;
    for (const [count, groups] of [
      ...this.#sizes(
        (group) => counts[group],
        () => 1,
      ),
    ].reverse()) {
      starts.set(count, start);
      start += groups;
    }
    const order = this.#slots.subarray(0, this.size);
    for (let group = 0; group < this.size; group++) {
      const place = starts.get(counts[group]) as number;
      order[place] = group;
      starts.set(counts[group], place + 1);
    }
    for (const group of order) {
      const value = this.#bytes.subarray(offsets[group], offsets[group + 1]);
      yield { value, count: counts[group], error: this.#errors[group] };
    }
  }

  /** For each rank that some group has, lowest first, the sum of those groups' sizes. */
  #sizes(rankOf: (group: number) => number, sizeOf: (group: number) => number): [number, number][] {
    const sizes = new Map<number, number>();
    for (let group = 0; group < this.size; group++)
      sizes.set(rankOf(group), (sizes.get(rankOf(group)) ?? 0) + sizeOf(group));
    return [...sizes].sort(([a], [b]) => a - b);
  }

  /** Leaves at most half of the groups and half of the bytes. */
  #forgetRarest(): void {
    const [bytes, offsets, counts, errors] = [this.#bytes, this.#offsets, this.#counts, this.#errors];
    const most = (group: number): number => counts[group] + errors[group];
    const share = (group: number): number =>
      Math.max(1 / counts.length, (offsets[group + 1] - offsets[group]) / bytes.length);
    let [rarest, kept] = [0, 0];
    for (const [rank, size] of this.#sizes(most, share).reverse()) {
      if (kept <= 0.5) rarest = rank;
      kept += size;
    }
    this.maxError = Math.max(this.maxError, rarest);
    const before = this.size;
    this.size = 0;
    this.#slots.fill(0);
    for (let group = 0, start = 0; group < before; group++) {
      const end = offsets[group + 1];
      if (most(group) <= rarest) this.forgotten += counts[group];
      else this.#append(this.#slotOf(bytes, start, end), bytes, start, end, counts[group], errors[group]);
      start = end;
    }
  }

  #append(slot: number, source: Buffer, start: number, end: number, count: number, error: number): void {
    const group = this.size++;
    let to = this.#offsets[group];
    for (let at = start; at < end; at++) this.#bytes[to++] = source[at];
    this.#offsets[group + 1] = to;
    this.#counts[group] = count;
    if (this.maxError > 0) this.#errors[group] = error;
    this.#slots[slot] = group + 1;
  }

  /** The slot that has this string, or the empty one where it belongs. */
  #slotOf(source: Buffer, start: number, end: number): number {
    const [bytes, offsets, slots] = [this.#bytes, this.#offsets, this.#slots];
    let hash = 0x811c9dc5 | 0; // FNV-1a
    for (let at = start; at < end; at++) hash = Math.imul(hash ^ source[at], 0x01000193);
    for (let slot = hash ^ (hash >>> 15); ; slot++) {
      slot &= slots.length - 1;
      if (slots[slot] === 0) return slot;
      let own = offsets[slots[slot] - 1];
      if (offsets[slots[slot]] - own !== end - start) continue;
      let at = start;
      while (at < end && bytes[own++] === source[at]) at++;
      if (at === end) return slot;
    }
  }
}
