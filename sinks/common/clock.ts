import { DOT } from '../../src/json/ascii.js';
import { type ByteWriter, Literal } from '../../src/json/byte-writer.js';
import type { Instant } from '../../src/record/time.js';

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
