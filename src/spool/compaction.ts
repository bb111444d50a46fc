// Rewrites segments without their settled records, so that a sink which is down holds on to only its own records.
// Records keep their sequence numbers and times.
import { withFile, writeAll } from '../support/disk.js';
import { needsOf } from './compaction-plan.js';
import { addShare, Frame, type Route } from './frame.js';
import { FrameBuilder } from './frame-builder.js';
import { newSegment, type Segment } from './ledger.js';
import { originsOf } from './origins.js';
import { isRetained } from './retaining.js';
import { type SegmentFiles, SegmentScanner, segmentName } from './segment-files.js';

export const UNFINISHED = 'compacting.tmp';

export class Compactor {
  readonly #scanner = new SegmentScanner();
  readonly #builder = new FrameBuilder();

  constructor(private readonly files: SegmentFiles) {}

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
            if (!isRetained(destination)) addShare(result.owed, destination, share);
          await writeAll(file, bytes, result.size);
          result.size += bytes.length;
        }
      }
      await file.sync();
    });
    // A retained share is exact already, and a frame may keep records before its cursor for someone else.
    for (const [destination, share] of run.flatMap(({ owed }) => [...owed]))
      if (isRetained(destination)) addShare(result.owed, destination, share);
    result.owedWhenCompacted = needsOf(result).owed;
    return result;
  }

  #keepOwed(frame: Frame, cursors: ReadonlyMap<string, number>): Buffer | undefined {
    const { keys, routes, routeOf, notes, times = {} } = frame.manifest;
    const builder = this.#builder;
    const stillOwed = (destination: string): boolean =>
      (frame.shares.get(destination)?.last ?? -1) >= (cursors.get(destination) ?? 0);
    const narrowed: Route[] = routes.map((route) => route.filter(stillOwed));
    builder.reset();
    const labels = keys.map((key, label) => builder.label(key, narrowed[routeOf[label]], notes[label]));
    for (const [route, range] of Object.entries(times))
      if (narrowed[Number(route)].some(isRetained)) builder.coverTimes(narrowed[Number(route)], range);
    const owedFrom = narrowed.map((route) => Math.min(...route.map((each) => cursors.get(each) ?? 0)));
    const origins = frame.manifest.origins && originsOf(frame);
    const sequences: number[] = [];
    for (let index = 0; index < frame.count; index++) {
      const label = labels[frame.label(index)];
      if (frame.sequence(index) < owedFrom[routeOf[frame.label(index)]]) continue;
      builder.add(
        frame.body,
        frame.offset(index),
        frame.offset(index + 1),
        label,
        origins && { id: origins.ids[index], acceptedAt: origins.times[index] },
      );
      sequences.push(frame.sequence(index));
    }
    return builder.empty ? undefined : builder.seal(frame.first, frame.time, frame.next, sequences);
  }
}
