// Which segments are worth compacting. It looks only at those that have changed, or that are waiting for their turn,
// so that segments which are simply retained cost nothing.
import { KiB } from '../support/units.js';
import { countBefore, type Ledger, type Segment } from './ledger.js';
import { isRetained } from './retaining.js';

/** A segment with more alive than this is never compacted. */
const MAX_LIVE_SHARE = 0.6;
/** With space to spare, a backlog's segment is compacted only at this share, since its sink may soon take the rest. */
const SPARSE_SHARE = 0.125;
/** With space to spare, only segments that have been stuck for this long are compacted. */
const STUCK_MS = 10_000;
/** Less than this is not worth a rewrite before then. */
const MIN_PROMPT_GAIN = 256 * KiB;
const MAX_RUN = 8;
/** The active segment is quiet when nothing has come for this long. */
export const QUIET_MS = 1000;

interface Needs {
  /** Sinks may be owed the same records, so the largest share is all that is known to be alive. */
  backlog: number;
  /** Retained records stay long, so here a rewrite must be sure to gain. */
  retained: number;
  /** The sum of all shares. */
  owed: number;
}

export function needsOf(segment: Segment): Needs {
  const needs = { backlog: 0, retained: 0, owed: 0 };
  for (const [destination, { bytes }] of segment.owed) {
    if (isRetained(destination)) needs.retained += bytes;
    else needs.backlog = Math.max(needs.backlog, bytes);
    needs.owed += bytes;
  }
  return needs;
}

function liveBytes(segment: Segment): number {
  const { backlog, retained } = needsOf(segment);
  return Math.max(backlog, retained);
}

/** Each short run of a process leaves one, so they are joined once there are enough. */
const isSmallRetained = (segment: Segment): boolean =>
  segment.size < MIN_PROMPT_GAIN && needsOf(segment).retained > 0;

/** How much of the disk would be freed if the segment's retained records were let go. */
export function bytesFreedWithout(segment: Segment): number {
  const { backlog, retained } = needsOf(segment);
  return retained > 0 && backlog <= segment.size * MAX_LIVE_SHARE ? segment.size - backlog : 0;
}

export interface Occasion {
  /** Space is short, so every segment that gains is due. */
  tight: boolean;
  /** The process is ending, so retained records wait for no later round. */
  closing: boolean;
  /** About how much a compacted segment may hold. */
  targetBytes: number;
}

export class CompactionPlan {
  /** The sealed segments that would gain from it, now or once they are stuck. */
  readonly #candidates = new Set<Segment>();
  /** When each segment was first seen at its present size. */
  readonly #unchangedSince = new WeakMap<Segment, { size: number; time: number }>();
  /** When the active segment was first seen to have let some of its records go. */
  readonly #losingSince = new WeakMap<Segment, number>();

  constructor(
    private readonly ledger: Ledger,
    private readonly active: () => Segment | undefined,
  ) {}

  /** What compacting would free. */
  get freeableBytes(): number {
    this.#examine();
    let bytes = 0;
    for (const segment of this.#candidates)
      if (this.#gains(segment)) bytes += segment.size - liveBytes(segment);
    return bytes;
  }

  /** Whether a purge has yet to leave the disk. */
  get hasPurged(): boolean {
    this.#examine();
    return [...this.#candidates].some(({ purged }) => purged);
  }

  /** Neighbours to rewrite as one, or none. */
  choose(occasion: Occasion): Segment[] {
    this.#examine();
    const { segments } = this.ledger;
    for (const first of [...this.#candidates].sort((a, b) => a.first - b.first)) {
      const isDue = this.#isDue(first, occasion);
      if (!isDue && !isSmallRetained(first)) continue;
      let start = countBefore(segments, first.first);
      let end = start + 1;
      let bytes = isDue ? liveBytes(first) : first.size;
      for (; isDue && end - start < MAX_RUN && this.#candidates.has(segments[end]); end++) {
        const more = liveBytes(segments[end]);
        if (bytes + more > occasion.targetBytes || !this.#isDue(segments[end], occasion)) break;
        bytes += more;
      }
      // Small ones before them join in, so that files do not multiply. One that is rewritten grows by half or
      // more, so no record is rewritten often.
      while (start > 0 && segments[start - 1].size < Math.min(occasion.targetBytes / 4, 2 * bytes + KiB))
        bytes += segments[--start].size;
      if (isDue || end - start >= MAX_RUN) return segments.slice(start, end);
      if (!this.#gains(first)) this.#candidates.delete(first);
    }
    return [];
  }

  /** Whether the active segment holds so little but for retained records that it should end, and be compacted. */
  isWasteful(active: Segment): boolean {
    const { backlog, retained } = needsOf(active);
    if (backlog > 0 || !this.#gains(active)) return false;
    const hasLostSome = [...active.owed.values()].some(({ times }) => times?.first !== undefined);
    if (hasLostSome && !this.#losingSince.has(active)) this.#losingSince.set(active, performance.now());
    // In a steady flow it never stands still, and what has been let go should leave the disk all the same.
    const lastedMs = performance.now() - (this.#losingSince.get(active) ?? Infinity);
    const isLarge = active.size - retained >= MIN_PROMPT_GAIN;
    return lastedMs >= STUCK_MS || (isLarge && (hasLostSome || this.unchangedFor(active) >= QUIET_MS));
  }

  #isDue(segment: Segment, { tight, closing }: Occasion): boolean {
    if (segment.purged) return true;
    if (!this.#gains(segment)) return false;
    const { backlog, retained } = needsOf(segment);
    const isSparse = liveBytes(segment) <= segment.size * SPARSE_SHARE;
    const isStuck = this.unchangedFor(segment) >= STUCK_MS;
    if (tight || retained === 0) return tight || (isSparse && isStuck);
    const isPrompt = backlog === 0 && segment.size - retained >= MIN_PROMPT_GAIN && (isSparse || closing);
    return isStuck || isPrompt;
  }

  unchangedFor(segment: Segment): number {
    const seen = this.#unchangedSince.get(segment);
    if (seen?.size === segment.size) return performance.now() - seen.time;
    this.#unchangedSince.set(segment, { size: segment.size, time: performance.now() });
    return 0;
  }

  /** A compacted segment has been stuck all along. */
  noteCompacted(segment: Segment): void {
    this.#unchangedSince.set(segment, { size: segment.size, time: -Infinity });
  }

  #examine(): void {
    const { segments, unexamined } = this.ledger;
    for (const segment of unexamined) {
      if (segment === this.active()) continue;
      unexamined.delete(segment);
      this.unchangedFor(segment);
      if (isSmallRetained(segment) || segment.purged || this.#gains(segment)) this.#candidates.add(segment);
      else this.#candidates.delete(segment);
    }
    for (const segment of this.#candidates) {
      const isGone = segments[countBefore(segments, segment.first)] !== segment;
      if (isGone || segment.owed.size === 0) this.#candidates.delete(segment);
    }
  }

  #gains(segment: Segment): boolean {
    const live = liveBytes(segment);
    if (live > segment.size * MAX_LIVE_SHARE) return false;
    if (needsOf(segment).owed > (segment.owedWhenCompacted ?? Infinity) / 2) return false;
    // The segment that a queue's oldest records are leaving goes whole in its time. It is rewritten before then
    // only if what it wastes is much, beside all that the queue retains.
    for (const [destination, { times }] of segment.owed) {
      if (
        times?.first !== undefined &&
        segment.size - live < this.ledger.backlog(destination).bytes * SPARSE_SHARE
      )
        return false;
    }
    return true;
  }
}
