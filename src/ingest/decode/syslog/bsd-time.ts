import { millisecondsOf, TimeReader } from '../../../record/time.js';

/** RFC 3164's `Mmm dd hh:mm:ss`. Network gear adds a year or a fraction. */
export const BSD_TIME = String.raw`(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) [ \d]?\d (?:\d{4} )?\d\d:\d\d:\d\d(?:\.\d{1,9})?`;

const HALF_HOUR_MS = 1_800_000;
/** From the westernmost zone to the easternmost. */
const MAX_ZONE_MS = 26 * 3_600_000;
/** How far a sender's clock may be from ours, with the message's time on the way. */
const SKEW_MS = 30_000;

/** It remembers the last time, which a sender's next message nearly always repeats. */
export class BsdTimes {
  readonly #reader: TimeReader;
  #stamp = '';
  #iso: string | undefined;

  constructor(private readonly zone: string | undefined) {
    this.#reader = new TimeReader({ zone });
  }

  /** Undefined if it is no date. */
  isoOf(stamp: string): string | undefined {
    if (stamp === this.#stamp) return this.#iso;
    const time = this.#reader.read(Buffer.from(stamp), 0, stamp.length);
    this.#stamp = stamp;
    this.#iso = time && new Date(this.#corrected(millisecondsOf(time))).toISOString();
    return this.#iso;
  }

  /**
   * No message comes from the future, so one that is ahead by whole half hours is from a zone further east.
   * One that is behind may truly be old, and stays as it is.
   */
  #corrected(ms: number): number {
    const ahead = ms - Date.now();
    const shift = Math.round(ahead / HALF_HOUR_MS) * HALF_HOUR_MS;
    const isEast = shift > 0 && shift <= MAX_ZONE_MS && Math.abs(ahead - shift) < SKEW_MS;
    return isEast && this.zone === undefined ? ms - shift : ms;
  }
}
