// Lets retained records go, oldest first, by moving their cursors. It changes only the ledger, so a reader applies
// the same limits to its own copy.
// Invariant: a retained share counts only records at or past the cursor, so a whole segment is passed unread.
import { RecordFacts } from '../record/facts.js';
import { errorCode } from '../support/text.js';
import { formatDuration } from '../support/units.js';
import { Mutex } from '../support/wait.js';
import { CautiousClock } from './cautious-clock.js';
import { bytesFreedWithout } from './compaction-plan.js';
import type { Frame, Share } from './frame.js';
import { type Amount, addCounts, type Ledger, type Segment } from './ledger.js';
import {
  isRetained,
  LET_GO_REASONS,
  type LetGoReason,
  type RetainLimits,
  retainingQueue,
  type ShareTimes,
} from './retaining.js';
import { type SegmentFiles, SegmentScanner } from './segment-files.js';

/** What a queue retains. Times are epoch milliseconds, and null with no records. */
export interface Extent extends Amount {
  /** The sequence number below which all has been let go. */
  cursor: number;
  /** By the records' own times. */
  oldest: number | null;
  newest: number | null;
  /** When the first was accepted. */
  acceptedSince: number | null;
  /** By the records' own times: it lacks none from then on. Null if it never lacked any. */
  completeFrom: number | null;
  /** How many records have been let go since the spool was made. */
  letGo: Record<LetGoReason, number>;
}

/** How long the records of a queue that had no `for` outlast its `retain`. */
const FORMER_MS = 7 * 86_400_000;

/** What is stored with a retained destination's cursor. */
interface Checkpoints {
  /** The queue's last `for`, which still holds when it has left the config. */
  for?: number;
  /** When it left the config. */
  leftAt?: number;
  /** Since when its first record is dated in the future, because the clock was ahead then or is behind now. */
  aheadSince?: number;
  /** See `Extent`. */
  completeFrom?: number;
}

type RetainedShare = Share & { times: ShareTimes };

const shareOf = (segment: Segment, destination: string): RetainedShare =>
  segment.owed.get(destination) as RetainedShare;

export class Retention {
  /** By destination. One that is missing here has left the config. */
  limits: ReadonlyMap<string, RetainLimits> = new Map();
  /** The limits spare the records from this sequence number on, which a replay has yet to read. */
  heldFrom = (): number => Infinity;
  readonly #clock = new CautiousClock();
  readonly #trims = new Mutex();
  readonly #scanner = new SegmentScanner();
  readonly #facts = new RecordFacts();
  /** The frame that each cursor is in, so that a segment is not read from its start each time. */
  readonly #positions = new Map<string, { segment: Segment; offset: number }>();

  constructor(
    private readonly files: SegmentFiles,
    readonly ledger: Ledger,
  ) {
    this.countMissing();
  }

  extent(destination: string): Extent {
    const { ledger } = this;
    const { next, counts } = ledger.cursor(destination);
    const times = ledger.segmentsOwedTo(destination).map((segment) => shareOf(segment, destination).times);
    const least = (values: number[]): number | null =>
      values.length > 0 ? values.reduce((a, b) => Math.min(a, b)) : null;
    const { leftAt, completeFrom = null } = this.#checkpointsOf(destination);
    const newest = least(times.map(({ own }) => -own[1]));
    return {
      ...ledger.backlog(destination),
      cursor: next,
      oldest: least(times.map(({ own, first }) => first ?? own[0])),
      newest: newest === null ? null : -newest,
      acceptedSince: times.at(0)?.accepted[0] ?? null,
      completeFrom: leftAt === undefined ? completeFrom : Date.now(),
      letGo: Object.fromEntries(LET_GO_REASONS.map((each) => [each, counts[each] ?? 0])) as Extent['letGo'],
    };
  }

  /**
   * Notes which queues have left the config, and returns those that have just left, with how long their records may
   * stay. They are not let go at once, since a typo or another config on the same spool looks the same.
   */
  noteFormerQueues(): [destination: string, staysMs: number][] {
    for (const [destination, limits] of this.limits) {
      if (this.#checkpointsOf(destination).leftAt !== undefined) this.#noteLacking(destination, Date.now());
      this.#checkpoint(destination, { for: limits.for, leftAt: undefined });
    }
    const left = this.ledger.retaining.filter(
      (each) => !this.limits.has(each) && this.#checkpointsOf(each).leftAt === undefined,
    );
    for (const destination of left) this.#checkpoint(destination, { leftAt: Date.now() });
    return left.map((each) => [each, this.#checkpointsOf(each).for ?? FORMER_MS]);
  }

  /** Whether some queue holds `slackBytes` more than its size. */
  exceedsSize(slackBytes: number): boolean {
    if (this.heldFrom() < Infinity) return false;
    for (const [destination, { size = Infinity }] of this.limits)
      if (this.ledger.backlog(destination).bytes > size + slackBytes) return true;
    return false;
  }

  /** Applies the limits: to the record if `exactly`, or else only to whole segments, which needs no reading. */
  trim(exactly: boolean): Promise<void> {
    return this.#trims.run(() => this.#trim(exactly));
  }

  async #trim(exactly: boolean): Promise<void> {
    const { ledger } = this;
    const now = this.#clock.now();
    for (const destination of ledger.retaining) {
      const { for: lastAge, leftAt = Infinity } = this.#checkpointsOf(destination);
      const limits = this.limits.get(destination);
      if (!limits && lastAge === undefined && leftAt + FORMER_MS <= now)
        this.letAllGo(destination, 'removed');
      const { for: age = Infinity, size = Infinity }: RetainLimits = limits ?? { for: lastAge };
      // A date in the future says nothing of a record's age, but it was there when that was first seen.
      const aheadSince = this.#noteAhead(destination, now);
      const hasExpired = (acceptedAt: number): boolean =>
        (acceptedAt > Date.now() ? aheadSince : acceptedAt) <= now - age;
      while (ledger.segmentsOwedTo(destination).length > 0) {
        const [segment] = ledger.segmentsOwedTo(destination);
        const { bytes, times, last } = shareOf(segment, destination);
        if (last >= this.heldFrom()) break;
        const excess = ledger.backlog(destination).bytes - size;
        if (times.accepted[1] <= now - age) this.#pass(destination, segment, 'age');
        else if (excess >= bytes) this.#pass(destination, segment, 'size');
        else if (!exactly || (excess <= 0 && !hasExpired(times.accepted[0]))) break;
        else if (await this.#trimWithin(destination, segment, hasExpired, excess)) break;
      }
      this.#noteAhead(destination, now);
    }
  }

  /** Returns since when the first record is dated in the future, or Infinity if it is not. */
  #noteAhead(destination: string, now: number): number {
    const [oldest] = this.ledger.segmentsOwedTo(destination);
    const isAhead = oldest && shareOf(oldest, destination).times.accepted[0] > Date.now();
    const aheadSince = isAhead ? (this.#checkpointsOf(destination).aheadSince ?? now) : undefined;
    this.#checkpoint(destination, { aheadSince });
    return aheadSince ?? Infinity;
  }

  /**
   * Lets the oldest go, whichever queue's, until about `bytes` of the disk can be freed. Records whose space a sink
   * needs anyway go only if they stand before some that free space. Tells whether any went.
   */
  giveWay(bytes: number): boolean {
    const { ledger } = this;
    let freed = 0;
    let upTo = 0;
    for (const segment of ledger.segments) {
      const gain = bytesFreedWithout(segment);
      if (gain > 0) upTo = segment.next;
      freed += gain;
      if (freed >= bytes) break;
    }
    for (const destination of ledger.retaining) {
      const segments = ledger.segmentsOwedTo(destination).filter(({ first }) => first < upTo);
      for (const segment of segments) this.#pass(destination, segment, 'room');
      if (segments.length > 0) this.#reportCutShort(destination);
    }
    return freed > 0;
  }

  letAllGo(destination: string, reason: LetGoReason): void {
    for (const segment of [...this.ledger.segmentsOwedTo(destination)])
      this.#pass(destination, segment, reason);
  }

  /** Counts the records of segments that someone has deleted as let go. */
  countMissing(): void {
    const { ledger } = this;
    for (const destination of ledger.destinations.filter(isRetained)) {
      const missing = ledger.backlog(destination);
      for (const segment of ledger.segmentsOwedTo(destination)) {
        missing.records -= shareOf(segment, destination).records;
        missing.bytes -= shareOf(segment, destination).bytes;
      }
      if (missing.records <= 0) continue;
      this.#advance(destination, 0, missing, 'damaged');
      this.#noteLacking(destination, this.extent(destination).acceptedSince ?? Date.now());
    }
  }

  /** Moves the cursor to the first record that is to stay, and tells whether the segment has one. */
  async #trimWithin(
    destination: string,
    segment: Segment,
    hasExpired: (acceptedAt: number) => boolean,
    excess: number,
  ): Promise<boolean> {
    const position = this.#positions.get(destination);
    const start = position?.segment === segment ? position.offset : 0;
    // The active segment grows while it is read.
    const { name, size, next } = segment;
    try {
      for await (const { frame, offset } of this.files.frames(this.#scanner, { name, size }, start)) {
        const indexes = indexesFrom(frame, destination, this.ledger.cursor(destination).next);
        const isExpired = hasExpired(frame.time);
        const passed = { records: 0, bytes: 0 };
        for (const index of indexes) {
          if (!isExpired && passed.bytes >= excess) break;
          passed.records++;
          passed.bytes += frame.offset(index + 1) - frame.offset(index);
        }
        const kept = indexes.at(passed.records);
        if (passed.records > 0) {
          const share = shareOf(segment, destination);
          share.records -= passed.records;
          share.bytes -= passed.bytes;
          excess -= passed.bytes;
          this.ledger.amend(segment, destination, share);
          const upTo = kept === undefined ? frame.next : frame.sequence(kept);
          this.#advance(destination, upTo, passed, isExpired ? 'age' : 'size');
          const latest =
            kept === undefined
              ? latestIn(frame, destination)
              : this.#latestOf(frame, indexes.subarray(0, passed.records));
          this.#noteLacking(destination, Math.min(latest, frame.time));
        }
        if (kept === undefined) continue;
        this.#noteFirst(destination, segment, frame, kept);
        this.#positions.set(destination, { segment, offset });
        return true;
      }
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') throw error;
      this.files.reportMissing(name);
    }
    if (segment.next !== next) return true;
    if (segment.owed.has(destination)) this.#pass(destination, segment, 'damaged');
    return false;
  }

  #noteFirst(destination: string, segment: Segment, frame: Frame, index: number): void {
    const share = shareOf(segment, destination);
    const first = this.#timeOf(frame, index);
    const times: ShareTimes = { ...share.times, accepted: [frame.time, share.times.accepted[1]], first };
    this.ledger.amend(segment, destination, { ...share, times });
  }

  #timeOf(frame: Frame, index: number): number {
    return this.#facts.read(frame.body, frame.offset(index)).milliseconds() || frame.time;
  }

  #latestOf(frame: Frame, indexes: Uint32Array): number {
    return indexes.reduce((latest, index) => Math.max(latest, this.#timeOf(frame, index)), 0);
  }

  /** Records go in the order of their acceptance, so one that has gone may be later than some that stay. */
  #noteLacking(destination: string, upTo: number): void {
    const { completeFrom = 0 } = this.#checkpointsOf(destination);
    this.#checkpoint(destination, { completeFrom: Math.max(completeFrom, Math.floor(upTo) + 1) });
  }

  #pass(destination: string, segment: Segment, reason: LetGoReason): void {
    const share = shareOf(segment, destination);
    this.#advance(destination, share.last + 1, share, reason);
    // A time after its acceptance is wrong, and must not make all before it seem to have gone.
    this.#noteLacking(destination, Math.min(share.times.own[1], share.times.accepted[1]));
  }

  #advance(destination: string, upTo: number, { records, bytes }: Amount, reason: LetGoReason): void {
    const before = this.ledger.cursor(destination);
    const cursor = {
      ...before,
      next: Math.max(before.next, upTo),
      records: before.records + records,
      bytes: before.bytes + bytes,
      counts: addCounts(before.counts, { [reason]: records }),
    };
    this.ledger.apply({ destination, cursor });
  }

  #checkpointsOf(destination: string): Checkpoints {
    return this.ledger.cursor(destination).checkpoints;
  }

  #checkpoint(destination: string, changes: Checkpoints): void {
    const cursor = this.ledger.cursor(destination);
    if (Object.entries(changes).every(([name, value]) => cursor.checkpoints[name] === value)) return;
    const entries = Object.entries({ ...cursor.checkpoints, ...changes });
    const checkpoints = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    this.ledger.apply({ destination, cursor: { ...cursor, checkpoints } });
  }

  #reportCutShort(destination: string): void {
    if (!this.limits.has(destination)) return;
    const [oldest] = this.ledger.segmentsOwedTo(destination);
    const age = oldest && Math.max(0, Date.now() - shareOf(oldest, destination).times.accepted[0]);
    this.files.report.once(
      `room ${destination}`,
      `queue ${retainingQueue(destination)} retains less than it asks for (${oldest ? `the last ${formatDuration(age)}` : 'nothing for now'}), since the spool needs the room; raise spool.maxSize, or free some of the disk`,
    );
  }
}

function latestIn({ manifest: { routes, times } }: Frame, destination: string): number {
  const ranges = routes.flatMap((route, at) =>
    route.includes(destination) && times?.[at] ? [times[at]] : [],
  );
  return ranges.reduce((latest, range) => Math.max(latest, range[1]), 0);
}

const NONE = new Uint32Array(0);

/** A destination's records in a frame, from a sequence number on. */
export function indexesFrom(frame: Frame, destination: string, from: number): Uint32Array {
  const indexes = (from < frame.next && frame.indexesFor(destination)) || NONE;
  if (from <= frame.first) return indexes;
  const start = indexes.findIndex((index) => frame.sequence(index) >= from);
  return start < 0 ? NONE : indexes.subarray(start);
}
