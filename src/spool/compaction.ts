// Rewrites segments without their settled records, so that a sink which is down holds on to only its own records.
// Records keep their sequence numbers and times.
import { withFile, writeAll } from '../support/disk.js';
import { addShare, Frame, type Route } from './frame.js';
import { FrameBuilder, NOWHERE } from './frame-builder.js';
import { newSegment, type Segment } from './ledger.js';
import { originsOf } from './origins.js';
import { type SegmentFiles, SegmentScanner, segmentName } from './segment-files.js';

export const UNFINISHED = 'compacting.tmp';

const sharesOf = (segment: Segment): number[] => Array.from(segment.owed.values(), (share) => share.bytes);
const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);

export class Compactor {
  /** What a segment was owed when it was written by compaction. It is left alone until that has halved. */
  readonly #owedWhenCompacted = new WeakMap<Segment, number>();
  readonly #scanner = new SegmentScanner();
  readonly #builder = new FrameBuilder();

  constructor(private readonly files: SegmentFiles) {}

  /**
   * Neighbours worth rewriting as one: each is at most `maxLiveShare` alive, and together they hold about
   * `targetBytes` at most. A small one before them joins in, so that files do not multiply.
   */
  choose(segments: readonly Segment[], maxLiveShare: number, targetBytes: number): Segment[] {
    // Destinations may be owed the same records, so the largest share is all that is known to be alive.
    const live = (segment: Segment): number => Math.max(0, ...sharesOf(segment));
    const worthIt = (segment: Segment): boolean =>
      live(segment) <= segment.size * maxLiveShare &&
      sum(sharesOf(segment)) <= (this.#owedWhenCompacted.get(segment) ?? Infinity) / 2;
    const start = segments.findIndex(worthIt);
    if (start < 0) return [];
    let end = start + 1;
    for (let bytes = live(segments[start]); end < segments.length && worthIt(segments[end]); end++) {
      bytes += live(segments[end]);
      if (bytes > targetBytes || end - start >= 8) break;
    }
    return segments.slice(start > 0 && segments[start - 1].size < targetBytes / 4 ? start - 1 : start, end);
  }

  /**
   * Writes what `run` still owes to the file UNFINISHED, synced, and describes the segment that it will be.
   * `cursors` must be durable already: a crash must not bring back a cursor whose records are gone.
   */
  async rewrite(run: readonly Segment[], cursors: ReadonlyMap<string, number>): Promise<Segment> {
    const { first } = run[0];
    const { next } = run[run.length - 1];
    const result = newSegment(segmentName(first, next), first, next);
    await withFile(this.files.open(UNFINISHED, 'w'), async (file) => {
      for (const segment of run) {
        for await (const { frame } of this.files.frames(this.#scanner, segment)) {
          const bytes = this.#keepOwed(frame, cursors);
          if (!bytes) continue;
          for (const [destination, share] of new Frame(bytes).shares)
            addShare(result.owed, destination, share);
          await writeAll(file, bytes, result.size);
          result.size += bytes.length;
        }
      }
      await file.sync();
    });
    this.#owedWhenCompacted.set(result, sum(sharesOf(result)));
    return result;
  }

  #keepOwed(frame: Frame, cursors: ReadonlyMap<string, number>): Buffer | undefined {
    const { keys, routes, routeOf, notes } = frame.manifest;
    const builder = this.#builder;
    const stillOwed = (destination: string): boolean =>
      (frame.shares.get(destination)?.last ?? -1) >= (cursors.get(destination) ?? 0);
    const narrowed: Route[] = routes.map((route) => route.filter(stillOwed));
    builder.reset();
    const labels = keys.map((key, label) => builder.label(key, narrowed[routeOf[label]], notes[label]));
    const origins = originsOf(frame);
    const sequences: number[] = [];
    for (let index = 0; index < frame.count; index++) {
      const label = labels[frame.label(index)];
      if (label === NOWHERE) continue;
      builder.add(frame.body, frame.offset(index), frame.offset(index + 1), label, origins?.[index]);
      sequences.push(frame.sequence(index));
    }
    return builder.empty ? undefined : builder.seal(frame.first, frame.time, frame.next, sequences);
  }
}
