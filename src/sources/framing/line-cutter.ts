// Finds whole lines without visiting each one. It holds at most one unfinished line, of at most `maxLine` bytes.
import { HeldBytes } from './held-bytes.js';
import { LF, type Newline } from './newline.js';

/** A position is an offset in the stream. */
interface LineReceiver {
  /** Whole lines, as the stream encodes them. */
  lines(block: Buffer, position: number): void;
  /** A line over the limit, of which nothing more will be passed on. */
  tooLong(head: Buffer, position: number): void;
  /** NUL bytes were met. Those that start a line are a hole in a file, and are left out. */
  nul(): void;
}

const NULS = Buffer.alloc(4096);

/** A sparse file's hole can be gigabytes long, so it is passed in blocks. */
function endOfHole(data: Buffer, start: number): number {
  let at = start;
  while (NULS.equals(data.subarray(at, at + NULS.length))) at += NULS.length;
  while (at < data.length && data[at] === 0) at++;
  return at;
}

export class LineCutter {
  newline: Newline = LF;
  /** Whether the unfinished line is the rest of one that was too long. */
  skipping = false;
  readonly held = new HeldBytes();

  constructor(
    private readonly maxLine: number,
    private readonly receiver: LineReceiver,
  ) {}

  push(chunk: Buffer, room?: number): void {
    const searched = Math.max(0, this.held.length - 1);
    const data = this.held.join(chunk, room);
    const stillUnfinished =
      searched > 0 && data.length <= this.maxLine && this.newline.firstEnd(data, searched) === 0;
    this.held.keep(data, stillUnfinished ? 0 : this.#cut(data));
  }

  /** Takes the unfinished line as it is. */
  finishLine(): void {
    const { bytes } = this.held;
    if (bytes.length > 0 && !this.skipping) {
      const padding = Buffer.alloc(bytes.length % this.newline.width);
      this.receiver.lines(Buffer.concat([bytes, padding, this.newline.bytes]), this.held.position);
    }
    this.held.keep(bytes, bytes.length);
  }

  /** Passes on what is whole in `data`, and tells how many bytes are dealt with. */
  #cut(data: Buffer): number {
    const { newline } = this;
    const reach = this.maxLine + newline.width;
    let at = 0;
    for (;;) {
      if (this.skipping) {
        at = newline.firstEnd(data, at);
        if (at === 0) return data.length - (data.length % newline.width);
        this.skipping = false;
      }
      if (newline === LF && data[at] === 0) {
        this.receiver.nul();
        at = endOfHole(data, at);
      }
      // No line that ends within reach can be too long.
      const window = data.subarray(at, at + reach);
      const length = this.#beforeHole(window) || newline.lastEnd(window);
      if (length > 0) {
        this.receiver.lines(window.subarray(0, length), this.held.position + at);
        at += length;
      } else if (window.length === reach) {
        this.receiver.tooLong(window.subarray(0, this.maxLine), this.held.position + at);
        this.skipping = true;
      } else return at;
    }
  }

  /** How many bytes of whole lines come before one that starts with NUL; 0 if none does. */
  #beforeHole(window: Buffer): number {
    if (this.newline !== LF || !window.includes(0)) return 0;
    this.receiver.nul();
    return window.indexOf('\n\0') + 1;
  }
}
