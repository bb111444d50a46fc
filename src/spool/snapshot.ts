// The ledger as it is stored, and the map that lets a snapshot hold only what has changed.
import type { Counts, Cursor, Share } from './frame.js';

/** Null stands for an entry that was deleted. */
export type Entries<Value> = [string, Value | null][];

/** A base holds every entry. A delta has the same shape, and holds those that changed since the last snapshot. */
export interface Snapshot {
  id: string;
  next: number;
  /** The names of segments that are gone. One of `segments` may have taken the same name since. */
  removed?: string[];
  segments: {
    name: string;
    first: number;
    next: number;
    size: number;
    owedWhenCompacted?: number | undefined;
    purged?: true | undefined;
    owed: Entries<Share>;
  }[];
  received: Entries<Share>;
  turnedAway: Entries<Counts>;
  cursors: Entries<Cursor>;
  checkpoints: [string, Entries<unknown>][];
  lastErrors: Entries<string>;
  paused?: Entries<true>;
}

/** A map that remembers which keys have changed since the last snapshot. */
export class TrackedMap<Value> extends Map<string, Value> {
  readonly #changed = new Set<string>();

  override set(key: string, value: Value): this {
    this.#changed.add(key);
    return super.set(key, value);
  }

  override delete(key: string): boolean {
    this.#changed.add(key);
    return super.delete(key);
  }

  apply(entries: Entries<Value>): this {
    for (const [key, value] of entries) {
      if (value === null) this.delete(key);
      else this.set(key, value);
    }
    return this;
  }

  takeChanges(): Entries<Value> {
    const changes: Entries<Value> = Array.from(this.#changed, (key) => [key, this.get(key) ?? null]);
    this.#changed.clear();
    return changes;
  }
}
