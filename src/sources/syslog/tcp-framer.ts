// RFC 6587: a message is `length SP message`, counted in bytes, or it runs to an LF or a NUL.
// Each message says which by how it starts, so one connection may mix them.
import type { Input } from '../../ingest/input.js';
import { TEXT_PIECE_BYTES } from '../framing/byte-text.js';
import { HeldBytes } from '../framing/held-bytes.js';
import { UNFINISHED_TEXT_MS } from '../framing/line.js';
import type { StreamFramer } from '../stream-feed.js';
import { SyslogInput } from './input.js';
import type { SyslogSourceOptions } from './options.js';

/** The `<` tells a count from a line of text that starts with a number. */
const COUNT = /([1-9]\d{0,9}) (?=<)/y;
const LONGEST_COUNT = '9999999999 <'.length;

export class SyslogFramer implements StreamFramer {
  readonly #input: SyslogInput;
  readonly #maxRecord: number;
  readonly #held = new HeldBytes();
  /** How many bytes the held message will have, its count included; 0 if it runs to a terminator. */
  #expected = 0;
  /** What is left of a refused message. */
  #skip: number | 'line' = 0;

  constructor(
    options: SyslogSourceOptions,
    private readonly sender: string,
  ) {
    this.#input = new SyslogInput(options);
    this.#maxRecord = options.maxRecord;
  }

  get held(): number {
    return this.#held.length;
  }

  push(chunk: Buffer, room = 0): Input {
    for (let at = 0; at < chunk.length; at += TEXT_PIECE_BYTES) {
      const piece = chunk.subarray(at, at + TEXT_PIECE_BYTES);
      const data = this.#held.join(piece, room);
      this.#held.keep(data, this.#staysUnfinished(piece, data.length) ? 0 : this.#cut(data));
    }
    return this.#input.take();
  }

  idle(idleMs: number): Input {
    return idleMs >= UNFINISHED_TEXT_MS && this.#expected === 0 ? this.end() : this.#input.take();
  }

  end(): Input {
    const { bytes } = this.#held;
    const start = this.#expected > 0 ? bytes.indexOf(' ') + 1 : 0;
    if (bytes.length > start) this.#add(bytes.toString('latin1', start), start);
    this.#held.keep(bytes, bytes.length);
    return this.#input.take();
  }

  /** Spares a long message from being searched again with every chunk. */
  #staysUnfinished(chunk: Buffer, total: number): boolean {
    if (this.#expected > 0) return total < Math.min(this.#expected, this.#maxRecord);
    return (
      this.held >= LONGEST_COUNT && total <= this.#maxRecord && !chunk.includes(0x0a) && !chunk.includes(0)
    );
  }

  #cut(data: Buffer): number {
    const text = data.toString('latin1');
    const find = (character: string, from: number): number => {
      const found = text.indexOf(character, from);
      return found < 0 ? Infinity : found;
    };
    let [lf, nul] = [-1, -1];
    let at = 0;
    this.#expected = 0;
    if (typeof this.#skip === 'number') {
      at = Math.min(this.#skip, text.length);
      this.#skip -= at;
    }

    while (at < text.length) {
      COUNT.lastIndex = at;
      const count = this.#skip === 'line' || text[at] === '<' ? null : COUNT.exec(text);
      const start = count ? COUNT.lastIndex : at;
      if (!count && lf < at) lf = find('\n', at);
      if (!count && nul < at) nul = find('\0', at);
      const end = count ? start + Number(count[1]) : Math.min(lf, nul);
      const whole = end <= text.length;

      if (this.#skip === 'line') {
        if (whole) this.#skip = 0;
      } else if (Math.min(end, text.length) - start > this.#maxRecord) {
        this.#add(text.slice(start, end), start);
        if (!whole) this.#skip = count ? end - text.length : 'line';
      } else if (!whole) {
        if (count) this.#expected = end - at;
        return at;
      } else if (end > start) this.#add(text.slice(start, end), start);
      at = count ? end : end + 1;
    }
    return text.length;
  }

  #add(message: string, start: number): void {
    this.#input.add(message, this.sender, this.#held.position + start);
  }
}
