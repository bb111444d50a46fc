// The ledger as it is stored, and the bookkeeping that lets a snapshot hold only what has changed.
import type { Counts, Cursor, Share } from './frame.js';

/** Null stands for an entry that was deleted. */
export type Entries<Value> = [string, Value | null][];

/** A base holds every entry. A delta has the same shape, and holds those that changed since the last snapshot. */
export interface Snapshot {
  id: string;
  next: number;
  /** The names of segments that are gone. One of `segments` may have taken the same name since. */
  removed?: string[];
  segments: { name: string; first: number; next: number; size: number; owed: Entries<Share> }[];
  received: Entries<Share>;
  turnedAway: Entries<Counts>;
  cursors: Entries<Cursor>;
  checkpoints: [string, Entries<unknown>][];
  lastErrors: Entries<string>;
}

export const entriesOf = <Value>(map: ReadonlyMap<string, Value>, keys: Iterable<string>): Entries<Value> =>
  Array.from(keys, (key) => [key, map.get(key) ?? null]);

export function applyEntries<Value>(map: Map<string, Value>, entries: Entries<Value>): Map<string, Value> {
  for (const [key, value] of entries) {
    if (value === null) map.delete(key);
    else map.set(key, value);
  }
  return map;
}

/** The keys that have changed since the last snapshot. */
export class Dirty<Segment> {
  readonly removed: string[] = [];
  /** With the destinations whose shares have grown. A share that a cursor has passed needs no mention. */
  readonly segments = new Map<Segment, Set<string>>();
  readonly received = new Set<string>();
  readonly turnedAway = new Set<string>();
  readonly cursors = new Set<string>();
  readonly checkpoints = new Map<string, Set<string>>();
  readonly lastErrors = new Set<string>();
}

export function addKeys<Group>(groups: Map<Group, Set<string>>, group: Group, keys: Iterable<string>): void {
  const known = groups.get(group) ?? new Set();
  for (const key of keys) known.add(key);
  groups.set(group, known);
}
