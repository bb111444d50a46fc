// Two formats of a list: the inner one reads the `msg` that the outer one found.
import { isUtf8 } from 'node:buffer';
import { NEWLINE, QUOTE } from '../../json/ascii.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { FieldFinder } from '../../json/field-finder.js';
import { textOf } from '../../json/tokens.js';
import { writeUnescaped } from '../../json/unescape.js';
import { type Instant, TimeReader } from '../../record/time.js';
import type { Format, FormatContext } from './format.js';
import { Merger } from './merger.js';

/** A `msg` that does not fit stays. */
export class NestedFormat implements Format {
  readonly #finder = new FieldFinder(['msg', 'time']);
  /** The outer format's records, and where each ends. */
  readonly #records = new ByteWriter(0);
  #ends: number[] = [];
  #times: (Instant | undefined)[] = [];
  readonly #messages = new ByteWriter(0);
  #bounds: number[] = [];
  readonly #timeReader: TimeReader;
  readonly #merger: Merger;

  constructor(
    private readonly outer: Format,
    private readonly inner: Format,
    private readonly context: FormatContext,
  ) {
    this.#timeReader = new TimeReader(context.time);
    this.#merger = new Merger(this.#timeReader);
  }

  begin(bytes: Buffer, bounds: readonly number[]): void {
    const [records, messages] = [this.#records, this.#messages];
    const [msg, time] = [this.#finder.field('msg'), this.#finder.field('time')];
    const isText = isUtf8(bytes);
    this.#bounds = [];
    this.#ends = [];
    this.#times = [];
    records.clear();
    messages.clear();
    this.outer.begin(bytes, bounds);
    for (let index = 0; 2 * index < bounds.length; index++) {
      const start = records.length;
      this.#bounds.push(messages.length);
      if (this.outer.write(records, index)) {
        records.byte(NEWLINE);
        this.#finder.scan(records.bytes, start);
        if (this.#finder.has(time)) this.#times[index] = this.#timeReader.readValue(records.bytes, time);
        if (this.#finder.has(msg) && records.bytes[msg.start] === QUOTE) {
          if (isText) writeUnescaped(messages, records.bytes, msg);
          else messages.text(textOf(records.bytes, msg));
        }
      }
      this.#bounds.push(messages.length);
      messages.byte(NEWLINE);
      this.#ends.push(records.length);
    }
    this.inner.begin(messages.written(), this.#bounds);
  }

  write(output: ByteWriter, index: number, fallbackTime?: Instant): boolean {
    const start = index === 0 ? 0 : this.#ends[index - 1];
    if (start === this.#ends[index]) return false;
    const records = this.#records;
    const time = this.#times[index] ?? fallbackTime;
    // The inner record is written after the outer ones, so that the merger copies from one buffer.
    const inner = records.length;
    const fits = this.inner.write(records, index, time);
    if (!fits && this.#bounds[2 * index] < this.#bounds[2 * index + 1]) this.context.onMisfit?.();
    this.#merger.write(output, records.bytes, start, fits ? inner : undefined, time);
    records.length = inner;
    return true;
  }
}
