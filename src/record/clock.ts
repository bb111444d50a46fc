import { DOT } from '../json/ascii.js';
import { type ByteWriter, Literal } from '../json/byte-writer.js';
import type { Instant } from './time.js';

const ISO_END = new Literal('Z"');

/** Writes times to the millisecond. Only the part before the seconds needs a Date, and only when it changes. */
export class Clock {
  #minute = Number.NaN;
  #start = new Literal('');

  constructor(private readonly upToSeconds: (date: Date) => string) {}

  write(out: ByteWriter, { seconds, nanos }: Instant): void {
    const minute = Math.floor(seconds / 60);
    if (minute !== this.#minute) {
      this.#minute = minute;
      this.#start = new Literal(this.upToSeconds(new Date(minute * 60_000)));
    }
    out.literal(this.#start);
    out.digits(seconds - minute * 60, 2);
    out.byte(DOT);
    out.digits(nanos / 1e6, 3);
  }
}

/** Writes times as JSON strings in RFC 3339's form: in UTC, with 3, 6 or 9 digits of fraction. */
export class IsoWriter {
  readonly #clock = new Clock((date) => `"${date.toISOString().slice(0, -7)}`);

  write(out: ByteWriter, time: Instant): void {
    this.#clock.write(out, time);
    const finer = time.nanos % 1e6;
    if (finer % 1000 !== 0) out.digits(finer, 6);
    else if (finer !== 0) out.digits(finer / 1000, 3);
    out.literal(ISO_END);
  }
}
