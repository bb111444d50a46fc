// A frame is one commit: records, where each is going, and the state that changes with them.
// docs/spool.md gives the layout. The first 16 bytes keep their meaning in every format version.
import { crc32 } from 'node:zlib';
import { ANY_TIME, isRetained, joinTimes, type ShareTimes, type TimeRange } from './retaining.js';

export const FORMAT_VERSION = 2;

/** It opens with a control character, which no JSON record can hold. */
export const MAGIC = Buffer.from('\x1eTLF', 'latin1');

const MAGIC_WORD = MAGIC.readInt32LE();

/** Where each field of the header stands. The head is the header, the table and the manifest. */
export const AT = {
  headChecksum: 4,
  headLength: 8,
  version: 12,
  bodyChecksum: 16,
  bodyLength: 20,
  first: 24,
  next: 32,
  time: 40,
  count: 48,
  table: 52,
} as const;

/** A table row is a record's end and its label, then its distance from `first` if the frame has gaps. */
export const rowBytes = (count: number, span: number): number => (count === span ? 8 : 12);

/** The destinations that a record is owed to. */
export type Route = readonly string[];

export interface Note {
  /** Why the record is a dead letter. */
  reason?: string;
  /** A replay put it in line, so no limit may drop it. */
  replayed?: true;
  /** The queue whose steps a replayed record has been through already. */
  editedBy?: string;
  /** When it was first accepted, as format 1 stored that. */
  acceptedAt?: number;
}

/** An entry for each record: see origins.ts. A number is the difference from the number before it. */
export interface OriginColumns {
  ids: (number | string | null)[];
  times: (number | null)[];
}

export type Counts = Readonly<Record<string, number>>;

/** How far a destination has come. It is replaced, never changed. */
export interface Cursor {
  /** Every record below this sequence number is settled. */
  readonly next: number;
  /** How much is settled, in all. */
  readonly records: number;
  readonly bytes: number;
  /** How those records were settled. */
  readonly counts: Counts;
  /** By sink id. */
  readonly checkpoints: Readonly<Record<string, unknown>>;
}

export type Change =
  | { source: string; checkpoints: Readonly<Record<string, unknown>> }
  | { destination: string; cursor: Cursor }
  | { destination: string; turnedAway: Counts };

/** Label i is `keys[i]`, `routes[routeOf[i]]` and `notes[i]`. */
export interface Manifest {
  keys: string[];
  routeOf: number[];
  routes: Route[];
  /** By index in `routes`, for each route that is retained. */
  times?: Record<number, TimeRange>;
  notes: Record<number, Note>;
  changes: Change[];
  origins?: OriginColumns;
}

/** What one destination is owed by a frame or a segment. */
export interface Share {
  records: number;
  bytes: number;
  /** The highest sequence number. */
  last: number;
  /** Only for retained records. */
  times?: ShareTimes;
}

/** An entry is changed in place: with many destinations, replaced ones would fill the old generation of the heap. */
export function addShare(shares: Map<string, Share>, destination: string, share: Share): void {
  const sum = shares.get(destination) ?? { records: 0, bytes: 0, last: -1 };
  sum.records += share.records;
  sum.bytes += share.bytes;
  sum.last = Math.max(sum.last, share.last);
  if (share.times) sum.times = joinTimes(sum.times, share.times);
  shares.set(destination, sum);
}

export class NewerFormatError extends Error {
  constructor(version: number) {
    super(
      `the spool is in format ${version}, from a newer topiclog; this one reads format ${FORMAT_VERSION}. Nothing was changed`,
    );
  }
}

/** The length that the frame at the start of `bytes` claims, unchecked, or undefined if none starts there. */
export function claimedLength(bytes: Buffer): number | undefined {
  if (bytes.length < AT.table || bytes.readInt32LE() !== MAGIC_WORD) return undefined;
  return bytes.readUInt32LE(AT.headLength) + bytes.readUInt32LE(AT.bodyLength);
}

/** Whether a frame starts `bytes`, with a head that passes its checksum. */
export function hasWholeHead(bytes: Buffer): boolean {
  if (claimedLength(bytes) === undefined) return false;
  const headLength = bytes.readUInt32LE(AT.headLength);
  if (headLength < AT.table) return false; // Zeros would pass: they are the checksum of nothing.
  return crc32(bytes.subarray(AT.headLength, headLength)) === bytes.readUInt32LE(AT.headChecksum);
}

export function manifestIn(bytes: Buffer): Manifest {
  const count = bytes.readUInt32LE(AT.count);
  const row = rowBytes(count, bytes.readDoubleLE(AT.next) - bytes.readDoubleLE(AT.first));
  return JSON.parse(bytes.toString('utf8', AT.table + count * row, bytes.readUInt32LE(AT.headLength)));
}

/** Each destination's records, list after list in one array. `ends` has where each list ends, by its number. */
interface SortedIndexes {
  numbers: Map<string, number>;
  ends: Uint32Array;
  indexes: Uint32Array;
}

/** What `read` makes of a frame whose head is whole, or undefined if the rest is damaged. */
export function checkBody<T>(bytes: Buffer, read: (bytes: Buffer) => T): T | undefined {
  const headLength = bytes.readUInt32LE(AT.headLength);
  const length = headLength + bytes.readUInt32LE(AT.bodyLength);
  const version = bytes.readUInt32LE(AT.version);
  if (version > FORMAT_VERSION) throw new NewerFormatError(version);
  const whole = length <= bytes.length;
  if (whole && crc32(bytes.subarray(headLength, length)) !== bytes.readUInt32LE(AT.bodyChecksum))
    return undefined;
  try {
    return read(length < bytes.length ? bytes.subarray(0, length) : bytes);
  } catch {
    return undefined; // The checksums hold, but what they cover is no frame.
  }
}

/** A view of a frame's bytes, which it borrows. */
export class FrameView {
  /** It covers the sequence numbers from `first` up to `next`: at least one, even with no records. */
  readonly first: number;
  readonly next: number;
  readonly time: number;
  readonly count: number;
  readonly bytes: Buffer;
  readonly body: Buffer;
  readonly manifest: Manifest;
  /** The frame's end is missing; `count` tells how many whole records are left. */
  readonly cut: boolean;
  readonly #table: DataView;
  readonly #row: number;

  /** The frame's writer has its `manifest` at hand, and spares it being parsed. */
  constructor(bytes: Buffer, manifest?: Manifest) {
    const headLength = bytes.readUInt32LE(AT.headLength);
    let count = bytes.readUInt32LE(AT.count);
    this.bytes = bytes;
    this.body = bytes.subarray(headLength);
    this.first = bytes.readDoubleLE(AT.first);
    this.next = bytes.readDoubleLE(AT.next);
    this.time = bytes.readDoubleLE(AT.time);
    this.cut = this.body.length < bytes.readUInt32LE(AT.bodyLength);
    this.#row = rowBytes(count, this.next - this.first);
    this.#table = new DataView(bytes.buffer, bytes.byteOffset + AT.table, count * this.#row);
    this.manifest = manifest ?? manifestIn(bytes);
    while (count > 0 && this.offset(count) > this.body.length) count--;
    this.count = count;
  }

  /** Where a record starts in `body`. `offset(count)` is the end of the last. */
  offset(index: number): number {
    return index === 0 ? 0 : this.#table.getUint32((index - 1) * this.#row, true);
  }

  label(index: number): number {
    return this.#table.getUint32(index * this.#row + 4, true);
  }

  sequence(index: number): number {
    return this.first + (this.#row === 8 ? index : this.#table.getUint32(index * this.#row + 8, true));
  }
}

/** A frame, with what each destination is owed by it. */
export class Frame extends FrameView {
  readonly shares = new Map<string, Share>();
  #sorted: SortedIndexes | undefined;

  /** The frame at the start of `bytes`, or undefined if it is damaged. */
  static check(bytes: Buffer): Frame | undefined {
    return hasWholeHead(bytes) ? checkBody(bytes, (checked) => new Frame(checked)) : undefined;
  }

  constructor(bytes: Buffer, manifest?: Manifest) {
    super(bytes, manifest);
    this.#tallyShares();
  }

  /** The records that `destination` is owed, in order. One pass finds them for all destinations. */
  indexesFor(destination: string): Uint32Array | undefined {
    if (!this.shares.has(destination)) return undefined;
    this.#sorted ??= this.#sortByDestination();
    const { numbers, ends, indexes } = this.#sorted;
    const number = numbers.get(destination) as number;
    return indexes.subarray(number === 0 ? 0 : ends[number - 1], ends[number]);
  }

  #tallyShares(): void {
    const { routes, routeOf, times } = this.manifest;
    const [records, bytes, last] = tally(this, Uint32Array.from(routeOf), routes.length);
    routes.forEach((route, index) => {
      if (records[index] === 0) return;
      const share = { records: records[index], bytes: bytes[index], last: this.sequence(last[index]) };
      for (const destination of route) {
        const own = isRetained(destination) && (times?.[index] ?? ANY_TIME);
        addShare(
          this.shares,
          destination,
          own ? { ...share, times: { own, accepted: [this.time, this.time] } } : share,
        );
      }
    });
  }

  #sortByDestination(): SortedIndexes {
    const { routes, routeOf } = this.manifest;
    const numbers = new Map<string, number>();
    const ends = new Uint32Array(this.shares.size + 1);
    this.shares.forEach(({ records }, destination) => {
      const number = numbers.size;
      numbers.set(destination, number);
      ends[number + 1] = ends[number] + records;
    });
    const indexes = new Uint32Array(ends[numbers.size]);
    // A route with no records may name destinations that have no number, but it is never looked at.
    const numbered = routes.map((route) => route.map((destination) => numbers.get(destination) ?? 0));
    sortInto(
      indexes,
      ends,
      this,
      routeOf.map((route) => numbered[route]),
    );
    return { numbers, ends, indexes };
  }
}

// The loops over all records stand alone and touch only arrays of one kind, so that each is compiled once.

/** For each route: how many records, how many bytes, and the index of the last. */
function tally(frame: Frame, routeOf: Uint32Array, routeCount: number): Uint32Array[] {
  const columns = [new Uint32Array(routeCount), new Uint32Array(routeCount), new Uint32Array(routeCount)];
  const [records, bytes, last] = columns;
  for (let index = 0, start = 0; index < frame.count; index++) {
    const end = frame.offset(index + 1);
    const route = routeOf[frame.label(index)];
    records[route]++;
    bytes[route] += end - start;
    last[route] = index;
    start = end;
  }
  return columns;
}

function sortInto(
  indexes: Uint32Array,
  ends: Uint32Array,
  frame: Frame,
  destinationsOf: readonly number[][],
): void {
  for (let index = 0; index < frame.count; index++) {
    const destinations = destinationsOf[frame.label(index)];
    for (let each = 0; each < destinations.length; each++) indexes[ends[destinations[each]]++] = index;
  }
}
