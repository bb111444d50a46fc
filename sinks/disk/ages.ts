// How long ago each file was rotated. The stamp in its name may come from a clock that has jumped since, or
// was wrong then, so each stamp is tied to the steady clock when it is first seen. An age is never overstated.
import { type SteadyClock, TOLERANCE_MS } from './steady-clock.js';

/** After a jump, a file may be kept longer by this share of `keepFor`. That keeps the spans few. */
const PRECISION = 1 / 32;

/** The files with stamps from `from` to `to`. */
interface Span {
  readonly from: number;
  readonly to: number;
  /** A stamp less this is the steady clock's `elapsed` at the rotation, or later. */
  readonly offset: number;
  /** The longest downtime in their life. It may have been a jump, so it is not part of their age. */
  readonly uncounted: number;
}

export interface AgesState {
  /** Oldest first. */
  readonly spans: readonly Span[];
  /** The steady clock's offset when the files were last listed. */
  readonly offset: number;
}

function afterDowntime(span: Span, downtime: number): Span {
  if (downtime <= 0) return span;
  const counted = Math.min(downtime, span.uncounted);
  return { ...span, offset: span.offset + counted, uncounted: Math.max(downtime, span.uncounted) };
}

export class Ages {
  /** Undefined until the files are first listed. */
  state: AgesState | undefined;

  constructor(
    private readonly clock: SteadyClock,
    private readonly keepFor: number,
    stored: AgesState | undefined,
  ) {
    this.state = stored && {
      ...stored,
      spans: stored.spans.map((span) => afterDowntime(span, clock.downtime)),
    };
  }

  /** With nothing stored, ages are counted up to `time`, when the files last changed, and go on from now. */
  beginAt(time: number): void {
    this.state = { spans: [], offset: time - this.clock.state.elapsed };
  }

  /** Takes the stamps of all the rotated files, in rising order, and gives those older than `keepFor`. */
  expired(stamps: readonly number[]): Set<number> {
    const { elapsed, offset, jumpedAt } = this.clock.state;
    const before = this.state ?? { spans: [], offset };
    // A clock that goes back shows that it had jumped, which says nothing about how long downtimes last.
    const wentBack = offset < before.offset || (jumpedAt !== undefined && Date.now() < elapsed + offset);
    const grain = Math.max(1, this.keepFor * PRECISION);
    const spans: Span[] = [];
    const expired = new Set<number>();
    for (const stamp of stamps) {
      const known = before.spans.find(({ from, to }) => from <= stamp && stamp <= to);
      let own = known?.offset ?? Math.min(before.offset, offset);
      // A stamp from the future counts from now.
      if (!known && stamp - own > elapsed + TOLERANCE_MS) own = Math.floor((stamp - elapsed) / grain) * grain;
      const last = spans.at(-1);
      const uncounted = wentBack ? 0 : (known?.uncounted ?? 0);
      if (last && own >= last.offset && own - last.offset < grain) {
        // What a file loses by joining the span is all that it may be given back later.
        const shared = Math.min(last.uncounted, uncounted + own - last.offset);
        spans[spans.length - 1] = { ...last, to: stamp, uncounted: shared };
      } else spans.push({ from: stamp, to: stamp, offset: own, uncounted });
      if (elapsed - (stamp - own) > this.keepFor) expired.add(stamp);
    }
    this.state = { spans, offset };
    return expired;
  }
}
