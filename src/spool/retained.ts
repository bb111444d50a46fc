// Reads retained records, whether or not anything runs. It takes no lock and writes nothing.
// Invariant: it goes by sequence numbers, which compaction keeps, so each record is given once. When a segment has
// gone, it reads the ledger anew and goes on from the same number.
import { isDeepStrictEqual } from 'node:util';
import { type Disk, type DiskFile, readAll, realDisk, withFile } from '../support/disk.js';
import type { Reporter } from '../support/reporter.js';
import { describeError, errorCode } from '../support/text.js';
import { formatCount, formatSize } from '../support/units.js';
import {
  AT,
  checkBody,
  claimedLength,
  FrameView,
  hasWholeHead,
  MAGIC,
  manifestIn,
  type Share,
} from './frame.js';
import type { Ledger, Segment } from './ledger.js';
import { Recovery } from './recovery.js';
import { limitsOf, type RetainingQueues, retainedOf, retainingQueue, type TimeRange } from './retaining.js';
import { type Extent, Retention } from './retention.js';
import { type Piece, type SegmentFile, SegmentFiles } from './segment-files.js';

export type { Extent };

/** How often the ledger is read before a spool that keeps changing under the reader is given up on. */
const MAX_ATTEMPTS = 20;

export interface RetainedOptions {
  /** Is told of damage, and of records that were let go before the reader came to them. */
  report: Reporter;
  disk?: Disk;
}

export interface FrameQuery {
  /** By default all that retain. */
  queues?: readonly string[];
  /**
   * Epoch milliseconds of the records' own times, both included. They only skip segments and frames, so the caller
   * still tests each record. One with no time has that of its frame.
   */
  since?: number | undefined;
  until?: number | undefined;
  /** Only sequence numbers from `from` on, and below `before`. */
  from?: number | undefined;
  before?: number | undefined;
  /** The newest frame first. Each frame's indexes still ascend. */
  reverse?: boolean | undefined;
  /** Sees a frame's lines before they are checked or parsed, with those that are not retained. False skips it. */
  wants?(body: Buffer): boolean;
  /** Called after each segment, with the bytes of segments that have been read and are to be read in all. */
  onProgress?(done: number, total: number): void;
  signal?: AbortSignal | undefined;
}

/** Valid until the next is asked for. */
export interface RetainedFrame {
  frame: FrameView;
  /** The records that any of the queues retains, in order. Never empty. */
  indexes: Uint32Array;
}

/** `queues` are the config's. What is past their limits, or another queue's, is left out. */
export async function openRetained(
  dir: string,
  queues: RetainingQueues,
  { report, disk = realDisk }: RetainedOptions,
): Promise<RetainedReader> {
  const files = new ReadOnlyFiles(disk, dir, report);
  const read = async (): Promise<Retention> => {
    for (let attempt = 1; ; attempt++) {
      files.missed = false;
      try {
        const { ledger, missing, isRebuilt } = await Recovery.read(files);
        const retention = new Retention(files, ledger);
        retention.limits = limitsOf(queues);
        await retention.trim(true);
        // The owner may have been writing the state, or have deleted segments since it did.
        if ((isRebuilt || files.missed || missing.length > 0) && attempt < 3) continue;
        for (const name of missing) files.reportLost(name);
        return retention;
      } catch (error) {
        if (errorCode(error) === 'EACCES')
          throw new Error(
            `this user may not read the spool; run the command as its owner (${describeError(error)})`,
          );
        if (errorCode(error) !== 'ENOENT' || attempt === MAX_ATTEMPTS) throw error;
      }
    }
  };
  return new RetainedReader(files, await read(), read);
}

class ReadOnlyFiles extends SegmentFiles {
  /** A segment was gone when its turn came. */
  missed = false;

  /** A listing that is made while a segment replaces others may show neither. */
  override async list(): Promise<SegmentFile[]> {
    let files = await super.list();
    for (let attempt = 1; attempt < MAX_ATTEMPTS; attempt++) {
      const before = files;
      files = await super.list();
      if (isDeepStrictEqual(files, before)) break;
    }
    return files;
  }

  override async setAside(_: DiskFile, name: string, { offset, end }: Piece): Promise<void> {
    this.reportDamage(name, offset, end);
  }

  override reportMissing(): void {
    this.missed = true;
  }

  reportLost(name: string): void {
    super.reportMissing(name);
  }

  reportDamage(name: string, offset: number, end: number): void {
    const place = `at byte ${offset} of ${this.path(name)}`;
    this.report.once(place, `${formatSize(end - offset)} ${place} are damaged and were skipped`);
  }
}

/** A query, and how far it has come: the numbers from `from` up to `before` are left. */
interface Scan extends FrameQuery {
  destinations: string[];
  from: number;
  before: number;
  isInRange(times: TimeRange): boolean;
  /** 0, 1, 2 and so on, for the largest frame so far. */
  everyIndex: Uint32Array;
}

/** It shows the spool as it was when it was opened, less what is deleted since. */
export class RetainedReader {
  /** The spool's, which is the first part of each record's id. */
  readonly id: string;
  /** The sequence number after the last record. */
  readonly next: number;
  /** For each queue that retains. */
  readonly extents: ReadonlyMap<string, Extent>;
  /** How many damaged stretches were skipped, and how many records were let go before their turn. */
  readonly skipped = { damaged: 0, letGo: 0 };
  readonly #ledger: Ledger;

  constructor(
    private readonly files: ReadOnlyFiles,
    readonly retention: Retention,
    private readonly readAgain: () => Promise<Retention>,
  ) {
    this.#ledger = retention.ledger;
    this.id = this.#ledger.id;
    this.next = this.#ledger.next;
    this.extents = new Map(
      [...retention.limits.keys()].map((each) => [retainingQueue(each), retention.extent(each)]),
    );
  }

  async *frames(query: FrameQuery = {}): AsyncGenerator<RetainedFrame> {
    const { queues = [...this.extents.keys()], since = -Infinity, until = Infinity, signal } = query;
    const scan: Scan = {
      ...query,
      destinations: queues.filter((queue) => this.extents.has(queue)).map(retainedOf),
      from: query.from ?? 0,
      before: Math.min(query.before ?? Infinity, this.next),
      isInRange: ([earliest, latest]) => latest >= since && earliest <= until,
      everyIndex: new Uint32Array(0),
    };
    const buffers = [new SegmentBuffer(this.files), new SegmentBuffer(this.files)];
    let done = 0;
    for (let ledger = this.#ledger, attempts = 0; ; ) {
      const plan = planOf(ledger, scan);
      const total = plan.reduce((sum, { size }) => sum + size, done);
      let gone: Segment | undefined;
      try {
        if (plan.length > 0) await buffers[0].start(plan[0], attempts > 0);
        for (const [index, segment] of plan.entries()) {
          const bytes = await buffers[index % 2].bytes;
          if (signal?.aborted) return;
          if (!bytes) {
            gone = segment;
            break;
          }
          if (index + 1 < plan.length) await buffers[(index + 1) % 2].start(plan[index + 1]);
          for (const frame of this.#framesIn(bytes, segment, scan)) {
            const indexes = retainedIn(frame, ledger, scan);
            if (indexes.length > 0) yield { frame, indexes };
            if (signal?.aborted) return;
          }
          if (scan.reverse) scan.before = segment.first;
          else scan.from = segment.next;
          attempts = 0;
          done += segment.size;
          scan.onProgress?.(done, total);
        }
      } finally {
        await Promise.allSettled(buffers.map(({ bytes }) => bytes));
      }
      if (!gone) return;
      if (++attempts === MAX_ATTEMPTS) throw new Error(`cannot read ${this.files.path(gone.name)}`);
      ({ ledger } = await this.readAgain());
      if (ledger.id !== this.id)
        throw new Error(`the spool in ${this.files.dir} was deleted while it was read`);
      this.#reportOvertaken(plan.slice(plan.indexOf(gone)), ledger, scan);
    }
  }

  /** The checked frames that the scan may want, in its order. */
  *#framesIn(bytes: Buffer, { name, size, owed }: Segment, scan: Scan): Generator<FrameView> {
    const damaged = (offset: number, end: number): void => {
      this.skipped.damaged++;
      this.files.reportDamage(name, offset, end);
    };
    const isAllInRange = scan.destinations.every((destination) =>
      (owed.get(destination)?.times?.own ?? []).every((time) => scan.isInRange([time, time])),
    );
    const pieces: Buffer[] = [];
    for (let offset = 0, end: number; offset < size; offset = end) {
      const rest = bytes.subarray(offset);
      const length = hasWholeHead(rest) ? claimedLength(rest) : undefined;
      const found = length === undefined ? bytes.indexOf(MAGIC, offset + 1) : offset + length;
      end = found < 0 || found > bytes.length ? size : found;
      if (length === undefined) damaged(offset, end);
      else pieces.push(rest.subarray(0, length));
      if (length !== undefined && length > rest.length) damaged(bytes.length, end);
    }
    for (const piece of scan.reverse ? pieces.reverse() : pieces) {
      if (piece.readDoubleLE(AT.next) <= scan.from || piece.readDoubleLE(AT.first) >= scan.before) continue;
      if (
        !isAllInRange &&
        Object.values(manifestIn(piece).times ?? {}).every((each) => !scan.isInRange(each))
      )
        continue;
      if (scan.wants?.(piece.subarray(piece.readUInt32LE(AT.headLength))) === false) continue;
      const frame = checkBody(piece, (checked) => new FrameView(checked));
      const offset = piece.byteOffset - bytes.byteOffset;
      if (frame) yield frame;
      else damaged(offset, offset + piece.length);
    }
  }

  /** `unread` is what the scan had left when one of its segments went, and `ledger` is from after that. */
  #reportOvertaken(unread: readonly Segment[], ledger: Ledger, scan: Scan): void {
    const count = unread
      .flatMap((segment) => wantedShares(segment, scan))
      .filter(([destination, { last }]) => last < ledger.cursor(destination).next)
      .reduce((sum, [, { records }]) => sum + records, 0);
    const isOvertaken = unread.some((segment) =>
      wantedShares(segment, scan).some(([destination]) => {
        const { next } = ledger.cursor(destination);
        return next > Math.max(segment.first, scan.from, this.#ledger.cursor(destination).next);
      }),
    );
    if (!isOvertaken) return;
    this.skipped.letGo += Math.max(1, count);
    const many = count > 0 ? `about ${formatCount(count, 'retained record')}` : 'some retained records';
    this.files.report.sparingly('overtaken', `${many} were let go before they could be read`);
  }
}

/** Holds one segment at a time. */
class SegmentBuffer {
  /** Undefined if the segment has been deleted, compacted again under its name, or cut back after a failed write. */
  bytes: Promise<Buffer | undefined> | undefined;
  #buffer = Buffer.alloc(0);

  constructor(private readonly files: SegmentFiles) {}

  /**
   * Resolves once the read itself is under way, so that it goes on while the caller keeps this thread busy.
   * A segment that is still short when the ledger has been read again is damaged, and is given as it is.
   */
  start({ name, size }: Segment, isRetry = false): Promise<void> {
    if (this.#buffer.length < size) this.#buffer = Buffer.allocUnsafeSlow(Math.ceil(size * 1.25));
    return new Promise((started) => {
      this.bytes = withFile(this.files.open(name, 'r'), async (file) => {
        if (name.includes('-') && (await file.stat()).size !== size) return undefined;
        const reading = readAll(file, this.#buffer.subarray(0, size), 0);
        started();
        const bytes = await reading;
        return bytes.length === size || isRetry ? bytes : undefined;
      }).catch((error) => {
        if (errorCode(error) === 'ENOENT') return undefined;
        throw error;
      });
      // A failure is thrown where `bytes` is awaited.
      this.bytes.then(
        () => started(),
        () => started(),
      );
    });
  }
}

function wantedShares({ owed }: Segment, { destinations, from, isInRange }: Scan): [string, Share][] {
  return destinations.flatMap((destination) => {
    const share = owed.get(destination);
    return share?.times && share.last >= from && isInRange(share.times.own) ? [[destination, share]] : [];
  });
}

function planOf({ segments }: Ledger, scan: Scan): Segment[] {
  const plan = segments.filter((each) => each.first < scan.before && wantedShares(each, scan).length > 0);
  return scan.reverse ? plan.reverse() : plan;
}

/** The indexes of the records that the scan has left, and that one of its queues still retains. */
function retainedIn(frame: FrameView, ledger: Ledger, scan: Scan): Uint32Array {
  const { routes, routeOf } = frame.manifest;
  const firstOf = routes.map((route) => {
    const retaining = scan.destinations.filter((destination) => route.includes(destination));
    return Math.max(scan.from, Math.min(...retaining.map((each) => ledger.cursor(each).next)));
  });
  if (scan.everyIndex.length < frame.count)
    scan.everyIndex = new Uint32Array(frame.count * 2).map((_, at) => at);
  const all = scan.everyIndex.subarray(0, frame.count);
  if (frame.next <= scan.before && firstOf.every((first) => first <= frame.first)) return all;
  return selectFrom(
    all,
    frame,
    routeOf.map((route) => firstOf[route]),
    scan.before,
  );
}

/** `firstOf` has the lowest sequence number to take, for each label. */
function selectFrom(all: Uint32Array, frame: FrameView, firstOf: number[], before: number): Uint32Array {
  const indexes = all.slice();
  let count = 0;
  for (let index = 0; index < frame.count; index++) {
    const sequence = frame.sequence(index);
    if (sequence >= firstOf[frame.label(index)] && sequence < before) indexes[count++] = index;
  }
  return indexes.subarray(0, count);
}
