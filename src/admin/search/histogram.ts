// Counts matches by time and level in bounded memory: as their times spread, bars are joined into wider ones.
import type { Bar } from '../protocol.js';

const MAX_BARS = 150;
/** Around matches of one instant, which would else be one bar as wide as the page. */
const MIN_SPAN_MS = 40;
/** A level is any word of a record's, so further ones are counted together. */
const MAX_LEVELS = 16;
const OTHER_LEVELS = 'other';
const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3600_000, 86_400_000];
/** Each is a multiple of the one before, so that no bar is ever split. After the last they double. */
const WIDTHS = [
  ...[1, 5, 10, 50, 100, 500],
  ...[SECOND, MINUTE].flatMap((unit) => [unit, 5 * unit, 10 * unit, 30 * unit]),
  ...[HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY],
];

export class Histogram {
  readonly #levels: string[] = [];
  /** By the start of each bar, a count for each of the levels. */
  #counts = new Map<number, number[]>();
  #width = WIDTHS[0];
  #earliest = Infinity;
  #latest = -Infinity;
  /** The bar of the last match, which the next most often shares. */
  #bar = { since: 0, until: 0, counts: [] as number[] };

  constructor(private readonly zoneOffsetMs: number) {}

  /** Makes the bars reach this time, whether or not anything matches there. */
  reach(time: number): void {
    this.#earliest = Math.min(this.#earliest, time);
    this.#latest = Math.max(this.#latest, time);
    while (this.#startOf(this.#latest) - this.#startOf(this.#earliest) >= MAX_BARS * this.#width)
      this.#widen();
  }

  add(time: number, level: string): void {
    if (time < this.#bar.since || time >= this.#bar.until) {
      this.reach(time);
      const since = this.#startOf(time);
      this.#bar = { since, until: since + this.#width, counts: this.#countsAt(since) };
    }
    this.#bar.counts[this.#placeOf(level)]++;
  }

  bars(): Bar[] {
    const bars: Bar[] = [];
    const margin = Math.max(0, MIN_SPAN_MS - (this.#latest - this.#earliest)) / 2;
    for (
      let since = this.#startOf(this.#earliest - margin);
      since <= this.#latest + margin;
      since += this.#width
    ) {
      const counts = this.#counts.get(since) ?? [];
      bars.push({
        since,
        until: since + this.#width,
        counts: this.#levels.flatMap((level, place) => (counts[place] > 0 ? [[level, counts[place]]] : [])),
      });
    }
    return bars;
  }

  #startOf(time: number): number {
    return Math.floor((time + this.zoneOffsetMs) / this.#width) * this.#width - this.zoneOffsetMs;
  }

  #countsAt(since: number): number[] {
    const counts = this.#counts.get(since) ?? new Array(MAX_LEVELS + 1).fill(0);
    this.#counts.set(since, counts);
    return counts;
  }

  #placeOf(level: string): number {
    const place = this.#levels.indexOf(level);
    if (place !== -1) return place;
    const hasRoom = this.#levels.length < MAX_LEVELS || level === OTHER_LEVELS;
    return hasRoom ? this.#levels.push(level) - 1 : this.#placeOf(OTHER_LEVELS);
  }

  #widen(): void {
    const narrow = this.#counts;
    this.#width = WIDTHS.find((width) => width > this.#width) ?? 2 * this.#width;
    this.#counts = new Map();
    this.#bar = { since: 0, until: 0, counts: [] };
    for (const [since, counts] of narrow) {
      const wide = this.#countsAt(this.#startOf(since));
      for (const [place, count] of counts.entries()) wide[place] += count;
    }
  }
}
