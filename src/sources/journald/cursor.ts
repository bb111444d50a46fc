// A place in the journal. A cursor is `s=<series>;i=<number in it>;b=<boot>;m=<µs since boot>;t=<µs since 1970>;x=<hash>`,
// in hexadecimal. journalctl seeks by `s` and `i` in the files of that series, else by `b` and `m`, else by `t`.

const PARTS = /^(?:s=(\w+);i=(\w+);)?b=(\w+);m=(\w+);t=(\w+)(?:;x=(\w+))?/;

export class Cursor {
  readonly #series: string | undefined;
  readonly #number: number;
  readonly #boot: string | undefined;
  readonly #uptime: number;
  readonly #hash: string | undefined;
  /** In microseconds. */
  readonly time: number;

  /** The empty text is the journal's beginning. */
  constructor(readonly text: string) {
    const [, series, number = '0', boot, uptime = '0', time = '0', hash] = PARTS.exec(text) ?? [];
    this.#series = series;
    this.#number = Number.parseInt(number, 16);
    this.#boot = boot;
    this.#uptime = Number.parseInt(uptime, 16);
    this.#hash = hash;
    this.time = Number.parseInt(time, 16);
  }

  /** Otherwise it is a place between entries. */
  get isEntry(): boolean {
    return this.#hash !== undefined;
  }

  /** An entry gets another series and number when journald moves it from /run to /var. */
  isSameEntry(other: Cursor): boolean {
    if (this.#series === other.#series) return this.text === other.text;
    return this.isTiedWith(other) && this.#hash === other.#hash;
  }

  /** Whether a seek cannot tell the two apart. The lines that journald reads at once share their times. */
  isTiedWith(other: Cursor): boolean {
    return this.#series !== other.#series && this.#boot === other.#boot && this.#uptime === other.#uptime;
  }

  /** How many entries later this one is. Undefined for another series. */
  distanceFrom(earlier: Cursor): number | undefined {
    return this.#series === earlier.#series ? this.#number - earlier.#number : undefined;
  }

  /** Where to go on in a journal that has lost its end, and now ends at `last`: there numbers are used again. */
  placeAfterLoss(last: Cursor): Cursor {
    const uptime = last.#boot === this.#boot ? this.#uptime + 1 : 0;
    return new Cursor(`b=${last.#boot};m=${uptime.toString(16)};t=${(this.time + 1).toString(16)}`);
  }
}
