// What the spool knows: its segments, what each destination is owed, and how far sources and sinks have come.
// Invariant: a snapshot, with the frames from its `next` onward replayed over it, is a true earlier state.
import { addShare, type Change, type Counts, type Cursor, type Frame, type Share } from './frame.js';
import { isRetained } from './retaining.js';
import { type Entries, type Snapshot, TrackedMap } from './snapshot.js';

export interface Segment {
  /** The file's name in the `segments` folder. */
  readonly name: string;
  readonly first: number;
  /** The sequence number after its last frame. */
  next: number;
  /** Bytes past this are no part of the spool. */
  size: number;
  /** The bytes that it owed when compaction wrote it. It is left alone until they have halved. */
  owedWhenCompacted?: number | undefined;
  /** It holds records that were purged, and so must be compacted however little that frees. */
  purged?: true | undefined;
  /** The destinations whose cursors have not passed it. With none left, it can be deleted. */
  readonly owed: TrackedMap<Share>;
}

export function newSegment(name: string, first: number, next = first, size = 0): Segment {
  return { name, first, next, size, owed: new TrackedMap() };
}

function dropShare(segment: Segment, destination: string): void {
  segment.owed.delete(destination);
  // Records that give way must free their space, however little of the segment they were.
  if (isRetained(destination)) segment.owedWhenCompacted = undefined;
}

export interface Amount {
  records: number;
  bytes: number;
}

const START: Cursor = { next: 0, records: 0, bytes: 0, counts: {}, checkpoints: {} };
const NOTHING: Share = { records: 0, bytes: 0, last: -1 };

export function addCounts(counts: Counts, more: Counts): Counts {
  const sum = { ...counts };
  for (const [name, count] of Object.entries(more)) sum[name] = (sum[name] ?? 0) + count;
  return sum;
}

/** How many of `segments`, which are in order, start below `first`. */
export function countBefore(segments: readonly Segment[], first: number): number {
  let low = 0;
  for (let high = segments.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (segments[middle].first < first) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Retention can leave thousands of segments, so nothing that is done often looks at them all. */
export class Ledger {
  /** The sequence number of the next frame. */
  next = 0;
  /** The size of all segments. */
  bytes = 0;
  /** The segments that owe nothing. */
  readonly settled = new Set<Segment>();
  /** The segments that are new or have come to owe less. The janitor takes them out. */
  readonly unexamined = new Set<Segment>();
  /** By source name. */
  readonly checkpoints = new Map<string, TrackedMap<unknown>>();
  /** Why each failing sink last failed, so that it can be told while nothing runs. */
  readonly lastErrors = new TrackedMap<string>();
  /** The sinks that an operator has paused. */
  readonly paused = new TrackedMap<true>();
  /** Whether anything has changed since the last snapshot. */
  changed = false;
  #segments: Segment[] = [];
  /** By destination, oldest first. No list is empty. */
  readonly #owing = new Map<string, Segment[]>();
  readonly #received = new TrackedMap<Share>();
  readonly #turnedAway = new TrackedMap<Counts>();
  readonly #cursors = new TrackedMap<Cursor>();
  /** The segments that have grown or are new since the last snapshot, and the names of those that are gone. */
  readonly #grown = new Set<Segment>();
  readonly #removed: string[] = [];

  /** `id` is random, so that record ids differ between spools. `snapshots` are a base and its deltas. */
  constructor(
    readonly id: string,
    snapshots: readonly Snapshot[],
  ) {
    const segments = new Map<string, Segment>();
    for (const snapshot of snapshots) {
      this.next = snapshot.next;
      for (const name of snapshot.removed ?? []) segments.delete(name);
      for (const { owed, ...segment } of snapshot.segments) {
        const known = segments.get(segment.name)?.owed ?? new TrackedMap<Share>();
        segments.set(segment.name, { ...segment, owed: known.apply(owed) });
      }
      for (const [source, entries] of snapshot.checkpoints) this.#checkpointsOf(source).apply(entries);
      this.lastErrors.apply(snapshot.lastErrors);
      this.paused.apply(snapshot.paused ?? []);
      this.#received.apply(snapshot.received);
      this.#turnedAway.apply(snapshot.turnedAway);
      this.#cursors.apply(snapshot.cursors);
    }
    this.reset([...segments.values()].sort((a, b) => a.first - b.first));
  }

  /** Oldest first. */
  get segments(): readonly Segment[] {
    return this.#segments;
  }

  /** Puts `segments` in the place of all that it has. Only for before the first base is taken. */
  reset(segments: readonly Segment[]): void {
    this.#segments = [];
    this.bytes = 0;
    for (const index of [this.#owing, this.settled, this.unexamined]) index.clear();
    for (const segment of segments) this.add(segment);
  }

  add(segment: Segment): void {
    this.#segments.splice(countBefore(this.#segments, segment.first), 0, segment);
    this.bytes += segment.size;
    for (const [destination, { last }] of segment.owed) {
      if (last < this.cursor(destination).next) dropShare(segment, destination);
      else this.#listUnder(destination, segment);
    }
    if (segment.owed.size === 0) this.settled.add(segment);
    this.unexamined.add(segment);
  }

  /** A base: all that the ledger knows. */
  snapshot(): Snapshot {
    return this.#snapshot(this.segments, (map) => [...map]);
  }

  /** What has changed since the last call. */
  takeDelta(): Snapshot {
    const delta = this.#snapshot([...this.#grown], (map) => map.takeChanges());
    this.#grown.clear();
    this.changed = false;
    const checkpoints = delta.checkpoints.filter(([, entries]) => entries.length > 0);
    return { ...delta, checkpoints, removed: this.#removed.splice(0) };
  }

  #snapshot(
    segments: readonly Segment[],
    entriesOf: <Value>(map: TrackedMap<Value>) => Entries<Value>,
  ): Snapshot {
    return {
      id: this.id,
      next: this.next,
      segments: segments.map((segment) => ({ ...segment, owed: entriesOf(segment.owed) })),
      received: entriesOf(this.#received),
      turnedAway: entriesOf(this.#turnedAway),
      cursors: entriesOf(this.#cursors),
      checkpoints: Array.from(this.checkpoints, ([source, entries]) => [source, entriesOf(entries)]),
      lastErrors: entriesOf(this.lastErrors),
      paused: entriesOf(this.paused),
    };
  }

  /** Oldest first. */
  segmentsOwedTo(destination: string): readonly Segment[] {
    return this.#owing.get(destination) ?? [];
  }

  /** The destinations that some segment owes records. */
  get owed(): string[] {
    return [...this.#owing.keys()];
  }

  /** The destinations that hold retained records. */
  get retaining(): string[] {
    return this.owed.filter(isRetained);
  }

  /** Every destination that was ever owed a record. */
  get destinations(): string[] {
    return [...this.#received.keys()];
  }

  /** All that was ever stored for a destination. */
  received(destination: string): Share {
    return this.#received.get(destination) ?? NOTHING;
  }

  /** What was routed to a destination but, by its own options, never stored; by reason. */
  turnedAway(destination: string): Counts {
    return this.#turnedAway.get(destination) ?? {};
  }

  cursor(destination: string): Cursor {
    return this.#cursors.get(destination) ?? START;
  }

  backlog(destination: string): Amount {
    const received = this.received(destination);
    const cursor = this.cursor(destination);
    return {
      records: Math.max(0, received.records - cursor.records),
      bytes: Math.max(0, received.bytes - cursor.bytes),
    };
  }

  /** Enters a synced frame that ends at `end` in `segment`. */
  enter(
    frame: Frame,
    segment: Segment,
    end: number,
    changes: readonly Change[] = frame.manifest.changes,
  ): void {
    this.next = segment.next = frame.next;
    this.bytes += end - segment.size;
    segment.size = end;
    if (frame.shares.size > 0) this.settled.delete(segment);
    for (const [destination, share] of frame.shares) {
      if (!segment.owed.has(destination)) this.#listUnder(destination, segment);
      addShare(segment.owed, destination, share);
      addShare(this.#received, destination, share);
    }
    this.#grown.add(segment);
    for (const change of changes) this.apply(change);
    this.changed = true;
  }

  apply(change: Change): void {
    this.changed = true;
    if ('source' in change) this.#checkpointsOf(change.source).apply(Object.entries(change.checkpoints));
    else if ('cursor' in change) this.#setCursor(change.destination, change.cursor);
    else
      this.#turnedAway.set(
        change.destination,
        addCounts(this.turnedAway(change.destination), change.turnedAway),
      );
  }

  /** Replaces a share with what is left of it. */
  amend(segment: Segment, destination: string, share: Share): void {
    segment.owed.set(destination, share);
    this.touch(segment);
  }

  /** To be called when a segment has been changed in place. */
  touch(segment: Segment): void {
    this.#grown.add(segment);
    this.unexamined.add(segment);
    this.changed = true;
  }

  setLastError(sink: string, error: string | undefined): void {
    this.lastErrors.apply([[sink, error ?? null]]);
    this.changed = true;
  }

  setPaused(sink: string, paused: boolean): void {
    this.paused.apply([[sink, paused || null]]);
    this.changed = true;
  }

  /** Puts `replacement`, or nothing, in the place of neighbouring segments. */
  replace(old: readonly Segment[], replacement?: Segment): void {
    this.#segments.splice(countBefore(this.#segments, old[0].first), old.length);
    for (const segment of old) {
      this.bytes -= segment.size;
      for (const destination of segment.owed.keys()) this.#unlist(destination, segment);
      for (const set of [this.#grown, this.settled, this.unexamined]) set.delete(segment);
      this.#removed.push(segment.name);
    }
    if (replacement) {
      this.add(replacement);
      this.#grown.add(replacement);
    }
    this.changed = true;
  }

  #listUnder(destination: string, segment: Segment): void {
    const list = this.#owing.get(destination) ?? [];
    list.splice(countBefore(list, segment.first), 0, segment);
    this.#owing.set(destination, list);
  }

  #unlist(destination: string, segment: Segment): void {
    const list = this.#owing.get(destination) ?? [];
    list.splice(countBefore(list, segment.first), 1);
    if (list.length === 0) this.#owing.delete(destination);
  }

  #checkpointsOf(source: string): TrackedMap<unknown> {
    const entries = this.checkpoints.get(source) ?? new TrackedMap<unknown>();
    this.checkpoints.set(source, entries);
    return entries;
  }

  #setCursor(destination: string, cursor: Cursor): void {
    if (cursor.next < this.cursor(destination).next)
      throw new Error(`the cursor of ${destination} moved backwards`);
    this.#cursors.set(destination, cursor);
    for (;;) {
      const segment = this.segmentsOwedTo(destination).at(0);
      if (!segment || (segment.owed.get(destination) as Share).last >= cursor.next) return;
      this.#unlist(destination, segment);
      dropShare(segment, destination);
      if (segment.owed.size === 0) this.settled.add(segment);
      this.unexamined.add(segment);
    }
  }
}
