// How much room the spool has, and the sizes that follow from its limits.
import { KiB, MiB } from '../support/units.js';
import { bytesFreedWithout } from './compaction-plan.js';
import type { Ledger } from './ledger.js';
import { isRetained, retainableBytes } from './retaining.js';
import type { SegmentFiles } from './segment-files.js';

export interface SpoolLimits {
  maxSize: number;
  minFree: number;
}

/** The spool may hold this much however little the disk has left. */
const MIN_PASSING_BYTES = 64 * KiB;

const clamp = (value: number, min: number, max: number): number =>
  Math.floor(Math.min(max, Math.max(min, value)));

export class Space {
  /** A replay's copies pass through the spool, and retained records are not to give way to them. */
  lendsHeadroom = false;
  #freeWhenMeasured = Infinity;
  #usedWhenMeasured = 0;

  constructor(
    public limits: SpoolLimits,
    private readonly files: SegmentFiles,
    private readonly ledger: Ledger,
    private readonly writes: () => { pendingBytes: number; failure: string | undefined },
  ) {}

  get segmentBytes(): number {
    return clamp(this.limits.maxSize / 8, KiB, 8 * MiB);
  }

  /** Input waits once this much is gathered behind the frame that is being written. */
  get frameBytes(): number {
    return clamp(this.limits.maxSize / 8, KiB, 2 * MiB);
  }

  get reserveBytes(): number {
    return clamp(this.limits.maxSize / 16, KiB, 2 * MiB);
  }

  /** How much one compaction should write. Input goes on meanwhile, so it counts on little of what is free. */
  get compactionBytes(): number {
    return clamp(this.diskIsLow ? 0 : this.#freeBytes / 8, this.reserveBytes / 2, this.segmentBytes);
  }

  get usedBytes(): number {
    return this.ledger.bytes + this.writes().pendingBytes;
  }

  get #freeBytes(): number {
    return this.#freeWhenMeasured - (this.usedBytes - this.#usedWhenMeasured);
  }

  /** Input that could take the released reserve would leave compaction no room, and the disk full for good. */
  get #minFree(): number {
    return Math.max(this.limits.minFree, this.reserveBytes);
  }

  get diskIsLow(): boolean {
    return this.#freeBytes < this.#minFree;
  }

  /** The limit that holds input back, if any. */
  get shortage(): 'maxSize' | 'minFree' | 'write' | undefined {
    if (this.writes().failure) return 'write';
    const used = this.usedBytes;
    if (used >= this.limits.maxSize) return 'maxSize';
    // A nearly empty spool has nothing to give back, so records still pass on a disk that is below minFree.
    // They take no more than they leave, since dead letters and compaction need room too.
    const passing = Math.min(2 * this.frameBytes, Math.max(MIN_PASSING_BYTES, this.#freeBytes));
    return used >= passing && this.diskIsLow ? 'minFree' : undefined;
  }

  get full(): boolean {
    return this.shortage !== undefined;
  }

  /** How much retained records must give up, if it is above 0. */
  get excessBytes(): number {
    // At most the copies that wait, and the settled ones in the segment before them.
    const lent = this.lendsHeadroom
      ? this.passingBytes + Math.min(this.segmentBytes, this.#headroomBytes / 2)
      : 0;
    return -this.spareBytes - lent;
  }

  /** How much can be added before retained records begin to give way. */
  get spareBytes(): number {
    return retainableBytes(this.#roomBytes) - this.usedBytes;
  }

  /** How much of a replay's copies may wait in the spool. */
  get passingBytes(): number {
    return clamp(this.#headroomBytes / 8, Math.min(MIN_PASSING_BYTES, this.limits.maxSize / 32), 16 * MiB);
  }

  get #roomBytes(): number {
    return Math.max(0, Math.min(this.limits.maxSize, this.usedBytes + this.#freeBytes - this.#minFree));
  }

  get #headroomBytes(): number {
    return this.#roomBytes - retainableBytes(this.#roomBytes);
  }

  /** The part of the segments that only retained records hold, and that they would give up. */
  get retainedBytes(): number {
    const { ledger } = this;
    if (ledger.retaining.length === 0) return 0;
    const backlogs = ledger.owed.filter((destination) => !isRetained(destination));
    const others = new Set([...ledger.settled, ...backlogs.flatMap((each) => ledger.segmentsOwedTo(each))]);
    let bytes = ledger.bytes;
    for (const segment of others) bytes -= segment.size - bytesFreedWithout(segment);
    return bytes;
  }

  /** As `shortage`, but not one that lasts only until retained records have given way. */
  get lastingShortage(): Space['shortage'] {
    const { shortage } = this;
    return shortage === undefined || (shortage !== 'write' && this.retainedBytes > 0) ? undefined : shortage;
  }

  /** Near enough to full that space is worth work. */
  get tight(): boolean {
    return this.usedBytes >= 0.7 * this.limits.maxSize || this.full;
  }

  async measure(): Promise<void> {
    this.#freeWhenMeasured = await this.files.disk.freeBytes(this.files.dir);
    this.#usedWhenMeasured = this.ledger.bytes;
  }
}
