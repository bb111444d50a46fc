/** How an encoding ends a line. Offsets count from the start of a line, which keeps UTF-16 aligned. */
export class Newline {
  readonly bytes: Buffer;
  readonly width: number;
  // Buffer searches much faster for a number than for a one-byte buffer.
  readonly #needle: Buffer | number;

  constructor(...bytes: number[]) {
    this.bytes = Buffer.from(bytes);
    this.width = bytes.length;
    this.#needle = bytes.length === 1 ? bytes[0] : this.bytes;
  }

  /** The offset just past the first newline at or after `from`; 0 if there is none. */
  firstEnd(data: Buffer, from: number): number {
    let at = data.indexOf(this.#needle, from);
    while (at > 0 && at % this.width !== 0) at = data.indexOf(this.#needle, at + 1);
    return at < 0 ? 0 : at + this.width;
  }

  /** The offset just past the last newline; 0 if there is none. */
  lastEnd(data: Buffer): number {
    let at = data.lastIndexOf(this.#needle);
    while (at > 0 && at % this.width !== 0) at = data.lastIndexOf(this.#needle, at - 1);
    return at < 0 ? 0 : at + this.width;
  }
}

export const LF = new Newline(0x0a);
const WIDE: Record<string, Newline> = { 'utf-16le': new Newline(0x0a, 0), 'utf-16be': new Newline(0, 0x0a) };

export const newlineOf = (encoding: string): Newline => WIDE[encoding] ?? LF;
