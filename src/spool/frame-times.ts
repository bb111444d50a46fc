// The time index of a frame that is being built: the earliest and latest own time on each retained route.
import type { Manifest } from './frame.js';
import { isRetained, joinRanges, type TimeRange } from './retaining.js';

export class FrameTimes {
  /** By index in the manifest's routes. */
  readonly #ranges = new Map<number, TimeRange>();
  /** The routes of records with no time, which take the frame's. */
  readonly #untimed = new Set<number>();

  /** Record i has the time `times[i]`, or NaN, and the label `labels[kindOf[i]]`. */
  note(
    { routes, routeOf }: Manifest,
    times: Float64Array,
    kindOf: Uint32Array,
    labels: readonly number[],
  ): void {
    const [earliest, latest, untimed] = boundsByKind(times, kindOf, labels.length);
    const retains = routes.map((route) => route.some(isRetained));
    labels.forEach((label, kind) => {
      const route = routeOf[label];
      if (!retains[route]) return;
      if (untimed[kind]) this.#untimed.add(route);
      if (earliest[kind] <= latest[kind]) this.cover(route, [earliest[kind], latest[kind]]);
    });
  }

  cover(route: number, range: TimeRange): void {
    this.#ranges.set(route, joinRanges(this.#ranges.get(route), range));
  }

  writeTo(manifest: Manifest, acceptedAt: number): void {
    for (const route of this.#untimed) this.cover(route, [acceptedAt, acceptedAt]);
    if (this.#ranges.size > 0) manifest.times = Object.fromEntries(this.#ranges);
  }

  clear(): void {
    this.#ranges.clear();
    this.#untimed.clear();
  }
}

/** The loop stands alone, so that it is compiled once. */
function boundsByKind(times: Float64Array, kindOf: Uint32Array, kinds: number): Float64Array[] {
  const bounds = [Infinity, -Infinity, 0].map((start) => new Float64Array(kinds).fill(start));
  const [earliest, latest, untimed] = bounds;
  for (let index = 0; index < times.length; index++) {
    const time = times[index];
    const kind = kindOf[index];
    if (time < earliest[kind]) earliest[kind] = time;
    if (time > latest[kind]) latest[kind] = time;
    else if (Number.isNaN(time)) untimed[kind] = 1;
  }
  return bounds;
}
